"""The values of one feature at which a copy of a test goes wrong."""

import datetime as dt
import itertools
import math
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from treerules.model.nodes import Groups, Test
from treerules.model.schema import Feature
from treerules.regions.conditions import Condition, following
from treerules.regions.examples import values_in

Nearest = Callable[[Any], Sequence[Any]]
"""From a value to those next to it that a column can hold. For None, they are the forms of missing."""


def plain_values(feature: Feature) -> Nearest:
    """For a column that holds any value of its type. A number is a float, and may be missing as NaN."""
    if feature.kind != "numeric" and not (feature.levels and type(feature.levels[0]) in (int, float)):
        return lambda value: [value]
    return lambda value: [None, math.nan] if value is None else [float(value)]


def stored_in(condition: Condition, values: Iterable[Any], feature: Feature, near: Nearest) -> Iterator[Any]:
    """What a column holds for these values, as far as that meets the condition."""
    return (stored for value in values for stored in near(value) if condition.holds(as_read(stored, feature)))


def critical_values(test: Test, feature: Feature, arriving: Condition) -> Iterator[Any]:
    yield None
    if isinstance(test, Groups):
        yield from values_in(arriving, feature)
        known = set(feature.levels)
        yield from (twin for category in test.categories for twin in _look_alikes(category, known))
    elif not test.is_unbounded or feature.kind == "numeric":
        yield from (test.at, following(test.at))
    if feature.kind == "numeric":
        yield from (-math.inf, math.inf)
    if not isinstance(test, Groups) and test.is_unbounded:
        yield from values_in(arriving, feature)


def _look_alikes(category: Any, known: set[Any]) -> Iterator[Any]:
    """Unseen values that a lax comparison takes for the category."""
    if not isinstance(category, str):
        yield from () if isinstance(category, bool) else [following(float(category))]
        return
    decomposed = unicodedata.normalize("NFD", category)
    kinds = [
        _recased(category, str.isascii),  # SQLite ignores the case of ASCII letters only
        _recased(category, lambda letter: not letter.isascii()),
        (category + " " * count for count in itertools.count(1)),
        [category.rstrip(" ")],
        [decomposed, unicodedata.normalize("NFC", category)],
        [_unaccented(category), unicodedata.normalize("NFC", category[:1] + "\u0301") + category[1:]],
    ]
    for variants in kinds:
        yield from itertools.islice((variant for variant in variants if variant not in known), 1)


def _recased(text: str, is_eligible: Callable[[str], bool]) -> Iterator[str]:
    cases = (dict.fromkeys([each, each.swapcase()] if is_eligible(each) else [each]) for each in text)
    return map("".join, itertools.product(*cases))


def _unaccented(text: str) -> str:
    return "".join(each for each in unicodedata.normalize("NFD", text) if not unicodedata.combining(each))


def folded(value: Any) -> Any:
    return _unaccented(value.upper().casefold()).rstrip(" ") if isinstance(value, str) else value


def as_read(stored: Any, feature: Feature) -> Any:
    """A column's value as the feature's conditions take it."""
    if stored is None or stored != stored:
        return None
    if isinstance(stored, dt.date):
        moment = stored if isinstance(stored, dt.datetime) else dt.datetime.combine(stored, dt.time())
        return moment.date() if feature.kind == "date" else moment
    if isinstance(stored, str):
        return stored
    return bool(stored) if feature.levels and isinstance(feature.levels[0], bool) else float(stored)
