"""The table of formats, and the way from a path to its cells."""

import os
import zlib
from collections.abc import Callable, Collection
from pathlib import Path

import attrs

from treerules.errors import Option, TreeRulesError
from treerules.files.formats.arff import load_arff
from treerules.files.formats.delimited import load_delimited
from treerules.files.formats.json_lines import load_json_lines
from treerules.files.formats.parquet import load_parquet, parts_in
from treerules.files.formats.text import wrong_encoding
from treerules.files.formats.workbook import load_workbook
from treerules.files.options import ReadOptions
from treerules.files.raw import RawTable, Syntax
from treerules.files.workspace import Workspace
from treerules.model.files import FilePath, as_path


@attrs.frozen
class Format:
    name: str
    endings: tuple[str, ...]
    load: Callable[[Path, ReadOptions, Collection[str], Workspace], RawTable]  # given the expected names
    takes: frozenset[str]  # the options that mean something to it
    written_as: Syntax | None


_OF_CELLS = frozenset({"na", "text", "date_format", "decimal"})
_OF_LINES = _OF_CELLS | {"encoding", "separator", "skip"}
_OF_HEADERS = {"header", "header_lines"}
DELIMITED = Format("delimited text", (), load_delimited, _OF_LINES | _OF_HEADERS, "csv")
PARQUET = Format("Parquet", (".parquet", ".pq"), load_parquet, frozenset(), "parquet")
FORMATS = (
    PARQUET,
    Format("JSON Lines", (".jsonl", ".ndjson", ".json"), load_json_lines, _OF_LINES, "jsonl"),
    Format(
        "a workbook", (".xlsx", ".xlsm"), load_workbook, _OF_CELLS | _OF_HEADERS | {"skip", "sheet"}, None
    ),
    Format("ARFF", (".arff",), load_arff, _OF_CELLS - {"decimal"} | {"encoding"}, None),
)
_UNSUPPORTED = (".xls", ".xlsb", ".ods", ".numbers", ".zip", ".bz2", ".xz", ".zst", ".feather", ".arrow")


def format_of(path: FilePath) -> Format:
    """By the name's ending. Whatever is not known is taken for delimited text."""
    suffix = Path(Path(path).name.lower().removesuffix(".gz")).suffix
    if suffix in _UNSUPPORTED:
        raise TreeRulesError(
            f"{os.fspath(path)!r} is a {suffix} file, which is not supported. Use CSV, TSV, Parquet or "
            "JSON Lines, or read an xlsx or ARFF file."
        )
    return next((each for each in FORMATS if suffix in each.endings), DELIMITED)


def load_raw(
    path: FilePath, options: ReadOptions, expected: Collection[str], progress: bool | None
) -> RawTable:
    file, name = as_path(path), repr(os.fspath(path))
    try:
        is_partitioned = file.is_dir() and any(part.suffix in PARQUET.endings for part in parts_in(file))
        chosen = PARQUET if is_partitioned else format_of(path)
        _check_options(options, chosen, name)
        return chosen.load(file, options, expected, Workspace(name, progress))
    except UnicodeError as error:
        raise wrong_encoding(name, options) from error
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise TreeRulesError(f"Cannot read {name}: {cause}. Check the path and the file.") from error


def options_for(path: FilePath, options: ReadOptions) -> ReadOptions:
    """Those of another file's options that mean something to this one."""
    return ReadOptions(**{name: getattr(options, name) for name in format_of(path).takes})


def _check_options(options: ReadOptions, chosen: Format, name: str) -> None:
    for option in attrs.fields(ReadOptions):
        if (value := getattr(options, option.name)) != option.default and option.name not in chosen.takes:
            if not chosen.takes:
                raise TreeRulesError(
                    f"{name} is {chosen.name}, which states its own types. Read it without options."
                )
            raise TreeRulesError(
                f"{name} is {chosen.name}. Read it without ", Option(option.name, value), "."
            )
