"""Keeps a column with many levels, such as an id, from winning by chance.

If L levels are unrelated to the target, the sum of squares between them is still about L times a node's
dispersion, and the best of their subsets gains from 2 / pi of that to all of it. The best cut of a number
gains, by chance, about what 8 levels do. So in a node of n rows, a subset is charged

    1.4 * dispersion * (L - 8 (1 - L / n)).

No level is free where each has one row, so an id can never gain.

In such a column, the levels that have few rows in the whole table act as one. No test lists them, so they go
where unseen categories go.
"""

from collections.abc import Mapping

import numpy as np
from attrs import evolve

from treerules.arrays import Array
from treerules.learn.splits.coding import Coding
from treerules.learn.splits.histogram import Histogram
from treerules.learn.splits.objective import Objective

FREE_LEVELS = 8
_PRICE = 1.4
FEWEST_ROWS = 10
"""A level with fewer rows in the table is rare."""


def level_prices(codings: tuple[Coding, ...], n_rows: int, scale: float) -> Array | None:
    """Each feature's price of a level, in dispersions; or None if all are free."""
    n_levels = np.array([len(each.feature.levels) for each in codings])
    is_id = (n_levels == n_rows) & (n_rows > 4) & (len(codings) > 1)  # of a tiny table
    prices = _PRICE * scale * ((n_levels > FREE_LEVELS) | is_id)
    return prices if prices.any() else None


def penalised(gains: Array, histogram: Histogram, objective: Objective, price: Array) -> Array:
    """Each segment's gain less its charge, or -inf if a charge takes all of it."""
    n_levels, n_rows = histogram.sizes, objective.rows(histogram.whole)
    charges = price * np.maximum(n_levels - FREE_LEVELS * (1 - n_levels / n_rows), 0)
    return np.where((charges > 0) & (gains <= charges), -np.inf, gains - charges)


def rare_codes(codings: tuple[Coding, ...], prices: Array | None) -> dict[int, Array]:
    """For each feature that pays for its levels and has several rare ones, whether each code is rare."""
    found = {
        feature: np.append(False, rows < FEWEST_ROWS)  # missing values are no level
        for feature in (() if prices is None else prices.nonzero()[0].tolist())
        if (rows := codings[feature].level_rows) is not None
        and codings[feature].feature.kind == "categorical"
    }
    return {feature: is_rare for feature, is_rare in found.items() if is_rare.sum() > 1}


def with_rare_levels_pooled(histogram: Histogram, rare: Mapping[int, Array]) -> tuple[Histogram, Array]:
    """Adds up each segment's rare cells in the first of them. Also gives each old cell's new place."""
    cells = np.arange(len(histogram.code))
    if rare.keys().isdisjoint(histogram.feature.tolist()):
        return histogram, cells
    features, is_rare = histogram.spread(histogram.feature), np.zeros(len(cells), bool)
    for feature, by_code in rare.items():
        is_rare[features == feature] = by_code[histogram.code[features == feature]]
    first_rare = np.minimum.reduceat(np.where(is_rare, cells, len(cells)), histogram.starts)
    host = np.where(is_rare, histogram.spread(first_rare), cells)
    sums = np.array([np.bincount(host, each, len(cells)) for each in histogram.sums])
    return evolve(histogram, sums=sums).cells(host == cells), ((host == cells).cumsum() - 1)[host]
