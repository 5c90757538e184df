"""An import that would differ from its source is refused. Each fault stands for a release to come."""

import importlib.util

import numpy as np
import pandas as pd
import polars
import pytest
from attrs import evolve
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, PowerTransformer
from sklearn.tree import DecisionTreeClassifier

import treerules as tr
from tests.support.boosted import IMPORTERS, imported, problem
from tests.support.imported import quick_and_slow
from treerules.importers import copies, source
from treerules.importers.sklearn import trees

FAULTS = {
    "a threshold one step off": lambda tree: evolve(tree, threshold=np.nextafter(tree.threshold, np.inf)),
    "missing values the other way": lambda tree: evolve(tree, missing_goes_left=tree.missing_goes_left == 0),
    "categories read as numbers": lambda tree: evolve(tree, codes={}),
}


def misread(monkeypatch, fault):
    def features_and_shapes(arrays, *rest):
        return copies.features_and_shapes([FAULTS[fault](tree) for tree in arrays], *rest)

    monkeypatch.setattr(source, "features_and_shapes", features_and_shapes)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize(
    "variant", quick_and_slow(["histogram", "lightgbm", "xgboost", "catboost"], ["lightgbm"])
)
def test_a_misread_ensemble_is_refused(monkeypatch, variant, fault):
    case = imported(variant, "penguins_mass", 5)
    misread(monkeypatch, fault)
    with pytest.raises(
        tr.TreeRulesError, match=rf"{type(case.source).__name__}: on (the )?row .* that of the import"
    ):
        IMPORTERS[case.library](case.source, data=case.data)


@pytest.mark.parametrize(
    "steps",
    [[], [FunctionTransformer(np.log)], [PowerTransformer("box-cox")]],
    ids=["bare", "log", "box-cox"],
)
@pytest.mark.parametrize("fault", quick_and_slow(list(FAULTS)[:2], ["a threshold one step off"]))
def test_a_misread_tree_is_refused_though_its_source_raises_on_some_rows(monkeypatch, steps, fault):
    X, y = problem("penguins")
    model = make_pipeline(*steps, DecisionTreeClassifier(random_state=0)).fit(X.select_dtypes("number"), y)
    tr.from_sklearn(model)
    if fault == "a threshold one step off":  # a step on the raw scale is less than one after a transform
        monkeypatch.setattr(trees, "float32_at_most", lambda thresholds: thresholds)
    else:
        misread(monkeypatch, fault)
    with pytest.raises(tr.TreeRulesError, match="on the row"):
        tr.from_sklearn(model)


def test_other_probabilities_are_refused_though_the_labels_agree(monkeypatch):
    model = make_pipeline(OneHotEncoder(), DecisionTreeClassifier())
    model.fit(pd.DataFrame({"c": list("pppqqq")}), list("aabbba"))
    monkeypatch.setattr(type(model), "predict_proba", lambda self, X: np.full((len(X), 2), 0.5))
    with pytest.raises(tr.TreeRulesError, match=r"its probability is \[0.5 0.5\]"):
        tr.from_sklearn(model)


def test_a_source_that_answers_no_row_is_refused():
    model = DecisionTreeClassifier().fit([[1], [2]], [0, 1])
    model.n_classes_ = "broken"
    with pytest.raises(tr.TreeRulesError, match="the source raised"):
        tr.from_sklearn(model)


def test_a_forest_with_several_jobs_is_checked_in_the_order_of_its_trees():
    X, y = problem("penguins_mass")
    X = X.select_dtypes("number")
    forest = RandomForestRegressor(30, max_depth=3, n_jobs=4, random_state=0).fit(X, y)
    model = tr.from_sklearn(forest)
    assert forest.n_jobs == 4
    assert (tr.predict(model, X) == forest.set_params(n_jobs=1).predict(X)).all()


def test_an_encoder_that_was_fitted_on_objects_gets_objects():
    X = pd.DataFrame({"c": pd.Series([1, 2, 3], dtype=object)})
    for rows in (X, X.to_numpy()):
        model = make_pipeline(OneHotEncoder(), DecisionTreeClassifier()).fit(rows, list("aba"))
        assert tr.predict(tr.from_sklearn(model), rows).tolist() == list("aba")


def test_a_frame_is_made_with_polars_where_pandas_is_absent(monkeypatch):
    X = polars.DataFrame({"c": list("pqr"), "x": [1.0, None, 3.0]})
    encode = make_column_transformer((OneHotEncoder(sparse_output=False), ["c"]), remainder="passthrough")
    model = make_pipeline(encode, DecisionTreeClassifier()).fit(X, list("aba"))
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    assert tr.predict(tr.from_sklearn(model), X).tolist() == model.predict(X).tolist()
