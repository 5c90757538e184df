"""A sheet of an Excel workbook."""

import datetime as dt
import itertools
import re
import warnings
from collections.abc import Collection
from pathlib import Path
from typing import Any

from attrs import evolve

from treerules.errors import Option, TreeRulesError, listing, suggestion, warn
from treerules.files.formats.delimited import as_lines, load_text
from treerules.files.formats.layout import find_layout
from treerules.files.formats.text import HEAD_LINES, Text
from treerules.files.options import ReadOptions
from treerules.files.raw import RawTable
from treerules.files.types.forms import Form
from treerules.files.workspace import Workspace

_LONE_POINT = re.compile(rf"\s*{Form.POINT_OR_THOUSANDS.value}\s*")  # unclear in text, and not in a number

_WIDEST_GAP = 100  # of empty columns

Sheet = list[tuple[Any, ...]]


def load_workbook(
    path: Path, options: ReadOptions, expected: Collection[str], workspace: Workspace
) -> RawTable:
    rows, percentages = _sheet_in(path, options.sheet, workspace.name)
    rows = rows[options.skip :]
    columns = _filled_columns(rows, options.skip or 0, workspace.name)
    # An empty row is a blank line, which is a row only in a table of one column.
    cells = [
        [_as_written(row, at, options.decimal) for at in columns] if _is_filled(row) else [] for row in rows
    ]
    while cells and not cells[-1]:
        cells.pop()
    lines = as_lines(cells)
    text = Text(
        list(itertools.islice(lines, HEAD_LINES)),
        iter(lambda: "".join(itertools.islice(lines, 10_000)), ""),
        "utf-8",
    )
    layout = find_layout(text.head, workspace.name, evolve(options, separator=","), expected)
    numbered = enumerate(cells[layout.head_above_rows :], layout.lines_above_rows + 1)
    numbers = [number for number, row in numbered if row or len(columns) == 1]
    raw = load_text(text, evolve(layout, quotes_all_text=False), workspace)
    is_unclear = any(isinstance(cell, str) and _LONE_POINT.fullmatch(cell) for row in rows for cell in row)
    for name in (name for at, name in zip(columns, raw.header) if at in percentages and name in expected):
        warn(
            f"Column {name!r} of {workspace.name} shows percentages, and is read as the fractions that it "
            "holds: 25% is 0.25. In a CSV file, 25% is 25. Check that the model learned from fractions too."
        )
    body = cells[layout.head_above_rows :]
    typed = {at for row in body for at, cell in enumerate(row) if not isinstance(cell, str | None)}
    return evolve(
        raw,
        place=lambda row: f"row {numbers[row]}",
        lone_point="unclear" if is_unclear else "decimal",
        held_as_text=frozenset(range(len(columns))) - typed,
    )


def _filled_columns(rows: Sheet, skipped: int, name: str) -> range:
    """A stray cell far to the right is refused, as it would give each row thousands of empty ones."""
    row_of = {
        at: number
        for number, row in enumerate(rows, skipped + 1)
        for at, cell in enumerate(row)
        if cell is not None
    }
    for before, after in itertools.pairwise(sorted(row_of)):
        if after - before > _WIDEST_GAP:
            from openpyxl.utils import get_column_letter

            cell = f"{get_column_letter(after + 1)}{row_of[after]}"
            raise TreeRulesError(f"The cell {cell} of {name} lies far to the right of the table. Delete it.")
    return range(min(row_of, default=0), max(row_of, default=0) + 1)


def _is_filled(row: tuple[Any, ...]) -> bool:
    return any(cell is not None for cell in row)


def _as_written(row: tuple[Any, ...], position: int, decimal: str | None) -> Any:
    cell = row[position] if position < len(row) else None
    if decimal == "," and isinstance(cell, float):  # as the numbers that the sheet holds as text
        return repr(cell).replace(".", ",")
    return cell.date() if isinstance(cell, dt.datetime) and cell.time() == dt.time() else cell


def _sheet_in(path: Path, sheet: str | int | None, name: str) -> tuple[Sheet, set[int]]:
    """Its rows, and the columns that show numbers as percentages."""
    try:
        import openpyxl
    except ImportError as error:
        raise TreeRulesError(f"Reading {name} needs openpyxl: pip install 'treerules[xlsx]'.") from error
    with path.open("rb") as file:
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", module="openpyxl")  # about styles and charts
                sheets = openpyxl.load_workbook(file, read_only=True).worksheets
                chosen = _chosen(sheets, sheet, name)
                rows = list(chosen.values)
                top = itertools.chain(*itertools.islice(chosen.rows, HEAD_LINES))
                percentages = {
                    cell.column - 1 for cell in top if "%" in (cell.number_format or "") and cell.value
                }
                if not any(map(_is_formula, itertools.chain(*rows))):
                    return rows, percentages
                results = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
                return _with_results(
                    rows, list(_chosen(results, chosen.title, name).values), name
                ), percentages
        except (TreeRulesError, Warning, MemoryError):
            raise
        except Exception as error:  # whatever its ZIP and XML parsers raise
            raise TreeRulesError(
                f"{name} is not a readable workbook ({error}). Save it again as xlsx, without a password."
            ) from error


def _is_formula(cell: object) -> bool:
    return cell.startswith("=") if isinstance(cell, str) else type(cell).__name__.endswith("Formula")


def _with_results(formulas: Sheet, results: Sheet, name: str) -> Sheet:
    """A program that writes formulas without working them out leaves every one without a result."""
    pairs = zip(itertools.chain(*formulas), itertools.chain(*results))
    if all(result is None for cell, result in pairs if _is_formula(cell)):
        warn(
            f"No formula in {name} has a saved result, so they are read as missing. Open it in a spreadsheet "
            "and save it again."
        )
    return results


def _chosen(sheets: list[Any], sheet: str | int | None, name: str) -> Any:
    titles = [each.title for each in sheets]
    for each in sheets:
        each.reset_dimensions()  # some programs state a smaller size than the sheet has
    if sheet in titles:
        return sheets[titles.index(sheet)]
    if isinstance(sheet, int) and sheet < len(sheets):
        return sheets[sheet]
    if sheet is not None:
        raise TreeRulesError(f"{name} has no sheet {sheet!r}. {suggestion(sheet, titles)}")
    visible = (each for each in sheets if each.sheet_state == "visible")
    first, *others = [each for each in visible if any(map(_is_filled, each.values))] or sheets[:1]
    if others:
        warn(
            f"Read the sheet {first.title!r} of {name}, and not {listing(each.title for each in others)}. "
            "Name the one that you mean, as in ",
            Option("sheet", first.title),
            ".",
        )
    return first
