"""Checks exported code against the tree, where that code will run."""

import contextlib
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any

from attrs import frozen
from toolz import partition_all

from treerules.analysis.rules import rules
from treerules.data.features import values_for
from treerules.data.tables import Table, prediction_table
from treerules.database.catalog import SUITABLE_CONTENTS, SqlColumn
from treerules.database.connections import Database, database_of
from treerules.database.tables import SqlTable, database_for, table_column, table_columns
from treerules.errors import TreeRulesError
from treerules.export.code.python import to_python
from treerules.export.sql.case import leaf_outputs, to_sql
from treerules.export.sql.dialect import Dialect
from treerules.export.sql.dialects import dialect_named
from treerules.export.sql.predicates import feature_columns, reading
from treerules.model.scalars import Label
from treerules.model.schema import Feature
from treerules.model.tree import Tree, check_tree, tested_features
from treerules.regions.rows import Row
from treerules.scoring.predict import rule_id
from treerules.verify.probes import distinct_rows, probe_rows
from treerules.verify.report import MOST_KEPT, Mismatch, Report
from treerules.verify.scatter import scattered_rows
from treerules.verify.scoring import BATCH, Scored, Scorer
from treerules.verify.slots import Slot, plain_values, slot_for

_EMBEDDED = ("sqlite", "duckdb")

Run = tuple[str, str, Scored]
"""An engine, the source of some rows, and its answers for them."""


def verify(
    tree: Tree,
    connection: Any = None,
    *,
    dialect: str | None = None,
    data: Any = None,
    sql: str | None = None,
    output: str = "prediction",
    label: Label | None = None,
    alias: str | None = None,
    columns: Mapping[str, str] | None = None,
) -> Report:
    """Runs the tree's SQL, or the expression `sql`, on probe rows and compares its answers with the tree's.

    With no connection it checks the generated Python, SQLite and DuckDB. `data` adds real rows: a table in
    memory, or a `SqlTable`, whose column types the probes then take. It only reads. The other options are
    those of `to_sql`.
    """
    check_tree(tree)
    if sql is not None and not (isinstance(sql, str) and sql.strip()):
        raise TreeRulesError(f"sql must be the text of an expression, such as CASE ... END, not {sql!r}.")
    if sql is not None and re.match(r"(?i)\s*(SELECT|WITH|CREATE)\s", sql):
        raise TreeRulesError("sql is a whole statement. Give only the expression, from CASE to its END.")
    if isinstance(connection, SqlTable):
        raise TreeRulesError("A SqlTable is data, not a connection. Give it as data=.")
    names = feature_columns(tree.features, columns)
    check = _Check(tree, leaf_outputs(tree, output, label), output, label, sql, alias, names)
    if isinstance(data, SqlTable):
        runs = check.on_table(data, _database_of_table(data, connection, dialect))
    else:
        table = None if data is None else prediction_table(data, tree.features)
        if connection is None:
            runs = check.on_embedded(table, dialect)
        else:
            runs = check.on_database(table, database_of(connection, dialect))
    with contextlib.closing(runs):  # type: ignore[type-var]
        return _report(tree, check.answers, runs)


def _database_of_table(table: SqlTable, connection: Any, dialect: str | None) -> Database:
    """The table is read, and so probed, through its own connection."""
    other = dialect if connection is None else database_of(connection, dialect or table.dialect).dialect.name
    if other not in (None, table.dialect):
        raise TreeRulesError(f"The SqlTable is on {table.dialect}, not {other!r}. Leave out dialect.")
    return database_for(table)


@frozen
class _Check:
    tree: Tree
    answers: Sequence[Any]
    output: str
    label: Label | None
    sql: str | None
    alias: str | None
    names: Mapping[str, str]

    def on_embedded(self, table: Table | None, dialect: str | None) -> Iterator[Run]:
        if dialect is not None and dialect_named(dialect).name not in _EMBEDDED:
            raise TreeRulesError(f"Only sqlite and duckdb run without a connection. Give one to {dialect}.")
        if dialect is None and self.sql is None:
            yield from self._on_python(table)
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
            yield from _runs(dialect.name, "data", scorer.rows(_plain_rows(table, features), slots, None))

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

    def _on_python(self, table: Table | None) -> Iterator[Run]:
        module: dict[str, Any] = {"__name__": "exported"}
        exec(to_python(self.tree), module)
        ask = module[{"prediction": "predict", "probability": "predict_proba"}.get(self.output, "rule_id")]
        features = tested_features(self.tree)
        probes = probe_rows(self.tree, self.answers, {each: plain_values(each, None) for each in features})
        for source, rows in (
            ("probe", probes),
            ("data", [] if table is None else _plain_rows(table, features)),
        ):
            for batch in partition_all(BATCH, enumerate(rows)):
                positions, part = map(list, zip(*batch))
                answers = list(map(ask, part))
                if self.label is not None:
                    answers = [shares[self.tree.classes.index(self.label)] for shares in answers]
                yield "python", source, Scored(part, answers, positions)

    def _probes(self, slots: Sequence[Slot]) -> Iterator[Row]:
        nearest = {slot.feature: slot.nearest for slot in slots}
        aimed = probe_rows(self.tree, self.answers, nearest)
        if self.sql is None:
            return aimed
        return distinct_rows(itertools.chain(aimed, scattered_rows(self.tree, self.sql, nearest)))

    def _scorer(self, database: Database) -> Scorer:
        options: dict[str, Any] = {"label": self.label, "alias": self.alias, "columns": self.names}
        sql = self.sql or to_sql(self.tree, database.dialect.name, output=self.output, **options)
        return Scorer(database, sql.strip().rstrip(";"), "t" if self.alias is None else self.alias)

    def _features(self, dialect: Dialect, is_present: Callable[[str], bool]) -> list[Feature]:
        """Those that the tree tests, and those that only the given SQL may."""
        tested, text = list(tested_features(self.tree)), (self.sql or "").lower()
        taken = {dialect.name_key(self.names[feature.name]) for feature in tested}
        return tested + [
            feature
            for feature in self.tree.features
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
    return ((engine, source, scored) for scored in batches)


def _suitable(feature: Feature, column: SqlColumn, dialect: Dialect) -> SqlColumn:
    kind = reading(feature)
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


def _plain_rows(table: Table, features: Sequence[Feature]) -> Iterator[Row]:
    """The rows as prediction reads them."""
    columns = [table.column(feature.name) for feature in features]
    compared = [values_for(feature, column) for feature, column in zip(features, columns)]
    converters = {"number": float, "boolean": bool}
    for start in range(0, table.n_rows, BATCH):
        part = slice(start, start + BATCH)
        rows: list[Row] = [{} for _ in range(table.n_rows)[part]]
        for feature, column, values in zip(features, columns, compared):
            convert = converters.get(reading(feature), lambda value: value)
            cells = column.take(part).to_list() if feature.has_levels else values[part].tolist()  # type: ignore[arg-type]
            for row, cell in zip(rows, cells):
                row[feature.name] = None if cell is None or cell != cell else convert(cell)
        yield from rows


def _report(tree: Tree, answers: Sequence[Any], runs: Iterable[Run]) -> Report:
    engines: dict[str, None] = {}
    checked = failed = 0
    mismatches: list[Mismatch] = []
    for engine, source, scored in runs:
        engines[engine] = None
        checked += len(scored.rows)
        for at, number in enumerate(rule_id(tree, scored.rows).tolist()):
            expected, actual = answers[number - 1], scored.answers[at]
            if _agrees(expected, actual):
                continue
            failed += 1
            if failed <= MOST_KEPT:
                position = scored.positions[at] if source == "data" and scored.positions else None
                rule = rules(tree)[number - 1]
                mismatches.append(Mismatch(engine, source, scored.rows[at], expected, actual, rule, position))
    return Report(tuple(engines), checked, failed, tuple(mismatches))


def _agrees(expected: Any, actual: Any) -> bool:
    """An engine may give a boolean as 0 or 1, and a number as a decimal."""
    is_decimal = isinstance(actual, Decimal) and isinstance(expected, float)
    return bool(expected == (float(actual) if is_decimal else actual))
