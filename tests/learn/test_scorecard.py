import datetime as dt
import functools
import itertools
import sqlite3

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import treerules as tr
from treerules.learn.scorecard.points import LOGISTIC, POISSON, SQUARED, Outcomes, fit_points


def applicants(n_rows=2000, seed=0):
    """The odds of "bad" follow three rules."""
    random = np.random.default_rng(seed)
    table = {
        "age": random.integers(18, 80, n_rows),
        "income": np.where(random.random(n_rows) < 0.1, np.nan, random.uniform(0, 1000, n_rows)),
        "job": random.choice(["clerk", "farmer", "nurse", "pilot"], n_rows),
        "noise": random.normal(size=n_rows),
    }
    raw = 3 * ((table["age"] <= 37) & (table["job"] == "pilot")) + 2 * ~(table["income"] > 300) - 2
    raw -= 2 * (table["age"] > 60)
    return table | {"status": np.where(random.random(n_rows) < 1 / (1 + np.exp(-raw)), "bad", "good")}


def rows_of(table):
    columns = ([None if value != value else value for value in each.tolist()] for each in table.values())
    return [dict(zip(table, row)) for row in zip(*columns)]


def conditions(card):
    return {frozenset(map(str, rule.conditions)) for rule in tr.rules(card)}


def holding(card, table):
    return np.array([[rule.matches(row) for row in rows_of(table)] for rule in tr.rules(card)])


@pytest.fixture(scope="module")
def card():
    return tr.fit(applicants(), "status", tr.Scorecard(n_rules=4, label="bad"))


def test_it_finds_the_rules_behind_a_quantity():
    table = applicants()
    del table["status"]
    value = 100.0 + 30 * ((table["age"] <= 37) & (table["job"] == "pilot")) + 20 * ~(table["income"] > 300)
    found = tr.fit(table, value, tr.Scorecard(one_sided=True), task="regression")
    assert conditions(found) == {
        frozenset({"age <= 37", "job = pilot"}),
        frozenset({"income <= 300 or missing"}),
    }
    assert [rule.points for rule in tr.rules(found)] == [30, 20]
    assert tr.predict(found, table) == pytest.approx(value)


def test_it_finds_an_effect_that_no_column_has_alone():
    random = np.random.default_rng(0)
    a, b, c = random.random((3, 600)) < 0.5
    table = {"a": a, "b": b, "c": c, "y": a ^ b}
    assert tr.score(tr.fit(table, "y", tr.Scorecard()), table) == 1


def test_the_points_of_the_matching_rules_add_up_to_the_answer(card):
    table, points = applicants(60, seed=1), np.array([rule.points for rule in tr.rules(card)])
    totals = points @ holding(card, table)
    assert (points == points.round()).all()
    assert (tr.points(card, table) == totals).all()
    odds = np.divide(*tr.predict_proba(card, table).T)
    assert np.log2(odds / odds[0]) == pytest.approx((totals - totals[0]) / 10)
    border = int(str(card).split("The answer is bad from a total of ")[1].split(".")[0])
    assert ((tr.predict(card, table) == "bad") == (totals >= border)).all()


def test_it_prints_every_rule_and_survives_saving(card):
    for text in (str(card), card._repr_html_(), tr.to_text(card, plain=True), str(tr.rules(card))):
        assert all(f"{rule.points:+.0f}" in text for rule in tr.rules(card))
        assert "Every 10 points double the odds" in text
    assert str(tr.from_json(tr.to_json(card))) == str(card)


def test_each_rule_selects_its_training_rows_in_sql(card):
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE t (age, income, job, noise, status)")
    database.executemany("INSERT INTO t VALUES (:age, :income, :job, :noise, :status)", rows_of(applicants()))
    for rule in tr.rules(card):
        query = f"SELECT count(*) FROM t WHERE {tr.to_where(rule, 'sqlite')}"
        assert database.execute(query).fetchone() == (rule.support,)
    database.close()


def test_the_rule_table_counts_what_each_rule_catches(card):
    table = applicants(80, seed=2)
    found, is_bad = tr.rule_table(card, table), set(np.flatnonzero(table["status"] == "bad"))
    caught = [set(np.flatnonzero(each)) for each in holding(card, table)]
    for at, own in enumerate(caught):
        above, below = set().union(*caught[:at]), set().union(*caught[at + 1 :])
        parts = {"": own, "alone_": own - above - below, "added_": own - above, "cumulative_": own | above}
        for prefix, rows in parts.items():
            assert found[f"{prefix}support"][at] == len(rows)
            assert found[f"{prefix}capture"][at] == pytest.approx(len(rows & is_bad) / len(is_bad))
            assert found[f"{prefix}rate"][at] == (len(rows & is_bad) / len(rows) if rows else None)
    assert tr.rule_table(card)["support"] == tr.rule_table(card, applicants())["support"]
    del table["status"]
    assert tr.rule_table(card, table)["added_support"] == found["added_support"]


@pytest.mark.parametrize("label", ["bad", "good"])
def test_one_sided_and_monotone_hold_for_either_class(label):
    learner = tr.Scorecard(label=label, one_sided=True, monotone={"age": "increasing"})
    found = tr.fit(applicants(600), "status", learner)
    assert all(rule.points > 0 for rule in tr.rules(found))
    grid = itertools.product([None, 100, 900], ["clerk", "pilot"], [-1, 1], range(18, 80))
    rows = [dict(zip(["income", "job", "noise", "age"], row)) for row in grid]
    shares = tr.predict_proba(found, rows)[:, found.classes.index(label)].reshape(-1, 62)
    assert (np.diff(shares) >= 0).all()
    assert np.diff(shares).any() == (label == "good")


def test_it_keeps_to_the_given_thresholds():
    found = tr.fit(applicants(600), "status", tr.Scorecard(thresholds={"age": [33, 66], "income": 250}))
    spans = [
        (each.feature, each.spans)
        for rule in tr.rules(found)
        for each in rule.conditions
        if each.feature != "job"
    ]
    for name, allowed in {"age": {33, 66}, "income": {250, 500, 750}}.items():
        assert (
            set() < {end for own, some in spans if own == name for end in sum(some, ())} - {None} <= allowed
        )


def test_a_rate_on_dates_with_ids():
    random, n_rows = np.random.default_rng(0), 3000
    day = np.datetime64("2019-01-01") + (np.arange(n_rows) // 2).astype("m8[D]")
    years = random.uniform(0.1, 3, n_rows)
    table = {"day": day, "years": years, "id": np.arange(n_rows), "name": [f"n{at}" for at in range(n_rows)]}
    table["claims"] = random.poisson(years * np.where(day >= np.datetime64("2021-01-01"), 1.5, 0.5))
    with pytest.warns(tr.TreeRulesWarning, match="'id' looks like a row id"):
        found = tr.fit(table, "claims", tr.Scorecard(n_rules=1, one_sided=True), exposure="years")
    assert conditions(found) == {frozenset({"day > 2020-12-31"})}
    rates = tr.predict(found, {"day": [dt.date(2020, 1, 1), dt.date(2022, 1, 1), None]})
    assert rates == pytest.approx([0.5, 1.5, 0.5], rel=0.1)


def test_weights_decide_and_their_unit_does_not():
    table = {"x": [0, 0, 1, 1] * 50, "y": [0, 1, 0, 1] * 50}
    weights = np.array([9.0, 1, 1, 9] * 50)
    found, scaled = (tr.fit(table, "y", tr.Scorecard(), weights=weights * unit) for unit in (1, 1000))
    assert tr.predict(found, {"x": [0, 1]}).tolist() == [0, 1]
    assert tr.predict_proba(found, table) == pytest.approx(tr.predict_proba(scaled, table))


@pytest.mark.parametrize("target", [[0, 1] * 15, [2.5] * 30])
def test_without_a_useful_rule_it_warns(target):
    with pytest.warns(tr.TreeRulesWarning, match="no rule"):
        found = tr.fit({"a": [1] * 30, "b": [None] * 30}, target, tr.Scorecard())
    assert not tr.rules(found)
    assert "is always" in str(found)
    assert tr.rule_table(found, {"a": [1], "b": [None]})["added_support"] == []


@pytest.mark.parametrize("loss", [LOGISTIC, POISSON, SQUARED], ids=lambda loss: loss.link)
def test_no_other_points_cost_less(loss):
    random = np.random.default_rng(0)
    holds, values, weights = random.random((3, 50)) < 0.4, random.random(50), random.random(50)
    fit = fit_points(Outcomes(loss, values, weights), list(holds), 0.1)

    def cost(terms):
        raw = terms[0] + terms[1:] @ holds
        return 2 * weights @ (loss.cumulant(raw) - values * raw) + 0.1 * loss.ridge * terms[1:] @ terms[1:]

    assert cost(fit.terms) == pytest.approx(fit.cost)
    assert all(cost(fit.terms + step) > fit.cost for step in random.normal(0, 0.001, (20, 4)))


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        ("job", {}, "Scorecard is for two classes.* 4 classes"),
        ("status", {"one_sided": True}, "one_sided needs to know which class"),
        ("status", {"label": "poor"}, "label must be one of"),
        ("noise", {"label": "bad"}, "None in regression"),
        ("noise", {"monotone": {"job": "increasing"}}, "no order"),
        ("status", {"n_rules": 0}, "n_rules must be"),
    ],
)
def test_refusals(target, options, message):
    with pytest.raises(tr.TreeRulesError, match=message):
        tr.fit(applicants(50), target, tr.Scorecard(**options))


def test_a_table_in_a_database_is_refused():
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE t AS SELECT 1 AS x, 0 AS y")
    with pytest.raises(tr.TreeRulesError, match="Scorecard is not supported in a database"):
        tr.fit(tr.SqlTable(database, "t"), "y", tr.Scorecard())
    database.close()


def test_it_ranks_new_rows_as_well_as_the_true_rules(card):
    table = applicants(seed=3)
    true = 3 * ((table["age"] <= 37) & (table["job"] == "pilot")) + 2 * ~(table["income"] > 300)
    scores = (tr.points(card, table), true - 2 * (table["age"] > 60))
    found, best = (roc_auc_score(table["status"] == "bad", each) for each in scores)
    assert found > best - 0.01


@pytest.mark.slow
@pytest.mark.parametrize("target", ["status", "noise"])
def test_a_teacher_with_derived_columns_is_distilled_into_a_card(target):
    table = applicants(400)
    table["noise"] += table["age"] / 5
    teacher = tr.fit(table, target, tr.Cart(max_depth=2), derived={"months": "12 * age"}, ignore=["age"])
    student = tr.distill(teacher, table, learner=tr.Scorecard(n_rules=4))
    assert student.is_scorecard
    assert student.origin.agreement > 0.9
    assert tr.rule_table(student)["support"] == tr.rule_table(student, table)["support"]
    assert tr.distill(teacher, table, max_leaf_nodes=4).origin.agreement > 0.9
    with pytest.raises(tr.TreeRulesError, match="derived is not for distill"):
        tr.distill(teacher, table, derived={"months": "12 * age"})


@pytest.mark.filterwarnings("ignore::treerules.TreeRulesWarning")
def test_noise_seldom_gets_rules_and_many_weak_effects_do():
    def n_cards(effect):
        draws = [np.random.default_rng(seed) for seed in range(10)]
        tables = [(random.normal(size=(500, 20)), random.normal(size=500)) for random in draws]
        card = tr.Scorecard(n_rules=2, max_conditions=1)
        return sum(tr.fit(x, effect * x.sum(1) + noise, card).depth > 0 for x, noise in tables)

    assert n_cards(0) <= 2
    assert n_cards(0.1) >= 9


@pytest.mark.parametrize("n_rows", [6, 30])
def test_a_rule_that_tells_all_is_not_repeated(n_rows):
    x = np.arange(n_rows)
    card = tr.fit({"x": x}, x >= n_rows / 2, tr.Scorecard())
    assert len(tr.rules(card)) == 1
    assert tr.predict(card, {"x": x}).tolist() == (x >= n_rows / 2).tolist()


def loans(n_rows=2500):
    random = np.random.default_rng(0)
    rows = {"amount": random.uniform(1, 9, n_rows), "price": random.uniform(2, 9, n_rows)}
    rows["is_late"] = random.random(n_rows) < 0.3
    risk = 0.05 + 0.4 * rows["is_late"] + 0.3 * (rows["amount"] > rows["price"])
    return rows | {"status": np.where(random.random(n_rows) < risk, "bad", "good")}


@pytest.mark.parametrize("label", ["bad", "good"])
def test_reasons_speak_for_the_class_of_the_points(label):
    rows = loans()
    card = tr.fit(rows, "status", tr.Scorecard(n_rules=2, label=label))
    row = {"amount": 1.0, "price": 9.0, "is_late": label == "bad"}
    assert tr.reasons(card, rows) == tr.reasons(card, rows, label=label)
    assert tr.reasons(card, [row])["reason_1"] == ["is_late"]
    found = tr.explain(card, row)
    assert found.label == label
    assert sum(rule.points for rule in found.rules) == tr.points(card, [row])[0]
    assert f"points for {label}" in str(found)


def test_a_distilled_card_has_its_teachers_probabilities_and_cut_off():
    rows = loans()
    teacher = tr.with_cutoff(tr.fit(rows, "status", tr.Forest(n_trees=5, max_depth=4)), "bad", 0.2)
    card = tr.distill(teacher, rows, learner=tr.Scorecard(n_rules=4, label="bad"))
    assert tr.predict_proba(card, rows)[:, 0].mean() == pytest.approx(
        (rows["status"] == "bad").mean(), abs=0.02
    )
    assert (tr.predict(card, rows) == tr.predict(teacher, rows)).mean() > 0.85
    assert card.origin.agreement > 0.85
    assert "The cut-off is a probability of" in str(card)


def test_a_card_that_is_distilled_from_rates_multiplies():
    random = np.random.default_rng(0)
    flags, years = random.random((4, 4000)) < 0.3, random.uniform(0.5, 1, 4000)
    rows = dict(zip("abcd", flags)) | {"years": years, "claims": random.poisson(years * 0.3 ** flags.sum(0))}
    teacher = tr.fit(rows, "claims", tr.Scorecard(), exposure="years")
    card = tr.distill(teacher, rows, learner=tr.Scorecard())
    np.testing.assert_allclose(tr.predict(card, rows), tr.predict(teacher, rows), rtol=0.2)
    assert tr.score(teacher, rows) == tr.score(teacher, rows, metric="poisson_deviance")


@pytest.mark.parametrize("learner", [tr.Scorecard, functools.partial(tr.Cart, max_depth=5)])
def test_a_constraint_holds_through_a_derived_column(learner):
    rows, ltv = loans(), {"ltv": "amount / price"}
    for other in ({"ltv": "decreasing"}, {"amount": "decreasing"}):
        with pytest.raises(tr.TreeRulesError, match="need the opposite"):
            tr.fit(
                rows, "status", learner(monotone={"price": "decreasing", **other}, label="bad"), derived=ltv
            )
    agreeing = learner(monotone={"price": "decreasing"}, label="bad")
    model = tr.fit(rows, "status", agreeing, derived=ltv)
    assert tr.importances(model)["ltv"] > 0
    before, after = (tr.predict_proba(model, rows | {"price": rows["price"] + rise})[:, 0] for rise in (0, 1))
    assert (after <= before).all()
    with pytest.raises(tr.TreeRulesError, match="need the opposite"):
        tr.fit(rows, "status", agreeing, derived={"ltv": "abs(amount - price)"})
