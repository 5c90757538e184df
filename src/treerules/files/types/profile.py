"""A count of each column's cells by shape, from which its type follows.

One query serves many columns. It looks at each distinct spelling once, so a clean column pays for one pass,
and only a column with something odd in it is searched again.
"""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from attrs import frozen

from treerules.errors import Part, TreeRulesError
from treerules.files.raw import RawTable, tidied
from treerules.files.types.forms import Form, matches, shape_of

_MOST_WORDS = 1000
_PLAIN = r"-?(0|[1-9]\d{0,17}|(0|[1-9]\d{3,})\.\d+|[1-9]\d{0,2}\.(\d\d?|\d{4,}))"
"""The commonest spellings of the shapes WHOLE and POINT."""


@frozen
class Example:
    number: int  # of its row
    value: str


@frozen
class FormCount:
    """The cells of one shape."""

    first: int
    count: int


@frozen(eq=False)
class Profile:
    raw: RawTable
    name: str
    text: str  # SQL for a tidied cell, or NULL where it is empty or listed in `na`
    found: dict[Form, FormCount]
    words: tuple[Example, ...]  # the commonest cells that are neither numbers nor dates, from the top
    is_tidy: bool  # whether `text` is every cell's own spelling
    is_plain: bool  # whether it has only numbers that need no respelling and leave no doubt about their mark

    @property
    def shapes(self) -> set[Form]:
        """Those of the values, which a marker of a missing value is not."""
        return set(self.found) - {Form.MARKER}

    @property
    def value(self) -> str:
        """SQL for a cell of a column that is not text, where the markers are missing too."""
        if Form.MARKER not in self.found:
            return self.text
        starts_like_a_number = f"{self.text} BETWEEN '+' AND ':'"  # which is quicker than the pattern
        is_value = f"NOT {matches(self.text, [Form.MARKER])}"
        return f"CASE WHEN {starts_like_a_number} THEN {self.text} WHEN {is_value} THEN {self.text} END"

    def count(self, shapes: Iterable[Form]) -> int:
        return sum(self.found[shape].count for shape in shapes if shape in self.found)

    def example(self, shapes: Iterable[Form]) -> Example:
        """The first cell with any of the shapes."""
        number = min(self.found[shape].first for shape in shapes if shape in self.found)
        [(value,)] = self.raw.workspace.run(f"SELECT {self.text} FROM cells WHERE rowid = {number}")
        return Example(number, value)

    def first(self, shapes: Iterable[Form]) -> Example | None:
        present = self.found.keys() & shapes
        return self.example(present) if present else None

    def first_where(self, condition: str) -> Example | None:
        found = self.raw.first(condition, self.text)
        return None if found is None else Example(*found)

    def describe(self, example: Example) -> str:
        shown = example.value if len(example.value) <= 60 else example.value[:60] + "..."
        return f"Column {self.name!r} has {shown!r} in {self.raw.where(example.number)}"

    def error(self, example: Example, *problem: Part) -> TreeRulesError:
        return TreeRulesError(f"{self.describe(example)}, ", *problem)


def cleaned(cell: str, na: str | None) -> str:
    """SQL for a tidied cell, or NULL if the SQL list `na` has it."""
    return (
        f"CASE WHEN NOT list_contains({na}, {tidied(cell)}) THEN {tidied(cell)} END" if na else tidied(cell)
    )


def _spellings(cells: Sequence[str], first: int, na: str | None) -> str:
    """SQL for each distinct `spelling` in some columns, whose `position` counts from `first`."""
    long_form = f"{cells[0]} AS cell, {first} AS position"
    if cells[1:]:
        long_form = (
            f"unnest([{', '.join(cells)}]) AS cell, unnest(range({first}, {first + len(cells)})) AS position"
        )
    # Long numbers are seldom repeated, so one of each shape stands in for all that are plain.
    may_be_plain = "strlen(cell) > 4 AND cell < ':'" + (f" AND NOT list_contains({na}, cell)" if na else "")
    pooled = f"""CASE WHEN {may_be_plain} THEN CASE WHEN NOT regexp_full_match(cell, '{_PLAIN}') THEN cell
        WHEN contains(cell, '.') THEN '0.5' ELSE '0' END ELSE cell END"""
    return f"""SELECT position, {pooled} AS spelling, min(number) AS number, count(*) AS n
        FROM (SELECT rowid AS number, {long_form} FROM cells) WHERE cell IS NOT NULL
        GROUP BY position, spelling"""


def profile_columns(raw: RawTable, blocks: Sequence[Mapping[str, str]], na: str | None) -> dict[str, Profile]:
    """Each block is one scan, and gives names the SQL for their cells."""
    columns = {name: cell for block in blocks for name, cell in block.items()}
    firsts = itertools.accumulate(map(len, blocks), initial=0)
    scans = (_spellings([*block.values()], first, na) for block, first in zip(blocks, firsts))
    is_word = f"shape IN ('{Form.WORD.name}', '{Form.MARKER.name}', '{Form.BOOLEAN.name}')"
    rows = raw.workspace.run(
        f"""WITH spellings AS ({" UNION ALL ".join(scans)}),
        texts AS (SELECT *, {cleaned("spelling", na)} AS text FROM spellings),
        shaped AS (SELECT *, {shape_of("text")} AS shape, n + 1 / (number + 2) AS rank FROM texts)
        SELECT position, shape, min(number), sum(n), bool_and(text IS NOT DISTINCT FROM spelling),
            bool_and(strlen(text) = length(text) AND NOT contains(text, ' ') AND NOT contains(text, ',')),
            max_by((rank, number, text), rank, {_MOST_WORDS}) FILTER ({is_word})
        FROM shaped GROUP BY position, shape"""
    )
    by_column: list[list[tuple[Any, ...]]] = [[] for _ in columns]
    for position, *row in rows:
        by_column[position].append(tuple(row))
    return {name: _profile(raw, name, columns[name], na, found) for name, found in zip(columns, by_column)}


def _profile(raw: RawTable, name: str, cell: str, na: str | None, rows: list[tuple[Any, ...]]) -> Profile:
    found = {Form[shape]: FormCount(first, count) for shape, first, count, *_ in rows if shape}
    is_tidy = all(is_tidy for _, _, _, is_tidy, _, _ in rows)
    has_no_grouping = all(is_bare for shape, _, _, _, is_bare, _ in rows if shape)
    words = sorted((word for *_, ranked in rows for word in ranked or ()), reverse=True)[:_MOST_WORDS]
    shapes = found.keys() - {Form.MARKER}
    sure = {
        Form.WHOLE,
        Form.OTHER_NUMBER,
        Form.POINT,
        *([Form.POINT_OR_THOUSANDS] if Form.POINT in found else []),
    }
    return Profile(
        raw,
        name,
        cell if is_tidy else cleaned(cell, na),
        found,
        tuple(Example(number, text) for _, number, text in words),
        is_tidy,
        is_plain=bool(shapes) and shapes <= sure and has_no_grouping,
    )
