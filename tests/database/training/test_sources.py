"""Every way to name the rows gives the same tree."""

import datetime as dt
import math
import os
import re
import subprocess
import sys
import time

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import sqlalchemy

import treerules as tr
from tests.database.training.support import (
    LEARNER,
    TABLE,
    assert_same_tree,
    customers,
    for_target,
    loaded,
    mostly_slow,
    on_quick_engines,
    watching,
)
from tests.support import shared
from tests.support.engines import on


def assert_gives_the_tree(table):
    assert_same_tree(tr.fit(table, "label", LEARNER), tr.fit(TABLE, "label", LEARNER))


@on_quick_engines
def test_a_view_with_a_qualified_name(engine):
    name = engine.load(TABLE)
    engine.run(f'CREATE VIEW "a view.of {name}" AS SELECT * FROM {name}')
    schema = getattr(engine, "schema", "main")
    assert_gives_the_tree(tr.SqlTable(engine.connection, (schema, f"a view.of {name}")))


@on("duckdb", "postgres", "spark")
def test_a_query(engine):
    name = engine.load({**TABLE, "extra": TABLE["label"]})
    query = f"WITH r AS (SELECT * FROM {name}) SELECT {', '.join(TABLE)} FROM r WHERE extra <> '5%' -- all"
    assert_gives_the_tree(tr.SqlTable(engine.connection, query=query))


@on("postgres")
def test_a_sqlalchemy_engine(engine):
    pool = sqlalchemy.create_engine(engine.url)
    assert_gives_the_tree(tr.SqlTable(pool, engine.load(TABLE)))
    assert pool.pool.checkedout() == 0
    pool.dispose()


@pytest.mark.parametrize("name", ["rows.csv", "rows.parquet"])
def test_duckdb_over_a_file(name, tmp_path):
    frame = pd.DataFrame(TABLE)
    (frame.to_csv if name.endswith("csv") else frame.to_parquet)(tmp_path / name, index=False)
    assert_gives_the_tree(tr.SqlTable(duckdb.connect(), str(tmp_path / name)))
    assert_gives_the_tree(tr.SqlTable(duckdb.connect(), str(tmp_path / name.replace("rows", "*"))))


@pytest.mark.parametrize("max_bins", [255, 4])
def test_nan_that_a_parquet_file_does_not_declare_is_never_taken_for_a_number(max_bins, tmp_path):
    """DuckDB trusts the file's statistics, and PyArrow's leave NaN out."""
    table = {"x": [*map(float, range(20)), *[math.nan] * 5], "y": list("a" * 10 + "b" * 10 + "a" * 5)}
    pq.write_table(pa.table(table), path := tmp_path / "nan.parquet")
    learner = tr.Cart(max_bins=max_bins)
    plain, expected = tr.SqlTable(duckdb.connect(), str(path)), tr.fit(table, "y", learner)
    if duckdb.sql(f"SELECT COUNT(CASE WHEN isnan(x) THEN 1 END) FROM '{path}'").fetchall() == [(5,)]:
        assert_same_tree(tr.fit(plain, "y", learner), expected)  # before version 2
    else:
        with pytest.raises(tr.TreeRulesError, match=r"'x' .*NaN.*can_have_nan"):
            tr.fit(plain, "y", learner)
        with pytest.raises(tr.TreeRulesError, match="can_have_nan"):
            tr.score(expected, plain)
    query = f"SELECT * FROM read_parquet('{path}', can_have_nan = true)"
    assert_same_tree(
        tr.fit(tr.SqlTable(duckdb.connect(), query=query), "y", learner), tr.fit(table, "y", learner)
    )


@on("duckdb", "postgres")
def test_the_types_of_a_real_schema(engine):
    engine.run("CREATE TYPE size AS ENUM ('S', 'M', 'L')")
    engine.run(
        "CREATE TABLE typed (a SMALLINT, b NUMERIC(9, 2), c REAL, d TIMESTAMPTZ, e size, f TEXT, y TEXT)"
    )
    moment = dt.datetime(2024, 1, 1, 12)
    pools = {"a": (1, 4), "b": (0.1, 0.2), "c": (0.5, 1.5), "d": (moment, moment.replace(hour=14))}
    pools |= {"e": ("L", "S"), "f": ("a", "A")}
    rows = [
        dict.fromkeys(pools) | {name: value, "y": f"{name}{at}"}
        for name, pool in pools.items()
        for at, value in enumerate(pool)
    ]
    for row in rows:
        name = row["y"][0]
        engine.run(f"INSERT INTO typed ({name}, y) VALUES ('{row[name]}{'Z' * (name == 'd')}', '{row['y']}')")
    found = tr.fit(tr.SqlTable(engine.connection, "typed"), "y", tr.Cart())
    assert_same_tree(found, tr.fit(rows, "y", tr.Cart()))


@on("duckdb")
def test_names_go_by_the_engines_rules(engine):
    tree = tr.fit(loaded(engine, TABLE), "LABEL", LEARNER, weights="W")
    assert_same_tree(tree, tr.fit(TABLE, "label", LEARNER, weights="w"))


@on("duckdb")
@pytest.mark.parametrize("target", mostly_slow(["label", "amount"], 0))
def test_each_level_is_one_query_whose_answer_does_not_grow_with_the_table(engine, target):
    name = engine.load(for_target(target, customers(1000)))
    answers = []
    for copies, depth in [(1, 2), (1, 4), (20, 4)]:
        table = tr.SqlTable(engine.connection, query=f"SELECT t.* FROM {name} AS t, range({copies})")
        with watching() as sent:
            tr.fit(table, target, tr.Cart(max_depth=depth))
        assert all(query.startswith("SELECT") for query, _ in sent)
        answers.append([n_rows for query, n_rows in sent if "AS node" in query])
    assert [len(each) for each in answers] == [3, 5, 5]
    assert answers[1] == answers[2]


@on("duckdb")
def test_progress_counts_levels(engine, capsys):
    with watching(lambda number, query: time.sleep(0.11 * ("AS node" in query))):  # the bar's refresh time
        tr.fit(loaded(engine, TABLE), "label", LEARNER, progress=True)
    assert re.findall(r"(\d)/3 .*?level", capsys.readouterr().err)[:3] == ["0", "1", "2"]


ON_A_CLUSTER = """
import sys
from pyspark.sql import SparkSession
import treerules as tr

settings = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    "spark.executor.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    "spark.scheduler.minRegisteredResourcesRatio": 1,
    "spark.scheduler.maxRegisteredResourcesWaitingTime": "300s",
    "spark.sql.shuffle.partitions": 2,
    "spark.ui.enabled": False,
    "spark.executorEnv.PYTHONPATH": sys.argv[1],
}
spark = SparkSession.builder.master("local-cluster[2, 1, 1024]").config(map=settings).getOrCreate()
tree = tr.fit(tr.SqlTable(spark.read.parquet("parts")), "species", tr.Cart(max_depth=2))
tr.save(tree, "tree.json")
executors = spark.sparkContext._jsc.sc().statusStore().executorList(True)
for executor in map(executors.apply, range(executors.size())):
    print(executor.id(), executor.hostPort().split(":")[0], executor.completedTasks() > 0)
spark.stop()
"""


@pytest.mark.xdist_group("spark")
@pytest.mark.skipif(not os.environ.get("TREERULES_SPARK"), reason="TREERULES_SPARK is not set")
@pytest.mark.slow
def test_a_data_frame_on_separate_executor_processes(tmp_path):
    """In a process of its own, which can have only one Spark context."""
    frame, target = shared.table("penguins")
    (tmp_path / "parts").mkdir()
    for part in range(4):
        frame[part::4].to_parquet(tmp_path / "parts" / f"{part}.parquet", index=False)
    (absent := tmp_path / "workers" / "treerules.py").parent.mkdir()
    absent.write_text("raise ImportError('A worker must do without treerules.')")
    variables = {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_LOCAL_HOSTNAME": "127.0.0.1"}
    done = subprocess.run(
        [sys.executable, "-W", "error:Spark could not", "-c", ON_A_CLUSTER, str(absent.parent)],
        cwd=tmp_path,
        env=os.environ | variables | {"PYSPARK_PYTHON": sys.executable},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert sorted(done.stdout.splitlines()) == [
        "0 127.0.0.1 True",
        "1 127.0.0.1 True",
        "driver 127.0.0.1 False",
    ]
    assert_same_tree(tr.load(tmp_path / "tree.json"), tr.fit(frame, target, tr.Cart(max_depth=2)))
