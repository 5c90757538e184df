"""Category statistics give CatBoost's own raw scores, on rows that training had and on any others."""

import functools
import json

import catboost
import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OrdinalEncoder, StandardScaler

import treerules as tr
from tests.support.shared import shared_path
from treerules.importers.catboost import ctrs
from treerules.model.inputs import lookup_tree

CATEGORIES = ["town", "shop", "is_new"]
# CatBoost makes no combinations in short runs, unless it is told to.
USUAL = {"iterations": 30, "depth": 4, "max_ctr_complexity": 4, "learning_rate": 0.3, "thread_count": 1}


def shops(count=600, seed=0, towns="abcdefgé", codes=(-7, 0, 1, 30, 31)):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "town": random.choice(list(towns), count),
            "size": np.where(random.random(count) < 0.15, np.nan, random.normal(size=count)),
            "shop": random.choice(codes, count),
            "is_new": random.choice(["yes", "no"], count),
        }
    )
    town = X.town.map(ord)
    y = (town + X.shop) % 3 + (town % 2 == (X["size"] > 0)) * 2.0 + (X.shop % 2 == (X.is_new == "yes"))
    return X, y + X["size"].isna() * (town % 3)


def estimator(kind=catboost.CatBoostRegressor, **options):
    return kind(verbose=0, allow_writing_files=False, **USUAL | {"cat_features": CATEGORIES} | options)


@functools.cache
def fitted():
    return estimator().fit(*shops())


def assert_same_scores(model, source):
    rows, _ = shops(2000, 1, "abcdefgéxy", (-7, 0, 1, 2, 30, 31))
    assert (tr.raw_score(model, rows) == source.predict(rows, prediction_type="RawFormulaVal")).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("n_classes", "options"),
    [
        (2, {"nan_mode": "Max"}),
        (3, {}),
        (0, {"grow_policy": "Lossguide", "iterations": 10}),
        (0, {"simple_ctr": "Borders:TargetBorderCount=3", "combinations_ctr": "Buckets:Prior=-1:Prior=2"}),
        (0, {"simple_ctr": "BinarizedTargetMeanValue:TargetBorderCount=3", "combinations_ctr": "Counter"}),
    ],
)
def test_each_kind_of_statistic(n_classes, options):
    X, y = shops()
    kind = catboost.CatBoostClassifier if n_classes else catboost.CatBoostRegressor
    source = estimator(kind, **options).fit(X, y.astype(int) % n_classes if n_classes else y)
    model = tr.from_catboost(source, data=X)
    assert any(each.lookup for each in model.features)
    assert_same_scores(model, source)


def test_combinations_hold_categories_numbers_and_one_hot_tests(tmp_path):
    model = tr.from_catboost(fitted(), data=shops()[0])
    read = [{one.name for one in lookup_tree(each).features} for each in model.features if each.lookup]
    assert all(any(pair <= each for each in read) for pair in [{"town", "shop"}, {"size"}, {"is_new"}])
    assert_same_scores(model, fitted())
    tr.save(model, tmp_path / "model.json")
    assert tr.load(tmp_path / "model.json") == model


@pytest.mark.slow
def test_any_rows_serve_that_hold_every_category(monkeypatch):
    X, _ = shops()
    few = pd.concat([X.drop_duplicates(name) for name in CATEGORIES])
    model = tr.from_catboost(fitted(), data=few)
    monkeypatch.setattr(ctrs, "_MOST_COMBINATIONS", 0)
    assert tr.from_catboost(fitted(), data=X) == model
    with pytest.raises(tr.TreeRulesError, match=r"only hashes of the categories .* as data="):
        tr.from_catboost(fitted(), data=few)


@pytest.mark.parametrize("kept", [None, "town != 'a'", "shop != 30"])
def test_a_category_that_data_lacks_is_refused(kept):
    with pytest.raises(tr.TreeRulesError, match=r"only hashes of the categories .* as data="):
        tr.from_catboost(fitted(), data=kept and shops()[0].query(kept))


def test_a_file_saved_with_its_pool_needs_no_data(tmp_path):
    pool = catboost.Pool(shops()[0], cat_features=CATEGORIES)
    fitted().save_model(str(tmp_path / "model.json"), format="json", pool=pool)
    assert_same_scores(tr.from_catboost(tmp_path / "model.json"), fitted())


@pytest.mark.slow
def test_look_ups_read_the_columns_before_a_pipelines_steps():
    X, y = shops()
    X = X.assign(town=X.town.astype(object).mask(X.index % 9 == 0))
    steps = make_column_transformer(
        (SimpleImputer(strategy="most_frequent"), ["town"]),
        (OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1, dtype=int), ["is_new"]),
        (make_pipeline(SimpleImputer(fill_value=9, strategy="constant"), StandardScaler()), ["size"]),
        ("passthrough", ["shop"]),
    )
    source = make_pipeline(steps, estimator(cat_features=[0, 1], one_hot_max_size=1)).fit(X, y)
    rows = pd.concat([X, X.assign(is_new="perhaps"), X.assign(town="x")])
    assert (tr.predict(tr.from_sklearn(source, data=X), rows) == source.predict(rows)).all()


def test_a_published_file():
    path = shared_path("data/models/catboost_ctr_churn.cbm")
    expected = json.loads(path.with_suffix(".expected.json").read_text())
    rows = dict(zip(expected["columns"], map(list, zip(*expected["rows"]))))
    assert tr.raw_score(tr.from_catboost(path, data=rows), rows).tolist() == expected["raw"]


@pytest.mark.parametrize("one_hot_max_size", [1, 2, 9])
def test_contributions_are_catboosts_shap_values(one_hot_max_size):
    X, y = shops()
    source = estimator(one_hot_max_size=one_hot_max_size).fit(X, y)
    expected = source.get_feature_importance(catboost.Pool(X, cat_features=CATEGORIES), type="ShapValues")
    model = tr.from_json(tr.to_json(tr.from_catboost(source, data=X)))
    found = tr.contributions(model, X)
    np.testing.assert_allclose(found[:, [0, 1, 2, 3, -1]], expected, atol=1e-9)
    assert not found[:, 4:-1].any()


@pytest.mark.parametrize("policy", ["Depthwise", "Lossguide"])
def test_contributions_of_other_trees_are_catboosts_wherever_its_own_add_up(policy):
    X, y = shops()
    pool, n_compared = catboost.Pool(X, cat_features=CATEGORIES), 0
    for depth, iterations in [(2, 3), (3, 3), (6, 20)]:
        source = estimator(grow_policy=policy, depth=depth, iterations=iterations).fit(X, y)
        expected = source.get_feature_importance(pool, type="ShapValues")
        found = tr.contributions(tr.from_catboost(source, data=X), X)[:, [0, 1, 2, 3, -1]]
        np.testing.assert_allclose(found.sum(1), source.predict(X), atol=1e-9)
        if np.allclose(expected.sum(1), source.predict(X), rtol=0, atol=1e-12):
            np.testing.assert_allclose(found, expected, atol=1e-9)
            n_compared += 1
    assert n_compared


def test_a_baseline_and_a_derived_column():
    X, y = shops()
    prepared, start = (
        X.assign(twice=X["size"] * 2).drop(columns="size"),
        np.linspace(-1, 1, len(X), dtype=np.float32),
    )
    pool = catboost.Pool(prepared, y, cat_features=CATEGORIES, baseline=start)
    source, rows = estimator(iterations=8, max_ctr_complexity=1).fit(pool), X.assign(start=start)
    model = tr.from_catboost(source, data=rows, derived={"twice": "size * 2"}, offset="start")
    assert (tr.predict(model, rows) == source.predict(pool)).all()
    with pytest.raises(tr.TreeRulesError, match="a scale or a bias"):
        tr.from_catboost(fitted(), data=rows, offset="start")


@pytest.mark.slow
def test_a_combination_may_have_a_derived_column():
    X, _ = shops()
    model = tr.from_catboost(fitted(), data=X.assign(half=X["size"] / 2), derived={"size": "half * 2"})
    assert any(each.derived for each in model.features)
    rows, _ = shops(2000, 1, "abcdefgéxy")
    raw = rows.assign(half=rows["size"] / 2).drop(columns="size")
    assert (tr.raw_score(model, raw) == fitted().predict(rows)).all()
    theirs = fitted().get_feature_importance(catboost.Pool(rows, cat_features=CATEGORIES), type="ShapValues")
    np.testing.assert_allclose(tr.contributions(model, raw)[:, :4], theirs[:, :4], atol=1e-9)
    assert tr.from_json(tr.to_json(model)) == model
    assert tr.verify(model, data=raw)


@pytest.mark.slow
def test_a_combination_may_have_a_column_that_an_own_step_derives():
    X, y = shops()
    raw = X.assign(half=X["size"] / 2).drop(columns="size")
    source = make_pipeline(FunctionTransformer(lambda rows: rows.assign(size=rows.half * 2)), estimator())
    model = tr.from_sklearn(source.fit(raw, y), data=raw, derived={"size": "half * 2"})
    assert any(each.derived for each in model.features)
    assert (tr.predict(model, raw) == source.predict(raw)).all()


@pytest.mark.slow
def test_each_fold_of_a_calibration_has_its_own_statistics():
    X, y = shops()
    inner = estimator(catboost.CatBoostClassifier, iterations=6, cat_features=tuple(CATEGORIES))
    source = CalibratedClassifierCV(inner, cv=2).fit(X, y > 2)
    np.testing.assert_allclose(tr.predict_proba(tr.from_sklearn(source, data=X), X), source.predict_proba(X))
