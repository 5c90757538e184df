"""What the cells of a column look like. One query counts them by shape, and the types follow from that."""

import enum
from collections.abc import Iterable

from attrs import frozen

from treerules.errors import TreeRulesError
from treerules.files.raw import RawTable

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


class Shape(enum.Enum):
    """A cell has the first shape whose pattern it matches, in any letter case."""

    WHOLE = rf"{_SIGN}(0|[1-9]\d{{0,17}}|{_LEAD}([{GROUPING}]\d\d\d){{1,5}})"
    CODE = r"0\d+"
    OTHER_NUMBER = rf"{_SIGN}(\d+{_EXPONENT}|inf|infinity)"
    POINT_OR_THOUSANDS = rf"{_SIGN}{_LEAD}\.\d\d\d"
    COMMA_OR_THOUSANDS = rf"{_SIGN}{_LEAD},\d\d\d"
    POINT = _with_decimal(".", ",")
    COMMA = _with_decimal(",", ".")
    MARKER = r"na|n/a|n\.a\.|#n/a|<na>|null|none|nan|nat|\?|\\n"
    BOOLEAN = "true|false"
    DATE = (
        rf"{_WEEKDAY}(\d{{4}}[-/.年](\d\d?|{_MONTH})[-/.月]\d\d?日?|\d\d?[-/.] ?\d\d?[-/.] ?\d{{4}}"
        rf"|({_DAY}[-/ ]?{_MONTH}|{_MONTH}[-/ ]{_DAY}),?[-/ ]?\d{{4}}"
        rf"|{_DAY} {_FOREIGN_MONTH} (19|20)\d\d){_TIME}"
    )
    SHORT_DATE = rf"(\d\d?/\d\d?/|\d\d?-\d\d?-|\d\d\.\d\d\.|\d\d?[-/ ]?{_MONTH}[-/ ]?)\d\d{_TIME}"
    WORD = "(?s).*"


NUMBERS = (
    *(Shape.WHOLE, Shape.CODE, Shape.OTHER_NUMBER),
    *(Shape.POINT_OR_THOUSANDS, Shape.COMMA_OR_THOUSANDS, Shape.POINT, Shape.COMMA),
)
DATES = (Shape.DATE, Shape.SHORT_DATE)


def matches(text: str, shapes: Iterable[Shape]) -> str:
    """SQL for whether text matches the pattern of any of the shapes."""
    return f"regexp_full_match({text}, '{'|'.join(f'({shape.value})' for shape in shapes)}', 'i')"


@frozen
class Example:
    """The first of `count` cells."""

    number: int
    value: str
    count: int = 1


@frozen(eq=False)
class Profile:
    """The shapes in a column, apart from its missing cells."""

    raw: RawTable
    name: str
    text: str  # SQL for a tidied cell, or NULL where it is empty or listed in `na`
    found: dict[Shape, Example]

    @classmethod
    def of(cls, raw: RawTable, name: str, text: str) -> "Profile":
        arms = " ".join(f"WHEN {matches('text', [shape])} THEN '{shape.name}'" for shape in Shape)
        rows = raw.workspace.run(
            f"""SELECT CASE {arms} END AS shape, min(number), arg_min(text, number), count(*)
            FROM (SELECT rowid AS number, {text} AS text FROM cells) GROUP BY shape"""
        )
        return cls(raw, name, text, {Shape[shape]: Example(*rest) for shape, *rest in rows if shape})

    @property
    def shapes(self) -> set[Shape]:
        """Those of the values, which a marker of a missing value is not."""
        return set(self.found) - {Shape.MARKER}

    @property
    def value(self) -> str:
        """SQL for a cell of a column that is not text, where the markers are missing too."""
        if Shape.MARKER not in self.found:
            return self.text
        return f"CASE WHEN NOT {matches(self.text, [Shape.MARKER])} THEN {self.text} END"

    def count(self, shapes: Iterable[Shape]) -> int:
        return sum(self.found[shape].count for shape in shapes if shape in self.found)

    def first(self, shapes: Iterable[Shape]) -> Example | None:
        examples = [self.found[shape] for shape in shapes if shape in self.found]
        return min(examples, key=lambda example: example.number, default=None)

    def first_where(self, condition: str) -> Example | None:
        found = self.raw.first(condition, self.text)
        return None if found is None else Example(*found)

    def describe(self, example: Example) -> str:
        shown = example.value if len(example.value) <= 60 else example.value[:60] + "..."
        return f"Column {self.name!r} has {shown!r} in {self.raw.place(example.number)} of {self.raw.name}"

    def error(self, example: Example, problem: str) -> TreeRulesError:
        return TreeRulesError(f"{self.describe(example)}, {problem}")
