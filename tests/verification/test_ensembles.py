import math

import attrs
import numpy as np
import pytest

import treerules as tr
from tests.model.samples import BOOSTED, FOREST, SOFTMAX
from tests.support.boosted import imported
from treerules.model.traversal import cut_at
from treerules.model.tree import outline
from treerules.probes import boundary_rows


def edits(model):
    """The position of a tree, and that tree with one threshold or leaf changed."""
    for number, tree in enumerate(model.trees):
        for position, node in enumerate(outline(tree).nodes):
            if isinstance(node, tr.Leaf):
                nodes = [tr.Leaf(float(np.float32(node.value + 1e-4)))]
            elif isinstance(node.test, tr.Threshold):
                at = node.test.at
                moved = [math.nextafter(at, -math.inf), math.nextafter(at, math.inf), at * 1.1]
                nodes = [attrs.evolve(node, test=attrs.evolve(node.test, at=each)) for each in moved]
            else:
                nodes = []
            yield from ((number, attrs.evolve(tree, root=cut_at(tree, {position: each}))) for each in nodes)


def edited(model, number, tree):
    return attrs.evolve(model, trees=[*model.trees[:number], tree, *model.trees[number + 1 :]])


@pytest.mark.parametrize("model", [BOOSTED, FOREST, SOFTMAX], ids=repr)
def test_a_fresh_export_passes(model):
    report = tr.verify(model)
    assert (report.ok, report.engines) == (True, ("python", "sqlite", "duckdb"))


def test_a_mismatch_has_no_rule():
    sql = tr.to_sql(BOOSTED, "sqlite", output="raw_score").replace("2.5", "2.25")
    first = tr.verify(BOOSTED, dialect="sqlite", sql=sql, output="raw_score").mismatches[0]
    assert (first.rule, first.output, len(str(first).splitlines())) == (None, "raw_score", 2)
    assert 2.25 < first.row["amount"] <= 2.5


@pytest.mark.parametrize(("error", "is_ok"), [("1e-14", True), ("1e-10", False)])
def test_only_what_passes_through_exp_has_a_tolerance(error, is_ok):
    for options, passes in (
        ({"output": "probability", "label": "good"}, is_ok),
        ({"output": "raw_score"}, False),
    ):
        sql = f"{tr.to_sql(BOOSTED, 'sqlite', **options)} + {error}"
        assert tr.verify(BOOSTED, dialect="sqlite", sql=sql, **options).ok == passes


@pytest.mark.slow
@pytest.mark.parametrize("variant", ["lightgbm", "xgboost", "catboost"])
def test_every_edit_of_a_threshold_or_leaf_of_20_trees_shows(variant):
    """`diff` tells exactly whether an edit changes some row. All meet the probes, and some go through SQL."""
    model = imported(variant, "penguins_adelie").model
    rows = list(boundary_rows(model, code=tr.to_python(model)))
    table = {each.name: [row[each.name] for row in rows] for each in model.features}
    before = [tr.predict(tree, table) for tree in model.trees]
    real = [(number, tree) for number, tree in edits(model) if tr.diff(model.trees[number], tree)]
    assert len(real) > 100
    assert all((tr.predict(tree, table) != before[number]).any() for number, tree in real)
    for number, tree in real[:: len(real) // 3]:
        sql = tr.to_sql(edited(model, number, tree), "duckdb", output="raw_score")
        assert tr.verify(model, dialect="duckdb", sql=sql, output="raw_score").failed


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb"])
@pytest.mark.parametrize("options", [{"output": "probability", "label": "bad"}, {"output": "points"}])
def test_an_isotonic_curve_hides_no_edit(dialect, options):
    """Only the rows on which all twelve other trees are high reach the curve's one slope."""
    stumps = [tr.Split(tr.Threshold(f"x{at}", 100.5 + at), [tr.Leaf(0.0), tr.Leaf(0.25)]) for at in range(13)]
    curve = [tr.Step("interpolate", [0.0, 0.2, 0.955, 0.2, 0.96, 0.8, 1.0, 0.8])]
    target = tr.Target("status", classes=["bad", "good"])
    model = tr.Ensemble(map(tr.Tree, stumps), target=target, link="sigmoid", after_link=[curve])
    model = tr.with_points(model, "good")
    sql = tr.to_sql(model, dialect, **options)
    assert tr.verify(model, sql=sql, dialect=dialect, **options)
    assert not tr.verify(model, sql=sql.replace("105.5", "106.5"), dialect=dialect, **options)
