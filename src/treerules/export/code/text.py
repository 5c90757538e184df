"""Users' text as literals and names. The result is the same on every host."""

import math
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from treerules.errors import TreeRulesError

_UNICODE = unicodedata.ucd_3_2_0  # the one version that every Python has, and every compiler knows
_SHORT_ESCAPES = {"\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}
_LONGEST_NAME = 32


def is_printable(character: str) -> bool:
    return character == " " or _UNICODE.category(character)[0] not in "CZ"


def code_point(character: str) -> str:
    """The escape of Python and Go."""
    point = ord(character)
    return f"\\x{point:02x}" if point < 0x80 else f"\\u{point:04x}" if point <= 0xFFFF else f"\\U{point:08x}"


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
        letters = _UNICODE.normalize("NFKC" if unicode else "NFKD", name)
        kept = (
            each if _is_letter(each, unicode) else " " for each in letters if not _UNICODE.combining(each)
        )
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
    return unicode and _UNICODE.category(character) in ("Lu", "Ll", "Lo") and character.isalpha()
