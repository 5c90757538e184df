"""Generated expressions answer as they do in SQLite and DuckDB, on rows with NULLs."""

import datetime as dt
import itertools
import random
import sqlite3

import duckdb
import pytest

import treerules as tr

pytest.importorskip("sqlglot")
pytestmark = pytest.mark.filterwarnings("ignore:No row can reach")

DAYS = [dt.date(2024, 2, 28) + dt.timedelta(days) for days in range(4)]
COLUMNS = {
    "x": [None, -2.0, -1.5, 0.0, 1.0, 2.0, 2.5, 3.0],
    "n": [None, 0, 1, 2, 3, 4],
    "s": [None, "a", "A", "a ", "it's", "", "other"],
    "b": [None, False, True],
    "d": [None, *DAYS],
}
CONSTANTS = {
    "x": ["-1.5", "0", "1", "2.5", "25e-1"],
    "n": ["1", "2", "3", "2.5"],
    "s": ["'a'", "'A'", "'a '", "'it''s'", "''"],
    "b": ["TRUE", "FALSE"],
    "d": [f"'{day}'" for day in DAYS[1:3]],
}
ROWS = random.Random(0).sample(list(itertools.product(*COLUMNS.values())), 600)


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)

    def pick(self, *choices):
        return self.random.choice(choices)

    def constant(self, name):
        return "NULL" if self.random.random() < 0.07 else self.pick(*CONSTANTS[name])

    def operand(self, name, depth):
        if self.random.random() < 0.7:
            return self.pick(name, name, name.upper(), f"t.{name}")
        if depth and self.random.random() < 0.3:
            otherwise = self.pick("", f"ELSE {self.constant(name)}")
            return f"CASE WHEN {self.predicate(depth - 1)} THEN {name} {otherwise} END"
        other = {"x": "n, ", "n": "x, "}.get(name, "") * self.pick(0, 1)
        return f"COALESCE({name}, {other}{self.constant(name)})"

    def predicate(self, depth):
        if depth and self.random.random() < 0.6:
            one, other = self.predicate(depth - 1), self.predicate(depth - 1)
            return self.pick(
                *(
                    f"{one} AND {other}",
                    f"{one} OR {other}",
                    f"({one} OR {other})",
                    f"NOT ({one} AND {other})",
                ),
                *(f"NOT ({one})", f"({one}) IS {self.pick('NULL', 'NOT TRUE', 'FALSE')}"),
                f"COALESCE({one}, {self.constant('b')})",
            )
        name = self.pick(*COLUMNS)
        value, negation = self.operand(name, depth), self.pick("", "NOT ")
        one, other, third = (self.constant(name) for _ in range(3))
        sign = self.pick("=", "<>", "!=", *(() if name == "s" else ("<", "<=", ">", ">=")))
        return self.pick(
            *(f"{value} {sign} {one}", f"{negation}{one} {sign} {value}", f"{value} IS {negation}NULL"),
            f"{value} {negation}IN ({one}, {other}, {third})",
            *([f"{value} {negation}BETWEEN {one} AND {other}"] * (name != "s")),
            *([negation + value] * (name == "b")),
        )

    def case(self, depth, numbers):
        def result():
            return self.case(depth - 1, numbers) if depth and self.random.random() < 0.25 else next(numbers)

        name = self.pick(*COLUMNS, *[None] * 12)
        whens = "".join(
            f"\nWHEN {self.constant(name) if name else self.predicate(2)} THEN {result()}"
            for _ in range(self.pick(1, 2, 3))
        )
        case = f"CASE {self.operand(name, 0) if name else ''}{whens}"
        return self.pick(f"{case} ELSE {result()} END", f"COALESCE({case} END, {next(numbers)})")


def connect(dialect):
    connection = sqlite3.connect(":memory:") if dialect == "sqlite" else duckdb.connect(config={"threads": 1})
    connection.execute("CREATE TABLE t (id INTEGER, x DOUBLE, n INTEGER, s TEXT, b BOOLEAN, d DATE)")

    def literal(value):
        is_quoted = isinstance(value, str | dt.date)
        return (
            "'" + str(value).replace("'", "''") + "'"
            if is_quoted
            else "NULL"
            if value is None
            else str(value)
        )

    rows = (f"({number}, {', '.join(map(literal, row))})" for number, row in enumerate(ROWS))
    connection.execute(f"INSERT INTO t VALUES {', '.join(rows)}")
    return connection


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb"])
@pytest.mark.parametrize(
    "seeds", [range(15), pytest.param(range(15, 150), marks=pytest.mark.slow)], ids=["few", "many"]
)
def test_the_tree_answers_as_the_engine_does(dialect, seeds):
    connection, table = connect(dialect), dict(zip(COLUMNS, map(list, zip(*ROWS))))
    table |= {name.upper(): column for name, column in table.items()}
    for seed in seeds:
        sql = Writer(seed).case(2, itertools.count(1))
        expected = [answer for [answer] in connection.execute(f"SELECT {sql} FROM t ORDER BY id").fetchall()]
        assert tr.predict(tr.from_sql(sql, dialect), table).tolist() == expected, sql
    connection.close()


@pytest.mark.parametrize("sign", ["=", "<", "<=", ">", ">="])
@pytest.mark.parametrize("operand", ["seen", "CAST(seen AS DATE)"])
def test_a_date_is_compared_with_timestamps_as_in_duckdb(operand, sign):
    sql = f"CASE WHEN {operand} {sign} DATE '2024-03-01' THEN 1 ELSE 0 END"
    moments = [dt.datetime(2024, 3, 1) + dt.timedelta(hours=hours) for hours in (-1, 0, 1, 23, 24)]
    with duckdb.connect() as connection:
        rows = connection.execute(f"SELECT {sql} FROM (SELECT unnest(?) AS seen)", [moments]).fetchall()
    assert tr.predict(tr.from_sql(sql, "duckdb"), {"seen": moments}).tolist() == [each for [each] in rows]


@pytest.mark.slow
@pytest.mark.parametrize("value", [1.5, "text", True, DAYS[0]])
def test_a_column_that_is_only_tested_for_null_may_have_any_type(value):
    tree = tr.from_sql("CASE WHEN closed IS NULL THEN 'open' ELSE 'closed' END", "duckdb")
    assert tr.predict(tree, {"closed": [None, value]}).tolist() == ["open", "closed"]
