"""CART on inputs that trip tree learners, beside scikit-learn, and as properties."""

import itertools
import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import treerules as tr
from tests.support.shared import ROOT, table
from treerules.model.nodes import preorder
from treerules.testing import assert_well_formed, tables

FULL = tr.Cart(level_penalty=False)


def fit(x, y, learner=FULL, **options):
    return tr.fit({"x": list(x)}, list(y), learner, **options)


def splits_of(tree):
    return [node.test for node in preorder(tree.root) if isinstance(node, tr.Split)]


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_iris_on_its_petals_gives_the_textbook_tree(criterion):
    frame, target = table("iris")
    tree = tr.fit(frame.iloc[:, 2:], target, tr.Cart(criterion=criterion, max_depth=2))
    assert [test.at for test in splits_of(tree)] == [2.45, 1.75]
    leaves = [node.stats.weights for node in preorder(tree.root) if isinstance(node, tr.Leaf)]
    assert leaves == [(50, 0, 0), (0, 49, 5), (0, 1, 45)]


@pytest.mark.parametrize(
    ("x", "y"),
    [
        ([20240311, 20240312], "ab"),
        ([1700000001, 1700000002], "ab"),
        ([1e-9, 2e-9, 8e-9, 9e-9], "aabb"),
        ([1.0000000000000002, 1.0000000000000004], "ab"),
    ],
)
def test_close_values_are_told_apart(x, y):
    tree = fit(x, y)
    assert (tree.n_leaves, tr.predict(tree, {"x": x}).tolist()) == (2, list(y))


@given(st.lists(st.floats(allow_nan=False), min_size=2, max_size=2, unique=True).map(sorted))
def test_a_threshold_lies_between_any_two_floats(pair):
    at = fit(pair, "ab").root.test.at
    assert pair[0] <= at < pair[1]
    assert np.isfinite(at) or pair[1] == -sys.float_info.max


@pytest.mark.parametrize(("x", "at"), [([0.1, 0.2], 0.15), ([1.1, 2.2], 1.65), ([1e-30, 2e-30], 1.5e-30)])
def test_a_threshold_has_no_float_noise(x, at):
    assert fit(x, "ab").root.test.at == at


def test_thousands_of_neighbouring_floats_are_ranked_exactly():
    steps = np.random.default_rng(0).permutation(5000)
    x = np.where(steps % 2, -1, 1) * (1 + steps * 2.0**-52)
    tree = fit(x, x > 1 + 2000 * 2.0**-52)
    assert (tree.n_leaves, tr.score(tree, {"x": x}, x > 1 + 2000 * 2.0**-52)) == (2, 1)


def test_a_large_mean_hides_no_small_difference():
    y = [1e9, 1e9, 1e9 + 1, 1e9 + 1]
    tree = fit([1, 2, 3, 4], y, task="regression")
    assert [test.at for test in splits_of(tree)] == [2.5]
    assert tr.predict(tree, {"x": [1, 2, 3, 4]}).tolist() == y


def test_a_tie_goes_to_the_first_column():
    assert tr.fit({"u": [0, 1], "v": [0, 1]}, ["a", "b"], FULL).root.test.feature == "u"


def test_equal_values_stay_together_in_every_row_order():
    orders = itertools.permutations(zip([1, 1, 1, 5, 5], "aabbb"))
    [tree] = {fit(*zip(*rows)) for rows in orders}
    assert (tree.n_leaves, tr.predict_proba(tree, [[1]]).tolist()) == (2, [[2 / 3, 1 / 3]])


@pytest.mark.parametrize("learner", [FULL, tr.Id3()])
def test_a_split_without_gain_is_taken_but_never_on_a_constant(learner):
    data = {"constant": ["k"] * 4, "p": ["off", "off", "on", "on"], "q": ["off", "on", "off", "on"]}
    tree = tr.fit(data, [True, False, False, True], learner)
    assert [test.feature for test in splits_of(tree)] == ["p", "q", "q"]
    assert tr.predict(tree, data).tolist() == [True, False, False, True]


@pytest.mark.parametrize(("learner", "y"), [(FULL, "abb"), (tr.C45(), [0, 1, 1])])
def test_identical_rows_make_one_leaf(learner, y):
    tree = fit([1, 1, 1], y, learner)
    assert tree.root == tr.Leaf(y[1], tr.ClassStats([1, 2]))
    assert tr.predict_proba(tree, [[1]]).tolist() == [[1 / 3, 2 / 3]]


@pytest.mark.parametrize("n_levels", [60, 100_000])
def test_many_levels_need_no_search_of_all_subsets(n_levels):
    levels = [*range(n_levels)] * 2
    data = {"x": [f"level {level}" for level in levels], "y": [level % 3 for level in levels]}
    tree = tr.fit(data, "y", FULL)
    assert (tree.n_leaves, tr.score(tree, data, "y")) == (3, 1)


def test_the_missing_route_of_a_regression_is_learned():
    root = fit([None, None, 1, 2, 8, 9], [1, 3, 2, 2, 10, 12], tr.Cart(max_depth=1), task="regression").root
    assert root.test == tr.Threshold("x", 5, 0)
    assert [child.value for child in root.children] == [2, 11]
    assert [node.stats.variance for node in preorder(root)] == pytest.approx([56 / 3, 0.5, 1])


def test_a_row_of_no_weight_is_absent():
    assert fit([1, 2, 9], "aab", weights=[1, 0, 1]) == fit([1, 9], "ab")
    assert fit([1, 9], "ab").root.test.at == 5


@given(tables(), st.data())
def test_whole_weights_give_the_tree_of_repeated_rows(columns, data):
    counts = [data.draw(st.integers(1, 3)) for _ in columns["target"]]
    repeated = {
        name: [value for value, count in zip(values, counts) for _ in range(count)]
        for name, values in columns.items()
    }
    weighted = tr.fit(columns, "target", FULL, weights=counts)
    assert splits_of(weighted) == splits_of(tr.fit(repeated, "target", FULL))


LEARNERS = st.sampled_from([FULL, tr.Cart(max_leaf_nodes=4), tr.Cart(ccp_alpha="cv"), tr.Cart(max_bins=3)])


@given(tables(), LEARNERS, st.randoms())
def test_row_order_does_not_change_the_tests(columns, learner, random):
    order = random.sample(range(len(columns["target"])), len(columns["target"]))
    shuffled = {name: [values[row] for row in order] for name, values in columns.items()}
    assert splits_of(tr.fit(shuffled, "target", learner)) == splits_of(tr.fit(columns, "target", learner))


@given(tables(), LEARNERS)
def test_statistics_add_up_and_count_the_rows_that_reach_each_leaf(columns, learner):
    tree = tr.fit(columns, "target", learner)
    assert_well_formed(tree)
    weights = [node.stats.weight for node in preorder(tree.root) if isinstance(node, tr.Leaf)]
    assert np.bincount(tr.rule_id(tree, columns))[1:].tolist() == weights


@pytest.mark.parametrize(
    "options",
    [
        {"max_depth": 3},
        {"min_samples_split": 0.2},
        {"min_samples_leaf": 25},
        {"min_samples_leaf": 0.05},
        {"min_weight_fraction_leaf": 0.05},
        {"max_leaf_nodes": 13},
        {"min_impurity_decrease": 0.01},
        {"ccp_alpha": 0.01},
    ],
    ids=str,
)
@pytest.mark.parametrize(
    ("criterion", "class_weight"), [("gini", "balanced"), ("entropy", {0: 3.0}), ("squared_error", None)]
)
def test_options_mean_what_they_do_in_scikit_learn(options, criterion, class_weight):
    random = np.random.default_rng(3)
    x, weights = random.normal(size=(3000, 4)).astype(np.float32), random.uniform(0.5, 2, 3000)
    y = x[:, 0] * x[:, 1] + x[:, 2] + random.normal(size=3000)
    # scikit-learn settles the ties of tiny nodes at random, and balances classes without the row weights.
    options = {"criterion": criterion, "max_depth": 5, "min_samples_leaf": 10} | options
    weights = None if class_weight == "balanced" else weights
    if class_weight:
        y, options = np.digitize(y, [-1, 0.5]), options | {"class_weight": class_weight}
    theirs = (DecisionTreeClassifier if class_weight else DecisionTreeRegressor)(**options).fit(x, y, weights)
    tree = tr.fit(x, y, tr.Cart(**options), weights=weights)
    assert len(set(zip(tr.rule_id(tree, x), theirs.apply(x)))) == tree.n_leaves == theirs.get_n_leaves()
    assert tr.predict(tree, x) == pytest.approx(theirs.predict(x))
    if class_weight:
        assert tr.predict_proba(tree, x) == pytest.approx(theirs.predict_proba(x))
    assert [tr.importances(tree)[f"x{at}"] for at in range(4)] == pytest.approx(theirs.feature_importances_)


@pytest.mark.parametrize(
    "options",
    [
        {"criterion": "gain"},
        {"max_depth": 0},
        {"max_depth": 2.5},
        {"min_samples_split": 1},
        {"min_samples_leaf": 1.0},
        {"min_weight_fraction_leaf": 0.6},
        {"max_leaf_nodes": 1},
        {"min_impurity_decrease": -1},
        {"class_weight": "even"},
        {"class_weight": {"a": -1}},
        {"ccp_alpha": "auto"},
        {"max_bins": 1},
    ],
    ids=str,
)
def test_an_option_out_of_range_is_named(options):
    with pytest.raises(tr.TreeRulesError, match=next(iter(options))):
        tr.Cart(**options)


def test_other_processes_learn_the_same_default_tree():
    code = (
        "import treerules as tr; print(tr.to_json(tr.fit(tr.read('examples/data/penguins.csv'), 'species')))"
    )
    for seed in "12":
        environment = os.environ | {"PYTHONHASHSEED": seed}
        text = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, env=environment)
        assert tr.from_json(text) == tr.fit(*table("penguins"))
