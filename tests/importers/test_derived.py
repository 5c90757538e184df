"""Formulas that stand for prepared columns, or for a step of the user's own."""

import lightgbm
import numpy as np
import pytest
import xgboost
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import treerules as tr
from tests.support.boosted import problem
from tests.support.imported import assert_agrees

X, Y = problem("penguins_adelie")
OPERANDS = ["bill_length_mm", "bill_depth_mm"]
NUMBERS, DERIVED = X.select_dtypes("number"), {"shape": "bill_length_mm / bill_depth_mm"}


def with_shape(frame):
    return frame.assign(shape=frame.bill_length_mm / frame.bill_depth_mm)


class Shape(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        return self

    def transform(self, X):
        X = X.copy()
        X["shape"] = X.pop("bill_length_mm") / X["bill_depth_mm"]
        return X


def tree():
    return DecisionTreeClassifier(max_depth=4, random_state=0)


def encoded(first):
    encoder = (OneHotEncoder(handle_unknown="ignore"), ["island", "sex"])
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    return make_pipeline(first, make_column_transformer(encoder, remainder=numbers), tree())


@pytest.mark.parametrize("data", [None, NUMBERS, with_shape(NUMBERS)], ids=["none", "raw", "both"])
@pytest.mark.parametrize(
    ("source", "importer"),
    [
        (tree(), tr.from_sklearn),
        (lightgbm.LGBMClassifier(n_estimators=2, verbose=-1, n_jobs=1), tr.from_lightgbm),
        (xgboost.XGBClassifier(n_estimators=2, n_jobs=1), tr.from_xgboost),
    ],
)
def test_a_model_of_prepared_columns_takes_raw_rows(source, importer, data):
    source.fit(with_shape(NUMBERS), Y == "Adelie")
    model = importer(source, data=data, derived=DERIVED)
    assert (tr.predict(model, NUMBERS) == source.predict(with_shape(NUMBERS))).all()


def test_a_formula_that_the_table_cannot_check_is_reported():
    prepared = with_shape(NUMBERS).drop(columns=OPERANDS)
    source = tree().fit(prepared, Y)
    with pytest.warns(UserWarning, match="'shape' was not checked"):
        model = tr.from_sklearn(source, data=prepared, derived=DERIVED)
    assert (tr.predict(model, NUMBERS) == source.predict(prepared)).all()


@pytest.mark.parametrize("first", [FunctionTransformer(with_shape), Shape()])
def test_formulas_stand_for_a_step_of_ones_own(first):
    source = encoded(first).fit(X, Y)
    model = tr.from_sklearn(source, data=X, derived=DERIVED)
    assert model.root.test.feature == "shape"
    assert_agrees(model, source, X)


def test_a_step_that_gives_an_array_inside_a_column_transformer():
    ratio = FunctionTransformer(lambda part: part.to_numpy()[:, :1] / part.to_numpy()[:, 1:])
    columns = make_column_transformer((ratio, OPERANDS), ("passthrough", ["body_mass_g"]))
    source = make_pipeline(columns, tree()).fit(X, Y)
    assert_agrees(tr.from_sklearn(source, data=X, derived=DERIVED), source, X)


def test_a_step_that_differs_only_on_a_division_by_zero_is_refused():
    step = FunctionTransformer(lambda frame: with_shape(frame).replace(np.inf, 0))
    with pytest.raises(tr.TreeRulesError, match="A formula may differ from your own step"):
        tr.from_sklearn(make_pipeline(step, tree()).fit(NUMBERS, Y), data=NUMBERS, derived=DERIVED)


@pytest.mark.parametrize("is_inside", [False, True])
@pytest.mark.parametrize(
    ("derived", "cause"),
    [
        ({"shape": "bill_depth_mm / bill_length_mm"}, "'shape'.* gives 0.478.* where the model gets 2.09"),
        ({"shape": "bill_length_mm / bill_dept_mm"}, "'bill_dept_mm', which is no raw column"),
        ({"shape": "print(bill_length_mm)"}, "no plain arithmetic"),
        (DERIVED | {"other": "body_mass_g * 2"}, "no column 'other' to derive"),
        ("bill_length_mm / bill_depth_mm", "must map names to formulas"),
    ],
)
def test_a_wrong_formula_is_refused_with_its_cause(derived, cause, is_inside):
    source, data = tree(), with_shape(NUMBERS)
    if is_inside:
        source, data = make_pipeline(FunctionTransformer(with_shape), source), NUMBERS
    with pytest.raises(tr.TreeRulesError, match=cause):
        tr.from_sklearn(source.fit(data, Y), data=data, derived=derived)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"data": X}, "give its formulas, as in derived="),
        ({"derived": DERIVED}, "must be checked against it"),
        ({"data": X, "derived": {"mass": "body_mass_g / 2"}}, "its output 'shape' is neither"),
    ],
)
def test_a_step_of_ones_own_needs_its_formulas_and_rows(options, cause):
    with pytest.raises(tr.TreeRulesError, match=cause):
        tr.from_sklearn(encoded(Shape()).fit(X, Y), **options)
