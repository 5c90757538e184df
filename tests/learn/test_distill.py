"""Small trees that imitate a teacher."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeRegressor

import treerules as tr
from tests.support.shared import table
from treerules.learn.distill import student as growing
from treerules.learn.distill.transfer import Subtrees
from treerules.model.tree import outline
from treerules.testing import assert_well_formed


@pytest.fixture(autouse=True)
def few_synthetic_rows(monkeypatch):
    monkeypatch.setattr(growing, "LEAST_ROWS", 1300)


def grid():
    random = np.random.default_rng(0)
    return {"a": random.integers(0, 10, 300).tolist(), "b": random.integers(0, 10, 300).tolist()}


def corner(a, b):
    return np.where((np.asarray(a) > 4) & (np.asarray(b) > 6), "in", "out")


@pytest.mark.parametrize("form", [dict, pd.DataFrame, pl.DataFrame])
def test_a_function_that_is_a_tree_is_found_exactly_and_gets_the_users_kind_of_table(form):
    def teacher(rows):
        assert type(rows) is form
        return corner(rows["a"], rows["b"])

    tree = tr.distill(teacher, form(grid()))
    assert (tree.n_leaves, tree.origin.agreement) == (3, 1)
    assert {str(rule.conditions[-1]).split(" or ")[0] for rule in tr.rules(tree)} & {"a > 4.5", "b > 6.5"}
    assert tr.predict(tree, grid()).tolist() == corner(**grid()).tolist()


def test_rows_without_names_and_a_teacher_of_numbers():
    x = np.column_stack(list(grid().values()))
    tree = tr.distill(lambda rows: 1.5 * (rows[:, 0] > 4) + 0.25 * (rows[:, 1] > 2), x, max_leaf_nodes=9)
    assert tree.n_leaves == 4
    assert tr.predict(tree, [[9, 0], [0, 9]]).tolist() == pytest.approx([1.5, 0.25])


def test_statistics_count_real_rows_and_answers_are_the_teachers():
    frame, target = table("penguins")
    forest = tr.fit(frame, target, tr.Forest(n_trees=8))
    tree = tr.distill(forest, frame.assign(note="unread"), max_leaf_nodes=6)
    assert_well_formed(tree)
    assert (
        tr.rule_table(tree)["support"]
        == np.bincount(tr.rule_id(tree, frame), minlength=tree.n_leaves + 1)[1:].tolist()
    )
    assert tr.rule_table(tree)["confidence"] == tr.rule_table(tree, frame)["confidence"]
    assert 0.85 < tree.origin.agreement <= 1
    assert tree.n_leaves == tr.simplify(tree).n_leaves <= 6
    assert tree == tr.distill(forest, frame, max_leaf_nodes=6)
    assert tr.verify(tree, data=frame).ok


def test_a_pipeline_teaches_under_constraints():
    frame = table("penguins")[0].dropna().astype({"island": "category"})
    x = frame[["island", "body_mass_g", "bill_depth_mm"]]
    steps = make_column_transformer((OneHotEncoder(), ["island"]), remainder=StandardScaler())
    pipeline = make_pipeline(steps, LogisticRegression()).fit(x, frame.sex)
    steering = {
        "monotone": {"body_mass_g": "increasing"},
        "label": "male",
        "thresholds": {"body_mass_g": 250},
    }
    tree = tr.distill(pipeline, frame, "sex", max_leaf_nodes=8, **steering)
    assert {feature.name for feature in tree.features} == set(x)
    assert np.mean(tr.predict(tree, x) == pipeline.predict(x)) > 0.9
    assert not tr.monotone_violations(tree, "body_mass_g", "increasing", label="male")
    tests = (node.test for node in outline(tree).nodes if isinstance(node, tr.Split))
    assert {test.at % 250 for test in tests if test.feature == "body_mass_g"} == {0}


def test_a_teacher_with_a_cutoff_is_imitated_in_its_answers():
    data = {"x": [1] * 10 + [2] * 10, "y": ["good"] * 17 + ["bad"] * 3}
    teacher = tr.with_cutoff(tr.fit(data, "y", tr.Cart()), "bad", 0.2)
    assert tr.predict(tr.distill(teacher, data), {"x": [1, 2]}).tolist() == ["good", "bad"]


def test_the_learner_cross_validates_and_ignores_an_id():
    frame, target = table("iris")
    frame = frame.assign(id=[f"r{row}" for row in frame.index])
    assert tr.importances(tr.fit(frame, target, tr.Distilled(max_leaf_nodes=4)))["id"] == 0
    assert (
        np.mean(tr.cross_validate(frame, target, tr.Distilled(max_leaf_nodes=4), folds=2)["test_score"]) > 0.9
    )


@settings(max_examples=30)
@given(st.lists(st.integers(0, 9), min_size=15, max_size=15), st.integers(1, 8))
def test_the_best_subtree_is_the_best_of_all(losses, size):
    tree = tr.fit({"x": range(8)}, [0.0, 1, 4, 5, 20, 21, 24, 25.5], tr.Cart())
    children = outline(tree).children

    def every(node):
        left, right = children[node] or (None, None)
        return [[node]] + ([a + b for a in every(left) for b in every(right)] if left else [])

    def rank(ends):
        return sum(losses[node] for node in ends), len(ends)

    found = Subtrees.of(tree, np.array(losses, float), size).ends(size)
    assert rank(found) == min(rank(ends) for ends in every(0) if len(ends) <= size)


@pytest.mark.parametrize(
    ("teacher", "target", "message"),
    [
        ("forest", None, "must be a Tree, an Ensemble, a fitted estimator or a function"),
        (lambda rows: ["in"], None, "1 answers for 300 rows"),
        (
            lambda rows: corner(rows["a"], rows["a"]),
            "b",
            "teacher answers 'in', 'out' but the target holds 0",
        ),
    ],
)
def test_a_teacher_that_does_not_fit_is_refused(teacher, target, message):
    with pytest.raises(tr.TreeRulesError, match=message):
        tr.distill(teacher, grid(), target)


def test_a_regressor_with_few_answers_stays_a_regressor_and_reads_only_its_columns():
    x = pd.DataFrame(grid())
    teacher = DecisionTreeRegressor(max_depth=1).fit(x.to_numpy(), 10 * (x.a > 4))
    with pytest.raises(tr.TreeRulesError, match="reads 2 columns"):
        tr.distill(teacher, np.column_stack([x, x.index]))
    tree = tr.distill(teacher, np.column_stack([x, x.index]), ignore=["x2"])
    assert (tree.task, tree.n_leaves) == ("regression", 2)
    counted = tr.distill(teacher, x.to_numpy(), x.a.to_numpy(float))
    with pytest.warns(tr.TreeRulesWarning, match="distil again"):
        tr.prune(counted, 1e9)


def test_the_statistics_under_a_teacher_of_rates_are_of_rates():
    data = {"g": list("ab") * 20, "claims": [1, 8, 3, 12] * 10, "years": [10] * 40}
    tree = tr.distill(tr.fit(data, "claims", tr.Cart(), exposure="years"), data)
    assert tree.root.stats.mean == pytest.approx(0.6)


@pytest.mark.parametrize(("n_rows", "most"), [(100, 8), (250, 12)])
def test_a_picked_size_has_real_rows_for_its_rules(n_rows, most):
    rows = np.random.default_rng(0).normal(size=(n_rows, 4))
    assert tr.distill(lambda given: given.sum(1), rows).n_leaves == most
