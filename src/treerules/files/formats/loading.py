"""From a path to its cells, for each format. No cell is interpreted yet, and no row is lost."""

import contextlib
import csv
import glob
import gzip
import itertools
import os
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from treerules.errors import TreeRulesError
from treerules.files.formats.layout import HEAD_LINES, Layout, Record, find_layout, records
from treerules.files.options import ReadOptions
from treerules.files.raw import Format, RawTable, Workspace
from treerules.model.files import FilePath

_FORMATS: dict[str, Format] = {
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
}
_UNSUPPORTED = (
    *(".xlsx", ".xlsm", ".xls", ".ods", ".numbers"),
    *(".zip", ".bz2", ".xz", ".zst", ".feather", ".arrow"),
)
_LONGEST_ROW = 2_000_000  # bytes: DuckDB's default, by which it sizes its buffers


def format_of(path: FilePath) -> Format:
    """By the name's ending. Whatever is not known is taken for delimited text."""
    suffix = Path(Path(path).name.lower().removesuffix(".gz")).suffix
    if suffix in _UNSUPPORTED:
        raise TreeRulesError(
            f"{os.fspath(path)!r} is a {suffix} file, which is not supported. Use CSV, TSV, Parquet or "
            "JSON Lines."
        )
    return _FORMATS.get(suffix, "csv")


def load_raw(path: FilePath, options: ReadOptions) -> RawTable:
    if not isinstance(path, str | os.PathLike):
        raise TreeRulesError(f"Expected the path of a file, not a {type(path).__name__}.")
    load = {"csv": _delimited, "jsonl": _json_lines, "parquet": _parquet}[format_of(path)]
    workspace = Workspace(repr(os.fspath(path)))
    try:
        return load(Path(path).expanduser(), options, workspace)
    except UnicodeError as error:
        raise _wrong_encoding(workspace.name, options) from error
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise TreeRulesError(
            f"Cannot read {workspace.name}: {cause}. Check the path and the file."
        ) from error


def _wrong_encoding(name: str, options: ReadOptions) -> TreeRulesError:
    return TreeRulesError(
        f"{name} is not {options.encoding or 'UTF-8'} text. Read it with its own encoding, such as "
        "encoding='cp1252' (Western Windows), encoding='gbk' (Chinese Windows) or encoding='utf-16'."
    )


def as_pattern(path: Path) -> str:
    """DuckDB takes every path for a glob pattern, and a relative one perhaps for a URL."""
    return glob.escape(str(path.absolute()))


@contextlib.contextmanager
def _text_lines(path: Path, options: ReadOptions, name: str) -> Iterator[tuple[Iterator[str], str]]:
    """The lines below those to skip, each ended by LF, and the encoding that would write them back."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    encoding = options.encoding or "utf-8"
    with opener(path, "rt", encoding=encoding) as file:
        first = file.readline()
        if "\0" in first:
            raise _wrong_encoding(name, options)
        lines = itertools.chain([first.removeprefix("\ufeff")], file)
        has_mark = first.startswith("\ufeff")
        yield itertools.islice(lines, options.skip, None), "utf-8-sig" if has_mark else encoding


def _copy(lines: Iterable[str], workspace: Workspace) -> Path:
    """DuckDB needs UTF-8, one kind of line end, and a file that it can read in parallel."""
    copy = workspace.folder / "rows"
    with copy.open("w", encoding="utf-8", newline="") as file:
        file.writelines(lines)
    return copy


def _delimited(path: Path, options: ReadOptions, workspace: Workspace) -> RawTable:
    with _text_lines(path, options, workspace.name) as (lines, encoding):
        head = list(itertools.islice(lines, HEAD_LINES))
        layout = find_layout(head, workspace.name, options)
        rows = itertools.chain(head[layout.lines_above_rows - (options.skip or 0) :], lines)
        # A line of our own comes first, because DuckDB treats the start of a file specially.
        copy = _copy(itertools.chain(["rows\n"], _with_blank_lines_emptied(rows)), workspace)
    columns = ", ".join(f"c{position}: 'VARCHAR'" for position in range(len(layout.header)))
    try:
        # Lenient modes lose data: null_padding drops all that follows a quote that is never closed.
        workspace.run(
            f"""CREATE TABLE cells AS FROM read_csv(?, delim = ?, columns = {{{columns}}}, skip = 1,
            header = false, auto_detect = false, quote = '"', escape = '"', strict_mode = true,
            max_line_size = {_LONGEST_ROW}, hive_partitioning = false)""",
            as_pattern(copy),
            layout.separator,
        )
    except TreeRulesError:
        _check_records(copy, layout, workspace.name)
        raise

    def place(number: int) -> str:
        with contextlib.suppress(csv.Error):
            for record in itertools.islice(_rows_in(copy, layout), number, None):
                return f"line {record.first_line}"
        return f"data row {number + 1}"

    return RawTable(workspace, "csv", layout.header, place, layout.separator, encoding)


def _with_blank_lines_emptied(lines: Iterable[str]) -> Iterator[str]:
    """DuckDB passes over an empty line, but takes a line of spaces for a short row."""
    quotes = 0
    for line in lines:
        quotes += line.count('"')
        yield "\n" if line[0] == " " and quotes % 2 == 0 and not line.strip(" \n") else line


def _rows_in(copy: Path, layout: Layout, *, strict: bool = False) -> Iterator[Record]:
    """The rows that DuckDB sees, with the line numbers that it does not give. Only for messages."""
    with copy.open(encoding="utf-8", newline="") as file:
        next(file)
        for record in records(file, layout.separator, layout.lines_above_rows, strict=strict):
            if record.cells or len(layout.header) == 1:
                yield record


def _check_records(copy: Path, layout: Layout, name: str) -> None:
    width, line = len(layout.header), layout.lines_above_rows
    try:
        for record in _rows_in(copy, layout, strict=True):
            if 0 < len(record.cells) < width or max(record.filled, default=0) >= width:
                start = layout.separator.join(record.cells)[:40]
                raise TreeRulesError(
                    f"The header of {name} has {width} columns, but line {record.first_line} ({start!r}) has "
                    f"{len(record.cells)}. Complete or delete the line, and put quotes around any value "
                    f"that contains {layout.separator!r}."
                )
            line = record.last_line
    except csv.Error as error:
        if "field limit" in str(error) and _count_quotes(copy) % 2 == 0:
            raise TreeRulesError(
                f"Line {line + 1} of {name} has a huge value, and that row or a later one is malformed or "
                f"longer than the limit of {_LONGEST_ROW:,} bytes. Shorten the value, or use Parquet."
            ) from None
        raise TreeRulesError(
            f"A quoted value in line {line + 1} of {name} does not end with its cell. Close the quote, and "
            "double any quote inside the value."
        ) from None


def _count_quotes(copy: Path) -> int:
    with copy.open("rb") as file:
        return sum(line.count(b'"') for line in file)


def _json_lines(path: Path, options: ReadOptions, workspace: Workspace) -> RawTable:
    with _text_lines(path, options, workspace.name) as (lines, _):
        copy = _copy(lines, workspace)

    def place(number: int) -> str:
        with copy.open(encoding="utf-8") as file:
            filled = (line for line, text in enumerate(file, 1 + (options.skip or 0)) if text.strip())
            return f"line {next(itertools.islice(filled, number, None))}"

    workspace.run(
        """CREATE TABLE objects AS
        FROM read_ndjson_objects(?, ignore_errors = true, hive_partitioning = false)""",
        as_pattern(copy),
    )  # a line that is not JSON becomes NULL
    [(broken,)] = workspace.run(
        "SELECT min(rowid) FROM objects WHERE json_type(json) IS DISTINCT FROM 'OBJECT'"
    )
    if broken is not None:
        raise TreeRulesError(
            f"{place(broken).capitalize()} of {workspace.name} is not a complete JSON object. JSON Lines has "
            "one on each line."
        )
    found = workspace.run(
        """SELECT key FROM (SELECT rowid AS number, json_keys(json) AS keys FROM objects),
        unnest(keys) WITH ORDINALITY AS listed(key, position) GROUP BY key ORDER BY min([number, position])"""
    )
    keys = tuple(key for (key,) in found)
    if not keys:
        raise TreeRulesError(f"{workspace.name} has no table. It needs a JSON object on each line.")
    columns = ", ".join(f"found[{position + 1}] AS c{position}" for position in range(len(keys)))
    workspace.run(
        f"CREATE TABLE cells AS SELECT {columns} FROM (SELECT json_extract(json, ?) AS found FROM objects)",
        ["/" + key.replace("~", "~0").replace("/", "~1") for key in keys],  # JSON Pointers
    )
    workspace.run("DROP TABLE objects")
    return RawTable(workspace, "jsonl", keys, place)


def _parquet(path: Path, options: ReadOptions, workspace: Workspace) -> RawTable:
    if options != ReadOptions():
        raise TreeRulesError(
            f"{workspace.name} is Parquet, which states its own types. Read it without options."
        )
    with path.open("rb") as file:
        if file.read(4) != b"PAR1":
            raise TreeRulesError(f"{workspace.name} is not a Parquet file. Give it the ending of its format.")
    # A view takes no parameters, and other connections to this database do not see its variables.
    pattern = as_pattern(path).replace("'", "''")
    # The statistics that PyArrow writes leave NaN out, and DuckDB would trust them.
    source = f"read_parquet('{pattern}', can_have_nan = true, hive_partitioning = false)"
    header = tuple(name for name, *_ in workspace.run(f"DESCRIBE FROM {source}"))
    columns = ", ".join(f"c{position}" for position in range(len(header)))
    workspace.run(
        f"CREATE VIEW cells AS SELECT file_row_number AS rowid, {columns} FROM {source} AS stored({columns})"
    )
    return RawTable(workspace, "parquet", header, lambda number: f"row {number + 1}")
