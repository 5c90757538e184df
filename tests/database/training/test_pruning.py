"""The default learner prunes by a share of the rows that their values choose."""

import numpy as np
import pytest

import treerules as tr
from tests.database.training.support import (
    assert_same_tree,
    everywhere,
    loaded,
    mostly_slow,
    on_quick_engines,
)
from tests.support import shared
from tests.support.engines import on


def noisy_step(n_rows, n_values=200):
    """One real split, at x = 49.5, a fifth of the labels flipped, and a column of noise."""
    random = np.random.default_rng(0)
    x = random.integers(0, 100, n_rows) if n_values > 2 else random.choice([49, 50], n_rows)
    noise, y = random.integers(0, n_values, n_rows), (x >= 50) ^ (random.random(n_rows) < 0.2)
    return {"x": x.tolist(), "noise": noise.tolist(), "y": y.tolist()}


@everywhere
def test_noise_is_pruned_away(engine):
    table = loaded(engine, noisy_step(2000))
    tree = tr.fit(table, "y", tr.Cart(max_depth=2, ccp_alpha="cv"))
    assert (tree.n_leaves, tree.root.test.at) == (2, 49.5)
    assert tree.root.stats.weight == 2000


@on_quick_engines
def test_equal_rows_fall_on_both_sides(engine):
    """Eight distinct rows: held out whole, they would make the true split look useless."""
    tree = tr.fit(loaded(engine, noisy_step(2000, n_values=2)), "y")
    assert (tree.n_leaves, tree.root.test.at) == (2, 49.5)


@pytest.mark.slow
@on_quick_engines
def test_the_order_of_rows_and_columns_does_not_matter(engine):
    frame, target = shared.table("penguins")
    tree = tr.fit(loaded(engine, frame), target)
    assert_same_tree(tr.fit(loaded(engine, frame[::-1]), target), tree)
    assert tr.fit(loaded(engine, frame[[target, *frame.columns[:-1]]]), target).root == tree.root


@pytest.mark.slow
@on("duckdb")
@pytest.mark.parametrize("name", ["titanic", "wage"])
def test_the_default_is_about_as_good_and_as_small_as_in_memory(engine, name):
    frame, target = shared.table(name)
    frame = frame.sample(frac=1, random_state=0)
    seen, unseen = frame[len(frame) // 3 :], frame[: len(frame) // 3]
    found, expected = tr.fit(loaded(engine, seen), target), tr.fit(seen, target)
    assert tr.score(found, unseen) > tr.score(expected, unseen) - 0.03
    assert 1 < found.n_leaves < 40


@on("duckdb")
@pytest.mark.parametrize("n_rows", mostly_slow([1, 2, 3, 12], 0, 2))
def test_a_tiny_table(engine, n_rows):
    table = {"x": list(range(n_rows)), "y": [at >= n_rows / 2 for at in range(n_rows)], "w": [0.5] * n_rows}
    tree = tr.fit(loaded(engine, table), "y", tr.Cart(ccp_alpha="cv"), weights="w")
    assert tree.root.stats.weight == n_rows / 2
    assert tree.n_leaves <= 2
