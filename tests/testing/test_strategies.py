import math
import subprocess
import sys

import pytest
from hypothesis import Phase, find, given, settings
from hypothesis import strategies as st

import treerules as tr
from tests.model.samples import BOOSTED
from tests.support.grid import splits
from treerules.model.tree import leaves
from treerules.testing import assert_well_formed, rows, tables, trees

FEWER = settings(max_examples=settings().max_examples // 6)
ANY_EXAMPLE = settings(max_examples=500, phases=[Phase.generate])
SHRUNK = settings(ANY_EXAMPLE, phases=[Phase.generate, Phase.shrink])
BY_COLOUR = tr.Split(tr.Groups("colour", [("red",), ("blue",)]), [tr.Leaf("a"), tr.Leaf("b")])
TREE = tr.Tree(tr.Split(tr.Threshold("x", 0.123, 1), [BY_COLOUR, tr.Leaf("c")]))


def sample(strategy, count=100):
    found = []
    settings(max_examples=count)(given(strategy)(lambda value: found.append(value)))()
    return found


def test_trees_are_well_formed_and_of_every_kind():
    found = sample(trees(), 60)
    for tree in found:
        assert_well_formed(tree)
    kinds = {feature.kind for tree in found for feature in tree.features}
    assert kinds == {"numeric", "categorical", "ordered", "date", "timestamp"}
    assert {(tree.task, tree.root.stats is None) for tree in found} == {
        (task, bare) for task in ("classification", "regression") for bare in (False, True)
    }
    assert max(tree.n_leaves for tree in found) == 12
    assert any(len(node.children) > 2 for tree in found for node in splits(tree))
    stated = sample(trees(classes=[0, 1], probabilities=True), 10)
    stating = {node.probabilities is None for tree in stated for node in leaves(tree)}
    assert stating == {False, True}
    assert any(not feature.name.isidentifier() for tree in found for feature in tree.features)


@FEWER
@given(
    trees(
        features=st.integers(2, 9),
        names=list("pqr"),
        max_leaves=3,
        classes=[0, 1],
        kinds="numeric",
        numbers=[1.5, 7],
    )
)
def test_options_take_values_and_strategies(tree):
    assert {feature.name for feature in tree.features} in map(set, ["pq", "pr", "qr", "pqr"])
    assert tree.n_leaves <= 3
    assert tree.classes == (0, 1)
    assert {node.test.at for node in splits(tree)} <= {1.5, 7, math.inf}


@FEWER
@given(tables(), st.sampled_from([tr.Cart(), tr.Id3(), tr.C45()]))
def test_every_learner_gives_a_well_formed_tree_on_any_table(table, learner):
    assert_well_formed(tr.fit(table, "target", learner))


@FEWER
@given(tables(features=TREE.features, n_rows=4, missing=False, target="y", task="regression"))
def test_tables_for_given_features(table):
    assert list(table) == ["x", "colour", "y"]
    assert set(table["colour"]) <= {"red", "blue"}
    assert all(type(value) is float for value in table["x"] + table["y"])
    assert len(tr.predict(TREE, table)) == 4


def test_rows_lean_toward_thresholds_missing_and_unseen_values():
    found = sample(rows(TREE), 150)
    edges = {0.123, math.nextafter(0.123, 0), math.nextafter(0.123, 1), None}
    assert edges <= {row["x"] for row in found}
    assert {row["colour"] for row in found} > {"red", "blue", None}
    assert set(tr.rule_id(TREE, found)) == {1, 2, 3}


def test_rows_of_an_ensemble_lean_toward_the_edges_of_all_its_trees():
    found = sample(rows(BOOSTED))
    assert {2.5, None} <= {row["amount"] for row in found}
    assert len(set(tr.raw_score(BOOSTED, found))) == 4


@FEWER
@given(trees(), st.data())
def test_rows_can_be_held_to_a_rule(tree, data):
    rule = data.draw(st.sampled_from(tr.rules(tree)))
    drawn = [data.draw(rows(tree, rule=held)) for held in (rule, rule.id, st.just(rule.id))]
    assert tr.rule_id(tree, drawn).tolist() == [rule.id] * 3


@FEWER
@given(st.data())
def test_rows_can_be_held_to_a_region_of_a_diff(data):
    other = tr.Tree(tr.Split(tr.Threshold("y", 5), [tr.Leaf("a"), tr.Leaf("b")]))
    row = data.draw(rows(TREE, rule=st.sampled_from(tr.diff(TREE, other))))
    assert tr.predict(TREE, [row]) != tr.predict(other, [row])


@pytest.mark.slow
def test_a_failing_tree_shrinks_to_the_leaves_and_features_that_it_needs():
    tree = find(trees(), lambda tree: tree.depth > 1, settings=SHRUNK)
    assert (tree.n_leaves, tree.root.stats) == (3, None)
    assert {each.name for each in tree.features} == {node.test.feature for node in splits(tree)}
    assert all(len(each.name) == 1 for each in tree.features)


@pytest.mark.slow
def test_a_failing_table_shrinks_to_the_rows_and_features_that_it_needs():
    table = find(tables(), lambda table: any(None in column for column in table.values()), settings=SHRUNK)
    (name, cells), _ = table.items()
    assert (len(name), cells) == (1, [None])


def test_a_failing_row_shrinks_to_plain_values():
    assert find(rows(TREE), lambda row: row["x"] is None, settings=SHRUNK) == {"x": None, "colour": "blue"}


def test_classes_imply_the_task():
    assert {tree.classes for tree in sample(trees(classes=["a", "b"], max_leaves=1), 10)} == {("a", "b")}


def test_unreachable_branches_come_on_request():
    tree = find(trees(unreachable=True), lambda tree: "never" in str(tr.rules(tree)), settings=ANY_EXAMPLE)
    dead = next(rule for rule in tr.rules(tree) if "never" in str(rule))
    with pytest.raises(tr.TreeRulesError, match="No row can match"):
        rows(tree, rule=dead)


@pytest.mark.parametrize(
    ("strategy", "message"),
    [
        (trees(kinds=["number"]), "Choose from 'numeric'"),
        (trees(max_leaves=0), "max_leaves must be"),
        (trees(features=["x"]), "list of Feature"),
        (trees(task="regression", classes=["a"]), "has classes"),
        (tables(names=[]), "names is empty"),
        (tables(features=3, names=["x", "y"]), "names has only 2"),
        (tables(task="clustering"), "task cannot be"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_options(strategy, message):
    with pytest.raises(tr.TreeRulesError, match=message):
        find(strategy, lambda _: True, settings=ANY_EXAMPLE)


def test_without_hypothesis_the_import_says_what_to_install():
    code = "import sys; sys.modules['hypothesis'] = None; import treerules.testing"
    assert (
        "pip install hypothesis"
        in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    )
