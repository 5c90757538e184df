"""Strategies for the parts of trees and tables. They shrink toward short names and small whole numbers."""

import datetime as dt
import math
import sys
from collections.abc import Collection, Sequence
from typing import Any, TypeAlias, TypeVar

from attrs import frozen
from hypothesis import strategies as st

from treerules.errors import TreeRulesError, check_choice, check_whole
from treerules.model.scalars import Label, as_tuple
from treerules.model.schema import Feature, Task

T = TypeVar("T")
Option: TypeAlias = T | st.SearchStrategy[T]
Pool: TypeAlias = Collection[T] | st.SearchStrategy[T]
"""Where values come from: a strategy, or a collection to pick from."""

KINDS = ("numeric", "categorical", "boolean", "coded", "ordered", "date", "timestamp")
TASKS: st.SearchStrategy[Task] = st.sampled_from(("classification", "regression"))

_AWKWARD_TEXT = (
    *("A", "a ", " a", "é", "e\u0301", "ß", "好瓜", "🌳", "it's", 'say "hi"', "x, y", "a:b,c", "dir\\new"),
    *("end\\", "two\nlines", "\t", "order", "class", "NULL", "None", "NA", "nan", "missing", "True", "1"),
    *("1.0", "50%", "%s", "?", "$1", "{x}", "{{ x }}", "`", "[a]", "a.b", "--", "/*", "R&D <net>", "=1+1"),
)
_AWKWARD_NUMBERS = (
    *(0.5, 0.1, 0.15, 0.1 + 0.2, 1e-9, 1.0000000000000002, 20240311.0, 2.0**24 + 1, 2.0**53, 1e30, -1e30),
    *(5e-324, sys.float_info.max, -sys.float_info.max, math.inf, -math.inf),
)
_ANY_TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1, max_size=4)
_SMALL = st.integers(-5, 10)

NAMES = st.sampled_from("xyzuvw") | st.sampled_from(_AWKWARD_TEXT) | _ANY_TEXT
TEXT = st.sampled_from("abcdef") | st.sampled_from(("", *_AWKWARD_TEXT)) | _ANY_TEXT
NUMBERS = _SMALL.map(float) | st.sampled_from(_AWKWARD_NUMBERS) | st.floats(allow_nan=False)
AMOUNTS = _SMALL.map(float) | st.floats(-1e9, 1e9).map(lambda amount: round(amount, 6) + 0.0)
"""Regression targets: small enough for their squares to be summed."""

_FIRST, _LAST = dt.datetime(1900, 1, 1), dt.datetime(2200, 1, 1)
MOMENTS: dict[str, st.SearchStrategy[Any]] = {
    "date": st.dates(dt.date(2000, 1, 1), dt.date(2000, 1, 9)) | st.dates(_FIRST.date(), _LAST.date()),
    "timestamp": st.integers(0, 9).map(lambda step: dt.datetime(2000, 1, 1) + dt.timedelta(hours=12 * step))
    | st.datetimes(_FIRST, _LAST).map(lambda moment: moment.replace(fold=0)),
}
_BOOLEANS = st.just([False, True])
_CODES = _SMALL | st.integers(1 - 2**53, 2**53 - 1)
_FRACTIONS = _SMALL.map(lambda number: number / 2) | st.sampled_from((0.1, 1e-9, 1e30))


def chosen(draw: st.DrawFn, option: Option[T]) -> T:
    return draw(option) if isinstance(option, st.SearchStrategy) else option


def chosen_count(draw: st.DrawFn, name: str, option: Option[int]) -> int:
    count = chosen(draw, option)
    check_whole(name, count, 1)
    return count


def as_strategy(pool: Pool[T], name: str) -> st.SearchStrategy[T]:
    return pool if isinstance(pool, st.SearchStrategy) else st.sampled_from(_listed(pool, name))


def _listed(pool: Collection[Any], name: str) -> tuple[Any, ...]:
    values = (pool,) if isinstance(pool, str | float | int) else as_tuple(pool, name)
    if not values:
        raise TreeRulesError(f"{name} is empty. Give at least one value, or a strategy.")
    return values


def _distinct(values: st.SearchStrategy[Any], least: int, most: int) -> st.SearchStrategy[list[Any]]:
    return st.lists(values, min_size=least, max_size=most, unique=True).map(sorted)


@frozen
class Pools:
    """The strategies that the options of `trees` and `tables` select."""

    kinds: st.SearchStrategy[str]
    names: Pool[str]
    text: st.SearchStrategy[str]
    numbers: st.SearchStrategy[float]

    @classmethod
    def of(cls, kinds: Pool[str], names: Pool[str], text: Pool[str], numbers: Pool[float]) -> "Pools":
        return cls(
            as_strategy(kinds, "kinds"), names, as_strategy(text, "text"), as_strategy(numbers, "numbers")
        )

    def features(
        self, draw: st.DrawFn, given: Option[int | Sequence[Feature]] | None, target: str
    ) -> tuple[Feature, ...]:
        """The given features, or that many, or a few. As in SQL, names differ by more than case."""
        wanted = draw(st.integers(1, 4)) if given is None else chosen(draw, given)
        if not isinstance(wanted, int):
            features = as_tuple(wanted, "features")
            if not all(isinstance(feature, Feature) for feature in features):
                raise TreeRulesError("features must be a number or a list of Feature(name, kind, levels).")
            return features
        check_whole("features", wanted, 1)
        if not isinstance(self.names, st.SearchStrategy):
            most = len({name.casefold() for name in _listed(self.names, "names")} - {target.casefold()})
            if not most or (most < wanted and isinstance(given, int)):
                raise TreeRulesError(
                    f"names has only {most} to choose from. Add some, or ask for fewer features."
                )
            wanted = min(wanted, most)
        free = as_strategy(self.names, "names").filter(lambda name: name.casefold() != target.casefold())
        names = draw(st.lists(free, min_size=wanted, max_size=wanted, unique_by=str.casefold))
        return tuple(self._feature(draw, name) for name in names)

    def _feature(self, draw: st.DrawFn, name: str) -> Feature:
        kind: Any = draw(self.kinds)
        check_choice("A kind", kind, KINDS)
        if kind == "boolean":
            return Feature(name, "categorical", (False, True))
        if kind == "coded":
            return Feature(name, "categorical", draw(_distinct(_CODES, 1, 5) | _distinct(_FRACTIONS, 1, 5)))
        if kind in ("categorical", "ordered"):
            levels = draw(st.lists(self.text, min_size=1, max_size=5, unique=True))
            return Feature(name, kind, levels if kind == "ordered" else sorted(levels))
        return Feature(name, kind)

    def values(self, feature: Feature) -> st.SearchStrategy[Any]:
        """What a column of the feature holds in training."""
        if feature.has_levels:
            return st.sampled_from(feature.levels) if feature.levels else self.text
        return self.numbers if feature.kind == "numeric" else MOMENTS[feature.kind]

    def classes(self, draw: st.DrawFn, given: Option[Sequence[Label]] | None) -> tuple[Label, ...]:
        if given is None:
            pools = (self.text, _CODES, _FRACTIONS)
            text, *numbers = (_distinct(pool, 2, 4) for pool in pools)
            given = st.one_of(text, *numbers, _BOOLEANS, _distinct(self.text, 1, 4))
        classes = as_tuple(chosen(draw, given), "classes")
        if not classes:
            raise TreeRulesError("classes is empty. Give at least one label.")
        return classes
