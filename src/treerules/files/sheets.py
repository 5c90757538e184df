"""Writes rows as a workbook, in which text stays text."""

import datetime as dt
import math
from collections.abc import Iterable, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

from treerules.errors import TreeRulesError

_MOST_ROWS, _MOST_COLUMNS, _LONGEST_TEXT = 1_048_575, 16_384, 32_767  # Excel's limits, below the header
_CURE = "Write CSV or Parquet instead."


def write_workbook(header: Sequence[str], rows: Iterable[Sequence[Any]], n_rows: int, path: Path) -> None:
    try:
        import openpyxl
        from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell
    except ImportError as error:
        raise TreeRulesError("Writing a workbook needs openpyxl: pip install 'treerules[xlsx]'.") from error
    if n_rows > _MOST_ROWS or len(header) > _MOST_COLUMNS:
        raise TreeRulesError(
            f"A sheet holds {_MOST_ROWS:,} rows of {_MOST_COLUMNS:,} columns at most. {_CURE}"
        )
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("treerules")
    sheet.freeze_panes = "A2"

    def cell(value: Any) -> Any:
        if not isinstance(value := _as_held(value), str):
            return value
        if len(value) > _LONGEST_TEXT or ILLEGAL_CHARACTERS_RE.search(value):
            raise TreeRulesError(
                f"{value[:40]!r} is too long for a sheet's cell, or has a control character. {_CURE}"
            )
        text = WriteOnlyCell(sheet, value)
        text.data_type, text.quotePrefix = "s", value.startswith(("=", "+", "-", "@"))  # and so no formula
        return text

    try:
        sheet.append(list(map(cell, header)))
        for row in rows:
            sheet.append(list(map(cell, row)))
    finally:
        book.save(path)  # which also removes openpyxl's temporary file


def _as_held(value: Any) -> Any:
    """Whatever a sheet would change becomes text: long whole numbers, infinity, and days before 1900."""
    match value:
        case float():
            return None if math.isnan(value) else value if math.isfinite(value) else str(value)
        case int() | Decimal():
            return value if len(Decimal(value).as_tuple().digits) <= 15 else str(value)
        case dt.date():
            return value if value.year >= 1900 and not getattr(value, "tzinfo", None) else value.isoformat()
    return None if value is None else str(value)
