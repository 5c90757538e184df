"""The values that one column may take in place of its own, and what each costs."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from attrs import frozen

from treerules.arrays import Array
from treerules.data.columns import Column, as_categories, is_whole
from treerules.data.features import values_for
from treerules.model.constraints import Direction
from treerules.model.scalars import following
from treerules.model.schema import Feature
from treerules.regions.order import levels_in_order, masked_numbers


@frozen(eq=False)
class Candidates:
    """The first value is the column's own, at no cost. Of equally dear ones, the more natural comes first."""

    values: list[Any]
    costs: Array


@frozen(eq=False)
class Scale:
    """What the user's table says about a number or a date. Only its finite values count."""

    feature: Feature
    low: Any
    high: Any
    median: Any
    deviation: float
    is_whole: bool

    @staticmethod
    def of(feature: Feature, column: Column) -> "Scale | None":
        values = values_for(feature, column)
        values = np.sort(values[np.isfinite(values)])
        if not len(values):
            return None
        is_number = feature.kind == "numeric"
        values = values.astype(np.float64) if is_number else values
        low, median, high = values[[0, len(values) // 2, -1]].tolist()
        deviation = float(_amounts(feature, values).std())
        return Scale(feature, low, high, median, deviation, is_number and is_whole(values))

    def around(self, cuts: Iterable[Any]) -> list[Any]:
        """The nearest values on both sides of each cut, and the ends of the scale."""
        below = [cut for cut in cuts if self.low <= cut < self.high]
        above: list[Any] = list(map(following, below))
        if self.is_whole:
            below, above = list(map(math.floor, below)), list(map(math.ceil, above))
        # 0 comes before 1e-35, which costs the same, where both count as missing.
        plain = [each for each in masked_numbers(self.feature) if each == 0 and self.low <= 0 <= self.high]
        values = [*plain, self.median, self.low, self.high, *below, *above]
        return list(dict.fromkeys(map(int, values) if self.is_whole else values))

    def candidates(self, own: Any, values: Sequence[Any], direction: Direction | None) -> Candidates:
        """A move costs its length over the standard deviation. To fill a gap costs 1, as a category does."""
        amounts = _amounts(self.feature, [self.median if own is None else own, *values])
        steps = amounts[1:] - amounts[0]
        with np.errstate(all="ignore"):
            costs = np.ones(len(steps)) if own is None else np.abs(steps) / self.deviation
        is_allowed = np.isfinite(costs)
        if direction:
            is_allowed &= (own is not None) & (steps > 0 if direction == "increasing" else steps < 0)
        order = np.flatnonzero(is_allowed)[np.argsort(np.abs(steps[is_allowed]), kind="stable")]
        return Candidates([own, *(values[at] for at in order)], np.r_[0, costs[order]])


def _amounts(feature: Feature, values: Any) -> Array:
    """As floats. Dates count in microseconds."""
    return np.asarray(values, None if feature.kind == "numeric" else "datetime64[us]").astype(np.float64)


def other_categories(feature: Feature, own: Any, column: Column, direction: Direction | None) -> Candidates:
    """Those that the user's table has, the commonest first. Each costs 1."""
    values_for(feature, column)  # which checks its type
    column = as_categories(column)
    levels = column.levels or ()
    counts = np.bincount(column.values[~column.missing], minlength=len(levels))
    found = [levels[at] for at in np.argsort(-counts, kind="stable") if counts[at] and levels[at] != own]
    if direction:
        order = levels_in_order(feature)[:: 1 if direction == "increasing" else -1]
        found = [level for level in order[order.index(own) + 1 :] if level in found] if own in order else []
    values = list(map(bool, found)) if feature.value_type == "boolean" else found
    return Candidates([own, *values], np.r_[0, np.ones(len(values))])
