"""Runs an expression on rows in a database, and reads back each row with its answer.

What is read back is what the engine compared, so a value that it stored differently is no false alarm.
"""

import datetime as dt
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any

from attrs import frozen

from treerules.database.catalog import SqlColumn
from treerules.database.connections import Database
from treerules.database.tables import SqlTable, from_item
from treerules.export.sql.dialect import Dialect
from treerules.model.schema import Feature
from treerules.regions.rows import Row
from treerules.verify.slots import Slot

BATCH = 10_000
_EPOCH = dt.datetime(1970, 1, 1)
_POSITION = "treerules_position"


@frozen
class Scored:
    rows: list[Row]
    answers: list[Any]
    positions: list[int] | None = None


@frozen
class Scorer:
    """An expression that reads its columns from a table called `alias`."""

    database: Database
    sql: str
    alias: str

    def table(self, table: SqlTable, columns: Mapping[Feature, SqlColumn]) -> Iterator[Scored]:
        select, read = self._reader(columns, [])
        yield from map(read, self.database.batches(f"{select} FROM {from_item(table, self.alias)}", BATCH))

    def rows(self, rows: Iterable[Row], slots: Sequence[Slot], like: SqlTable | None) -> Iterator[Scored]:
        """Writes the rows into queries. Borrowed slots take their collation from the table `like`."""
        dialect = self.database.dialect
        select, read = self._reader({slot.feature: slot.column for slot in slots}, [_POSITION])
        casts = [str(slot.column.cast).format(f"v.column{at}") for at, slot in enumerate(slots, 2)]
        names = [_POSITION, *(dialect.identifier(slot.name) for slot in slots)]

        def listed(values: Sequence[str]) -> str:
            return ", ".join(f"{value} AS {name}" for value, name in zip(values, names))

        opening = f"SELECT {listed(['v.column1', *casts])} FROM "
        if like is not None and any(slot.is_borrowed for slot in slots):
            models = [_model(slot, dialect) for slot in slots]
            opening = (
                f"SELECT {listed(['0', *models])} FROM {from_item(like)} WHERE 1 = 0 UNION ALL {opening}"
            )
        cells = (
            [str(position), *(_cell(row[slot.feature.name], dialect) for slot in slots)]
            for position, row in enumerate(rows)
        )
        for batch in _batches(cells, _room(dialect, len((select + opening).encode()))):
            source = dialect.subquery.format(query=opening + dialect.rows(batch), names=", ".join(names))
            yield read(self.database.rows(f"{select} FROM {source} AS {dialect.quote(self.alias)}"))

    def _reader(
        self, columns: Mapping[Feature, SqlColumn], extra: Sequence[str]
    ) -> tuple[str, Callable[[Sequence[Sequence[Any]]], Scored]]:
        dialect = self.database.dialect
        ways = [_reading(feature, column, dialect) for feature, column in columns.items()]
        paths = [dialect.identifier(self.alias, column.name) for column in columns.values()]
        # The new line ends a comment that closes the expression.
        items = [
            f"({self.sql}\n)",
            *(pattern.format(path) for (pattern, _), path in zip(ways, paths)),
            *extra,
        ]
        readers = [(feature.name, convert) for feature, (_, convert) in zip(columns, ways)]

        def read(found: Sequence[Sequence[Any]]) -> Scored:
            rows = [
                {
                    name: None if cell is None else convert(cell)
                    for (name, convert), cell in zip(readers, row[1:])
                }
                for row in found
            ]
            return Scored(rows, [row[0] for row in found], [row[-1] for row in found] if extra else None)

        return "SELECT " + ", ".join(f"{item} AS treerules_{at}" for at, item in enumerate(items)), read


def _model(slot: Slot, dialect: Dialect) -> str:
    return dialect.quote("t", slot.name) if slot.is_borrowed else str(slot.column.cast).format("NULL")


def _cell(value: Any, dialect: Dialect) -> str:
    return dialect.literal(f"{value:f}" if isinstance(value, Decimal) else value)


def _reading(feature: Feature, column: SqlColumn, dialect: Dialect) -> tuple[str, Callable[[Any], Any]]:
    """How to select a column so that no digit and no time zone is lost, and how to convert what comes."""
    kind = feature.value_type
    if kind in ("date", "timestamp"):
        is_day = kind == "date" and column.family != "timestamp"
        return dialect.as_microseconds, lambda count: _moment(count).date() if is_day else _moment(count)
    if column.family in ("float32", "float64"):  # drivers fetch a float32 by way of its shortest text
        return dialect.as_double, float
    if re.match(r"bpchar|char\(|fixedstring", column.type.lower()):
        # SQL sees no padding. If the tree learned a padded value, that must show as a mismatch.
        return "{0}", lambda text: text if text in feature.levels else text.rstrip(" \0")
    return "{0}", lambda value: value


def _moment(microseconds: Any) -> dt.datetime:
    return _EPOCH + dt.timedelta(microseconds=int(microseconds))


def _room(dialect: Dialect, taken: int) -> int:
    """The bytes of rows for one query. A long expression is slow to parse, so it gets more rows."""
    room, limit = max(200_000, 2 * taken), dialect.text_limit
    if limit is not None and taken < limit.bytes:
        return max(min(room, (limit.bytes - taken) // 2), 5_000)
    return room


def _batches(rows: Iterable[list[str]], room: int) -> Iterator[list[list[str]]]:
    batch: list[list[str]] = []
    size = 0
    for row in rows:
        batch.append(row)
        size += len(",".join(row).encode()) + 20
        if size >= room:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
