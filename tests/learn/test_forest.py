"""Random forests, against single trees on the same draws and against scikit-learn's."""

import itertools
import sqlite3
from collections import Counter

import attrs
import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor

import treerules as tr
from tests.learn.test_raw_tables import noisy_step
from tests.support import oracle
from tests.support.shared import table
from treerules.learn import forest
from treerules.learn import in_memory as training
from treerules.scoring import workers

SMALL = tr.Forest(n_trees=6)


@pytest.mark.parametrize("target", ["species", "bill_length_mm"])
@pytest.mark.parametrize(
    "sizes", [{}, {"max_leaf_nodes": 5}, {"min_impurity_decrease": 0.02, "min_samples_leaf": 4}]
)
def test_with_all_features_each_tree_is_the_cart_of_its_draws(target, sizes):
    frame = table("penguins")[0].dropna(subset=target)
    learner = tr.Forest(n_trees=3, max_features=None, **sizes)
    for tree, draws in zip(tr.fit(frame, target, learner).trees, learner._draws(len(frame)), strict=True):
        alone = tr.fit(frame, target, tr.Cart(**sizes), weights=draws)
        assert tr.rule_id(tree, frame).tolist() == tr.rule_id(alone, frame).tolist()


def test_a_node_takes_the_best_split_of_the_features_that_it_drew(monkeypatch):
    frame, target = table("penguins")
    names, drawn = [name for name in frame if name != target], []
    draw = forest.drawn_features
    monkeypatch.setattr(forest, "drawn_features", lambda *args: drawn.append(draw(*args)) or drawn[-1])
    learner = tr.Forest(n_trees=12, max_features=2, max_depth=1)
    trees = tr.fit(frame, target, learner).trees
    columns = {name: [None if value != value else value for value in frame[name]] for name in names}
    for tree, draws, own in zip(trees, learner._draws(len(frame)), drawn[0], strict=True):
        pairs, rows = list(zip(frame[target], draws)), draws.nonzero()[0].tolist()
        allowed = {names[at]: columns[names[at]] for at in own}
        name, left, _ = oracle.best_split(allowed, set(frame.select_dtypes("number")), pairs, rows, "gini", 1)
        assert tree.root.test.feature == name
        assert [row for row in rows if oracle.branch(tree.root.test, columns[name][row]) == 0] == left


def test_every_set_of_features_is_about_as_likely():
    counts = Counter(map(tuple, forest.drawn_features(np.random.default_rng(0), 5, 3, 20_000).tolist()))
    assert set(counts) == set(itertools.combinations(range(5), 3))
    assert list(counts.values()) == pytest.approx([2000] * 10, rel=0.1)


def test_the_seed_alone_decides_the_forest(monkeypatch):
    monkeypatch.setattr(workers, "_FEWEST_VALUES", 0)
    monkeypatch.setattr(training, "_ROWS_TOGETHER", 1000)
    one, two = (tr.fit(*table("penguins"), SMALL, threads=threads) for threads in (1, 2))
    assert one == two == tr.from_json(tr.to_json(one))
    assert one != tr.fit(*table("penguins"), attrs.evolve(SMALL, seed=1))
    assert tr.verify(one).ok


def test_the_out_of_bag_score_is_near_scikit_learns_and_is_of_undrawn_rows():
    random = np.random.default_rng(0)
    x = random.normal(size=(400, 4))
    y = x[:, 0] * x[:, 1] + x[:, 2] + random.normal(size=400) / 2
    learner = tr.Forest(n_trees=40, max_features=2)
    model = tr.fit(x, y, learner)
    answers = np.ma.array([tr.predict(tree, x) for tree in model.trees], mask=list(learner._draws(400))).mean(
        0
    )
    assert model.origin.out_of_bag_score == pytest.approx(1 - ((y - answers) ** 2).mean() / y.var())
    peer = RandomForestRegressor(40, max_features=2, oob_score=True, random_state=0).fit(x, y)
    assert model.origin.out_of_bag_score == pytest.approx(peer.oob_score_, abs=0.04)


def test_the_trees_share_a_budget_of_leaves(monkeypatch):
    monkeypatch.setattr(forest, "MOST_LEAVES", 60)
    assert tr.fit(noisy_step(), "y", SMALL).n_leaves == 60
    assert tr.fit(noisy_step(), "y", attrs.evolve(SMALL, max_leaf_nodes=None)).n_leaves > 60


def test_many_levels_do_not_win_by_chance():
    data = noisy_step() | {"id": [f"r{row}" for row in range(600)]}
    shares = tr.importances(tr.fit(data, "y", tr.Forest(n_trees=20)))
    assert shares["x"] > 0.95


def test_a_table_in_a_database_is_refused_by_name():
    with pytest.raises(tr.TreeRulesError, match="Forest is not supported in a database"):
        tr.fit(tr.SqlTable(sqlite3.connect(":memory:"), "t"), "y", SMALL)


@pytest.mark.parametrize(
    "options", [{"n_trees": 0}, {"max_features": 0}, {"max_features": "all"}, {"max_depth": 0}]
)
def test_a_bad_option_is_named(options):
    with pytest.raises(tr.TreeRulesError, match=next(iter(options))):
        tr.Forest(**options)
