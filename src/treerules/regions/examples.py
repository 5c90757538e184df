"""Values and rows that meet conditions: plain ones to show, and those at the edges, where ports go wrong."""

import datetime as dt
import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any

from toolz import unique

from treerules.model.scalars import Label, Span, following, previous
from treerules.model.schema import Feature
from treerules.regions.boxes import Box
from treerules.regions.conditions import Condition, Levels, Ranges
from treerules.scoring.rows import Row

_ORDINARY = {"numeric": 0.0, "date": dt.date(2000, 1, 1), "timestamp": dt.datetime(2000, 1, 1)}


def anything(feature: Feature) -> Condition:
    if feature.has_levels:
        return Levels(feature.name, (), others=True, missing=True)
    return Ranges(feature.name, ((None, None),), missing=True)


def values_in(condition: Condition, feature: Feature) -> Iterator[Any]:
    """Distinct values that meet the condition, a plain one first. There is one if any row can meet it.

    They are the ends of each range and their neighbours, each known category, unseen ones, and None.
    """
    candidates: Iterator[Any]
    if isinstance(condition, Levels):
        candidates = _categories(condition, feature)
    else:
        candidates = (value for span in condition.spans for value in _landmarks(span, feature))
    if feature.missing_spans:
        near: Sequence[Any] = (
            1.0,
            -1.0,
            *(each for low, high in feature.missing_spans for each in (following(high), previous(low))),
        )
        candidates = (
            each for each in (*candidates, *near) if each is not None and not feature.counts_as_missing(each)
        )
    yield from unique(value for value in candidates if value is not None and condition.holds(value))
    if condition.missing:
        yield None


def _landmarks(span: Span, feature: Feature) -> Iterator[Any]:
    low, high = span
    if low is None and high is None:
        yield _ORDINARY[feature.kind]
    elif feature.kind == "numeric" and math.isfinite(bound := low if high is None else high):
        yield float(math.floor(bound) + (high is None))
        if low is not None and high is not None:
            yield float(f"{low / 2 + high / 2:.6g}")
    if high is not None:
        yield from (high, previous(high))
    if low is not None:
        yield from (_ORDINARY["numeric"],) if low == -math.inf else ()
        yield following(low)
    if feature.kind == "numeric":
        yield from (-math.inf, math.inf)


def _categories(condition: Levels, feature: Feature) -> Iterator[Label]:
    if not condition.others:
        yield from sorted(condition.values)
        return
    known: Sequence[Any] = feature.levels
    yield from known
    if not known or isinstance(known[0], str):
        yield next(text for length in range(len(known) + 1) if (text := "unseen" + "_" * length) not in known)
        for text in map(str, condition.values):  # what a lax comparison takes for a listed category
            yield from (text.swapcase(), text + " ")
    elif isinstance(known[0], bool):
        yield from (False, True)
    else:
        yield type(known[0])(min(set(range(len(known) + 1)).difference(known)))


def example_row(box: Box, features: Sequence[Feature]) -> Row:
    """A plain row in a box that is not empty."""
    return {
        each.name: (_plain_value if each.has_levels else _cached_value)(box.get(each.name), each)
        for each in features
    }


def _plain_value(condition: Condition | None, feature: Feature) -> Any:
    return next(values_in(condition or anything(feature), feature), None)


_cached_value = functools.lru_cache(maxsize=2**14)(_plain_value)  # a key with levels would be slow to compare
