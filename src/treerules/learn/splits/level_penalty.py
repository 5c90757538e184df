"""Keeps a column with many levels, such as an id, from winning by chance.

If L levels are unrelated to the target, the sum of squares between them is still about L times a node's
dispersion, and the best of their subsets gains from 2 / pi of that to all of it. The best cut of a number
gains, by chance, about what 8 levels do. So in a node of n rows, a subset is charged

    1.4 * dispersion * (L - 8 (1 - L / n)).

No level is free where each has one row, so an id can never gain.
"""

import numpy as np

from treerules.arrays import Array
from treerules.learn.splits.coding import Coding
from treerules.learn.splits.histogram import Histogram
from treerules.learn.splits.objective import Objective

FREE_LEVELS = 8
_PRICE = 1.4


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
