"""Chooses the engines, the columns and the rows on which SQL is checked."""

import contextlib
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from typing import Any

from attrs import evolve, frozen

from treerules.data.tables import Table
from treerules.database.columns import SqlColumn
from treerules.database.connections import Database, database_of
from treerules.database.sql_table import SqlTable
from treerules.database.tables import database_for, table_column, table_columns
from treerules.errors import Option, TreeRulesError, parts_of
from treerules.export.sql.case import to_sql
from treerules.export.sql.comments import stated_dialect
from treerules.export.sql.dialect import Dialect
from treerules.export.sql.dialects import dialect_named
from treerules.export.sql.predicates import feature_columns
from treerules.export.sql.select import to_select
from treerules.model.ensemble import Ensemble
from treerules.model.inputs import without_computed
from treerules.model.schema import SUITABLE_CONTENTS, Feature
from treerules.scoring.rows import plain_rows
from treerules.verification.runner import Problem, Question, Run, of_given_code
from treerules.verification.sql.decisions import hides_edits, with_raw_scores
from treerules.verification.sql.queries import Query, explaining_no_row, masked, query_of, with_contributions
from treerules.verification.sql.saved import EMBEDDED, TAG, plain_sql
from treerules.verification.sql.scoring import Scorer
from treerules.verification.sql.slots import Slot, slot_for


def run_sql(
    question: Question,
    connection: Any,
    *,
    dialect: str | None,
    data: Table | SqlTable | None,
    sql: str | None,
    alias: str | None,
    columns: Mapping[str, str] | None,
) -> Generator[Run | Problem, None, None]:
    if sql is not None and not (isinstance(sql, str) and sql.strip()):
        raise TreeRulesError(
            Option("sql", bare=True), f" must be the text of an expression or of a SELECT, not {sql!r}."
        )
    if isinstance(connection, SqlTable):
        raise TreeRulesError("A SqlTable is data, not a connection. Give it as ", Option("data"), ".")
    check = _Check(question, sql, alias, feature_columns(question.model.features, columns))
    if isinstance(data, SqlTable):
        runs = check.on_table(data, _database_of_table(data, connection, dialect))
    elif connection is None:
        runs = check.on_embedded(data, dialect or stated_dialect(sql or ""))
    else:
        runs = check.on_database(data, database_of(connection, dialect))
    yield from of_given_code(question.model, sql or "", runs)


def _database_of_table(table: SqlTable, connection: Any, dialect: str | None) -> Database:
    """The table is read, and so probed, through its own connection."""
    other = dialect if connection is None else database_of(connection, dialect or table.dialect).dialect.name
    if other not in (None, table.dialect):
        raise TreeRulesError(
            f"The SqlTable is on {table.dialect}, not {other!r}. Leave out ",
            Option("dialect", bare=True),
            ".",
        )
    return database_for(table)


@frozen
class _Check:
    question: Question
    sql: str | None
    alias: str | None
    names: Mapping[str, str]

    def on_embedded(self, table: Table | None, dialect: str | None) -> Iterator[Run | Problem]:
        if dialect is not None and dialect_named(dialect).name not in EMBEDDED:
            raise TreeRulesError(f"Only sqlite and duckdb run without a connection. Give one to {dialect}.")
        for name in EMBEDDED if dialect is None else [dialect]:
            with contextlib.closing(_embedded(name)) as connection:
                try:
                    yield from self.on_database(table, database_of(connection))
                except TreeRulesError as error:
                    if dialect is not None or self.sql is None:
                        raise
                    cure = ("\nIf the SQL is for one engine, give ", Option("dialect"), " or a connection.")
                    raise TreeRulesError(*parts_of(error), *cure) from error

    def on_database(self, table: Table | None, database: Database) -> Iterator[Run | Problem]:
        dialect = database.dialect
        features = self._features(dialect, lambda name: table is None or name in table.names)
        slots = [slot_for(feature, self.names[feature.name], dialect) for feature in features]
        scorer = self._scorer(database, slots)
        yield from self._probed(scorer, slots, None)
        if table is not None:
            yield from scorer.rows("data", plain_rows(table, features), slots, None)

    def on_table(self, table: SqlTable, database: Database) -> Iterator[Run | Problem]:
        dialect = database.dialect
        present = {dialect.name_key(column.name) for column in table_columns(table)}
        features = self._features(dialect, lambda name: dialect.name_key(self.names[name]) in present)
        columns = {
            each: _suitable(each, table_column(table, self.names[each.name]), dialect) for each in features
        }
        slots = [slot_for(feature, column.name, dialect, column) for feature, column in columns.items()]
        scorer = self._scorer(database, slots)
        yield from (Problem(each.zone_problem) for each in columns.values() if each.zone_problem)
        for name in (name for name in scorer.query.beside_all if dialect.name_key(name) in present):
            yield Problem(
                f"The table has a column {name!r} too, which would hide the model's. Rename one of them."
            )
        yield from self._probed(scorer, slots, table)
        yield from scorer.table(table, columns)

    def _probed(
        self, scorer: Scorer, slots: Sequence[Slot], like: SqlTable | None
    ) -> Iterator[Run | Problem]:
        model, dialect, query = self.question.model, scorer.database.dialect, scorer.query
        given = self._given(dialect)

        def runs(query: Query, question: Question) -> Iterator[Run]:
            probes = question.probes({slot.feature: slot.nearest for slot in slots}, given)
            return evolve(scorer, query=query).rows("probe", probes, slots, like)

        # Contributions cost far more for each row, so they get fewer probes than the other outputs.
        answers = {at: each for at, each in query.questions.items() if not each.is_explanation}
        if explained := [each for each in query.questions.values() if each.is_explanation]:
            yield from runs(query, explained[0])
        # Most edits move no reason on the probes, so the contributions behind them are checked too.
        has_only_reasons = {each.output for each in explained} == {"reasons"}
        if given and has_only_reasons and (behind := with_contributions(given, explained[0], dialect)):
            names = [slot.name for slot in slots]
            yield from runs(
                query_of(behind, Question(model, "contributions"), dialect, None, names), explained[0]
            )
        if not answers:
            return
        asked = next(iter(answers.values())) if self.question.is_explanation else self.question
        quicker = given and explaining_no_row(given)
        if quicker and explained:
            query = evolve(self._query(quicker, dialect, slots), questions=answers)
        yield from runs(query, asked)
        labels = [at for at, each in answers.items() if each.output == "prediction"]
        hiding = [at for at in (*labels, *answers) if hides_edits(answers[at])]
        if not (quicker and isinstance(model, Ensemble) and hiding):
            return
        place = hiding[0]
        by_score = with_raw_scores(quicker, answers[place], dialect) if len(labels) <= 1 else None
        if by_score is None and labels:
            yield Problem(
                "The SQL does not decide the label as the model's export does, and labels alone cannot show "
                "every edit. Export it again, or check the SQL of its raw score."
            )
        for score, sql in (by_score or {}).items():
            output = "probability" if model.has_folds else "raw_score"
            raw = Question(
                model, output, model.classes[score] if model.n_scores > 1 or model.has_folds else None
            )
            yield from runs(evolve(self._query(sql, dialect, slots), questions={place: raw}), asked)

    def _scorer(self, database: Database, slots: Sequence[Slot]) -> Scorer:
        dialect = database.dialect
        query = self._query(self._given(dialect) or self._export(dialect.name), dialect, slots)
        if self.sql and TAG in masked(query.over("", {}), dialect):
            raise TreeRulesError(
                "The SQL has Jinja other than config(), comments and what it reads FROM, and only dbt can "
                "run that. Check the file that `dbt compile` writes."
            )
        return Scorer(database, query)

    def _given(self, dialect: Dialect) -> str | None:
        return self.sql and plain_sql(self.sql, dialect)

    def _query(self, sql: str, dialect: Dialect, slots: Sequence[Slot]) -> Query:
        return query_of(sql, self.question, dialect, self.alias, [slot.name for slot in slots])

    def _export(self, dialect: str) -> str:
        """An ensemble is checked in stages, the form that runs at any size."""
        model, output, label = self.question.model, self.question.output, self.question.label
        if isinstance(model, Ensemble) or self.question.is_explanation:
            options: dict[str, Any] = {
                "label": label,
                "top": self.question.top,
                "groups": self.question.groups,
            }
            return to_select(model, dialect, "probes", outputs=output, columns=self.names, **options)
        return to_sql(model, dialect, output=output, label=label, alias=self.alias, columns=self.names)

    def _features(self, dialect: Dialect, is_present: Callable[[str], bool]) -> list[Feature]:
        """Those that the tree tests, and those that only the given SQL may."""
        tested, text = list(self.question.features), (self.sql or "").lower()
        taken = {dialect.name_key(self.names[feature.name]) for feature in tested}
        return tested + [
            feature
            for feature in without_computed(self.question.model.features)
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
