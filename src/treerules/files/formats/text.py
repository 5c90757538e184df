"""A text file, and the copy of it that DuckDB reads: in UTF-8, and seekable."""

import contextlib
import gzip
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from attrs import frozen

from treerules.errors import Option, TreeRulesError
from treerules.files.options import ReadOptions
from treerules.files.workspace import Workspace
from treerules.progress import progress_bar

HEAD_LINES = 200
_LONGEST_LINE = 4_000_000  # characters
_BLOCK = 1_000_000  # characters


@frozen
class Text:
    """Lines keep their own endings."""

    head: list[str]  # the first lines below those to skip
    rest: Iterator[str]  # the others, in blocks of whole lines
    encoding: str  # the one that would write them back


@contextlib.contextmanager
def open_text(path: Path, options: ReadOptions, name: str) -> Iterator[Text]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    encoding = options.encoding or "utf-8"
    with opener(path, "rt", encoding=encoding, newline="") as file:
        first = _line(file, name)
        if "\0" in first:
            raise wrong_encoding(name, options)
        lines = filter(
            None, itertools.chain([first.removeprefix("\ufeff")], iter(lambda: _line(file, name), ""))
        )
        head, size = [], 0
        for line in itertools.islice(lines, options.skip, (options.skip or 0) + HEAD_LINES):
            head.append(line)
            if (size := size + len(line)) > _LONGEST_LINE:
                break
        yield Text(head, _blocks(file, name), "utf-8-sig" if first.startswith("\ufeff") else encoding)


def _line(file: IO[str], name: str) -> str:
    """A small compressed file can hold a line that would fill the memory."""
    line = file.readline(_LONGEST_LINE + 1)
    if len(line) > _LONGEST_LINE:
        raise TreeRulesError(
            f"A line of {name} is longer than the limit of {_LONGEST_LINE:,} characters. Give each row a "
            "line of its own, or use Parquet."
        )
    return line


def _blocks(file: IO[str], name: str) -> Iterator[str]:
    while block := file.read(_BLOCK):
        yield block + _line(file, name)


def wrong_encoding(name: str, options: ReadOptions) -> TreeRulesError:
    return TreeRulesError(
        f"{name} is not {options.encoding or 'UTF-8'} text. Read it with its own encoding, such as ",
        *(Option("encoding", "cp1252"), " (Western Windows), "),
        *(Option("encoding", "gbk"), " (Chinese Windows) or "),
        *(Option("encoding", "utf-16"), "."),
    )


def with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def copy_of(blocks: Iterable[str], workspace: Workspace) -> Path:
    copy = workspace.folder / "rows"
    with (
        copy.open("w", encoding="utf-8", newline="") as file,
        progress_bar(workspace.progress, "Reading", None, "MB") as advance,
    ):
        for block in blocks:
            file.write(block)
            advance()
    return copy
