"""Values as literals, and users' text as names. The result is the same on every host."""

import datetime as dt
import math
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from treerules.errors import TreeRulesError
from treerules.export.header import UNICODE, is_printable

_SHORT_ESCAPES = {"\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}
_LONGEST_NAME = 32
EPOCH = dt.datetime(1970, 1, 1)


def utf16(character: str) -> str:
    """The escape of Java and JavaScript."""
    return "".join(f"\\u{unit}" for unit in character.encode("utf-16-be").hex(" ", 2).split())


def quoted(text: str, escape: Callable[[str], str], *, unsafe: str = "(?!)", quote: str = '"') -> str:
    """A string literal. What is not printable gets the `escape`, and so does what matches `unsafe`."""

    def spelled(found: re.Match[str]) -> str:
        character = found[0]
        if character == quote or character in _SHORT_ESCAPES:
            return _SHORT_ESCAPES.get(character, "\\" + quote)
        return character if found["unsafe"] is None and is_printable(character) else escape(character)

    return quote + re.sub(f"(?P<unsafe>{unsafe})|[^ -~]|[\\\\{quote}]", spelled, text) + quote


def number_literal(infinity: str, minus_infinity: str) -> Callable[[float], str]:
    """The shortest digits that give the same float64. Only a small whole number is written as one."""

    def literal(value: float) -> str:
        if math.isinf(value):
            return infinity if value > 0 else minus_infinity
        return repr(value if abs(value) < 2**31 else float(value)).replace("e+", "e")

    return literal


def lower(value: bool) -> str:
    return str(value).lower()


def check_64_bits(classes: Sequence[Any], language: str) -> None:
    if any(type(label) is int and abs(label) >= 2**63 for label in classes):
        raise TreeRulesError(
            f"A class is a whole number too large for {language}. Fit on the classes as text."
        )


def camel_case(words: list[str]) -> str:
    first, *others = _humps(words)
    return first.lower() + "".join(word[:1].upper() + word[1:] for word in others)


def snake_case(words: list[str]) -> str:
    return "_".join(_humps(words)).lower()


def _humps(words: list[str]) -> list[str]:
    """`MonthlyCharges` is two words."""
    return [part for word in words for part in re.split("(?<=[a-z])(?=[A-Z])", word)]


def identifiers(
    names: Iterable[str], case: Callable[[list[str]], str], reserved: Collection[str], *, unicode: bool
) -> dict[str, str]:
    """A distinct identifier for each name, as close to it as the language allows."""
    taken, found = set(reserved), {}
    counts: dict[str, int] = {}
    for name in names:
        letters = UNICODE.normalize("NFKC" if unicode else "NFKD", name)
        kept = (each if _is_letter(each, unicode) else " " for each in letters if not UNICODE.combining(each))
        words = "".join(kept)[:_LONGEST_NAME].split()
        stem = case(words if words and not words[0][0].isdigit() else ["x", *words])
        if not (stem.isidentifier() and unicodedata.is_normalized("NFKC", stem)):
            stem = case(["x"])
        variable = stem
        while variable in taken:
            counts[stem] = counts.get(stem, 0) + 1
            variable = f"{stem}_{counts[stem]}"
        taken.add(variable)
        found[name] = variable
    return found


def _is_letter(character: str, unicode: bool) -> bool:
    if character.isascii():
        return character.isalnum()
    return unicode and UNICODE.category(character) in ("Lu", "Ll", "Lo") and character.isalpha()


def day_number(moment: dt.date) -> int:
    return moment.toordinal() - EPOCH.toordinal()


def microseconds(moment: dt.date) -> int:
    """Since 1970."""
    if not isinstance(moment, dt.datetime):
        moment = dt.datetime.combine(moment, dt.time())
    return (moment - EPOCH) // dt.timedelta(microseconds=1)


def c_bytes(text: str) -> bytes:
    """A C string cannot hold NUL, so it is written as in modified UTF-8."""
    return text.encode(errors="surrogatepass").replace(b"\0", b"\xc0\x80")


def as_json_number(value: float) -> str:
    """For tables that are text. Python and Java both read this spelling of infinity."""
    return number_literal("Infinity", "-Infinity")(value)
