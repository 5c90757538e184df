"""A feature along one side of a plot: where its values lie, and which stretches a condition covers."""

import datetime as dt
from typing import Any

import matplotlib.dates
import numpy as np
from attrs import frozen

from treerules.arrays import Array
from treerules.data.columns import Column
from treerules.data.features import values_for
from treerules.model.nodes import Split, Threshold
from treerules.model.schema import Feature
from treerules.model.tree import Tree, outline
from treerules.plot.canvas import set_ticks, text_properties
from treerules.regions.conditions import Condition, Ranges

Stretch = tuple[float, float]
dates: Any = matplotlib.dates  # which has no type annotations


@frozen(eq=False)
class Scale:
    """Levels stand at 0, 1, 2 and so on, and dates at Matplotlib's numbers for them."""

    feature: Feature
    limits: Stretch
    points: Array  # not finite for a value that has no place

    @classmethod
    def of(cls, tree: Tree, feature: Feature, column: Column | None) -> "Scale":
        """Spans the column's values or, without any, the tree's thresholds."""
        points = np.zeros(0) if column is None else _positions(feature, column)
        if feature.has_levels:
            return cls(feature, (-0.5, max(1, len(feature.levels)) - 0.5), points)
        known = points[np.isfinite(points)]
        if len(known):
            return cls(feature, _around(known, 0.05), points)
        tests = (node.test for node in outline(tree).nodes if isinstance(node, Split))
        own = (test for test in tests if isinstance(test, Threshold) and test.feature == feature.name)
        cuts = np.array([_position(test.at) for test in own])
        return cls(feature, _around(cuts[np.isfinite(cuts)], 0.25), points)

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
    room = margin * (most - least or abs(most) or 1)
    return least - room, most + room
