"""What a tree reads and what it answers."""

import functools
import math
from collections.abc import Iterable, Mapping
from typing import Any, Literal, get_args

from attrs import field, frozen
from attrs.converters import optional

from treerules.arrays import Array
from treerules.errors import TreeRulesError, check_choice
from treerules.model.nodes import Node
from treerules.model.scalars import (
    LARGEST_WHOLE,
    Label,
    as_finite,
    as_label,
    as_name,
    as_tuple,
    check_distinct_and_alike,
    folded,
    typed,
)

Kind = Literal["numeric", "date", "timestamp", "categorical", "ordered"]
Task = Literal["classification", "regression"]
ValueType = Literal["number", "text", "boolean", "date", "timestamp"]
Content = Literal["numbers", "text", "booleans", "dates", "nothing"]
"""What a column holds. One with only missing values holds nothing, and so suits any feature."""

SUITABLE_CONTENTS: dict[ValueType, tuple[Content, ...]] = {
    "number": ("numbers", "booleans"),
    "boolean": ("booleans", "numbers"),  # SQLite and MySQL hold booleans as 0 and 1
    "text": ("text",),
    "date": ("dates",),
    "timestamp": ("dates",),
}
"""What a column may hold for each type of feature. All but the first need converting."""
_TYPE_OF_LEVEL: dict[type, ValueType] = {str: "text", bool: "boolean", int: "number", float: "number"}

MOST_WHOLE_CLASSES = 20
"""Whole numbers count as classes up to this many distinct ones."""
UNNAMED = "<values>"
"""Stands for the column's name where weights or exposure were given as bare values."""
ZERO = 1.0000000180025095e-35
"""LightGBM takes any number up to this size, float32(1e-35), for zero."""


def _as_labels(values: Iterable[Label]) -> tuple[Label, ...]:
    return tuple(map(as_label, as_tuple(values, "Levels and classes")))


def _as_names(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(map(as_name, [names] if isinstance(names, str) else names))


def _as_ranges(ranges: Iterable[Any]) -> tuple[tuple[float, float], ...]:
    try:
        found = tuple((float(low), float(high)) for low, high in ranges)
    except (TypeError, ValueError):
        found = ((1.0, 0.0),)
    if not all(low <= high and low < math.inf and high > -math.inf for low, high in found):
        raise TreeRulesError(
            f"missing_between must be pairs of numbers, each from low to high, not {ranges!r}."
        )
    return found


def _as_formulas(given: Mapping[str, str] | Iterable[tuple[str, str]]) -> tuple[tuple[str, str], ...]:
    try:
        return tuple(sorted(dict(given).items()))
    except (TypeError, ValueError):
        raise TreeRulesError(f"derived must map names to formulas, not be {given!r}.") from None


def _as_flag(value: object) -> bool:
    if value not in (True, False):
        raise TreeRulesError(f"Expected True or False, not {value!r}.")
    return bool(value)


@frozen(repr=False, cache_hash=True)
class Feature:
    """A column. Categorical and ordered ones list their `levels`, the latter from low to high.

    `had_missing` says whether training saw a gap, and is None if that is unknown. `had_unlisted` says that
    training saw more levels than are listed. With `zero_as_missing`, a number within `ZERO` of 0 is read as
    missing before any test sees it. So is one in any range of `missing_between`, both ends included.

    A numeric feature may be computed from other columns. Its `formula` is arithmetic on them. Its `lookup` is
    the root of a tree that tests them, and whose leaves are the feature's values: whole numbers from 0.
    If that tree tests derived columns, `derived` has their names and formulas.
    A look-up's contributions go to the columns that it `stands_for`, by default all that it reads.
    """

    name: str = field(converter=as_name)
    kind: Kind = "numeric"
    levels: tuple[Label, ...] = field(default=(), converter=_as_labels, eq=typed)
    had_missing: bool | None = field(default=None, converter=optional(_as_flag), kw_only=True)
    had_unlisted: bool = field(default=False, converter=_as_flag, kw_only=True)
    zero_as_missing: bool = field(default=False, converter=_as_flag, kw_only=True)
    missing_between: tuple[tuple[float, float], ...] = field(default=(), converter=_as_ranges, kw_only=True)
    formula: str | None = field(default=None, kw_only=True)
    lookup: Node | None = field(default=None, kw_only=True)
    derived: tuple[tuple[str, str], ...] = field(default=(), converter=_as_formulas, kw_only=True)
    stands_for: tuple[str, ...] = field(default=(), converter=_as_names, kw_only=True)

    def __attrs_post_init__(self) -> None:
        check_choice(f"The kind of {self.name!r}", self.kind, get_args(Kind))
        if self.zero_as_missing and self.kind != "numeric":
            raise TreeRulesError(f"{self.name!r} is {self.kind}, but zero_as_missing is for numbers.")
        if self.lookup is not None and (self.missing_between or self.zero_as_missing):
            raise TreeRulesError(f"The look-up {self.name!r} is never missing. Leave out its missing values.")
        if (self.missing_between or self.is_computed) and self.kind != "numeric":
            raise TreeRulesError(f"{self.name!r} is {self.kind}, but only numbers can be computed or masked.")
        if not isinstance(self.lookup, Node | None) or (self.lookup is not None and self.formula is not None):
            raise TreeRulesError(f"{self.name!r} may have a formula, or a Split as its lookup, but not both.")
        if (self.stands_for or self.derived) and self.lookup is None:
            raise TreeRulesError(f"{self.name!r} has no lookup. Leave out stands_for and derived.")
        if not self.levels:
            return
        if not self.has_levels:
            raise TreeRulesError(f"{self.name!r} is {self.kind} but has levels. Make it 'categorical'.")
        check_distinct_and_alike(self.levels, f"The levels of {self.name!r}")
        if any(type(level) is int and abs(level) >= LARGEST_WHOLE for level in self.levels):
            raise TreeRulesError(
                f"The levels of {self.name!r} reach 2**53, where float64 cannot tell whole numbers apart. "
                "Convert them to text."
            )

    def __repr__(self) -> str:
        stated = {
            name: getattr(self, name) for name in ("zero_as_missing", "missing_between", "formula", "lookup")
        }
        rest = "".join(f", {name}={value!r}" for name, value in stated.items() if value)
        return f"Feature(name={self.name!r}, kind={self.kind!r}, levels={self.levels!r}{rest})"

    @property
    def is_computed(self) -> bool:
        """From other columns, so that a row does not hold it."""
        return self.formula is not None or self.lookup is not None

    @property
    def missing_spans(self) -> tuple[tuple[float, float], ...]:
        """All the ranges of numbers that count as missing."""
        return ((-ZERO, ZERO),) * self.zero_as_missing + self.missing_between

    def counts_as_missing(self, number: float) -> bool:
        return any(low <= number <= high for low, high in self.missing_spans)

    @functools.cached_property
    def _derived(self) -> dict[object, Any]:
        return {}

    @property
    def has_levels(self) -> bool:
        return self.kind in ("categorical", "ordered")

    @functools.cached_property
    def _codes(self) -> dict[Label, int]:
        return {level: code for code, level in enumerate(self.levels)}

    @functools.cached_property
    def _spellings(self) -> dict[str, str]:
        return {folded(level): level for level in self.levels[::-1] if isinstance(level, str)}

    @property
    def value_type(self) -> ValueType:
        """What its tests compare. Categories without levels count as text."""
        if self.kind == "categorical" or self.kind == "ordered":
            return _TYPE_OF_LEVEL[type(self.levels[0])] if self.levels else "text"
        return "number" if self.kind == "numeric" else self.kind


def codes_of(feature: Feature) -> Mapping[Label, int]:
    """The position of each level."""
    return feature._codes


def look_alike(feature: Feature, text: str) -> str | None:
    """For text that is no level, a level that differs from it only as `folded` allows."""
    return (
        None
        if text in feature._codes or (len(text) < 2 and not text.isdigit())
        else feature._spellings.get(folded(text))
    )


@frozen(repr=False)
class Target:
    """The answer's name and task. Statistics and probabilities follow the order of `classes`.

    `weights` names the column that weighted the rows behind the statistics, which then count no rows. With an
    `exposure`, the answer is a rate: events for each unit of that column. Either may be `UNNAMED`.
    """

    name: str = field(converter=as_name)
    task: Task = "classification"
    classes: tuple[Label, ...] = field(default=(), converter=_as_labels, eq=typed)
    weights: str | None = field(default=None, converter=optional(as_name), kw_only=True)
    exposure: str | None = field(default=None, converter=optional(as_name), kw_only=True)

    def __repr__(self) -> str:
        columns = {"weights": self.weights, "exposure": self.exposure}
        stated = "".join(f", {role}={name!r}" for role, name in columns.items() if name is not None)
        return f"Target(name={self.name!r}, task={self.task!r}, classes={self.classes!r}{stated})"

    def __attrs_post_init__(self) -> None:
        check_choice("task", self.task, get_args(Task))
        if self.classes and self.task == "regression":
            raise TreeRulesError(f"The regression target {self.name!r} has classes. Leave them out.")
        check_distinct_and_alike(self.classes, f"The classes of {self.name!r}")


@frozen
class Cutoff:
    """Of two classes, `label` where its raw score is above `at`, or equal if `inclusive`; else the other."""

    label: Label = field(converter=as_label)
    at: float = field(default=0.0, converter=as_finite)
    inclusive: bool = field(default=False, converter=bool)

    def passes(self, scores: Array) -> Array:
        return scores >= self.at if self.inclusive else scores > self.at
