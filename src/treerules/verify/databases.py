"""The runner of SQL."""

import contextlib
import re
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from typing import Any

from attrs import frozen

from treerules.data.tables import Table
from treerules.database.catalog import SUITABLE_CONTENTS, SqlColumn
from treerules.database.connections import Database, database_of
from treerules.database.tables import SqlTable, database_for, table_column, table_columns
from treerules.errors import TreeRulesError
from treerules.export.sql.case import to_sql
from treerules.export.sql.dialect import Dialect
from treerules.export.sql.dialects import dialect_named
from treerules.export.sql.predicates import feature_columns
from treerules.model.schema import Feature
from treerules.regions.rows import Row
from treerules.verify.runner import Question, Run, plain_rows
from treerules.verify.scoring import Scored, Scorer
from treerules.verify.slots import Slot, slot_for

_EMBEDDED = ("sqlite", "duckdb")


def run_sql(
    question: Question,
    connection: Any,
    *,
    dialect: str | None,
    data: Table | SqlTable | None,
    sql: str | None,
    alias: str | None,
    columns: Mapping[str, str] | None,
) -> Generator[Run, None, None]:
    if sql is not None and not (isinstance(sql, str) and sql.strip()):
        raise TreeRulesError(f"sql must be the text of an expression, such as CASE ... END, not {sql!r}.")
    if sql is not None and re.match(r"(?i)\s*(SELECT|WITH|CREATE)\s", sql):
        raise TreeRulesError("sql is a whole statement. Give only the expression, from CASE to its END.")
    if isinstance(connection, SqlTable):
        raise TreeRulesError("A SqlTable is data, not a connection. Give it as data=.")
    check = _Check(question, sql, alias, feature_columns(question.model.features, columns))
    if isinstance(data, SqlTable):
        yield from check.on_table(data, _database_of_table(data, connection, dialect))
    elif connection is None:
        yield from check.on_embedded(data, dialect)
    else:
        yield from check.on_database(data, database_of(connection, dialect))


def _database_of_table(table: SqlTable, connection: Any, dialect: str | None) -> Database:
    """The table is read, and so probed, through its own connection."""
    other = dialect if connection is None else database_of(connection, dialect or table.dialect).dialect.name
    if other not in (None, table.dialect):
        raise TreeRulesError(f"The SqlTable is on {table.dialect}, not {other!r}. Leave out dialect.")
    return database_for(table)


@frozen
class _Check:
    question: Question
    sql: str | None
    alias: str | None
    names: Mapping[str, str]

    def on_embedded(self, table: Table | None, dialect: str | None) -> Iterator[Run]:
        if dialect is not None and dialect_named(dialect).name not in _EMBEDDED:
            raise TreeRulesError(f"Only sqlite and duckdb run without a connection. Give one to {dialect}.")
        for name in _EMBEDDED if dialect is None else [dialect]:
            with contextlib.closing(_embedded(name)) as connection:
                try:
                    yield from self.on_database(table, database_of(connection))
                except TreeRulesError as error:
                    if dialect is None and self.sql is not None:
                        error.args = (
                            f"{error}\nIf the SQL is for one engine, give dialect= or a connection.",
                        )
                    raise

    def on_database(self, table: Table | None, database: Database) -> Iterator[Run]:
        dialect, scorer = database.dialect, self._scorer(database)
        features = self._features(dialect, lambda name: table is None or name in table.names)
        slots = [slot_for(feature, self.names[feature.name], dialect) for feature in features]
        yield from _runs(dialect.name, "probe", scorer.rows(self._probes(slots), slots, None))
        if table is not None:
            yield from _runs(dialect.name, "data", scorer.rows(plain_rows(table, features), slots, None))

    def on_table(self, table: SqlTable, database: Database) -> Iterator[Run]:
        dialect, scorer = database.dialect, self._scorer(database)
        present = {dialect.name_key(column.name) for column in table_columns(table)}
        features = self._features(dialect, lambda name: dialect.name_key(self.names[name]) in present)
        columns = {
            each: _suitable(each, table_column(table, self.names[each.name]), dialect) for each in features
        }
        slots = [slot_for(feature, column.name, dialect, column) for feature, column in columns.items()]
        yield from _runs(dialect.name, "probe", scorer.rows(self._probes(slots), slots, table))
        yield from _runs(dialect.name, "data", scorer.table(table, columns))

    def _probes(self, slots: Sequence[Slot]) -> Iterator[Row]:
        return self.question.probes({slot.feature: slot.nearest for slot in slots}, self.sql)

    def _scorer(self, database: Database) -> Scorer:
        options: dict[str, Any] = {"label": self.question.label, "alias": self.alias, "columns": self.names}
        model: Any = self.question.model
        sql = self.sql or to_sql(model, database.dialect.name, output=self.question.output, **options)
        return Scorer(database, sql.strip().rstrip(";"), "t" if self.alias is None else self.alias)

    def _features(self, dialect: Dialect, is_present: Callable[[str], bool]) -> list[Feature]:
        """Those that the tree tests, and those that only the given SQL may."""
        tested, text = list(self.question.features), (self.sql or "").lower()
        taken = {dialect.name_key(self.names[feature.name]) for feature in tested}
        return tested + [
            feature
            for feature in self.question.model.features
            if (name := self.names[feature.name])
            and dialect.name_key(name) not in taken
            and (name.lower() in text or dialect.quote(name).lower() in text)
            and is_present(feature.name)
        ]


def _embedded(name: str) -> Any:
    if name == "sqlite":
        import sqlite3

        return sqlite3.connect(":memory:")
    import duckdb

    return duckdb.connect()


def _runs(engine: str, source: str, batches: Iterable[Scored]) -> Iterator[Run]:
    return (Run(engine, source, each.rows, each.answers, each.positions) for each in batches)


def _suitable(feature: Feature, column: SqlColumn, dialect: Dialect) -> SqlColumn:
    kind = feature.value_type
    converts = dialect.reads_booleans_as_numbers if kind == "number" else dialect.reads_numbers_as_booleans
    wanted = SUITABLE_CONTENTS[kind] if converts else SUITABLE_CONTENTS[kind][:1]
    is_date_text = wanted == ("dates",) and column.type == dialect.types.date  # as in SQLite
    is_untyped = feature.has_levels and not feature.levels
    if column.content not in (*wanted, "nothing") and not is_date_text and not is_untyped:
        raise TreeRulesError(
            f"Column {column.name!r} must hold {wanted[0]}, but its type is {column.type}. "
            "Convert it in a view or in SqlTable(query=...), and deploy the tree on that."
        )
    return column
