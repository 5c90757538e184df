"""Trees are immutable values, checked when they are built."""

import copy
import datetime as dt
import pickle

import attrs
import numpy as np
import pytest
from hypothesis import given

import treerules as tr
from treerules import ClassStats, Feature, Groups, Leaf, Split, Target, Threshold, Tree, ValueStats
from treerules.model.schema import look_alike
from treerules.testing import trees

A, B = Leaf("a"), Leaf("b")
CUT = Threshold("x", 1)


@given(trees())
def test_copies_are_equal_and_hash_alike(tree):
    for twin in (pickle.loads(pickle.dumps(tree)), copy.deepcopy(tree)):
        assert twin == tree
        assert hash(twin) == hash(tree)


def test_the_type_of_a_label_or_category_counts():
    assert len({Leaf(1), Leaf(1.0), Leaf(True)}) == 3
    assert len({Groups("x", [[one], []]) for one in (1, 1.0, True)}) == 3
    assert Leaf(np.int32(1)) == Leaf(1)
    assert type(Leaf(np.str_("a")).value) is str


def test_trees_that_differ_anywhere_are_unequal():
    variants = [
        Split(CUT, (A, B)),
        Split(CUT, (B, A)),
        Split(Threshold("x", 1, 1), (A, B)),
        Split(Threshold("x", np.nextafter(1, 2)), (A, B)),
        Split(Threshold("y", 1), (A, B)),
        Split(CUT, (A, B), ClassStats([1, 1])),
        Split(CUT, (Split(CUT, (A, B)), B)),
        Split(CUT, (A, Split(CUT, (B, B)))),
    ]
    assert [[Tree(one) == Tree(other) for other in variants] for one in variants] == np.eye(8).tolist()


@pytest.mark.parametrize("value", [A, CUT, Split(CUT, [A, B]), Tree(A), Feature("x"), ClassStats([1])])
def test_no_field_can_be_set(value):
    with pytest.raises(attrs.exceptions.FrozenInstanceError):
        setattr(value, attrs.fields(type(value))[0].name, None)


def test_a_node_keeps_no_link_to_the_lists_it_was_given():
    children, group = [A, B], ["red"]
    split = Split(Groups("colour", [group, ["blue"]]), children)
    children.reverse()
    group.append("green")
    assert (split.children, split.test.groups) == ((A, B), (("red",), ("blue",)))


def test_a_hand_written_tree_infers_what_it_leaves_out():
    by_day = Split(Threshold("day", dt.date(2024, 1, 1)), (B, A))
    tree = Tree(Split(Groups("colour", [["red", None], ["blue"]]), (Split(CUT, (A, B)), by_day)))
    assert tree.features == (
        Feature("colour", "categorical", ("blue", "red")),
        Feature("x", "numeric"),
        Feature("day", "date"),
    )
    assert repr(tree) == "<Tree: classification of 'target', 4 leaves, depth 2>"
    assert tree.classes == ("a", "b")
    assert Tree(Split(CUT, (Leaf(0.5), Leaf(2)))).task == "regression"
    row = {"colour": "red", "x": 2, "day": None}
    assert tr.predict_proba(tree, [row]).tolist() == [[0, 1]]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Threshold("x", float("nan")), "must be a number"),
        (lambda: Threshold("x", "3"), "must be a number"),
        (lambda: Threshold("x", 1, 2), "default must be 0 to 1"),
        (lambda: Threshold(0, 1), "must be text"),
        (lambda: Groups("x", [["a"]]), "at least two"),
        (lambda: Groups("x", ["ab", "c"]), "tuple or a list"),
        (lambda: Groups("x", [["a"], ["a"]]), "'a' twice"),
        (lambda: Groups("x", [[None], [None]]), "None twice"),
        (lambda: Groups("x", [["a"], [1]]), "mix types"),
        (lambda: Leaf(None), "label or category"),
        (lambda: Split(CUT, [A]), "2 branches but 1 children"),
        (lambda: Split(CUT, ["a", "b"]), r"Wrap it in Leaf\(\)"),
        (lambda: ClassStats([-1]), "at least 0"),
        (lambda: ValueStats(1, float("inf"), 0), "finite"),
        (lambda: Tree("a"), "root must be"),
        (lambda: Tree(Split(CUT, [A, Leaf(1)])), "mix types"),
        (lambda: Tree(Split(CUT, [A, B]), [Feature("X")]), "Did you mean 'X'"),
        (lambda: Tree(Split(CUT, [A, B]), [Feature("x", "categorical")]), "test it with Groups"),
        (lambda: Tree(A, target=Target("y", "regression")), "must be numbers"),
        (lambda: Tree(A, target=Target("y", classes=["b"])), "not a class"),
        (lambda: Tree(Leaf("a", ClassStats([1, 2]))), "one weight for each class"),
        (lambda: tr.predict(A, []), r"Wrap a node in Tree\(\)"),
    ],
)
def test_a_faulty_part_is_refused(build, message):
    with pytest.raises(tr.TreeRulesError, match=message):
        build()


def test_nothing_overflows_at_depth_1499(tmp_path):
    data = {"x": list(range(1500)), "y": [x % 2 for x in range(1500)]}
    tree = tr.fit(data, "y", tr.Cart())
    tr.save(tree, tmp_path / "deep.json")
    assert tree.depth == 1499
    assert tr.predict(tree, data).tolist() == data["y"]
    assert len({tree, pickle.loads(pickle.dumps(tree)), tr.load(tmp_path / "deep.json")}) == 1
    assert "\n" not in repr(tree) + repr(tree.root)
    assert str(tree).count("\n") == 2 * 1499


def test_a_feature_finds_the_level_that_unseen_text_resembles():
    feature = Feature("x", "categorical", ["yes", "Zürich", "No", "NO", "m"])
    found = map(look_alike, [feature] * 6, ["YES", " yes. ", "Zu\u0308rich\u200b", "NO", "maybe", "M"])
    assert list(found) == ["yes", "yes", "Zürich", None, None, None]
