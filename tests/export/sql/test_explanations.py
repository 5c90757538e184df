"""Contributions and reasons on the engines, against those of Python."""

import datetime as dt
import math

import attrs
import numpy as np
import pytest

import treerules as tr
from tests.model import samples
from tests.support.boosted import imported
from tests.support.deployed import TEAMED
from tests.support.engines import WITH_BIGQUERY, on
from tests.support.sql import HOSTILE, held, kinds_of, loaded, random_ensemble, random_rows
from treerules.export.sql import explanations
from treerules.export.sql.dialects import DIALECTS
from treerules.model.steps import Offset
from treerules.probes import boundary_rows

AMOUNT = tr.Target("amount", "regression")
OUTPUTS = ["prediction", "contributions", "reasons"]
TESTS = [
    tr.Groups("c1", [HOSTILE[:3], [HOSTILE[3], None], []], 2),
    tr.Threshold("day", dt.date(2024, 2, 29), 1),
    tr.Threshold("key1", 0.5, 0),
    tr.Groups("flag", [[True], [False]], 1),
    tr.Threshold("key1", math.inf, 1),
    tr.Groups("c1", [HOSTILE[1:5:2], []], 1),
    tr.Threshold("key1", -2.0, 1),
]


def mixed(tests):
    """A chain of these tests, with weight in all leaves but some."""

    def leaf(number):
        return tr.Leaf(math.sin(number), tr.ValueStats(number % 4, 0.0, 0.0))

    node = leaf(1)
    for at, test in enumerate(tests):
        others = [leaf(3 * at + branch + 2) for branch in range(test.n_branches - 1)]
        node = tr.Split(test, [node, *others] if at % 2 else [*others, node])
    return tr.Tree(node, target=AMOUNT)


MIXED = tr.Ensemble([mixed(TESTS), mixed(TESTS[::-1]), mixed(TESTS[2:5])], scale=0.5, bias=[1.0])


@pytest.fixture(params=["written out", "joined"])
def form(request, monkeypatch):
    """Small models take the form of large ones too."""
    if request.param == "joined":
        monkeypatch.setattr(explanations, "_MOST_PATHS", 0)
    return request.param


def assert_explains(engine, model, data, label=None, **options):
    table = loaded(engine, model, data)
    sql = tr.to_select(model, engine.name, table, keep="n_", outputs=OUTPUTS, label=label, **options)
    _, predictions, *found = map(list, zip(*sorted(engine.run(sql), key=lambda row: row[0])))
    parts = tr.contributions(model, data, label=label)
    assert predictions == tr.predict(model, data).tolist()
    assert np.abs(np.array(found[: parts.shape[1]]).T - parts).max() < 1e-12
    assert found[parts.shape[1] :] == list(tr.reasons(model, data, label=label, **options).values())


@on("sqlite", "duckdb", "postgres")
def test_look_ups_that_stand_for_one_column(engine, form):
    report = tr.verify(TEAMED, engine.connection, output="contributions")
    assert report.ok, str(report)


@on(*WITH_BIGQUERY)
def test_every_kind_of_feature_with_gaps_and_empty_leaves(engine, form):
    if form == "joined" and DIALECTS[engine.name].explains != "all":
        with pytest.raises(tr.TreeRulesError, match=f"{engine.name} can run .* only for"):
            tr.to_select(MIXED, engine.name, "t", outputs="reasons")
        return
    rows = held(engine, boundary_rows(MIXED, limit=60))
    groups = {"It's 50% {late}": ["day", "flag"]}
    assert_explains(engine, MIXED, rows, top=4, groups=groups)


@pytest.mark.slow
@on("sqlite", "duckdb", "postgres", "mysql", "clickhouse")
def test_a_model_with_many_words_and_keys(engine):
    with engine.configured(*[DIALECTS["clickhouse"].text_limit.cure] * (engine.name == "clickhouse")):
        assert_explains(engine, random_ensemble(20, 24, "float64"), random_rows(30))


@on("duckdb")
@pytest.mark.parametrize(
    "variant", ["lightgbm_zero_as_missing", pytest.param("catboost", marks=pytest.mark.slow)]
)
def test_imported_models(engine, form, variant):
    source = imported(variant, "penguins_adelie", rounds=3)
    report = tr.verify(source.model, engine.connection, data=source.data, output="contributions")
    assert report.ok, str(report)


@on("sqlite")
def test_a_tree_one_class_of_three_and_a_model_that_tests_nothing(engine, form):
    tree = mixed(TESTS)
    assert_explains(engine, tree, list(boundary_rows(tree)), top=2)
    data = {"amount": [1.0, None, 70.0], "home": ["rent", "own", None]}
    assert_explains(engine, samples.SOFTMAX, data, samples.SOFTMAX.classes[1])
    assert_explains(engine, tr.Tree(tr.Leaf(1.5), [tr.Feature("x")], AMOUNT), {"x": [1.0]})


@on("duckdb")
def test_an_offset_and_a_derived_column_are_reasons_of_their_own(engine, form):
    features = [tr.Feature("a"), tr.Feature("b"), tr.Feature("ratio", formula="a / b"), tr.Feature("start")]
    tree = attrs.evolve(mixed([tr.Threshold("ratio", 1, 0), tr.Threshold("a", 2, 1)]), features=features)
    model = tr.Ensemble([tree], features, offset=Offset("start"))
    for output in ("contributions", "reasons"):
        report = tr.verify(model, engine.connection, output=output)
        assert report.ok, str(report)


@on("duckdb")
def test_the_columns_have_plain_names_beside_all_others(engine, form):
    table = loaded(engine, MIXED, list(boundary_rows(MIXED, limit=5)))
    outputs = {"contributions": "shap", "reasons": "reasons"}
    sql = tr.to_select(MIXED, "duckdb", table, keep="*", outputs=outputs, top=2)
    names = list(kinds_of(MIXED))
    expected = ["n_", *names, *(f"shap_{name}" for name in names), "shap_base", "reason_1", "reason_2"]
    assert engine.connection.sql(sql).columns == expected
    assert tr.verify(MIXED, sql=sql)


def test_verify_reads_the_groups_from_the_header_and_catches_edits(form):
    groups = {"Late = 'bad' + \\x41\n{odd}": ["day", "flag"]}
    sql = tr.to_select(MIXED, "sqlite", "t", keep="id", outputs=["prediction", "reasons"], groups=groups)
    assert tr.verify(MIXED, sql=sql)
    assert not tr.verify(MIXED, sql=sql, groups={"Early": ["day", "flag"]})
    assert not tr.verify(MIXED, sql=sql.replace("THEN 'c1'", "THEN 'key1'"))
    assert not tr.verify(MIXED, sql=sql.replace("<= 0.5", "< 0.5", 1))
    with pytest.raises(tr.TreeRulesError, match="has no contributions"):
        tr.verify(MIXED, sql=sql, output="contributions")


@pytest.mark.parametrize(
    ("dialect", "options", "message"),
    [
        ("snowflake", {}, "not offered in snowflake"),
        ("sqlserver", {}, "not offered in sqlserver"),
        ("sqlite", {"keep": "*"}, "Name the columns to keep"),
        ("duckdb", {"top": 0}, "top must be"),
        ("duckdb", {"groups": {"Late": "days"}}, "Did you mean 'day'"),
        ("duckdb", {"outputs": "prediction", "groups": {"Late": "day"}}, "Add 'reasons'"),
    ],
)
def test_refusals(dialect, options, message):
    with pytest.raises(tr.TreeRulesError, match=message):
        tr.to_select(MIXED, dialect, "t", **{"outputs": "reasons", **options})
