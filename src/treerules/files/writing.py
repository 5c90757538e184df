"""Writes a file's own rows, as it spells them, with new columns beside them."""

import csv
import io
import itertools
import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import IO

import numpy as np

from treerules.arrays import Array
from treerules.errors import TreeRulesError
from treerules.files.opened import OpenFile
from treerules.files.raw import Syntax, tidied
from treerules.files.sheets import write_workbook
from treerules.files.types.forms import DATES, GROUPING, NUMBERS, Form, matches
from treerules.files.types.numbers import first_too_long, marks_in
from treerules.files.workspace import Workspace, identifier, literal

_ROWS = "cells POSITIONAL JOIN added"
_NUMBERS = ("DOUBLE", "FLOAT", "BIGINT", "INTEGER")
_PLAIN_NUMBER = r"-?(0|[1-9]\d{0,8})(\.\d{1,2}|\.\d{4,6})?"  # no code, and no mark between thousands
_NOT_JSON = re.compile(r'"(?:[^"\\]|\\.)*+"|-?NaN|-?Infinity')
_AS_JSON = {"NaN": "null", "-NaN": "null", "Infinity": "1e999", "-Infinity": "-1e999"}

Added = Mapping[str, str]
"""The names of new columns, with their SQL types. The table `added` has them as `a0`, `a1` and so on."""
_FORMULA = r"^([\s\p{Z}]*[-=+@＝＋－＠]|[\t\r])"
_SIGNED_NUMBER = rf"\s*[-+](\p{{Sc}}?[\d.,{GROUPING}]*(e[-+]?\d+)?[%\p{{Sc}}]?|inf|infinity|nan)\s*"


def add_columns(file: OpenFile, names: Sequence[str], batches: Iterable[Sequence[Array]]) -> Added:
    """Stores new columns, which come in batches of rows."""
    workspace = file.raw.workspace
    for number, batch in enumerate(batches):
        arrays = {f"a{at}": _storable(values) for at, values in enumerate(batch)}
        typed = ", ".join(
            f"{key}::VARCHAR AS {key}" if each.dtype == object else key for key, each in arrays.items()
        )
        with workspace.reporting():
            workspace.connection.register("batch", arrays)
        workspace.run(
            f"{'INSERT INTO added' if number else 'CREATE TABLE added AS'} SELECT {typed} FROM batch"
        )
    return {name: sql_type for name, (_, sql_type, *_) in zip(names, workspace.run("DESCRIBE added"))}


def _storable(values: Array) -> Array:
    """Whole numbers beyond 64 bits keep their digits as text."""
    is_huge = values.dtype == object and len(values) and isinstance(values[0], int)
    return values.astype(str).astype(object) if is_huge else np.ascontiguousarray(values)


def write_parquet(file: OpenFile, added: Added, path: Path) -> None:
    shutil.copyfile(_typed_copy(file, added, "parquet"), path)


def write_json_lines(file: OpenFile, added: Added, output: IO[str]) -> None:
    """JSON has no NaN or infinity, though DuckDB writes them."""
    with _typed_copy(file, added, "jsonl").open(encoding="utf-8", newline="\n") as lines:
        for line in lines:
            is_json = "NaN" not in line and "Infinity" not in line
            output.write(
                line if is_json else _NOT_JSON.sub(lambda found: _AS_JSON.get(found[0], found[0]), line)
            )


def write_sheet(file: OpenFile, added: Added, path: Path) -> None:
    workspace, columns = file.raw.workspace, _typed_columns(file, added, "parquet")
    if file.raw.syntax == "csv":
        typed = {name: columns[name] for name in _to_convert(file, "parquet")}
        columns |= {name: _as_cells(file, name, typed.get(name)) for name in file.names}
    [(n_rows,)] = workspace.run("SELECT count(*) FROM added")
    with workspace.reporting():
        cursor = workspace.connection.execute(f"SELECT {', '.join(columns.values())} FROM {_ROWS}")
        rows = itertools.chain.from_iterable(iter(lambda: cursor.fetchmany(10_000), []))
        write_workbook(list(columns), rows, n_rows, path)


def _as_cells(file: OpenFile, name: str, typed: str | None) -> str:
    """SQL for a column's cells in a sheet. Each is a number or a date only if that loses none of its text."""
    raw, position = file.raw, file.converter.positions[name]
    text = raw.spelling(position)
    if position in raw.held_as_text:
        return text
    if typed is None:  # the model does not read it as numbers, but it may hold plain ones
        are_plain = f"bool_and(regexp_full_match({text}, '{_PLAIN_NUMBER}'))"
        stay_apart = f"count(DISTINCT {text}) = count(DISTINCT try_cast({text} AS DOUBLE))"
        [(are_numbers,)] = raw.workspace.run(f"SELECT {are_plain} AND {stay_apart} FROM cells")
        return f"{text}::DOUBLE" if are_numbers else text
    [(sql_type,)] = raw.workspace.run(f"SELECT typeof(any_value({typed})) FROM cells")
    forms = (*NUMBERS, *DATES, Form.BOOLEAN)
    is_code = rf"regexp_full_match({text}, '\s*(\+\d{{7,}}|0\d+)\s*')"  # a phone number, or leading zeros
    is_value = f"{typed} IS NOT NULL AND {matches(tidied(text), forms)} AND NOT {is_code}"
    either = f"UNION(value {sql_type}, text VARCHAR)"
    return f"""CASE WHEN {is_value} THEN union_value(value := {typed})::{either}
        ELSE union_value(text := {text})::{either} END"""


def _typed_columns(file: OpenFile, added: Added, syntax: Syntax) -> dict[str, str]:
    raw, converter = file.raw, file.converter
    as_held = (lambda position: f"c{position}") if raw.syntax != "csv" else raw.spelling
    columns = {name: as_held(position) for name, position in converter.positions.items()}
    columns |= {name: converter.conversion(name) for name in _to_convert(file, syntax)}
    return columns | {name: f"a{at}" for at, name in enumerate(added)}


def _typed_copy(file: OpenFile, added: Added, syntax: Syntax) -> Path:
    columns = _typed_columns(file, added, syntax)
    if len({name.encode().lower() for name in columns}) < len(columns):
        raise TreeRulesError("The output's columns would differ only in letter case. Write CSV instead.")
    selected = [f"{sql} AS {identifier(name)}" for name, sql in columns.items()]
    return _copied(file.raw.workspace, selected, f"FORMAT {'json' if syntax == 'jsonl' else syntax}")


def _to_convert(file: OpenFile, syntax: Syntax) -> list[str]:
    """Of delimited text, only what is expected to be numbers, dates or booleans: an id keeps its digits."""
    converter = file.converter
    if file.raw.syntax == "csv":
        names = [name for name, each in converter.expected.items() if each.value_type != "text"]
    else:
        names = list(file.names) if (file.raw.syntax, syntax) == ("jsonl", "parquet") else []
    return [
        name for name in names if name in converter.positions and not first_too_long(converter.profile(name))
    ]


def _copied(workspace: Workspace, selected: Sequence[str], options: str) -> Path:
    copy = workspace.folder / "written"
    with workspace.showing_progress("Writing"):
        workspace.run(f"COPY (SELECT {', '.join(selected)} FROM {_ROWS}) TO ? ({options})", str(copy))
    return copy


def write_delimited(file: OpenFile, added: Added, output: IO[str], separator: str, *, escapes: bool) -> int:
    """Returns the number of cells that were escaped, as a spreadsheet would run them."""
    raw, workspace = file.raw, file.raw.workspace
    header = [*raw.header, *added]
    columns = [raw.verbatim(position) for position in range(len(raw.header))]
    for at, sql_type in enumerate(added.values()):
        has_commas = sql_type == "DOUBLE" and _has_decimal_commas(file)
        columns.append(f"replace(a{at}::VARCHAR, '.', ',')" if has_commas else f"a{at}::VARCHAR")
    n_escaped = 0
    if escapes:
        types = [*(raw.stored_types or ["VARCHAR"] * len(raw.header)), *added.values()]
        tables = ["cells"] * len(raw.header) + ["added"] * len(added)
        texts = (
            (sql, table) for sql, table, sql_type in zip(columns, tables, types) if sql_type not in _NUMBERS
        )
        counts = {sql: count_formulas(workspace, sql, table) for sql, table in texts}
        safe = escaped_texts(workspace, header)
        n_escaped = sum(counts.values()) + sum(old != new for old, new in zip(header, safe))
        header, columns = safe, [escaped(sql) if counts.get(sql) else sql for sql in columns]
    copy = _copied(workspace, columns, f"FORMAT csv, HEADER false, DELIMITER {literal(separator)}")
    with copy.open(encoding="utf-8", newline="") as rows:
        output.write(_csv_line(header, separator))
        shutil.copyfileobj(rows, output)
    return n_escaped


def write_columns(table: Mapping[str, Sequence[object]], output: IO[str], *, escapes: bool) -> int:
    """A small table as CSV. Returns the number of cells that were escaped."""
    rows = [tuple(table), *zip(*table.values())]
    texts = [cell for row in rows for cell in row if isinstance(cell, str)]
    safe: dict[object, str] = dict(
        zip(texts, escaped_texts(Workspace("the table"), texts) if escapes else texts)
    )
    output.writelines(_csv_line(safe.get(cell, cell) for cell in row) for row in rows)
    return sum(safe[text] != text for text in texts)


def _csv_line(cells: Iterable[object], separator: str = ",") -> str:
    """Python quotes only those line breaks that its own line end has, so that is CR LF at first."""
    line = io.StringIO()
    csv.writer(line, delimiter=separator).writerow(cells)
    return line.getvalue().removesuffix("\r\n") + "\n"


def _has_decimal_commas(file: OpenFile) -> bool:
    if stated := file.converter.options.decimal:
        return stated == ","
    return file.raw.separator != "," and marks_in(file.converter.profiles()) == {","}


def _is_formula(text: str) -> str:
    # Cells that start with a digit or an ASCII letter need no pattern, and DuckDB skips whole blocks of them.
    may_be = f"({text} < '0' OR {text} BETWEEN ';' AND 'A' OR {text} > '~')"
    is_number = f"regexp_full_match({text}, '{_SIGNED_NUMBER}', 'i')"
    return (
        f"{may_be} AND CASE WHEN {may_be} THEN regexp_matches({text}, '{_FORMULA}') AND NOT {is_number} END"
    )


def escaped(text: str) -> str:
    return f"CASE WHEN {_is_formula(text)} THEN '''' || {text} ELSE {text} END"


def escaped_texts(workspace: Workspace, texts: Sequence[str]) -> list[str]:
    [(safe,)] = workspace.run(f"SELECT list_transform(?::VARCHAR[], lambda x: {escaped('x')})", list(texts))
    return list(safe)


def count_formulas(workspace: Workspace, column: str, table: str) -> int:
    return int(workspace.run(f"SELECT count(*) FROM {table} WHERE {_is_formula(column)}")[0][0])
