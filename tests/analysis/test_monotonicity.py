import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeRegressor

import treerules as tr
from tests.support.grid import FEWER, every_row, small_trees, values_of

WITH_AN_ORDER = ["numeric", "ordered", "coded", "boolean", "date", "timestamp"]


def scale_of(feature, tree):
    values = values_of(feature, tree)[:-1]
    if feature.kind == "ordered":
        return list(feature.levels)
    return sorted(feature.levels if feature.levels and type(feature.levels[0]) is not bool else values)


@FEWER
@given(small_trees(kinds=WITH_AN_ORDER), st.sampled_from(["increasing", "decreasing"]), st.data())
def test_every_violation_is_real_and_none_is_missed(tree, direction, data):
    feature = tree.features[0]
    options = {}
    if tree.classes:
        label, order = st.sampled_from(tree.classes), st.permutations(tree.classes)
        options = data.draw(st.fixed_dictionaries({"label": label}) | st.fixed_dictionaries({"order": order}))

    def answers(rows):
        if "label" in options:
            return tr.predict_proba(tree, rows)[:, tree.classes.index(options["label"])].tolist()
        return tr.predict(tree, rows).tolist()

    def offends(lower, higher):
        if options.get("order"):
            lower, higher = map(options["order"].index, (lower, higher))
        return lower > higher if direction == "increasing" else lower < higher

    scale = scale_of(feature, tree)
    rows = every_row(
        {**{each.name: values_of(each, tree) for each in tree.features[1:]}, feature.name: scale}
    )
    outcomes = list(zip(tr.rule_id(tree, rows).tolist(), answers(rows)))
    expected = {
        (low[0], high[0])
        for start in range(0, len(rows), len(scale))
        for low, high in itertools.combinations(outcomes[start : start + len(scale)], 2)
        if offends(low[1], high[1])
    }
    found = tr.monotone_violations(tree, feature.name, direction, **options)
    assert sorted(violation.rule_ids for violation in found) == sorted(expected)
    for violation in found:
        lower, higher = (row[feature.name] for row in violation.rows)
        assert scale.index(lower) < scale.index(higher) if feature.has_levels else lower < higher
        assert {**violation.rows[0], feature.name: higher} == violation.rows[1]
        assert tuple(tr.rule_id(tree, violation.rows)) == violation.rule_ids
        assert tuple(answers(violation.rows)) == violation.answers


def test_a_tree_that_scikit_learn_kept_monotone():
    random = np.random.default_rng(0)
    x = random.random((500, 3))
    y = x.sum(1) + random.normal(0, 0.3, 500)
    tree = tr.from_sklearn(DecisionTreeRegressor(monotonic_cst=[1, 0, 0], random_state=0).fit(x, y))
    assert tr.monotone_violations(tree, "x0", "increasing") == ()
    assert tr.monotone_violations(tree, "x0", "decreasing")
    assert tr.monotone_violations(tree, "x1", "increasing")


def test_it_prints_both_rows(loans):
    assert tr.monotone_violations(loans, "age", "increasing", order=["no", "yes"]) == ()
    assert list(map(str, tr.monotone_violations(loans, "age", "decreasing", order=["no", "yes"]))) == [
        "age = 30 gives no (rule 1) but age = 45 gives yes (rule 2), with region = east",
        "age = 30 gives no (rule 1) but age = 46 gives yes (rule 4)",
        "age = 45 gives no (rule 3) but age = 46 gives yes (rule 4), with region = south",
    ]


def test_features_that_neither_rule_tests_are_in_the_rows_but_not_in_the_words():
    root = tr.Split(tr.Threshold("x", 0), map(tr.Leaf, [1, 0]))
    [found] = tr.monotone_violations(tr.Tree(root, map(tr.Feature, "xy")), "x", "increasing")
    assert found.rows == ({"x": 0, "y": 0}, {"x": 1, "y": 0})
    assert str(found) == "x = 0 gives 1 (rule 1) but x = 1 gives 0 (rule 2)"


@pytest.mark.parametrize("labels", [(1, 0), (True, False), (10, 9)])
def test_numbers_and_booleans_have_their_own_order(labels):
    root = tr.Split(tr.Threshold("x", 0), map(tr.Leaf, labels))
    tree = tr.Tree(root, target=tr.Target("y", "classification", labels))
    assert [each.answers for each in tr.monotone_violations(tree, "x", "increasing")] == [labels]


@pytest.mark.parametrize(
    ("feature", "direction", "options", "message"),
    [
        ("Age", "increasing", {"label": "yes"}, "Did you mean 'age'"),
        ("region", "increasing", {"label": "yes"}, "categories of 'region' have no order"),
        ("age", "up", {"label": "yes"}, "Choose from 'increasing', 'decreasing'"),
        ("age", "increasing", {}, "Give label="),
        ("age", "increasing", {"label": "Yes"}, "not a class"),
        ("age", "increasing", {"order": ["yes"]}, "each class once"),
        ("age", "increasing", {"order": ["no", "yes"], "label": "no"}, "only one"),
    ],
)
def test_questions_without_an_answer(loans, feature, direction, options, message):
    with pytest.raises(tr.TreeRulesError, match=message):
        tr.monotone_violations(loans, feature, direction, **options)
