"""Every way of searching must find the split that brute force finds."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import treerules as tr
from tests.support import oracle
from treerules.learn.fast import counting, frontier
from treerules.scoring import workers

CRITERIA = ("gini", "entropy", "squared_error")


def assert_is_oracles(tree, learner, columns, target, weights=None, *, seen=None):
    """`seen` holds the columns as the search sees them, where that differs."""
    factors = dict(learner.class_weight or ())
    pairs = [(y, w * factors.get(y, 1)) for y, w in zip(target, weights or [1] * len(target))]
    ordered = {feature.name for feature in tree.features if feature.kind != "categorical"}
    for node, depth, rows in oracle.nodes_with_rows(tree, columns):
        expected = None
        is_mixed = len({target[row] for row in rows}) > 1
        if is_mixed and depth != learner.max_depth and len(rows) >= learner.min_samples_split:
            expected = oracle.best_split(
                seen or columns,
                ordered,
                pairs,
                rows,
                learner.criterion,
                learner.min_samples_leaf,
                learner.min_weight_fraction_leaf,
            )
        if isinstance(node, tr.Leaf):
            assert expected is None
        else:
            left = [row for row in rows if oracle.branch(node.test, columns[node.test.feature][row]) == 0]
            assert (node.test.feature, left) == expected[:2]


@st.composite
def problems(draw):
    n_rows = draw(st.integers(2, 24))

    def column(values):
        return draw(st.lists(values, min_size=n_rows, max_size=n_rows))

    kinds = st.sampled_from([st.integers(0, 5), st.floats(allow_nan=False), st.sampled_from("abcde")])
    kinds = draw(st.lists(kinds | kinds.map(lambda kind: kind | st.none()), min_size=1, max_size=3))
    criterion = draw(st.sampled_from(CRITERIA))
    target = column(st.integers(0, 40 if criterion == "squared_error" else draw(st.integers(1, 3))))
    learner = tr.Cart(
        criterion=criterion,
        min_samples_leaf=draw(st.integers(1, 3)),
        min_samples_split=draw(st.integers(2, 5)),
        min_weight_fraction_leaf=draw(st.sampled_from([0, 0, 0.1, 0.25])),
        class_weight={target[0]: 2.5} if criterion != "squared_error" and draw(st.booleans()) else None,
    )
    weights = column(st.sampled_from([0.1, 0.5, 1, 3])) if draw(st.booleans()) else None
    return learner, {f"c{number}": column(kind) for number, kind in enumerate(kinds)}, target, weights


@given(problems())
def test_every_node_has_the_split_that_brute_force_finds(problem):
    learner, columns, target, weights = problem
    assert_is_oracles(tr.fit(columns, target, learner, weights=weights), *problem)


def mixed_table(n_rows, n_classes, seed):
    """More distinct values than bins, ties, missing values, and categories with and without an order."""
    random = np.random.default_rng(seed)
    smooth, tied, few = random.normal(size=n_rows), random.normal(size=n_rows), random.integers(0, 9, n_rows)
    level = random.integers(0, 5, n_rows)
    signal = smooth + tied * (few > 3) + level % 2 + random.normal(size=n_rows)

    def with_gaps(values):
        return [None if gap else value for value, gap in zip(values, random.random(n_rows) < 0.1)]

    columns = {
        "smooth": smooth.tolist(),
        "tied": with_gaps((tied * 400).round().tolist()),
        "few": few.tolist(),
        "level": with_gaps(["abcde"[each] for each in level]),
        "twin": smooth.tolist(),
    }
    edges = np.quantile(signal, np.arange(1, n_classes) / max(1, n_classes))
    return columns, (edges.searchsorted(signal) if n_classes else signal).tolist()


@pytest.fixture
def eager_fast_paths(monkeypatch):
    """Makes a table that the oracle can manage take the paths of a large one."""
    monkeypatch.setattr(frontier, "ROWS_PER_SUM", 10)
    monkeypatch.setattr(frontier, "FEWEST_COUNTED", 0)
    monkeypatch.setattr(counting, "BUDGET", 2**8)
    monkeypatch.setattr(workers, "_FEWEST_VALUES", 0)


@pytest.mark.usefixtures("eager_fast_paths")
@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize(
    ("criterion", "n_classes"), [("gini", 2), ("gini", 4), ("entropy", 2), ("entropy", 3), (CRITERIA[2], 0)]
)
def test_fast_paths_find_the_same_splits_at_any_thread_count(criterion, n_classes, is_weighted):
    columns, target = mixed_table(340, n_classes, seed=n_classes)
    weights = np.random.default_rng(0).uniform(0.1, 3, len(target)).tolist() if is_weighted else None
    learner = tr.Cart(criterion=criterion, max_depth=5, min_samples_leaf=1 + 3 * is_weighted)
    trees = [tr.fit(columns, target, learner, weights=weights, threads=threads) for threads in (1, 2, 3)]
    assert trees[0] == trees[1] == trees[2]
    assert_is_oracles(trees[0], learner, columns, target, weights)


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize(("criterion", "n_classes"), [("gini", 2), ("entropy", 5), (CRITERIA[2], 0)])
def test_skipping_hopeless_bins_changes_no_test_of_a_large_tree(
    criterion, n_classes, is_weighted, monkeypatch
):
    columns, target = mixed_table(20_000, n_classes, seed=1)
    weights = np.random.default_rng(0).uniform(0.1, 3, len(target)) if is_weighted else None
    learner = tr.Cart(criterion=criterion, max_depth=7)
    screened = tr.fit(columns, target, learner, weights=weights)
    monkeypatch.setattr(frontier, "FEWEST_COUNTED", np.inf)
    assert tr.to_sql(screened, "sqlite", output="rule_id") == tr.to_sql(
        tr.fit(columns, target, learner, weights=weights), "sqlite", output="rule_id"
    )


@pytest.mark.usefixtures("eager_fast_paths")
@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(("criterion", "n_classes"), [("gini", 2), ("entropy", 3), (CRITERIA[2], 0)])
def test_a_binned_tree_has_the_best_of_the_cuts_between_bins(criterion, n_classes, threads):
    columns, target = mixed_table(320, n_classes, seed=7)
    columns = {name: columns[name] for name in ("smooth", "few", "level")}
    learner = tr.Cart(criterion=criterion, max_depth=5, max_bins=16)
    quantiles = (np.argsort(np.argsort(columns["smooth"])) // 20).tolist()
    tree = tr.fit(columns, target, learner, threads=threads)
    assert_is_oracles(tree, learner, columns, target, seen=columns | {"smooth": quantiles})


def test_a_bin_for_each_value_gives_the_exact_tree():
    columns, target = mixed_table(300, 3, seed=2)
    assert tr.fit(columns, target, tr.Cart(max_bins=300)) == tr.fit(columns, target, tr.Cart())
