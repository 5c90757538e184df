"""Conditions, values and statistics in words. Read literally, a condition is exact."""

import datetime as dt
import functools
import json
import math
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from treerules.errors import check_whole
from treerules.model.nodes import Threshold
from treerules.model.scalars import Label
from treerules.regions.conditions import (
    Condition,
    Levels,
    Ranges,
    Span,
    branch_conditions,
    following,
    previous,
)

MOST_CATEGORIES = 12
"""Where a list of categories is only there to be read, it is cut to this length."""

_PLAIN = re.compile(r"[^\W\d][\w./&+%-]*( [\w./&+%-]+)*")
_KEYWORDS = {"and", "or", "not", "in", "is", "missing", "unlisted", "true", "false", "if", "then", "inf"}


@functools.lru_cache(maxsize=4096)
def show_text(text: str) -> str:
    """Bare if it cannot be mistaken for a number, a keyword or punctuation, and else in quotes."""
    if _PLAIN.fullmatch(text) and text.isprintable() and _KEYWORDS.isdisjoint(text.lower().split()):
        return text
    quoted = json.dumps(text, ensure_ascii=False)
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in quoted)


def show_value(value: Any) -> str:
    """A label, category, threshold or cell, with every digit that it needs."""
    if type(value) is float:
        return repr(value).removesuffix(".0")
    if value is None:
        return "missing"
    if isinstance(value, str):
        return show_text(value)
    if isinstance(value, dt.date):
        return str(value)
    return repr(value).removesuffix(".0")


def show_amount(amount: float) -> str:
    """A statistic, rounded for reading."""
    return f"{amount:.0f}" if 1e5 <= abs(amount) < 1e15 else f"{amount:.6g}"


def show_rounded(amount: float) -> str:
    """For people: four digits, or a whole number with its thousands apart."""
    return f"{amount:,.0f}" if 9999.5 <= abs(amount) < 1e15 else f"{amount:.4g}"


def show_apart(one: Any, other: Any) -> tuple[str, str]:
    """Two answers, rounded for reading unless that would make them look alike."""
    if isinstance(one, float) and isinstance(other, float):
        rounded = show_amount(one), show_amount(other)
        if one == other or rounded[0] != rounded[1]:
            return rounded
    return show_value(one), show_value(other)


def show_share(share: float) -> str:
    """A percentage that is 0 or 100 only if the share is exactly that."""
    rounded = f"{100 * share:.3g}"
    return "over 99.9%" if rounded == "100" and share < 1 else f"{rounded}%"


def show_percent(share: float) -> str:
    """For people: to a tenth of a percent, unless that would hide a small share."""
    return f"{100 * share:.1f}%".replace(".0%", "%") if 0.001 <= share <= 0.999 else show_share(share)


def show_row(row: Mapping[Any, Any]) -> str:
    return ", ".join(f"{show_value(name)} = {show_value(value)}" for name, value in row.items())


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def show_answer(value: Label, *, is_class: bool) -> str:
    return show_value(value) if is_class else show_amount(float(value))


def check_most(max_categories: int | None) -> None:
    if max_categories is not None:
        check_whole("max_categories", max_categories, 1)


def shortened(values: Sequence[Label], most: int | None, show: Callable[[Label], str]) -> list[str]:
    """Words for the first `most` values, the last of which counts the rest: `["a", "b and 9 more"]`."""
    words = list(map(show, values[:most]))
    if len(words) < len(values):
        words[-1] += f" and {len(values) - len(words)} more"
    return words


def alternatives(condition: Condition, *, named: bool = True, most: int | None = None) -> list[str]:
    """Phrases of which the condition holds exactly if one does. A missing value passes no comparison."""
    name = show_text(condition.feature)
    subject = f"{name} " if named else ""
    if condition.has_all:
        return [f"{subject}is anything" if condition.missing else f"{subject}is not missing"]
    if isinstance(condition, Levels):
        phrases = [subject + _membership(condition, most)] if condition.values else []
    else:
        phrases = _comparisons(condition, name, subject)
    if condition.missing:
        phrases.append("missing" if phrases else f"{subject}is missing")
    return phrases or ["never"]


def describe(condition: Condition, *, named: bool = True, most: int | None = None) -> str:
    """As in `age <= 30 or missing`. It lists at `most` so many categories, and counts the rest."""
    return " or ".join(alternatives(condition, named=named, most=most))


def threshold_words(test: Threshold, *, named: bool = True, joint: str = " or ") -> list[str]:
    """`describe` for both branches at once, as a large tree has many."""
    if not isinstance(test.at, float) or not abs(test.at) < sys.float_info.max:
        return [joint.join(alternatives(condition, named=named)) for condition in branch_conditions(test)]
    subject, (sign, bound) = f"{show_text(test.feature)} " if named else "", _edge(test.at, "<=", "<")
    words = [f"{subject}{sign} {bound}", f"{subject}{'>' if sign == '<=' else '>='} {bound}"]
    words[test.default] += f"{joint}missing"
    return words


def describe_all(conditions: Sequence[Condition], most: int | None = None) -> str:
    """As in `(age <= 30 or missing) and income > 5`."""
    if len(conditions) < 2:
        return describe(conditions[0], most=most) if conditions else "always"
    choices = (alternatives(condition, most=most) for condition in conditions)
    return " and ".join(each[0] if len(each) == 1 else f"({' or '.join(each)})" for each in choices)


def premise(conditions: Sequence[Condition], most: int | None = None) -> str:
    """The words before a rule's answer."""
    return f"if {describe_all(conditions, most)} then" if conditions else "always"


def _membership(condition: Levels, most: int | None = None) -> str:
    if len(condition.values) == 1:
        return f"{'!=' if condition.others else '='} {show_value(condition.values[0])}"
    listed = ", ".join(shortened(condition.values, most, show_value))
    return f"{'not in' if condition.others else 'in'} ({listed})"


def _is_point(span: Span) -> bool:
    return span[1] is not None and span[0] is not None and previous(span[1]) == span[0]


def _comparisons(condition: Ranges, name: str, subject: str) -> list[str]:
    for spans, others in ((condition.spans, False), ((~condition).spans, True)):
        if spans and all(map(_is_point, spans)):
            points = tuple(high for _, high in spans)
            return [subject + _membership(Levels(condition.feature, points, others, False))]
    phrases = []
    for low, high in condition.spans:
        if low is None:
            phrases.append("{}{} {}".format(subject, *_edge(high, "<=", "<")))
        elif high is None:
            phrases.append("{}{} {}".format(subject, *_edge(low, ">", ">=")))
        elif _is_point((low, high)):
            phrases.append(f"{subject}= {show_value(high)}")
        else:
            sign, bound = _edge(low, "<", "<=")
            phrases.append("{} {} {} {} {}".format(bound, sign, name, *_edge(high, "<=", "<")))
    return phrases


def _edge(cut: Any, sign: str, sign_for_next: str) -> tuple[str, str]:
    """`x <= 2.9999999999999996` is exactly `x < 3`, which reads better."""
    if cut == -math.inf:
        return sign_for_next, show_value(-sys.float_info.max)
    bound = show_value(cut)
    if isinstance(cut, float) and cut != sys.float_info.max:
        shorter = show_value(following(cut))
        if len(shorter) * 2 < len(bound):
            return sign_for_next, shorter
    return sign, bound
