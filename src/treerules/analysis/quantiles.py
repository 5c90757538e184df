"""Quantiles of the target among each leaf's rows."""

from typing import Any

import numpy as np

from treerules.analysis.edits.recounting import Sample
from treerules.arrays import Array
from treerules.data.features import numbers_in
from treerules.data.tables import Columns, Table
from treerules.data.targets import complete, read_weights
from treerules.errors import Option, TreeRulesError, check_amount
from treerules.model.scalars import as_tuple
from treerules.model.tree import Tree
from treerules.scoring.router import route

_OPTION = Option("quantiles", bare=True)


def leaf_quantiles(tree: Tree, sample: Sample, quantiles: Any) -> Columns:
    """A column such as `quantile_0.5` for each, with None for a leaf without rows."""
    levels, table = _checked(quantiles), sample.rows
    if tree.classes:
        raise TreeRulesError(
            _OPTION, " needs a regression tree. For a class's rate, use ", Option("label"), "."
        )
    if not isinstance(table, Table):
        raise TreeRulesError(_OPTION, " needs a table in memory. Fetch the rows, or leave it out.")
    values = numbers_in(complete(table.column_or_values(sample.target, "target"))).astype(np.float64)
    leaves, given = route(tree, table), read_weights(table, sample.weights)
    weights = np.ones(len(values)) if given is None else given
    order = np.lexsort((values, leaves))
    order = order[weights[order] > 0]
    are_counts = bool((weights == np.floor(weights)).all())
    found = [
        _quantiles(values[rows], weights[rows], levels, are_counts).tolist()
        if len(rows)
        else [None] * len(levels)
        for rows in np.split(order, np.searchsorted(leaves[order], np.arange(1, tree.n_leaves)))
    ]
    names = (f"quantile_{level!r}".removesuffix(".0") for level in levels.tolist())
    return dict(zip(names, map(list, zip(*found))))


def _checked(quantiles: Any) -> Array:
    levels = (quantiles,) if np.isscalar(quantiles) else as_tuple(quantiles, "quantiles")
    for level in levels:
        check_amount("quantiles", level)
        if level > 1:
            raise TreeRulesError(
                _OPTION, f" are shares from 0 to 1, such as 0.5 for the median, not {level!r}."
            )
    return np.array(levels, np.float64)


def _quantiles(ascending: Array, weights: Array, levels: Array, are_counts: bool) -> Array:
    """Whole weights repeat rows, and quantile q of n rows is interpolated at rank q (n - 1), counted from 0.

    With other weights, it is the least value at which the running weight reaches the share q of the total.
    """
    if not are_counts:
        return np.asarray(np.quantile(ascending, levels, weights=weights, method="inverted_cdf"))
    running = weights.cumsum()
    ranks = levels * (running[-1] - 1)
    low, high = (
        ascending[running[:-1].searchsorted(at, "right")] for at in (np.floor(ranks), np.ceil(ranks))
    )
    return np.asarray(low + (high - low) * (ranks % 1))
