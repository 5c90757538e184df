"""Dates and timestamps. Sessions run in Tokyo's zone, and moments with a zone count in UTC."""

import datetime as dt

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import treerules as tr
from tests.support.engines import WITH_BIGQUERY, on, on_each
from tests.support.generated import module_of
from tests.support.sql import answers, chain, select

TICK = dt.timedelta(microseconds=1)
DAYS = [dt.date(1960, 1, 1), dt.date(1969, 12, 31), dt.date(2024, 2, 29), dt.date(2200, 1, 1)]
MOMENTS = [
    dt.datetime(1960, 1, 1, 12, 0, 0, 500000),
    dt.datetime(1969, 12, 31, 23, 59, 59, 999999),
    dt.datetime(2024, 2, 29),
    dt.datetime(2024, 2, 29, 20, 30, 0, 1),
    dt.datetime(2200, 1, 1, 0, 0, 0, 999500),
]
NEAR_DAYS = [day + dt.timedelta(days=step) for day in DAYS for step in (-1, 0, 1)]
EDGES = [*MOMENTS, *(dt.datetime.combine(day, dt.time()) for day in NEAR_DAYS)]
NEAR_MOMENTS = [moment + step * TICK for moment in EDGES for step in (-1, 0, 1)]


def assert_reads(engine, table, values):
    """Whether the tree has dates or timestamps, the SQL answers as the model does, and `verify` agrees."""
    trees = [chain("x", DAYS, 0), chain("x", MOMENTS, 1)]
    expected = [tr.predict(tree, {"x": values}).tolist() for tree in trees]
    assert select(engine, table, *(tr.to_sql(tree, engine.name) for tree in trees)) == expected
    for tree in trees:
        report = tr.verify(tree, data=tr.SqlTable(engine.connection, table))
        assert report.ok, str(report)


@pytest.mark.parametrize("values", [NEAR_DAYS, NEAR_MOMENTS], ids=["date", "timestamp"])
@on(*WITH_BIGQUERY)
def test_columns_without_a_zone(engine, values):
    values = [*values, None]
    assert_reads(engine, engine.load({"n_": list(range(len(values))), "x": values}), values)


@on_each(
    "sql_type",
    sqlite=["TEXT"],
    duckdb=["TIMESTAMPTZ"],
    postgres=["TIMESTAMPTZ"],
    clickhouse=["Nullable(DateTime64(6, 'America/New_York'))"],
    spark=["TIMESTAMP"],
    trino=["TIMESTAMP(6) WITH TIME ZONE"],
)
def test_columns_with_a_zone_count_in_utc(engine, sql_type):
    zone = dt.timezone(dt.timedelta(hours=-5))
    values = [moment.replace(tzinfo=dt.UTC).astimezone(zone) for moment in NEAR_MOMENTS]
    assert_reads(
        engine,
        engine.declare(
            sql_type, [value.isoformat(" " if engine.name == "trino" else "T") for value in values]
        ),
        values,
    )


@on_each("sql_type", mysql=["TIMESTAMP(6) NULL"])
def test_mysql_timestamps_count_in_utc_if_the_session_does(engine, sql_type):
    values = [moment for moment in NEAR_MOMENTS if moment.year == 2024]
    with engine.configured("SET time_zone = '+09:00'"):
        table = engine.declare(sql_type, [value + dt.timedelta(hours=9) for value in values])
    with engine.configured("SET time_zone = '+00:00'"):
        assert_reads(engine, table, values)


@on_each(
    "sql_type",
    sqlite=["TEXT"],
    duckdb=["TIMESTAMP_NS"],
    clickhouse=["Nullable(DateTime64(9, 'UTC'))"],
    trino=["TIMESTAMP(9)"],
)
def test_nanoseconds_are_dropped(engine, sql_type):
    texts = [moment.isoformat(" ", "microseconds") + end for moment in NEAR_MOMENTS for end in ("001", "999")]
    assert_reads(engine, engine.declare(sql_type, texts), pd.Series(texts, dtype="datetime64[ns]"))


@on("duckdb")
def test_zoned_nanoseconds_in_parquet(engine, tmp_path):
    values = pd.Series(NEAR_MOMENTS, dtype="datetime64[ns]").dt.tz_localize("UTC") + pd.Timedelta(999, "ns")
    pq.write_table(pa.table({"n_": range(len(values)), "x": values}), tmp_path / "zoned.parquet")
    engine.run(f"CREATE VIEW zoned AS FROM '{tmp_path / 'zoned.parquet'}'")
    assert_reads(engine, "zoned", values)


@on_each("sql_type", h2=["TIMESTAMP(6) WITH TIME ZONE"])
def test_standard_sql_follows_the_sessions_zone_and_verify_shows_it(engine, sql_type):
    name, tree = (
        engine.declare(sql_type, ["2024-02-29 17:30:00.000001-05:00"]),
        chain("x", [MOMENTS[3].replace(hour=23)]),
    )
    assert select(engine, name, tr.to_sql(tree, "ansi")) == [[1]]
    report = tr.verify(tree, data=tr.SqlTable(engine.connection, name))
    found = [(each.row["x"], each.expected) for each in report.mismatches if each.source == "data"]
    assert found == [(dt.datetime(2024, 2, 29, 22, 30, 0, 1), 0)]


@on_each("sql_type", sqlite=["TEXT"])
def test_sqlite_takes_every_iso_spelling(engine, sql_type):
    texts = ["2024-02-29", "2024-02-29 00:00", "2024-02-29T00:00:00", "2024-02-29 00:00:00.000Z"]
    texts += ["2024-02-29T20:30:00.000001Z", "2024-02-29 20:30:00.01", "2024-03-01T05:30+09:00"]
    assert_reads(engine, engine.declare(sql_type, texts), list(map(dt.datetime.fromisoformat, texts)))


TOKYO = dt.timezone(dt.timedelta(hours=9))
COLUMNS = {
    "2024-03-02": [dt.date(2024, 3, 1), dt.date(2024, 3, 3), None],
    "2024-03-01 12:00": [dt.datetime(2024, 3, 1, 11), dt.datetime(2024, 3, 1, 13), None],
    "2024-03-01 03:00": [*(dt.datetime(2024, 3, 1, hour, tzinfo=TOKYO) for hour in (11, 13)), None],
}


@pytest.mark.parametrize("printed", COLUMNS, ids=["date", "timestamp", "zoned"])
def test_moments_are_learned_printed_stored_and_exported(engine, printed):
    data = {"x": COLUMNS[printed], "y": ["early", "late", "late"]}
    [tree] = {tr.fit(make(data), "y", tr.Cart()) for make in (dict, pd.DataFrame, pl.DataFrame, pa.table)}
    assert f"x <= {printed}" in str(tree)
    assert tr.from_json(tr.to_json(tree)) == tree
    module = module_of(tree)
    assert [module["predict"]({"x": value}) for value in data["x"]] == data["y"]
    in_utc = [
        value and value.replace(tzinfo=None) - value.utcoffset() if printed.endswith("03:00") else value
        for value in data["x"]
    ]
    assert answers(engine, tree, {"x": in_utc}) == data["y"]
