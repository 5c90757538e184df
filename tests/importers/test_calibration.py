"""What scikit-learn puts after the trees: a calibration, or the way back from a transformed target."""

import numpy as np
import pytest
from sklearn import preprocessing
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import treerules as tr
from tests.support.boosted import VARIANTS, problem
from tests.support.imported import quick_and_slow

# Temperature scaling came with scikit-learn 1.8.
METHODS = sorted(CalibratedClassifierCV._parameter_constraints["method"][0].options)
ROWS = np.random.default_rng(0).normal(size=(300, 2))
LABELS = np.where(ROWS.sum(1) > np.random.default_rng(1).normal(size=300), "yes", "no")


def assert_same(source, X, tolerance=1e-9):
    model = tr.from_sklearn(source, data=X)
    assert tr.predict(model, X).tolist() == source.predict(X).tolist()
    np.testing.assert_allclose(tr.predict_proba(model, X), source.predict_proba(X), atol=tolerance)
    return model


@pytest.mark.parametrize("ensemble", [False, True])
@pytest.mark.parametrize("method", METHODS)
def test_a_calibrated_tree(method, ensemble):
    source = CalibratedClassifierCV(
        DecisionTreeClassifier(max_depth=3), method=method, ensemble=ensemble, cv=2
    )
    assert assert_same(source.fit(ROWS, LABELS), ROWS).has_folds == ensemble


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("variant", ["forest", "histogram", "lightgbm", "xgboost"])
def test_folds_of_each_library(variant, method):
    X, y = problem("credit_data")
    source = CalibratedClassifierCV(VARIANTS[variant].make(True, 4), method=method, cv=2)
    assert_same(source.fit(X[:1500], y[:1500] == "bad"), X, 1e-4 if variant == "xgboost" else 1e-9)


@pytest.mark.slow
def test_each_fold_of_catboost_keeps_its_own_category_statistics():
    X, y = problem("credit_data")
    X = X[["Home", "Job", "Seniority"]][:900].dropna()
    inner = VARIANTS["catboost"].make(True, 8).set_params(one_hot_max_size=2, cat_features=("Home", "Job"))
    model = assert_same(CalibratedClassifierCV(inner, cv=2).fit(X, y[X.index]), X)
    assert any(each.lookup and each.name.endswith("in fold 1") for each in model.features)


@pytest.mark.slow
def test_a_frozen_model_keeps_its_raw_score_and_runs_in_sql():
    X, y = problem("adult")
    inner = VARIANTS["lightgbm"].make(True, 5).fit(X[:2000], y[:2000])
    source = CalibratedClassifierCV(FrozenEstimator(inner), method="isotonic").fit(X[2000:4000], y[2000:4000])
    model = assert_same(source, X)
    assert (tr.raw_score(model, X) == inner.predict(X, raw_score=True)).all()
    assert tr.verify(model).ok


@pytest.mark.parametrize("ensemble", [False, True])
def test_inside_a_pipeline_and_under_a_threshold(ensemble):
    inner = CalibratedClassifierCV(HistGradientBoostingClassifier(max_iter=2), cv=2, ensemble=ensemble)
    pipeline = make_pipeline(preprocessing.StandardScaler(), inner)
    source = FixedThresholdClassifier(
        pipeline, threshold=0.3, pos_label="no", response_method="predict_proba"
    )
    assert_same(source.fit(ROWS, LABELS), ROWS)


def test_a_calibration_that_turns_the_order_round():
    inner = FrozenEstimator(DecisionTreeClassifier(max_depth=2).fit(-ROWS, LABELS))
    assert assert_same(CalibratedClassifierCV(inner).fit(ROWS, LABELS), ROWS).cutoff.label == "no"


def test_three_classes_are_refused_by_name():
    source = CalibratedClassifierCV(DecisionTreeClassifier(), cv=2).fit(ROWS, np.arange(300) % 3)
    with pytest.raises(tr.TreeRulesError, match="CalibratedClassifierCV: it has 3 classes"):
        tr.from_sklearn(source)


TARGETS = {
    "log": {"func": np.log, "inverse_func": np.exp},
    "log1p": {"func": np.log1p, "inverse_func": np.expm1},
    "log10": {"func": np.log10, "inverse_func": lambda y: 10**y},
    "sqrt": {"func": np.sqrt, "inverse_func": np.square},
    "standard": {"transformer": preprocessing.StandardScaler()},
    "robust": {"transformer": preprocessing.RobustScaler(with_centering=False)},
    "both": {
        "transformer": make_pipeline(
            preprocessing.FunctionTransformer(np.log, np.exp), preprocessing.MinMaxScaler()
        )
    },
}


@pytest.mark.parametrize("name", quick_and_slow(TARGETS, ["log1p", "both"]))
def test_a_transformed_target_around_an_ensemble(name):
    y = np.exp(ROWS.sum(1))
    source = TransformedTargetRegressor(VARIANTS["histogram"].make(False, 3), **TARGETS[name]).fit(ROWS, y)
    np.testing.assert_allclose(tr.predict(tr.from_sklearn(source), ROWS), source.predict(ROWS), rtol=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize(("variant", "tolerance"), [("forest", 1e-12), ("xgboost_exact", 1e-6)])
def test_house_prices_on_a_log_scale(variant, tolerance):
    X, y = problem("ames")
    source = TransformedTargetRegressor(VARIANTS[variant].make(False, 3), **TARGETS["log"]).fit(X, y)
    np.testing.assert_allclose(
        tr.predict(tr.from_sklearn(source, data=X), X), source.predict(X), rtol=tolerance
    )


@pytest.mark.filterwarnings("ignore:The provided functions")
def test_an_inverse_that_does_not_undo_its_function_is_refused():
    source = TransformedTargetRegressor(
        VARIANTS["histogram"].make(False, 2), func=np.log, inverse_func=lambda y: 1.1 * np.exp(y)
    )
    with pytest.raises(tr.TreeRulesError, match="its prediction is"):
        tr.from_sklearn(source.fit(ROWS, np.exp(ROWS[:, 0])))
