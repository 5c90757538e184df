"""A feature along one side of a plot: where its values lie, and which stretches a condition covers."""

import datetime as dt
import itertools
import math
from typing import Any

import matplotlib.dates
import numpy as np
from attrs import frozen

from treerules.arrays import Array
from treerules.data.columns import Column
from treerules.data.features import values_for
from treerules.model.ensemble import Model
from treerules.model.schema import Feature
from treerules.plot.canvas import set_ticks, text_properties
from treerules.regions.bins import thresholds
from treerules.regions.conditions import Condition, Ranges

Stretch = tuple[float, float]
dates: Any = matplotlib.dates  # which has no type annotations


@frozen(eq=False)
class Scale:
    """Levels stand at 0, 1, 2 and so on, and dates at Matplotlib's numbers for them."""

    feature: Feature
    limits: Stretch
    points: Array  # not finite for a value that has no place
    cuts: Array  # where the model's thresholds lie, in ascending order

    @classmethod
    def of(cls, model: Model, feature: Feature, column: Column | None) -> "Scale":
        """Spans the column's values or, without any, the model's thresholds."""
        points = np.zeros(0) if column is None else _positions(feature, column)
        cuts = np.array([_position(cut) for cut in thresholds(model)[feature.name]])
        known = points[np.isfinite(points)]
        if feature.has_levels:
            limits = -0.5, max(1, len(feature.levels)) - 0.5
        else:
            limits = _around(known, 0.05) if len(known) else _around(cuts[np.isfinite(cuts)], 0.25)
        return cls(feature, limits, points, cuts[(limits[0] < cuts) & (cuts < limits[1])])

    def steps(self, most: int) -> list[tuple[Stretch, Any]]:
        """The stretches between thresholds, or else `most` even ones, and a value in each."""
        if self.feature.has_levels:
            return [((at - 0.5, at + 0.5), level) for at, level in enumerate(self.feature.levels or [None])]
        least, greatest = self.limits
        edges = (
            np.r_[least, self.cuts, greatest]
            if len(self.cuts) < most
            else np.linspace(least, greatest, most + 1)
        )
        return [(stretch, self._value_in(*stretch)) for stretch in itertools.pairwise(edges.tolist())]

    def _value_in(self, low: float, high: float) -> Any:
        inside = 0.49 * low + 0.51 * high  # off centre, as that is often 0, which may count as missing
        if self.feature.kind == "numeric":
            return inside
        return (
            dates.num2date(math.ceil(inside)).date()
            if self.feature.kind == "date"
            else dates.num2date(inside)
        )

    def stretches(self, condition: Condition | None) -> list[Stretch]:
        """The parts of the scale whose values meet the condition."""
        least, most = self.limits
        if condition is None or condition.has_all:
            return [self.limits]
        if not isinstance(condition, Ranges):
            held = enumerate(map(condition.holds, self.feature.levels))
            return [(level - 0.5, level + 0.5) for level, is_held in held if is_held]
        clipped = (
            (
                least if low is None else max(least, _position(low)),
                most if high is None else min(most, _position(high)),
            )
            for low, high in condition.spans
        )
        return [(low, high) for low, high in clipped if low < high]

    def scattered(self, seed: int) -> Array:
        """The points, with those of a level spread out so that they do not hide each other."""
        if not self.feature.has_levels:
            return self.points
        return np.asarray(self.points + np.random.default_rng(seed).uniform(-0.3, 0.3, len(self.points)))

    def mark(self, axis: Any) -> None:
        """Gives a Matplotlib axis the scale's limits, name and ticks."""
        axis.axes.set(**{f"{axis.axis_name}lim": self.limits})
        axis.label.set(**text_properties(self.feature.name))
        if self.feature.has_levels:
            set_ticks(axis, list(map(str, self.feature.levels)))
            if axis.axis_name == "x" and sum(len(str(level)) + 2 for level in self.feature.levels) > 50:
                axis.set_tick_params(labelrotation=90)
        elif self.feature.kind != "numeric":
            axis.set_major_locator(dates.AutoDateLocator())
            axis.set_major_formatter(dates.ConciseDateFormatter(axis.get_major_locator()))


def _position(value: Any) -> float:
    return float(dates.date2num(value) if isinstance(value, dt.date) else value)


def _positions(feature: Feature, column: Column) -> Array:
    values = values_for(feature, column)
    if feature.has_levels:
        return np.where((values < 0) | (values == len(feature.levels)), np.nan, values)
    return np.asarray(values if feature.kind == "numeric" else dates.date2num(values), np.float64)


def _around(values: Array, margin: float) -> Stretch:
    least, most = (float(values.min()), float(values.max())) if len(values) else (0.0, 1.0)
    # Matplotlib widens an axis whose ends are tiny, or alike to 15 digits.
    size = max(abs(least), abs(most))
    room = margin * (1 if size < 1e-280 else most - least if most - least > 1e-12 * size else size)
    return least - room, most + room
