"""What a dialect must say about itself. `dialects` holds the records."""

import datetime as dt
import math
import re
import sys
from collections.abc import Callable, Sequence
from typing import Any, Literal

from attrs import Factory, evolve, frozen

from treerules.errors import Option, TreeRulesError
from treerules.export.sql import literals
from treerules.export.sql.sums import Sums
from treerules.model.schema import ValueType

Literals = Sequence[Sequence[str]]
"""Rows of literals."""
_LEAST_NORMAL = sys.float_info.min


def column_names(rows: Literals) -> list[str]:
    return [f"column{at}" for at in range(1, len(rows[0]) + 1)]


def tuples(rows: Literals) -> str:
    return ",".join(f"({','.join(row)})" for row in rows)


def values_rows(rows: Literals) -> str:
    return f"(VALUES {tuples(rows)}) AS v ({', '.join(column_names(rows))})"


def union_rows(rows: Literals) -> str:
    first = [f"{cell} AS {name}" for cell, name in zip(rows[0], column_names(rows))]
    return f"({' UNION ALL '.join('SELECT ' + ','.join(row) for row in [first, *rows[1:]])}) AS v"


@frozen
class NaN:
    """How an engine that can store NaN writes it and tests a double for it."""

    literal: str
    is_nan: str
    is_not_nan: str
    is_largest: bool  # or else it fails every comparison but <>
    negates: bool = False  # whether CASE has `-x < -t`, which NaN fails, for `x > t` and a test for NaN


@frozen(kw_only=True)
class Types:
    """The type that holds each kind of value, with NULL."""

    number: str = "DOUBLE"
    whole: str = "BIGINT"
    text: str = "VARCHAR"
    boolean: str = "BOOLEAN"
    date: str = "DATE"
    timestamp: str = "TIMESTAMP(6)"


@frozen
class TextLimit:
    """The longest statement. If a setting raises it, `cure` names that; longer SQL is then only a warning."""

    bytes: int
    cure: str | None = None


@frozen(kw_only=True)
class Dialect:
    """The spellings of one engine. In each pattern, `{0}` stands for a column or a value."""

    name: str
    products: tuple[str, ...] = ()  # what drivers call its engines, in lower case

    # Names
    quote: literals.Quote = literals.standard_name
    name_pattern: str = r"[^\0]+"  # of those that the engine accepts
    not_in_columns: str = ""  # characters that only a table's name may have
    name_key: Callable[[str], object] = str  # equal for names that the engine takes for one

    # Literals
    text: Callable[[str], str]
    category: Callable[[str], str] | None = None  # to compare with `as_exact_text`, if `text` will not do
    holds_nul: bool = True
    holds_subnormals: bool = True
    double: Callable[[float], str] = literals.double
    infinity: str | None = None
    nan: NaN | None = None
    booleans: tuple[str, str] = ("FALSE", "TRUE")
    date: str = "DATE '{0}'"  # to compare with `as_date`
    timestamp: str = "TIMESTAMP '{0}'"  # to compare with `as_timestamp`; `{full}` has all six decimals

    # A column of any suitable type, as the model reads it
    as_double: str  # of any numeric expression
    as_number: str = Factory(lambda self: self.as_double, takes_self=True)  # of a numeric feature's column
    as_text: str = "{0}"
    as_exact_text: str  # equal to a literal only if every character is
    text_ending: str = ""  # what `as_exact_text` appends
    as_boolean: str = "{0}"
    as_date: str = "CAST({0} AS DATE)"
    as_timestamp: str = "{0}"
    as_microseconds: str  # since 1970
    in_utc: str = "{0}"  # a zoned column, if the patterns above would take it in some other zone
    reads_null_from: tuple[ValueType, ...] = ()  # the types whose pattern gives NULL for text such as NA
    is_misspelt_number: str | None = None  # text such as 1,250, on which a query must fail, not read NULL
    reads_booleans_as_numbers: bool = True
    reads_numbers_as_booleans: bool = True
    names_operands: bool = False  # whether `(... AS name)` lets the rest of an expression reuse an operand

    # Arithmetic
    raises_on_overflow: bool = False
    ln: str = "LN"

    # Whole expressions
    double_result: str = "{0}"
    text_result: str = "{0}"  # of `{size}` bytes at most
    remainder: str = "{0} % {1}"
    binding: str | None = None  # computes `{values}` once, as the `{fields}` of a row "r" that `{body}` reads
    subroutine: str | None = None  # has a long `{0}` compiled apart from what is around it
    nesting: int = 64  # of CASE; deeper arms repeat their parents' conditions
    sums: Sums

    # Whole statements
    text_limit: TextLimit | None = None
    view_bytes: int | None = None  # if a view has a limit of its own
    most_names_and_constants: int | None = None  # in one select list
    all_but: str | None = None  # the word that leaves some columns out of *
    explains: Literal["nothing", "small models", "all"] = "all"  # with contributions and reasons

    # Rows written into a query
    types: Types = Types()
    rows: Callable[[Literals], str] = values_rows  # a FROM item `v`, with `column_names`
    timestamp_cell: str | None = None  # if `timestamp` is not the moment itself
    no_rows: str = "{0} WHERE 1 = 0"  # of a FROM item called t
    subquery: str = "({query})"  # whose columns must keep their `{names}`

    def identifier(self, *parts: str) -> str:
        for part in parts:
            if not isinstance(part, str):
                raise TreeRulesError(f"A name must be text, not {part!r}.")
            if not re.fullmatch(self.name_pattern, part) or self.fit_for_column(part) != part:
                raise TreeRulesError(
                    f"{self.name} cannot have a column named {part!r}. Give it another name; ",
                    Option("columns"),
                    " maps a feature to its column.",
                )
        return self.quote(*parts)

    def fit_for_column(self, text: str) -> str:
        """With _ for each character that a column's name cannot have."""
        return text.translate(dict.fromkeys(map(ord, self.not_in_columns), "_"))

    def holds(self, value: Any) -> bool:
        """Whether a column can have this value."""
        if isinstance(value, float):
            if not math.isfinite(value):
                return (self.nan if math.isnan(value) else self.infinity) is not None
            return self.holds_subnormals or not 0 < abs(value) < _LEAST_NORMAL
        if isinstance(value, str):
            return self.holds_nul or "\0" not in value
        return not isinstance(value, int) or -(2**63) <= value < 2**63

    def literal(self, value: Any) -> str:
        if type(value) is float and _LEAST_NORMAL <= abs(value) < math.inf:  # by far the most common
            return self.double(value)
        if not self.holds(value):
            raise TreeRulesError(f"{self.name} cannot hold the value {value!r}. Replace it in the data.")
        match value:
            case None:
                return "NULL"
            case str():
                return self.text(value)
            case bool():
                return self.booleans[value]
            case float() if self.nan and math.isnan(value):
                return self.nan.literal
            case float() if math.isinf(value):
                return f"{'-' * (value < 0)}{self.infinity}"
            case float():
                return self.double(value)
            case dt.datetime():
                return self.timestamp.format(value, full=value.isoformat(" ", "microseconds"))
            case dt.date():
                return self.date.format(value)
        return str(value)

    def result(self, value: Any) -> str:
        """A literal that is one of several in a column."""
        if isinstance(value, str):
            return self.text_result.format(self.literal(value), size=len(value.encode()) or 1)
        return self.literal(value)

    def prepared(self) -> "Dialect":
        """For columns that hold what the `as_` patterns gave, with NULL for NaN."""
        patterns = ["as_number", "as_exact_text", "as_boolean", "as_date", "as_timestamp"]
        operands: dict[str, Any] = dict.fromkeys(patterns, "{0}")
        return evolve(self, **operands, nan=None, names_operands=False, binding=None, is_misspelt_number=None)

    def readable(self) -> "Dialect":
        """Without casts, collations and tests for NaN."""
        return evolve(self.prepared(), double=repr, double_result="{0}", category=None, text_ending="")
