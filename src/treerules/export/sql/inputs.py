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
from treerules.model.derived import ARITHMETIC, is_shallow
from treerules.model.formula import Atom, Formula, LookUp, fold
from treerules.model.schema import ZERO

_LARGEST = sys.float_info.max
_LN_LARGEST, _LN_SMALLEST = (
    709.78,
    -745.13,
)  # just inside the logarithms at which float64 overflows or gives 0
_LONGEST = 400_000  # characters


class Number(NamedTuple):
    sql: str
    constant: float | None = None
    may_be_infinite: bool = False  # on an engine that has no infinity

    def __format__(self, spec: str) -> str:
        return self.sql


def input_sql(name: str, formula: Formula, dialect: Dialect, read: Callable[[Atom], str]) -> str:
    """`read` gives the SQL of a column or of a look-up."""
    arithmetic = _Arithmetic(dialect, dialect.raises_on_overflow and is_shallow(formula))

    def atom(part: Atom) -> Number:
        if isinstance(part, float):
            return Number(arithmetic.constant(part), part)
        is_cast = isinstance(part, LookUp) and dialect.as_double.count("{0}") == 1  # for the tests for NaN
        return Number(dialect.as_double.format(read(part)) if is_cast else read(part))

    def combine(operation: str, operands: Sequence[Number]) -> Number:
        sql = getattr(arithmetic, operation)(*operands)
        if len(sql) > _LONGEST:
            raise TreeRulesError(
                f"The formula of {name!r} is too deep to write in {dialect.name}. Make it a column of a view."
            )
        makes_infinity = operation == "ratio" or (arithmetic.guards_overflow and operation in ARITHMETIC)
        may_be = makes_infinity or any(each.may_be_infinite for each in operands)
        return Number(sql, None, may_be and dialect.infinity is None)

    return fold(formula, atom, combine).sql


@frozen
class _Arithmetic:
    """A method for each operation on inputs."""

    dialect: Dialect
    guards_overflow: bool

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
            arms.append((f"ABS({half}) > {self.constant(_LARGEST / 2)}", f"SIGN({half}) * {top}"))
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
        by_zero = f"{a} * {top}" if self.dialect.infinity else self._infinite(f"SIGN({a})")
        arms = [(f"{b} = 0", by_zero)] if b.constant is None else []
        if b.may_be_infinite:
            arms.append((f"ABS({b}) = {top}", f"CASE WHEN ABS({a}) < {top} THEN {self.constant(0.0)} END"))
        if a.may_be_infinite:
            arms.append((f"ABS({a}) = {top}", f"{a} * SIGN({b})"))
        if self.guards_overflow:
            arms += [(f"{a} = 0", f"{a} / {b}"), *self._out_of_range(a, "-", b)]
        return _case(arms, f"({a} / {b})")

    def _out_of_range(self, a: Number, sign: str, b: Number) -> list[tuple[str, str]]:
        size = self._nan_as_null(f"{self.dialect.ln}(ABS({a})) {sign} {self.dialect.ln}(ABS({b}))")
        return [
            (f"{size} > {_LN_LARGEST}", f"SIGN({a}) * SIGN({b}) * {self._infinity}"),
            (f"{size} < {_LN_SMALLEST}", self.constant(0.0)),
        ]

    def _chosen(self, a: Number, b: Number, wins: str, loses: str) -> str:
        one, other = self._nan_as_null(a.sql), self._nan_as_null(b.sql)
        return f"CASE WHEN {one} {wins} {other} THEN {a} WHEN {one} {loses} {other} THEN {b} END"

    def _nan_as_null(self, sql: str) -> str:
        """Where NaN is the largest number, it would pass a comparison."""
        nan = self.dialect.nan
        return f"NULLIF({sql}, {nan.literal})" if nan and nan.is_largest else sql

    def _infinite(self, sign: str) -> str:
        """Infinity with this sign, or missing if the sign is 0."""
        return f"NULLIF({sign}, 0) * {self._infinity}"

    @property
    def _infinity(self) -> str:
        return self.dialect.infinity or self.constant(_LARGEST)

    def constant(self, value: float) -> str:
        if math.isinf(value):  # an open end of a range, which is never written
            return ""
        sql = self.dialect.sums.constant.format(self.dialect.literal(value))
        return f"({sql})" if value < 0 else sql


def _case(arms: list[tuple[str, str]], otherwise: str) -> str:
    whens = "".join(f" WHEN {test} THEN {result}" for test, result in arms)
    return f"CASE{whens} ELSE {otherwise} END" if arms else otherwise
