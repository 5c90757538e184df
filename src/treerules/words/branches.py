"""The conditions on branches, in words. Read literally, they are exact."""

import math
import sys
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from treerules.errors import check_whole
from treerules.model.scalars import Label, Span, following, previous
from treerules.words.numbers import show_text, show_value

MOST_CATEGORIES = 12
"""Where a list of categories is only there to be read, it is cut to this length."""


def check_most(max_categories: int | None) -> None:
    if max_categories is not None:
        check_whole("max_categories", max_categories, 1)


def shortened(values: Sequence[Label], most: int | None, show: Callable[[Label], str]) -> list[str]:
    """Words for the first `most` values, the last of which counts the rest: `["a", "b and 9 more"]`."""
    words = list(map(show, values[:most]))
    if len(words) < len(values):
        words[-1] += f" and {len(values) - len(words)} more"
    return words


class Worded(Protocol):
    """A condition."""

    def alternatives(self, *, named: bool = True, most: int | None = None) -> list[str]: ...


def phrases(
    feature: str, present: Callable[[str], list[str]] | None, *, missing: bool, named: bool
) -> list[str]:
    """`present` words the values behind a subject, and is None where any value will do."""
    subject = f"{show_text(feature)} " if named else ""
    if present is None:
        return [f"{subject}is anything" if missing else f"{subject}is not missing"]
    found = present(subject)
    if missing:
        found.append("missing" if found else f"{subject}is missing")
    return found or ["never"]


def describe(condition: Worded, *, named: bool = True, most: int | None = None) -> str:
    """As in `age <= 30 or missing`. It lists at `most` so many categories, and counts the rest."""
    return " or ".join(condition.alternatives(named=named, most=most))


def describe_all(conditions: Sequence[Worded], most: int | None = None) -> str:
    """As in `(age <= 30 or missing) and income > 5`."""
    if len(conditions) < 2:
        return describe(conditions[0], most=most) if conditions else "always"
    choices = (condition.alternatives(most=most) for condition in conditions)
    return " and ".join(each[0] if len(each) == 1 else f"({' or '.join(each)})" for each in choices)


def premise(conditions: Sequence[Worded], most: int | None = None) -> str:
    """The words before a rule's answer."""
    return f"if {describe_all(conditions, most)} then" if conditions else "always"


def membership(subject: str, values: Sequence[Label], *, others: bool, most: int | None = None) -> list[str]:
    if len(values) < 2:
        return [f"{subject}{'!=' if others else '='} {show_value(value)}" for value in values]
    return [f"{subject}{'not in' if others else 'in'} ({', '.join(shortened(values, most, show_value))})"]


def _is_point(span: Span) -> bool:
    return span[1] is not None and span[0] is not None and previous(span[1]) == span[0]


def comparisons(subject: str, feature: str, spans: Sequence[Span], gaps: Sequence[Span]) -> list[str]:
    """For the values in `spans`, between which lie the `gaps`."""
    for ranges, others in ((spans, False), (gaps, True)):
        if ranges and all(map(_is_point, ranges)):
            return membership(subject, [high for _, high in ranges], others=others)
    name, found = show_text(feature), []
    for low, high in spans:
        if low is None:
            found.append("{}{} {}".format(subject, *_edge(high, "<=", "<")))
        elif high is None:
            found.append("{}{} {}".format(subject, *_edge(low, ">", ">=")))
        elif _is_point((low, high)):
            found.append(f"{subject}= {show_value(high)}")
        else:
            sign, bound = _edge(low, "<", "<=")
            found.append("{} {} {} {} {}".format(bound, sign, name, *_edge(high, "<=", "<")))
    return found


def _edge(cut: Any, sign: str, sign_for_next: str) -> tuple[str, str]:
    """`x <= 2.9999999999999996` is exactly `x < 3`, which reads better."""
    if cut == -math.inf:
        return sign_for_next, show_value(-sys.float_info.max)
    return (
        (sign_for_next, show_value(following(cut))) if is_just_below_round(cut) else (sign, show_value(cut))
    )


def is_just_below_round(cut: Any) -> bool:
    """Whether the next number is much shorter to write."""
    if not isinstance(cut, float) or cut == sys.float_info.max:
        return False
    return len(show_value(following(cut))) * 2 < len(show_value(cut))
