"""A file's cells before they are given types."""

import functools
import unicodedata
from collections.abc import Callable
from typing import Any, Literal

from attrs import frozen

from treerules.files.workspace import Workspace

Syntax = Literal["csv", "jsonl", "parquet"]
"""What DuckDB parses or writes. A workbook and ARFF reach it as CSV."""

PADDING = " \xa0\u1680\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
"""Unicode's spaces, which DuckDB's `trim` removes."""


def tidy(text: str) -> str:
    """Text without its padding, and with each accent joined to its letter."""
    return unicodedata.normalize("NFC", text.strip(PADDING))


def tidied(text: str) -> str:
    """SQL for `tidy`, with NULL for an empty cell."""
    has_nul = f"contains({text}, chr(0))"  # where nfc_normalize would cut the text off
    return f"nullif(CASE WHEN {has_nul} THEN trim({text}) ELSE nfc_normalize(trim({text})) END, '')"


@frozen(eq=False)
class RawTable:
    """The table `cells` numbers its rows from 0 in `rowid`, and has the columns `c0`, `c1` and so on."""

    workspace: Workspace
    syntax: Syntax
    header: tuple[str, ...]
    place: Callable[[int], str]  # where a user finds the row with this number
    separator: str = ","
    encoding: str = "utf-8"
    index: frozenset[int] = frozenset()  # the columns that hold a data frame's saved index
    stated_text: frozenset[int] = frozenset()  # those that the file declares to be text
    held_as_text: frozenset[int] = frozenset()  # a workbook's, in which no cell is a number or a date
    stored_types: tuple[str, ...] = ()  # Parquet's
    lone_point: Literal["decimal", "unclear"] | None = None  # in 1.234; None leaves it to the other columns
    has_bare_na: bool = False  # whether NULL stands for R's unquoted NA, and '' for an empty cell

    @property
    def name(self) -> str:
        return self.workspace.name

    @functools.cached_property
    def n_rows(self) -> int:
        return self.count("true")

    def spelling(self, position: int) -> str:
        """SQL for a cell as the file spells it, with NULL where the file's own syntax says missing."""
        if self.has_bare_na:
            return f"nullif(c{position}, '')"
        return f"(c{position} ->> '$')" if self.syntax == "jsonl" else f"c{position}::VARCHAR"

    def verbatim(self, position: int) -> str:
        """The same, with a bare NA as it is written."""
        return f"nullif(coalesce(c{position}, 'NA'), '')" if self.has_bare_na else self.spelling(position)

    @property
    def is_empty_row(self) -> str:
        """SQL for whether a row is nothing but separators."""
        if self.syntax != "csv":
            return "false"
        cells = ", ".join(map(self.verbatim, range(len(self.header))))
        starts_blank = "(c0 IS NULL OR c0 < '!' OR c0 > '~')"  # which spares most rows the other columns
        return f"({starts_blank} AND trim(concat({cells})) = '')"

    @functools.cached_property
    def empty_rows(self) -> tuple[int, int]:
        """Their number, and the first of them."""
        [(count, first)] = self.workspace.run(
            f"SELECT count(*), min(rowid) FROM cells WHERE {self.is_empty_row}"
        )
        return count, first

    def first(self, condition: str, value: str = "NULL") -> tuple[int, Any] | None:
        """The number of the first row that meets a condition, and a value from that row."""
        [(number, found)] = self.workspace.run(
            f"SELECT min(rowid), arg_min_null({value}, rowid) FROM cells WHERE {condition}"
        )
        return None if number is None else (number, found)

    def count(self, condition: str) -> int:
        return int(self.workspace.run(f"SELECT count(*) FROM cells WHERE {condition}")[0][0])

    def where(self, number: int) -> str:
        return f"{self.place(number)} of {self.name}"
