"""`verify` on whole statements, as `to_select` writes them and as people then edit them."""

import math
import re

import pytest

import treerules as tr
from tests.model import samples
from tests.support.boosted import imported
from tests.support.engines import WITH_BIGQUERY, on
from tests.support.sql import HOSTILE, loaded, random_ensemble, spelling_tree, stump

TREE = stump(tr.Threshold("x", 1.5, 1))


def test_what_to_select_wrote_passes_on_probes_and_on_a_table(engine):
    words = ["FROM x", "a, b", "it's; SELECT (", "/* c", "-- d", "end\\"]
    tree = spelling_tree("from (", words)
    name = loaded(engine, tree, {"from (": [*words, None]})
    outputs = {"prediction": "order, by", "probability": "p", "rule_id": "rule_id"}
    sql = tr.to_select(tree, engine.name, ("far", "away"), keep=["id", "from ("], outputs=outputs, view="as")
    report = tr.verify(tree, data=tr.SqlTable(engine.connection, name), sql=sql + ";\n")
    assert report.ok, str(report)


@on(*WITH_BIGQUERY)
def test_an_ensemble_passes_on_probes_and_on_a_table(engine):
    model = samples.SOFTMAX
    table = tr.SqlTable(
        engine.connection, loaded(engine, model, {"amount": [1, None], "home": ["rent", "é"]})
    )
    sql = tr.to_select(model, engine.name, "t", keep="id", outputs=["prediction", "probability", "raw_score"])
    for report in (tr.verify(model, data=table, sql=sql), tr.verify(model, data=table)):
        assert report.ok, str(report)


@on("sqlite", "postgres", "mysql", "clickhouse")
def test_hostile_names_may_be_kept(engine):
    sql = tr.to_select(spelling_tree(HOSTILE[5], ["a"]), engine.name, "t", keep=HOSTILE)
    assert tr.verify(spelling_tree(HOSTILE[5], ["a"]), engine.connection, sql=sql)


@pytest.mark.parametrize(
    "outputs", [["prediction", "rule_id", "probability"], {"rule_id": "r", "probability": "p"}]
)
def test_an_edit_of_any_column_is_caught(outputs):
    sql = tr.to_select(TREE, "sqlite", "loans", keep="id", outputs=outputs)
    cuts = [match.start() for match in re.finditer("<= 1.5", sql)]
    assert len(cuts) == len(outputs) + 1
    for at in cuts:
        assert not tr.verify(TREE, dialect="sqlite", sql=f"{sql[:at]}< {sql[at + 2 :]}")


def test_a_kept_column_may_be_named_like_an_output():
    for model in (TREE, samples.BOOSTED):
        sql = tr.to_select(model, "sqlite", "t", keep=["rule_id", "raw_score"])
        assert tr.verify(model, dialect="sqlite", sql=sql)


def test_a_lone_column_of_any_name_is_the_output_that_was_asked():
    sql = "select id, case when b.x <= 1.5 then 1 else 2 end as leaf from shop.loans b"
    assert tr.verify(TREE, sql=sql, output="rule_id")
    assert not tr.verify(TREE, sql=sql)


def test_a_constant_is_an_answer_and_no_kept_column():
    for value in ("a", 1, True, 0.5):
        tree = tr.Tree(tr.Leaf(value))
        assert tr.verify(tree, dialect="duckdb", sql=tr.to_select(tree, "duckdb", "t"))


@pytest.mark.parametrize(
    ("n_trees", "n_leaves"),
    [(1, 2), pytest.param(20, 2, marks=pytest.mark.slow)],
    ids=["1 tree", "20 trees"],
)
def test_an_edit_of_one_threshold_or_leaf_of_an_ensemble_is_caught(n_trees, n_leaves):
    model = random_ensemble(n_trees, n_leaves, "float64")
    sql = tr.to_select(model, "sqlite", "t", outputs="raw_score")
    body = sql.index("treerules_stage1 AS")
    numbers = list(re.compile(r"(<=|>|THEN|ELSE) (-?\d+\.\d+(?:e[-+]?\d+)?)").finditer(sql, body))
    assert len(numbers) == n_trees * (2 * n_leaves - 1)
    for match in numbers:
        value = float(match[2])
        moved = value + 1e-9 if match[1].isalpha() else math.nextafter(value, math.inf)
        edited = f"{sql[: match.start(2)]}{moved:.16e}{sql[match.end(2) :]}"
        assert not tr.verify(model, dialect="sqlite", sql=edited), match[0]


def test_an_imported_model_verifies_everywhere_by_default():
    source = imported("xgboost", "penguins_adelie", rounds=5)
    report = tr.verify(source.model, data=source.data, output="raw_score")
    assert (report.ok, report.engines) == (True, ("python", "sqlite", "duckdb"))


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("CREATE TABLE t AS SELECT 1 FROM loans", "no SELECT and no view"),
        ("SELECT 1", "one whole table"),
        ("SELECT 1 FROM loans WHERE x > 0", "one whole table"),
        ("SELECT 1 FROM loans JOIN banks ON 1", "one whole table"),
        ("SELECT 1 FROM loans; DROP TABLE loans", "more than one plain SELECT"),
        ("SELECT 1 INTO copy FROM loans", "more than one plain SELECT"),
        ("SELECT x FROM loans", "cannot be told"),
        ("SELECT 1 AS prediction, 2 AS extra FROM loans", "cannot be told"),
    ],
)
def test_other_statements_are_refused(sql, message):
    with pytest.raises(tr.TreeRulesError, match=message):
        tr.verify(TREE, dialect="sqlite", sql=sql)
