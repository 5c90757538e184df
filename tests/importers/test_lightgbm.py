import json

import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

import treerules as tr
from tests.support.boosted import VARIANTS, imported, problem
from tests.support.imported import quick_and_slow
from treerules import from_lightgbm, raw_score

QUIET = {"verbose": -1, "min_data_per_group": 5, "num_threads": 1}


def regressor(rounds=4, **options):
    return VARIANTS["lightgbm"].make(False, rounds).set_params(**options)


def assert_exact(model, source, rows, given=None):
    assert (raw_score(model, rows) == source.predict(rows if given is None else given, raw_score=True)).all()


def saved(source, folder):
    getattr(source, "booster_", source).save_model(folder / "model.txt")
    return folder / "model.txt"


@pytest.mark.parametrize(
    "name", quick_and_slow(["penguins", "penguins_adelie", "penguins_mass"], ["penguins_adelie"])
)
def test_a_booster_and_its_file_give_the_estimators_model(name, tmp_path):
    case = imported("lightgbm", name, 5)
    path, options = saved(case.source, tmp_path), {"classes": case.model.classes or None}
    assert from_lightgbm(case.source.booster_, **options) == from_lightgbm(path, **options) == case.model
    assert (
        tr.from_sklearn(case.source.booster_).classes
        == from_lightgbm(path).classes
        == tuple(range(len(case.model.classes)))
    )
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert from_lightgbm(str(path), **options) == tr.from_sklearn(case.source) == case.model


def test_it_stops_at_the_best_iteration(tmp_path):
    X, y = problem("penguins_mass")
    data = lightgbm.Dataset(X[::2], y[::2])
    booster = lightgbm.train(
        {**QUIET, "learning_rate": 0.9},
        data,
        valid_sets=[data.create_valid(X[1::2], y[1::2])],
        callbacks=[lightgbm.early_stopping(3, verbose=False)],
        keep_training_booster=True,
    )
    for model in (from_lightgbm(booster), from_lightgbm(saved(booster, tmp_path))):
        assert len(model.trees) == booster.best_iteration < booster.num_trees()
        assert_exact(model, booster, X)


@pytest.mark.parametrize("options", [{}, {"zero_as_missing": True}, {"use_missing": False}])
def test_values_next_to_zero(options):
    X = pd.DataFrame({"x": np.repeat([-2, -1, 0, 1, 2, np.nan], 30)})
    source = regressor(**options).fit(X, np.repeat([0, 9, 30, 4, 1, 20], 30))
    tiny = float(np.float32(1e-35))
    near = np.array([0, 5e-324, 1e-36, np.nextafter(tiny, 0), tiny, np.nextafter(tiny, 1), 1, np.inf, np.nan])
    assert_exact(from_lightgbm(source), source, pd.DataFrame({"x": [*near, *-near]}))


def test_zero_is_missing_only_where_it_reaches_the_model():
    X = pd.DataFrame({"x": np.repeat([-2, -1, 0, 1, 2, np.nan, 3], 30)})
    source = make_pipeline(SimpleImputer(), regressor(zero_as_missing=True))
    model = tr.from_sklearn(source.fit(X, np.repeat([0, 9, 30, 4, 1, 20, 30], 30)))
    assert not model.features[0].zero_as_missing
    assert (tr.predict(model, X) == source.predict(X)).all()


def test_unseen_and_missing_categories():
    case = imported("lightgbm", "penguins_mass", 5)
    for value in ("new", None):
        rows = case.data.assign(species=pd.Categorical([value] * len(case.data), ["new"]))
        assert_exact(case.model, case.source, rows)


def test_data_gives_back_the_spaces_in_names(tmp_path):
    X, y = problem("penguins_mass")
    X.columns = X.columns.str.replace("_mm", " (mm)")
    path = saved(source := regressor().fit(X, y), tmp_path)
    assert from_lightgbm(path).features[1].name == "bill_length_(mm)"
    for options in ({"data": X}, {"feature_names": X.columns}):
        assert_exact(from_lightgbm(path, **options), source, X)
    with pytest.raises(tr.TreeRulesError, match="another order"):
        from_lightgbm(path, feature_names=X.columns[::-1])


def test_an_ordered_column_needs_data_to_be_found(tmp_path):
    X, y = problem("penguins_mass")
    X["species"] = X["species"].cat.reorder_categories(["Gentoo", "Adelie", "Chinstrap"], ordered=True)
    path = saved(source := regressor().fit(X, y), tmp_path)
    with pytest.raises(tr.TreeRulesError, match=r"3 category columns.* as data="):
        from_lightgbm(path)
    assert_exact(from_lightgbm(source, data=X), source, X)
    assert from_lightgbm(path, data=X.astype({"species": object, "sex": object, "island": object})) == (
        from_lightgbm(source, data=X)
    )


def test_codes_are_the_categories_unless_data_names_them():
    X, y = problem("penguins_mass")
    X = X[["species", "bill_depth_mm"]]
    codes = X.assign(species=X["species"].cat.codes).to_numpy()
    booster = lightgbm.train(QUIET, lightgbm.Dataset(codes, y, categorical_feature=[0]), 4)
    assert from_lightgbm(booster).features[0] == tr.Feature("x0", "categorical", [0, 1, 2])
    assert_exact(from_lightgbm(booster), booster, np.vstack([codes, [[7, 15], [-1, 15], [np.nan, 15]]]))
    assert_exact(from_lightgbm(booster, data=X.assign(mass=y), target_name="mass"), booster, X, codes)
    with pytest.raises(tr.TreeRulesError, match="more categories of 'species' than the 1 in data"):
        from_lightgbm(booster, data=X[:3].astype({"species": object}))


def test_categories_that_pass_through_a_pipeline():
    X, y = problem("penguins_mass")
    fill = make_column_transformer((SimpleImputer(), ["bill_depth_mm"]), remainder="passthrough")
    source = make_pipeline(fill.set_output(transform="pandas"), regressor()).fit(X, y)
    model = tr.from_sklearn(source)
    assert [feature.name for feature in model.features] == list(X)
    assert (tr.predict(model, X) == source.predict(X)).all()


def test_trees_of_one_leaf():
    source = regressor().fit([[1.0], [2.0]], [3, 5])
    assert tr.predict(from_lightgbm(source), [[0.0]]).tolist() == [4]


def test_a_custom_objective_needs_its_link():
    X, y = problem("penguins_mass")
    source = regressor(objective=lambda y, guess: (guess - y, np.ones(len(y)))).fit(X, y)
    with pytest.raises(tr.TreeRulesError, match=r"objective 'custom' is unknown.*objective='binary'"):
        from_lightgbm(source)
    assert (tr.predict(from_lightgbm(source, objective="regression"), X) == source.predict(X)).all()
    assert tr.from_sklearn(make_pipeline(source), objective="regression") == from_lightgbm(
        source, objective="regression"
    )


@pytest.mark.parametrize(
    ("build", "options", "message"),
    [
        (lambda X, y: regressor(linear_tree=True).fit(X, y), {}, "linear_tree=False"),
        (lambda X, y: regressor(objective="xentlambda").fit(X, y / 7000), {}, "'cross_entropy_lambda'"),
        (lambda X, y: regressor(), {}, "LGBMRegressor: it is not fitted"),
        (lambda X, y: X, {}, "DataFrame: it is no LightGBM model"),
        (lambda X, y: regressor().fit(X, y), {"classes": ["a", "b"]}, "has no classes. Leave it out"),
        (lambda X, y: regressor().fit(X, y), {"objective": "l3"}, "objective cannot be 'l3'"),
    ],
)
def test_refusals(build, options, message):
    with pytest.raises(tr.TreeRulesError, match=message):
        from_lightgbm(build(*problem("penguins_mass")), **options)


def test_a_dump_imports_as_a_dict_and_as_a_file(tmp_path):
    booster = imported("lightgbm", "penguins", 3).source.booster_
    (tmp_path / "dump.json").write_text(json.dumps(booster.dump_model()))
    from_file = tr.from_lightgbm(tmp_path / "dump.json")
    assert tr.from_lightgbm(booster.dump_model()) == from_file == tr.from_lightgbm(booster)
