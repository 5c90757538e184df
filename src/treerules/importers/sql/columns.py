"""SQL does not state its columns' types. This finds them from the comparisons, and makes those conditions."""

import datetime as dt
import re
from collections.abc import Iterator, Sequence
from typing import Any

from attrs import evolve
from toolz import groupby

from treerules.errors import Option, Part, warn
from treerules.importers.sql.logic import OPERATORS, Comparison, Constant
from treerules.model.scalars import LARGEST_WHOLE, Span, following, previous
from treerules.model.schema import Content, Feature, ValueType, look_alike
from treerules.regions.conditions import Condition, Ranges, levels
from treerules.regions.examples import anything

_ISO_8601 = re.compile(r"(\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d(?:\.\d+)?)?)?)(?:Z|\+00(?::00)?| UTC)?")
_CONTENTS: dict[ValueType | type, Content] = {
    **dict.fromkeys(("number", "boolean", bool, int, float), "numbers"),
    **dict.fromkeys(("date", "timestamp", dt.datetime), "dates"),
    **dict.fromkeys(("text", str), "text"),
}


def moment_in(text: str) -> dt.datetime | None:
    """What text such as '2024-05-01' or '2024-05-01 12:30:00Z' says, if it is a date or a time in UTC."""
    try:
        return dt.datetime.fromisoformat(found[1]) if (found := _ISO_8601.fullmatch(text)) else None
    except ValueError:
        return None


def features_of(comparisons: Sequence[Comparison], known: Sequence[Feature]) -> dict[str, Feature]:
    """By name: the `known` features, changed where the comparisons call for it, and then any others."""
    features = {feature.name: feature for feature in known}
    in_order = sorted(comparisons, key=lambda each: each.operand.place)
    for name, own in groupby(lambda each: each.operand.name, in_order).items():
        features[name] = _feature(own, features.get(name))
    return features


def _feature(comparisons: Sequence[Comparison], known: Feature | None) -> Feature:
    first = comparisons[0].operand
    for other in (each.operand for each in comparisons):
        if (other.zero_as_missing, other.is_computed) != (first.zero_as_missing, first.is_computed):
            raise other.place.refusal(f"{first.name!r} is read in another way than at {first.place}.")
    if known and (known.is_computed or known.missing_spans) and not first.is_computed:
        known = Feature(known.name)  # the SQL reads the bare column
    is_typed = known is not None and (bool(known.levels) or not known.has_levels)
    content = _content(comparisons, known if is_typed else None)
    if content == "nothing":
        return known or Feature(first.name, "categorical")  # which takes a column of any type
    feature = known if known and is_typed else _guessed(comparisons, content)
    if feature.has_levels and feature.value_type != "boolean":
        feature = _with_levels(feature, comparisons, content)
    return (
        evolve(feature, zero_as_missing=True) if first.zero_as_missing and not feature.has_levels else feature
    )


def _content(comparisons: Sequence[Comparison], known: Feature | None) -> Content:
    """What the column holds. Text that spells a date stands for one, unless the column has other text."""
    stated = list(_stated_contents(comparisons))
    sure = (content for _, content, is_sure in stated if is_sure)
    content = _CONTENTS[known.value_type] if known else next(sure, "dates" if stated else "nothing")
    for each, own, is_sure in stated:
        name, place = each.operand.name, each.operand.place
        if own != content and (is_sure or content != "text"):
            source: list[Part] = [", as ", Option("like", bare=True), " says"] if known else [" elsewhere"]
            raise place.refusal(
                f"{name!r} is compared as {own}, but it holds {content}",
                *source,
                ". Write numbers without quotes, and dates as '2024-05-31' or '2024-05-31 12:00:00', in UTC.",
            )
        if content == "text" and each.operator not in (None, "="):
            raise place.refusal(
                f"{name!r} is text, whose order depends on a collation. List the values with IN, or write a "
                "date as '2024-05-31'."
            )
    for each in comparisons:
        for value in (
            value for value in each.constants if type(value) is int and abs(value) >= LARGEST_WHOLE
        ):
            raise each.operand.place.refusal(
                f"{value} reaches 2**53, where float64 cannot tell whole numbers apart. Compare it as text."
            )
    return content


def _stated_contents(comparisons: Sequence[Comparison]) -> Iterator[tuple[Comparison, Content, bool]]:
    """What each cast and constant says of the column, and whether it can mean nothing else."""
    for each in comparisons:
        if each.operand.cast:
            yield each, _CONTENTS[each.operand.cast], True
        for value in each.constants:
            spells_date = isinstance(value, str) and moment_in(value) is not None
            yield each, "dates" if spells_date else _CONTENTS[type(value)], not spells_date


def _guessed(comparisons: Sequence[Comparison], content: Content) -> Feature:
    """The plainest feature that answers as the SQL does on any column that the SQL could read."""
    name, casts = comparisons[0].operand.name, {each.operand.cast for each in comparisons}
    constants = [value for each in comparisons for value in each.constants]
    if content == "dates":
        cuts = (cut for each in comparisons for span in _spans(each) for cut in span if cut is not None)
        by_days = "timestamp" not in casts and all(cut.time() == dt.time.max for cut in cuts)
        return Feature(name, "date" if by_days else "timestamp")
    if content == "text":
        return Feature(name, "categorical", had_unlisted=True)  # the SQL names only those that it tests
    if "boolean" in casts or {type(value) for value in constants} == {bool}:
        return Feature(name, "categorical", (False, True))
    return Feature(name, "categorical" if constants else "numeric")


def _with_levels(feature: Feature, comparisons: Sequence[Comparison], content: Content) -> Feature:
    """Numbers stay categories only if the SQL just lists them."""
    listed: list[Any] = [value for each in comparisons for value in each.constants]
    if content == "numbers":
        is_ordered = any(each.operator not in (None, "=") for each in comparisons)
        if (
            is_ordered
            or comparisons[0].operand.zero_as_missing
            or max(map(abs, listed or [0])) >= LARGEST_WHOLE
        ):
            return Feature(feature.name)
        are_whole = all(value == int(value) for value in listed) and float not in map(type, feature.levels)
        kind = int if are_whole else float
        feature, listed = evolve(feature, levels=map(kind, feature.levels)), list(map(kind, listed))
    if set(listed) <= set(feature.levels):
        return feature
    for each in comparisons if content == "text" else ():
        for text in each.constants:
            if known := look_alike(feature, str(text)):
                warn(
                    f"At {each.operand.place} of the SQL, {text!r} is a different category from {known!r}. "
                    "Spell them alike."
                )
    return evolve(feature, kind="categorical", levels=sorted({*feature.levels, *listed}))


def compared_as_text(comparison: Comparison, feature: Feature) -> Comparison:
    """Where dates are text, '2024-05-31' is less than '2024-05-31 00:00:00', and not equal to it."""
    if comparison.operand.cast or feature.kind not in ("date", "timestamp"):
        return comparison

    def moved(constant: Constant) -> Constant:
        moment = moment_in(constant) if isinstance(constant, str) else None
        is_day = str(constant) == str(moment and moment.date())
        if moment is None or moment.time() != dt.time.min or is_day == (feature.kind == "date"):
            return constant
        beside: Any = previous(moment) if is_day else following(moment)
        return constant if beside is None else beside

    return evolve(comparison, constants=tuple(map(moved, comparison.constants)))


def as_condition(comparison: Comparison, feature: Feature) -> Condition:
    if comparison.operator is None:
        return evolve(anything(feature), missing=False)
    if not feature.has_levels:
        return _ranges(comparison, feature)
    passes, constants = OPERATORS[comparison.operator], comparison.constants
    values: Any = map(type(feature.levels[0]), constants)
    if feature.value_type == "boolean":
        values = (value for value in (False, True) if any(passes(value, each) for each in constants))
    return levels(feature.name, dict.fromkeys(values), others=False, missing=False)


def _ranges(comparison: Comparison, feature: Feature) -> Ranges:
    spans: list[Span] = []
    for span in _spans(comparison):
        low, high = (cut and cut.date() for cut in span) if feature.kind == "date" else span
        if low is not None and (low == high or following(low) is None):
            continue
        if spans and spans[-1][1] == low:
            low = spans.pop()[0]
        spans.append((low, None if high is None or following(high) is None else high))
    return Ranges(feature.name, tuple(spans), missing=False)


def _spans(comparison: Comparison) -> Iterator[Span]:
    """Of the numbers or moments that pass, in order."""
    constants: list[Any] = [
        moment_in(each) if isinstance(each, str) else each for each in comparison.constants
    ]
    for value in sorted({each if isinstance(each, dt.datetime) else each + 0.0 for each in constants}):
        below: Any = previous(value)
        if comparison.operand.cast == "date":  # a moment then passes if its midnight does
            below, value = (cut and dt.datetime.combine(cut, dt.time.max) for cut in (below, value))
        if comparison.operator != "<" or below is not None:
            by_operator = {"=": (below, value), "<": (None, below), "<=": (None, value), ">": (value, None)}
            yield by_operator.get(comparison.operator or "", (below, None))
