"""CSV and its kin."""

import contextlib
import csv
import io
import itertools
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeGuard

from treerules.errors import TreeRulesError
from treerules.files.formats.layout import Layout, find_layout
from treerules.files.formats.lines import LONGEST_ROW, plain_lines
from treerules.files.formats.separators import SplitLine, records
from treerules.files.formats.text import Text, copy_of, open_text
from treerules.files.options import ReadOptions
from treerules.files.raw import RawTable, tidy
from treerules.files.workspace import Workspace, as_pattern

_INDEX_NAMES = ("", "Unnamed: 0")  # what R and pandas write, and what pandas makes of that


def load_delimited(
    path: Path, options: ReadOptions, expected: Collection[str], workspace: Workspace
) -> RawTable:
    with open_text(path, options, workspace.name) as text:
        return load_text(text, find_layout(text.head, workspace.name, options, expected), workspace)


def as_lines(rows: Iterable[Sequence[object]]) -> Iterator[str]:
    """Rows that another library has read, as CSV, so that their cells are typed like any others."""
    for row in rows:
        line = io.StringIO()
        csv.writer(line).writerow(int(cell) if _is_whole(cell) else cell for cell in row)
        yield line.getvalue()


def _is_whole(cell: object) -> TypeGuard[float]:
    return isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15


def load_text(text: Text, layout: Layout, workspace: Workspace) -> RawTable:
    # A line of our own comes first, because DuckDB treats the start of a file specially.
    blocks = itertools.chain(["".join(["rows\n", *text.head[layout.head_above_rows :]])], text.rest)
    copy = copy_of(plain_lines(blocks, layout.separator), workspace)
    try:
        _parse(copy, layout, len(layout.header), workspace)
    except TreeRulesError:
        width = _filled_width(copy, layout)
        _check_records(copy, layout, width, workspace.name)
        _parse(copy, layout, width, workspace)

    def place(number: int) -> str:
        with contextlib.suppress(csv.Error):
            for record in itertools.islice(_rows_in(copy, layout), number, None):
                return f"line {record.first_line}"
        return f"data row {number + 1}"

    has_index = len(layout.header) > 1 and tidy(layout.header[0]) in _INDEX_NAMES
    return RawTable(
        workspace,
        "csv",
        layout.header,
        place,
        layout.separator.character,
        text.encoding,
        index=frozenset([0] if has_index else []),
        has_bare_na=layout.quotes_all_text,
    )


def _parse(copy: Path, layout: Layout, width: int, workspace: Workspace) -> None:
    """Reads the first `width` columns. Any others are empty."""
    columns = ", ".join(f"c{position}: 'VARCHAR'" for position in range(width))
    empty = "".join(f", NULL::VARCHAR AS c{position}" for position in range(width, len(layout.header)))
    bare = ["NA"] if layout.header[1:] else ["NA", ""]  # DuckDB would drop a lone column's blank lines
    nulls = f"nullstr = {bare}, allow_quoted_nulls = false," if layout.quotes_all_text else ""
    with workspace.showing_progress("Parsing"):
        # Lenient modes lose data: null_padding drops all that follows a quote that is never closed.
        workspace.run(
            f"""CREATE TABLE cells AS SELECT *{empty} FROM read_csv(?, delim = ?, columns = {{{columns}}},
            skip = 1, header = false, auto_detect = false, quote = '"', escape = '"', strict_mode = true,
            {nulls} new_line = '\\n', max_line_size = {LONGEST_ROW}, hive_partitioning = false)""",
            as_pattern(copy),
            layout.separator.character,
        )


def _filled_width(copy: Path, layout: Layout) -> int:
    """Spreadsheets stop writing the separators of last columns that are empty throughout."""
    try:
        width = max((record.filled[-1] + 1 for record in _rows_in(copy, layout) if record.filled), default=0)
    except csv.Error:
        width = 0
    return width if 1 < width < len(layout.header) else len(layout.header)


def _rows_in(copy: Path, layout: Layout, *, strict: bool = False) -> Iterator[SplitLine]:
    """The rows that DuckDB sees, with the line numbers that it does not give."""
    with copy.open(encoding="utf-8", newline="") as file:
        next(file)
        for record in records(file, layout.separator.character, layout.lines_above_rows, strict=strict):
            if record.cells or len(layout.header) == 1:
                yield record


def _check_records(copy: Path, layout: Layout, least_width: int, name: str) -> None:
    width, line = len(layout.header), layout.lines_above_rows
    try:
        for record in _rows_in(copy, layout, strict=True):
            if 0 < len(record.cells) < least_width or max(record.filled, default=0) >= width:
                start = layout.separator.character.join(record.cells)[:40]
                raise TreeRulesError(
                    f"The header of {name} has {width} columns, but line {record.first_line} ({start!r}) has "
                    f"{len(record.cells)}. Complete or delete the line, and put quotes around any value "
                    f"that contains {layout.separator.character!r}."
                )
            line = record.last_line
    except csv.Error as error:
        if "field limit" in str(error) and _count_quotes(copy) % 2 == 0:
            raise TreeRulesError(
                f"Line {line + 1} of {name} has a huge value, and that row or a later one is malformed or "
                f"longer than the limit of {LONGEST_ROW:,} bytes. Shorten the value, or use Parquet."
            ) from None
        raise TreeRulesError(
            f"A quoted value in line {line + 1} of {name} does not end with its cell. Close the quote, and "
            "double any quote inside the value."
        ) from None


def _count_quotes(copy: Path) -> int:
    with copy.open("rb") as file:
        return sum(line.count(b'"') for line in file)
