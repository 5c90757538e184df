"""What stands between the columns of a delimited file, judged by its first lines."""

import contextlib
import csv
import functools
import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

from attrs import frozen

from treerules.errors import Option, TreeRulesError, warn
from treerules.files.formats.lines import Separator, plain_lines

NUMBER = re.compile(r"[+-]?\d[\d.,]*")
_FEWEST_SPACED_LINES, _FEWEST_SPACED_COLUMNS = 10, 4
_USUAL = ",;\t|"
_SPACES = (Separator(" "), Separator("\t", gap=r"[ \t]+"), Separator("\t", gap=r"[ \t]{2,}"))


@frozen
class SplitLine:
    cells: list[str]
    first_line: int
    last_line: int

    @functools.cached_property
    def filled(self) -> list[int]:
        return list(itertools.compress(itertools.count(), map(str.strip, self.cells)))


def records(
    lines: Iterable[str], separator: str, lines_above: int, *, strict: bool = False
) -> Iterator[SplitLine]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ", strict=strict)
    done = 0
    for cells in reader:
        yield SplitLine(cells, lines_above + done + 1, lines_above + reader.line_num)
        done = reader.line_num


def filled_records(head: Sequence[str], separator: Separator, lines_above: int = 0) -> list[SplitLine]:
    lines = "".join(plain_lines(head, separator)).splitlines(keepends=True) if separator.gap else head
    found = []
    with contextlib.suppress(csv.Error):  # a huge cell ends the sample early
        for record in records(lines, separator.character, lines_above):
            if any(map(str.strip, record.cells)):
                found.append(record)
    return found


def usual_width(found: Sequence[SplitLine]) -> tuple[int, int]:
    """How many records have the commonest number of cells, and that number."""
    widths = Counter(len(record.cells) for record in found)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def find_separator(
    head: Sequence[str], name: str, stated: str | None, expected: Collection[str]
) -> Separator:
    """The one that splits the most lines evenly. A tab wins a tie, as values seldom hold one."""
    if stated:
        return _spaces(head) if stated == " " else Separator(stated)
    present = [each for each in _USUAL if any(each in line for line in head)]
    fits = {each: usual_width(filled_records(head, Separator(each))) for each in present}
    splitting = sorted((each for each in fits if fits[each][1] > 1), key=fits.__getitem__, reverse=True)
    if "\t" in splitting and fits["\t"][0] == fits[splitting[0]][0] and not _pads_with_tabs(head):
        return Separator("\t")
    if len(splitting) > 1 and fits[splitting[0]] == fits[splitting[1]]:
        raise TreeRulesError(
            f"The columns of {name} could be separated by {splitting[0]!r} or by {splitting[1]!r}. Read it "
            "with ",
            *(Option("separator", splitting[0]), " or ", Option("separator", splitting[1]), "."),
        )
    if not splitting and not any(line.strip() in expected for line in head):
        if _has_spaced_numbers(head):
            return _spaces(head)
        _check_is_one_column(head, name)
    return Separator(splitting[0] if splitting else ",")


def _pads_with_tabs(head: Sequence[str]) -> bool:
    return all(re.search("[,;|]\t", line) for line in head if "\t" in line)


def _spaces(head: Sequence[str]) -> Separator:
    """Single spaces, between which a cell may be empty, or else the gaps of aligned columns."""

    def evenness(separator: Separator) -> int:
        found = filled_records(head, separator)
        count, width = usual_width(found)
        return count if width > 1 and any(len(record.filled) == width for record in found) else 0

    return max(_SPACES, key=evenness)


def _has_spaced_numbers(head: Sequence[str]) -> bool:
    """Whether spaces part every line into the same columns, with numbers in several, unlike prose."""
    found = filled_records(head, _spaces(head))
    count, width = usual_width(found)
    if count < max(len(found), _FEWEST_SPACED_LINES) or width < _FEWEST_SPACED_COLUMNS:
        return False
    return sum(all(map(NUMBER.fullmatch, cells)) for cells in zip(*(row.cells for row in found[1:]))) > 1


def _check_is_one_column(head: Sequence[str], name: str) -> None:
    found = filled_records(head, _spaces(head))
    count, width = usual_width(found)
    is_even = count == len(found) > 1 or (width > 2 and count > max(2, 0.9 * len(found)))
    if width < 2 or not is_even:
        return
    message = (
        f"The lines of {name} split into {width} columns at their spaces. Read it with ",
        *(Option("separator", " "), " or, if it has one column, with ", Option("separator", ","), "."),
    )
    if width > 2 or any(map(NUMBER.fullmatch, found[-1].cells)):
        raise TreeRulesError(*message)
    warn(*message)  # "full name" above "Ann Lee" is likelier one column
