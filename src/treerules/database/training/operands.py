"""Columns as the queries see them: each is exact text or a double, and missing is always NULL."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from attrs import frozen

from treerules.arrays import Array, next_up
from treerules.data.columns import Column, from_values
from treerules.database.columns import SqlColumn
from treerules.database.training.grid import Grid
from treerules.errors import Option, TreeRulesError
from treerules.export.sql.dialect import Dialect
from treerules.learn.splits.allowed import Allowed, Listed
from treerules.learn.splits.coding import MISSING
from treerules.model.scalars import LARGEST_WHOLE


@frozen
class Operand:
    """As doubles, booleans are 0 and 1, and dates are microseconds since 1970."""

    column: SqlColumn
    dialect: Dialect
    allowed: Allowed | None = None  # if so, values are the numbers of these thresholds

    def __attrs_post_init__(self) -> None:
        if self.column.zone_problem:
            raise TreeRulesError(self.column.zone_problem)
        if self.column.content is None:
            raise TreeRulesError(
                f"Column {self.name!r} has the type {self.column.type}, which is not supported. Cast it to "
                "numbers, text, booleans or dates in a query, or leave it out with ",
                Option("ignore", [self.name]),
                ".",
            )

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def is_text(self) -> bool:
        return self.column.content == "text"

    @property
    def microseconds(self) -> str:
        return self.dialect.as_microseconds.format(self.path)

    @property
    def sql(self) -> str:
        return threshold_number(self.allowed, self._value, self.dialect) if self.allowed else self._value

    @property
    def _value(self) -> str:
        dialect, double = self.dialect, self.dialect.as_double.format
        match self.column.content:
            case "text":
                return dialect.as_exact_text.format(self.path)
            case "dates":
                return double(self.microseconds)
            case "booleans":
                false, true = dialect.booleans
                return double(f"CASE {self.path} WHEN {false} THEN 0 WHEN {true} THEN 1 END")
            case "nothing":
                return f"CAST(NULL AS {dialect.types.number})"
        number = dialect.as_number.format(self.path)
        if dialect.nan is None or self.column.family == "whole":
            return number
        return f"CASE WHEN {dialect.nan.is_not_nan.format(number)} THEN {number} END"

    @property
    def path(self) -> str:
        return self.dialect.identifier("t", self.name)

    def literal(self, label: Any) -> str:
        """What `sql` equals where the column has this label."""
        return self.dialect.literal(label + self.dialect.text_ending if self.is_text else float(label))

    def as_labels(self, values: Sequence[Any]) -> Column:
        """Values of `sql`, read back as the categories that the column holds."""
        if self.is_text:
            texts = (value if isinstance(value, str) else bytes(value).decode() for value in values)
            return from_values(self.name, [text.removesuffix(self.dialect.text_ending) for text in texts])
        if self.column.content == "dates":
            raise TreeRulesError(
                f"Column {self.name!r} holds dates. To use them as categories, make them text."
            )
        if self.column.family == "whole" and any(abs(value) >= LARGEST_WHOLE for value in values):
            raise TreeRulesError(
                f"The categories of {self.name!r} reach 2**53, where float64 cannot tell whole numbers "
                "apart. Cast them to text."
            )
        kind = {"boolean": bool, "whole": int}.get(self.column.family or "", float)
        return from_values(self.name, [kind(value + 0.0) for value in values])


def threshold_number(allowed: Allowed, value: str, dialect: Dialect) -> str:
    """`allowed.bins` in SQL, as a double."""
    literal, double = dialect.literal, dialect.as_double.format
    if isinstance(allowed, Listed):
        cuts = allowed.ascending
        cuts = cuts.astype("datetime64[us]").astype(np.int64) if cuts.dtype.kind == "M" else cuts
        grid = Grid.at(cuts.astype(np.float64).tolist())
        return double(f"NULLIF({grid.sql(value, literal)}, {MISSING}) - 1")
    digits, scale = literal(allowed.digits), literal(allowed.scale)
    nearest = f"FLOOR({value} * {scale} / {digits} + 5e-1)"
    usual = f"{nearest} + CASE WHEN {value} > {nearest} * {digits} / {scale} THEN 1 ELSE 0 END"
    # Some engines fail on a result that overflows or underflows, so the ends and the middle need no division.
    first, last = allowed.bins(np.array([-math.inf, math.inf])).tolist()
    with np.errstate(over="ignore"):
        lowest, below, step, highest = allowed.cuts(np.array([first, -1, 1, last - 1])).tolist()
    arms = [(lowest, literal(first)), (below, usual), (0.0, "0"), (step, "1"), (highest, usual)]
    listed = " ".join(f"WHEN {value} <= {literal(top)} THEN {number}" for top, number in arms)
    return double(f"CASE {listed} WHEN {value} > {literal(highest)} THEN {literal(last)} END")


def values_at(allowed: Allowed, numbers: Array) -> Array:
    """For each number, a value that has it: the threshold itself or, past a list's end, the next value up."""
    if not isinstance(allowed, Listed):
        with np.errstate(over="ignore"):
            return allowed.cuts(numbers)
    cuts = allowed.ascending
    values = np.append(cuts, next_up(cuts[-1:]) if cuts.dtype.kind == "M" else math.inf)
    return np.asarray(values[numbers.clip(0, len(cuts)).astype(np.intp)])
