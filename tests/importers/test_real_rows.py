"""An import equals its source on the rows that it was trained on, in their own types, or is refused."""

import contextlib
import warnings

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xgboost
from scipy import sparse
from sklearn import ensemble, preprocessing, tree
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, StandardScaler

import treerules as tr

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
NUMBERS = ["age", "debt", "term"]
FINALS = {
    "tree": lambda: tree.DecisionTreeClassifier(max_depth=6, random_state=0),
    "forest": lambda: ensemble.RandomForestClassifier(10, max_depth=6, random_state=0),
    "histogram": lambda: ensemble.HistGradientBoostingClassifier(max_iter=5),
    "lightgbm": lambda: lightgbm.LGBMClassifier(n_estimators=5, verbose=-1, n_jobs=1),
    "xgboost": lambda: xgboost.XGBClassifier(n_estimators=5, n_jobs=1),
}
STEPS = {
    "none": lambda: "passthrough",
    "standard": StandardScaler,
    "min-max": preprocessing.MinMaxScaler,
    "robust": preprocessing.RobustScaler,
    "log1p": lambda: FunctionTransformer(np.log1p),
    "sqrt, scaled": lambda: make_pipeline(FunctionTransformer(np.sqrt), preprocessing.MaxAbsScaler()),
    "power": preprocessing.PowerTransformer,
    "quantiles": lambda: preprocessing.QuantileTransformer(n_quantiles=20),
    "imputed, scaled": lambda: make_pipeline(SimpleImputer(), StandardScaler()),
    "bins": lambda: preprocessing.KBinsDiscretizer(4, encode="ordinal", strategy="uniform"),
}
ENCODERS = {
    "one-hot": lambda: OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    "ordinal": OrdinalEncoder,
    "imputed": lambda: make_pipeline(SimpleImputer(strategy="constant"), OneHotEncoder(sparse_output=False)),
}


def loans(dtype="float64", seed=0, n_rows=600):
    random = np.random.default_rng(seed)
    X = pd.DataFrame({name: random.integers(0, top, n_rows) for name, top in zip(NUMBERS, (70, 250, 12))})
    home = random.choice(["own", "rent", "other", None], n_rows)
    odds = (X.age - 35) / 15 + np.sin(X.debt / 20) + (home == "rent") - pd.isna(home)
    y = (odds + random.logistic(size=n_rows) > 0).astype(int)
    X = X.astype(dtype)
    if np.dtype(dtype).kind == "f":
        X["debt"] = (X.debt / 10).astype(dtype)
    return X.assign(home=pd.Series(home).fillna(np.nan)), y


def assert_equal_on(model, source, rows):
    dense = rows.toarray() if sparse.issparse(rows) else rows
    assert (tr.predict(model, dense) == source.predict(rows)).all()
    np.testing.assert_allclose(tr.predict_proba(model, dense), source.predict_proba(rows), atol=1e-6)


def drawn(seed):
    """A fitted pipeline and its training rows."""
    random = np.random.default_rng(seed)

    def pick(options):
        return list(options)[random.integers(len(options))]

    X, y = loans(pick(["float64", "float32", "float32", "int64", "int16", "uint8"]), seed)
    kind, step, final = pick(["pandas", "pandas", "polars", "array", "sparse"]), pick(STEPS), pick(FINALS)
    if "imputed" in step and X.debt.dtype.kind == "f":
        X.loc[X.index[::9], "debt"] = np.nan
    if kind == "sparse":
        final = (
            "forest" if final == "lightgbm" and X.debt.dtype.kind != "f" else final
        )  # it takes floats only
        rows, final = (
            sparse.csr_matrix(X[NUMBERS].fillna(0).to_numpy()),
            final.replace("histogram", "xgboost"),
        )
        prepare = pick([StandardScaler(with_mean=False), preprocessing.MaxAbsScaler(), "passthrough"])
    elif kind == "array":
        rows, prepare = X[NUMBERS].to_numpy(), STEPS[step]()
    else:
        rows = pl.from_pandas(X) if kind == "polars" else X
        prepare = make_column_transformer((STEPS[step](), NUMBERS), (ENCODERS[pick(ENCODERS)](), ["home"]))
    return make_pipeline(prepare, FINALS[final]()).fit(rows, y), rows


@pytest.mark.parametrize("seeds", [range(30), pytest.param(range(30, 200), marks=pytest.mark.slow)])
@pytest.mark.slow
def test_each_import_equals_its_source_or_is_refused(seeds):
    imported = 0
    for seed in seeds:
        with warnings.catch_warnings(action="ignore"):
            source, rows = drawn(seed)
            with contextlib.suppress(tr.TreeRulesError):
                assert_equal_on(tr.from_sklearn(source, data=rows), source, rows)
                imported += 1
            if not sparse.issparse(rows):  # a model keeps no trace of that
                with contextlib.suppress(tr.TreeRulesError):
                    assert_equal_on(tr.from_sklearn(source), source, rows)
    assert imported >= 0.9 * len(seeds)


@pytest.mark.parametrize("final", ["xgboost", "forest"])
@pytest.mark.parametrize(("dtype", "step"), [("float32", "standard"), ("uint8", "log1p")])
def test_narrow_types_are_followed_with_data_and_refused_without(dtype, step, final):
    X, y = loans(dtype)
    source = make_pipeline(STEPS[step](), FINALS[final]()).fit(X[NUMBERS], y)
    assert_equal_on(tr.from_sklearn(source, data=X.assign(y=y)), source, X[NUMBERS])
    with pytest.raises(tr.TreeRulesError, match=r"float32 or float64.*data="):
        tr.from_sklearn(source)


@pytest.mark.parametrize("final", ["tree", "forest", "histogram", "lightgbm"])
def test_thresholds_between_float64_values_need_no_data(final):
    X, y = loans()
    source = make_pipeline(StandardScaler(), FINALS[final]()).fit(X[NUMBERS], y)
    assert_equal_on(tr.from_sklearn(source), source, X[NUMBERS])


def test_nulls_that_the_steps_were_not_fitted_on_are_followed():
    X, y = loans()
    steps = make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore"))
    source = make_pipeline(steps, FINALS["tree"]()).fit(X[["home"]], y)
    rows = pl.from_pandas(X[["home"]])
    assert_equal_on(tr.from_sklearn(source, data=rows), source, rows)


def test_a_sparse_scaler_before_xgboost_imports():
    X, y = loans()
    encode = make_column_transformer((OneHotEncoder(), ["home"]), remainder="passthrough", sparse_threshold=1)
    source = make_pipeline(encode, StandardScaler(with_mean=False), FINALS["xgboost"]()).fit(X, y)
    assert_equal_on(tr.from_sklearn(source, data=X), source, X)


def test_the_users_rows_stay_as_they_are():
    X, y = loans()
    rows = X[NUMBERS].to_numpy(copy=True)
    source = make_pipeline(StandardScaler(copy=False), FINALS["tree"]()).fit(rows.copy(), y)
    tr.from_sklearn(source, data=rows)
    assert (rows == X[NUMBERS].to_numpy()).all()


def test_xgboost_on_a_sparse_matrix_takes_zero_for_missing():
    X, y = loans()
    rows = sparse.csr_matrix(X[NUMBERS].to_numpy())
    source = FINALS["xgboost"]().fit(rows, y)
    assert_equal_on(tr.from_xgboost(source, data=rows), source, rows)
    assert_equal_on(tr.from_xgboost(source, missing=0), source, rows)


def test_lightgbm_rounds_an_array_of_integers():
    random = np.random.default_rng(0)
    seconds = 1_700_000_000 + random.integers(0, 20_000, (3000, 1))
    source = FINALS["lightgbm"]().fit(seconds, np.sin(seconds[:, 0] / 900) + random.normal(size=3000) > 0)
    assert_equal_on(tr.from_lightgbm(source, data=seconds), source, seconds)
    with pytest.raises(tr.TreeRulesError, match=r"array of integers.*data="):
        tr.from_lightgbm(source)


def shops(seed=0, n_shops=3):
    random = np.random.default_rng(seed)
    X = pd.DataFrame({"shop": random.integers(n_shops, size=900), "area": random.choice(list("abcd"), 900)})
    y = (X.shop % 2 + (X.area == "c") + random.normal(size=900) / 3 > 0.7).astype(int)
    return X.astype({"area": "category"}), y


@pytest.mark.parametrize("unused", [[], ["never"]])
def test_levels_go_to_the_column_that_owns_them(unused):
    X, y = shops()
    X["area"] = X.area.cat.add_categories(unused)
    source = FINALS["lightgbm"]().fit(X, y, categorical_feature=["shop"])
    for data in (X, X.astype({"area": str})):
        assert_equal_on(tr.from_lightgbm(source, data=data), source, X)
    with pytest.raises(tr.TreeRulesError, match=r"which columns they are.*data="):
        tr.from_lightgbm(source)


def test_a_model_that_was_trained_on_keeps_the_codes_of_its_first_trees():
    X, y = shops(n_shops=6)
    rows, options = X[["shop"]].to_numpy(float), {"objective": "binary", "verbose": -1}
    first = lightgbm.train(options, lightgbm.Dataset(rows, y, categorical_feature=[0]), 3)
    few = rows[:, 0] < 2
    later = lightgbm.Dataset(rows[few], y[few], categorical_feature=[0])
    source = lightgbm.train(options, later, 3, init_model=first)
    assert (tr.raw_score(tr.from_lightgbm(source), rows) == source.predict(rows, raw_score=True)).all()


@pytest.mark.parametrize("names", [["age", "loan term", "term"], [0, 1, 2]])
@pytest.mark.parametrize("final", ["lightgbm", "forest", "xgboost"])
@pytest.mark.parametrize("has_data", [False, True])
def test_an_import_scores_its_own_training_frame(names, final, has_data):
    X, y = loans()
    X = X[NUMBERS].set_axis(names, axis=1)
    source = FINALS[final]().fit(X, y)
    assert_equal_on(tr.from_sklearn(source, data=X if has_data else None), source, X)


def test_classes_cannot_swap_the_sources_own():
    X, y = loans()
    source = FINALS["lightgbm"]().fit(X[NUMBERS], y.map({0: "no", 1: "yes"}))
    for swapped in (["yes", "no"], ["Yes", "No"], ["yes", "other"]):
        with pytest.raises(tr.TreeRulesError, match="another order than the model's own: 'no', 'yes'"):
            tr.from_lightgbm(source, classes=swapped)
    assert tr.from_lightgbm(source, classes=["stay", "leave"]).classes == ("stay", "leave")


@pytest.mark.parametrize("as_booster", [False, True])
def test_a_teacher_gets_its_columns_by_name(as_booster):
    X, _ = loans()
    X = X[NUMBERS].rename(columns={"age": "age in years"})
    source = lightgbm.LGBMRegressor(n_estimators=5, verbose=-1).fit(X, X["age in years"])
    student = tr.distill(source.booster_ if as_booster else source, X.iloc[:, ::-1], max_leaf_nodes=2)
    assert student.root.test.feature == "age in years"


def test_the_wrong_door_names_the_right_one():
    X, y = loans()
    with pytest.raises(tr.TreeRulesError, match="from_sklearn"):
        tr.from_lightgbm(make_pipeline(FINALS["lightgbm"]()).fit(X[NUMBERS], y))
    with pytest.raises(tr.TreeRulesError, match="from_xgboost"):
        tr.distill(FINALS["xgboost"]().fit(X[NUMBERS], y).get_booster(), X[NUMBERS])
