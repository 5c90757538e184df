"""Computed inputs as SQL that gives NumPy's float64 on every engine, with NULL or NaN for missing.

Engines differ in three ways. Most refuse to divide by 0. Some raise an error where float64 would overflow or
underflow. Some have no infinity, and there the largest float stands for it.
"""

import math
import sys
from collections.abc import Callable, Sequence
from typing import NamedTuple

from attrs import frozen

from treerules.errors import TreeRulesError
from treerules.export.sql.dialect import Dialect
from treerules.model.formula import Atom, Formula, fold
from treerules.model.schema import ZERO

_LARGEST = sys.float_info.max
_LN_LARGEST, _LN_SMALLEST = (
    709.78,
    -745.13,
)  # just inside the logarithms at which float64 overflows or gives 0
_MOST_GUARDED = 40_000
"""In characters. A guard names its operands many times, so a long formula gets none against overflow."""
_LONGEST = 400_000


class Number(NamedTuple):
    sql: str
    constant: float | None = None
    may_be_infinite: bool = False  # on an engine that has no infinity

    def __format__(self, spec: str) -> str:
        return self.sql


class _TooLong(Exception):
    pass


def input_sql(name: str, formula: Formula, dialect: Dialect, read: Callable[[Atom], str]) -> str:
    """`read` gives the SQL of a column or of a look-up."""
    for guards, most in ((dialect.raises_on_overflow, _MOST_GUARDED), (False, _LONGEST)):
        try:
            return _Arithmetic(dialect, guards, most).of(formula, read)
        except _TooLong:
            continue
    raise TreeRulesError(
        f"The formula of {name!r} is too deep to write in {dialect.name}. Make it a column of a view."
    )


@frozen
class _Arithmetic:
    """A method for each operation on inputs."""

    dialect: Dialect
    guards_overflow: bool
    most_characters: int

    def of(self, formula: Formula, read: Callable[[Atom], str]) -> str:
        def atom(part: Atom) -> Number:
            return Number(self._constant(part), part) if isinstance(part, float) else Number(read(part))

        def combine(operation: str, operands: Sequence[Number]) -> Number:
            sql = getattr(self, operation)(*operands)
            if len(sql) > self.most_characters:
                raise _TooLong
            makes_infinity = operation == "ratio" or (
                self.guards_overflow and operation in ("plus", "minus", "times")
            )
            may_be = makes_infinity or any(each.may_be_infinite for each in operands)
            return Number(sql, None, may_be and self.dialect.infinity is None)

        return fold(formula, atom, combine).sql

    def nonzero(self, x: Number) -> str:
        return f"CASE WHEN ABS({x}) > {self.dialect.literal(ZERO)} THEN {x} END"

    def outside(self, x: Number, low: Number, high: Number) -> str:
        tests = [f"{x} < {low}"] * (low.constant != -math.inf) + [f"{x} > {high}"] * (
            high.constant != math.inf
        )
        return f"CASE WHEN {' OR '.join(tests) or '1 = 0'} THEN {x} END"

    def abs(self, x: Number) -> str:
        return f"ABS({x})"

    def min(self, a: Number, b: Number) -> str:
        return self._chosen(a, b, "<=", ">")

    def max(self, a: Number, b: Number) -> str:
        return self._chosen(a, b, ">=", "<")

    def minus(self, a: Number, b: Number) -> str:
        return self.plus(a, b, "-")

    def plus(self, a: Number, b: Number, sign: str = "+") -> str:
        top, arms = self._infinity, []
        signed = f"{b}" if sign == "+" else f"(- {b})"
        if a.may_be_infinite:
            arms.append((f"ABS({a}) = {top}", f"CASE WHEN {a} <> - {signed} THEN {a} END"))
        if b.may_be_infinite:
            arms.append((f"ABS({b}) = {top}", f"CASE WHEN {a} IS NOT NULL THEN {signed} END"))
        if self.guards_overflow and all(
            each.constant is None or abs(each.constant) > 1e290 for each in (a, b)
        ):
            half = f"{a} / 2 {sign} {b} / 2"  # of two large numbers, as half of a tiny one could underflow
            arms.append((f"ABS({a}) < 1 OR ABS({b}) < 1", f"{a} {sign} {b}"))
            arms.append((f"ABS({half}) > {self._constant(_LARGEST / 2)}", f"SIGN({half}) * {top}"))
        return _case(arms, f"({a} {sign} {b})")

    def times(self, a: Number, b: Number) -> str:
        top = self._infinity
        infinite = " OR ".join(f"ABS({each}) = {top}" for each in (a, b) if each.may_be_infinite)
        arms = [(infinite, self._infinite(f"SIGN({a}) * SIGN({b})"))] if infinite else []
        if self.guards_overflow:
            arms += [(f"{a} = 0 OR {b} = 0", f"{a} * {b}"), *self._out_of_range(a, "+", b)]
        return _case(arms, f"({a} * {b})")

    def ratio(self, a: Number, b: Number) -> str:
        top = self._infinity
        arms = [(f"{b} = 0", self._infinite(f"SIGN({a})"))] if b.constant is None else []
        if b.may_be_infinite:
            arms.append((f"ABS({b}) = {top}", f"CASE WHEN ABS({a}) < {top} THEN {self._constant(0.0)} END"))
        if a.may_be_infinite:
            arms.append((f"ABS({a}) = {top}", f"{a} * SIGN({b})"))
        if self.guards_overflow:
            arms += [(f"{a} = 0", f"{a} / {b}"), *self._out_of_range(a, "-", b)]
        return _case(arms, f"({a} / {b})")

    def _out_of_range(self, a: Number, sign: str, b: Number) -> list[tuple[str, str]]:
        size = self._nan_as_null(f"{self.dialect.ln}(ABS({a})) {sign} {self.dialect.ln}(ABS({b}))")
        return [
            (f"{size} > {_LN_LARGEST}", f"SIGN({a}) * SIGN({b}) * {self._infinity}"),
            (f"{size} < {_LN_SMALLEST}", self._constant(0.0)),
        ]

    def _chosen(self, a: Number, b: Number, wins: str, loses: str) -> str:
        one, other = self._nan_as_null(a.sql), self._nan_as_null(b.sql)
        return f"CASE WHEN {one} {wins} {other} THEN {a} WHEN {one} {loses} {other} THEN {b} END"

    def _nan_as_null(self, sql: str) -> str:
        """Where NaN is the largest number, it would pass a comparison."""
        nan = self.dialect.nan
        return f"NULLIF({sql}, {nan.literal})" if nan and nan.is_largest else sql

    def _infinite(self, sign: str) -> str:
        """Infinity with this sign, or missing if the sign is 0. The sign of NaN is 0 or NaN."""
        return f"NULLIF({sign}, 0) * {self._infinity}"

    @property
    def _infinity(self) -> str:
        return self.dialect.infinity or self._constant(_LARGEST)

    def _constant(self, value: float) -> str:
        if math.isinf(value):  # an open end of a range, which is never written
            return ""
        sql = self.dialect.sums.constant.format(self.dialect.literal(value))
        return f"({sql})" if value < 0 else sql


def _case(arms: list[tuple[str, str]], otherwise: str) -> str:
    whens = "".join(f" WHEN {test} THEN {result}" for test, result in arms)
    return f"CASE{whens} ELSE {otherwise} END" if arms else otherwise
