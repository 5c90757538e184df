"""Thresholds that are short to write."""

import functools
import math
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_UP, Context, Decimal
from typing import Any, TypeGuard

import numpy as np
from attrs import evolve

from treerules.analysis.edits.constraints import upheld
from treerules.arrays import Array
from treerules.errors import TreeRulesError, check_whole
from treerules.model.nodes import FlatNode, Leaf, Node, Split, Threshold
from treerules.model.traversal import map_nodes
from treerules.model.tree import Tree, check_tree, leaves_below, outline, tested_features
from treerules.scoring.router import descend, prepare
from treerules.scoring.rows import prediction_table

_MOST_DIGITS = 17  # enough for any float64


def round_thresholds(tree: Tree, data: Any = None, *, digits: int | None = None) -> Tree:
    """The tree with shorter numeric thresholds. Dates and statistics stay as they are.

    With `data`, each has the fewest significant digits that leave every row in its leaf. With `digits`, it
    has that many, and rows may move. With both, it has more than `digits` only where a row would move.
    """
    check_tree(tree)
    if digits is not None:
        check_whole("digits", digits, 1)
    elif data is None:
        raise TreeRulesError("Give data, whose rows must stay in their leaves, or digits= to round to.")
    gaps = {} if data is None else _gaps(tree, data)

    def rounded(position: int, node: Any) -> FlatNode:
        if isinstance(node, Leaf):
            return node
        test, gap = node.test, gaps.get(position, (math.nan, math.nan))
        return evolve(test, at=_shortest(test.at, *gap, int(digits or 1))) if _is_roundable(
            node
        ) else test, node.stats

    return upheld(evolve(tree, root=map_nodes(tree, rounded)), "Rounding")


def _is_roundable(node: Node) -> TypeGuard[Split]:
    at = node.test.at if isinstance(node, Split) and isinstance(node.test, Threshold) else None
    return isinstance(at, float) and math.isfinite(at)


def _gaps(tree: Tree, data: Any) -> dict[int, tuple[float, float]]:
    """For the split at each position, the greatest value on its left and the least on its right, or NaN."""
    table = prediction_table(data, tree.features)
    if table.n_rows == 0:
        raise TreeRulesError("The table is empty. Give it at least one row.")
    rows = prepare(tested_features(tree), table)
    inputs, leaf_of_row, shape, sizes = rows.columns, descend(tree, rows), outline(tree), leaves_below(tree)

    @functools.cache
    def extremes(name: str) -> tuple[Array, Array]:
        values = inputs[name].astype(np.float64)
        least, greatest = np.full((2, tree.n_leaves), np.nan)
        np.fmin.at(least, leaf_of_row, values)
        np.fmax.at(greatest, leaf_of_row, values)
        return least, greatest

    features = {at: node.test.feature for at, node in enumerate(shape.nodes) if _is_roundable(node)}
    gaps = {}
    for (position, name), first in zip(features.items(), np.searchsorted(shape.leaves, list(features))):
        least, greatest = extremes(name)
        middle, end = first + sizes[shape.children[position][0]], first + sizes[position]
        gaps[position] = (
            float(np.fmax.reduce(greatest[first:middle])),
            float(np.fmin.reduce(least[middle:end])),
        )
    return gaps


def _shortest(at: Any, low: float, high: float, least_digits: int) -> float:
    """The number with the fewest digits in `low <= number < high`, and of those the nearest to `at`."""
    for digits in range(least_digits, _MOST_DIGITS):
        for rounding in (ROUND_HALF_UP, ROUND_FLOOR, ROUND_CEILING):
            rounded = float(Context(digits, rounding).create_decimal(Decimal(repr(at))))
            if math.isfinite(rounded) and not (rounded < low or rounded >= high):  # NaN is no bound
                return rounded
    return float(at)
