import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import AdaBoostClassifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

import treerules as tr
from tests.support.shared import table
from treerules.sklearn import ForestClassifier, ForestRegressor, TreeClassifier, TreeRegressor

FOLDS = KFold(3, shuffle=True, random_state=0)


def penguins(target="species"):
    frame = table("penguins")[0].dropna(subset=target)
    return frame.drop(columns=target), frame[target]


@pytest.mark.parametrize("estimator", [TreeClassifier(), TreeRegressor()], ids=repr)
def test_scikit_learns_checks(estimator):
    check_estimator(estimator, on_skip=None)
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.slow
@pytest.mark.parametrize("estimator", [ForestClassifier(n_trees=8), ForestRegressor(n_trees=8)], ids=repr)
def test_forests_pass_all_checks_but_that_a_weight_repeats_a_row(estimator):
    results = check_estimator(estimator, on_skip=None, on_fail=None)
    failed = {result["check_name"] for result in results if result["status"] == "failed"}
    assert failed <= {
        "check_sample_weight_equivalence_on_dense_data"
    }  # as scikit-learn's own: rows are drawn


def test_a_forest_estimator_holds_the_ensemble_of_its_seed():
    frame, target = table("penguins")
    estimator = ForestClassifier(n_trees=3, random_state=7).fit(frame.drop(columns=target), frame[target])
    assert estimator.ensemble_ == tr.fit(frame, target, tr.Forest(n_trees=3, seed=7))
    assert estimator.oob_score_ == estimator.ensemble_.origin.out_of_bag_score > 0.8


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", ["id3", "c45"])
def test_the_other_algorithms_pass_all_checks_but_that_of_class_weight(algorithm):
    results = check_estimator(TreeClassifier(algorithm=algorithm), on_skip=None, on_fail=None)
    [failed] = [result for result in results if result["status"] == "failed"]
    assert "does not take class_weight" in str(failed["exception"])


@pytest.mark.parametrize(
    ("options", "learner"),
    [
        ({}, tr.Cart()),
        ({"criterion": "entropy", "max_depth": 2}, tr.Cart(criterion="entropy", max_depth=2)),
        ({"ccp_alpha": "cv", "max_bins": 8}, tr.Cart(ccp_alpha="cv", max_bins=8)),
        ({"class_weight": "balanced", "random_state": 1}, tr.Cart(class_weight="balanced")),
        ({"class_weight": {"Gentoo": 9}}, tr.Cart(class_weight={"Gentoo": 9})),
        ({"algorithm": "id3", "max_depth": 2, "criterion": "entropy"}, tr.Id3(max_depth=2)),
        ({"algorithm": "c45"}, tr.C45()),
        (
            {"algorithm": "c45", "min_samples_leaf": 1, "prune": False},
            tr.C45(min_samples_leaf=1, prune=False),
        ),
    ],
)
def test_the_classifier_holds_the_tree_of_fit(options, learner):
    X, y = penguins()
    model, tree = TreeClassifier(**options).fit(X, y), tr.fit(X, y, learner)
    assert model.tree_ == tree
    assert model.predict(X).tolist() == tr.predict(tree, X).tolist()
    assert model.predict_proba(X).tolist() == tr.predict_proba(tree, X).tolist()
    assert dict(zip(model.feature_names_in_, model.feature_importances_)) == tr.importances(tree)


@pytest.mark.parametrize(
    "options",
    [
        {"max_depth": 3},
        {"min_samples_split": 0.3},
        {"min_samples_leaf": 25},
        {"min_weight_fraction_leaf": 0.08},
        {"max_leaf_nodes": 6},
        {"min_impurity_decrease": 0.01},
        {"ccp_alpha": 0.01},
    ],
    ids=str,
)
@pytest.mark.parametrize(
    ("ours", "theirs"), [(TreeClassifier, DecisionTreeClassifier), (TreeRegressor, DecisionTreeRegressor)]
)
def test_parameters_mean_what_they_do_in_scikit_learn(ours, theirs, options):
    random = np.random.default_rng(0)
    X, weights = random.normal(size=(300, 3)).astype(np.float32), random.random(300)
    y = X.sum(1, dtype=float) + random.normal(size=300)
    y = y > 0 if ours is TreeClassifier else y
    expected = theirs(**options, random_state=0).fit(X, y, weights).predict(X)
    assert ours(**options).fit(X, y, weights).predict(X) == pytest.approx(expected)


def test_a_search_over_algorithms_on_a_raw_frame():
    X, y = penguins()
    grids = [{"max_depth": [1, 4]}, {"algorithm": ["c45"], "confidence": [0.1]}, {"algorithm": ["id3"]}]
    search = GridSearchCV(TreeClassifier(), grids, cv=FOLDS, scoring="roc_auc_ovr", error_score="raise")
    assert search.fit(X, y).best_score_ > 0.95
    assert search.best_params_ != {"max_depth": 1}
    assert tr.predict(search.best_estimator_.tree_, X).tolist() == search.predict(X).tolist()


def test_cross_validation_of_a_pipeline_on_a_raw_frame():
    X, y = penguins("body_mass_g")
    drop = make_column_transformer(("drop", ["island"]), remainder="passthrough")
    for output in ("default", "pandas"):  # an array of objects, then a frame
        model = make_pipeline(drop.set_output(transform=output), TreeRegressor(max_depth=3))
        scores = cross_val_score(model, X, y, cv=FOLDS, error_score="raise")
        for score, (train, test) in zip(scores, FOLDS.split(X)):
            tree = tr.fit(X.iloc[train], y.iloc[train], tr.Cart(max_depth=3), ignore=["island"])
            errors = tr.predict(tree, X.iloc[test]) - y.iloc[test]
            assert score == pytest.approx(1 - (errors**2).mean() / y.iloc[test].var(ddof=0))


def test_boosting_improves_on_a_stump():
    X, y = penguins("sex")
    X, stump = X.select_dtypes("number"), TreeClassifier(max_depth=1)
    boosted = AdaBoostClassifier(stump, n_estimators=10, random_state=0).fit(X, y)
    assert boosted.score(X, y) > stump.fit(X, y).score(X, y) + 0.1


COLUMNS = {
    "home": ["rent", None, "owner", "owner"],
    "day": [dt.date(2024, 3, 11)] * 3 + [dt.date(2024, 3, 12)],
    "pay": [1.5, 1.5, None, None],
}


@pytest.mark.parametrize(
    "X",
    [pd.DataFrame(COLUMNS), pl.DataFrame(COLUMNS), pa.table(COLUMNS), list(zip(*COLUMNS.values()))],
    ids=["pandas", "polars", "pyarrow", "rows"],
)
def test_text_dates_and_missing_values_need_no_preparation(X):
    model = TreeClassifier().fit(X, [30, 10, 20, 40])
    assert model.predict(X).tolist() == [30, 10, 20, 40]
    assert [feature.kind for feature in model.tree_.features] == ["categorical", "date", "numeric"]


def test_columns_can_be_declared_categorical_or_ordered():
    X = pd.DataFrame({"zip": [10, 20, 30], "size": ["S", "L", "M"]})
    model = TreeRegressor(categorical=["zip"], ordered={"size": ["S", "M", "L"]}).fit(X, [1, 5, 1])
    assert [feature.kind for feature in model.tree_.features] == ["categorical", "ordered"]


def test_the_estimator_settles_the_task():
    X = np.arange(30).reshape(-1, 1)
    assert TreeClassifier().fit(np.r_[X, X], np.r_[:30, :30]).tree_.task == "classification"
    assert TreeRegressor(max_depth=1).fit(X[:3], [0, 1, 9]).predict(X[:1]) == [0.5]


def test_a_class_without_weight_keeps_its_column():
    model = TreeClassifier(class_weight={"a": 2, "b": 3, "c": 1, "absent": 5})
    model.fit([[1], [2], [3]], ["a", "b", "c"], sample_weight=[1, 0, 1])
    assert model.classes_.tolist() == ["a", "b", "c"]
    assert model.predict_proba([[1], [3]]).tolist() == [[1, 0, 0], [0, 0, 1]]


def test_fitting_again_leaves_the_first_tree_as_it_was():
    model = TreeClassifier()
    with pytest.raises(NotFittedError):
        model.predict([[1]])
    first = model.fit([[1], [2]], ["a", "b"]).tree_
    model.fit([[1], [2]], ["b", "a"])
    assert (tr.predict(first, [[1]]), model.predict([[1]])) == (["a"], ["b"])


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (TreeClassifier(algorithm="c50"), [0, 1], "algorithm cannot be 'c50'"),
        (TreeClassifier(algorithm="c45", max_depth=3), [0, 1], "'c45' does not take max_depth=3"),
        (TreeClassifier(confidence=0.1), [0, 1], "'cart' does not take confidence=0.1"),
        (TreeClassifier(max_depth=0), [0, 1], "max_depth must be"),
        (TreeClassifier(), pd.Series(["a", None], name="Status"), "'Status' is missing in 1 of 2 rows"),
        (TreeClassifier(), [0, 1, 1], "2 rows but target has 3"),
        (TreeRegressor(algorithm="id3"), [0, 1], "algorithm for regression cannot be 'id3'"),
        (
            TreeRegressor(criterion="absolute_error"),
            [0, 1],
            "criterion for regression cannot be 'absolute_error'",
        ),
        (TreeRegressor(), ["a", "b"], "Regression needs numbers"),
    ],
)
def test_bad_options_and_targets_are_named(model, y, message):
    with pytest.raises(tr.TreeRulesError, match=message):
        model.fit([[1], [2]], y)
