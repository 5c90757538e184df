"""Runs a query on rows in a database, and reads back each row with its answers.

What is read back is what the engine compared, so a value that it stored differently is no false alarm.
"""

import datetime as dt
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any

from attrs import frozen

from treerules.database.columns import SqlColumn
from treerules.database.connections import Database
from treerules.database.sql_table import SqlTable
from treerules.database.tables import from_item, source_of
from treerules.export.sql.dialect import Dialect
from treerules.model.schema import Feature
from treerules.scoring.rows import Row
from treerules.verification.runner import BATCH, Run
from treerules.verification.sql.queries import Query
from treerules.verification.sql.slots import Slot

_EPOCH = dt.datetime(1970, 1, 1)
_POSITION = "treerules_position"
Found = Sequence[Sequence[Any]]
Written = tuple[Row, list[str]]
"""A row, and its position and values as literals."""


class _NoRow:
    """The answer for a row that was sent and did not come back."""

    def __repr__(self) -> str:
        return "no row"


@frozen
class Scorer:
    database: Database
    query: Query

    def table(self, table: SqlTable, columns: Mapping[Feature, SqlColumn]) -> Iterator[Run]:
        extra, read = self._reader(columns, "data", is_numbered=False)
        for found in self.database.batches(self.query.over(source_of(table), extra), BATCH):
            yield read(found)

    def rows(
        self, source: str, rows: Iterable[Row], slots: Sequence[Slot], like: SqlTable | None
    ) -> Iterator[Run]:
        """Writes the rows into queries. Borrowed slots take their collation from the table `like`."""
        dialect = self.database.dialect
        extra, read = self._reader({slot.feature: slot.column for slot in slots}, source, is_numbered=True)
        casts = [slot.cast(f"v.column{at}") for at, slot in enumerate(slots, 2)]
        names = [_POSITION, *(dialect.identifier(slot.name) for slot in slots)]

        def listed(values: Sequence[str]) -> str:
            return ", ".join(f"{value} AS {name}" for value, name in zip(values, names))

        opening = f"SELECT {listed(['v.column1', *casts])} FROM "
        if like is not None and any(slot.is_borrowed for slot in slots):
            models, empty = [_model(slot, dialect) for slot in slots], dialect.no_rows.format(from_item(like))
            opening = f"SELECT {listed(['0', *models])} FROM {empty} UNION ALL {opening}"
        numbered = (
            (row, [str(position), *(_cell(row[slot.feature.name], dialect) for slot in slots)])
            for position, row in enumerate(rows)
        )
        for batch in _batches(numbered, _room(dialect, len(self.query.over(opening, extra).encode()))):
            cells = [each for _, each in batch]
            for at, slot in enumerate(slots, 1):
                if all(row[at] == "NULL" for row in cells):  # which alone has no type, or that of an integer
                    cells[0][at] = slot.cast("NULL")
            written = dialect.subquery.format(query=opening + dialect.rows(cells), names=", ".join(names))
            found = self.database.rows(self.query.over(written, extra))
            if found:
                yield read(found)
            answered = {int(row[len(slots)]) for row in found}
            if lost := {int(each[0]): row for row, each in batch if int(each[0]) not in answered}:
                yield Run(dialect.name, source, list(lost.values()), [_NoRow()] * len(lost), list(lost))

    def _reader(
        self, columns: Mapping[Feature, SqlColumn], source: str, *, is_numbered: bool
    ) -> tuple[dict[str, str], Callable[[Found], Run]]:
        dialect = self.database.dialect
        ways = [_reading(feature, column, dialect) for feature, column in columns.items()]
        paths = [dialect.identifier(self.query.alias, column.name) for column in columns.values()]
        items = [pattern.format(path) for (pattern, _), path in zip(ways, paths)] + [_POSITION] * is_numbered
        readers = [(feature.name, convert) for feature, (_, convert) in zip(columns, ways)]

        def read(found: Found) -> Run:
            rows = [
                {name: None if cell is None else convert(cell) for (name, convert), cell in zip(readers, row)}
                for row in found
            ]
            positions = [int(row[len(readers)]) for row in found] if is_numbered else None
            (question, answers), *others = (
                (each, [row[len(items) + at] for row in found]) for at, each in self.query.questions.items()
            )
            return Run(dialect.name, source, rows, answers, positions, question, others)

        return {f"treerules_{at}": item for at, item in enumerate(items)}, read


def _model(slot: Slot, dialect: Dialect) -> str:
    return dialect.quote("t", slot.name) if slot.is_borrowed else slot.cast("NULL")


def _cell(value: Any, dialect: Dialect) -> str:
    if dialect.timestamp_cell and isinstance(value, dt.datetime):
        return dialect.timestamp_cell.format(full=value.isoformat(" ", "microseconds"))
    return dialect.result(f"{value:f}" if isinstance(value, Decimal) else value)


def _reading(feature: Feature, column: SqlColumn, dialect: Dialect) -> tuple[str, Callable[[Any], Any]]:
    """How to select a column so that no digit and no time zone is lost, and how to convert what comes."""
    kind = feature.value_type
    if kind in ("date", "timestamp"):
        is_day = kind == "date" and column.family != "timestamp"
        pattern = dialect.as_microseconds.format(dialect.in_utc if column.is_zoned else "{0}")
        return pattern, lambda count: _moment(count).date() if is_day else _moment(count)
    if column.family in ("float32", "float64"):  # drivers fetch a float32 by way of its shortest text
        return dialect.as_number, float
    if column.family == "boolean":  # which ODBC may fetch as text
        return "{0}", lambda value: None if value == "" else bool(int(value))
    if column.is_padded:
        # SQL sees no padding. If the tree learned a padded value, that must show as a mismatch.
        return "{0}", lambda text: text if text in feature.levels else text.rstrip(" \0")
    return "{0}", lambda value: None if value == "" and kind != "text" else value  # as SQLite's empty cells


def _moment(microseconds: Any) -> dt.datetime:
    return _EPOCH + dt.timedelta(microseconds=int(microseconds))


def _room(dialect: Dialect, taken: int) -> int:
    """The bytes of rows for one query. A long expression is slow to parse, so it gets more rows."""
    room, limit = max(200_000, 2 * taken), dialect.text_limit
    if limit is not None and taken < limit.bytes:
        return max(min(room, (limit.bytes - taken) // 2), 5_000)
    return room


def _batches(rows: Iterable[Written], room: int) -> Iterator[list[Written]]:
    batch: list[Written] = []
    size = 0
    for row in rows:
        batch.append(row)
        size += len(",".join(row[1]).encode()) + 20
        if size >= room:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
