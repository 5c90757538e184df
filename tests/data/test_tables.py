"""Every form of table gives the same tree, and bad input is named."""

import copy
import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given

import treerules as tr
from tests.support.shared import table
from treerules.testing import tables

FULL = tr.Cart()


def dict_rows(columns):
    return [dict(zip(columns, row)) for row in zip(*columns.values())]


FORMS = {
    "pandas": pd.DataFrame,
    "pandas objects": lambda columns: pd.DataFrame(columns, dtype=object),
    "pandas nullable": lambda columns: pd.DataFrame({name: pd.array(each) for name, each in columns.items()}),
    "pandas on Arrow": lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
    "Polars": pl.DataFrame,
    "Arrow": pa.table,
    "series": lambda columns: {name: pl.Series(each) for name, each in columns.items()},
    "dict rows": dict_rows,
}
MIXED = {
    "number": [1.5, None, 3.0, 4.0, -1.0, 2.0, 8.0, None],
    "whole": [1, 2, None, 4, 5, 6, 7, 1],
    "text": ["a", "b", None, "", "a", "NA", "b", ""],
    "flag": [True, False, None, True, True, False, None, False],
    "day": [dt.date(2024, 1, day) if day else None for day in (1, 2, 3, 0, 9, 8, 7, 6)],
    "moment": [dt.datetime(2024, 1, 1, hour) if hour else None for hour in (1, 2, 3, 4, 0, 8, 7, 6)],
    "money": [Decimal(cents) / 100 if cents else None for cents in (10, 20, 0, 40, 15, 25, 35, 45)],
}
LABELS = list("pqrspqrt")


@pytest.mark.parametrize("name", MIXED)
@pytest.mark.parametrize("form", FORMS)
def test_each_type_of_column_gives_the_same_tree_in_every_form(form, name):
    columns = {name: MIXED[name], "y": LABELS}
    tree, data = tr.fit(columns, "y", FULL), FORMS[form](columns)
    assert tree.n_leaves > 2
    assert tr.fit(data, "y", FULL) == tree
    assert tr.rule_id(tree, data).tolist() == tr.rule_id(tree, columns).tolist()


@given(tables())
def test_rows_give_the_tree_of_columns_and_no_input_changes(columns):
    before = copy.deepcopy(columns)
    tree = tr.fit(columns, "target", FULL)
    assert tr.fit(dict_rows(columns), "target", FULL) == tree
    rows = [list(row) for row in zip(*columns.values())]
    assert tr.fit(rows, "target", FULL, feature_names=list(columns)) == tree
    assert columns == before


def test_arrays_are_only_read_and_their_features_are_numbered():
    frame, target = table("iris")
    x, y = frame.drop(columns=target).to_numpy().copy(), frame[target].to_numpy()
    x.flags.writeable = False
    tree = tr.fit(x, y, FULL)
    assert [feature.name for feature in tree.features] == ["x0", "x1", "x2", "x3"]
    assert tr.fit(x, y, FULL, feature_names=frame.columns[:-1]).root == tr.fit(frame, target, FULL).root
    assert tr.predict(tree, x).tolist() == y.tolist()


def test_a_real_table_gives_one_default_tree_from_each_library():
    frame, target = table("penguins")
    as_categories = frame.astype({"island": "category", "sex": "category", target: "category"})
    forms = [frame, as_categories, pl.from_pandas(as_categories), pa.Table.from_pandas(as_categories)]
    forms += [forms[-1].to_pandas(types_mapper=pd.ArrowDtype), forms[2].cast({"body_mass_g": pl.Int128})]
    assert len({tr.fit(data, target) for data in forms}) == 1
    assert frame.equals(table("penguins")[0])


SIZES = pd.Categorical(list("MSL"), list("SML"), ordered=True)


@pytest.mark.parametrize(
    ("column", "options"),
    [
        (SIZES, {}),
        (pd.Series(SIZES), {}),
        (pa.array(SIZES), {}),
        (pa.chunked_array([pa.array(SIZES[:1]), pa.array(SIZES[1:])]), {}),
        (pd.Series(pd.arrays.ArrowExtensionArray(pa.array(SIZES))), {}),
        (pl.Series(list("MSL"), dtype=pl.Enum(list("SML"))), {}),
        (list("MSL"), {"ordered": {"size": list("SML")}}),
    ],
)
def test_ordered_categories_split_only_into_runs(column, options):
    tree = tr.fit({"size": column}, list("baa"), FULL, **options)
    assert (tree.root.test.groups, tree.n_leaves) == ((("S",), ("M", "L")), 3)
    assert tr.fit({"size": list("SML")}, list("aba"), FULL).n_leaves == 2


def test_a_target_given_as_the_tables_own_column_is_no_feature():
    frame, target = table("penguins")
    assert tr.fit(frame, frame[target], FULL) == tr.fit(frame, target, FULL)
    with pytest.warns(tr.TreeRulesWarning, match="target's name"):
        assert tr.fit(frame, frame["body_mass_g"] > 4000, FULL).root.test.feature == "body_mass_g"


def test_numbers_can_be_read_as_categories_and_columns_left_out():
    data = {"zip": [10, 20, 30], "notes": [[1], [2], [3]], "y": list("aba")}
    tree = tr.fit(data, "y", FULL, categorical=["zip"], ignore=["notes"])
    assert tree.root.test.groups == ((10, 30), (20,))


@pytest.mark.parametrize(
    ("target", "options", "task"),
    [
        ([True, False] * 11, {}, "classification"),
        ([*range(20), 0, 0], {}, "classification"),
        ([*range(21), 0], {}, "regression"),
        ([0.5, 1] * 11, {}, "regression"),
        ([6.3e16, 1.0] * 11, {}, "regression"),
        ([0, 1] * 11, {"task": "regression"}, "regression"),
        (list(range(22)), {"learner": tr.Cart(criterion="gini")}, "classification"),
    ],
)
def test_the_task_follows_the_target_unless_it_is_stated(target, options, task):
    assert tr.fit({"x": [0] * 22}, target, **options).task == task


def test_prediction_matches_columns_by_name_and_needs_only_those_tested():
    tree = tr.fit({"u": [0, 1], "v": [1, 0]}, ["a", "b"], FULL)
    assert tr.predict(tree, {"v": [1, 0], "u": [0, 1]}).tolist() == ["a", "b"]
    assert tr.predict(tree, {"u": [1], "other": [object()]}).tolist() == ["b"]
    assert tr.predict(tree, []).tolist() == []


@pytest.mark.parametrize("missing", [None, np.nan, pd.NA, pd.NaT, Decimal("NaN")])
def test_every_spelling_of_missing_takes_the_missing_route(missing):
    tree = tr.fit({"x": [1, 2, 3, None]}, list("aaab"), FULL)
    assert tr.predict(tree, {"x": [missing, 1]}).tolist() == ["b", "a"]


GOOD = {"x": [1, 2], "Status": ["a", "b"]}


@pytest.mark.parametrize(
    ("data", "target", "options", "message"),
    [
        (GOOD, "staus", {}, "no target column 'staus'. Did you mean 'Status'"),
        ({"x": [], "y": []}, "y", {}, "empty"),
        ([], "y", {}, "empty"),
        ({"y": [1]}, "y", {}, "No column is left"),
        ({"x": [1, 2], "y": ["a", None]}, "y", {}, "'y' is missing.*row 1. Drop"),
        ({"x": [1, 2], "y": [1, np.inf]}, "y", {}, "row 1, but must be finite"),
        ({"x": [1, 2], "y": [1]}, "y", {}, "'y' has 1 values but 'x' has 2"),
        ([[1, 2], [3]], [0, 1], {}, "Row 1 has 1 values but row 0 has 2"),
        ([{"x": 1}, {}], [0, 1], {}, "Row 1 has no key 'x'"),
        (GOOD, [1, 2, 3], {}, "2 rows but target has 3"),
        (pd.DataFrame([[1, 2, 3]], columns=list("xxy")), "y", {}, "duplicate column names.*x"),
        (GOOD, "Status", {"weights": [1, -1]}, "row 1.*negative"),
        (GOOD, "Status", {"weights": [1, None]}, "row 1.*missing"),
        (GOOD, "Status", {"weights": [0, 0]}, "All weights are zero"),
        (GOOD, "Status", {"ignore": ["X"]}, "ignore= 'X'. Did you mean 'x'"),
        (GOOD, "Status", {"ordered": {"x": [1]}}, "2 in row 1.*Add it to ordered="),
        (GOOD, "Status", {"task": "regression"}, "'Status' holds text"),
        (GOOD, "Status", {"threads": 0}, "threads must be"),
        (GOOD, "Status", {"learner": "cart"}, r"learner must be Cart"),
        (GOOD, "Status", {"learner": tr.Cart(class_weight={"c": 2})}, "'c', which is not a class"),
        ({"x": [1, "two"]}, [0, 1], {}, r"'x' mixes numbers \(1 in row 0\) and text \('two' in row 1\)"),
        ({"x": [[1], [2]]}, [0, 1], {}, "'x' holds a list.*not supported.*ignore="),
        (pd.DataFrame({"x": pd.to_timedelta([1, 2])}), [0, 1], {}, "'x'.*(not supported|total_seconds)"),
        (pl.LazyFrame(GOOD), "Status", {}, "collect a lazy"),
        ({"x": range(1000)}, list(map(str, range(1000))), {}, "1000 classes, and the limit is 256"),
    ],
)
def test_bad_training_input_is_named(data, target, options, message):
    with pytest.raises(tr.TreeRulesError, match=message):
        tr.fit(data, target, **options)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"v": [1]}, "no column 'x'"),
        ({"x": ["1"]}, "'x' must hold numbers, but has text: '1' in row 0"),
        ([{"x": 1}, {}], "Row 1 has no key 'x'"),
        ({"x": 1}, r"give a row as \[row\]"),
        ([[1, 2]], "the tree's 1 features in order"),
        (np.array([1, 2]), "must be 2-D"),
    ],
)
def test_bad_prediction_input_is_named(data, message):
    with pytest.raises(tr.TreeRulesError, match=message):
        tr.predict(tr.fit(GOOD, "Status", FULL), data)
