"""What a cell can look like."""

import enum
import re
from collections.abc import Iterable

from treerules.model.scalars import MISSING_MARKERS

GROUPING = " \xa0\u202f\u2019"
"""Marks between thousands that mean nothing else."""

_SIGN = "[-+\u2212]?"
_LEAD = r"[1-9]\d{0,2}"
_EXPONENT = r"(e[-+]?\d+)?"
_TIME = r"(,?[ t:]+\d\d?:\d\d.*)?"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_FOREIGN_MONTH = r"(de )?[^ \d]{3,}( de)?"
_WEEKDAY = r"((mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DAY = r"\d\d?(st|nd|rd|th|\.)?"


def _with_decimal(mark: str, other: str) -> str:
    grouped = rf"{_LEAD}([{other}{GROUPING}]\d\d\d)+"
    return rf"{_SIGN}((\d+[{mark}]\d*|[{mark}]\d+){_EXPONENT}|{grouped}([{mark}]\d*)?)"


class Form(enum.Enum):
    """A cell has the first shape whose pattern it matches, in any letter case."""

    WHOLE = rf"{_SIGN}(0|[1-9]\d{{0,17}}|{_LEAD}([{GROUPING}]\d\d\d){{1,5}})"
    CODE = r"0\d+"
    LONG = rf"{_SIGN}[1-9]\d{{18,}}"
    OTHER_NUMBER = rf"{_SIGN}(\d+{_EXPONENT}|inf|infinity)"
    POINT_OR_THOUSANDS = rf"{_SIGN}{_LEAD}\.\d\d\d"
    COMMA_OR_THOUSANDS = rf"{_SIGN}{_LEAD},\d\d\d"
    POINT = _with_decimal(".", ",")
    COMMA = _with_decimal(",", ".")
    MARKER = "|".join(map(re.escape, MISSING_MARKERS))
    BOOLEAN = "true|false"
    DATE = (
        rf"{_WEEKDAY}(\d{{4}}[-/.年](\d\d?|{_MONTH})[-/.月]\d\d?日?|\d\d?[-/.] ?\d\d?[-/.] ?\d{{4}}"
        rf"|({_DAY}[-/ ]?{_MONTH}|{_MONTH}[-/ ]{_DAY}),?[-/ ]?\d{{4}}"
        rf"|{_DAY} {_FOREIGN_MONTH} (19|20)\d\d){_TIME}"
    )
    SHORT_DATE = rf"(\d\d?/\d\d?/|\d\d?-\d\d?-|\d\d\.\d\d\.|\d\d?[-/ ]?{_MONTH}[-/ ]?)\d\d{_TIME}"
    WORD = "(?s).*"


NUMBERS = (
    *(Form.WHOLE, Form.CODE, Form.LONG, Form.OTHER_NUMBER),
    *(Form.POINT_OR_THOUSANDS, Form.COMMA_OR_THOUSANDS, Form.POINT, Form.COMMA),
)
DATES = (Form.DATE, Form.SHORT_DATE)


def matches(text: str, shapes: Iterable[Form]) -> str:
    """SQL for whether text matches the pattern of any of the shapes."""
    return f"regexp_full_match({text}, '{'|'.join(f'({shape.value})' for shape in shapes)}', 'i')"


def shape_of(text: str) -> str:
    """SQL for the name of a cell's shape."""
    arms = " ".join(f"WHEN {matches(text, [shape])} THEN '{shape.name}'" for shape in Form)
    return f"CASE {arms} END"
