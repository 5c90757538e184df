import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import treerules as tr
from tests.support.grid import FEWER, grid, small_trees, splits
from treerules.testing import assert_well_formed

TANGLED = small_trees(classes=["a", "b"], numbers=[1.0, 2.0, 3.0], kinds=["numeric", "categorical"])


def below(at, left, right, feature="x"):
    children = (tr.Leaf(child) if isinstance(child, str) else child for child in (left, right))
    return tr.Split(tr.Threshold(feature, at), children)


@FEWER
@given(small_trees() | TANGLED)
def test_predictions_stay_and_every_leaf_is_reached(tree):
    simple, rows = tr.simplify(tree), grid(tree)
    assert not tr.diff(tree, simple)
    assert tr.predict(simple, rows).tolist() == tr.predict(tree, rows).tolist()
    assert set(tr.rule_id(simple, rows)) == set(range(1, simple.n_leaves + 1))
    assert (simple.features, simple.target) == (tree.features, tree.target)
    assert tr.simplify(simple) == simple
    assert_well_formed(simple)


@FEWER
@given(small_trees(classes=["a", "b"], numbers=[1.0, 2.0, 3.0], stats=False))
def test_no_test_is_left_that_one_of_its_children_could_replace(tree):
    simple, rows = tr.simplify(tree), grid(tree)
    expected = tr.predict(simple, rows).tolist()
    for path in {rule.path[:depth] for rule in tr.rules(simple) for depth in range(len(rule.path))}:
        node = simple.root
        for branch in path:
            node = node.children[branch]
        for child in node.children:
            assert tr.predict(tr.replace(simple, path, child), rows).tolist() != expected


@FEWER
@given(TANGLED, st.randoms(use_true_random=True))
def test_statistics_are_those_of_the_rows(tree, random):
    rows = random.choices(grid(tree), k=12)
    labels = random.choices("ab", k=12)
    simple = tr.simplify(tr.recount(tree, rows, target=labels))
    assert simple == tr.recount(simple, rows, target=labels)


def test_merged_leaves_pool_their_probabilities():
    data = {"x": [1] * 4 + [2] * 4, "y": list("aaaaaaab")}
    tree = tr.fit(data, "y", tr.Cart())
    assert tr.simplify(tree).root == tr.Leaf("a", tr.ClassStats([7, 1]))
    assert tr.predict_proba(tree, [[1], [2]])[:, 0].tolist() == [1, 0.75]


def test_regression_statistics_pool():
    leaves = [tr.Leaf(5.0, tr.ValueStats(2, 2, 2)), tr.Leaf(5.0, tr.ValueStats(1, 8, 0))]
    stats = tr.simplify(tr.Tree(below(0, *leaves))).root.stats
    assert (stats.weight, stats.mean, stats.variance) == pytest.approx((3, 4, np.var([1, 3, 8])))


@pytest.mark.parametrize(
    ("root", "expected"),
    [
        (below(1, below(5, "a", "c"), "b"), below(1, "a", "b")),
        (below(1, "a", below(2, "a", "b")), below(2, "a", "b")),
        (below(1, below(7, "a", "b", "y"), below(7, "a", "b", "y")), below(7, "a", "b", "y")),
        (
            tr.Split(tr.Groups("c", [("p",), ("q",), ("r", None)], 2), map(tr.Leaf, "aba")),
            tr.Split(tr.Groups("c", [("p", "r", None), ("q",)], 0), map(tr.Leaf, "ab")),
        ),
    ],
    ids=["unreachable", "implied by a later test", "equal subtrees", "equal branches"],
)
def test_what_goes(root, expected):
    assert tr.simplify(tr.Tree(root)).root == expected


def test_a_test_stays_if_its_rows_would_scatter_in_unknown_numbers():
    tree = tr.Tree(below(1, "a", below(0, below(2, "a", "b"), below(3, "a", "b"), "y")))
    counted = tr.recount(tree, {"x": [0], "y": [0]}, target=["a"])
    assert (len(splits(tr.simplify(tree))), len(splits(tr.simplify(counted)))) == (3, 4)


def test_a_deep_tree(chain):
    assert tr.simplify(chain) == chain
    assert tr.simplify(tr.replace(chain, 1000, tr.Leaf(0))).n_leaves == 1498
