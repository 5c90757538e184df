"""From a census to features, and from the keys that queries group by to the codes of split selection."""

import datetime as dt
from collections.abc import Sequence
from typing import Any

import numpy as np
from attrs import evolve, frozen

from treerules.arrays import Array, next_up
from treerules.data.columns import as_categories
from treerules.data.features import feature_of
from treerules.database.training.census import Census
from treerules.database.training.examples import table_changed
from treerules.database.training.grid import Grid
from treerules.database.training.operands import Operand, values_at
from treerules.errors import Option, TreeRulesError
from treerules.learn.splits.allowed import Allowed
from treerules.learn.splits.coding import MISSING, Coding
from treerules.learn.splits.thresholds import midpoints
from treerules.model.scalars import Label
from treerules.model.schema import Feature, Kind

_MOMENTS = np.array([dt.datetime.min, dt.datetime.max], "datetime64[us]").astype(np.int64)


@frozen(eq=False)
class Coder:
    """A feature. Queries group it by its bin on a `grid`, or else by its value, which `codes` knows."""

    operand: Operand
    coding: Coding
    codes: dict[Any, int]
    grid: Grid | None = None
    holds_bins: bool = False  # whether the column is a stored copy, which has them already

    @property
    def grouped_by(self) -> str:
        return "bin" if self.grid or self.holds_bins else "text" if self.operand.is_text else "number"

    @property
    def value(self) -> str:
        return self.operand.path if self.holds_bins else self.operand.sql

    def key(self, value: str) -> str:
        """What to group by, given a name for `value`."""
        if self.grid:
            return f"CAST({self.grid.sql(value, self.operand.dialect.literal)} AS INTEGER)"
        return f"COALESCE({value}, {MISSING})" if self.holds_bins else value

    def coded(self, keys: Array) -> Array:
        try:
            return np.array([MISSING if key is None else self.codes[key] for key in keys], np.intp)
        except KeyError:
            raise table_changed() from None

    def noting_gaps(self, has_gaps: bool) -> "Coder":
        feature = evolve(self.coding.feature, had_missing=has_gaps or not self.coding.size)
        return evolve(self, coding=evolve(self.coding, feature=feature))

    def measured(self, bins: Array, lows: Array, highs: Array) -> Coding:
        """The coding of a grid, given the lowest and highest value in some of its bins."""
        coding, values = self.coding, np.array(self.coding.values)
        values[bins - 1] = _typed(lows, coding.feature.kind, coding.allowed)
        values[bins - 1 + coding.size] = _typed(highs, coding.feature.kind, coding.allowed)
        return evolve(coding, values=values)


def category_coder(operand: Operand, census: Census, order: Sequence[Label] | None) -> Coder:
    column = as_categories(operand.as_labels(census.lows))
    feature = feature_of(column) if order is None else Feature(operand.name, "ordered", order)
    code_of = {level: code for code, level in enumerate(feature.levels, 1)}
    for level in column.to_list():
        if level not in code_of:
            raise TreeRulesError(
                f"Column {operand.name!r} has {level!r}, which its order does not list. Add it to ",
                Option("ordered"),
                ".",
            )
    codes = {value: code_of[level] for value, level in zip(census.lows, column.to_list())}
    rows = np.zeros(len(feature.levels), np.intp)
    rows[[codes[value] - 1 for value in census.lows]] = census.rows
    return Coder(operand, Coding(feature, len(feature.levels), level_rows=rows), codes)


def quantity_coder(operand: Operand, census: Census, kind: Kind) -> Coder:
    """For numbers and dates."""
    feature, allowed = Feature(operand.name, kind), operand.allowed
    if census.is_exact:
        values = _typed(np.array(census.lows, np.float64), kind, allowed)
        positions = np.arange(len(values))
        coding = Coding(feature, len(values), values, positions, positions, allowed)
        return Coder(operand, coding, {value: code for code, value in enumerate(census.lows, 1)})
    grid = Grid.near(np.array(midpoints(np.array(census.highs[:-1]), np.array(census.lows[1:]))).tolist())
    # A bin reaches from just above one edge up to the next, so thresholds send each bin one way.
    if allowed:
        tops, above = (values_at(allowed, np.floor(grid.edges) + step) for step in (0, 1))
    else:
        tops = _typed(np.array(grid.edges) if kind == "numeric" else np.floor(grid.edges), kind)
        above = next_up(tops)
    positions = np.arange(len(tops))
    values = np.concatenate([np.roll(above, 1), tops])  # no threshold reads the first bin's bottom
    coding = Coding(feature, len(tops), values, positions, positions + len(tops), allowed)
    return Coder(operand, coding, {}, grid)


def _typed(values: Array, kind: Kind, allowed: Allowed | None = None) -> Array:
    if allowed:
        return values_at(allowed, values)
    if kind == "numeric":
        return values + 0.0
    moments = values.clip(*_MOMENTS).astype(np.int64).clip(*_MOMENTS).astype("datetime64[us]")
    return np.asarray(moments.astype("datetime64[D]") if kind == "date" else moments)
