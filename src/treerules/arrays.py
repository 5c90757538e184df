"""Helpers for ragged arrays: runs of unequal length, laid end to end.

The runs [3, 1], [4] and [1, 5, 9] are one array of values and one of sizes:

>>> values, sizes = np.array([3, 1, 4, 1, 5, 9]), np.array([2, 1, 3])
>>> (starts := starts_of(sizes)), sizes_of(starts, len(values))
(array([0, 2, 3]), array([2, 1, 3]))
>>> values[ranges(starts[[2, 0]], sizes[[2, 0]])]  # the last run, then the first
array([1, 5, 9, 3, 1])
>>> first_best(values, starts, sizes, tolerance=np.array([0, 0, 4]))  # 5 ties with 9
(array([3, 4, 9]), array([0, 2, 4]))
>>> accumulate(values, starts, sizes, totals=np.array([4, 4, 15]))
array([ 3.,  4.,  4.,  1.,  6., 15.])
>>> batches(sizes, budget=3)
[slice(0, 2, None), slice(2, 3, None)]
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def starts_of(sizes: Array) -> Array:
    """Where each run begins."""
    return np.asarray(sizes.cumsum() - sizes)


def sizes_of(starts: Array, length: int) -> Array:
    """How long each run is."""
    sizes = np.empty_like(starts)
    np.subtract(starts[1:], starts[:-1], out=sizes[:-1])
    sizes[-1:] = length - starts[-1:]
    return sizes


def changes(values: Array) -> Array:
    """True where a run of equal values begins."""
    begins = np.empty(len(values), bool)
    begins[:1] = True
    np.not_equal(values[1:], values[:-1], out=begins[1:])
    return begins


def distinct_values(values: Array) -> Array:
    """`np.unique` by sorting, which for a target's few values is ten times faster than its hashing."""
    ascending = np.sort(values)
    return np.asarray(ascending[changes(ascending)])


def next_up(values: Array) -> Array:
    """The next float above each, or the next day or microsecond."""
    if values.dtype.kind == "M":
        return (values.astype(np.int64) + 1).astype(values.dtype)
    with np.errstate(over="ignore"):
        return np.asarray(np.nextafter(values, np.inf))


def ranges(starts: Array, sizes: Array) -> Array:
    """`range(start, start + size)` of each run, joined."""
    positions: Array = (starts - starts_of(sizes)).repeat(sizes)
    positions += np.arange(len(positions))
    return positions


def accumulate(values: Array, starts: Array, sizes: Array, totals: Array) -> Array:
    """Running sums within each run of the last axis, given the runs' `totals`. It uses up `values`.

    The sums are floats. Pass whole numbers as integers, which add up several times faster.
    """
    # Restarting near 0 keeps a large run from costing the next ones their digits.
    firsts = values.take(starts, axis=-1)
    values[..., starts[1:]] = firsts[..., 1:] - totals[..., :-1]
    values.cumsum(axis=-1, dtype=values.dtype, out=values)
    if values.dtype.kind == "i":
        return values.astype(np.float64)
    drift = values.take(starts, axis=-1) - firsts
    if drift.any():
        values -= drift.repeat(sizes, axis=-1)
    return values


def batches(sizes: Array, budget: int) -> list[slice]:
    """Consecutive runs in batches of about `budget` items. A larger run stands alone."""
    ends = sizes.cumsum()
    found, first = [], 0
    while first < len(sizes):
        stop = max(first + 1, int(ends.searchsorted(ends[first] - sizes[first] + budget, "right")))
        found.append(slice(first, stop))
        first = stop
    return found


def look_up(keys: Array, values: Array, n_keys: int) -> Callable[[Array], Array]:
    """From numbers below `n_keys` to the values of those that are `keys`, and -1 for the others."""
    if n_keys <= 2**16 + 64 * len(keys):  # a table is several times faster than a search
        table = np.full(n_keys, -1, np.int32)
        table[keys] = values
        return table.take
    order = keys.argsort()
    keys, values = np.append(keys[order], n_keys), np.append(values[order], -1)
    return lambda asked: np.where(keys[found := keys.searchsorted(asked)] == asked, values[found], -1)


def first_best(scores: Array, starts: Array, sizes: Array, tolerance: Array) -> tuple[Array, Array]:
    """For each run, its top score and the position of the first score that ties with it."""
    top = np.maximum.reduceat(scores, starts)
    tied = (scores >= (top - tolerance).repeat(sizes)).nonzero()[0]
    return top, tied[tied.searchsorted(starts)]
