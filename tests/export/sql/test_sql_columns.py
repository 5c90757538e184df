"""Columns of other types than the model's own, and sessions with other settings."""

import math
from decimal import Decimal

import numpy as np
import pytest

import treerules as tr
from tests.support.engines import on, on_each
from tests.support.sql import HOSTILE, answers, chain, loaded, select, spelling_tree, stump

pytestmark = pytest.mark.filterwarnings("ignore:.*a different category from")


def assert_reads(engine, sql_type, texts, tree, values):
    """On a column of the texts, the SQL answers as the model does for the values, and `verify` agrees."""
    table = engine.declare(sql_type, [*texts, None])
    expected = tr.predict(tree, {"x": [*values, None]}).tolist()
    assert select(engine, table, tr.to_sql(tree, engine.name)) == [expected]
    report = tr.verify(tree, data=tr.SqlTable(engine.connection, table))
    assert report.ok, str(report)
    assert report.checked > len(expected)


def around(values):
    return sorted(
        {math.nextafter(value, toward) for value in values for toward in (-math.inf, value, math.inf)}
    )


@on_each(
    "sql_type",
    duckdb=["FLOAT"],
    postgres=["REAL"],
    mysql=["FLOAT"],
    clickhouse=["Nullable(Float32)"],
    spark=["FLOAT"],
    trino=["REAL"],
    h2=["REAL"],
)
def test_float4_is_widened_and_the_threshold_is_not_narrowed(engine, sql_type):
    texts = ["0.1", "0.7", "0.123456789", "16777217", "-3.3"]
    values = [float(np.float32(text)) for text in texts]
    assert_reads(engine, sql_type, texts, chain("x", around([*values, *map(float, texts)])), values)
    assert_reads(engine, sql_type, texts, stump(tr.Groups("x", [[0.1, 0.7], [values[2]], []], 2)), values)


@on_each(
    "sql_type",
    sqlite=["DECIMAL(30,20)"],
    duckdb=["DECIMAL(30,20)"],
    postgres=["NUMERIC(30,20)", "NUMERIC"],
    mysql=["DECIMAL(30,20)"],
    clickhouse=["Nullable(Decimal(30,20))"],
    spark=["DECIMAL(30,20)"],
    trino=["DECIMAL(30,20)"],
    ansi=["DECIMAL(30,20)"],
)
def test_decimals_compare_as_the_nearest_double(engine, sql_type):
    texts = [
        "0.1",
        "0.10000000000000001",
        "0.10000000000000002",
        "2.45",
        "-1234567.89",
        "0.30000000000000004",
    ]
    texts += [f"{number**9 % 10**5}.{number**23 % 10**20:020}" for number in range(101, 141)]
    values = list(map(Decimal, texts))
    assert_reads(engine, sql_type, texts, chain("x", around(map(float, values))), values)


def test_decimals_of_18_digits_compare_as_the_nearest_double(engine):
    """Engines keep these in 64 bits, and some divide by the scale after rounding."""
    texts = [f"{number**9 % 10**8}.{number**23 % 10**10:010}" for number in range(101, 131)]
    values = list(map(Decimal, texts))
    sql_type = "Nullable(Decimal(18,10))" if engine.name == "clickhouse" else "DECIMAL(18,10)"
    assert_reads(engine, sql_type, texts, chain("x", around(map(float, values))), values)


@on_each(
    "sql_type",
    sqlite=["BIGINT"],
    duckdb=["BIGINT", "HUGEINT"],
    postgres=["BIGINT"],
    mysql=["BIGINT"],
    clickhouse=["Nullable(Int64)"],
    spark=["BIGINT"],
    trino=["BIGINT"],
    ansi=["BIGINT"],
)
def test_big_integers_compare_as_the_nearest_double(engine, sql_type):
    values = [0, 1, 2**53 - 1, 2**53, 2**53 + 1, 2**53 + 2, 2**53 + 3, -(2**53) - 1, 2**63 - 1, 1 - 2**63]
    assert_reads(engine, sql_type, map(str, values), chain("x", around(map(float, values))), values)


@on_each(
    "sql_type",
    sqlite=["TEXT COLLATE NOCASE", "TEXT COLLATE RTRIM"],
    duckdb=["VARCHAR COLLATE NOCASE.NOACCENT", "ENUM('a', 'A', 'á', 'a ', 'b', 'B')"],
    postgres=["TEXT COLLATE blind", "VARCHAR(3)", "letter"],
    mysql=[
        f"VARCHAR(3) COLLATE {name}" for name in ("utf8mb4_general_ci", "utf8mb4_bin", "latin1_swedish_ci")
    ],
    clickhouse=["LowCardinality(Nullable(String))", "Nullable(Enum('a', 'A', 'á', 'a ', 'b', 'B'))"],
    spark=["STRING COLLATE UTF8_LCASE", "STRING COLLATE UNICODE_CI_AI_RTRIM"],
    trino=["VARCHAR(3)"],
    ansi=["VARCHAR(3)"],
)
def test_text_is_exact_under_any_collation_or_enum(engine, sql_type):
    texts = ["a", "A", "á", "a ", "b", "B"]
    if "blind" in sql_type:
        engine.run(
            "CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level1', deterministic = false)"
        )
    if sql_type == "letter":
        engine.run(f"CREATE TYPE letter AS ENUM {tuple(texts)}")
    tree = stump(tr.Groups("x", [["a"], ["á", "b", "好"], ["not in the enum"], []], 3))
    assert_reads(engine, sql_type, texts, tree, texts)


@on_each(
    "sql_type",
    postgres=["CHAR(3)"],
    mysql=["CHAR(3)"],
    clickhouse=["Nullable(FixedString(3))"],
    trino=["CHAR(3)"],
)
def test_fixed_width_text_is_read_without_its_padding(engine, sql_type):
    assert_reads(engine, sql_type, ["a", "abc", "A"], spelling_tree("x", ["a", "abc"]), ["a", "abc", "A"])


@on_each("sql_type", ansi=["CHAR(3)"])
def test_standard_sql_keeps_the_padding_and_verify_shows_it(engine, sql_type):
    table = tr.SqlTable(engine.connection, engine.declare(sql_type, ["a"]))
    assert tr.verify(spelling_tree("x", ["a  "]), data=table)
    assert not tr.verify(spelling_tree("x", ["a"]), data=table)


NUMBER_FROM_BOOLEAN = (tr.Threshold("x", 0.5, 1), [False, True, None])
BOOLEAN_FROM_NUMBER = (tr.Groups("x", [[False], [True]], 1), [0, 1, None])
BOTH = [NUMBER_FROM_BOOLEAN, BOOLEAN_FROM_NUMBER]


@on_each(
    "test,values",
    sqlite=BOTH,
    duckdb=BOTH,
    mysql=BOTH,
    clickhouse=BOTH,
    trino=BOTH,
    spark=[NUMBER_FROM_BOOLEAN],
)
def test_booleans_and_numbers_stand_for_each_other(engine, test, values):
    table = engine.load({"n_": [0, 1, 2], "x": values})
    assert select(engine, table, tr.to_sql(stump(test), engine.name)) == [[0, 1, 1]]
    assert tr.verify(stump(test), data=tr.SqlTable(engine.connection, table))


@on_each("test,values", postgres=BOTH, spark=[BOOLEAN_FROM_NUMBER])
def test_a_strict_engine_refuses_the_mix_and_verify_names_the_cure(engine, test, values):
    tree, table = stump(test), engine.load({"n_": [0, 1, 2], "x": values})
    with pytest.raises(Exception, match=r"(?i)boolean"):
        select(engine, table, tr.to_sql(tree, engine.name))
    with pytest.raises(tr.TreeRulesError, match=r"Column 'x' must hold .* Convert it in a view"):
        tr.verify(tree, data=tr.SqlTable(engine.connection, table))
    converted = "CAST(x AS INTEGER)" if isinstance(test, tr.Threshold) else "x <> 0"
    assert tr.verify(tree, data=tr.SqlTable(engine.connection, query=f"SELECT {converted} AS x FROM {table}"))


@on_each(
    "setting",
    postgres=["SET standard_conforming_strings = off"],
    mysql=["SET sql_mode = 'NO_BACKSLASH_ESCAPES,ANSI_QUOTES'"],
    duckdb=["SET default_collation = 'NOCASE'"],
    spark=["SET spark.sql.ansi.enabled = false"],
)
def test_text_does_not_depend_on_the_sessions_settings(engine, setting):
    tree = spelling_tree("a\\b", HOSTILE)
    table = loaded(engine, tree, {"a\\b": [*HOSTILE, "ORDER"]})
    with engine.configured(setting):
        assert select(engine, table, tr.to_sql(tree, engine.name)) == [[*HOSTILE, "other"]]


def test_readable_sql_is_right_on_plain_values(engine):
    numbers = tr.Split(tr.Threshold("x", 0.1, 1), [tr.Leaf("low"), tr.Leaf("high")])
    tree = tr.Tree(tr.Split(tr.Groups("c", [["a", None], ["b"]], 1), [numbers, tr.Leaf("other")]))
    data = {"c": ["a", None, "a", "b", "z"], "x": [0.1, 0.2, None, 0.0, 0.0]}
    assert answers(engine, tree, data, readable=True) == ["low", "high", "high", "other", "other"]


@on("duckdb")
def test_readable_sql_gives_up_nan_and_collations(engine):
    tree = stump(tr.Threshold("x", 1, 0))
    assert [answers(engine, tree, {"x": [math.nan]}, readable=each) for each in (False, True)] == [[0], [1]]
    tree, table = spelling_tree("x", ["a"]), engine.declare("VARCHAR COLLATE NOCASE", ["A"])
    exports = (tr.to_sql(tree, "duckdb", readable=each) for each in (False, True))
    assert select(engine, table, *exports) == [["other"], ["a"]]
