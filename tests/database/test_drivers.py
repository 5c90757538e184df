"""Every driver gives the same types, the same verdicts and the same figures, and spares the transaction."""

import contextlib
import datetime as dt
import sqlite3
import urllib.parse

import pytest

import treerules as tr
from tests.support.engines import on, on_each, package
from tests.support.sql import HOSTILE, loaded, random_ensemble, spelling_tree, stump
from treerules.database.tables import table_columns


def _pg8000(engine, autocommit):
    url = urllib.parse.urlsplit(engine.address())
    connection = package("pg8000.dbapi").connect(
        url.username, url.hostname, url.path[1:], url.port, startup_params={"search_path": engine.schema}
    )
    connection.autocommit = autocommit
    return connection


def _psycopg2(engine, autocommit):
    connection = package("psycopg2").connect(engine.address())
    connection.autocommit = autocommit
    return connection


def _odbc(engine, autocommit):
    url, pyodbc = urllib.parse.urlsplit(engine.address()), package("pyodbc")
    if "PostgreSQL Unicode" not in pyodbc.drivers():
        pytest.skip("odbc-postgresql is not installed")
    return pyodbc.connect(
        **{"driver": "PostgreSQL Unicode", "server": url.hostname, "port": url.port, "uid": url.username},
        **{"database": url.path[1:], "BoolsAsChar": 0, "ConnSettings": f"SET search_path TO {engine.schema}"},
        autocommit=autocommit,
    )


CONNECT = {
    "psycopg": lambda engine, autocommit: engine.connect(autocommit=autocommit),
    "psycopg2": _psycopg2,
    "pg8000": _pg8000,
    "adbc": lambda engine, autocommit: package("adbc_driver_postgresql.dbapi").connect(
        engine.address(), autocommit=autocommit
    ),
    "pyodbc": _odbc,
    "pymysql": lambda engine, autocommit: engine.connect(),
    "connector": lambda engine, autocommit: package("mysql.connector").connect(**engine.account()),
    "adbc-sqlite": lambda engine, autocommit: package("adbc_driver_sqlite.dbapi").connect(str(engine.path)),
}
POSTGRES, MYSQL = ["psycopg", "psycopg2", "pg8000", "adbc", "pyodbc"], ["pymysql", "connector"]
every_driver = on_each("driver", postgres=POSTGRES, mysql=MYSQL, sqlite=["adbc-sqlite"])


def connected(engine, driver, *, autocommit=False):
    return contextlib.closing(CONNECT[driver](engine, autocommit))


def run(connection, sql):
    with contextlib.closing(connection.cursor()) as cursor:
        cursor.execute(sql)
        return [tuple(row) for row in cursor.fetchall()] if sql.startswith("SELECT") else None


DATA = {
    "amount": [0.1, 0.1 + 0.2, None, 7.0, 8.0, 9.0],
    "50% ?": ["a", "a", "a", "%s", "é", None],
    "flag": [True, False, None, True, True, False],
    "day": [dt.date(2024, 3, day) for day in (1, 2, 3, 4, 5, 6)],
    "y": list("abcdef"),
}


@every_driver
def test_the_dialect_is_inferred_and_the_answers_are_those_in_memory(engine, driver):
    name, tree = engine.load(DATA), tr.fit(DATA, "y", tr.Cart())
    words = spelling_tree("50% ?", HOSTILE)
    with connected(engine, driver) as connection:
        table = tr.SqlTable(connection, name)
        assert table.dialect == engine.name
        assert table_columns(table) == table_columns(tr.SqlTable(engine.connection, name))
        for model in (tree, words, stump(tr.Groups("flag", [[True], [False]]))):
            report = tr.verify(model, data=table)
            assert report.ok, str(report)
        assert tr.score(tree, table, "y") == tr.score(tree, DATA, "y")
        assert tr.rule_table(tree, table) == tr.rule_table(tree, DATA)


@on_each("driver", postgres=POSTGRES, mysql=MYSQL)
def test_probes_have_the_scale_of_a_decimal(engine, driver):
    name, tree = engine.declare("DECIMAL(10,2)", ["1.00", "9.99"]), stump(tr.Threshold("x", 7.3, 1))
    sql = "CASE WHEN x <= {} THEN 0 ELSE 1 END".format
    with connected(engine, driver) as connection:
        table = tr.SqlTable(connection, name)
        assert [tr.verify(tree, data=table, sql=sql(cut)).ok for cut in (7.3, 7.309, 7.45)] == [
            True,
            True,
            False,
        ]
        assert not tr.verify(tree, data=tr.SqlTable(connection, query=f"SELECT x FROM {name}"), sql=sql(7.45))


@on_each("driver", postgres=POSTGRES)
def test_a_bad_query_leaves_the_transaction_usable(engine, driver):
    name, tree = engine.load({"x": [1.0]}), stump(tr.Threshold("x", 1.5))
    with connected(engine, driver) as connection:
        run(connection, f"INSERT INTO {name} VALUES (2)")
        for mistyped in ["no_such_column", "CASE WHEN", *["1 / (x - x)"] * (driver != "adbc")]:
            with pytest.raises(tr.TreeRulesError, match="The query failed"):
                tr.verify(tree, data=tr.SqlTable(connection, name), sql=mistyped)
        assert engine.run(f"SELECT COUNT(*) FROM {name}") == [(1,)]
        connection.commit()
    assert engine.run(f"SELECT COUNT(*) FROM {name}") == [(2,)]


@on_each("driver", postgres=POSTGRES[:-1])
@pytest.mark.parametrize("autocommit", [False, True])
def test_an_idle_connection_is_left_idle(engine, driver, autocommit):
    with connected(engine, driver, autocommit=autocommit) as connection:
        [[backend]] = run(connection, "SELECT pg_backend_pid()")
        if not autocommit:
            connection.rollback()
        assert tr.verify(
            stump(tr.Threshold("x", 1.5)), data=tr.SqlTable(connection, engine.load({"x": [1.0]}))
        )
        assert engine.run(f"SELECT state FROM pg_stat_activity WHERE pid = {backend}") == [("idle",)]
        assert run(connection, "SELECT name FROM pg_cursors WHERE name <> ''") == []


@on("postgres")
def test_a_long_query_runs_without_jit_and_the_setting_returns(engine):
    tree = tr.Tree(tr.Leaf("off"))
    with engine.configured("SET jit = on"):
        assert tr.verify(tree, engine.connection, sql="current_setting('jit')" + " " * 50_000 + "|| ''")
        assert engine.run("SHOW jit") == [("on",)]


@on("postgres")
def test_a_domain_counts_as_its_base_type(engine):
    engine.run("CREATE DOMAIN price AS REAL NOT NULL")
    [_, column] = table_columns(tr.SqlTable(engine.connection, engine.declare("price", ["1"])))
    assert column.family == "float32"


@on("sqlite")
def test_adbc_takes_a_column_that_starts_with_many_nulls(engine):
    tree, data = spelling_tree("c", ["a"]), {"c": [None] * 1500 + ["a"]}
    with connected(engine, "adbc-sqlite") as connection:
        assert tr.verify(tree, data=tr.SqlTable(connection, loaded(engine, tree, data)))


@on("spark")
def test_spark_connect(engine):
    with engine.connect_client() as session:
        frame = session.createDataFrame(list(zip(*DATA.values())), list(DATA))
        frame.createOrReplaceTempView("remote")
        tree = tr.fit(DATA, "y", tr.Cart())
        for table in (tr.SqlTable(frame), tr.SqlTable(session, "remote")):
            assert tr.verify(tree, data=table)
            assert tr.score(tree, table, "y") == tr.score(tree, DATA, "y")
        assert tr.verify(random_ensemble(3, 4, "float32"), session, output="raw_score")
        assert tr.fit(tr.SqlTable(frame), "y", tr.Cart(max_depth=1)).n_leaves == 2


class Unknown:
    """A driver that has no record, whose type codes say nothing."""

    def __init__(self, inner, rows=list):
        self.inner, self.rows = inner, rows

    def cursor(self):
        return Unknown(self.inner.cursor(), self.rows)

    def fetchall(self):
        return self.rows(self.inner.fetchall())

    def __getattr__(self, name):
        return getattr(self.inner, name)


@pytest.fixture
def inner():
    with contextlib.closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("CREATE TABLE t AS SELECT 1.0 AS x")
        yield connection


def test_an_unknown_driver_needs_a_dialect_and_for_a_table_its_types(inner):
    tree = stump(tr.Threshold("x", 1.5))
    with pytest.raises(tr.TreeRulesError, match="Give dialect="):
        tr.verify(tree, Unknown(inner))
    assert tr.verify(tree, data=tr.SqlTable(Unknown(inner), "t", "sqlite"))
    with pytest.raises(tr.TreeRulesError, match=r"does not name the type of column 'x'.* fetch the rows"):
        tr.verify(tree, data=tr.SqlTable(Unknown(inner), "t", "ansi"))


@pytest.mark.parametrize("rows", [lambda rows: [], lambda rows: rows[:-1]], ids=["all", "one"])
def test_rows_that_do_not_come_back_are_no_pass(inner, rows):
    report = tr.verify(stump(tr.Threshold("x", 1.5)), Unknown(inner, rows), dialect="sqlite")
    assert not report.ok
    assert "sqlite gives no row" in str(report)
