"""Scores, recounts and rule tables are counted in the engine, and equal those of memory."""

import pytest

import treerules as tr
from tests.database.training.support import (
    TARGETS,
    assert_same_tree,
    customers,
    for_target,
    loaded,
    mostly_slow,
    policies,
    watching,
)
from tests.support.engines import on

METRICS = {"label": ["accuracy", "balanced_accuracy", "auc", "log_loss"], "amount": ["r2", "rmse", "mae"]}
LATER = customers(300, seed=1)
LATER["region"][:20] = ["unseen"] * 20


def tree_for(target):
    return tr.fit(for_target(target, customers(300)), target, tr.Cart(max_depth=3), ignore=["w"])


def assert_same_columns(found, expected):
    assert found == {name: pytest.approx(values) for name, values in expected.items()}


@pytest.mark.parametrize("target", TARGETS)
def test_recount(engine, target):
    tree, table = tree_for(target), loaded(engine, LATER)
    options = {"weights": "w", "relabel": True}
    with watching() as sent:
        assert_same_tree(tr.recount(tree, table, **options), tr.recount(tree, LATER, **options))
    assert max(n_rows for _, n_rows in sent) <= tree.n_leaves * 3


@on("duckdb", "postgres")
@pytest.mark.parametrize("weights", mostly_slow([None, "w"], 1))
@pytest.mark.parametrize("target", TARGETS)
def test_scores_and_rule_tables(engine, target, weights):
    tree, table = tree_for(target), loaded(engine, LATER)
    for metric in METRICS[target]:
        options = {"metric": metric, "weights": weights}
        assert tr.score(tree, table, **options) == pytest.approx(tr.score(tree, LATER, **options), rel=1e-9)
    assert_same_columns(
        tr.rule_table(tree, table, weights=weights), tr.rule_table(tree, LATER, weights=weights)
    )


def test_rates(engine):
    tree, rows = (
        tr.fit(policies(300), "claims", tr.Cart(max_depth=2), exposure="years"),
        policies(300, seed=1),
    )
    table = loaded(engine, rows)
    assert tr.score(tree, table) == pytest.approx(tr.score(tree, rows), rel=1e-6)  # ClickHouse's ln is rough
    assert_same_columns(tr.rule_table(tree, table, weights="w"), tr.rule_table(tree, rows, weights="w"))


@on("duckdb", "postgres")
@pytest.mark.parametrize("criterion", ["poisson", "squared_error"])
def test_rates_far_from_the_leaves(engine, criterion):
    tree = tr.fit(policies(300), "claims", tr.Cart(max_depth=2, criterion=criterion))
    rows = policies(300, seed=1)
    rows["years"] = [1e9 * years for years in rows["years"]]
    table, options = loaded(engine, rows), {"exposure": "years", "weights": "w"}
    assert_same_tree(tr.recount(tree, table, **options), tr.recount(tree, rows, **options))
    for metric in ("poisson_deviance", "mae"):
        expected = tr.score(tree, rows, metric=metric, **options)
        assert tr.score(tree, table, metric=metric, **options) == pytest.approx(expected, rel=1e-9)


@on("duckdb")
def test_without_the_target_rules_share_the_exposure(engine):
    rows = policies(300)
    tree = tr.fit(rows, "claims", tr.Cart(max_depth=2), exposure="years")
    del rows["claims"]
    assert_same_columns(tr.rule_table(tree, loaded(engine, rows)), tr.rule_table(tree, rows))


def test_a_rule_table_without_the_target(engine):
    tree, rows = tree_for("label"), for_target(None, LATER)
    assert_same_columns(tr.rule_table(tree, loaded(engine, rows)), tr.rule_table(tree, rows))


@on("duckdb", "postgres", "sqlite")
def test_a_class_that_the_tree_never_saw(engine):
    tree, rows = tree_for("label"), LATER | {"label": ["new", "lower", *LATER["label"][2:]]}
    assert tr.confusion(tree, loaded(engine, rows)) == tr.confusion(tree, rows)


@on("duckdb")
def test_targets_far_from_the_leaves_keep_their_spread(engine):
    tree, rows = tree_for("amount"), LATER | {"amount": [1e9 + value for value in LATER["amount"]]}
    found, expected = (tr.rule_table(tree, data)["spread"] for data in (loaded(engine, rows), rows))
    assert found == pytest.approx(expected, rel=1e-6)


@on("duckdb", "sqlite")
@pytest.mark.parametrize(
    ("target", "change", "message"),
    [
        ("label", {"debt": ["1"] * 300}, "'debt' must hold numbers"),
        ("label", {"label": [1] * 300}, "the tree's classes are"),
        ("label", {"label": list(map(str, range(300)))}, "more than 256 classes"),
        ("label", {"label": [None, *LATER["label"][1:]]}, "missing in 1 of 300 rows"),
        ("amount", {"amount": ["1"] * 300}, "'amount' holds text"),
    ],
    ids=["feature", "classes", "ids", "gap", "text"],
)
def test_a_table_that_does_not_fit_the_tree(engine, target, change, message):
    with pytest.raises(tr.TreeRulesError, match=message):
        tr.score(tree_for(target), loaded(engine, LATER | change))


@on("duckdb")
def test_an_absent_column_is_named(engine):
    table = loaded(engine, {name: values for name, values in LATER.items() if name != "debt"})
    with pytest.raises(tr.TreeRulesError, match="no column 'debt'"):
        tr.score(tree_for("label"), table)
