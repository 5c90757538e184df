"""What a database cannot do is refused by name, and bad rows as in memory."""

import datetime as dt
import math

import pytest

import treerules as tr
from tests.database.training.support import customers, everywhere, loaded, on_quick_engines, watching
from tests.support.engines import on
from treerules.database.training import levels

SMALL = {"x": [1, 2, 3], "y": ["a", "b", "b"], "day": [dt.date(2024, 1, 1)] * 3, "text": ["p", "q", "r"]}


@on("duckdb")
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"learner": tr.C45()}, "C45 is not supported in a database"),
        ({"feature_names": ["a"]}, "feature_names"),
        ({"threads": 2}, "threads"),
        ({"target": None}, "target must be the name of a column"),
        ({"target": ["a", "b", "b"]}, "target must be the name of a column, not a list"),
        ({"weights": [1, 1, 1]}, "weights must be the name of a column, not a list"),
        ({"target": "txt"}, "no target column 'txt'. Did you mean 'text'"),
        ({"ignore": ["txt"]}, "'txt'. Did you mean 'text'"),
        ({"ignore": ["x", "day", "text"]}, "No column is left"),
        ({"target": "day"}, "The target 'day' holds dates"),
        ({"weights": "text"}, "The weights 'text' hold text"),
        ({"task": "regression"}, "Regression needs numbers"),
        ({"categorical": ["day"]}, "'day' holds dates"),
        ({"ordered": {"text": ["p", "q"]}}, "'r', which its order does not list"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_options(engine, arguments, message):
    with pytest.raises(tr.TreeRulesError, match=message):
        tr.fit(loaded(engine, SMALL), **{"target": "y", **arguments})


@on("duckdb")
@pytest.mark.parametrize("function", [tr.cross_validate, tr.learning_curve, tr.split_table, tr.best_split])
def test_functions_that_need_the_rows(engine, function):
    with pytest.raises(tr.TreeRulesError, match="needs a table in memory"):
        function(loaded(engine, SMALL), "y", tr.Cart())


@on("mysql", "clickhouse")
def test_other_engines(engine):
    with pytest.raises(tr.TreeRulesError, match=f"Training inside {engine.name} is not supported"):
        tr.fit(loaded(engine, SMALL), "y")


@on_quick_engines
@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"y": ["a", None, "b"]}, "'y' is missing in 1 of 3 rows"),
        ({"y": [1.5, math.nan, None]}, "'y' is missing in 2 of 3 rows"),
        ({"y": [1.5, math.inf, 2.0]}, "'y' is infinite"),
        ({"w": [1.0, -1.0, 1.0]}, "'w' is missing, negative"),
        ({"w": [1.0, None, math.nan]}, "'w' is missing, negative .* in 2 of 3 rows"),
        ({"w": [1.0, math.inf, 1.0]}, "'w' is missing, negative or above"),
        ({"w": [0, 0, 0]}, "All weights are zero"),
        ({"x": [], "y": [], "w": []}, "The table is empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_rows(engine, columns, message):
    table = loaded(engine, {"x": [1, 2, 3], "y": list("abb"), "w": [1, 1, 1]} | columns)
    with pytest.raises(tr.TreeRulesError, match=message):
        tr.fit(table, "y", weights="w")


@on("duckdb")
@pytest.mark.parametrize(
    ("columns", "arguments", "message"),
    [
        ("range / 7 AS x, range % 2 AS y", {"learner": tr.Cart(max_bins=None)}, "max_bins=None .* 'x'"),
        (
            "'id' || range AS x, 1 AS z, range % 2 AS y",
            {"learner": tr.Cart(level_penalty=False)},
            r"10,000 categories.*ignore=\['x'\]",
        ),
        ("'id' || range % 2000 AS x, range % 2 AS y", {"learner": tr.Id3()}, "'x' has 2000 levels"),
        ("1 AS x, 'class' || range AS y", {}, "more than 256 classes"),
        ("1 AS x, 'class' || range AS y", {"task": "regression"}, "Regression needs numbers"),
        ("[range] AS x, 1 AS y", {}, r"'x' has the type BIGINT\[\]"),
        ("range % 2 + 9007199254740992 AS x, 1 AS y", {"categorical": ["x"]}, r"'x' reach 2\*\*53"),
    ],
    ids=["exact", "ids", "branches", "classes", "text", "lists", "codes"],
)
def test_columns_are_refused_before_any_level_is_grown(engine, columns, arguments, message):
    table = tr.SqlTable(engine.connection, query=f"SELECT {columns} FROM range(10001)")
    with watching() as sent, pytest.raises(tr.TreeRulesError, match=message):
        tr.fit(table, "y", **arguments)
    assert sum("AS node" in query for query, _ in sent) <= 1


@on("duckdb")
def test_an_ignored_column_may_have_any_type(engine):
    table = tr.SqlTable(
        engine.connection, query="SELECT [range] AS list, range AS x, x > 4 AS y FROM range(9)"
    )
    assert tr.fit(table, "y", tr.Cart(), ignore=["list"]).root.test.at == 4.5


@on("duckdb")
@pytest.mark.parametrize("limit", ["MOST_LEAVES", "MOST_CELLS"])
def test_a_tree_that_outgrows_the_limits(engine, limit, monkeypatch):
    monkeypatch.setattr(levels, limit, 7)
    with pytest.raises(tr.TreeRulesError, match=r"At depth \d .* max_leaf_nodes"):
        tr.fit(loaded(engine, customers(200)), "amount", tr.Cart())


@everywhere
def test_a_table_that_does_not_exist(engine):
    with pytest.raises(tr.TreeRulesError, match="nowhere"):
        tr.fit(tr.SqlTable(engine.connection, "nowhere"), "y")
