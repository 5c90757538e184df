import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.compose import ColumnTransformer, make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    StandardScaler,
)
from sklearn.tree import DecisionTreeClassifier

import treerules as tr
from tests.support.imported import assert_agrees, assert_answers
from tests.support.shared import table

TEXT, NUMBERS = make_column_selector(dtype_exclude="number"), make_column_selector(dtype_include="number")


def fitted(steps, X, labels):
    return make_pipeline(*steps, DecisionTreeClassifier(random_state=0)).fit(X, list(labels))


def homes(*values):
    return pd.DataFrame({"Home": pd.Series(values, dtype=object)})


def penguins():
    frame, target = table("penguins")
    return frame.drop(columns=target), frame[target]


def test_rules_name_raw_columns_and_categories():
    X = homes("owner", "parents", "rent", "rent", "shared")
    encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=9)
    assert str(tr.from_sklearn(fitted([encoder], X, "aabbb"))).splitlines()[1:] == [
        "|- Home in (owner, parents) -> a  [rule 1, 2 of 2]",
        "`- Home not in (owner, parents) or missing -> b  [rule 2, 3 of 3]",
    ]


def test_thresholds_are_in_raw_units():
    tree = tr.from_sklearn(fitted([StandardScaler()], pd.DataFrame({"pay": [100, 200, 900]}), "abb"))
    assert tree.root.test.at == pytest.approx(150)


@pytest.mark.parametrize("labels", ["abbbc", "aaabc", "abbba"])
def test_a_category_on_which_one_hot_raises_is_all_zeros(labels):
    X = homes("owner", "rent", "rent", "rent", "shared")
    strict, new = fitted([OneHotEncoder()], X, labels), homes("boat", np.nan)
    with pytest.raises(ValueError, match="unknown categories"):
        strict.predict(new)
    assert_answers(tr.from_sklearn(strict), new, strict[-1].predict(np.zeros((2, 3))).tolist())


@pytest.mark.parametrize(("labels", "answer"), [("aaab", "a"), ("abbb", "b")])
def test_a_category_on_which_ordinal_raises_takes_the_route_of_nan(labels, answer):
    strict = fitted([OrdinalEncoder(dtype=int)], homes(*"pqrs"), labels)
    assert strict[-1].predict([[np.nan]]).tolist() == [answer]
    assert_answers(tr.from_sklearn(strict), homes("boat", np.nan), [answer] * 2)


@pytest.mark.parametrize(
    ("values", "levels"),
    [
        ([1, 1, 2, 3], (1, 2, 3)),
        ([1, 1, 2, np.nan], (1, 2)),
        ([0.1, 0.1, 2, np.nan], (0.1, 2.0)),
        ([True, True, False, False], (False, True)),
        (pd.array([1, 1, 2, None], dtype="Int64"), (1, 2)),
        (pd.Categorical(["0.5", "0.5", "", None]), ("", "0.5")),
    ],
)
def test_categories_of_every_type(values, levels):
    X = pd.DataFrame({"c": values})
    model = fitted([OneHotEncoder()], X, "aabc")
    tree = tr.from_sklearn(model)
    assert tree.features == (tr.Feature("c", "categorical", levels),)
    assert_agrees(tree, model, X)


def test_an_imputers_marker_in_a_column_of_categories():
    X = homes("owner", "owner", "owner", "rent", "?")
    model = fitted([SimpleImputer(missing_values="?", strategy="most_frequent"), OneHotEncoder()], X, "aaaba")
    assert_agrees(tr.from_sklearn(model), model, X)


def test_a_missing_indicator_becomes_a_test_of_missingness():
    X = pd.DataFrame({"x": [1, 2, 3, np.nan]})
    model = fitted([SimpleImputer(add_indicator=True)], X, "aaab")
    tree = tr.from_sklearn(model)
    assert tree.root.test == tr.Threshold("x", np.inf, 1)
    assert_agrees(tree, model, X)


def test_an_encoded_indicator_that_sends_every_number_right():
    X = pd.DataFrame({"x": [1, 2, 3, np.nan]})
    flag = make_column_transformer((OneHotEncoder(drop=[1]), [1]))
    model = fitted([SimpleImputer(add_indicator=True), flag], X, "aaab")
    assert_agrees(tr.from_sklearn(model), model, X)


@pytest.mark.filterwarnings("ignore:Skipping features")
@pytest.mark.parametrize("keep", [False, True])
def test_a_column_that_was_empty_in_training(keep):
    X = pd.DataFrame({"empty": np.nan, "x": [1.0, 2, 3]})
    model = fitted([SimpleImputer(keep_empty_features=keep), StandardScaler()], X, "abc")
    assert_agrees(tr.from_sklearn(model), model, X.assign(empty=5.0))


def test_dropped_columns_are_no_features_unless_rows_have_no_names():
    X, y = penguins()
    keep = make_column_transformer(("drop", [0]), ("passthrough", []), ("passthrough", [1, 2]))
    assert [each.name for each in tr.from_sklearn(fitted([keep], X, y)).features] == list(X.columns[1:3])
    model = fitted([keep], X.to_numpy(), y)
    assert tr.predict(tr.from_sklearn(model), X.to_numpy()).tolist() == model.predict(X.to_numpy()).tolist()


def test_one_column_through_two_scalers():
    X, y = penguins()
    twice = make_column_transformer((StandardScaler(), NUMBERS), (MinMaxScaler(clip=True), NUMBERS))
    model = fitted([twice], X, y)
    assert_agrees(tr.from_sklearn(model), model, X)


def test_an_imputer_before_the_columns_part():
    X, y = penguins()
    encode = make_column_transformer((OneHotEncoder(), TEXT(X)), remainder=StandardScaler())
    model = fitted([SimpleImputer(strategy="most_frequent").set_output(transform="pandas"), encode], X, y)
    assert_agrees(tr.from_sklearn(model), model, X)


def test_a_search_over_a_nested_pipeline():
    X, y = penguins()
    inner = make_column_transformer((OrdinalEncoder(), TEXT), remainder="passthrough")
    outer = ColumnTransformer([("all", inner, slice(None))])
    steps = [
        ("prepare", make_pipeline(outer)),
        ("scale", None),
        ("tree", DecisionTreeClassifier(random_state=0)),
    ]
    grid = {"scale": ["passthrough", MinMaxScaler()], "tree__max_depth": [1, 3]}
    search = GridSearchCV(Pipeline(steps), grid, cv=[(np.arange(len(y)),) * 2]).fit(X, y)
    assert_agrees(tr.from_sklearn(search), search, X)


@pytest.mark.parametrize("output", ["pandas", "polars"])
def test_the_global_output_setting_changes_nothing(output):
    X, y = penguins()
    X = X.drop(columns="sex")
    encode = make_column_transformer((OneHotEncoder(sparse_output=False), TEXT), (StandardScaler(), NUMBERS))
    plain = tr.from_sklearn(fitted([encode], X, y), data=X)
    with sklearn.config_context(transform_output=output):
        assert tr.from_sklearn(fitted([encode], X, y), data=X) == plain


def test_the_model_is_left_as_it_was():
    X, y = penguins()
    steps = [
        (OneHotEncoder(), ["island"]),
        (OrdinalEncoder(), ["sex"]),
        (StandardScaler(copy=False), NUMBERS),
    ]
    model = fitted([make_column_transformer(*steps)], X, y)
    before = pickle.dumps(model)
    tr.from_sklearn(model)
    assert pickle.dumps(model) == before


class Shifted(StandardScaler):
    def transform(self, X):
        return super().transform(X) + 1


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([PCA()], "PCA: only .*OneHotEncoder"),
        ([KNNImputer()], "KNNImputer: only"),
        ([make_column_transformer((FunctionTransformer(np.sin), ["x"]))], "FunctionTransformer: only"),
        ([Shifted()], "Shifted: it overrides transform"),
        ([StandardScaler(), OneHotEncoder()], "OneHotEncoder: it encodes 'x' after a scaler"),
        ([make_column_transformer((OneHotEncoder(), [0]), ("passthrough", [0]))], "'x' on both as"),
        ([ColumnTransformer([("a", "passthrough", [0])], transformer_weights={"a": -1})], "_weights"),
    ],
)
def test_other_steps_are_refused_by_name(steps, message):
    model = fitted(steps, pd.DataFrame({"x": [1.0, 2, 3]}), "abb")
    with pytest.raises(tr.TreeRulesError, match=message):
        tr.from_sklearn(model)


@pytest.mark.parametrize(
    "steps",
    [
        [OneHotEncoder()],
        [OrdinalEncoder()],
        [SimpleImputer(strategy="constant"), OneHotEncoder()],
        [SimpleImputer(missing_values=None, strategy="constant"), OneHotEncoder()],
    ],
)
def test_steps_that_tell_none_from_nan_are_refused(steps):
    with pytest.raises(tr.TreeRulesError, match=r"(Encoder|Imputer): .*tells None from NaN"):
        tr.from_sklearn(fitted(steps, homes("owner", "rent", None), "abc"))


def test_dates_as_categories_are_refused():
    X = pd.DataFrame({"day": pd.to_datetime(["2024-03-11", "2024-03-12"])})
    with pytest.raises(tr.TreeRulesError, match="encoder of 'day'"):
        tr.from_sklearn(fitted([OneHotEncoder()], X, "ab"))


def test_steps_that_were_not_fitted_together_are_refused():
    tree = DecisionTreeClassifier().fit([[1, 2], [3, 4]], [0, 1])
    with pytest.raises(tr.TreeRulesError, match="StandardScaler: it is not fitted"):
        tr.from_sklearn(make_pipeline(StandardScaler(), tree))
    with pytest.raises(tr.TreeRulesError, match="fitted on 2 columns, but the steps before it give 1"):
        tr.from_sklearn(make_pipeline(StandardScaler().fit([[1], [2]]), tree))
