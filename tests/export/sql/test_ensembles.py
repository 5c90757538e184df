"""Ensembles on the engines: raw scores to the bit, labels exactly, probabilities within the tolerance."""

import datetime as dt
import math
import random

import attrs
import numpy as np
import pytest

import treerules as tr
from tests.model import samples
from tests.support.boosted import imported
from tests.support.engines import WITH_BIGQUERY, on
from tests.support.sql import HOSTILE, balanced, held, loaded, random_ensemble, random_rows, select
from treerules.export.sql.dialects import DIALECTS
from treerules.model.ensemble import Cutoff, Ensemble
from treerules.model.outputs import outputs_of
from treerules.model.schema import ZERO
from treerules.probes import boundary_rows
from treerules.scoring.predict import answers

AMOUNT = tr.Target("amount", "regression")


def assert_exact(engine, model, data, *, as_expressions=True):
    """Every output, from one staged SELECT and from an expression of its own."""
    table, outputs = loaded(engine, model, data), outputs_of(model)
    sql = tr.to_select(model, engine.name, table, keep="n_", outputs=[each.name for each in outputs])
    staged = iter([*zip(*sorted(engine.run(sql)))][1:])
    for output in outputs:
        expected = answers(model, data, output)
        for label, column in zip(output.classes(model) or [None], expected.reshape(len(expected), -1).T):
            found = [list(next(staged))]
            if as_expressions and label in (None, *model.classes[-1:]):
                found += select(engine, table, tr.to_sql(model, engine.name, output=output.name, label=label))
            tolerance = output.tolerance(model)
            wanted = pytest.approx(column.tolist(), tolerance, tolerance) if tolerance else column.tolist()
            assert found == [wanted] * len(found), (output.name, label)


def lacks_singles(engine, model):
    """Then the query must fail rather than give other sums."""
    if model.precision != "float32" or "hsqldb" not in getattr(engine, "jdbc", ""):
        return False
    table = loaded(engine, model, {each.name: [None] for each in model.features})
    with pytest.raises(Exception, match="division by zero"):
        engine.run(tr.to_select(model, "ansi", table))
    return True


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("variant", "table"),
    [
        slow("lightgbm_zero_as_missing", "penguins_adelie"),
        slow("catboost", "penguins"),
        slow("forest", "penguins_adelie"),
        ("xgboost", "penguins"),
    ],
)
@on(*WITH_BIGQUERY)
def test_imported_models(engine, variant, table):
    source = imported(variant, table, rounds=8)
    rows = source.data.astype(object).where(source.data.notna(), None).to_dict("records")
    rows += held(engine, boundary_rows(source.model, limit=300))
    if not lacks_singles(engine, source.model):
        assert_exact(engine, source.model, rows)


def constants(*values, **options):
    return Ensemble([tr.Tree(tr.Leaf(value), [tr.Feature("x")], AMOUNT) for value in values], **options)


def steps(*values, **options):
    """One tree, which gives row i the value i."""
    node = tr.Leaf(values[0])
    for at, value in enumerate(values[1:]):
        node = tr.Split(tr.Threshold("x", at + 0.5), [node, tr.Leaf(value)])
    return Ensemble([tr.Tree(node, target=AMOUNT)], **options)


THREE, TWO = tr.Target("y", classes=["a", "bb", "ccc"]), tr.Target("y", classes=[False, True])
EXTREMES = (-1e6, -800.0, -1.5, 0.0, 0.25, 709.0, 800.0)
SMALL = {
    "constants": constants(0.1, 0.2, 0.3, 1e16, -1e16, start=[0.7], divisor=3, scale=-0.1, bias=[-0.3]),
    "ties in float32": constants(2.0**24, 1.0, 1.0, 3.0, -(2.0**24), 2.0**-149, precision="float32"),
    "sigmoid": steps(*EXTREMES, target=TWO, link="sigmoid", cutoff=Cutoff(True, 0.25, inclusive=True)),
    "cutoff": steps(*EXTREMES, target=TWO, link="sigmoid", cutoff=Cutoff(True, 0.25), temperature=0.5),
    "softmax": steps(*EXTREMES, target=THREE, link="softmax", adds_to=[1]),
    "one against all": steps(*EXTREMES, target=THREE, link="sigmoid", adds_to=[2], bias=[0, 0.25, 0]),
    "exp": steps(*EXTREMES[:-1], link="exp"),
    "signed square": steps(*EXTREMES, link="signed_square"),
}


@pytest.mark.parametrize("name", SMALL)
@on(*WITH_BIGQUERY)
def test_order_ties_and_scores_beyond_the_range_of_exp(engine, name):
    if not lacks_singles(engine, SMALL[name]):
        assert_exact(engine, SMALL[name], {"x": range(len(EXTREMES))})


@on(*WITH_BIGQUERY)
def test_exp_overflows_without_an_error(engine):
    model = steps(1.0, 800.0, link="exp")
    [found] = select(engine, loaded(engine, model, {"x": [1]}), tr.to_sql(model, engine.name))
    assert found == [math.inf if engine.has_infinity else np.finfo(float).max]


@on(*WITH_BIGQUERY)
def test_zero_as_missing(engine):
    values = [None, math.nan, 0.0, -0.0, ZERO, -ZERO, math.nextafter(ZERO, 1), -math.nextafter(ZERO, 1), 3.0]
    rows = held(engine, [{"amount": value, "home": "rent"} for value in values])
    assert_exact(engine, attrs.evolve(samples.BOOSTED, precision="float64"), rows)


@on(*WITH_BIGQUERY)
def test_every_kind_of_feature_is_read_once_and_exactly(engine):
    tests = [
        tr.Groups("x1", [HOSTILE[::2], [*HOSTILE[1::2], "Zürich"], []], 2),
        tr.Threshold("s1", dt.date(2024, 2, 29), 1),
        tr.Threshold("k1", dt.datetime(2024, 2, 29, 12, 0, 0, 1)),
        tr.Groups("raw_score", [[True], [False]], 1),
        tr.Threshold("50% {{x}}" if engine.allows("{}") else "50%", 0.1, 0),
    ]
    splits = [
        tr.Split(test, [tr.Leaf(3.0**at * n) for n in range(test.n_branches)])
        for at, test in enumerate(tests)
    ]
    model = Ensemble([tr.Tree(split, target=AMOUNT) for split in splits])
    assert_exact(engine, model, held(engine, [*boundary_rows(model)]))


@on(*WITH_BIGQUERY)
def test_a_view_can_give_one_class_alone(engine):
    model, data = SMALL["softmax"], {"x": [3.0, 4.0]}
    options = {"keep": "n_", "outputs": {"probability": "risk"}, "label": "bb", "view": "risks"}
    sql = tr.to_select(model, engine.name, loaded(engine, model, data), **options)
    engine.create_view(sql)
    found = select(engine, engine.quote("risks"), engine.quote("risk"))
    assert found == [pytest.approx(tr.predict_proba(model, data)[:, 1].tolist(), abs=1e-12)]
    assert tr.verify(model, engine.connection, sql=sql)


@pytest.mark.parametrize("precision", ["float64", "float32"])
@on(*WITH_BIGQUERY)
def test_sums_carry_over_from_stage_to_stage(engine, precision):
    model = random_ensemble(DIALECTS[engine.name].sums.stage_terms * 2 + 1, 2, precision)
    if not lacks_singles(engine, model):
        assert_exact(engine, model, random_rows(20), as_expressions=False)


@pytest.mark.slow
@on("sqlite", "duckdb", "postgres", "mysql")
@pytest.mark.parametrize("precision", ["float64", "float32"])
def test_500_trees_of_64_leaves(engine, precision):
    assert_exact(engine, random_ensemble(500, 64, precision), random_rows(200), as_expressions=False)


@on("spark")
def test_spark_compiles_100_trees_at_its_default_settings(engine):
    """The last two settings make a failed compilation an error, where Spark would fall back."""
    defaults = ("codegen.wholeStage = true", "subexpressionElimination.enabled = true")
    strict = ("codegen.fallback = false", "codegen.factoryMode = CODEGEN_ONLY")
    with engine.configured(*(f"SET spark.sql.{each}" for each in (*defaults, *strict))):
        assert_exact(engine, random_ensemble(100, 31, "float64"), random_rows(20), as_expressions=False)


@pytest.mark.slow
@pytest.mark.parametrize("precision", ["float64", "float32"])
def test_an_expression_runs_up_to_its_limit(engine, precision):
    count = DIALECTS[engine.name].sums.most_terms[precision == "float32"] or 1200
    few, rows = random_ensemble(10, 3, precision), random_rows(20)
    model = Ensemble(
        (few.trees * count)[:count], few.features, precision=precision, link="sigmoid", scale=0.01
    )
    if not lacks_singles(engine, model):
        [found] = select(engine, loaded(engine, model, rows), tr.to_sql(model, engine.name))
        assert found == pytest.approx(tr.predict(model, rows).tolist(), abs=1e-12)


@on("sqlite")
def test_deep_trees_fit_sqlites_parser_inside_a_float32_sum(engine):
    root = balanced(10, kind=float).root
    tree = tr.Tree(root, [tr.Feature("x", zero_as_missing=True)], AMOUNT)
    model = Ensemble([tree] * 3, target=THREE, link="softmax", precision="float32", divisor=3, temperature=2)
    assert_exact(engine, model, {"x": [*random.Random(0).sample(range(1024), 50), 0, None]})


@on("duckdb")
def test_readable_tests_keep_the_exact_sum(engine):
    model, rows = random_ensemble(5, 4, "float64"), random_rows(50)
    sql = tr.to_sql(model, "duckdb", readable=True)
    assert "CAST" not in sql
    assert select(engine, loaded(engine, model, rows), sql) == [tr.predict(model, rows).tolist()]


def test_past_a_limit_the_message_names_the_form_that_works():
    with pytest.raises(tr.TreeRulesError, match=r"can add up [\d,]+ trees.* has 1,000\. Use to_select"):
        tr.to_sql(constants(*[0.5] * 1000), "sqlite")
    with pytest.raises(tr.TreeRulesError, match=r"ansi can add up .* distill"):
        tr.to_select(constants(*[0.5] * 700), "ansi", "t")


@pytest.mark.parametrize(
    ("options", "message"),
    [({"output": "rule_id"}, r"\.trees"), ({"output": "raw_score"}, "needs a label")],
)
def test_bad_arguments(options, message):
    with pytest.raises(tr.TreeRulesError, match=message):
        tr.to_sql(samples.SOFTMAX, "sqlite", **options)


@on("sqlite")
def test_more_classes_than_a_function_takes_arguments(engine):
    trees = [
        tr.Tree(tr.Split(tr.Threshold("x", at, 0), [tr.Leaf(-1.0), tr.Leaf(at + 1.0)])) for at in range(130)
    ]
    target = tr.Target("y", classes=range(130))
    model = Ensemble(trees, target=target, adds_to=range(130), bias=[0] * 130, link="softmax")
    assert tr.verify(model, engine.connection, data={"x": [0.5, 64.5, 129.5]})


def test_a_column_may_not_have_the_name_of_an_inner_result():
    tree = tr.Tree(tr.Split(tr.Threshold("treerules_sum", 1, 0), [tr.Leaf(-1.0), tr.Leaf(1.0)]))
    with pytest.raises(tr.TreeRulesError, match="treerules_sum"):
        tr.to_sql(Ensemble([tree], target=AMOUNT), "sqlite")
