import pytest

import treerules as tr
from tests.support import shared
from tests.support.engines import WITH_BIGQUERY, on
from tests.support.sql import for_hostile_trees, loaded, select, stump


def selected(engine, table, predicates):
    """For each predicate, the numbers of the rows that a WHERE lets through."""
    queries = (f"SELECT {at} AS which, n_ FROM {table} WHERE {each}" for at, each in enumerate(predicates))
    found = engine.run(" UNION ALL ".join(queries))
    return [sorted(row for which, row in found if which == at) for at in range(len(predicates))]


def assert_selects(engine, tree, data):
    ids, table = tr.rule_id(tree, data).tolist(), loaded(engine, tree, data)
    predicates, expected = [], []
    for rule in tr.rules(tree):
        predicates += [where := tr.to_where(rule, engine.name), f"NOT ({where})"]
        expected += [
            [at for at, id in enumerate(ids) if (id == rule.id) == wanted] for wanted in (True, False)
        ]
    assert selected(engine, table, predicates) == expected


@on(*WITH_BIGQUERY)
def test_a_predicate_selects_its_rules_rows_and_not_selects_the_others(engine):
    for_hostile_trees(engine, lambda tree, rows: assert_selects(engine, tree, rows), share=0.5)


def test_rules_of_a_real_table(engine):
    frame, target = shared.table("penguins")
    assert_selects(engine, tr.fit(frame, target, tr.Cart(max_depth=3)), frame)


def test_a_rule_without_conditions_selects_every_row(engine):
    assert_selects(engine, tr.Tree(tr.Leaf("a"), [tr.Feature("x")]), {"x": [1.0, None]})


@on("sqlite")
def test_a_predicate_can_be_joined_with_and(engine):
    tree = stump(tr.Threshold("x", 1, 0))
    where = tr.to_where(tr.rules(tree)[0], "sqlite")
    assert selected(engine, loaded(engine, tree, {"x": [0, None, 0, None]}), [f"{where} AND n_ > 1"]) == [
        [2, 3]
    ]


@on("sqlite")
def test_regions_of_a_diff_select_the_rows_that_change(engine):
    old, new = stump(tr.Threshold("x", 1, 0)), stump(tr.Threshold("x", 3, 1))
    table = loaded(engine, old, {"x": [1, 2, 3, 4, None]})
    where = " OR ".join(tr.to_where(region, "sqlite") for region in tr.diff(old, new))
    assert select(engine, table, where) == [[0, 1, 1, 0, 1]]


def test_one_mapping_of_columns_serves_every_rule():
    rule = tr.rules(stump(tr.Threshold("x", 1, 1)))[0]
    where = tr.to_where(
        rule, "duckdb", alias="l", columns={"x": "a%", "z": "b"}, readable=True, escape="pyformat"
    )
    assert where == '"l"."a%%" <= 1.0 AND "l"."a%%" IS NOT NULL'


def test_a_tree_is_not_a_rule():
    with pytest.raises(tr.TreeRulesError, match=r"Pick one from rules\(tree\)"):
        tr.to_where(stump(tr.Threshold("x", 1)), "sqlite")
