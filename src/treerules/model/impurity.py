"""What follows from the nodes: impurity, probabilities and the answer that each gives or would give."""

from collections.abc import Sequence
from itertools import chain
from operator import attrgetter

import attrs
import numpy as np

from treerules.arrays import Array
from treerules.errors import Option, TreeRulesError
from treerules.model.criteria import CRITERIA
from treerules.model.nodes import Leaf
from treerules.model.scalars import Label
from treerules.model.stats import ValueStats
from treerules.model.tree import Tree, TreeModel, leaves, once_per_tree, outline

TOLERANCE = 1e-9
"""Scores tie within this share of the node's impurity, and weights within this share of the larger."""


def heaviest(weights: Array) -> Array:
    """The position of the largest weight along the last axis: the first of equals."""
    return np.asarray((weights >= weights.max(-1, keepdims=True) * (1 - TOLERANCE)).argmax(-1))


def decided(tree: Tree, shares: Array) -> Array:
    """The position of the class that these probabilities give: by the cutoff, or else the likeliest."""
    if tree.cutoff is None:
        return heaviest(shares)
    column = tree.classes.index(tree.cutoff.label)
    return np.where(tree.cutoff.passes(shares[..., column]), column, 1 - column)


@once_per_tree
def class_weights(tree: Tree) -> Array:
    """Nodes by classes, after `class_weight`. A node without statistics has zeros."""
    absent = (0.0,) * len(tree.classes)
    rows = [getattr(node.stats, "weights", absent) for node in outline(tree).nodes]
    weights = np.fromiter(chain.from_iterable(rows), np.float64).reshape(len(rows), -1 if absent else 0)
    return weights if tree.class_weight is None else weights * tree.class_weight


def check_classes(model: TreeModel) -> None:
    if model.task == "regression":
        raise TreeRulesError(
            f"The {type(model).__name__.lower()} predicts {model.target.name!r} by regression, so it has no "
            "probabilities. To get them, fit with ",
            Option("task", "classification"),
            ".",
        )


@once_per_tree
def probabilities(tree: Tree) -> Array:
    """Nodes by classes: as stated, or from the statistics. A node without rows answers as its parent does."""
    check_classes(tree)
    shape, weights = outline(tree), class_weights(tree)
    totals = weights.sum(1, keepdims=True)
    shares: Array = weights / np.where(totals > 0, totals, 1)
    stated = {at: each for at, leaf in zip(shape.leaves, leaves(tree)) if (each := leaf.probabilities)}
    if stated:
        shares[list(stated)], totals[list(stated)] = list(stated.values()), 1
    for position in np.flatnonzero(totals == 0).tolist():
        node = shape.nodes[position]
        if position and node.stats is not None:
            shares[position] = shares[shape.parents[position]]
        if isinstance(node, Leaf) and not shares[position].any():
            shares[position, tree.classes.index(node.value)] = 1
    return shares


@once_per_tree
def impurities(tree: Tree) -> tuple[Array, Array]:
    """Each node's weight and impurity, after `class_weight`. Both are 0 without statistics."""
    criterion = CRITERIA[tree.criterion]
    if tree.task == "classification":
        return class_weights(tree).sum(1), criterion.impurity(class_weights(tree))
    names = attrs.fields_dict(criterion.stats)
    fields, absent = attrgetter(*names), (0.0,) * len(names)
    stats = np.array([absent if node.stats is None else fields(node.stats) for node in outline(tree).nodes])
    return stats[:, 0], criterion.impurity(stats)


@once_per_tree
def decreases(tree: Tree) -> Array:
    """How much each split lowers the tree's mean impurity; 0 for a leaf."""
    shape = outline(tree)
    weights, impurity = impurities(tree)
    if any(node.stats is None for node in shape.nodes) or not weights[0]:
        raise TreeRulesError("This needs statistics at every node. Add them with recount(tree, data).")
    costs = weights * impurity
    parents = np.array(shape.parents[1:], dtype=np.intp)
    saved = costs - np.bincount(parents, costs[1:], len(costs))
    saved[list(shape.leaves)] = 0
    return np.asarray(np.where(saved > TOLERANCE * costs, saved, 0) / weights[0])


@once_per_tree
def node_answers(tree: Tree) -> tuple[Label | None, ...]:
    """Each leaf's value, and what each split would answer as a leaf: None if it has no statistics."""
    nodes = outline(tree).nodes
    majority = decided(tree, probabilities(tree)).tolist() if tree.classes else []

    def answer(position: int) -> Label | None:
        node = nodes[position]
        if isinstance(node, Leaf):
            return node.value
        if isinstance(node.stats, ValueStats):
            return node.stats.mean
        return None if node.stats is None else tree.classes[majority[position]]

    return tuple(map(answer, range(len(nodes))))


def has_class_weights(tree: Tree) -> bool:
    """Whether they act: equal ones change nothing."""
    return len(set(tree.class_weight or ())) > 1


def label_array(labels: Sequence[Label], classes: Sequence[Label]) -> Array:
    # NumPy's own text drops trailing NULs, and its integers end at 2**63.
    exotic = any(type(label) is str or (type(label) is int and abs(label) >= 2**63) for label in classes)
    return np.array(labels, dtype=object if exotic else None)


@once_per_tree
def leaf_values(tree: Tree) -> Array:
    """Each leaf's prediction, in the order of rule ids."""
    values = [leaf.value for leaf in leaves(tree)]
    return label_array(values, tree.classes) if tree.classes else np.array(values, dtype=np.float64)


@once_per_tree
def leaf_probabilities(tree: Tree) -> Array:
    """Leaves by classes, in the order of rule ids."""
    return probabilities(tree)[list(outline(tree).leaves)]
