"""Training in a database, against loading the table and against MLlib.

    python benchmarks/database.py FOLDER duckdb scratch memory sklearn spark --rows 20000000

FOLDER keeps the Parquet files between runs, at 160 bytes a row. Each measurement has a process of its own.
"""

import argparse
import multiprocessing
import os
import resource
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import treerules as tr

DEPTH, BINS = 6, 255
FEATURES = [f"x{at}" for at in range(20)]
CHUNK = HELD_OUT = 500_000


def write(path, n_rows, first_seed):
    import pyarrow as pa
    import pyarrow.parquet as pq
    from workloads import synthetic

    schema = pa.schema([*((name, pa.float64()) for name in FEATURES), ("y", pa.int64())])
    with pq.ParquetWriter(path.with_suffix(".part"), schema, use_dictionary=False) as writer:
        for seed, start in enumerate(range(0, n_rows, CHUNK), first_seed):
            x, y = synthetic(min(CHUNK, n_rows - start), seed=seed)
            writer.write_table(pa.table([*x.T, y], schema=schema), row_group_size=125_000)
    path.with_suffix(".part").rename(path)


def timed(work):
    """The result, and what it cost this process."""
    wall, cpu = time.perf_counter(), time.process_time()
    result = work()
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    return result, f"{wall:.1f} s, {cpu:.1f} s of CPU, peak {peak:.2f} GB"


def in_duckdb(training, held_out, **options):
    import duckdb

    connection = duckdb.connect()
    connection.read_parquet(training).create_view("training")
    table = tr.SqlTable(connection, "training", **options)
    tree, cost = timed(lambda: tr.fit(table, "y", tr.Cart(max_depth=DEPTH, max_bins=BINS)))
    return f"{cost}, accuracy {tr.score(tree, held_out):.4f}"


def with_scratch(training, held_out):
    return in_duckdb(training, held_out, scratch=True)


def in_memory(training, held_out):
    import pandas as pd

    tree, cost = timed(lambda: tr.fit(pd.read_parquet(training), "y", tr.Cart(max_depth=DEPTH)))
    return f"{cost}, accuracy {tr.score(tree, held_out):.4f}"


def in_sklearn(training, held_out):
    import pandas as pd
    from sklearn.tree import DecisionTreeClassifier

    def load(path):
        table = pd.read_parquet(path)
        return table[FEATURES], table["y"]

    model, cost = timed(lambda: DecisionTreeClassifier(max_depth=DEPTH, random_state=0).fit(*load(training)))
    return f"{cost}, accuracy {model.score(*load(held_out)):.4f}"


def in_spark(training, held_out):
    """Both learners start from the file, in one session, and take turns. The first turn warms the JVM up."""
    from pyspark.ml import Pipeline
    from pyspark.ml.classification import DecisionTreeClassifier
    from pyspark.ml.feature import VectorAssembler
    from pyspark.sql import SparkSession

    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    settings = {"spark.driver.memory": "8g", "spark.ui.enabled": False, "spark.ui.showConsoleProgress": False}
    spark = SparkSession.builder.master("local[*]").config(map=settings).getOrCreate()
    spark.sparkContext.setLogLevel("ERROR")
    mllib = Pipeline(
        stages=[
            VectorAssembler(inputCols=FEATURES, outputCol="features"),
            DecisionTreeClassifier(labelCol="y", maxDepth=DEPTH, maxBins=BINS, seed=0),
        ]
    )
    learners = {
        "treerules": lambda frame: tr.fit(tr.SqlTable(frame), "y", tr.Cart(max_depth=DEPTH, max_bins=BINS)),
        "MLlib": mllib.fit,
    }
    java = spark._jvm.ProcessHandle.current()

    def cpu_clock():
        processes = [
            java,
            *spark._jvm.java.util.ArrayList(java.descendants().toList()),
        ]  # with the workers' Python
        times = (each.info().totalCpuDuration() for each in processes)
        return time.process_time() + sum(each.get().toMillis() / 1000 for each in times if each.isPresent())

    models, costs = {}, {}
    for path in (held_out, training):
        for name, learn in learners.items():
            wall, cpu = time.perf_counter(), cpu_clock()
            models[name] = learn(spark.read.parquet(path))
            costs[name] = f"{time.perf_counter() - wall:.1f} s, {cpu_clock() - cpu:.1f} s of CPU"
    unseen = spark.read.parquet(held_out)
    accuracy = {
        "treerules": tr.score(models["treerules"], tr.SqlTable(unseen)),
        "MLlib": models["MLlib"].transform(unseen).where("prediction = y").count() / HELD_OUT,
    }
    spark.stop()
    return "".join(f"\n  {name}: {costs[name]}, accuracy {accuracy[name]:.4f}" for name in learners)


def binning(training, held_out):
    """The root's query in DuckDB, with each way to find a value's bin."""
    import duckdb

    from treerules.database.training.engines import engine_for
    from treerules.database.training.grid import Grid
    from treerules.export.sql.literals import double

    edges = [statistics.NormalDist().inv_cdf(at / BINS) for at in range(1, BINS)]

    def bisection(first, stop):
        middle = (first + stop) // 2
        if first == stop:
            return str(first)
        below, above = bisection(first, middle), bisection(middle + 1, stop)
        return f"CASE WHEN {{0}} <= {double(edges[middle])} THEN {below} ELSE {above} END"

    arms = " ".join(f"WHEN {{0}} <= {double(edge)} THEN {at}" for at, edge in enumerate(edges))
    ways = {
        "an arm for each bin": f"CASE {arms} ELSE {len(edges)} END",
        "bisection": bisection(0, len(edges)),
        "pieces": Grid.near(edges).sql("{0}", double),
        "one width": "CEIL({0} * 25)",
    }
    connection, lines = duckdb.connect(), []
    connection.read_parquet(training).create_view("training")
    for name, way in ways.items():
        cells = engine_for("duckdb").unpivot(["y"], list(map(way.format, FEATURES)), "training")
        query = f"SELECT y, feature, v, COUNT(*) FROM ({cells}) GROUP BY ALL"
        lines.append(f"\n  {name}: {timed(lambda query=query: connection.sql(query).fetchall())[1]}")
    return "".join(lines)


MEASUREMENTS = {
    "duckdb": in_duckdb,
    "scratch": with_scratch,
    "memory": in_memory,
    "sklearn": in_sklearn,
    "spark": in_spark,
    "binning": binning,
}


def apart(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def table_file(path, n_rows, first_seed):
    if not path.exists():
        apart(write, path, n_rows, first_seed)
    return str(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("measurements", nargs="+", choices=MEASUREMENTS)
    parser.add_argument("--rows", nargs="+", type=int, default=[20_000_000])
    parser.add_argument("--against", help="the src folder of another version, to train in DuckDB as well")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    held_out = table_file(arguments.folder / "held_out.parquet", HELD_OUT, 0)
    for n_rows in arguments.rows:
        training = table_file(arguments.folder / f"{n_rows}.parquet", n_rows, 1)
        for name in arguments.measurements:
            print(f"{name}, {n_rows:,} rows: {apart(MEASUREMENTS[name], training, held_out)}", flush=True)
        if arguments.against:
            sys.path.insert(0, arguments.against)  # which a new process inherits
            print(f"the other version, {n_rows:,} rows: {apart(in_duckdb, training, held_out)}", flush=True)
            del sys.path[0]


if __name__ == "__main__":
    main()
