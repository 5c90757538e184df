"""Exact float64 thresholds for tests that a source makes on a narrowed or transformed value."""

from collections.abc import Callable
from typing import Any

import numpy as np

from treerules.arrays import Array

LARGEST = float(np.finfo(np.float64).max)
_BEYOND_FLOAT32 = 2.0**128  # where the next float32 would be, which decides what rounds to infinity


def float32_at_most(limits: Any) -> Array:
    """The t for which `x <= t` is `float32(x) <= limit`.

    That is the midpoint between the float32 at or below the limit and the next, less a step if it rounds up.
    """
    limits = np.asarray(limits, np.float64)
    with np.errstate(over="ignore"):
        nearest = limits.astype(np.float32)
        below = np.where(nearest > limits, np.nextafter(nearest, -np.inf), nearest)
        ends = np.array([below, np.nextafter(below, np.inf)], np.float64)
        middle = ends.clip(-_BEYOND_FLOAT32, _BEYOND_FLOAT32).mean(0)
        last = np.where(middle.astype(np.float32) > below, np.nextafter(middle, -np.inf), middle)
    return np.asarray(np.where(np.isinf(limits), limits, last))


def float32_below(limits: Any) -> Array:
    """The t for which `x <= t` is `float32(x) < limit`."""
    return float32_at_most(np.nextafter(np.asarray(limits, np.float64), -np.inf))


def last_true(holds: Callable[[Array], Array], low: Array, high: Array) -> Array:
    """By bisection, the last float64 at which each condition holds. Each holds at `low`, not at `high`."""
    low, high = _rank_of(low), _rank_of(high)
    while (low + 1 < high).any():
        middle = (low >> 1) + (high >> 1) + (low & high & 1)  # low + high would overflow
        passed = holds(_float_of(middle))
        low, high = np.where(passed, middle, low), np.where(passed, high, middle)
    return _float_of(low)


def _rank_of(values: Array) -> Array:
    """How many float64 steps each value is from zero."""
    steps = np.abs(values).view(np.int64)
    return np.where(values < 0, -steps, steps)


def _float_of(ranks: Array) -> Array:
    return np.asarray(np.copysign(np.abs(ranks).view(np.float64), ranks))
