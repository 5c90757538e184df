import itertools
import math
import random

import pytest
from hypothesis import given, settings

import treerules as tr
from treerules import probes as boundaries
from treerules.model.ensemble import Ensemble
from treerules.model.schema import ZERO
from treerules.probes import boundary_rows
from treerules.scoring.predict import raw_score
from treerules.testing import trees


def stump(feature, at, low=0.0, high=1.0):
    return tr.Split(tr.Threshold(feature, at), [tr.Leaf(low), tr.Leaf(high)])


def regressor(root, features=None):
    return tr.Tree(root, features, tr.Target("y", "regression"))


@settings(max_examples=20)
@given(trees())
def test_rows_are_distinct_whole_and_reach_every_leaf(tree):
    rows = list(boundary_rows(tree))
    assert rows == list(boundary_rows(tree))
    assert len({tuple(row.items()) for row in rows}) == len(rows)
    assert all(list(row) == [each.name for each in tree.features] for row in rows)
    assert set(tr.rule_id(tree, rows)) == set(range(1, tree.n_leaves + 1))


def test_values_that_a_source_refuses_are_left_out():
    tree = regressor(stump("x", 1.5))
    finite = {tree.features[0]: lambda value: [] if value is None or math.isinf(value) else [value]}
    assert {row["x"] for row in boundary_rows(tree, None, finite)} == {1.0, 1.5, math.nextafter(1.5, 2), 2.0}


def test_zero_as_missing_is_tried_on_both_sides_of_its_limits():
    tree = regressor(stump("x", -1), [tr.Feature("x", zero_as_missing=True)])
    wanted = {0.0, ZERO, -ZERO, math.nextafter(ZERO, 1), math.nextafter(-ZERO, -1)}
    assert wanted <= {row["x"] for row in boundary_rows(tree)}


def test_a_limit_gives_a_sample_of_all_the_trees():
    model = Ensemble([regressor(stump(f"x{at}", at + 0.5)) for at in range(40)])
    rows = list(boundary_rows(model, limit=100))
    assert len(rows) == 100
    assert all(any(row[f"x{at}"] == at + 0.5 for row in rows) for at in range(40))


def test_a_threshold_that_moves_past_a_cut_below_it_shows(monkeypatch):
    monkeypatch.setattr(boundaries, "scattered_rows", lambda *_: [])  # so that luck plays no part

    def tree(at):
        late = tr.Split(tr.Threshold("x", 5), [tr.Leaf(0.0), stump("y", 0, 1.0, 2.0)])
        return regressor(tr.Split(tr.Threshold("x", at), [stump("z", 0, 0.0, 0.0), late]))

    rows = list(boundary_rows(tree(1), [0, 0, 0, 1, 2], code=""))
    assert (tr.predict(tree(1), rows) != tr.predict(tree(math.nextafter(5, 6)), rows)).any()


@pytest.mark.parametrize("sign", [-1, pytest.param(1, marks=pytest.mark.slow)])
def test_the_least_change_of_a_leaf_that_any_row_shows_is_shown(sign):
    draw = random.Random(0)
    members = [regressor(stump(f"x{at}", 0, draw.gauss(0, 1), draw.gauss(0, 1))) for at in range(11)]
    grid = dict(zip([f"x{at}" for at in range(11)], zip(*itertools.product([0, 1], repeat=11))))

    def model(ulps):
        small = 0.00123456789 + ulps * math.ulp(0.00123456789)
        return Ensemble([*members, regressor(stump("x0", 5, small, 0.5))])

    def shown(ulps, rows):
        return (raw_score(model(0), rows) != raw_score(model(ulps), rows)).mean()

    least = next(sign * count for count in itertools.count(1) if shown(sign * count, grid))
    code = " ".join(repr(leaf.value) for tree in model(least).trees for leaf in tree.root.children)
    assert shown(least, grid) < 0.05
    assert shown(least, list(boundary_rows(model(0), code=code))) > 0
