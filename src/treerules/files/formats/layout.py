"""Where the table is in a delimited file: its separator and its header, judged by its first lines."""

import contextlib
import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from attrs import frozen

from treerules.errors import TreeRulesError
from treerules.files.options import ReadOptions

HEAD_LINES = 200
_SEPARATORS = ",;\t|"
_NUMBER = re.compile(r"[+-]?\d[\d.,]*")


@frozen
class Record:
    cells: list[str]
    first_line: int
    last_line: int

    @property
    def filled(self) -> list[int]:
        return [position for position, cell in enumerate(self.cells) if cell.strip()]


@frozen
class Layout:
    separator: str
    header: tuple[str, ...]
    lines_above_rows: int


def records(
    lines: Iterable[str], separator: str, lines_above: int, *, strict: bool = False
) -> Iterator[Record]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ", strict=strict)
    done = 0
    for cells in reader:
        yield Record(cells, lines_above + done + 1, lines_above + reader.line_num)
        done = reader.line_num


def find_layout(head: Sequence[str], name: str, options: ReadOptions) -> Layout:
    """`head` is the first lines after those that the user asked to skip."""
    separator = options.separator or _separator(head, name)
    found = _filled_records(head, separator, options.skip or 0)
    if options.skip is None and _usual_width(found)[1] > 1:
        found = list(itertools.dropwhile(lambda record: _is_title(record, found), found)) or found
    if not found:
        below = f" below line {options.skip}" if options.skip else ""
        raise TreeRulesError(f"{name} has no table{below}. It needs a header, and a line for each row.")
    header, *rows = found
    if options.skip is None:
        _check_is_complete(header, rows, name)
        _check_is_not_data(header, rows, name)
    width = 1 + max(max(record.filled) for record in found)
    line = head[header.first_line - 1 - (options.skip or 0)]
    spelled = header.cells if '"' in line else line.removesuffix("\n").split(separator)  # with its padding
    return Layout(separator, tuple(spelled[:width]), header.last_line)


def _filled_records(head: Sequence[str], separator: str, lines_above: int = 0) -> list[Record]:
    found = []
    with contextlib.suppress(csv.Error):  # a huge cell ends the sample early
        for record in records(head, separator, lines_above):
            if record.filled:
                found.append(record)
    return found


def _usual_width(found: Sequence[Record]) -> tuple[int, int]:
    """How many records have the commonest number of cells, and that number."""
    widths = Counter(len(record.cells) for record in found)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _separator(head: Sequence[str], name: str) -> str:
    """The one that splits the most lines evenly. A tab wins a tie, as values seldom hold one."""
    fits = {each: _usual_width(_filled_records(head, each)) for each in _SEPARATORS}
    splitting = sorted((each for each in fits if fits[each][1] > 1), key=fits.__getitem__, reverse=True)
    if "\t" in splitting and fits["\t"][0] == fits[splitting[0]][0] and not _pads_with_tabs(head):
        return "\t"
    if len(splitting) > 1 and fits[splitting[0]] == fits[splitting[1]]:
        raise TreeRulesError(
            f"The columns of {name} could be separated by {splitting[0]!r} or by {splitting[1]!r}. "
            f"Read it with separator={splitting[0]!r} or separator={splitting[1]!r}."
        )
    return splitting[0] if splitting else ","


def _pads_with_tabs(head: Sequence[str]) -> bool:
    return all(re.search("[,;|]\t", line) for line in head if "\t" in line)


def _is_title(record: Record, found: Sequence[Record]) -> bool:
    if record.cells[0].startswith("#") and len(record.cells) != _usual_width(found)[1]:
        return True
    is_index_and_one_name = len(record.cells) == 2 and record.filled == [1]
    return len(record.filled) == 1 and not is_index_and_one_name


def _check_is_complete(header: Record, rows: Sequence[Record], name: str) -> None:
    """Only the first column may lack a name, as the index of a data frame does."""
    used = {position for row in rows for position in row.filled} - {0}
    if len(header.cells) >= _usual_width(rows)[1]:
        used &= set(range(len(header.cells)))  # a single row that is too long gets its own message
    if used <= set(header.filled):
        return
    fullest = max(rows, key=lambda row: len(row.filled))
    cure = "Name every column"
    if len(header.filled) < len(fullest.filled):
        cure += f" or, if the header is line {fullest.first_line}, read it with skip={fullest.first_line - 1}"
    raise TreeRulesError(
        f"Line {header.first_line} of {name} is not a complete header: column "
        f"{min(used - set(header.filled)) + 1} has values but no name. {cure}."
    )


def _check_is_not_data(header: Record, rows: Sequence[Record], name: str) -> None:
    names = {position: header.cells[position].strip() for position in header.filled}
    numbers = [cell for cell in names.values() if _NUMBER.fullmatch(cell)]
    start = int(numbers[0]) if len(numbers) > 1 and numbers[0].isdecimal() else None
    if start is not None and numbers == [str(start + step) for step in range(len(numbers))]:
        return  # years, or the positions that pandas gives unnamed columns
    rows = [row for row in rows if row.cells != header.cells]  # a repeated header gets its own message
    below = {(position, row.cells[position].strip()) for row in rows for position in row.filled}
    like_data = [cell for position, cell in names.items() if cell in numbers or (position, cell) in below]
    if 2 * len(like_data) > len(names):
        raise TreeRulesError(
            f"Line {header.first_line} of {name} looks like data ({like_data[0]!r}), not column names. Add a "
            f"header or, if this is one, read it with skip={header.first_line - 1}."
        )
