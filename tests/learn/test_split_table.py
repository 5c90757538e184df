import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import treerules as tr
from tests.support.shared import table
from treerules import testing

LEARNERS = [
    tr.Cart(),
    tr.Cart(criterion="entropy", min_samples_leaf=2, class_weight="balanced"),
    tr.Cart(min_impurity_decrease=0.2),
    tr.Id3(),
]


def splits_of(*arguments, **options):
    return pd.DataFrame(tr.split_table(*arguments, **options)).set_index("feature")


@settings(max_examples=50)
@given(testing.tables(task="classification"), st.sampled_from([*LEARNERS, tr.C45(prune=False)]))
def test_the_chosen_row_is_the_best_split_and_the_root(data, learner):
    test, splits = tr.best_split(data, "target", learner), tr.split_table(data, "target", learner)
    root = tr.fit(data, "target", learner).root
    assert splits["feature"] == list(data)[:-1]
    assert [each for each, chosen in zip(splits["test"], splits["chosen"]) if chosen] == [test] * bool(test)
    assert [reason.startswith("highest") for reason in splits["reason"]] == splits["chosen"]
    if isinstance(root, tr.Split):
        assert root.test == test
    else:
        assert test is None or isinstance(learner, tr.C45)  # which collapses splits that save no errors


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
@pytest.mark.parametrize("n_rows", [200, 30_000])
def test_each_feature_gets_the_split_that_scikit_learn_finds_on_it_alone(criterion, n_rows):
    random = np.random.default_rng(0)
    x = random.normal(size=(n_rows, 3)).astype(np.float32).astype(np.float64)
    y = x @ [3, 1, 0.2] + random.normal(size=n_rows)
    y, model = (y, DecisionTreeRegressor) if criterion == "squared_error" else (y > 0, DecisionTreeClassifier)
    weights = random.integers(1, 4, n_rows)
    splits = splits_of(x, y, tr.Cart(criterion=criterion), weights=weights)
    for column, row in zip(x.T, splits.itertuples()):
        stump = model(criterion=criterion, max_depth=1).fit(column[:, None], y, weights).tree_
        shares = stump.weighted_n_node_samples[1:] / weights.sum()
        assert row.test.at == pytest.approx(stump.threshold[0])
        assert row.gain == pytest.approx(stump.impurity[0] - shares @ stump.impurity[1:])
        assert row.split_information == pytest.approx(-shares @ np.log2(shares))
    assert splits.reason.tolist() == ["highest gain", "lower gain", "lower gain"]
    assert splits.passed_guard.tolist() == [None] * 3


@pytest.mark.parametrize("learner", [tr.Id3(), tr.C45()])
def test_categories_get_the_plain_measures(learner):
    data, target = table("watermelon_2_alpha")
    for row in splits_of(data, target, learner, ignore=["编号"]).itertuples():
        assert row.gain == pytest.approx(tr.information_gain(data[row.Index], data[target]))
        assert row.gain_ratio == pytest.approx(tr.gain_ratio(data[row.Index], data[target]))


def test_the_guard_stops_the_highest_ratio():
    data, target = table("watermelon_2")
    data["rare"] = data["编号"] > 15
    splits = splits_of(data, target, tr.C45(), ignore=["编号", "纹理"])
    assert splits.passed_guard.tolist() == (splits.gain >= splits.gain.mean()).tolist()
    assert (splits.gain_ratio.idxmax(), splits.reason["rare"]) == ("rare", "gain below average")
    assert splits.chosen.idxmax() == "脐部"


def test_every_feature_that_c45_leaves_out_says_why():
    data = {
        "constant": [1] * 8,
        "empty": [None] * 8,
        "id": list("abcdefgh"),
        "noise": [1, 2, 3, 4, 1, 2, 3, 4],
        "good": [1, 1, 1, 1, 2, 2, 2, 2],
        "copy": [1, 1, 1, 1, 2, 2, 2, 2],
    }
    splits = splits_of(data, list("aaaabbbb"), tr.C45())
    assert splits.reason.tolist() == [
        *("has no split", "has no split", "branches too small", "no gain"),
        *("highest gain ratio", "ties with an earlier column"),
    ]
    assert splits.passed_guard.tolist() == [False] * 4 + [True] * 2
    assert splits.gain["id"] == pytest.approx(1)
    assert splits.gain["noise"] == pytest.approx(-math.log2(3) / 8)  # the price of three cuts


def test_a_pure_table_has_no_best_split():
    assert tr.best_split({"x": [1, 2]}, ["a", "a"], tr.Cart()) is None
    assert tr.split_table({"x": [1, 2]}, ["a", "a"], tr.Cart())["reason"] == ["the root stays a leaf"]


def test_the_learner_defaults_to_that_of_fit():
    data, _ = table("penguins")
    assert tr.best_split(data, "species") == tr.fit(data, "species").root.test


@pytest.mark.parametrize("function", [tr.best_split, tr.split_table])
def test_a_misspelt_option_is_refused(function):
    with pytest.raises(tr.TreeRulesError, match="Did you mean 'ignore'"):
        function(*table("iris"), tr.Id3(), ignored=["Sepal.Length"])


def inner_nodes(tree):
    stack = [((), tree.root)]
    while stack:
        path, node = stack.pop()
        if isinstance(node, tr.Split):
            yield path, node
            stack += [((*path, branch), child) for branch, child in enumerate(node.children)]


@pytest.mark.parametrize("name", ["watermelon_3", "watermelon_2_alpha", "penguins"])
@pytest.mark.parametrize(
    "learner", [tr.Cart(max_depth=3), tr.Id3(max_depth=2), tr.C45(min_samples_leaf=1, prune=False)]
)
def test_the_chosen_row_of_every_inner_node_is_its_test(name, learner):
    frame, target = table(name)
    frame = frame.drop(columns="编号", errors="ignore")
    tree = tr.fit(frame, target, learner)
    for path, node in inner_nodes(tree):
        splits = tr.split_table(frame, target, learner, tree=tree, at=path)
        row = splits["chosen"].index(True)
        assert splits["test"][row] == node.test
        assert splits["reason"][row].startswith("highest")


def test_the_figures_that_a_student_works_out_by_hand():
    splits = tr.split_table(*table("weather_numeric"), tr.C45())
    outlook, humidity = splits["feature"].index("outlook"), splits["feature"].index("humidity")
    assert splits["branch_weights"][outlook] == (4, 5, 5)
    assert splits["branch_entropies"][outlook] == pytest.approx((0, 0.971, 0.971), abs=5e-4)
    assert splits["uncorrected_gain"][humidity] == pytest.approx(0.152, abs=5e-4)
    assert splits["average_gain"] == pytest.approx([(0.2467 + 0.0481) / 2] * 4, abs=5e-4)


def test_a_tree_that_the_learner_did_not_grow_is_refused():
    frame, target = table("weather_numeric")
    tree = tr.Tree(tr.Split(tr.Threshold("temperature", 70), [tr.Leaf("yes"), tr.Leaf("no")]))
    with pytest.raises(tr.TreeRulesError, match="not what this learner selects"):
        tr.split_table(frame, target, tr.Cart(), tree=tree)
    assert not any(tr.split_table(frame, target, tr.Cart(), tree=tree, at=[0])["chosen"])
    with pytest.raises(tr.TreeRulesError, match="leaves the tree"):
        tr.split_table(frame, target, tr.Cart(), tree=tree, at=[0, 0])
