import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import treerules as tr
from tests.support.grid import FEWER, grid, small_trees
from treerules.testing import assert_monotone, assert_well_formed, tables, trees


@FEWER
@given(small_trees(), st.data())
def test_replace_changes_the_rows_of_that_node_alone(tree, data):
    rule = data.draw(st.sampled_from(tr.rules(tree)))
    path = rule.path[: data.draw(st.integers(0, len(rule.path)))]
    graft = data.draw(trees(features=tree.features, task=tree.task, classes=tree.classes, max_leaves=3))
    rows = grid(tree, graft)
    inside = [each.id for each in tr.rules(tree) if each.path[: len(path)] == path]
    expected = np.where(
        np.isin(tr.rule_id(tree, rows), inside), tr.predict(graft, rows), tr.predict(tree, rows)
    )
    assert tr.predict(tr.replace(tree, path, graft), rows).tolist() == expected.tolist()
    edits = {tr.replace(tree, at, graft.root) for at in (rule.id, rule, rule.path)}
    assert len(edits) == 1


def test_a_new_class_comes_last_and_other_probabilities_stay(penguins):
    tree = tr.fit(penguins, "species", tr.Cart(max_depth=2, class_weight={"Gentoo": 2}))
    edited = tr.replace(tree, 2, tr.Leaf("Ask"))
    assert edited.classes == (*tree.classes, "Ask")
    expected = np.pad(tr.predict_proba(tree, penguins), ((0, 0), (0, 1)))
    expected[tr.rule_id(tree, penguins) == 2] = [0, 0, 0, 1]
    assert (tr.predict_proba(edited, penguins) == expected).all()
    assert_well_formed(edited)


def test_a_subtree_brings_its_features_and_categories(loans):
    by_region = tr.Split(tr.Groups("region", [("west",), ()], 1), [tr.Leaf("yes"), tr.Leaf("no")])
    edited = tr.replace(loans, 1, tr.Split(tr.Threshold("debt", 0), [by_region, tr.Leaf("no")]))
    assert [feature.name for feature in edited.features] == ["age", "region", "debt"]
    assert tr.predict(edited, [[20, "west", 0], [20, "east", 0]]).tolist() == ["yes", "no"]
    assert loans.n_leaves == 4


def test_a_subtree_brings_the_features_that_it_does_not_test(loans):
    data = {"income": [1, 1], "region": [7, 7], "debt": [0, 9], "target": ["yes", "no"]}
    edited = tr.replace(loans, 1, tr.fit(data, "target", tr.Cart()))
    assert edited.features[:2] == loans.features
    assert [feature.name for feature in edited.features[2:]] == ["debt", "income"]
    assert_monotone(edited, "income", "increasing", label="yes")


def test_a_grafted_trees_statistics_follow_its_own_classes(penguins, penguin_tree):
    rows = penguins[penguins.species != "Chinstrap"]
    graft = tr.fit(rows, "species", tr.Cart(max_depth=1))
    edited = tr.replace(penguin_tree, (), graft)
    assert edited.classes == penguin_tree.classes
    assert not tr.diff(edited, graft, on="probability")


def test_replace_deep_down(chain):
    assert tr.predict(tr.replace(chain, 1500, tr.Leaf(7)), [[1498], [1499]]).tolist() == [0, 7]


@pytest.mark.parametrize(
    ("at", "node", "message"),
    [
        (0, tr.Leaf("no"), "rule id must be a whole number of at least 1"),
        (5, tr.Leaf("no"), "run from 1 to 4"),
        ("1", tr.Leaf("no"), "rule id must be a whole number"),
        ((0, 0), tr.Leaf("no"), r"node at \(0,\) is a leaf"),
        ((2,), tr.Leaf("no"), "has branches 0 to 1"),
        ((-1,), tr.Leaf("no"), "at least 0"),
        (1, "no", "Wrap it in Leaf"),
        (1, tr.Leaf(3), "mix types"),
        (1, tr.Split(tr.Threshold("region", 1), map(tr.Leaf, ["no", "yes"])), "test it with Groups"),
        (1, tr.Split(tr.Groups("age", [(1,), ()]), map(tr.Leaf, ["no", "yes"])), "'age' is numeric"),
        (1, tr.Leaf("no", tr.ClassStats([1])), "one weight for each class"),
    ],
)
def test_bad_replacements(loans, at, node, message):
    with pytest.raises(tr.TreeRulesError, match=message):
        tr.replace(loans, at, node)


def test_a_rule_from_before_an_edit_is_refused(loans):
    with pytest.raises(tr.TreeRulesError, match="Edits renumber"):
        tr.replace(tr.replace(loans, (1, 0), tr.Leaf("no")), tr.rules(loans)[2], tr.Leaf("no"))


@FEWER
@given(tables(task="classification"))
def test_recounting_the_training_rows_restores_a_learned_tree(table):
    tree = tr.fit(table, "target", tr.Cart(max_depth=2), task="classification")
    spoiled = tr.replace(tree, 1, tr.Leaf(tree.classes[-1]))
    assert tr.recount(tree, table) == tr.recount(spoiled, table, relabel=True) == tree


def test_values_stay_unless_relabelled_and_an_empty_leaf_has_support_0(loans):
    data = {"age": [20, 20, 20, 50], "region": [None] * 4, "target": ["yes", "yes", "no", "maybe"]}
    counted, relabelled = tr.recount(loans, data), tr.recount(loans, data, relabel=True)
    assert counted.classes == ("no", "yes", "maybe")
    assert counted.root.stats == tr.ClassStats([1, 2, 1])
    assert [(rule.prediction, rule.support, rule.confidence) for rule in tr.rules(counted)] == [
        ("no", 3, 1 / 3),
        ("yes", 0, None),
        ("no", 0, None),
        ("yes", 1, 0),
    ]
    assert [rule.prediction for rule in tr.rules(relabelled)] == ["yes", "yes", "no", "maybe"]


def test_relabelling_applies_class_weight(loans):
    weighted = attrs.evolve(loans, class_weight={"no": 3})
    data = {"age": [50] * 3, "region": [None] * 3, "target": ["yes", "yes", "no"]}
    rule = tr.rules(tr.recount(weighted, data, relabel=True))[3]
    assert (rule.prediction, rule.support) == ("no", 3)


def test_a_new_label_takes_the_type_of_the_classes():
    assert repr(tr.recount(tr.Tree(tr.Leaf(1)), {"target": [1.0, 2.0]}).classes) == "(1, 2)"


def test_recount_for_regression():
    tree = tr.fit({"x": [1, 5, 9], "y": [0.5, 1.5, 9.5]}, "y", tr.Cart())
    data = {"x": [1, 1, 5], "y": [2, 5, 10], "n": [2, 1, 1]}
    assert not tr.diff(tree, tr.recount(tree, data, weights="n"))
    relabelled = tr.recount(tree, data, weights="n", relabel=True)
    assert [(rule.prediction, rule.support) for rule in tr.rules(relabelled)] == [(3, 3), (10, 1), (9.5, 0)]
    whole = relabelled.root.stats
    assert (whole.mean, whole.variance) == pytest.approx((4.75, np.var([2, 2, 5, 10])))


def test_recount_needs_the_target(loans):
    with pytest.raises(tr.TreeRulesError, match="no target column 'target'"):
        tr.recount(loans, {"age": [1], "region": ["east"]})


def test_recounting_whole_number_leaves_on_a_quantity_names_the_cure():
    tree = tr.Tree(tr.Split(tr.Threshold("x", 5), (tr.Leaf(40), tr.Leaf(50))))
    with pytest.raises(tr.TreeRulesError, match=r"39\.5.*'regression'"):
        tr.recount(tree, {"x": [1, 9], "target": [39.5, 50]})
