"""Binning once into a stored copy changes nothing but the speed, and leaves nothing behind."""

import datetime as dt

import duckdb
import pandas as pd
import pytest

import treerules as tr
from tests.database.training.support import (
    LEARNER,
    TABLE,
    assert_same_tree,
    customers,
    for_target,
    mostly_slow,
    policies,
    watching,
)
from tests.support.engines import on
from treerules.database.training import spark


def assert_same_with_scratch(engine, columns, target, learner, **options):
    name = engine.load(columns)
    trees = []
    for scratch in (False, True):
        with watching() as sent:
            trees.append(
                tr.fit(tr.SqlTable(engine.connection, name, scratch=scratch), target, learner, **options)
            )
        levels = [query for query, _ in sent if "AS place" in query]
        assert {name in query for query in levels} == (
            set() if scratch and engine.name == "spark" else {not scratch}
        )
    assert_same_tree(*trees)
    assert len({tuple(each.had_missing for each in tree.features) for tree in trees}) == 1
    assert trees[0].n_leaves > 2


@on("duckdb", "spark")
def test_classes(engine):
    columns = TABLE | {"a `day`": [dt.date(2024, 1, 1) + dt.timedelta(age) for age in TABLE["age"]]}
    assert_same_with_scratch(engine, columns, "label", tr.Cart(max_depth=3, max_bins=9), ignore=["age"])


@on("duckdb")
def test_more_columns_than_are_read_one_by_one(engine):
    columns = {f"age {at}": TABLE["age"] for at in range(101)} | {"label": TABLE["label"]}
    assert_same_with_scratch(engine, columns, "label", tr.Cart(max_depth=2, max_bins=9))


@on("duckdb", "spark")
def test_rates_from_a_start_whose_test_is_inside_a_bin(engine):
    columns = policies(400)
    start = tr.fit({"age": [30, 31], "y": [0, 1]}, "y", tr.Cart())
    learner = tr.Cart(max_depth=3, max_bins=5, thresholds={"debt": 0.2})
    assert_same_with_scratch(engine, columns, "claims", learner, exposure="years", weights="w", start=start)


@on("duckdb", "spark")
@pytest.mark.parametrize("copies", mostly_slow([1, 5], 1))
def test_the_same_rows_are_held_out(engine, copies):
    columns = {name: values * copies for name, values in for_target("amount", customers(150)).items()}
    assert_same_with_scratch(engine, columns, "amount", tr.Cart(max_depth=3, max_bins=8, ccp_alpha="cv"))


def state_of(connection):
    tables = connection.sql("SELECT table_name FROM duckdb_tables()").fetchall()
    return tables, connection.sql("SELECT name, value FROM duckdb_settings()").fetchall()


@pytest.mark.parametrize("opening", ["SELECT 1", "BEGIN", "SET perfect_ht_threshold = 5"])
def test_a_read_only_file_is_left_as_it_was(opening, tmp_path):
    with duckdb.connect(tmp_path / "a.duckdb") as connection:
        connection.from_df(pd.DataFrame(TABLE)).create("customers")

    def interrupt(number, query):
        if "AS place" in query:
            raise KeyboardInterrupt

    with duckdb.connect(tmp_path / "a.duckdb", read_only=True) as connection:
        connection.execute(opening).fetchall()
        before, table = state_of(connection), tr.SqlTable(connection, "customers", scratch=True)
        assert_same_tree(tr.fit(table, "label", LEARNER), tr.fit(TABLE, "label", LEARNER))
        with watching(interrupt), pytest.raises(KeyboardInterrupt):
            tr.fit(table, "label", LEARNER)
        assert state_of(connection) == before


@on("spark")
def test_spark_caches_the_rows_and_releases_them(engine, monkeypatch):
    def n_cached():
        return engine.connection.sparkContext._jsc.getPersistentRDDs().size()

    table, before, seen = tr.SqlTable(engine.connection, engine.load(TABLE)), n_cached(), []
    extents = spark._extents  # the last use of the blocks
    monkeypatch.setattr(spark, "_extents", lambda blocks: seen.append(n_cached()) or extents(blocks))
    tr.fit(table, "label", tr.Cart(max_depth=3, max_bins=9))
    assert (seen, n_cached()) == ([before + 1], before)


@on("spark")
def test_workers_without_python_count_in_sql(engine, monkeypatch):
    monkeypatch.setattr(engine.connection.sparkContext, "pythonExec", "no-such-python")
    with pytest.warns(UserWarning, match="PYSPARK_PYTHON"):
        tree = tr.fit(tr.SqlTable(engine.connection, engine.load(TABLE)), "label", tr.Cart(max_depth=1))
    assert_same_tree(tree, tr.fit(TABLE, "label", tr.Cart(max_depth=1)))


@on("sqlite", "postgres")
def test_other_engines_refuse_it(engine):
    with pytest.raises(tr.TreeRulesError, match="scratch=True needs"):
        tr.fit(tr.SqlTable(engine.connection, engine.load(TABLE), scratch=True), "label")
