"""The values of one feature at which a copy of a test goes wrong."""

import datetime as dt
import itertools
import math
import unicodedata
from collections.abc import Callable, Iterator
from typing import Any

from treerules.model.nodes import Groups, Test
from treerules.model.schema import ZERO, Feature
from treerules.regions.conditions import Condition, following, previous
from treerules.regions.examples import values_in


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
    if feature.zero_as_missing:
        yield from (0.0, ZERO, -ZERO, following(ZERO), previous(-ZERO))
    if not isinstance(test, Groups) and not _divides(test.at, arriving):
        yield from values_in(arriving, feature)


def _divides(cut: Any, arriving: Condition) -> bool:
    """Whether rows arrive on both sides of a threshold. If not, a move shows first at their own edges."""
    return cut != math.inf and arriving.holds(cut) and arriving.holds(following(cut))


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
    if feature.zero_as_missing and abs(stored) <= ZERO:
        return None
    return bool(stored) if feature.value_type == "boolean" else float(stored)
