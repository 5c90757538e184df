"""Ensembles are values too, and their answers follow the formula in their docstring."""

import copy
import math
import pickle

import attrs
import numpy as np
import pytest

import treerules as tr
from tests.model.samples import BOOSTED, FOREST, SOFTMAX
from treerules import Cutoff, Ensemble, Feature, Groups, Leaf, Split, Target, Threshold, Tree, raw_score
from treerules.model.schema import ZERO

TWO, THREE = Target("y", classes=["a", "b"]), Target("y", classes=["a", "b", "c"])
ROWS = {"x": [0, 2]}


def stump(left, right, name="x"):
    return Tree(Split(Threshold(name, 1), [Leaf(float(left)), Leaf(float(right))]))


def vote(share):
    return Tree(Leaf("a", probabilities=[share, 1 - share]), target=TWO)


@pytest.mark.parametrize("model", [BOOSTED, FOREST, SOFTMAX])
def test_copies_are_equal_and_keep_their_origin(model):
    twins = [pickle.loads(pickle.dumps(model)), copy.deepcopy(model), attrs.evolve(model)]
    for twin in [*twins, tr.from_json(tr.to_json(model))]:
        assert (twin, hash(twin), twin.origin) == (model, hash(model), model.origin)
        assert all(tree.features is twin.features for tree in twin.trees)


def test_the_sum_runs_left_to_right_in_its_precision():
    trees = [stump(2**24, 2**53), stump(1, 1), stump(1, 1)]
    assert raw_score(Ensemble(trees), ROWS).tolist() == [2**24 + 2, 2**53]
    assert raw_score(Ensemble(trees[::-1]), ROWS).tolist() == [2**24 + 2, 2**53 + 2]
    assert raw_score(Ensemble(trees, precision="float32"), ROWS).tolist() == [2**24, 2**53]


def test_the_divisor_scale_and_bias_come_last():
    model = Ensemble([stump(0.1, 0.2), stump(0.7, 0.4)], start=[0.3], divisor=3, scale=0.7, bias=[0.9])
    assert tr.predict(model, ROWS).tolist() == [
        (0.3 + a + b) / 3 * 0.7 + 0.9 for a, b in [(0.1, 0.7), (0.2, 0.4)]
    ]


def test_each_tree_adds_to_its_class_and_the_first_largest_wins():
    trees = [stump(1, 0), stump(2, 0), stump(3, 5), stump(0, 5)]
    model = Ensemble(trees, target=THREE, link="softmax", adds_to=[0, 0, 1, 2])
    assert raw_score(model, ROWS).tolist() == [[3, 3, 0], [0, 5, 5]]
    assert tr.predict(model, ROWS).tolist() == ["a", "b"]
    assert tr.predict_proba(model, ROWS)[0] == pytest.approx(np.exp([3, 3, 0]) / (2 * math.exp(3) + 1))
    assert Ensemble(trees, target=THREE, link="softmax").adds_to == (0, 1, 2, 0)


def test_a_forest_averages_probabilities_and_does_not_vote():
    forest = Ensemble([vote(0.6), vote(0.6), vote(0.2)], divisor=3)
    assert tr.predict_proba(forest, ROWS)[0] == pytest.approx([7 / 15, 8 / 15])
    assert tr.predict(forest, ROWS).tolist() == ["b", "b"]
    assert tr.predict(attrs.evolve(forest, cutoff=Cutoff("a", 0.4)), ROWS).tolist() == ["a", "a"]


@pytest.mark.parametrize(
    ("link", "expected"),
    [
        ("identity", [-1, 1000]),
        ("sigmoid", [1 / (1 + math.e), 1]),
        ("exp", [1 / math.e, math.inf]),
        ("signed_square", [-1, 1e6]),
    ],
)
def test_the_link_follows_the_temperature(link, expected):
    model = Ensemble([stump(-2, 2000)], link=link, temperature=2)
    assert tr.predict(model, ROWS).tolist() == pytest.approx(expected)
    assert raw_score(model, ROWS).tolist() == [-2, 2000]


def test_a_binary_label_is_decided_on_the_raw_score():
    model = Ensemble([stump(0, 1e-300)], target=TWO, link="sigmoid")
    assert tr.predict_proba(model, ROWS).tolist() == [[0.5, 0.5]] * 2
    assert tr.predict(model, ROWS).tolist() == ["a", "b"]
    assert tr.predict(attrs.evolve(model, cutoff=Cutoff("b", 0, inclusive=True)), ROWS).tolist() == ["b", "b"]


def test_zero_can_count_as_missing_in_the_ensemble_and_in_each_tree():
    tree = Tree(Split(Threshold("x", 1, default=1), [Leaf(1.5), Leaf(2.5)]))
    model = Ensemble([tree], [Feature("x", zero_as_missing=True)])
    rows = {"x": [None, 0.0, ZERO, -ZERO, np.nextafter(ZERO, 1), -1.0]}
    assert float(np.float32(1e-35)) == ZERO
    assert (
        tr.predict(model, rows).tolist() == tr.predict(model.trees[0], rows).tolist() == [2.5] * 4 + [1.5] * 2
    )


def test_features_are_gathered_from_the_trees():
    red, blue = (
        Tree(Split(Groups("c", [[level], []], 1), [Leaf(1.5), Leaf(0.0)])) for level in ("red", "blue")
    )
    model = Ensemble([red, stump(0, 1), blue])
    assert model.features == (Feature("c", "categorical", ["blue", "red"]), Feature("x"))
    assert Ensemble([red, blue], [Feature("c", "categorical"), Feature("x")]).features == model.features
    assert (model.n_leaves, model.task) == (6, "regression")
    assert tr.predict(model, {"c": ["red", "green"], "x": [2, 0]}).tolist() == [2.5, 0]
    assert raw_score(model, {"c": [], "x": []}).shape == (0,)


def test_the_summary_says_how_the_answer_comes_about():
    assert str(BOOSTED).splitlines() == [
        "Ensemble: classification of 'status', 2 trees, 4 leaves, depth 1",
        "  features: 'amount', 'home'",
        "  zero counts as missing in: 'amount'",
        "  classes: 'bad', 'good'",
        "  raw score: 0.5 + float32 sum of the leaves",
        "  probability: sigmoid(raw score / 2)",
        "  label: 'good' if the raw score > 0.25, else 'bad'",
        "  origin: XGBClassifier from xgboost 3.2.0",
    ]


def test_a_notebook_shows_names_as_text():
    tree = stump(0, 1, "<b>")
    for shown in (tree._repr_html_(), Ensemble([tree])._repr_html_()):
        assert "&lt;b&gt;" in shown
        assert "<b>" not in shown


@pytest.mark.parametrize(
    "use",
    [tr.rules, tr.pruning_path, tr.simplify, tr.to_dot, lambda m: tr.rule_id(m, []), lambda m: tr.diff(m, m)],
)
def test_what_needs_one_tree_refuses_an_ensemble(use):
    with pytest.raises(tr.TreeRulesError, match=r"Ensemble.*(\.trees.*distill|compare)"):
        use(FOREST)


@pytest.mark.parametrize(
    ("trees", "options", "message"),
    [
        ([], {}, "at least one tree"),
        ([Leaf(1.0)], {}, r"Wrap a node in Tree\(\)"),
        ([stump(0, 1)], {"features": [Feature("z")]}, "not a feature"),
        ([stump(0, 1)], {"link": "probit"}, "Choose from"),
        ([stump(0, 1)], {"link": "softmax"}, "does not suit regression"),
        ([stump(0, 1)], {"target": TWO}, "takes trees with its own classes"),
        ([vote(1)], {"link": "sigmoid"}, "takes regression trees"),
        ([stump(0, 1)], {"adds_to": [1]}, "beyond the 1"),
        ([stump(0, 1)], {"adds_to": [0, 0]}, "2 entries for 1"),
        ([stump(0, 1)], {"start": [0, 0]}, "a number for each class"),
        ([stump(0, 1)], {"start": [math.nan]}, "finite"),
        ([stump(0, 1)], {"divisor": 0}, "above 0"),
        ([stump(0, 0.1)], {"precision": "float32"}, "Round them"),
        ([stump(0, 1e308)] * 2, {}, "can overflow"),
        ([stump(0, 1)], {"cutoff": Cutoff("a")}, "two classes"),
        ([stump(0, 1)], {"target": TWO, "link": "sigmoid", "cutoff": Cutoff("a")}, "with a raw score: 'b'"),
        ([stump(0, 1)], {"origin": "mine"}, "with_notes"),
    ],
)
def test_parts_that_disagree_are_refused(trees, options, message):
    with pytest.raises(tr.TreeRulesError, match=message):
        Ensemble(trees, **options)
