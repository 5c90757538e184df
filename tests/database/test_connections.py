"""`verify` takes connections as users have them, and only reads."""

import contextlib
import sqlite3

import pytest
import sqlalchemy as sa
from sqlalchemy import orm

import treerules as tr
from tests.support.engines import on
from tests.support.sql import HOSTILE, spelling_tree, stump

TREE = stump(tr.Threshold("x", 1.5))
DATA = {"x": [1.0, None, 2.0]}


def run(connection, sql):
    cursor = connection if "duckdb" in type(connection).__module__ else connection.cursor()
    cursor.execute(sql)
    return [tuple(row) for row in cursor.fetchall()] if cursor.description else []


@on("sqlite", "duckdb", "postgres", "mysql")
@pytest.mark.parametrize(("ending", "kept"), [("COMMIT", 1), ("ROLLBACK", 0)])
def test_an_open_transaction_stays_open_even_if_the_sql_is_bad(engine, ending, kept):
    name = f"pending_{kept}"
    engine.run(f"CREATE TABLE {name} (x FLOAT8)")
    with contextlib.closing(engine.connect()) as connection:
        run(connection, "BEGIN")
        run(connection, f"INSERT INTO {name} VALUES (77)")
        table = tr.SqlTable(connection, name)
        seen = tr.verify(TREE, data=table, sql="-1").mismatches
        assert [each.row for each in seen if each.source == "data"] == [{"x": 77}]
        for mistyped in ("no_such_column", "CASE WHEN"):
            with pytest.raises(tr.TreeRulesError, match="The query failed"):
                tr.verify(TREE, data=table, sql=mistyped)
        assert engine.run(f"SELECT COUNT(*) FROM {name}") == [(0,)]
        run(connection, ending)
    assert engine.run(f"SELECT COUNT(*) FROM {name}") == [(kept,)]


READ_ONLY = {
    "sqlite": "PRAGMA query_only = ON",
    "duckdb": "BEGIN TRANSACTION READ ONLY",
    "postgres": "SET TRANSACTION READ ONLY",
    "mysql": "START TRANSACTION READ ONLY",
}


@on(*READ_ONLY)
def test_a_connection_that_cannot_write_is_enough(engine):
    name = engine.load(DATA)
    with contextlib.closing(engine.connect()) as connection:
        run(connection, READ_ONLY[engine.name])
        assert tr.verify(TREE, connection, data=DATA)
        assert tr.verify(TREE, data=tr.SqlTable(connection, name))
        with pytest.raises(Exception, match=r"(?i)read.?only"):
            run(connection, f"DELETE FROM {name}")


def test_every_statement_is_a_select(engine, monkeypatch):
    table, sent = tr.SqlTable(engine.connection, engine.load(DATA)), []
    database = tr.database.connections.Database
    for name in ("result", "batches"):
        monkeypatch.setattr(database, name, recording(getattr(database, name), sent))
    assert tr.verify(TREE, data=table)
    assert {query.split()[0] for query in sent} == {"SELECT"}


def recording(method, sent):
    return lambda self, query, *rest: sent.append(query) or method(self, query, *rest)


@on("sqlite", "postgres", "mysql")
def test_sqlalchemy_engines_connections_and_sessions(engine):
    tree, name = spelling_tree("50% :x", HOSTILE), engine.load({"50% :x": ["?"]})
    pool = sa.create_engine(engine.url)
    scoped = orm.scoped_session(orm.sessionmaker(pool))
    with (
        pool.connect() as connection,
        orm.Session(pool) as session,
        contextlib.closing(pool.raw_connection()) as raw,
    ):
        for each in (pool, connection, session, scoped, raw):
            report = tr.verify(tree, data=tr.SqlTable(each, name))
            assert (report.ok, report.engines) == (True, (engine.name,))
        assert not connection.in_transaction()
    scoped.remove()
    pool.dispose()


@on("sqlite", "postgres", "mysql")
def test_a_sqlalchemy_transaction_stays_open(engine):
    engine.run("CREATE TABLE unsaved (x FLOAT8)")
    pool = sa.create_engine(engine.url)
    with orm.Session(pool) as session:
        session.execute(sa.text("INSERT INTO unsaved VALUES (1)"))
        assert tr.verify(TREE, data=tr.SqlTable(session, "unsaved"))
        assert engine.run("SELECT COUNT(*) FROM unsaved") == [(0,)]
        session.commit()
    pool.dispose()
    assert engine.run("SELECT COUNT(*) FROM unsaved") == [(1,)]


def test_a_sqlalchemy_engine_in_memory_keeps_its_transaction():
    """Such an engine lends one connection to everyone, and rolls it back when it is returned."""
    pool = sa.create_engine("sqlite://")
    with pool.connect() as connection:
        connection.exec_driver_sql("CREATE TABLE t (x)")
        connection.exec_driver_sql("INSERT INTO t VALUES (1)")
        assert tr.verify(TREE, pool)
        assert connection.exec_driver_sql("SELECT x FROM t").all() == [(1,)]
    pool.dispose()


@on("sqlite", "postgres", "mysql")
def test_rows_as_dicts(engine):
    with contextlib.closing(engine.connect()) as connection:
        if engine.name == "mysql":
            connection.cursorclass = pytest.importorskip("pymysql.cursors").DictCursor
        else:
            connection.row_factory = (
                sqlite3.Row if engine.name == "sqlite" else pytest.importorskip("psycopg.rows").dict_row
            )
        assert tr.verify(TREE, data=tr.SqlTable(connection, engine.load(DATA)))


@on("clickhouse")
def test_a_chdb_session(engine):
    with contextlib.closing(pytest.importorskip("chdb.session").Session(":memory:")) as session:
        assert tr.verify(TREE, session).engines == ("clickhouse",)
