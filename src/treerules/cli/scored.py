"""Writes a file's own rows, as it spells them, with the answers of the rules that they reached."""

import csv
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from treerules.cli.output import text_output
from treerules.data.tables import Columns
from treerules.errors import TreeRulesError
from treerules.export.sql.dialects import DUCKDB
from treerules.files.raw import Format, Workspace
from treerules.files.source import Source
from treerules.files.types.converter import is_text
from treerules.files.types.numbers import marks_in
from treerules.files.types.shapes import GROUPING
from treerules.model.files import replacing
from treerules.regions.wording import counted

_ROWS = "cells POSITIONAL JOIN reached"
_SQL_TYPES = {str: "VARCHAR", bool: "BOOLEAN", int: "BIGINT", float: "DOUBLE"}
_FORMULA = r"^([\s\p{Z}]*[-=+@＝＋－＠]|[\t\r])"
_SIGNED_NUMBER = rf"\s*[-+](\p{{Sc}}?[\d.,{GROUPING}]*(e[-+]?\d+)?[%\p{{Sc}}]?|inf|infinity|nan)\s*"


def write_scored(source: Source, answers: Columns, path: str | None, form: Format, *, escapes: bool) -> None:
    """`answers` has a row for each rule, and the table `reached` has each row's `rule_id`."""
    if path is None or form == "csv":
        _write_delimited(source, answers, path, escapes)
        return
    workspace = source.raw.workspace
    columns = {name: f"c{position}" for name, position in source.converter.positions.items()}
    columns |= {name: source.converter.conversion(name) for name in _to_convert(source, form)}
    columns |= dict(zip(answers, _looked_up(list(answers.values()), workspace)))
    if len(set(map(DUCKDB.name_key, columns))) < len(columns):
        raise TreeRulesError(f"The columns of {path!r} would differ only in letter case. Write CSV instead.")
    selected = [f"{sql} AS {DUCKDB.quote(name)}" for name, sql in columns.items()]
    if form == "parquet":
        with replacing(path) as draft:
            shutil.copyfile(_copied(workspace, selected, "FORMAT parquet"), draft)
    else:
        with (
            text_output(path) as file,
            _copied(workspace, selected, "FORMAT json").open(encoding="utf-8") as rows,
        ):
            shutil.copyfileobj(rows, file)


def _to_convert(source: Source, form: Format) -> list[str]:
    """Of delimited text, only what the tree takes for numbers, dates or booleans: an id keeps its digits."""
    if source.raw.format == "csv":
        features = source.converter.features.values()
        return [each.name for each in features if each.name in source.names and not is_text(each)]
    return list(source.names) if (source.raw.format, form) == ("jsonl", "parquet") else []


def _looked_up(answers: Sequence[list[Any]], workspace: Workspace) -> list[str]:
    return [
        workspace.constant(f"answers{at}", values, f"{_SQL_TYPES[type(values[0])]}[]") + "[rule_id]"
        for at, values in enumerate(answers)
    ]


def _copied(workspace: Workspace, selected: Sequence[str], options: str) -> Path:
    copy = workspace.folder / "scored"
    workspace.run(f"COPY (SELECT {', '.join(selected)} FROM {_ROWS}) TO ? ({options})", str(copy))
    return copy


def _write_delimited(source: Source, answers: Columns, path: str | None, escapes: bool) -> None:
    raw, workspace = source.raw, source.raw.workspace
    separator = _separator(path, raw.separator)
    header = [*raw.header, *answers]
    columns = [raw.spelling(position) for position in range(len(raw.header))]
    columns += _looked_up([_spelled(values, source) for values in answers.values()], workspace)
    n_escaped = 0
    if escapes:
        [(safe,)] = workspace.run(f"SELECT list_transform(?::VARCHAR[], lambda x: {_escaped('x')})", header)
        counts = ", ".join(f"count(*) FILTER ({_is_formula(column)})" for column in columns)
        [found] = workspace.run(f"SELECT {counts} FROM {_ROWS}")
        n_escaped = sum(found) + sum(old != new for old, new in zip(header, safe))
        header, columns = safe, [_escaped(sql) if count else sql for sql, count in zip(columns, found)]
    copy = _copied(workspace, columns, f"FORMAT csv, HEADER false, DELIMITER {DUCKDB.literal(separator)}")
    try:
        with text_output(path, raw.encoding) as file, copy.open(encoding="utf-8", newline="") as rows:
            csv.writer(file, delimiter=separator, lineterminator="\n").writerow(header)
            shutil.copyfileobj(rows, file)
    except UnicodeEncodeError as error:
        raise TreeRulesError(
            f"{path!r} takes the encoding of the input, {raw.encoding}, which has no "
            f"{error.object[error.start]!r}. Leave out -o: standard output is UTF-8."
        ) from error
    if n_escaped:
        click.echo(
            f"note: Put ' before {counted(n_escaped, 'cell')} that a spreadsheet would run as a formula. "
            "--raw turns this off.",
            err=True,
        )


def _separator(path: str | None, of_input: str) -> str:
    name = (path or "").lower().removesuffix(".gz")
    if name.endswith(".tsv"):
        return "\t"
    return "," if name.endswith(".csv") and of_input == "\t" else of_input


def _spelled(values: list[Any], source: Source) -> list[str]:
    """As text, with the decimal mark of the input."""
    if type(values[0]) is bool:
        return [str(value).lower() for value in values]
    if type(values[0]) is float and _has_decimal_commas(source):
        return [repr(value).replace(".", ",") for value in values]
    return list(map(str, values))


def _has_decimal_commas(source: Source) -> bool:
    if stated := source.converter.options.decimal:
        return stated == ","
    return source.raw.separator != "," and marks_in(source.converter.profiles()) == {","}


def _is_formula(text: str) -> str:
    return (
        f"CASE WHEN regexp_matches({text}, '{_FORMULA}') "
        f"THEN NOT regexp_full_match({text}, '{_SIGNED_NUMBER}', 'i') END"
    )


def _escaped(text: str) -> str:
    return f"CASE WHEN {_is_formula(text)} THEN '''' || {text} ELSE {text} END"
