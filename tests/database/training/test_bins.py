"""Columns with more values than bins."""

import datetime as dt
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import treerules as tr
from tests.database.training.support import (
    assert_learns_as_in_memory,
    assert_same_tree,
    everywhere,
    loaded,
    mostly_slow,
    on_quick_engines,
)
from tests.support.engines import on
from treerules import testing
from treerules.database.training import census
from treerules.database.training.grid import Grid
from treerules.export.sql.dialects import DIALECTS


def assert_counts_are_the_rows_own(tree, rows):
    assert_same_tree(tree, tr.recount(tree, rows))


@pytest.mark.slow
@on_quick_engines
@settings(max_examples=settings().max_examples // 3)
@given(
    testing.tables(kinds=["numeric", "date", "timestamp"], n_rows=st.integers(5, 30), names=list("xyzuvw")),
    st.integers(2, 12),
)
def test_thresholds_send_each_row_where_its_bin_went(engine, table, n_bins):
    tree = tr.fit(loaded(engine, table), "target", tr.Cart(max_bins=n_bins, max_depth=4))
    assert_counts_are_the_rows_own(tree, table)


@on_quick_engines
@settings(max_examples=settings().max_examples // 3)
@given(st.floats(-300, 300), st.floats(-3, 3) | st.sampled_from([1e6, 1e12]), st.integers(34, 60))
def test_the_engine_puts_values_beside_an_edge_in_the_right_bins(engine, power, shift, n_edges):
    quantiles = np.unique((np.sinh(np.linspace(-2, 2, n_edges)) + shift) * 10 ** min(power, 290))
    grid = Grid.near(quantiles.tolist())
    edges = np.array(grid.edges)
    values = [*np.nextafter(edges, -math.inf), *edges, *np.nextafter(edges, math.inf), -math.inf]
    table = engine.load({"x": list(map(float, values))})
    found = engine.run(f"SELECT x, {grid.sql('x', DIALECTS[engine.name].literal)} FROM {table}")
    assert len(edges) <= n_edges + 1
    assert [number for _, number in found] == [edges.searchsorted(x) + 1 for x, _ in found]


def shapes(n_rows):
    random = np.random.default_rng(0)
    normal = random.normal(size=n_rows)
    return {
        "normal": normal,
        "skewed": np.exp(3 * normal),
        "heavy tails": random.standard_cauchy(n_rows),
        "far apart": normal + 1e6 * random.integers(0, 3, n_rows),
        "offset": 1e9 + normal / 1000,
        "tiny": normal * 1e-200,
        "infinite": np.where(np.abs(normal) > 2.5, normal * np.inf, normal),
        "counts": np.exp(5 + 2 * normal).astype(np.int64),
        "mostly zero": np.where(random.random(n_rows) < 0.6, 0, normal),
    }


@on("duckdb")
@pytest.mark.parametrize("shape", mostly_slow(shapes(1), 1))
def test_bins_are_about_equally_full_whatever_the_distribution(engine, shape):
    """The target is the rank, so the tree takes every cut that the bins allow."""
    values = shapes(5000)[shape]
    rows = {"x": values.tolist(), "rank": (np.sort(values).searchsorted(values) + 0.5).tolist()}
    tree = tr.fit(loaded(engine, rows), "rank", tr.Cart())
    leaves = tr.rule_id(tree, rows)
    assert 64 <= tree.n_leaves <= 255
    assert max(len(set(values[leaves == leaf])) for leaf in set(leaves)) < 5 * 5000 / 255


@on("duckdb")
def test_a_threshold_lies_halfway_between_two_values_of_the_table(engine):
    prices = np.random.default_rng(0).lognormal(3, 1, 3000).round(2)
    tree = tr.fit(loaded(engine, {"price": prices.tolist(), "y": (prices > 30).tolist()}), "y", tr.Cart())
    at = tree.root.test.at
    assert at == round((prices[prices <= at].max() + prices[prices > at].min()) / 2, 3)


@everywhere
def test_a_sampled_table_scores_as_the_exact_tree(engine, monkeypatch):
    monkeypatch.setattr(census, "_SAMPLE", 500)
    monkeypatch.setattr(census, "_SAMPLE_PER_BIN", 5)
    random = np.random.default_rng(0)
    x, hours = random.lognormal(size=(2, 3000)), random.integers(0, 10_000, 3000)
    rows = {f"x{at}": np.where(random.random(3000) < 0.05, math.nan, x[at]).tolist() for at in range(2)}
    rows |= {f"flag{at}": random.integers(0, 2, 3000).tolist() for at in range(22)}  # width stalls planners
    rows["when"] = [dt.datetime(2024, 1, 1) + dt.timedelta(hours=int(each)) for each in hours]
    rows["y"] = ((x[0] > 1) & (hours > 3000)).tolist()
    tree = tr.fit(loaded(engine, rows), "y", tr.Cart(max_depth=2))
    assert_counts_are_the_rows_own(tree, rows)
    assert tr.score(tree, rows) > tr.score(tr.fit(rows, "y", tr.Cart(max_depth=2)), rows) - 0.005


@on("duckdb")
def test_rare_values_that_the_sample_misses_are_still_exact(engine, monkeypatch):
    monkeypatch.setattr(census, "_SAMPLE", 50)
    monkeypatch.setattr(census, "_SAMPLE_PER_BIN", 0)
    rows = {"x": [*range(100)] * 20, "kind": ["usual"] * 2000, "y": ["no"] * 2000}
    rows["x"][7], rows["kind"][9], rows["y"][7], rows["y"][9] = 1000, "rare", "big", "odd"
    assert assert_learns_as_in_memory(engine, rows, "y", tr.Cart()).n_leaves == 3


@pytest.mark.slow
@on("duckdb")
@pytest.mark.parametrize(("n_values", "is_exact"), [(255, True), (256, False)])
def test_the_default_is_255_bins(engine, n_values, is_exact):
    rows = {"x": [1.1**at for at in range(n_values)], "y": [at + 0.5 for at in range(n_values)]}
    assert (tr.fit(loaded(engine, rows), "y", tr.Cart()).n_leaves == n_values) == is_exact
