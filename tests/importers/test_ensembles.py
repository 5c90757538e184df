"""Forests and boosted models have their source's raw scores, to the bit, and its labels."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
import xgboost
from lightgbm import LGBMRegressor
from sklearn import ensemble
from sklearn.linear_model import LinearRegression
from xgboost import XGBClassifier, XGBRegressor

import treerules as tr
from tests.support.boosted import TASKS, VARIANTS, imported, problem
from tests.support.imported import quick_and_slow
from treerules import from_lightgbm, from_xgboost, raw_score

SMALL = {"binary": "penguins_adelie", "multiclass": "penguins", "regression": "penguins_mass"}


@pytest.mark.parametrize(
    "variant", quick_and_slow(VARIANTS, ["forest", "lightgbm_rf", "xgboost_vector", "catboost"])
)
def test_every_variant(variant):
    case = imported(variant, SMALL[VARIANTS[variant].tasks[-1]], 5)
    assert (raw_score(case.model, case.data) == case.raw_scores(case.data)).all()
    if case.model.classes:
        assert tr.predict(case.model, case.data).tolist() == case.labels(case.data).tolist()
    else:
        np.testing.assert_allclose(tr.predict(case.model, case.data), case.labels(case.data), rtol=1e-6)


@pytest.mark.parametrize("name", quick_and_slow(["penguins", "penguins_adelie"], ["penguins_adelie"]))
@pytest.mark.parametrize("variant", ["forest", "gradient", "histogram", "lightgbm", "xgboost", "catboost"])
def test_classes_and_probabilities(variant, name):
    case = imported(variant, name, 5)
    assert case.model.classes == tuple(sorted(set(problem(name)[1])))
    assert tr.predict(case.model, case.data).tolist() == case.labels(case.data).tolist()
    shares = tr.predict_proba(case.model, case.data)
    tolerance = 2e-7 if variant == "xgboost" else 1e-15
    np.testing.assert_allclose(shares, case.source.predict_proba(case.data), rtol=0, atol=tolerance)
    assert tr.from_json(tr.to_json(case.model)) == case.model
    assert case.model.origin.learner.endswith("Classifier")
    assert (
        TASKS[name] == "multiclass" or variant == "forest" or case.model.trees[0].target.name == "raw score"
    )


def test_importances_are_the_forests():
    case = imported("forest", "penguins", 5)
    names = [name.partition("__")[2] for name in case.source[0].get_feature_names_out()]
    assert tr.importances(case.model) == pytest.approx(dict(zip(names, case.source[-1].feature_importances_)))


def column(*values):
    return np.array(values, float)[:, None]


def xgboost_stump(kind, x, y, **options):
    usual = {"n_estimators": 1, "max_depth": 1, "learning_rate": 1, "reg_lambda": 0, "min_child_weight": 0}
    return from_xgboost(kind(**usual, **options).fit(column(*x), y))


def lightgbm_stump(x, y):
    options = {"learning_rate": 1, "min_child_samples": 1, "min_data_in_bin": 1, "verbose": -1}
    return from_lightgbm(LGBMRegressor(n_estimators=1, num_leaves=2, **options).fit(column(*x), y))


def test_xgboost_narrows_its_input_before_it_compares():
    model = xgboost_stump(XGBRegressor, [0.05, 0.1], [0, 10], base_score=0)
    assert tr.predict(model, column(0.1, 0.099999999, 0.09999999)).tolist() == [10, 10, 0]


def test_a_value_on_the_threshold_goes_each_librarys_way():
    stump = ensemble.GradientBoostingRegressor(n_estimators=1, learning_rate=1).fit(column(2, 6), [0, 10])
    models = [tr.from_sklearn(stump), lightgbm_stump([2, 6], [0, 10])]
    models.append(xgboost_stump(XGBRegressor, [2, 4], [0, 10]))
    assert [tr.predict(model, column(4))[0] for model in models] == pytest.approx([0, 0, 10])


def test_lightgbm_takes_missing_for_zero_where_training_had_none():
    model = lightgbm_stump([-9, -8, -3, -2], [0, 0, 10, 10])
    assert tr.predict(model, column(np.nan, 0, -9)) == pytest.approx([10, 10, 0])


def test_xgboost_starts_from_the_base_score_that_it_estimated():
    model = xgboost_stump(XGBClassifier, [1, 2, 3, 4], [0, 0, 0, 1])
    # Before 3.0 it took one Newton step towards the mean.
    expected = [0.085655, 0.938097] if xgboost.__version__ < "3" else [0.080769, 0.947915]
    assert tr.predict_proba(model, column(1, 4))[:, 1] == pytest.approx(expected, abs=1e-6)


def test_gradient_boosting_adds_newton_steps_not_residuals():
    source = ensemble.GradientBoostingClassifier(n_estimators=1, learning_rate=1, max_depth=1)
    model = tr.from_sklearn(source.fit(column(1, 2, 3, 4), [0, 0, 1, 1]))
    assert tr.predict_proba(model, column(4))[0, 0] == pytest.approx(0.119203, abs=1e-6)


def test_a_forest_averages_probabilities_not_votes():
    forest = ensemble.RandomForestClassifier(3).fit(column(1, 1), ["a", "b"])
    for tree, weights in zip(forest.estimators_, [[3, 2], [3, 2], [1, 4]]):
        tree.fit(column(1, 1), [0, 1], sample_weight=weights)
    model = tr.from_sklearn(forest)
    assert [tree.root.value for tree in model.trees] == ["a", "a", "b"]
    assert tr.predict_proba(model, column(1))[0, 0] == pytest.approx(7 / 15)
    assert tr.predict(model, column(1)).tolist() == ["b"]


@pytest.mark.parametrize(
    ("variant", "last"),
    [("gradient", -math.ulp(0)), ("histogram", 0.0), ("catboost", 0.0), ("lightgbm", 1.2e-16)],
)
def test_a_raw_score_next_to_zero_has_the_sources_label(variant, last):
    model = imported(variant, "penguins_adelie", 5).model
    for raw, label in [(last, "Adelie"), (2 * last if last > 0 else math.nextafter(last, 1), "other")]:
        leaf = tr.Tree(tr.Leaf(raw), [], tr.Target("y", "regression"))
        fixed = type(model)([leaf], [], model.target, link="sigmoid", cutoff=model.cutoff)
        assert tr.predict(fixed, {"x": [0]}).tolist() == [label]


def test_histogram_boosting_stops_early_and_takes_strangers_for_missing():
    X, y = problem("penguins_mass")
    source = ensemble.HistGradientBoostingRegressor(learning_rate=0.9, early_stopping=True, random_state=0)
    before = pickle.dumps(source.fit(X, y))
    model = tr.from_sklearn(source)
    assert len(model.trees) == source.n_iter_ < 100
    rows = pd.concat([X, X.assign(species="new"), X.assign(species=np.nan)])
    assert (tr.predict(model, rows) == source.predict(rows)).all()
    assert pickle.dumps(source) == before


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: ensemble.RandomForestClassifier(), "RandomForestClassifier: it is not fitted"),
        (lambda: ensemble.HistGradientBoostingRegressor(), "HistGradientBoostingRegressor: it is not fitted"),
        (lambda: ensemble.ExtraTreesRegressor(2).fit(column(1, 2), [[1, 2], [3, 4]]), "it has 2 outputs"),
        (
            lambda: ensemble.GradientBoostingRegressor(init=LinearRegression()).fit(column(1, 2), [1, 2]),
            "a start of its own. Fit it with init=None",
        ),
    ],
)
def test_what_cannot_be_exact_is_refused(build, message):
    with pytest.raises(tr.TreeRulesError, match=message):
        tr.from_sklearn(build())
