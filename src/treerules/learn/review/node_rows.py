"""The training rows of one node of a tree, as the learner saw them."""

from collections.abc import Sequence

import numpy as np

from treerules.data.dataset import Dataset
from treerules.errors import TreeRulesError, check_whole
from treerules.learn.memory.training import Sample
from treerules.learn.pruning.error_based import columns_to_test, divided
from treerules.model.nodes import Leaf, Node, Split
from treerules.model.tree import Tree, check_tree
from treerules.scoring.router import route


def node_at(tree: Tree, path: Sequence[int], dataset: Dataset, shares_missing: bool) -> tuple[Node, Sample]:
    """With `shares_missing`, a row without a value goes down every branch with part of its weight."""
    check_tree(tree)
    if shares_missing and tree.features != dataset.features:
        raise TreeRulesError(
            "The tree has other features than this table. Give the table that it was fitted on."
        )
    node, rows = tree.root, np.arange(len(dataset.outcomes))
    weights = np.ones(len(rows)) if dataset.weights is None else dataset.weights
    for depth, branch in enumerate(path):
        check_whole("Each step of a path", branch, 0)
        if isinstance(node, Leaf) or branch >= len(node.children):
            raise TreeRulesError(
                f"The path {tuple(path)} leaves the tree after {depth} steps. Take one from a rule."
            )
        if shares_missing:
            rows, weights = divided(node.test, columns_to_test(dataset), (rows, weights))[branch]
        else:
            stump = Tree(Split(node.test, [Leaf(0)] * len(node.children)), tree.features)
            taken = route(stump, dataset.take(rows).table) == branch
            rows, weights = rows[taken], weights[taken]
        node = node.children[branch]
        if not len(rows):
            raise TreeRulesError(f"No row reaches the node at {tuple(path[: depth + 1])}. Choose another.")
    return node, Sample(rows, weights if shares_missing or dataset.weights is not None else None)
