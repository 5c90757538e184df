import datetime as dt
import math

import pandas as pd
import pytest

import treerules as tr
from tests.support import shared
from tests.support.engines import on, on_each
from tests.support.sql import chain, for_hostile_trees, loaded, spelling_tree, stump
from treerules.verification import code

TREE = tr.Tree(tr.Split(tr.Threshold("x", 1.5, 0), [tr.Leaf("low"), tr.Leaf("high")]))
FORGETS_NULL = "CASE WHEN x <= 1.5 THEN 'low' ELSE 'high' END"
DATA = {"x": [1.0, None, 2.0]}


@pytest.fixture(scope="module")
def penguins():
    frame, target = shared.table("penguins")
    return tr.fit(frame, target, tr.Cart()), frame


def test_no_false_alarm_on_generated_trees(engine):
    def check(tree, rows):
        for data in (rows, tr.SqlTable(engine.connection, loaded(engine, tree, rows))):
            report = tr.verify(tree, engine.connection, data=data)
            assert report.ok, str(report)

    for_hostile_trees(engine, check, share=0.12)


def test_a_name_may_begin_with_a_space(engine):
    tree = tr.fit({" a": [1, 2]}, ["p", "q"], tr.Cart())
    assert tr.verify(tree, data=tr.SqlTable(engine.connection, engine.load({" a": [1.0, 2.0]})))


def test_every_real_row_is_counted(engine, penguins):
    tree, frame = penguins
    probes = tr.verify(tree, engine.connection)
    report = tr.verify(tree, engine.connection, data=frame)
    assert (report.ok, report.engines, report.checked) == (True, (engine.name,), probes.checked + len(frame))


@on("sqlite", "duckdb", "postgres", "mysql", "clickhouse", "spark", "trino", "h2")  # HSQLDB pads "low"
def test_real_rows_in_a_table_are_checked(engine):
    table = tr.SqlTable(engine.connection, engine.load(DATA))
    report = tr.verify(TREE, data=table, sql=FORGETS_NULL.replace("x", engine.quote("x")))
    found = [(each.row, each.expected, each.actual) for each in report.mismatches if each.source == "data"]
    assert found == [({"x": None}, "low", "high")]


@pytest.mark.parametrize("options", [{}, {"output": "rule_id"}, {"output": "probability", "label": "Gentoo"}])
def test_without_a_connection_python_and_the_embedded_engines_run(penguins, options):
    report = tr.verify(penguins[0], data=penguins[1], **options)
    assert (report.ok, report.engines) == (True, ("python", "sqlite", "duckdb"))


def test_a_fault_in_the_generated_python_is_caught(monkeypatch):
    faulty = tr.to_python(TREE).replace("1.5", "1.25")
    monkeypatch.setattr(code, "to_code", lambda tree, language: faulty)
    assert {each.engine for each in tr.verify(TREE).mismatches} == {"python"}


def test_probes_reach_every_leaf(penguins):
    tree, _ = penguins
    report = tr.verify(tree, dialect="sqlite", sql="0", output="rule_id")
    assert {each.rule.id for each in report.mismatches} == set(range(1, tree.n_leaves + 1))


def test_probes_hold_both_sides_of_a_threshold_and_every_form_of_missing():
    report = tr.verify(TREE, dialect="duckdb", sql="CASE WHEN x = 0 THEN NULL END")
    wanted = {1.5, math.nextafter(1.5, 2), None, math.nan, math.inf, -math.inf}
    assert {repr(each.row["x"]) for each in report.mismatches} >= set(map(repr, wanted))


def test_a_tree_of_one_leaf(engine):
    tree = tr.Tree(tr.Leaf("a"))
    assert tr.verify(tree, data=tr.SqlTable(engine.connection, engine.load(DATA))).checked == 4
    assert not tr.verify(tree, engine.connection, sql="'b'")


@pytest.mark.slow
@on("sqlite")
def test_a_chain_of_depth_500(engine):
    report = tr.verify(chain("x", range(500)), engine.connection)
    assert report.ok
    assert report.checked > 1000


@on_each(
    "sql_type",
    sqlite=["TEXT COLLATE NOCASE"],
    duckdb=["VARCHAR COLLATE NOCASE"],
    postgres=["TEXT COLLATE caseless"],
    mysql=["VARCHAR(9) COLLATE utf8mb4_general_ci"],
    spark=["STRING COLLATE UTF8_LCASE"],
)
def test_probes_meet_the_tables_collation(engine, sql_type):
    if engine.name == "postgres":
        engine.run(
            "CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false)"
        )
    tree, table = (
        spelling_tree("x", ["a"]),
        tr.SqlTable(engine.connection, engine.declare(sql_type, ["a", "b"])),
    )
    report = tr.verify(tree, data=table, sql=tr.to_sql(tree, engine.name, readable=True))
    assert ("probe", "A") in {(each.source, each.row["x"]) for each in report.mismatches}


@on_each("sql_type", duckdb=["FLOAT", "DECIMAL(30,20)"], postgres=["NUMERIC"], mysql=["DECIMAL(30,20)"])
def test_probes_meet_the_tables_number_type(engine, sql_type):
    tree, table = (
        stump(tr.Threshold("x", 0.1, 1)),
        tr.SqlTable(engine.connection, engine.declare(sql_type, ["5"])),
    )
    sql = "CASE WHEN x <= 0.1 THEN 0 ELSE 1 END"
    assert tr.verify(tree, engine.connection, sql=sql)
    assert {each.source for each in tr.verify(tree, data=table, sql=sql).mismatches} == {"probe"}


@pytest.mark.slow
@on("sqlite", "duckdb", "postgres", "mysql", "clickhouse")
def test_rows_in_many_batches_keep_their_positions(engine):
    data = {"x": [None if at in (3, 20_000) else 0.123456789 for at in range(20_001)]}
    for given, positions in (
        (data, [3, 20_000]),
        (tr.SqlTable(engine.connection, engine.load(data)), [None] * 2),
    ):
        report = tr.verify(TREE, engine.connection, data=given, sql=FORGETS_NULL)
        assert [each.position for each in report.mismatches if each.source == "data"] == positions


@on("sqlite")
def test_an_alias_and_other_column_names(engine):
    table = tr.SqlTable(engine.connection, engine.load({"amount": DATA["x"]}))
    options = {"alias": "loans", "columns": {"x": "amount"}}
    assert tr.verify(TREE, data=table, **options)
    assert tr.verify(TREE, data=table, sql="iif(loans.amount > 1.5, 'high', 'low') -- v2", **options)


def test_a_mismatch_shows_the_row_both_answers_and_the_rule():
    report = tr.verify(TREE, dialect="sqlite", data=DATA, sql=FORGETS_NULL)
    assert (bool(report), report.ok, report.failed) == (False, False, 2)
    assert str(report).startswith("FAILED")
    assert str(report.mismatches[-1]).splitlines() == [
        "sqlite gives 'high', the tree gives 'low'",
        "  data row 1: {'x': None}",
        f"  rule {tr.rules(TREE)[0]}",
    ]


def test_all_mismatches_are_counted_and_the_first_thousand_kept():
    report = tr.verify(TREE, dialect="sqlite", data={"x": [1.0] * 1500}, sql="'neither'")
    assert (report.failed, len(report.mismatches)) == (report.checked, 1000)
    assert str(report).endswith(f"and {report.failed - 5:,} more")


def test_data_of_every_kind_of_column():
    data = pd.DataFrame(
        {
            "day": pd.to_datetime(["2024-01-01", "2024-01-03", None, None, None]),
            "moment": pd.to_datetime([None, None, "2024-01-01 10:00", "2024-01-01 11:00", None], utc=True),
            "flag": pd.array([None, None, None, None, True], "boolean"),
        }
    )
    tree = tr.fit(data, list("abcde"), tr.Cart())
    report = tr.verify(tree, dialect="sqlite", data=data, sql="'neither'")
    assert [each.expected for each in report.mismatches if each.source == "data"] == list("abcde")
    assert report.mismatches[-5].row["day"] == dt.date(2024, 1, 1)
    assert tr.verify(tree, data=data)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dialect": "postgres"}, "Give one to postgres"),
        ({"connection": "sqlite:///loans.db"}, "not a connection"),
        ({"sql": " "}, "text of an expression"),
        ({"sql": "CASE WHEN"}, "failed on sqlite"),
        ({"sql": "CASE WHEN likely(x > 1.5) THEN 'high' ELSE 'low' END"}, "give dialect="),
        ({"sql": "CREATE TABLE t AS SELECT 1"}, "SELECT"),
        ({"output": "probability"}, "needs a label"),
        ({"data": {"y": [1]}}, "'x'"),
        ({"data": {"x": ["one"]}}, "must hold numbers"),
    ],
)
@pytest.mark.slow
def test_bad_arguments(options, message):
    with pytest.raises(tr.TreeRulesError, match=message):
        tr.verify(TREE, **options)


@on("sqlite")
def test_bad_tables(engine):
    table = tr.SqlTable(engine.connection, engine.load({"x": ["10"]}))
    with pytest.raises(tr.TreeRulesError, match="must hold numbers, but its type is TEXT"):
        tr.verify(TREE, data=table)
    with pytest.raises(tr.TreeRulesError, match="no column 'y'"):
        tr.verify(TREE, data=table, columns={"x": "y"})
    with pytest.raises(tr.TreeRulesError, match="Give it as data="):
        tr.verify(TREE, table)
    with pytest.raises(tr.TreeRulesError, match="is on sqlite"):
        tr.verify(TREE, data=table, dialect="duckdb")
