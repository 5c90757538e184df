"""Where the table is in a delimited file, judged by its first lines."""

import itertools
import re
from collections.abc import Collection, Sequence

from attrs import frozen

from treerules.errors import Option, Part, TreeRulesError, warn
from treerules.files.formats.lines import Separator
from treerules.files.formats.separators import NUMBER, SplitLine, filled_records, find_separator, usual_width
from treerules.files.names import numbered
from treerules.files.options import ReadOptions
from treerules.model.scalars import MISSING_MARKERS

_FEWEST_FOR_A_PATTERN = 12  # lines
_YEAR = re.compile(r"(19|20)\d\d")
_QUOTED = re.compile(r'"[^"]*(?:"|\Z)')


@frozen
class Layout:
    separator: Separator
    header: tuple[str, ...]
    lines_above_rows: int = 0
    head_above_rows: int = 0  # the same, less the lines that the user asked to skip
    quotes_all_text: bool = False


def find_layout(head: Sequence[str], name: str, options: ReadOptions, expected: Collection[str]) -> Layout:
    """`head` is the first lines after those that the user asked to skip."""
    separator, skipped = find_separator(head, name, options.separator, expected), options.skip or 0
    found = filled_records(head, separator, skipped)
    if not found:
        below = f" below line {skipped}" if skipped else ""
        raise TreeRulesError(f"{name} has no table{below}. It needs a header, and a line for each row.")
    if options.header and options.skip is None:
        found = _from_the_header(found, name)
    width = 1 + max(record.filled[-1] for record in found)
    if options.header:
        if options.header_lines is None:
            _check_has_no_second_header(found, name)
        line = head[found[0].first_line - 1 - skipped]
        lines_above = found[: options.header_lines or 1][-1].last_line
        is_bare = '"' not in line and not separator.gap
        spelled = (
            line.rstrip("\r\n").split(separator.character) if is_bare else found[0].cells
        )  # with padding
    else:
        spelled, lines_above = list(map(numbered, range(usual_width(found)[1]))), skipped
        width = len(spelled)
    is_even = all(len(record.cells) == width for record in found)
    is_like_r = is_even and _quotes_all_text("".join(head[lines_above - skipped :]))
    return Layout(separator, tuple(spelled[:width]), lines_above, lines_above - skipped, is_like_r)


def _from_the_header(found: list[SplitLine], name: str) -> list[SplitLine]:
    """The records below any titles and comments."""
    titles = list(itertools.takewhile(lambda record: _is_title(record, found), found))
    if len(titles) == len(found) or usual_width(found)[1] == 1:
        titles = []
    header, *rows = found[len(titles) :]
    _check_is_complete(header, rows, name)
    if not _has_names_above_numbers(header, rows):
        _warn_about_titles(titles, header, name)
    _check_is_not_data(header, rows, name)
    return [header, *rows]


def _is_title(record: SplitLine, found: Sequence[SplitLine]) -> bool:
    if record.cells[0].startswith("#") and len(record.cells) != usual_width(found)[1]:
        return True
    is_index_and_one_name = len(record.cells) == 2 and record.filled == [1]
    return len(record.filled) == 1 and not is_index_and_one_name


def _check_is_complete(header: SplitLine, rows: Sequence[SplitLine], name: str) -> None:
    """Only the first column may lack a name, as the index of a data frame does."""
    used = set[int]().union(*(row.filled for row in rows)) - {0}
    if len(header.cells) >= usual_width(rows)[1]:
        used &= set(range(len(header.cells)))  # a single row that is too long gets its own message
    if used <= set(header.filled):
        return
    fullest = max(rows, key=lambda row: len(row.filled))
    cure: list[Part] = ["Name every column"]
    if {len(row.cells) for row in rows} == {len(header.cells) + 1}:
        cure += [". If the first holds row names, as from R's write.table, put a separator before the header"]
    elif len(header.filled) < len(fullest.filled):
        cure += [
            f" or, if the header is line {fullest.first_line}, read it with ",
            Option("skip", fullest.first_line - 1),
        ]
    raise TreeRulesError(
        f"Line {header.first_line} of {name} is not a complete header: column "
        f"{min(used - set(header.filled)) + 1} has values but no name. ",
        *cure,
        ". If the file has no header, read it with ",
        Option("header", False),
        ".",
    )


def _check_is_not_data(header: SplitLine, rows: Sequence[SplitLine], name: str) -> None:
    names = {position: header.cells[position].strip() for position in header.filled}
    numbers = [cell for cell in names.values() if NUMBER.fullmatch(cell)]
    start = int(numbers[0]) if len(numbers) > 1 and numbers[0].isdecimal() else None
    if start is not None and numbers == [str(start + step) for step in range(len(numbers))]:
        return  # years, or the positions that pandas gives unnamed columns
    rows = [row for row in rows if row.cells != header.cells]  # a repeated header gets its own message
    below = list(itertools.zip_longest(header.cells, *(map(str.strip, row.cells) for row in rows)))
    like_data = [cell for at, cell in names.items() if NUMBER.fullmatch(cell) or cell in below[at][1:]]
    is_data = 2 * len(like_data) > len(names)
    amounts = [cell for cell in numbers if not _YEAR.fullmatch(cell)]
    if not is_data and (not amounts or _has_names_above_numbers(header, rows)):
        return
    message = (
        f"Line {header.first_line} of {name} looks like data ({like_data[0]!r}), not column names. Read it "
        "with ",
        Option("header", False),
        f", which names the columns 'column_1' to {numbered(len(header.cells) - 1)!r}",
        *(". If that line does hold the names, say so with ", Option("skip", header.first_line - 1), "."),
    )
    if is_data:
        raise TreeRulesError(*message)
    warn(*message)


def _check_has_no_second_header(found: Sequence[SplitLine], name: str) -> None:
    """Surveys put "Response" under each question, and instruments a unit under each name."""
    if len(found) < _FEWEST_FOR_A_PATTERN:
        return
    _, first, *rows = found

    def is_foreign(position: int) -> bool:
        """Whether the cell is a word that stands above numbers, or above categories of which it is none."""
        cell = first.cells[position].strip()
        below = [text for row in rows if position < len(row.cells) and (text := row.cells[position].strip())]
        is_word = any(map(str.isalpha, cell)) and not any(map(str.isdigit, cell))
        if not is_word or cell in below or cell.lower() in MISSING_MARKERS or not below:
            return False
        return all(map(NUMBER.fullmatch, below)) or 5 * len(set(below)) <= len(below)

    foreign = list(filter(is_foreign, first.filled))
    if len(foreign) > max(1, len(first.filled) / 2):
        raise TreeRulesError(
            f"Line {first.first_line} of {name} ({first.cells[foreign[0]][:40]!r}) looks like a second line "
            "of the header, not a row. To pass over it, read the file with ",
            *(Option("header_lines", 2), ". If it is a row, say so with ", Option("header_lines", 1), "."),
        )


def _has_names_above_numbers(header: SplitLine, rows: Sequence[SplitLine]) -> bool:
    """Which no row of data would have."""
    names = (at for at in header.filled if not NUMBER.fullmatch(header.cells[at].strip()))
    return any(NUMBER.fullmatch(row.cells[at].strip()) for at in names for row in rows if at < len(row.cells))


def _warn_about_titles(titles: Sequence[SplitLine], header: SplitLine, name: str) -> None:
    """The last could be the header of a single column."""
    for title in [title for title in titles if not title.cells[0].startswith(("#", "sep="))][-1:]:
        warn(
            f"Line {title.first_line} of {name} ({title.cells[title.filled[0]][:40]!r}) is passed over as a "
            f"title, and line {header.first_line} is the header. If that is right, read it with ",
            Option("skip", header.first_line - 1),
            ". If the file has one column, put quotes around its values.",
        )


def _quotes_all_text(rows: str) -> bool:
    """As R does, which leaves only a missing value as a bare NA."""
    bare = _QUOTED.sub("", rows)
    return bare != rows and not re.search(
        r"[^\W\d]", re.sub("NA|TRUE|FALSE|Inf|NaN|(?<=[0-9])[eE]", "", bare)
    )
