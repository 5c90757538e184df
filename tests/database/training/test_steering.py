"""Constraints, a given start and rates give the tree that they give in memory."""

import datetime as dt
import math

import attrs
import numpy as np
import pytest

import treerules as tr
from tests.database.training.support import (
    assert_learns_as_in_memory,
    assert_same_tree,
    customers,
    everywhere,
    for_target,
    loaded,
    mostly_slow,
    on_quick_engines,
    policies,
)
from tests.support.engines import on
from treerules.model.tree import outline
from treerules.testing import assert_well_formed

STEERED = tr.Cart(
    max_depth=4,
    min_samples_leaf=0.03,
    ccp_alpha=0.002,
    monotone={"age": "increasing", "debt": "decreasing"},
    thresholds={"age": [25, 40, 41.5, 65, 99], "debt": 0.3},
)


def cuts_of(tree, name):
    tests = [node.test for node in outline(tree).nodes if isinstance(node, tr.Split)]
    return {test.at for test in tests if test.feature == name} - {math.inf}


def start_at(table, target, *names, **options):
    columns = {name: table[name] for name in (*names, target)}
    return tr.fit(columns, target, tr.Cart(max_depth=len(names)), **options)


@everywhere
def test_everything_at_once(engine):
    table = policies(500)
    start = start_at(table, "claims", "region", task="regression")
    tree = assert_learns_as_in_memory(engine, table, "claims", STEERED, exposure="years", start=start)
    assert tree.root.test == start.root.test
    assert tree.criterion == "poisson"
    assert set() < cuts_of(tree, "age") <= {25, 40, 41.5, 65}
    assert not tr.monotone_violations(tree, "debt", "decreasing")


@on("duckdb")
@pytest.mark.parametrize("weights", mostly_slow([None, "w"], 1))
@pytest.mark.parametrize("target", ["label", "amount"])
def test_constraints_with_limits_and_pruning(engine, target, weights):
    table = for_target(target, customers(400))
    if target == "label":
        table["label"] = ["high" if label == "high" else "other" for label in table["label"]]
    learner = attrs.evolve(STEERED, max_leaf_nodes=9, label="high" if target == "label" else None)
    start = start_at(table, target, "member")
    tree = assert_learns_as_in_memory(engine, table, target, learner, weights=weights, start=start)
    assert 4 < tree.n_leaves <= 9


@on_quick_engines
@pytest.mark.parametrize("thresholds", [0.1, 7, 1e-9, [-0.3, 0, 0.1 + 0.2]], ids=str)
def test_values_on_and_beside_a_threshold(engine, thresholds):
    on_them = np.array([-7, -0.3, 0, 0.3, 0.1 + 0.2, 0.7, 1.1, 21])
    values = [*np.nextafter(on_them, -99), *on_them, *np.nextafter(on_them, 99)]
    values = sorted(map(float, [*values, -math.inf, -1e308, 1e308, math.inf]))
    table = {"x": [*values, None], "y": [at + 0.5 for at in range(len(values) + 1)]}
    assert assert_learns_as_in_memory(engine, table, "y", tr.Cart(thresholds={"x": thresholds})).n_leaves > 4


@on_quick_engines
@pytest.mark.parametrize("first", [dt.date(2024, 1, 1), dt.datetime(2024, 1, 1, 6)], ids=["days", "moments"])
def test_thresholds_of_dates(engine, first):
    table = {"day": [first + dt.timedelta(at) for at in range(90)], "y": [at + 0.5 for at in range(90)]}
    learner = tr.Cart(thresholds={"day": [dt.date(2024, 1, 31), dt.date(2024, 2, 29)]})
    assert assert_learns_as_in_memory(engine, table, "y", learner).n_leaves == 3


@on("duckdb")
@pytest.mark.parametrize(
    "thresholds", mostly_slow([0.05, [at / 20 for at in range(-90, 90)]], 0), ids=["step", "list"]
)
def test_only_the_allowed_thresholds_count_against_max_bins(engine, thresholds):
    x = np.random.default_rng(0).normal(size=2000)
    table, learner = {"x": x.tolist(), "y": np.sin(3 * x).tolist()}, tr.Cart(thresholds={"x": thresholds})
    assert_learns_as_in_memory(engine, table, "y", attrs.evolve(learner, max_depth=4))
    tree = tr.fit(loaded(engine, table), "y", attrs.evolve(learner, max_bins=40))
    assert 20 < tree.n_leaves <= 40
    assert cuts_of(tree, "x") <= {at / 20 for at in range(-90, 90)}
    assert_same_tree(tree, tr.recount(tree, table))


@on("duckdb")
def test_a_start_with_leaves_that_no_row_reaches(engine):
    table = for_target("amount", customers(400))
    start = start_at(table, "amount", "age", "region", "debt")
    rows = [dict(zip(table, row)) for row in zip(*table.values())]
    fewer = [row for row in rows if row["age"] > 50 and row["region"] != "E"]
    tree = assert_learns_as_in_memory(engine, fewer, "amount", tr.Cart(max_depth=5), start=start)
    assert 0 in tr.rule_table(tree)["support"]


@on("duckdb")
def test_a_start_that_opposes_the_constraint_is_pooled(engine):
    table = for_target("amount", customers(200))
    learner = tr.Cart(max_depth=2, monotone={"age": "decreasing"})
    with pytest.warns(tr.TreeRulesWarning, match="pooled") as warned:
        tree = assert_learns_as_in_memory(
            engine, table, "amount", learner, start=start_at(table, "amount", "age")
        )
    assert len(warned) == 2
    assert not tr.monotone_violations(tree, "age", "decreasing")


@on("duckdb")
def test_pruning_on_held_out_rows_keeps_the_start_and_finds_the_rates(engine):
    random = np.random.default_rng(0)
    x, noise, years = random.integers(0, 100, 4000), random.integers(0, 9, 4000), random.uniform(0, 2, 4000)
    table = {"x": x.tolist(), "noise": noise.tolist(), "years": years.tolist()}
    table["claims"] = random.poisson(years * np.where(x > 60, 0.9, 0.2)).tolist()
    start = start_at(table, "claims", "noise", task="regression")
    learner = tr.Cart(max_depth=3, ccp_alpha="cv", thresholds={"x": 10})
    tree = assert_learns_as_in_memory(engine, table, "claims", learner, exposure="years", start=start)
    assert (tree.root.test.at, cuts_of(tree, "x"), tree.n_leaves) == (start.root.test.at, {60}, 4)
    assert_well_formed(tree)


@on("duckdb")
@pytest.mark.parametrize(
    "options",
    mostly_slow([{}, {"exposure": "years"}, {"exposure": "years", "weights": "w"}], 2),
    ids=["counts", "rates", "both"],
)
def test_poisson_trees(engine, options):
    learner = tr.Cart(criterion="poisson", max_leaf_nodes=12, min_weight_fraction_leaf=0.02)
    assert assert_learns_as_in_memory(engine, policies(400), "claims", learner, **options).n_leaves == 12


@on("duckdb")
@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (
            {"y": [0, -1, 2]},
            {"learner": tr.Cart(criterion="poisson")},
            "'y' counts events, but is negative in 1",
        ),
        ({"t": [1.0, 0.0, 1.0]}, {"exposure": "t"}, "'y' has events with no exposure.* in 1 of 3"),
        ({"t": [1.0, None, -1.0]}, {"exposure": "t"}, "exposure 't' is missing, negative .* in 2 of 3"),
        ({"t": [0.0] * 3, "y": [0] * 3}, {"exposure": "t"}, "All exposures are zero"),
        ({"t": list("abc")}, {"exposure": "t"}, "exposure 't' holds text"),
        ({"y": list("abc")}, {"exposure": "t"}, "Regression needs numbers"),
        ({}, {"exposure": [1, 1, 1]}, "exposure must be the name of a column"),
        ({}, {"learner": tr.Cart(thresholds={"xx": 1})}, "names 'xx'.* Did you mean 'x'"),
        ({"x": list("abc")}, {"learner": tr.Cart(thresholds={"x": 1})}, "does not suit 'x'"),
        ({}, {"start": start_at({"z": [1, 2], "y": [0, 1]}, "y", "z")}, "start tests 'z', which is no"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(engine, change, options, message):
    with pytest.raises(tr.TreeRulesError, match=message):
        tr.fit(loaded(engine, {"x": [1, 2, 3], "y": [0, 1, 2], "t": [1.0] * 3} | change), "y", **options)
