"""C4.5's collapse, and its pruning by estimated errors with subtree raising."""

import functools
import math
from collections.abc import Generator
from statistics import NormalDist
from typing import Any

import attrs
import numpy as np
from attrs import frozen

from treerules.arrays import Array
from treerules.data.dataset import Dataset
from treerules.data.features import values_for
from treerules.learn.growth.partition import partition
from treerules.learn.splits.proposals import EVERY_BRANCH
from treerules.model.impurity import class_weights, heaviest, node_answers
from treerules.model.nodes import Leaf, Node, Split, Test, Threshold
from treerules.model.scalars import Label
from treerules.model.stats import ClassStats
from treerules.model.traversal import cut_at, fold_up
from treerules.model.tree import Tree, outline

SLACK = 1e-6
"""Weka takes numbers this close for equal."""
_COLLAPSE_SLACK = 1e-3
_PRUNING_SLACK = 0.1 + SLACK


def collapse(tree: Tree) -> Tree:
    """Makes a leaf of each subtree that has no fewer training errors than that leaf."""
    shape, weights = outline(tree), class_weights(tree)
    as_leaf = (weights.sum(1) - weights.max(1)).tolist()
    errors: list[float] = fold_up(tree, lambda node, below: sum(below) if below else as_leaf[node])
    useless = (
        at for at, below in enumerate(shape.children) if below and errors[at] >= as_leaf[at] - _COLLAPSE_SLACK
    )
    return attrs.evolve(
        tree, root=cut_at(tree, {at: Leaf(node_answers(tree)[at], shape.nodes[at].stats) for at in useless})
    )


def estimated_errors(weight: float, errors: float, confidence: float) -> float:
    """The upper confidence limit of a leaf's errors: N times Wilson's bound at the rate f = (e + 0.5) / N,

        (f + z^2 / 2N + z sqrt(f (1 - f) / N + z^2 / 4N^2)) / (1 + z^2 / N),

    where z is the normal quantile of 1 - `confidence`. With no error it is N (1 - confidence^(1/N)).
    """
    if weight < SLACK:
        return 0.0
    if errors < 1:
        none: float = weight * (1 - confidence ** (1 / weight))
        if errors == 0:
            return none
        return errors + none + errors * (max(estimated_errors(weight, 1, confidence) - 1, 0) - none)
    if errors + 0.5 >= weight:
        return weight
    z, rate = _normal_quantile(1 - confidence), (errors + 0.5) / weight
    margin = z * math.sqrt(rate * (1 - rate) / weight + z * z / (4 * weight * weight))
    return weight * (rate + z * z / (2 * weight) + margin) / (1 + z * z / weight)


_normal_quantile = functools.cache(NormalDist().inv_cdf)

_Rows = tuple[Array, Array]
"""Rows of the training table, and how much of each one's weight is here."""


def columns_to_test(dataset: Dataset) -> dict[str, Array]:
    return {
        feature.name: values.astype(np.float64) if feature.kind == "numeric" else values
        for feature, column in zip(dataset.features, dataset.columns)
        for values in [values_for(feature, column)]
    }


def divided(test: Test, columns: dict[str, Array], rows: _Rows) -> list[_Rows]:
    """The rows of each branch. Those without a value are shared out."""
    values = columns[test.feature][rows[0]]
    if isinstance(test, Threshold):
        at = test.at if isinstance(test.at, float) else np.datetime64(test.at)
        branches = np.where(np.isnan(values), EVERY_BRANCH, values > at)
    else:
        branches = np.where(values < 0, EVERY_BRANCH, values)
    order, weights, sizes = partition(branches, rows[1], np.array([len(values)]), np.array([test.n_branches]))
    assert weights is not None
    ends, sorted_rows = sizes.cumsum().tolist(), rows[0][order]
    return [(sorted_rows[start:end], weights[start:end]) for start, end in zip([0, *ends], ends)]


def _fingerprint(node: Node, rows: _Rows) -> tuple[int, int]:
    return id(node), hash((rows[0].tobytes(), rows[1].tobytes()))


@frozen(eq=False)
class _Pruner:
    dataset: Dataset
    confidence: float
    columns: dict[str, Array]
    # The errors of each pruned subtree on its own rows. Holding the subtree keeps its id from being reused.
    settled: dict[tuple[int, int], tuple[Node, float]] = attrs.field(factory=dict)

    def stats(self, rows: _Rows) -> list[float]:
        counts = np.bincount(self.dataset.outcomes[rows[0]], rows[1], len(self.dataset.target.classes))
        weights: list[float] = counts.tolist()
        return weights

    def leaf_errors(self, weights: list[float]) -> float:
        return estimated_errors(sum(weights), sum(weights) - max(weights), self.confidence)

    def errors_through(self, root: Node, rows: _Rows) -> float:
        """The estimated errors if the rows were sent through the subtree as it stands."""
        total, stack = 0.0, [(root, rows)]
        while stack:
            node, rows = stack.pop()
            if isinstance(node, Leaf):
                total += self.leaf_errors(self.stats(rows))
            elif settled := self.settled.get(_fingerprint(node, rows)):
                total += settled[1]
            else:
                stack += [
                    each
                    for each in zip(node.children, divided(node.test, self.columns, rows))
                    if len(each[1][0])
                ]
        return total

    def pruned(self, node: Node, rows: _Rows, value: Label) -> Generator[Any, Any, tuple[Node, float]]:
        """The node, recounted and pruned, and its estimated errors. It yields in place of calling itself."""
        weights = self.stats(rows)
        if len(rows[0]):
            value = self.dataset.target.classes[int(heaviest(np.array(weights)))]
        as_leaf = self.leaf_errors(weights)
        while isinstance(node, Split) and len(rows[0]):
            children, sizes, as_tree = [], [], 0.0
            for child, its_rows in zip(node.children, divided(node.test, self.columns, rows)):
                child, errors = yield self.pruned(child, its_rows, value)
                children.append(child)
                sizes.append(its_rows[1].sum())
                as_tree += errors
            largest = children[max(at for at, size in enumerate(sizes) if size > max(sizes) - SLACK)]
            as_branch = self.errors_through(largest, rows)
            if as_leaf < min(as_tree, as_branch) + _PRUNING_SLACK:
                break
            if as_branch >= as_tree + _PRUNING_SLACK:
                test = attrs.evolve(node.test, default=int(heaviest(np.array(sizes))))
                kept = Split(test, children, ClassStats(weights))
                return self.settled.setdefault(_fingerprint(kept, rows), (kept, as_tree))
            node = largest
        return Leaf(value, ClassStats(weights)), as_leaf


def prune_by_errors(tree: Tree, dataset: Dataset, confidence: float) -> Tree:
    columns = columns_to_test(dataset)
    n_rows = len(dataset.outcomes)
    rows = np.arange(n_rows), np.ones(n_rows) if dataset.weights is None else dataset.weights
    calls = [_Pruner(dataset, confidence, columns).pruned(tree.root, rows, tree.classes[0])]
    result: Any = None
    while calls:
        try:
            calls.append(calls[-1].send(result))
            result = None
        except StopIteration as returned:
            calls.pop()
            result = returned.value
    return attrs.evolve(tree, root=result[0])
