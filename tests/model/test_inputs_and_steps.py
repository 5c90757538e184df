import math
import pickle

import numpy as np
import pandas as pd
import pytest

import treerules as tr
from tests.support.deployed import MODELS, PLAIN, STATUS
from tests.support.shared import table
from treerules.model.outputs import outputs_of
from treerules.model.program import lower
from treerules.probes import boundary_rows
from treerules.scoring import reference
from treerules.scoring.predict import answers

RATIO = {"shape": "bill_length_mm / bill_depth_mm"}


@pytest.mark.parametrize("name", MODELS)
def test_saving_pickling_and_the_reference(name):
    model = MODELS[name]
    for copy in (tr.from_json(tr.to_json(model)), pickle.loads(pickle.dumps(model))):
        assert (copy, tr.fingerprint(copy), str(copy)) == (model, tr.fingerprint(model), str(model))
    rows = list(boundary_rows(model, limit=300))
    for output in outputs_of(model):
        expected = [reference.answer(lower(model), row, output.name) for row in rows]
        assert answers(model, rows, output).tolist() == expected


def test_each_part_counts_in_the_fingerprint():
    assert len(set(map(tr.fingerprint, MODELS.values()))) == len(MODELS)
    tree = tr.Tree(PLAIN[0].root)
    formulas = ["a / b", "(a)/`b`", "b / a"]
    same, alike, other = (tr.fingerprint(tr.with_derived(tree, {"loan": each})) for each in formulas)
    assert same == alike != other


@pytest.mark.parametrize("learner", [None, tr.C45(), tr.Forest(n_trees=3)], ids=repr)
def test_a_fit_with_a_formula_is_the_fit_on_the_prepared_column(learner):
    frame, target = table("penguins")
    prepared = frame.assign(shape=frame.bill_length_mm / frame.bill_depth_mm)
    model = tr.fit(frame, target, learner, derived=RATIO, ignore=["bill_depth_mm"])
    plain = tr.fit(prepared, target, learner, ignore=["bill_depth_mm"])
    assert model == tr.with_derived(plain, RATIO)
    assert (tr.predict_proba(model, frame) == tr.predict_proba(plain, prepared)).all()
    assert "shape = bill_length_mm / bill_depth_mm" in str(model)


def test_a_derived_tree_works_wherever_a_tree_does(tmp_path):
    frame, target = table("penguins")
    frame.to_csv(tmp_path / "rows.csv", index=False)
    tree = tr.fit(tmp_path / "rows.csv", target, tr.Cart(max_depth=2), derived=RATIO)
    assert tr.score(tree, tmp_path / "rows.csv") == tr.score(tree, frame) > 0.9
    row = frame.iloc[0].to_dict()
    assert tr.explain(tree, row).rule.matches(row)
    assert tr.recount(tree, frame) == tree
    assert (tr.rule_id(tr.round_thresholds(tree, frame), frame) == tr.rule_id(tree, frame)).all()
    assert tr.fit(frame, target, tr.Cart(max_depth=3), start=tree).root.test == tree.root.test
    assert RATIO["shape"] in tr.to_dot(tree)
    assert "bill_depth_mm" in "".join(tr.to_where(rule, "sqlite") for rule in tr.rules(tree))
    assert tr.verify(tree, data=frame)
    assert tr.cross_validate(frame, target, tr.Cart(max_depth=2), derived=RATIO)["leaves"][0] > 1
    with pytest.raises(tr.CannotTell, match="derived column"):
        tr.monotone_violations(tree, "bill_depth_mm", "increasing", label="Adelie")


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("a ** 2", "no plain arithmetic"),
        ("open('{file}', 'w')", "no plain arithmetic"),
        ("a.real", "no plain arithmetic"),
        ("a > b", "no plain arithmetic"),
        ("a /", "cannot be read"),
        ("a[0]", "cannot be read"),
        ("a / c", "'c', which is no raw column"),
        ("a / text", "must hold numbers"),
        ("a / y", "names the target"),
        ("a / 0", "plain 0"),
        ("2 * 3", "names no column"),
        ("a" + " + a" * 60, "too long"),
        (len, "must be text"),
    ],
)
def test_anything_but_arithmetic_is_refused_and_never_run(formula, message, tmp_path):
    formula = formula.format(file=tmp_path / "made") if isinstance(formula, str) else formula
    data = {"a": [1, 2], "b": [3, 4], "text": ["p", "q"], "y": [0, 1]}
    with pytest.raises(tr.TreeRulesError, match=message):
        tr.fit(data, "y", derived={"new": formula})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["calibrated", "folds", "tree with points"])
def test_points_follow_the_odds(name):
    model = MODELS[name]
    rows = pd.DataFrame({"loan": [-2.0, 0.0, 1.0], "price": [5.0, -1.0, 9.0]})
    bad, good = tr.predict_proba(model, rows).T
    np.testing.assert_allclose(tr.points(model, rows), 600 + 20 * np.log2(good / bad / 50))


def test_only_a_look_up_stands_for_other_columns():
    with pytest.raises(tr.TreeRulesError, match="has no lookup"):
        tr.Feature("loan", stands_for="price")


def test_points_change_nothing_else():
    model = tr.Ensemble(PLAIN, target=STATUS, link="sigmoid")
    rows, scored = (
        {"loan": [0, 9], "price": [1, 9]},
        tr.with_points(model, "bad", points=0, odds=1, doubled_by=1),
    )
    assert (tr.predict_proba(scored, rows) == tr.predict_proba(model, rows)).all()
    np.testing.assert_allclose(tr.points(scored, rows), -tr.raw_score(model, rows) / math.log(2))
    with pytest.raises(tr.TreeRulesError, match="with_points"):
        tr.points(model, rows)


def test_a_cut_off_holds_behind_a_step_that_turns_the_order_round():
    model, rows = MODELS["calibrated"], list(boundary_rows(MODELS["calibrated"]))
    assert ((tr.predict(model, rows) == "bad") == (tr.predict_proba(model, rows)[:, 0] >= 0.3)).all()
