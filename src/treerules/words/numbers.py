"""Numbers, names and answers in words."""

import datetime as dt
import functools
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from treerules.model.scalars import Label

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


def show_class(label: Label | None) -> str:
    """For a sentence, in which a bare 1 would be read as an amount."""
    return f"class {show_value(label)}" if type(label) in (int, float) else show_value(label)


def show_signed(amount: float) -> str:
    return "+" * (amount > 0) + show_rounded(amount)


def show_list(words: Sequence[str], conjunction: str = "and") -> str:
    """As in `a, b and c`."""
    return f" {conjunction} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def show_answer(value: Label, *, is_class: bool) -> str:
    return show_value(value) if is_class else show_amount(float(value))
