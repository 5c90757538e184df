"""Lines of a delimited file that look like rows and are not data."""

from attrs import frozen

from treerules.errors import TreeRulesError
from treerules.files.cells import Cells, tidy
from treerules.files.types import Typist

_NAMES_TO_COMPARE = 8
_TOTALS = {"total", "totals", "grand total", "sum", "summe", "gesamt", "totale", "合计", "总计", "合計"}


@frozen
class Totals:
    description: str
    column: str


def check_has_one_header(cells: Cells) -> None:
    named = [position for position, name in enumerate(cells.header) if name][:_NAMES_TO_COMPARE]
    if cells.format != "csv" or len(named) < 2:
        return
    header = cells.workspace.constant("header", list(cells.header), "VARCHAR[]")
    if repeated := cells.first(" AND ".join(f"c{at} = {header}[{at + 1}]" for at in named), "NULL"):
        raise TreeRulesError(
            f"{cells.place(repeated[0]).capitalize()} of {cells.name} repeats the header, as when files are "
            "joined. Delete the line."
        )


def empty_rows(cells: Cells) -> str | None:
    """How many rows are nothing but separators, and where."""
    first = cells.first(cells.is_empty_row, "NULL")
    if first is None:
        return None
    count = cells.count(cells.is_empty_row)
    rows = "an empty row," if count == 1 else f"{count} empty rows, the first"
    return f"{rows} in {cells.place(first[0])} of {cells.name}"


def totals_row(typist: Typist) -> Totals | None:
    """The last row, if it starts with a word such as "Total" that is nowhere else in its column."""
    cells, positions = typist.cells, typist.positions
    if cells.format != "csv":
        return None
    [(last,)] = cells.workspace.run(
        f"SELECT coalesce(max(rowid), -1) FROM cells WHERE NOT ({cells.is_empty_row})"
    )
    for row in cells.workspace.run(f"FROM cells WHERE rowid = {last}"):
        name, label = next((name, tidy(row[at])) for name, at in positions.items() if tidy(row[at] or ""))
        is_data = name in typist.options.text or (
            name in typist.features and label in typist.features[name].levels
        )
        if label.casefold().rstrip(":") in _TOTALS and not is_data:
            same = f"{cells.tidied(positions[name])} = {cells.workspace.constant('label', label, 'VARCHAR')}"
            if cells.count(same) == 1:
                place = cells.place(last).capitalize()
                return Totals(f"{place} of {cells.name} looks like a row of totals ({label!r})", name)
    return None
