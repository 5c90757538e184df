"""Lines of a delimited file that look like rows and are not data."""

from attrs import frozen

from treerules.errors import TreeRulesError
from treerules.files.raw import RawTable, tidied, tidy
from treerules.files.types.converter import Converter

_NAMES_TO_COMPARE = 8
_TOTALS = {"total", "totals", "grand total", "sum", "summe", "gesamt", "totale", "合计", "总计", "合計"}


@frozen
class TotalsRow:
    description: str
    column: str


def check_has_one_header(raw: RawTable) -> None:
    named = [position for position, name in enumerate(raw.header) if name][:_NAMES_TO_COMPARE]
    if raw.syntax != "csv" or len(named) < 2:
        return
    header = raw.workspace.constant("header", list(raw.header[: named[-1] + 1]), "VARCHAR[]")
    # A file that Excel saved starts with a byte order mark, which then stands before the first name.
    first = f"trim(c{named[0]}, chr(65279) || '\"') = {header}[{named[0] + 1}]"
    if repeated := raw.first(" AND ".join([*(f"c{at} = {header}[{at + 1}]" for at in named[1:]), first])):
        raise TreeRulesError(
            f"{raw.place(repeated[0]).capitalize()} of {raw.name} repeats the header, as when files are "
            "joined. Delete the line."
        )


def empty_rows(raw: RawTable) -> str | None:
    """How many rows are nothing but separators, and where."""
    count, first = raw.empty_rows
    if not count:
        return None
    return f"{'an empty row,' if count == 1 else f'{count} empty rows, the first'} in {raw.where(first)}"


def totals_row(converter: Converter) -> TotalsRow | None:
    """The last row, if it starts with a word such as "Total" that is nowhere else in its column."""
    raw, positions = converter.raw, converter.positions
    if raw.syntax != "csv":
        return None
    last = raw.n_rows - 1
    if raw.empty_rows[0]:
        [(last,)] = raw.workspace.run(
            f"SELECT coalesce(max(rowid), -1) FROM cells WHERE NOT {raw.is_empty_row}"
        )
    for row in raw.workspace.run(f"FROM cells WHERE rowid = {last}"):
        filled = ((name, tidy(row[at])) for name, at in positions.items() if tidy(row[at] or ""))
        name, label = next(filled, ("", ""))
        if label.casefold().rstrip(":") not in _TOTALS or converter.is_stated_text(name):
            continue
        is_level = name in converter.expected and label in converter.expected[name].levels
        same = (
            f"{tidied(raw.spelling(positions[name]))} = {raw.workspace.constant('label', label, 'VARCHAR')}"
        )
        if not is_level and raw.count(same) == 1:
            place = raw.place(last).capitalize()
            return TotalsRow(f"{place} of {raw.name} looks like a row of totals ({label!r})", name)
    return None
