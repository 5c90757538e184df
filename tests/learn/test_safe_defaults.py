"""With no option given, a fit neither misleads nor leaks."""

import contextlib

import numpy as np
import pandas as pd
import pytest

import treerules as tr
from tests.support.shared import shared_path
from treerules.sklearn import TreeClassifier


def customers(n_rows=900, seed=0):
    random = np.random.default_rng(seed)
    tenure = random.integers(0, 70, n_rows)
    churn = np.where(random.random(n_rows) < np.where(tenure < 20, 0.6, 0.15), "bad", "good")
    return pd.DataFrame({"id": [f"K-{row}" for row in range(n_rows)], "tenure": tenure, "churn": churn})


@pytest.mark.filterwarnings("ignore::treerules.TreeRulesWarning")
@pytest.mark.parametrize("learner", [None, tr.Cart(max_depth=3), tr.Forest(n_trees=3)], ids=repr)
def test_ids_neither_win_nor_reach_the_file(learner, tmp_path):
    model = tr.fit(customers(), "churn", learner)
    tr.save(model, tmp_path / "m.json")
    assert "K-" not in (tmp_path / "m.json").read_text()
    assert tr.predict(model, {"id": ["new"] * 2, "tenure": [3, 60]}).tolist() == ["bad", "good"]


def test_the_estimators_penalise_levels_too():
    frame = customers()
    fitted = TreeClassifier(max_depth=2).fit(frame[["id", "tenure"]], frame.churn)
    assert fitted.tree_.root.test.feature == "tenure"


@pytest.mark.filterwarnings("ignore::treerules.TreeRulesWarning")
def test_a_published_table_of_customers(tmp_path):
    tree = tr.fit(shared_path("data/raw/telco.csv"), "Churn", tr.Cart(max_depth=3))
    tr.save(tree, tmp_path / "m.json")
    assert tree.root.test.feature == "Contract"
    assert "7590-VHVEG" not in (tmp_path / "m.json").read_text()


@pytest.mark.filterwarnings("ignore::treerules.TreeRulesWarning")
def test_numbered_ids_do_not_win():
    frame = customers().sort_values("churn").assign(id=range(900))
    assert tr.fit(frame, "churn").root.test.feature == "tenure"


@pytest.mark.parametrize("learner", [None, tr.Cart(max_depth=1)], ids=repr)
def test_levels_with_few_rows_act_as_one(learner):
    random = np.random.default_rng(0)
    berth = np.where(random.random(900) < 0.25, [f"B{each}" for each in random.integers(150, size=900)], None)
    y = random.random(900) < np.where(pd.isna(berth), 0.2, 0.65)
    tree = tr.fit({"berth": berth, "y": y}, "y", learner)
    assert "berth is missing" in str(tree)
    assert "B1" not in str(tree)


EDITS = {
    "prune": lambda tree, frame: tr.prune(tree, 0.002),
    "recount": lambda tree, frame: tr.recount(tree, frame[::2], relabel=True),
    "simplify": lambda tree, frame: tr.simplify(tree),
}


@pytest.mark.parametrize("edit", EDITS)
def test_a_cut_off_outlasts_edits_and_saving(edit, tmp_path):
    frame = customers().drop(columns="id")
    tree = tr.with_cutoff(tr.fit(frame, "churn", tr.Cart(max_depth=4)), "bad", 0.12)
    tr.save(tree, tmp_path / "m.json")
    edited = EDITS[edit](tr.load(tmp_path / "m.json"), frame)
    assert edited.cutoff == tree.cutoff
    assert ((tr.predict(edited, frame) == "bad") == (tr.predict_proba(edited, frame)[:, 0] >= 0.12)).all()


def test_an_interval_does_not_hang_on_the_scale_of_the_weights():
    frame = customers().drop(columns="id").assign(amount=np.random.default_rng(1).gamma(2, 500, 900))
    tree = tr.fit(frame, "churn", tr.Cart(max_depth=1), weights="amount")
    large = tr.rule_table(tree, frame, label="bad")
    small = tr.rule_table(tree, frame.assign(amount=frame.amount / 1e6), label="bad")
    plain = tr.rule_table(tr.fit(frame, "churn", tr.Cart(max_depth=1), ignore=["amount"]), frame, label="bad")
    widths = [np.subtract(each["rate_high"], each["rate_low"]) for each in (large, small, plain)]
    np.testing.assert_allclose(widths[0], widths[1])
    assert (widths[0] > widths[2]).all()  # unequal weights tell less than as many equal ones


def test_a_holdout_with_other_spellings_of_the_classes_is_refused():
    frame = customers().drop(columns="id")
    tree, holdout = tr.fit(frame, "churn"), frame.assign(churn=frame.churn.str.title())
    for use in (tr.score, tr.recount, lambda *given: tr.rule_table(*given, label="bad")):
        with pytest.raises(tr.TreeRulesError, match="'Bad'"):
            use(tree, holdout)


def test_many_whole_grades_name_the_task():
    frame = customers().assign(grade=lambda rows: (rows.tenure + rows.index % 30) // 6)[["tenure", "grade"]]
    with pytest.warns(tr.TreeRulesWarning, match="task="):
        tr.fit(frame, "grade")


def test_a_frame_of_one_column_is_the_target_and_no_feature():
    frame = customers().drop(columns="id")
    assert tr.fit(frame, frame[["churn"]]) == tr.fit(frame, "churn")


def test_labels_that_floats_cannot_tell_apart_are_not_merged():
    data = {"x": [0, 1] * 5, "y": [2**63 + 1, 2**63 + 2] * 5}
    for given in (data, pd.DataFrame(data)):
        with contextlib.suppress(tr.TreeRulesError):
            assert tr.fit(given, "y", tr.Cart(), task="classification").classes == (2**63 + 1, 2**63 + 2)


@pytest.mark.parametrize(
    "name", ["customer_id", "CUSTID", "id_customer", "SK_ID_CURR", "account_no", "RowNumber"]
)
@pytest.mark.parametrize("learner", [None, tr.Scorecard()])
def test_numbered_ids_with_a_gap_and_a_repeat_do_not_win(name, learner):
    is_late = np.arange(200) >= 120
    rows = {name: [None, 7, *range(7, 205)], "debt": is_late + np.random.default_rng(0).normal(size=200)}
    with pytest.warns(tr.TreeRulesWarning, match="looks like a row id"):
        model = tr.fit(rows, is_late, learner)
    assert [name for name, share in tr.importances(model).items() if share] == ["debt"]


def test_no_name_of_an_untested_ordered_column_is_saved():
    names = [f"person {at:03}" for at in np.random.default_rng(0).permutation(200)]
    rows = {"name": names, "x": np.arange(200.0)}
    tree = tr.fit(rows, rows["x"] > 99, tr.Cart(max_depth=1), ordered={"name": sorted(names)})
    assert "person" not in tr.to_json(tree)


def test_a_graft_may_test_codes_that_the_tree_did_not_keep():
    rows = {"shop": np.arange(600) % 30, "x": np.arange(600.0)}
    tree = tr.fit(rows, rows["x"] > 299, tr.Cart(max_depth=1), categorical=["shop"])
    grafted = tr.replace(tree, 1, tr.Split(tr.Groups("shop", [[3], []], 1), [tr.Leaf(True), tr.Leaf(False)]))
    assert (tr.predict(grafted, rows) == (rows["x"] > 299) | (rows["shop"] == 3)).all()


def test_a_fitted_graft_takes_on_the_cut_off():
    random = np.random.default_rng(0)
    rows = {"x": random.random(600), "z": random.random(600)}
    is_bad = random.random(600) < 0.5 * rows["x"] * rows["z"] + 0.1
    host = tr.with_cutoff(tr.fit(rows, is_bad, tr.Cart(max_depth=1)), True, 0.2)
    tree = tr.replace(host, 1, tr.fit(rows, is_bad, tr.Cart(max_depth=3)))
    assert (tr.predict(tree, rows) == (tr.predict_proba(tree, rows)[:, 1] >= 0.2)).all()


def test_the_header_of_a_joined_file_with_a_byte_order_mark_is_no_class(tmp_path):
    (path := tmp_path / "joined.csv").write_bytes("job,y\nfixed,no\ncasual,yes\n".encode("utf-8-sig") * 2)
    with pytest.raises(tr.TreeRulesError, match="repeats the header"):
        tr.fit(path, "y")
