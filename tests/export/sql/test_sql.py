"""The text of `to_sql`, its limits and its errors."""

import pytest

import treerules as tr
from tests.support.engines import on
from tests.support.sql import answers, chain, spelling_tree, stump

TREE = stump(tr.Threshold("x", 1.5))


def test_the_smaller_child_nests_and_the_larger_continues():
    small = tr.Split(tr.Groups("c", [["a", "b"], ["z"]], 1), [tr.Leaf(0), tr.Leaf(1)])
    tree = tr.Tree(tr.Split(tr.Threshold("x", 1.5, 1), [small, chain("x", [2, 3]).root]))
    assert tr.to_sql(tree, "duckdb", readable=True).splitlines() == [
        "CASE",
        '  WHEN "x" <= 1.5 THEN CASE',
        "    WHEN \"c\" IN ('a', 'b') THEN 0",
        "    ELSE 1",
        "  END",
        '  WHEN "x" <= 2.0 THEN 0',
        '  WHEN "x" <= 3.0 THEN 1',
        "  ELSE 2",
        "END",
    ]


def test_one_leaf_is_a_constant():
    assert tr.to_sql(tr.fit({"x": [1, 2], "y": ["a", "a"]}, "y", tr.Cart()), "sqlite") == "'a'"


@on("clickhouse")
def test_clickhouse_runs_sql_just_short_of_the_warning(engine):
    tree = stump(tr.Groups("x", [range(30_000), [None]], 1))
    assert len(tr.to_sql(tree, "clickhouse")) > 199_000
    assert answers(engine, tree, {"x": [1, -1]}) == [0, 1]


def test_a_limit_that_a_setting_lifts_is_a_warning():
    tree = spelling_tree("c", [letter * 50_000 for letter in "abc"])
    with pytest.warns(
        tr.TreeRulesWarning, match=r"about \d leaves with prune.* or SET max_query_size"
    ) as caught:
        tr.to_sql(tree, "clickhouse")
    assert caught[0].filename == __file__


def test_a_fixed_limit_is_an_error_whose_advice_works():
    name = "n" * 250
    with pytest.raises(tr.TreeRulesError, match=r"bigquery is safe up to 1,024,000.* prune") as caught:
        tr.to_sql(chain(name, range(4000)), "bigquery")
    advised = int(str(caught.value).split("about ")[1].split()[0].replace(",", ""))
    assert len(tr.to_sql(chain(name, range(advised - 1)), "bigquery")) > 800_000


def both(one, other):
    return tr.Tree(tr.Split(tr.Threshold(one, 1), [tr.Leaf(0), stump(tr.Threshold(other, 1)).root]))


@pytest.mark.parametrize(
    ("tree", "dialect", "options", "message"),
    [
        (TREE.root, "sqlite", {}, r"Wrap a node in Tree\(\)"),
        (TREE, "db2", {}, "Choose from 'sqlite'"),
        (TREE, "sqlite", {"output": "label"}, "Choose from 'prediction'"),
        (TREE, "sqlite", {"output": "probability", "label": 2}, "a label from 0, 1"),
        (TREE, "sqlite", {"label": 1}, "output='probability'"),
        (tr.Tree(tr.Leaf(0.5)), "sqlite", {"output": "probability"}, "regression"),
        (TREE, "sqlite", {"columns": {"X": "y"}}, "Did you mean 'x'"),
        (TREE, "sqlite", {"columns": ["y"]}, "must map"),
        (TREE, "sqlite", {"escape": "dbt"}, "'jinja'"),
        (TREE, "duckdb", {"alias": ""}, "cannot have a column named ''"),
        (stump(tr.Threshold("🌳", 1)), "mysql", {}, "columns= maps"),
        (stump(tr.Threshold("a.b", 1)), "bigquery", {}, "columns= maps"),
        (both("age", "Age"), "duckdb", {}, "for one column"),
        (both("n" * 63 + "a", "n" * 63 + "b"), "postgres", {}, "for one column"),
        (spelling_tree("c", ["a\0"]), "postgres", {}, "cannot hold"),
        (stump(tr.Threshold("x", 5e-324)), "sqlserver", {}, "cannot hold the value 5e-324"),
    ],
)
def test_bad_arguments(tree, dialect, options, message):
    with pytest.raises(tr.TreeRulesError, match=message):
        tr.to_sql(tree, dialect, **options)
