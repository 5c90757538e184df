"""Parquet: one file, which is read in place, or a folder of partitions."""

import base64
import contextlib
import json
import re
import struct
from collections.abc import Collection, Iterator
from pathlib import Path

from treerules.errors import TreeRulesError
from treerules.files.options import ReadOptions
from treerules.files.raw import RawTable
from treerules.files.workspace import Workspace, as_pattern, literal

_UNNAMED_INDEX = re.compile(r"__index_level_\d+__")
_MESSAGE_HEADER, _SCHEMA_FIELDS, _FIELD_NAME, _FIELD_TYPE = 2, 1, 0, 2  # slots in their tables
_DURATION = 18  # in the union Type


def parts_in(folder: Path) -> list[Path]:
    """Its files, but for those that writers keep for themselves, such as _SUCCESS."""

    def is_data(file: Path) -> bool:
        return not any(name[0] in "._" and "=" not in name for name in file.relative_to(folder).parts)

    return sorted(file for file in folder.rglob("*") if file.is_file() and is_data(file))


def load_parquet(
    path: Path, options: ReadOptions, expected: Collection[str], workspace: Workspace
) -> RawTable:
    files = parts_in(path) if path.is_dir() else [path]
    for file in files or [path]:
        with file.open("rb") as opened:
            if opened.read(4) != b"PAR1":
                name = workspace.name if file == path else repr(str(file))
                raise TreeRulesError(f"{name} is not a Parquet file. Give it the ending of its format.")
    header = _folder(path, files, workspace) if path.is_dir() else _file(path, workspace)
    notes = workspace.run("SELECT key, value FROM parquet_kv_metadata(?)", list(map(as_pattern, files)))
    index, durations = {name for name in header if _UNNAMED_INDEX.fullmatch(name)}, set[str]()
    for key, value in set(notes):
        with contextlib.suppress(ValueError, LookupError, TypeError, struct.error):  # notes are optional
            if key == b"pandas":
                index.update(name for name in json.loads(value)["index_columns"] if isinstance(name, str))
            elif key == b"ARROW:schema":
                durations.update(duration_fields(base64.b64decode(value)))
    described = workspace.run("DESCRIBE SELECT COLUMNS('^c') FROM cells")
    return RawTable(
        workspace,
        "parquet",
        header,
        lambda number: f"row {number + 1}",
        index=frozenset(position for position, name in enumerate(header) if name in index),
        stored_types=tuple(
            "INTERVAL" if name in durations else row[1] for name, row in zip(header, described)
        ),
    )


def _file(path: Path, workspace: Workspace) -> tuple[str, ...]:
    header = _stored_names(path, workspace)
    columns = ", ".join(f"c{position}" for position in range(len(header)))
    # A view takes no parameters, and other connections to this database do not see its variables.
    pattern = literal(as_pattern(path))
    # The statistics that PyArrow writes leave NaN out, and DuckDB would trust them.
    source = f"read_parquet({pattern}, can_have_nan = true, hive_partitioning = false)"
    workspace.run(
        f"CREATE VIEW cells AS SELECT file_row_number AS rowid, {columns} FROM {source} AS stored({columns})"
    )
    return header


def _folder(folder: Path, files: list[Path], workspace: Workspace) -> tuple[str, ...]:
    """The files' rows in the order of their names, with a column for each folder name such as year=2024."""
    source = "read_parquet($1, can_have_nan = true, union_by_name = true, hive_partitioning = {})"
    patterns = list(map(as_pattern, files))
    stored = [name for name, *_ in workspace.run(f"DESCRIBE FROM {source.format('false')}", patterns)]
    if renamed := set(_stored_names(files[0], workspace)) - set(stored):
        raise TreeRulesError(
            f"{workspace.name} has a column {min(renamed)!r} whose name differs from another only in letter "
            "case, which is not supported in a folder. Rename it."
        )
    keys = {
        part.partition("=")[0]
        for file in files
        for part in file.relative_to(folder).parts[:-1]
        if "=" in part
    }
    source = source.format("true" if keys else "false")
    names = [name for name, *_ in workspace.run(f"DESCRIBE FROM {source}", patterns)]
    kept = [position for position, name in enumerate(names) if name in keys or name in stored]
    columns = ", ".join(f"#{position + 1} AS c{number}" for number, position in enumerate(kept))
    with workspace.showing_progress("Reading"):
        workspace.run(f"CREATE TABLE cells AS SELECT {columns} FROM {source}", patterns)
    return tuple(names[position] for position in kept)


def _stored_names(path: Path, workspace: Workspace) -> tuple[str, ...]:
    """From the file's own schema, since DuckDB renames `ID` if there is an `id`."""
    _, *elements = workspace.run("SELECT name, num_children FROM parquet_schema(?)", as_pattern(path))
    names, nested = [], 0
    for name, n_children in elements:
        if not nested:
            names.append(name)
        nested = max(0, nested - 1) + (n_children or 0)
    return tuple(names)


# Durations in Parquet.
#
# Parquet has no type for them. pandas, Polars and PyArrow write bare integers, and note the type in an Arrow
# schema, which DuckDB does not read. That note is a FlatBuffers message (Arrow's Message.fbs, Schema.fbs).


def duration_fields(message: bytes) -> Iterator[str]:
    def number(code: str, at: int) -> int:
        return int(struct.unpack_from(f"<{code}", message, at)[0])

    def follow(at: int) -> int:
        return at + number("I", at)

    def slot(table: int, index: int) -> int:
        """A table starts with the distance back to its vtable: two sizes, then each slot's offset."""
        return table + number("H", table - number("i", table) + 4 + 2 * index)

    root = follow(8 if message.startswith(b"\xff" * 4) else 4)  # after a marker and the length
    fields = follow(slot(follow(slot(root, _MESSAGE_HEADER)), _SCHEMA_FIELDS))
    for position in range(number("I", fields)):
        field = follow(fields + 4 + 4 * position)
        if number("B", slot(field, _FIELD_TYPE)) == _DURATION:
            name = follow(slot(field, _FIELD_NAME))
            yield message[name + 4 : name + 4 + number("I", name)].decode()
