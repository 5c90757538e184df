"""What a model says about itself: its fingerprint, origin and constraints."""

import pickle

import attrs
import pytest
from attrs import evolve

import treerules as tr
from tests.model.samples import BOOSTED, CLASSIFIER, FOREST, REGRESSOR, SOFTMAX, STEERED
from treerules import (
    ClassStats,
    Constraints,
    Cutoff,
    Feature,
    Groups,
    Leaf,
    Split,
    Target,
    Threshold,
    Tree,
    fingerprint,
    with_notes,
)
from treerules.model.origin import UNNAMED, Origin
from treerules.model.traversal import cut_at, map_nodes

A, B = Leaf("a"), Leaf("b")


def test_fingerprints_never_change():
    models = (CLASSIFIER, REGRESSOR, STEERED, FOREST, BOOSTED, SOFTMAX)
    assert list(map(fingerprint, models)) == [
        "7222faf71e8b",
        "a0d8290d1b23",
        "1e08f22a7d31",
        "4c27414c30ee",
        "214eb1f5f519",
        "f306475230b8",
    ]


def test_whatever_decides_an_answer_changes_the_fingerprint():
    tests = [Threshold("x", 1), Threshold("x", 1, 1), Threshold("x", 1 + 2**-52), Threshold("y", 1)]
    tests += [Groups("x", [group, []], 1) for group in ([1], [True], ["1"], [1, 2], [1, None])]
    models = [Tree(Split(test, [A, B])) for test in tests]
    leaves = [
        Leaf("b", ClassStats([1, 1])),
        Leaf("a", ClassStats([1, 1])),
        Leaf("a", probabilities=[0.6, 0.4]),
    ]
    models += [Tree(Split(tests[0], [leaf, B]), target=models[0].target) for leaf in leaves]
    models += [
        evolve(models[-2], class_weight=[1, 2]),
        evolve(models[0], target=Target("y", classes=["b", "a"])),
    ]
    models += [evolve(models[0], features=[Feature("x", zero_as_missing=True)]), BOOSTED, SOFTMAX]
    changes = {"start": [0], "precision": "float64", "divisor": 2, "scale": 2, "bias": [1], "temperature": 1}
    changes |= {"cutoff": Cutoff("good", 0.25, True), "trees": BOOSTED.trees[::-1]}
    models += [evolve(BOOSTED, **{name: value}) for name, value in changes.items()]
    models += [evolve(SOFTMAX, link="sigmoid"), evolve(SOFTMAX, adds_to=[0, 1])]
    assert len(set(map(fingerprint, models))) == len(models)


def test_nothing_else_changes_the_fingerprint():
    def tree(group=("p", "q"), counts=(1, 3), **options):
        return Tree(Split(Groups("x", [group, []], 1), [A, Leaf("b", ClassStats(counts))]), **options)

    features = [Feature("unused"), Feature("x", "categorical", ["r", "q", "p"], had_missing=True)]
    twins = [tree(), tree(("q", "p")), tree(counts=(2, 6)), tree(target="other"), tree(features=features)]
    assert len(set(map(fingerprint, [*twins, with_notes(tree(), "approved")]))) == 1


def test_only_the_origin_is_no_part_of_equality():
    bare = evolve(STEERED, origin=Origin())
    assert evolve(STEERED, features=[Feature("income"), Feature("age")]) != STEERED
    assert (bare, hash(bare)) == (STEERED, hash(STEERED))
    assert evolve(STEERED, constraints=None) != STEERED


def test_all_parts_survive_copies_and_traversals():
    def same(_, node):
        return node if isinstance(node, Leaf) else (node.test, node.stats)

    roots = [map_nodes(STEERED, same), cut_at(STEERED, {})]
    for twin in [pickle.loads(pickle.dumps(STEERED)), *(evolve(STEERED, root=root) for root in roots)]:
        assert tr.to_json(twin) == tr.to_json(STEERED)


def test_notes_join_the_origin():
    noted = with_notes(BOOSTED, "Approved in May")
    assert str(tr.from_json(tr.to_json(noted)).origin) == "XGBClassifier from xgboost 3.2.0. Approved in May"
    assert BOOSTED.origin.notes is None
    assert str(Origin(learner="Cart()", rows=1200, weights=UNNAMED, exposure="years")) == (
        "Cart(), fitted on 1,200 rows, with weights, with exposure 'years'"
    )


def test_stated_probabilities_win_over_the_statistics():
    assert tr.predict_proba(STEERED, {"income": [0, 200]}).tolist() == [[0.7, 0.3], [0.1, 0.9]]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Leaf("a", probabilities=[0.5, 0.4]), "add up to 1"),
        (lambda: Leaf("a", probabilities=[1.5, -0.5]), "at least 0"),
        (lambda: Tree(Leaf("a", probabilities=[0.5, 0.5])), "one probability for each class"),
        (lambda: Constraints({"x": "up"}), "Choose from 'increasing'"),
        (lambda: attrs.evolve(STEERED, constraints=Constraints({"Age": "increasing"}, "bad")), "mean 'age'"),
        (lambda: attrs.evolve(STEERED, constraints=Constraints({"age": "increasing"})), "one of 'bad'"),
        (lambda: Feature("x", "date", zero_as_missing=True), "for numbers"),
        (lambda: with_notes(STEERED, 3), "must be text"),
    ],
)
def test_a_faulty_part_is_refused(build, message):
    with pytest.raises(tr.TreeRulesError, match=message):
        build()
