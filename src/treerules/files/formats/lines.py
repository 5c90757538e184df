"""Delimited text as DuckDB needs it. What stands inside quotes is never touched."""

import re
from collections.abc import Iterable, Iterator

from attrs import frozen

from treerules.files.formats.text import with_line_feeds

LONGEST_ROW = 2_000_000  # bytes: DuckDB's default, by which it sizes its buffers
_QUOTED_CELL = "\ud800"  # stands in for one, since no decoded text holds a lone surrogate


@frozen
class Separator:
    character: str
    gap: str | None = None  # in aligned columns, the pattern of the spaces that become that character


def plain_lines(blocks: Iterable[str], separator: Separator) -> Iterator[str]:
    """Blocks of whole lines, with LF at each end and with lines of spaces emptied.

    DuckDB refuses mixed line ends, and takes a line of spaces for a short row.
    """
    before = re.escape(separator.character + (" " if separator.gap else "")) + r"\r\n"
    opens_a_cell = rf'(?<![^{before}]")|(?<= ")(?<![^{before}] ")'
    quoted = re.compile(rf'("(?:{opens_a_cell})[^"]*+(?:""[^"]*+)*+"?)')
    unclosed = ""
    for block in blocks:
        text = unclosed + block + ("" if block.endswith(("\n", "\r")) else "\n")
        parts, unclosed = quoted.split(text) if '"' in text else [text], ""
        if not parts[-1] and len(parts[-2]) <= LONGEST_ROW:
            parts, unclosed = parts[:-2], parts[-2]
        if separator.gap or "\r" in text or (" " in text and " \n" in text):
            parts[::2] = _outside_quotes(_QUOTED_CELL.join(parts[::2]), separator).split(_QUOTED_CELL)
        yield "".join(parts)
    yield unclosed


def _outside_quotes(text: str, separator: Separator) -> str:
    text = with_line_feeds(text)
    if separator.gap:
        return re.sub(separator.gap, separator.character, re.sub(r"(?m)^[ \t]+|[ \t]+(?=\n)", "", text))
    return re.sub("\n +(?=\n)", "\n", "\n" + text)[1:]
