import json

import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import treerules as tr
from tests.support.boosted import VARIANTS, imported, problem
from tests.support.imported import quick_and_slow
from treerules import from_xgboost, raw_score
from treerules.importers.xgboost import ubjson

VERSION = tuple(map(int, xgboost.__version__.split(".")[:2]))


def regressor(rounds=4, **options):
    return VARIANTS["xgboost"].make(False, rounds).set_params(**options)


def numbers():
    X, y = problem("penguins_mass")
    return X.select_dtypes("number"), y


def margins(booster, rows, **options):
    return booster.predict(xgboost.DMatrix(rows, enable_categorical=True, **options), output_margin=True)


def saved(source, folder, suffix=".json"):
    source.save_model(path := folder / f"model{suffix}")
    return path


@pytest.mark.parametrize("suffix", [".json", ".ubj"])
@pytest.mark.parametrize(
    "name", quick_and_slow(["penguins", "penguins_adelie", "penguins_mass"], ["penguins_adelie"])
)
def test_a_booster_and_its_file_give_the_estimators_model(name, suffix, tmp_path):
    case = imported("xgboost", name, 5)
    options = {"classes": case.model.classes or None, "data": case.data if VERSION < (3, 1) else None}
    path = saved(case.source, tmp_path, suffix)
    assert from_xgboost(case.source.get_booster(), **options) == from_xgboost(path, **options) == case.model


def test_binary_json_holds_what_json_does():
    booster = imported("xgboost", "penguins", 5).source.get_booster()
    binary = json.dumps(ubjson.loads(booster.save_raw("ubj")), default=np.ndarray.tolist)
    assert json.loads(binary, parse_float=np.float32) == json.loads(
        booster.save_raw("json"), parse_float=np.float32
    )


def test_a_boosters_file_that_stopped_early_asks_which_trees_count(tmp_path):
    X, y = numbers()
    source = regressor(50, learning_rate=0.9, early_stopping_rounds=3, num_parallel_tree=2)
    booster = source.fit(X[::2], y[::2], eval_set=[(X[1::2], y[1::2])], verbose=False).get_booster()
    with pytest.raises(tr.TreeRulesError, match="iterations="):
        from_xgboost(saved(booster, tmp_path))
    whole = from_xgboost(saved(booster, tmp_path), iterations="all")
    assert (raw_score(whole, X) == margins(booster, X)).all()
    best = from_xgboost(saved(booster, tmp_path), iterations="best")
    for model in (from_xgboost(source), from_xgboost(saved(source, tmp_path)), best):
        assert len(model.trees) == 2 * (source.best_iteration + 1) < 2 * booster.num_boosted_rounds()
        assert (raw_score(model, X) == source.predict(X)).all()
    assert (raw_score(from_xgboost(booster), X) == margins(booster, X)).all()


@pytest.mark.filterwarnings("ignore:.*deprecated")
def test_dart_answers_as_the_estimator_or_the_booster_that_was_saved(tmp_path):
    X, y = numbers()
    source = regressor(8, booster="dart", rate_drop=0.5).fit(X, y)
    booster = source.get_booster()
    for given, expected in [(source, source.predict(X)), (booster, margins(booster, X))]:
        for model in (from_xgboost(given), from_xgboost(saved(given, tmp_path))):
            assert (raw_score(model, X) == expected).all()


def test_the_start_has_the_bits_of_the_c_librarys_log(tmp_path):
    X, y = np.array([[0.0], [1.0]]), [0, 1]
    for objective in ("binary:logistic", "count:poisson", "binary:logitraw"):
        for base in np.random.default_rng(0).random(4):
            options = {"objective": objective, "base_score": base, "eta": 0, "nthread": 1}
            booster = xgboost.train(options, xgboost.DMatrix(X, y), 1)
            assert from_xgboost(saved(booster, tmp_path)).start == (margins(booster, X)[0],)


def test_a_number_for_missing_is_lost_on_saving(tmp_path):
    X, y = numbers()
    X = X.iloc[:, :2]
    X = X.mask(np.random.default_rng(0).random(X.shape) < 0.3, -999.1)
    source = regressor(missing=-999.1).fit(X, y)
    rows = pd.concat([X, X.replace(-999.1, -999.10001), X.replace(-999.1, -999.2), X.replace(-999.1, np.nan)])
    for given in (saved(source, tmp_path), source.get_booster()):
        assert from_xgboost(given, missing=-999.1) == from_xgboost(source)
    assert (tr.predict(from_xgboost(source), rows) == source.predict(rows)).all()


def test_a_zero_in_a_sparse_matrix_is_missing():
    X, y = problem("penguins_mass")
    X["bill_depth_mm"] = (X["bill_depth_mm"] - 17).round()
    encode = make_column_transformer(
        (OneHotEncoder(), ["island", "species", "sex"]),
        ("passthrough", ["bill_depth_mm"]),
        sparse_threshold=1,
    )
    source = make_pipeline(encode, regressor()).fit(X, y)
    assert (tr.predict(tr.from_sklearn(source), X) == source.predict(X)).all()


@pytest.mark.parametrize("levels", [["zoo", "café", "naïve"], [30, 10, 20], np.array([3, 1, 2], np.int8)])
def test_categories_keep_their_names_and_types(levels, tmp_path):
    X, y = problem("penguins_mass")
    X["species"] = X["species"].cat.rename_categories(levels)
    source = regressor().fit(X, y)
    for given in (source, path := saved(source, tmp_path)):
        model = from_xgboost(given, data=X)
        assert model.features[-1].levels == tuple(levels)
        assert (tr.predict(model, X) == source.predict(X)).all()
    if ((3, 4) if "café" in levels else (3, 1)) > VERSION:
        with pytest.raises(tr.TreeRulesError, match=r"'(species|island)'\. Give the table .* as data="):
            from_xgboost(path)
    else:
        assert from_xgboost(path) == model


def test_a_file_from_before_category_names_takes_them_from_data(tmp_path):
    case = imported("xgboost", "penguins_mass", 5)
    document = json.loads((path := saved(case.source, tmp_path)).read_text())
    document["version"] = [2, 1, 0]
    document["learner"]["gradient_booster"]["model"].pop("cats", None)
    path.write_text(json.dumps(document, indent=1))
    with pytest.raises(tr.TreeRulesError, match="keeps no names for the categories of 'island'"):
        from_xgboost(path)
    assert from_xgboost(path, data=case.data.to_dict("list")) == case.model


def test_codes_in_an_array_are_the_categories():
    X, y = problem("penguins_mass")
    codes = np.c_[X["species"].cat.codes, X["bill_depth_mm"]]
    source = regressor(feature_types=["c", "q"], max_cat_to_onehot=1).fit(codes, y)
    rows = np.vstack([codes, [[7, 15], [-1, 15], [np.nan, 15]]])
    assert (tr.predict(from_xgboost(source, data=codes), rows) == source.predict(rows)).all()


@pytest.mark.filterwarnings("ignore::UserWarning:xgboost", "ignore::FutureWarning")
@pytest.mark.parametrize(
    ("build", "options", "message"),
    [
        (lambda X, y: xgboost.XGBRegressor(booster="gblinear").fit(X, y), {}, "booster='gbtree'"),
        (lambda X, y: regressor().fit(X, np.c_[y, y]), {}, "it has 2 outputs"),
        (lambda X, y: xgboost.XGBClassifier(objective="binary:hinge").fit(X, y > 4000), {}, "'binary:hinge'"),
        (lambda X, y: regressor(), {}, "XGBRegressor: it is not fitted"),
        (lambda X, y: regressor(0).fit(X, y), {}, "it has no trees"),
        (lambda X, y: None, {}, "NoneType: it is no XGBoost model"),
        (lambda X, y: regressor(missing=-1).fit(X, y), {"missing": 0}, "fitted with missing=-1"),
        (lambda X, y: regressor().fit(X, y), {"missing": "NA"}, "missing must be a number"),
    ],
)
def test_refusals(build, options, message):
    with pytest.raises(tr.TreeRulesError, match=message):
        from_xgboost(build(*numbers()), **options)
