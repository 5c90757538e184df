"""The formulas that stand before and after the trees, and the operations that they are made of.

To add an operation, give it a record in OPERATIONS and a spelling for each target: in
`export/sql/formulas.py` or `inputs.py`, and in each record of `export/code/languages/`.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
from attrs import frozen

from treerules.arrays import Array
from treerules.model.schema import ZERO

T = TypeVar("T")

EXP_TOLERANCE = 1e-12
"""Platforms round `exp` differently, so its results agree within this times `max(1, |result|)`."""


@frozen
class ColumnValue:
    """The row's value in a column."""

    name: str


@frozen
class Sum:
    """One of the sums of the trees' leaves."""

    position: int


@frozen
class ClassLabel:
    position: int


@frozen(eq=False)
class ByLeaf:
    """The answer of the leaf that the row reaches in a single tree."""

    answers: Array  # in the order of rule ids


@frozen(eq=False)
class LookUp:
    """The value of the leaf that the row reaches in a tree on its columns."""

    tree: Any


@frozen
class Call:
    operation: str
    operands: tuple["Formula", ...]


Atom = float | str | ColumnValue | Sum | ClassLabel | ByLeaf | LookUp
"""A text is the name of an earlier step."""
Formula = Atom | Call


def call(operation: str, *operands: Formula) -> Call:
    return Call(operation, operands)


def fold(formula: Formula, atom: Callable[[Atom], T], combine: Callable[[str, Sequence[T]], T]) -> T:
    """Works a formula out from its atoms upwards: as a number, or as the text of some target."""
    if not isinstance(formula, Call):
        return atom(formula)
    return combine(formula.operation, [fold(each, atom, combine) for each in formula.operands])


def parts_of(formula: Formula) -> Iterator[Formula]:
    """The formula and all that it is made of."""
    yield formula
    for operand in formula.operands if isinstance(formula, Call) else ():
        yield from parts_of(operand)


@frozen
class Operation:
    text: str  # how it is printed. `{all}` stands for all operands
    apply: Callable[..., Any]  # to an array for each operand, with an entry for each row
    tolerance: float = 0.0


def _softmax(scores: Array) -> Array:
    """exp(z_k - top) / sum_j exp(z_j - top). Taking away the top score keeps exp from overflowing."""
    powers = np.exp(scores - scores.max(1, keepdims=True))
    return np.asarray(powers / powers.sum(1, keepdims=True))


def _logit(share: Array, least: float) -> Array:
    """The log of the odds. Neither share counts as less than `least`, which keeps it finite."""
    return np.asarray(np.log(np.maximum(share, least) / np.maximum(1 - share, least)))


def _interpolate(x: Array, knots: Array) -> Array:
    """Along straight lines between the knots x0, y0, x1, y1, ..., and level beyond the first and the last."""
    xs, ys = knots[::2], knots[1::2]
    slopes, x = np.append(np.diff(ys) / np.diff(xs), 0), np.clip(x, xs[0], xs[-1])
    at = xs.searchsorted(x, "right") - 1
    return np.asarray(slopes[at] * (x - xs[at]) + ys[at])


OPERATIONS = {
    # Inputs. NaN is the missing number.
    "nonzero": Operation("{0}, or missing if it is 0", lambda x: np.where(np.abs(x) <= ZERO, np.nan, x)),
    "outside": Operation(
        "{0}, or missing if it is from {1} to {2}",
        lambda x, low, high: np.where((low <= x) & (x <= high), np.nan, x),
    ),
    "required": Operation("{0}, which may not be missing", lambda x: x),
    "plus": Operation("({0} + {1})", np.add),
    "minus": Operation("({0} - {1})", np.subtract),
    "times": Operation("({0} * {1})", np.multiply),
    "ratio": Operation(
        "({0} / {1})", lambda a, b: np.divide(a, b + 0.0)
    ),  # databases do not tell -0.0 from 0.0
    "abs": Operation("abs({0})", np.abs),
    "min": Operation("min({0}, {1})", np.minimum),
    "max": Operation("max({0}, {1})", np.maximum),
    # Scores, which are never missing
    "add": Operation("{0} + {1}", np.add),
    "subtract": Operation("{0} - {1}", np.subtract),
    "multiply": Operation("{0} * {1}", np.multiply),
    "divide": Operation("{0} / {1}", np.divide),
    "exp": Operation("exp({0})", np.exp, EXP_TOLERANCE),
    "sigmoid": Operation("sigmoid({0})", lambda z: 1 / (1 + np.exp(-z)), EXP_TOLERANCE),
    "signed_square": Operation("{0} * abs({0})", lambda z: z * np.abs(z)),
    "square": Operation("{0} * {0}", np.square),
    "logit": Operation(
        "logit({0}), with shares of at least {1}", _logit, 1e-9
    ),  # it magnifies errors near 0 and 1
    "knots": Operation("[{all}]", lambda *numbers: np.array(numbers)),
    "interpolate": Operation("interpolate({0}, {1})", _interpolate, 1e-9),  # and so does a steep line
    # Lists, with a number for each class
    "list": Operation("[{all}]", lambda *items: np.array(items).T.copy()),
    "softmax": Operation("softmax({0})", _softmax, EXP_TOLERANCE),
    # Decisions, which give a class
    "if_above": Operation("{2} if {0} > {1}, else {3}", lambda z, at, yes, no: np.where(z > at, yes, no)),
    "if_at_least": Operation(
        "{2} if {0} >= {1}, else {3}", lambda z, at, yes, no: np.where(z >= at, yes, no)
    ),
    "first_largest": Operation("the class with the first largest of {0}", lambda scores: scores.argmax(1)),
}


def applied(operation: str, operands: Sequence[Any]) -> Any:
    with np.errstate(all="ignore"):
        return OPERATIONS[operation].apply(*operands)
