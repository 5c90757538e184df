"""The values that probes take: those at which a copy of a test goes wrong, if a column can hold them."""

import datetime as dt
import functools
import itertools
import math
import random
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from attrs import field, frozen

from treerules.model.nodes import Groups, Test
from treerules.model.scalars import following, previous
from treerules.model.schema import Feature
from treerules.regions.boxes import Box
from treerules.regions.conditions import Condition
from treerules.regions.examples import anything, values_in
from treerules.regions.order import masked_numbers
from treerules.scoring.rows import Row

Nearest = Callable[[Any], Sequence[Any]]
"""From a value to those next to it that a column can hold. For None, they are the forms of missing."""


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
    yield from masked_numbers(feature)
    for low, high in feature.missing_spans:
        yield from (each for each in (low, high, previous(low), following(high)) if each is not None)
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


def laxly_compared(value: Any) -> Any:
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
    if feature.missing_spans and feature.counts_as_missing(float(stored)):
        return None
    return bool(stored) if feature.value_type == "boolean" else float(stored)


def plain_values(feature: Feature) -> Nearest:
    """For a column that holds any value of its type. A number is a float, and may be missing as NaN."""
    if feature.value_type != "number":
        return lambda value: [value]
    return lambda value: [None, math.nan] if value is None else [float(value)]


@frozen(eq=False)
class ProbeColumns:
    """A feature that a box leaves free gets a plain value or, if it has a pool, a random one from that."""

    nearest: Mapping[Feature, Nearest]
    pools: Mapping[str, Sequence[Any]] = field(factory=dict)
    draw: random.Random = field(factory=lambda: random.Random(0))
    _plain: dict[Condition, list[Any]] = field(factory=dict, init=False)

    @functools.cached_property
    def features(self) -> dict[str, Feature]:
        return {feature.name: feature for feature in self.nearest}

    @functools.cached_property
    def _free(self) -> dict[str, Sequence[Any]]:
        return {
            name: self.pools.get(name) or self._first(anything(each)) for name, each in self.features.items()
        }

    def held(self, condition: Condition, values: Iterable[Any] | None = None) -> Iterator[Any]:
        """What the column holds for these values, or for the condition's edges, as far as that meets it."""
        feature = self.features[condition.feature]
        near = self.nearest[feature]
        for value in values_in(condition, feature) if values is None else values:
            yield from (stored for stored in near(value) if condition.holds(as_read(stored, feature)))

    def row_in(self, box: Box) -> list[Row]:
        """One row in the box, or none if the columns cannot hold one."""
        pools = self._free | {name: self._first(condition) for name, condition in box.items()}
        if not all(pools.values()):
            return []
        share = self.draw.random
        return [{name: pool[int(share() * len(pool))] for name, pool in pools.items()}]

    def _first(self, condition: Condition) -> list[Any]:
        if (found := self._plain.get(condition)) is None:
            found = self._plain[condition] = list(itertools.islice(self.held(condition), 1))
        return found
