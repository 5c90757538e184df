import re

import attrs
import pytest
from hypothesis import given
from hypothesis import strategies as st

import treerules as tr
from tests.support.graphviz import drawn_lines
from tests.support.grid import FEWER, every_row, small_trees, values_of
from treerules.analysis.rules import plain_conditions
from treerules.model.tree import outline
from treerules.regions.plain import plain_branches
from treerules.words.numbers import show_apart, show_percent, show_rounded

LOANS = {
    "records": [*["no"] * 6, *["yes"] * 3],
    "income": [None, 10, 80, 90, 95, 99, 80, 90, 99],
    "status": [*["bad"] * 2, *["good"] * 4, *["bad"] * 3],
}
USUAL = "Unseen categories and missing values that no condition names take the branch with the most training"


def having_seen(tree, **had_missing):
    features = [attrs.evolve(each, had_missing=had_missing.get(each.name, False)) for each in tree.features]
    return attrs.evolve(tree, features=features)


@pytest.fixture(scope="module")
def tree():
    return tr.fit(LOANS, "status", tr.Cart())


@FEWER
@given(small_trees(), st.data())
def test_plain_conditions_are_exact_for_what_training_saw(tree, data):
    tree = having_seen(tree, **{each.name: data.draw(st.booleans()) for each in tree.features})
    rows = every_row(
        {
            each.name: [*(each.levels or values_of(each, tree)[:-1]), *[None] * each.had_missing]
            for each in tree.features
        }
    )
    said, plan = [plain_conditions(rule) for rule in tr.rules(tree)], outline(tree)
    for row, number in zip(rows, tr.rule_id(tree, rows).tolist()):
        assert [all(each.holds(row[each.feature]) for each in rule) for rule in said] == [
            rule.id == number for rule in tr.rules(tree)
        ]
        position = 0
        while plan.children[position]:
            taken = zip(plain_branches(tree, position), plan.children[position])
            [position] = [child for each, child in taken if each.holds(row[each.feature])]
        assert position == plan.leaves[number - 1]


def test_rules_name_missing_values_only_where_training_had_some(tree):
    assert str(tr.rules(tree, plain=True)).splitlines() == [
        "1: if records = no and (income <= 45 or missing) then bad  [2 rows, 100% bad]",
        "2: if records = no and income > 45 then good  [4 rows, 100% good]",
        "3: if records = yes then bad  [3 rows, 100% bad]",
        f"{USUAL} rows.",
    ]
    assert tr.rules(tree, plain=True) == tr.rules(tree)
    assert tr.rule_table(tree, plain=True)["conditions"][1] == "records = no and income > 45"
    assert str(tr.rules(tree)[1]).startswith("2: if (records != yes or missing) and income > 45 then")


def test_the_tree_and_its_picture(tree):
    assert tr.to_text(tree, plain=True).splitlines()[1:] == [
        "|- records = no",
        "|  |- income <= 45 or missing -> bad  [rule 1, 2 rows, 100% bad]",
        "|  `- income > 45 -> good  [rule 2, 4 rows, 100% good]",
        "`- records = yes -> bad  [rule 3, 3 rows, 100% bad]",
        f"{USUAL} rows.",
    ]
    lines = drawn_lines(tr.to_dot(tree, plain=True))
    assert (lines["cluster_tree"], lines["tree"]) == (["status"], [f"{USUAL} rows."])
    assert lines["n0"] == ["records", "9 rows (100%)", "bad 55.6%, good 44.4%"]
    assert [lines[edge] for edge in ("n0->n1", "n1->n2", "n1->n3")] == [
        ["no"],
        ["<= 45", "or missing"],
        ["> 45"],
    ]
    assert drawn_lines(tr.to_dot(tree, plain=True, percentages=False))["n0"][1] == "gini = 0.4938"
    assert drawn_lines(tr.to_dot(tree, percentages=True))["n4"] == [
        "bad",
        "3 rows (33.3%)",
        "bad 100%",
        "rule 3",
    ]


def test_wording_is_exact_where_it_is_unknown_what_training_saw(loans):
    assert str(tr.rules(loans, plain=True)) == str(tr.rules(loans))
    assert tr.to_text(loans, plain=True) == str(loans)
    assert tr.to_dot(loans, plain=True, percentages=False) == tr.to_dot(loans)


def test_a_long_remainder_is_said_by_what_it_leaves_out():
    root = tr.Split(tr.Groups("x", [["a"], list("bcdefg")], 1), map(tr.Leaf, "pq"))
    tree = having_seen(tr.Tree(root))
    assert tr.rule_table(tree, plain=True)["conditions"] == ["x = a", "x != a"]
    assert drawn_lines(tr.to_dot(tree, plain=True))["n0->n2"] == ["any but a"]
    assert drawn_lines(tr.to_dot(having_seen(tree, x=True), plain=True))["n0->n2"] == [
        "missing, or any but a"
    ]


def test_the_footnote_owns_up_to_ties_and_exceptions(tree):
    def note(records):
        fresh = {"records": records, "income": [1] * len(records), "status": ["bad"] * len(records)}
        return tr.rules(tr.recount(tree, fresh), plain=True).footnotes[0]

    assert note(["no", "yes"]) == f"{USUAL} rows (the first, in a tie)."
    assert note(["yes"]) == (
        f"{USUAL} rows, except that missing records goes with records = no; "
        "unseen records goes with records = no."
    )


@pytest.mark.parametrize("learner", [tr.Cart(class_weight={"Chinstrap": 9}), tr.Id3(), tr.C45()])
def test_a_learned_tree_needs_no_exception(penguins, learner):
    assert "except" not in tr.rules(tr.fit(penguins.dropna(), "species", learner), plain=True).footnotes[0]


def test_numbers_are_rounded_but_thresholds_are_not():
    tree = having_seen(tr.fit({"x": [0.123456, 0.123458, 0.123458]}, [1 / 3, 123456.7, 123459.9], tr.Cart()))
    assert tr.to_text(tree, plain=True).splitlines()[1:3] == [
        "|- x <= 0.123457 -> 0.3333  [rule 1, 1 row, sd 0]",
        "`- x > 0.123457 -> 123,458  [rule 2, 2 rows, sd 1.6]",
    ]
    assert [show_rounded(each) for each in (9999.4, 9999.6, -12.3456, 1e20)] == [
        "9999",
        "10,000",
        "-12.35",
        "1e+20",
    ]
    assert [show_percent(each) for each in (0, 0.00004, 0.0997, 0.99999)] == [
        "0%",
        "0.004%",
        "10%",
        "over 99.9%",
    ]
    assert show_apart(1 / 3, 0.5) == ("0.333333", "0.5")
    assert show_apart(0.1 + 0.2, 0.3) == ("0.30000000000000004", "0.3")


def test_class_weights_are_mentioned_where_they_act():
    def outputs(weights):
        tree = tr.fit(LOANS, "status", tr.Cart(max_depth=1, class_weight=weights))
        return [str(tree), str(tr.rules(tree)), tr.to_dot(tree)]

    assert all("Class weights (bad 3, good 1) act on answers" in each for each in outputs({"bad": 3}))
    assert not any(re.search("[Ww]eight", each) for each in outputs({"bad": 2, "good": 2}) + outputs(None))
