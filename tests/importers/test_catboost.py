import json

import catboost
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

import treerules as tr
from tests.support.boosted import VARIANTS, imported, problem
from tests.support.imported import quick_and_slow
from treerules import raw_score
from treerules.importers.catboost import category_hash, from_catboost


def estimator(classifies=False, rounds=4, **options):
    return VARIANTS["catboost"].make(classifies, rounds).set_params(**options)


def numbers():
    X, y = problem("penguins_mass")
    return X.select_dtypes("number"), y


def saved(source, folder, form="json", **options):
    source.save_model(str(path := folder / f"model.{form}"), format=form, **options)
    return path


@pytest.mark.parametrize("form", ["json", "cbm"])
@pytest.mark.parametrize(
    "name", quick_and_slow(["penguins", "penguins_adelie", "penguins_mass"], ["penguins_adelie"])
)
def test_a_file_gives_the_estimators_model(name, form, tmp_path):
    case = imported("catboost", name, 5)
    assert from_catboost(saved(case.source, tmp_path, form), data=case.data) == case.model


def test_categories_are_named_by_data_or_by_a_file_saved_with_its_pool(tmp_path):
    case = imported("catboost", "penguins_mass", 5)
    for given, data in [(case.source, None), (saved(case.source, tmp_path), case.data[:1].to_dict("list"))]:
        with pytest.raises(tr.TreeRulesError, match=r"only hashes of the categories .* as data="):
            from_catboost(given, data=data)
    pool = catboost.Pool(case.data, cat_features=case.source.get_cat_feature_indices())
    model = from_catboost(saved(case.source, tmp_path, pool=pool))
    rows = pd.concat([case.data, case.data.assign(species="new")])
    assert (raw_score(model, rows) == case.source.predict(rows)).all()


def test_hashes_are_catboosts_at_every_length(tmp_path):
    rng = np.random.default_rng(0)
    names = ["".join(rng.choice(list("abcXYZ019 -"), size)) for size in range(200)] + ["é" * 9, "日本語"]
    pool = catboost.Pool([[name] for name in names], np.arange(len(names)), cat_features=[0])
    source = estimator(rounds=1).fit(pool)
    found = json.loads(saved(source, tmp_path, pool=pool).read_bytes())["features_info"]["cat_features_hash"]
    assert {each["value"]: each["hash"] for each in found} == {name: category_hash(name) for name in names}


@pytest.mark.parametrize("levels", [[30, -10, 20], [True, False, True]])
@pytest.mark.parametrize("as_array", [False, True])
def test_numbers_and_booleans_as_categories(levels, as_array):
    X, y = problem("penguins_mass")
    X = X[["bill_depth_mm"]].assign(c=np.array(levels)[X["species"].cat.codes])
    X = X.to_numpy(object) if as_array else X
    source = estimator().fit(X, y, cat_features=[1])
    model = from_catboost(source, data=X, feature_names=["bill_depth_mm", "c"])
    assert set(model.features[1].levels) == set(levels)
    assert (tr.predict(model, X) == source.predict(X)).all()


def test_an_imputers_constant_is_a_category():
    X, y = problem("penguins_mass")
    X = X.astype(dict.fromkeys(["sex", "species"], object))
    fill = make_column_transformer((SimpleImputer(strategy="constant"), ["sex", "species"]))
    source = make_pipeline(fill, estimator(rounds=20, cat_features=[0, 1])).fit(X, y)
    assert (tr.predict(tr.from_sklearn(source, data=X), X) == source.predict(X)).all()


def test_scale_and_bias_come_after_the_sum_of_the_best_trees():
    X, y = numbers()
    source = estimator(rounds=60, learning_rate=1).fit(X[::2], y[::2], eval_set=(X[1::2], y[1::2]))
    source.set_scale_and_bias(0.7, 12.3)
    model = from_catboost(source)
    assert len(model.trees) == source.best_iteration_ + 1 < 60
    assert (tr.predict(model, X) == source.predict(X)).all()


@pytest.mark.parametrize("labels", [[7, 3], [0.5, 2.5], [True, False], [2.0, 1.0]])
def test_labels_and_a_probability_threshold(labels):
    X, y = numbers()
    source = estimator(True).fit(X, np.where(y > 4000, *labels))
    source.set_probability_threshold(0.3)
    assert tr.predict(from_catboost(source), X).tolist() == source.predict(X).tolist()


@pytest.mark.parametrize(
    "loss",
    quick_and_slow(["Poisson", "Tweedie:variance_power=1.5", "Quantile", "LogLinQuantile"], ["Poisson"]),
)
def test_links_are_those_of_the_regressor(loss):
    X, y = numbers()
    source = estimator(loss_function=loss).fit(X, y / 1000)
    np.testing.assert_allclose(tr.predict(from_catboost(source), X), source.predict(X), rtol=1e-14)


class Squares:
    def calc_ders_range(self, guesses, targets, weights):
        return [(target - guess, -1) for guess, target in zip(guesses, targets)]


@pytest.mark.filterwarnings("ignore:Failed to import numba")
def test_a_custom_objective_needs_its_link():
    X, y = numbers()
    source = estimator(loss_function=Squares(), eval_metric="RMSE").fit(X, y)
    with pytest.raises(tr.TreeRulesError, match="objective='Logloss'"):
        from_catboost(source)
    assert (tr.predict(from_catboost(source, objective="RMSE"), X) == source.predict(X)).all()


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda X, y: estimator(loss_function="MultiRMSE").fit(X, np.c_[y, y]), "has 2 outputs"),
        (lambda X, y: estimator(), "CatBoostRegressor: it is not fitted"),
        (lambda X, y: 3, "int: it is no CatBoost model"),
    ],
)
def test_refusals(build, message):
    with pytest.raises(tr.TreeRulesError, match=message):
        from_catboost(build(*numbers()))


def test_a_file_with_whole_numbers_for_categories_scores_its_training_frame(tmp_path):
    X = pd.DataFrame({"shop": [3, 10, 7] * 30, "size": range(90)})
    options = {"iterations": 3, "one_hot_max_size": 9, "verbose": 0, "allow_writing_files": False}
    pool = catboost.Pool(X, X.shop == 10, cat_features=["shop"])
    source = catboost.CatBoostRegressor(**options).fit(pool)
    source.save_model(str(tmp_path / "model.json"), format="json", pool=pool)
    np.testing.assert_allclose(tr.predict(tr.from_catboost(tmp_path / "model.json"), X), source.predict(X))


def test_a_class_without_rows_is_refused():
    source = catboost.CatBoostClassifier(iterations=2, classes_count=4, verbose=0, allow_writing_files=False)
    with pytest.raises(tr.TreeRulesError, match="classes that its training rows lack"):
        tr.from_catboost(source.fit(np.arange(30)[:, None], [0, 1, 3] * 10))
