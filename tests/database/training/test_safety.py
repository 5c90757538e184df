"""Training only reads, fails clearly, and never gives a tree whose counts disagree."""

import contextlib
import os
import signal
import sqlite3
import threading
import time
import uuid

import duckdb
import pandas as pd
import pytest

import treerules as tr
from tests.database.training.support import (
    LEARNER,
    TABLE,
    TARGETS,
    assert_same_tree,
    customers,
    for_target,
    loaded,
    mostly_slow,
    watching,
)
from tests.support.engines import on
from treerules.testing import assert_well_formed

TUNED = tr.Cart(max_depth=2, ccp_alpha="cv")


def assert_all_works(table):
    tree = tr.fit(table, "label", LEARNER)
    assert_same_tree(tree, tr.fit(TABLE, "label", LEARNER))
    assert tr.fit(table, "label", TUNED).n_leaves > 1
    assert tr.score(tree, table) == tr.score(tree, TABLE)


@on("postgres")
def test_an_account_that_may_only_select(engine):
    name, role = engine.load(TABLE), f"reader_{uuid.uuid4().hex}"
    engine.run(f"CREATE ROLE {role}")
    try:
        engine.run(f"GRANT USAGE ON SCHEMA {engine.schema} TO {role}; GRANT SELECT ON {name} TO {role}")
        with engine.connect() as connection:
            # Anyone may make temporary tables, but not in a read-only transaction.
            connection.execute(f"SET SESSION AUTHORIZATION {role}; SET default_transaction_read_only = on")
            connection.commit()
            assert_all_works(tr.SqlTable(connection, name))
            assert connection.info.transaction_status.name == "IDLE"
            with pytest.raises(tr.TreeRulesError, match="permission denied"):
                tr.fit(tr.SqlTable(connection, engine.load(TABLE)), "label")
    finally:
        engine.run(f"DROP OWNED BY {role}; DROP ROLE {role}")


def test_a_read_only_duckdb_file(tmp_path):
    with duckdb.connect(tmp_path / "a.duckdb") as connection:
        connection.from_df(pd.DataFrame(TABLE)).create("customers")
    with duckdb.connect(tmp_path / "a.duckdb", read_only=True) as connection:
        assert_all_works(tr.SqlTable(connection, "customers"))
        assert connection.sql("SELECT table_name FROM information_schema.tables").fetchall() == [
            ("customers",)
        ]


@on("sqlite")
def test_a_read_only_sqlite_connection(engine):
    name = engine.load(TABLE)
    with contextlib.closing(sqlite3.connect(engine.url.removeprefix("sqlite:///"))) as connection:
        connection.execute("PRAGMA query_only = ON")
        assert_all_works(tr.SqlTable(connection, name))


@on("spark")
def test_a_data_frame_keeps_its_cache_and_leaves_no_view_or_setting(engine):
    spark = engine.connection
    frame = spark.table(engine.load(TABLE)).where("age > 0").cache()
    views, settings = engine.run("SHOW VIEWS"), engine.run("SET")
    tr.fit(tr.SqlTable(frame), "label", tr.Cart(max_depth=1))
    with pytest.raises(tr.TreeRulesError, match="no such age"):
        tr.fit(
            tr.SqlTable(frame.selectExpr("label", "IF(age > 30, raise_error('no such age'), 1) x")), "label"
        )
    assert (engine.run("SHOW VIEWS"), engine.run("SET")) == (views, settings)
    assert frame.storageLevel.useMemory
    frame.unpersist()


@on("postgres")
@pytest.mark.parametrize("autocommit", [False, True])
def test_a_lost_connection(engine, autocommit):
    name = engine.load(TABLE)
    with contextlib.closing(engine.connect(autocommit=autocommit)) as connection:
        own_backend = connection.info.backend_pid

        def hang_up(number, query):
            if number == 6:
                engine.run(f"SELECT pg_terminate_backend({own_backend}, 5000)")

        with watching(hang_up), pytest.raises(tr.TreeRulesError, match=r"postgres: .*connection"):
            tr.fit(tr.SqlTable(connection, name), "label", LEARNER)


def test_a_connection_that_is_closed_on_the_way():
    connection = duckdb.connect()
    connection.from_df(pd.DataFrame(TABLE)).create("customers")
    with (
        watching(lambda number, query: number == 4 and connection.close()),
        pytest.raises(tr.TreeRulesError, match=r"duckdb.*closed"),
    ):
        tr.fit(tr.SqlTable(connection, "customers"), "label", LEARNER)


ENDLESS = {
    # Several scans, so that other threads than the one that gets the signal are at work.
    "duckdb": " UNION ALL ".join(["SELECT range % 7 AS x, range % 2 AS y FROM range(1000000000000000)"] * 4),
    "postgres": "SELECT n % 7 AS x, n % 2 AS y FROM (SELECT generate_series(1, 1000000000000000) AS n) AS s",
    "spark": "SELECT id % 7 AS x, id % 2 AS y FROM range(1000000000000000)",
}


@on(*ENDLESS)
def test_ctrl_c_stops_the_query_and_leaves_the_connection_usable(engine):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job ignores it
    table = tr.SqlTable(engine.connection, query=ENDLESS[engine.name])

    def is_running():
        if engine.name == "spark":
            return bool(engine.connection.sparkContext.statusTracker().getActiveJobsIds())
        if engine.name == "postgres":
            return engine.connection.info.transaction_status.name == "ACTIVE"
        before = time.process_time()  # DuckDB's threads are this process's own
        time.sleep(0.3)
        return time.process_time() - before > 0.01

    def wait_while(state):
        deadline = time.monotonic() + 20
        while is_running() is state and time.monotonic() < deadline:
            time.sleep(0.05)
        return is_running() is not state

    def press():
        wait_while(False)
        time.sleep(0.3)
        os.kill(os.getpid(), signal.SIGINT)
        has_stopped.append(wait_while(True))
        if engine.name == "spark":  # or a failure here would stall all later tests
            engine.connection.sparkContext.cancelAllJobs()
        if engine.name == "duckdb" and not has_stopped[0]:
            engine.connection.interrupt()

    has_stopped, finger = [], threading.Thread(target=press, daemon=True)
    with (
        watching(lambda number, query: "COUNT(*)" in query and finger.start()),
        pytest.raises(KeyboardInterrupt),
    ):
        tr.fit(table, "y", LEARNER)
    finger.join()
    assert has_stopped == [True]
    assert tr.fit(loaded(engine, TABLE), "label", tr.Cart(max_depth=1)).n_leaves == 2


CHANGES = {
    "insert": "INSERT INTO {0} SELECT * FROM {0} WHERE age > 60",
    "delete": "DELETE FROM {0} WHERE age > 60",
    "empty": "DELETE FROM {0}",
    "new value": "UPDATE {0} SET age = 1000 WHERE age > 60",
    "new category": "UPDATE {0} SET region = 'new' WHERE age > 60",
    "moved rows": "UPDATE {0} SET debt = 0, member = NOT member",
    "weights": "UPDATE {0} SET w = 2.5 WHERE w = 1",
    "targets": "UPDATE {0} SET {1} = (SELECT MAX({1}) FROM {0}) WHERE age > 40",
    "lost targets": "UPDATE {0} SET {1} = NULL WHERE age > 60",
}


def outcomes_of_changing(engine, change, target, learner, weights):
    """What comes of the change before each query that follows the first count: a tree or a message."""
    columns = for_target(target, customers(120))
    with watching() as sent:
        tr.fit(loaded(engine, columns), target, learner, weights=weights)
    audit = next(number for number, (query, _) in enumerate(sent) if "COUNT(*)" in query)
    for moment in range(audit + 1, len(sent)):
        name = engine.load(columns)

        def interfere(number, query, moment=moment, name=name):
            if number == moment:
                engine.run(change.format(name, target))

        try:
            with watching(interfere):
                yield tr.fit(tr.SqlTable(engine.connection, name), target, learner, weights=weights)
        except tr.TreeRulesError as error:
            yield str(error)


@on("sqlite")
@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("change", mostly_slow(CHANGES, 4))
def test_a_change_at_any_moment_is_reported_or_harmless(engine, change, target, weights):
    outcomes = list(outcomes_of_changing(engine, CHANGES[change], target, LEARNER, weights))
    errors = [outcome for outcome in outcomes if isinstance(outcome, str)]
    for outcome in outcomes:
        if isinstance(outcome, tr.Tree):
            assert_well_formed(outcome)
    assert all("The table changed" in error for error in errors)
    assert errors or (change, weights) == ("weights", None)


@on("postgres")
@pytest.mark.parametrize("learner", mostly_slow([LEARNER, TUNED], 0), ids=["plain", "tuned"])
def test_new_rows_are_noticed_once_the_table_was_counted(engine, learner):
    outcomes = list(outcomes_of_changing(engine, CHANGES["insert"], "label", learner, None))
    # The last queries each read a few held-out rows, and the new rows may not be among them.
    assert all("The table changed" in outcome for outcome in outcomes[: -4 if learner is TUNED else None])


@on("postgres")
def test_a_repeatable_read_transaction_sees_no_change(engine):
    name = engine.load(TABLE)
    with engine.connect() as connection:
        connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        with watching(lambda number, query: number == 6 and engine.run(CHANGES["delete"].format(name))):
            tree = tr.fit(tr.SqlTable(connection, name), "label", LEARNER)
    assert_same_tree(tree, tr.fit(TABLE, "label", LEARNER))


@on("duckdb")
def test_a_random_query_is_a_table_that_changes(engine):
    query = "SELECT random() AS x, random() < 0.5 AS y FROM range(100000)"
    with pytest.raises(tr.TreeRulesError, match="The table changed"):
        tr.fit(tr.SqlTable(engine.connection, query=query), "y", LEARNER)
