import math
import pickle
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse
from sklearn.ensemble import AdaBoostClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier

import treerules as tr
from tests.support.imported import assert_agrees, assert_answers, through_duckdb, through_sqlite
from tests.support.shared import table
from treerules.sklearn import TreeClassifier


def column(*values):
    return pd.DataFrame({"x": np.array(values, dtype=float)})


def fitted(values, labels, **options):
    return DecisionTreeClassifier(random_state=0, **options).fit(column(*values), list(labels))


def assert_both_answer(model, values, labels):
    assert model.predict(column(*values)).tolist() == list(labels)
    assert_answers(tr.from_sklearn(model), column(*values), list(labels), (through_sqlite, through_duckdb))


@pytest.fixture
def penguins():
    frame, target = table("penguins")
    return frame.select_dtypes("number"), frame[target]


def test_input_is_narrowed_to_float32_before_it_is_compared():
    model = fitted([0.1, 0.2], "ab")
    assert model.tree_.threshold[0] == 0.15000000223517418
    assert_both_answer(model, [0.15], "b")


def test_the_answer_flips_between_the_same_two_floats():
    last = 1.5 + 2**-24
    assert_both_answer(fitted([1, 2], "ab"), [last, math.nextafter(last, 2)], "ab")


@pytest.mark.parametrize(("labels", "answer"), [("aaab", "a"), ("abbb", "b")])
def test_missing_keeps_its_route_though_training_had_none(labels, answer):
    assert_both_answer(fitted([1, 2, 3, 4], labels), [np.nan], answer)


def test_a_split_on_missingness_alone_reads_as_one():
    model = fitted([1, 2, 3, np.nan, np.nan], "aaabb")
    assert_both_answer(model, [-3e38, 3e38, np.nan], "aab")
    assert "x is missing" in str(tr.from_sklearn(model))


def test_numbers_too_large_for_float32_go_where_the_largest_does():
    model = fitted([1, 2, 3], "abc")
    with pytest.raises(ValueError, match="too large"), np.errstate(over="ignore"):
        model.predict(column(1e39))
    assert_answers(tr.from_sklearn(model), column(-np.inf, -1e39, 1e39, np.inf), list("aacc"))


def test_nodes_hold_weights_not_fractions():
    left = tr.from_sklearn(fitted([1, 1, 1, 1, 2, 2], "abbbaa")).root.children[0]
    assert left == tr.Leaf("b", tr.ClassStats([1, 3]))


@pytest.mark.parametrize("class_weight", [None, "balanced", {"Adelie": 0.3, "Gentoo": 7}])
def test_weights_are_those_of_the_rows_before_class_weight(penguins, class_weight):
    X, y = penguins[0].fillna(0), penguins[1]
    model = DecisionTreeClassifier(max_depth=4, class_weight=class_weight, random_state=0).fit(X, y)
    tree = tr.from_sklearn(model)
    counts = pd.crosstab(tr.rule_id(tree, X), y)
    assert [rule.support for rule in tr.rules(tree)] == counts.sum(axis=1).tolist()
    assert tree.root.stats.weights == tuple(counts.sum())
    assert_agrees(tree, model, X)


@pytest.mark.parametrize("class_weight", [None, "balanced", {"Adelie": 0}])
@pytest.mark.parametrize("max_depth", [1, 4])
def test_probabilities_survive_sample_weights(penguins, class_weight, max_depth):
    X, y = penguins
    model = DecisionTreeClassifier(max_depth=max_depth, class_weight=class_weight, random_state=0)
    model.fit(X, y, sample_weight=np.random.default_rng(0).random(len(y)))
    assert_agrees(tr.from_sklearn(model), model, X)


def test_regression_nodes_hold_weight_mean_and_squared_error():
    model = DecisionTreeRegressor(max_depth=1).fit(column(1, 2, 8, 9), [1, 3, 10, 14], [1, 1, 3, 1])
    left, right = tr.from_sklearn(model).root.children
    assert (left.stats, right.stats) == (tr.ValueStats(2, 2, 2), tr.ValueStats(4, 11, 12))


@pytest.mark.parametrize("criterion", ["absolute_error", "poisson"])
def test_criteria_without_a_squared_error_import_without_statistics(penguins, criterion):
    X = penguins[0].dropna()
    y = X.pop("body_mass_g")
    model = DecisionTreeRegressor(criterion=criterion, max_depth=3, random_state=0).fit(X, y)
    tree = tr.from_sklearn(model)
    assert_agrees(tree, model, X)
    assert tree.root.stats is None
    assert tr.recount(tree, X, target=y).root.stats.weight == len(y)


@pytest.mark.parametrize("criterion", ["gini", "entropy", "log_loss"])
def test_importances_are_scikit_learns(penguins, criterion):
    model = DecisionTreeClassifier(criterion=criterion, class_weight="balanced", random_state=0)
    shares = tr.importances(tr.from_sklearn(model.fit(*penguins)))
    assert shares == pytest.approx(dict(zip(model.feature_names_in_, model.feature_importances_)))


@pytest.mark.parametrize("labels", [[30, 10, 20], [True, False, True], [3.0, 1.0, 2.0], ["it's", "é", ""]])
def test_labels_keep_their_type(labels):
    tree = tr.from_sklearn(fitted([1, 2, 3], labels))
    assert_answers(tree, column(1, 2, 3), labels)
    assert {type(label) for label in tree.classes} == {type(labels[0])}


def test_names_come_from_the_model_or_from_the_caller():
    rows, labels = [[0, 1], [0, 2]], ["a", "b"]
    named = DecisionTreeClassifier().fit(pd.DataFrame(rows, columns=["u", "v"]), labels)
    unnamed = DecisionTreeClassifier().fit(rows, labels)
    assert [feature.name for feature in tr.from_sklearn(unnamed).features] == ["x0", "x1"]
    assert tr.from_sklearn(unnamed, feature_names=["u", "v"]) == tr.from_sklearn(named)
    assert tr.from_sklearn(named, target_name="Status").target.name == "Status"
    frame = pd.DataFrame(rows)
    assert tr.predict(tr.from_sklearn(unnamed, feature_names=frame.columns), frame).tolist() == labels
    for model, names, message in [
        (named, ["p", "q"], "has its own"),
        (unnamed, ["u"], "1 names but the model reads 2"),
        (unnamed, ["u", "u"], "'u' twice"),
    ]:
        with pytest.raises(tr.TreeRulesError, match=message):
            tr.from_sklearn(model, feature_names=names)


def test_a_single_leaf():
    assert tr.from_sklearn(fitted([1, 2], "aa")).root == tr.Leaf("a", tr.ClassStats([2]))


def test_a_tree_deeper_than_the_recursion_limit():
    X, y = column(*range(1500)), np.arange(1500) % 2
    tree = tr.from_sklearn(DecisionTreeClassifier().fit(X, y))
    assert tree.depth == 1499
    assert_answers(tree, X, y.tolist())


@pytest.mark.parametrize(
    "model",
    [
        DecisionTreeClassifier(max_leaf_nodes=9, random_state=0),  # numbers its nodes best first
        DecisionTreeClassifier(ccp_alpha=0.01, random_state=0),
        DecisionTreeClassifier(monotonic_cst=[1, -1, 0, 1], random_state=0),
        ExtraTreeClassifier(random_state=0),
        GridSearchCV(DecisionTreeClassifier(random_state=0), {"max_depth": [1, 3]}, cv=2),
        RandomizedSearchCV(DecisionTreeClassifier(random_state=0), {"max_depth": [2]}, n_iter=1, cv=2),
    ],
    ids=["best first", "pruned", "monotonic", "random", "grid search", "random search"],
)
def test_every_way_to_get_one_tree(penguins, model):
    X, y = penguins[0].fillna(0), penguins[1] == "Chinstrap"
    tree = tr.from_sklearn(model.fit(X, y))
    assert_agrees(tree, model, X)
    assert tr.from_sklearn(FrozenEstimator(model)) == tree
    assert tr.from_json(tr.to_json(tree)) == pickle.loads(pickle.dumps(tree)) == tree


def test_a_tree_fitted_on_a_sparse_matrix():
    matrix = sparse.random(60, 5, density=0.4, format="csr", random_state=0)
    model = DecisionTreeRegressor(random_state=0).fit(matrix, np.arange(60))
    assert tr.predict(tr.from_sklearn(model), matrix.toarray()).tolist() == model.predict(matrix).tolist()


class Contrary(DecisionTreeClassifier):
    def predict(self, X):
        return 1 - super().predict(X)


X4, Y4 = [[1], [2], [3], [4]], [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: AdaBoostClassifier().fit(X4, Y4), "AdaBoostClassifier: it is not a single"),
        (lambda: DecisionTreeRegressor().fit(X4, np.c_[Y4, Y4]), "DecisionTreeRegressor: it has 2 outputs"),
        (lambda: DecisionTreeClassifier(), "DecisionTreeClassifier: it is not fitted"),
        (lambda: DecisionTreeClassifier, "the class DecisionTreeClassifier"),
        (lambda: GridSearchCV(DecisionTreeClassifier(), {}), "GridSearchCV: it is not fitted"),
        (lambda: GridSearchCV(DecisionTreeClassifier(), {}, cv=2, refit=False).fit(X4, Y4), "refit=False"),
        (lambda: Contrary().fit(X4, Y4), "Contrary: it overrides predict"),
        (lambda: TreeClassifier().fit(X4, Y4), "TreeClassifier: its tree_ is a Tree already"),
        (lambda: "model.pkl", "str: it is not a single"),
        (lambda: None, "NoneType: it is not a single"),
    ],
)
def test_other_models_are_refused_by_name(build, message):
    with pytest.raises(tr.TreeRulesError, match=message):
        tr.from_sklearn(build())


def test_scikit_learn_is_needed_only_on_use():
    script = """
import sys
import treerules, treerules.sklearn
convert = treerules.from_sklearn
assert "sklearn" not in sys.modules and "scipy" not in sys.modules
sys.modules["sklearn"] = None
for use in (lambda: convert(None), lambda: treerules.sklearn.TreeRegressor):
    try:
        use()
    except ImportError as error:
        print(error)
"""
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert printed.stdout.splitlines() == [
        f"{name} needs scikit-learn. Install it: pip install scikit-learn"
        for name in ("from_sklearn", "TreeRegressor")
    ]


@pytest.mark.parametrize(("labels", "answer"), [("aaab", "a"), ("abbb", "b")])
def test_nan_that_sparse_input_may_not_hold_follows_the_stored_route(labels, answer):
    model = DecisionTreeClassifier().fit(sparse.csr_matrix([[1], [2], [3], [4]]), list(labels))
    with pytest.raises(ValueError, match="NaN"):
        model.predict(sparse.csr_matrix([[np.nan]]))
    assert tr.predict(tr.from_sklearn(model), [[np.nan]]).tolist() == [answer]


def test_a_monotone_classifier_has_the_models_probabilities_and_no_counts(penguins):
    X, y = penguins[0].fillna(0), penguins[1] == "Chinstrap"
    model = DecisionTreeClassifier(monotonic_cst=[1, -1, 0, 1], random_state=0).fit(X, y)
    tree = tr.from_sklearn(model)
    assert (tr.predict_proba(tree, X) == model.predict_proba(X)).all()
    assert not re.search(r"\d of \d", str(tree))
    assert tr.recount(tree, X, target=y).root.stats.weight == len(y)


def test_a_monotone_regressor_has_no_means_that_were_clipped(penguins):
    X = penguins[0].dropna()
    y = X.pop("body_mass_g")
    model = DecisionTreeRegressor(monotonic_cst=[1, -1, 1], random_state=0).fit(X, y)
    tree = tr.from_sklearn(model)
    assert tree.root.stats is None
    assert_agrees(tree, model, X)


def test_the_origin_names_the_source():
    origin = tr.from_sklearn(fitted([1, 2], "ab")).origin
    assert str(origin) == f"DecisionTreeClassifier from scikit-learn {sklearn.__version__}"
