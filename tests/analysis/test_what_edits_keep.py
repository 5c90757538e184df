import sqlite3

import attrs
import pandas as pd
import pytest

import treerules as tr
from treerules.model.constraints import Constraints
from treerules.model.origin import Origin

ROWS = {"x": [1, 1, 1, 9, 9, 9], "w": [1, 1, 7, 1, 1, 1], "y": list("aabbba")}


def stump(left, right, **options):
    root = tr.Split(tr.Threshold("x", 5.125), [left, right])
    return tr.Tree(root, [tr.Feature("x", had_missing=False), tr.Feature("z")], **options)


STEERED = stump(
    tr.Leaf("a", tr.ClassStats([2, 1]), [0.6, 0.4]),
    tr.Leaf("b", tr.ClassStats([1, 2]), [0.4, 0.6]),
    target="y",
    constraints=Constraints({"x": "increasing", "z": "increasing"}, "b"),
    origin=Origin(notes="approved"),
)


@pytest.mark.parametrize(
    "edit",
    [
        lambda tree: tr.replace(tree, 2, tr.Leaf("b", probabilities=[0.4, 0.6])),
        lambda tree: tr.recount(tree, ROWS),
        lambda tree: tr.recount(tree, ROWS, relabel=True),
        lambda tree: tr.round_thresholds(tree, digits=1),
        lambda tree: tr.simplify(tr.replace(tree, 2, tree)),
    ],
)
def test_an_edit_keeps_what_still_holds(edit):
    edited = edit(STEERED)
    assert (edited.constraints, edited.origin) == (STEERED.constraints, STEERED.origin)
    assert edited.features[0].had_missing is False
    assert tr.predict_proba(edited, {"x": [1, 9]}).tolist() == [[0.6, 0.4], [0.4, 0.6]]


def test_stated_probabilities_make_room_for_a_new_class():
    edited = tr.replace(attrs.evolve(STEERED, constraints=None), 2, tr.Leaf("c"))
    assert tr.predict_proba(edited, {"x": [1, 9]}).tolist() == [[0.6, 0.4, 0], [0, 0, 1]]


def test_merged_leaves_average_their_stated_probabilities():
    tree = stump(
        tr.Leaf("a", tr.ClassStats([1, 0]), [0.6, 0.4]),
        tr.Leaf("a", tr.ClassStats([3, 0])),
        target=STEERED.target,
    )
    assert tr.simplify(tree).root.probabilities == pytest.approx([0.9, 0.1])


def test_fresh_counts_replace_stated_probabilities_except_in_a_leaf_without_rows():
    counted = tr.recount(STEERED, {"x": [1], "y": ["a"]})
    assert tr.predict_proba(counted, {"x": [1, 9]}).tolist() == [[1, 0], [0.4, 0.6]]


@pytest.mark.parametrize(
    "edit",
    [lambda tree: tr.replace(tree, 2, tr.Leaf("a")), lambda tree: tr.recount(tree, ROWS, weights="w")],
)
def test_a_broken_constraint_is_dropped_with_a_witness(edit):
    with pytest.warns(tr.TreeRulesWarning, match=r"that 'x' is increasing.*x = 5 gives .* but x = 6 gives"):
        assert edit(STEERED).constraints == Constraints({"z": "increasing"}, "b")


def test_fresh_means_that_break_a_constraint_are_reported_even_if_the_values_stay():
    tree = stump(tr.Leaf(1.0), tr.Leaf(2.0), constraints=Constraints({"x": "increasing"}))
    rows = {"x": [1, 9], "target": [5, 3]}
    with pytest.warns(tr.TreeRulesWarning, match="fresh means break"):
        assert tr.recount(tree, rows).constraints == tree.constraints
    with pytest.warns(tr.TreeRulesWarning, match="drops it"):
        assert tr.recount(tree, rows, relabel=True).constraints is None
    assert tr.rule_table(tree, rows)["mean"] == [5, 3]


def weighted():
    return tr.fit(ROWS, "y", tr.Cart(), weights="w")


def test_the_weights_of_the_fit_are_used_again():
    tree = weighted()
    table = tr.rule_table(tree, ROWS)
    assert table["share_shift"] == table["confidence_shift"] == table["psi"] == [0, 0]
    assert tr.recount(tree, ROWS, relabel=True) == tree
    assert tr.rule_table(tree, ROWS, weights=False)["support"] == [3, 3]


def test_a_recount_records_its_own_weights():
    unweighted = tr.recount(weighted(), ROWS, weights=False)
    assert tr.rule_table(unweighted, ROWS)["share_shift"] == [0, 0]
    assert tr.rule_table(tr.recount(unweighted, ROWS, weights="w"), ROWS)["share_shift"] == [0, 0]


@pytest.mark.parametrize("count", [tr.rule_table, tr.recount])
@pytest.mark.parametrize("weights", ["w", ROWS["w"]])
def test_weights_that_cannot_be_found_again_earn_a_warning(count, weights):
    tree = tr.fit(ROWS, "y", tr.Cart(), weights=weights, ignore=["w"] * (weights != "w"))
    with pytest.warns(tr.TreeRulesWarning, match="Each row counts once.*Give weights="):
        count(tree, {"x": ROWS["x"], "y": ROWS["y"]})


def test_a_constrained_fit_survives_a_recount_of_its_own_rows(penguins):
    learner = tr.Cart(
        max_depth=3, monotone={"bill_depth_mm": "increasing", "flipper_length_mm": "decreasing"}
    )
    rows = penguins.dropna()
    tree = tr.fit(rows, "body_mass_g", learner)
    counted = tr.recount(tree, rows, relabel=True)
    assert (counted.constraints, len(tr.diff(tree, counted))) == (tree.constraints, 0)


def test_a_poisson_leaf_has_events_exposure_and_rate():
    rows = {"x": [1, 1, 9], "claims": [0, 3, 1], "years": [0.5, 1.5, 4]}
    tree = tr.fit(rows, "claims", tr.Cart(criterion="poisson"), exposure="years")
    assert tr.recount(tree, rows, exposure="years", relabel=True).root.stats.events == 4
    table = tr.rule_table(tree, {**rows, "years": [1, 2, 4]})
    assert [table[name] for name in ("events", "exposure", "event_rate", "event_rate_shift", "lift")] == [
        *([3, 1], [3, 4], [1, 0.25], [-0.5, 0], pytest.approx([7 / 4, 7 / 16]))
    ]
    assert str(tr.rules(tree)[0]).endswith("then 1.5  [events 3, exposure 2]")
    assert str(tree).endswith("-> 0.25  [rule 2, 1 event, exposure 4]")
    assert "events = 4\\nexposure = 6\\nrate = 0.666667" in tr.to_dot(tree)
    assert "exposure 2 (33.3%)\\nevents 3, rate 1.5" in tr.to_dot(tree, plain=True)


def test_columns_with_other_names(tmp_path):
    tree, names = weighted(), {"x": "the_x", "y": "answer"}
    frame = pd.DataFrame(ROWS).rename(columns=names)
    frame.to_csv(tmp_path / "rows.csv", index=False)
    connection = sqlite3.connect(":memory:")
    frame.to_sql("rows", connection)
    for data in (frame, tmp_path / "rows.csv", tr.SqlTable(connection, "rows")):
        assert tr.rule_table(tree, data, columns=names) == tr.rule_table(tree, ROWS)
        assert tr.recount(tree, data, columns=names) == tree
    connection.close()
