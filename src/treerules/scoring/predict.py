"""A tree's answers for the rows of a table."""

from typing import Any

import numpy as np

from treerules.arrays import Array
from treerules.data.tables import prediction_table
from treerules.model.impurity import decreases
from treerules.model.nodes import Split
from treerules.model.outputs import PREDICTION, PROBABILITY, RULE_ID, Output
from treerules.model.outputs import leaf_probabilities as leaf_probabilities
from treerules.model.outputs import leaf_values as leaf_values
from treerules.model.tree import Tree, check_tree, outline
from treerules.scoring.router import route


def answers(tree: Tree, data: Any, output: Output) -> Array:
    """Any output, for each row."""
    check_tree(tree)
    return np.asarray(output.of_leaves(tree).take(route(tree, prediction_table(data, tree.features)), axis=0))


def predict(tree: Tree, data: Any) -> Array:
    """The tree's answer for each row."""
    return answers(tree, data, PREDICTION)


def predict_proba(tree: Tree, data: Any) -> Array:
    """Each row's class probabilities, with columns in the order of `tree.classes`."""
    return answers(tree, data, PROBABILITY)


def rule_id(tree: Tree, data: Any) -> Array:
    """The number of each row's leaf, counted from 1, left to right."""
    return answers(tree, data, RULE_ID)


def importances(tree: Tree) -> dict[str, float]:
    """Each feature's share of the impurity that the tree removes, largest first."""
    saved = decreases(tree)
    totals = {feature.name: 0.0 for feature in tree.features}
    for node, decrease in zip(outline(tree).nodes, saved.tolist()):
        if isinstance(node, Split):
            totals[node.test.feature] += decrease
    whole = sum(totals.values()) or 1.0
    return {name: total / whole for name, total in sorted(totals.items(), key=lambda item: -item[1])}
