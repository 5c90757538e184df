import datetime as dt
import math
import pickle
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import treerules as tr
from tests.support.grid import FEWER, every_row, grid, holds, small_trees
from tests.support.shared import table
from treerules.testing import trees


def check_regions(found, a, b, rows, differs):
    regions = list(found)
    assert bool(found) == differs.any()
    for row, ours, theirs, disagree in zip(rows, tr.rule_id(a, rows), tr.rule_id(b, rows), differs):
        assert [region.rule_ids for region in regions if holds(region, row)] == [(ours, theirs)] * int(
            disagree
        )
    if examples := [region.example for region in regions]:
        assert regions[0].matches(examples[0])
        reached = zip(tr.rule_id(a, examples), tr.rule_id(b, examples))
        assert list(reached) == [region.rule_ids for region in regions]


def stump(test, left="a", right="b"):
    return tr.Tree(tr.Split(test, [tr.Leaf(left), tr.Leaf(right)]))


@FEWER
@given(small_trees(max_leaves=6), st.data())
def test_a_row_lies_in_a_region_exactly_if_the_predictions_differ(a, data):
    b = data.draw(small_trees(features=a.features, task=a.task, classes=a.classes, max_leaves=6))
    rows = grid(a, b)
    differs = tr.predict(a, rows) != tr.predict(b, rows)
    found = tr.diff(a, b, data=rows)
    check_regions(found, a, b, rows, differs)
    assert found.share == differs.mean()
    assert [region.support for region in found] == [sum(holds(each, row) for row in rows) for each in found]
    assert not tr.diff(a, a)


@FEWER
@given(small_trees(classes=["a", "b", "c"], stats=True), st.sampled_from([0, 0.3]), st.data())
def test_in_probability(a, tolerance, data):
    b = data.draw(small_trees(features=a.features, classes=["c", "a"], max_leaves=4))
    rows = grid(a, b)
    theirs = np.pad(tr.predict_proba(b, rows), ((0, 0), (0, 1)))[:, [1, 2, 0]]
    differs = (abs(tr.predict_proba(a, rows) - theirs) > tolerance).any(1)
    check_regions(tr.diff(a, b, on="probability", tolerance=tolerance), a, b, rows, differs)


READINGS = {
    "numeric": tr.Feature("x"),
    "whole": tr.Feature("x", "categorical", [0, 1, 2]),
    "fractions": tr.Feature("x", "categorical", [0.5, 1.0]),
    "boolean": tr.Feature("x", "categorical", [True]),
}
NUMBERS = [math.nextafter(value, toward) for value in (0, 0.5, 1, 2) for toward in (-9, value, 9)]


@FEWER
@given(st.permutations(list(READINGS)), st.data())
def test_trees_that_read_a_column_in_different_ways(readings, data):
    a, b = (
        data.draw(trees(features=[READINGS[name]], classes=["a", "b"], numbers=[0.0, 0.5, 1.0, 2.0]))
        for name in readings[:2]
    )
    is_boolean = any(name == "boolean" and tree.n_leaves > 1 for name, tree in zip(readings, (a, b)))
    rows = every_row({"x": [*([0, 1] if is_boolean else NUMBERS), None]})
    check_regions(tr.diff(a, b), a, b, rows, tr.predict(a, rows) != tr.predict(b, rows))


def test_id3_against_cart():
    frame, target = table("activity")
    a, b = tr.fit(frame, target, tr.Id3()), tr.fit(frame, target, tr.Cart())
    assert {each.kind for each in a.features} != {each.kind for each in b.features}
    rows = every_row({each.name: [-1, 0, 0.5, 1, 1.7, 2, None] for each in a.features})
    check_regions(tr.diff(a, b), a, b, rows, tr.predict(a, rows) != tr.predict(b, rows))
    assert tr.diff(a, b, data=frame).share == 0


def test_a_date_against_a_timestamp():
    day = stump(tr.Threshold("t", dt.date(2024, 3, 11)))
    assert not tr.diff(day, stump(tr.Threshold("t", dt.datetime(2024, 3, 11, 23, 59, 59, 999999))))
    [region] = tr.diff(day, stump(tr.Threshold("t", dt.datetime(2024, 3, 11, 12))))
    assert [region.matches({"t": dt.datetime(2024, 3, 11, hour)}) for hour in (12, 13)] == [False, True]


def test_only_an_unseen_or_a_missing_value_tells_them_apart():
    a = stump(tr.Groups("c", [("p", None), ("unseen",)], 0))
    [region] = tr.diff(a, stump(tr.Groups("c", [("p", None), ("unseen",)], 1)))
    assert region.example["c"] not in ("p", "unseen", None)
    [region] = tr.diff(stump(tr.Threshold("x", 1, 0)), stump(tr.Threshold("x", 1, 1)))
    assert (region.example, region.answers) == ({"x": None}, ("a", "b"))


def test_trees_on_other_columns_give_examples_that_suit_both():
    found = tr.diff(stump(tr.Threshold("x", 1)), stump(tr.Groups("c", [("p",), ("q",)])))
    assert [region.example for region in found] == [{"x": 1, "c": "q"}, {"x": 2, "c": "p"}]


def test_labels_agree_by_value_and_quantities_within_the_tolerance():
    test = tr.Threshold("x", 1)
    assert not tr.diff(stump(test, 0, 1), stump(test, False, True))
    assert not tr.diff(stump(test, 0, 1), stump(test, 0.0, 1.0))
    assert len(tr.diff(stump(test, 0, 1), stump(test, "0", "1"))) == 2
    a, b = stump(test, 0.0, 1.0), stump(test, 0.25, 1.5)
    assert [len(tr.diff(a, b, tolerance=limit)) for limit in (0, 0.25, 0.5)] == [2, 1, 0]


def test_it_prints_the_fullest_regions_first(loans):
    edited = tr.replace(loans, (1,), tr.Leaf("maybe"))
    found = tr.diff(loans, edited, data={"age": [20, 40, 50, None], "region": ["east"] * 4})
    assert str(found).splitlines()[:3] == [
        "The trees differ in prediction in 3 regions, on 3 of 4 rows (75%):",
        "if age > 45 or missing then yes -> maybe  [rule 4 -> 2, 2 rows, 50%]",
        "    for example age = 46",
    ]
    assert [region.share for region in found] == [0.5, 0.25, 0]
    assert str(tr.diff(loans, loans)) == "The trees agree in prediction on every possible row."
    assert pickle.loads(pickle.dumps(found)) == found
    assert len({found[-1], *found[1:]}) == 2


@pytest.mark.slow
def test_trees_of_1000_leaves():
    random = np.random.default_rng(0)
    x = random.random((3000, 6))
    a, b = (tr.fit(x, random.integers(0, 4, 3000), tr.Cart(max_leaf_nodes=1000)) for _ in "ab")
    fresh = random.random((5000, 6))
    found = tr.diff(a, b, data=fresh)
    assert (a.n_leaves, b.n_leaves) == (1000, 1000)
    assert found.share == (tr.predict(a, fresh) != tr.predict(b, fresh)).mean()
    examples = [region.example for region in found[::50]]
    assert (tr.predict(a, examples) != tr.predict(b, examples)).all()
    assert str(found).splitlines()[41] == f"and {len(found) - 20} more"


@pytest.mark.parametrize("seed", range(4))
def test_wide_splits_and_long_lists_of_categories(seed):
    chance = random.Random(seed)
    levels = [f"level {number}" for number in range(60)]

    def split(count, child):
        groups = [[] for _ in range(count)]
        for value in chance.sample([*levels, None], 55):
            chance.choice(groups).append(value)
        return tr.Split(tr.Groups("x", groups, chance.randrange(count)), [child() for _ in groups])

    def leaf():
        return tr.Leaf(chance.choice("abc"))

    roots = split(30, leaf), split(2, lambda: split(20, leaf))
    a, b = (tr.Tree(root, [tr.Feature("x", "categorical", levels)]) for root in roots[:: (-1) ** seed])
    rows, found = grid(a, b), list(tr.diff(a, b))
    assert [sum(holds(region, row) for region in found) for row in rows] == list(
        tr.predict(a, rows) != tr.predict(b, rows)
    )
    assert all(any(holds(region, row) for row in rows) for region in found)
    assert not tr.diff(b, tr.simplify(b))


def test_deep_trees(chain):
    [region] = tr.diff(chain, tr.replace(chain, 1401, tr.Leaf(1)))
    assert region.example == {"x": 1400}


@pytest.mark.parametrize(
    ("other", "options", "message"),
    [
        (stump(tr.Groups("x", [("p",), ()])), {}, "reads 'x' as numbers and the other as text"),
        (tr.Tree(tr.Leaf(0.5)), {}, "one task"),
        (tr.Tree(tr.Leaf(0.5)), {"on": "probability"}, "no probabilities"),
        (tr.Tree(tr.Leaf("a")), {"on": "proba"}, "Choose from 'prediction', 'probability'"),
        (tr.Tree(tr.Leaf("a")), {"tolerance": 0.1}, "Leave tolerance out"),
        (tr.Tree(tr.Leaf("a")), {"tolerance": -1}, "at least 0"),
        (tr.Tree(tr.Leaf("a")), {"data": {"x": []}}, "empty"),
        ("tree.json", {}, "Expected a Tree"),
    ],
)
def test_what_cannot_be_compared(other, options, message):
    with pytest.raises(tr.TreeRulesError, match=message):
        tr.diff(stump(tr.Threshold("x", 1)), other, **options)
