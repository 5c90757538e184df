"""Lines of a delimited file that look like rows and are not data."""

from attrs import frozen

from treerules.errors import TreeRulesError
from treerules.files.raw import RawTable, tidy
from treerules.files.types.converter import Converter

_NAMES_TO_COMPARE = 8
_TOTALS = {"total", "totals", "grand total", "sum", "summe", "gesamt", "totale", "合计", "总计", "合計"}


@frozen
class Totals:
    description: str
    column: str


def check_has_one_header(raw: RawTable) -> None:
    named = [position for position, name in enumerate(raw.header) if name][:_NAMES_TO_COMPARE]
    if raw.format != "csv" or len(named) < 2:
        return
    header = raw.workspace.constant("header", list(raw.header), "VARCHAR[]")
    if repeated := raw.first(" AND ".join(f"c{at} = {header}[{at + 1}]" for at in named), "NULL"):
        raise TreeRulesError(
            f"{raw.place(repeated[0]).capitalize()} of {raw.name} repeats the header, as when files are "
            "joined. Delete the line."
        )


def empty_rows(raw: RawTable) -> str | None:
    """How many rows are nothing but separators, and where."""
    first = raw.first(raw.is_empty_row, "NULL")
    if first is None:
        return None
    count = raw.count(raw.is_empty_row)
    rows = "an empty row," if count == 1 else f"{count} empty rows, the first"
    return f"{rows} in {raw.place(first[0])} of {raw.name}"


def totals_row(converter: Converter) -> Totals | None:
    """The last row, if it starts with a word such as "Total" that is nowhere else in its column."""
    raw, positions = converter.raw, converter.positions
    if raw.format != "csv":
        return None
    [(last,)] = raw.workspace.run(
        f"SELECT coalesce(max(rowid), -1) FROM cells WHERE NOT ({raw.is_empty_row})"
    )
    for row in raw.workspace.run(f"FROM cells WHERE rowid = {last}"):
        name, label = next((name, tidy(row[at])) for name, at in positions.items() if tidy(row[at] or ""))
        is_data = name in converter.options.text or (
            name in converter.features and label in converter.features[name].levels
        )
        if label.casefold().rstrip(":") in _TOTALS and not is_data:
            same = f"{raw.tidied(positions[name])} = {raw.workspace.constant('label', label, 'VARCHAR')}"
            if raw.count(same) == 1:
                place = raw.place(last).capitalize()
                return Totals(f"{place} of {raw.name} looks like a row of totals ({label!r})", name)
    return None
