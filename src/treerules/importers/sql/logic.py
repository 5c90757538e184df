"""What a CASE says, apart from how it is spelled. All predicates here are true or false, and never NULL."""

import datetime as dt
import operator
from collections.abc import Callable, Iterable
from typing import Any

from attrs import frozen

from treerules.errors import Part, TreeRulesError
from treerules.model.scalars import Label
from treerules.model.schema import ValueType

Constant = Label | dt.datetime
"""A date is its midnight."""

OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "=": operator.eq,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


@frozen(order=True)
class Place:
    """In the text, counted from 1."""

    line: int
    column: int

    def __str__(self) -> str:
        return f"line {self.line}, column {self.column}"

    def refusal(self, *problem: Part) -> TreeRulesError:
        return TreeRulesError(f"At {self} of the SQL, ", *problem)


@frozen
class Operand:
    """One mention of a column."""

    name: str
    place: Place
    cast: ValueType | None = None
    zero_as_missing: bool = False
    is_computed: bool = False  # by the very SQL that `to_sql` writes for the known feature of this name
    is_negated: bool = False
    ending: str = ""  # which the SQL appends to its text


@frozen
class Comparison:
    """True where the column has a value, and that passes `operator` with any of the `constants`.

    With no operator, it is true wherever the column has a value.
    """

    operand: Operand
    operator: str | None = None
    constants: tuple[Constant, ...] = ()


@frozen
class Not:
    part: "Predicate"


@frozen
class All:
    parts: tuple["Predicate", ...]


Predicate = bool | Comparison | Not | All


def negation(part: Predicate) -> Predicate:
    if isinstance(part, bool):
        return not part
    return part.part if isinstance(part, Not) else Not(part)


def all_of(parts: Iterable[Predicate]) -> Predicate:
    needed = tuple(part for part in parts if part is not True)
    if any(part is False for part in needed):
        return False
    return All(needed) if len(needed) > 1 else needed[0] if needed else True


def any_of(parts: Iterable[Predicate]) -> Predicate:
    return negation(all_of(map(negation, parts)))


@frozen(eq=False)
class Arm:
    """A THEN or an ELSE that gives an answer."""

    place: Place
    sql: str
    answer: Label


@frozen
class Null:
    """Where a CASE gives no answer. `why` completes a sentence about that place."""

    place: Place
    why: str


@frozen(eq=False, repr=False)
class When:
    """Rows that pass go on to `then`, and the others to `otherwise`."""

    predicate: Predicate
    then: "Outcome"
    otherwise: "Outcome"


Outcome = When | Arm | Null


@frozen
class Logic:
    start: Outcome
    arms: tuple[Arm, ...]  # in the order of the text
    comparisons: tuple[Comparison, ...]
    name: str | None  # that a SELECT gives the result
