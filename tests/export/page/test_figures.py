"""What the page's text holds, against pandas and scikit-learn. No browser is needed."""

import html
import json
import re
import sqlite3

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from scipy.stats import binomtest, chi2
from sklearn import metrics
from sklearn.ensemble import RandomForestRegressor

import treerules as tr
from tests.support.shared import table
from treerules.export.page import trees as page_trees
from treerules.testing import trees


def rows_of(page, section):
    """The words of each cell of a section's table, headings first."""
    markup = re.search(f'<section id="{section}".*?</section>', page, re.DOTALL)[0]
    return [
        [words(cell) for cell in re.findall("<t[hd][ >].*?</t[hd]>", row, re.DOTALL)]
        for row in re.findall("<tr.*?</tr>", markup, re.DOTALL)
    ]


def words(markup):
    return " ".join(html.unescape(re.sub("<.*?>", " ", markup)).split())


def numbers(cell):
    """Percentages become shares."""
    found = re.findall(r"(-?\d[\d,.]*)(%?)", cell)
    return [float(digits.replace(",", "")) / (100 if percent else 1) for digits, percent in found]


def rule_columns(page):
    titles, *rows = rows_of(page, "rules")
    return dict(zip(titles, zip(*rows)))


def content(page):
    return json.loads(re.search('id="content">(.*?)</script>', page)[1])


def near(expected):
    return pytest.approx(expected, rel=1e-3, abs=6e-4)


@pytest.fixture(scope="module")
def loans():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"income": random.integers(0, 100, 900), "home": random.choice(["own", "rent"], 900)}
    )
    risk = 0.1 + 0.5 * (frame.income < 30) + 0.2 * (frame.home == "rent")
    frame["status"] = np.where(random.random(900) < risk, "bad", "good")
    return tr.fit(frame[:600], "status", tr.Cart(max_depth=2)), frame[:600], frame[600:]


def test_rules_have_holdout_rates_intervals_and_drift(loans):
    tree, training, holdout = loans
    columns = rule_columns(tr.to_html(tree, holdout))  # of two classes, the rarer is of interest
    before = pd.Series(tr.rule_id(tree, training)).value_counts(normalize=True)
    for rule, is_bad in (holdout.status == "bad").groupby(tr.rule_id(tree, holdout)):
        interval = binomtest(int(is_bad.sum()), len(is_bad)).proportion_ci(method="wilson")
        share = len(is_bad) / len(holdout)
        assert numbers(columns["Share holdout"][rule - 1]) == near([share, len(is_bad)])
        assert numbers(columns["Rate of bad holdout"][rule - 1]) == near([is_bad.mean(), *interval])
        drift = (share - before[rule]) * np.log(share / before[rule])
        assert numbers(columns["Drift PSI"][rule - 1]) == near([drift])


def test_a_rate_that_moved_is_marked(loans):
    tree, _, holdout = loans
    safest = np.argmin(tr.rule_table(tree, label="bad")["rate"])
    worse = holdout.assign(status=holdout.status.mask(tr.rule_id(tree, holdout) == safest + 1, "bad"))
    rates = rule_columns(tr.to_html(tree, worse))["Rate of bad holdout"]
    assert [at for at, cell in enumerate(rates) if "▲" in cell or "▼" in cell] == [safest]
    assert rates[safest].startswith("▲ 100%")


def test_scores_stand_beside_their_baselines(loans):
    tree, training, holdout = loans
    _, *rows = rows_of(tr.to_html(tree, holdout, label="bad"), "scores")
    for column, frame in enumerate((training, holdout), 1):
        actual, flagged = frame.status == "bad", tr.predict(tree, frame) == "bad"
        assert [numbers(row[column]) for row in rows] == [
            near([metrics.accuracy_score(actual, flagged), 1 - actual.mean()]),
            near([metrics.roc_auc_score(actual, tr.predict_proba(tree, frame)[:, 0]), 0.5]),
            near([metrics.precision_score(actual, flagged), actual.mean()]),
            near([metrics.recall_score(actual, flagged), flagged.mean()]),
        ]


def test_an_ensemble_has_scores_gains_and_importances():
    random = np.random.default_rng(1)
    frame = pd.DataFrame(random.random((300, 2)), columns=["a", "b"])
    price = 1000 * (3 * frame.a + frame.b + random.random(300))
    forest = RandomForestRegressor(8, random_state=0).fit(frame[:200], price[:200])
    holdout, actual = frame[200:], price[200:]
    page, predicted = tr.to_html(tr.from_sklearn(forest), holdout, target=actual), forest.predict(holdout)
    assert [numbers(row[1]) for row in rows_of(page, "scores")[1:]] == [
        near([metrics.root_mean_squared_error(actual, predicted), actual.std(ddof=0)]),
        near([metrics.r2_score(actual, predicted), 0]),
    ]
    caught = (
        actual.groupby(predicted).transform("mean").to_numpy()[np.argsort(-predicted)].cumsum() / actual.sum()
    )
    assert numbers(" ".join(rows_of(page, "gains")[1])) == near(caught[[4, 9, 19, 29, 49]])
    assert [numbers(row[2])[0] for row in rows_of(page, "importances")] == near(forest.feature_importances_)


def test_gains_cross_a_leaf_in_a_straight_line():
    leaves = tr.Leaf(1, tr.ClassStats((5, 15))), tr.Leaf(0, tr.ClassStats((75, 5)))
    page = tr.to_html(tr.Tree(tr.Split(tr.Threshold("x", 0), leaves)))
    assert rows_of(page, "gains")[1] == ["Training", "18.8%", "37.5%", "75%", "78.1%", "84.4%"]


def test_the_holdout_is_weighted_as_training_was(loans):
    _, training, holdout = (each.assign(w=each.income + 1) if at else each for at, each in enumerate(loans))
    tree = tr.fit(training, "status", tr.Cart(max_depth=1), weights="w")
    expected = metrics.accuracy_score(holdout.status, tr.predict(tree, holdout), sample_weight=holdout.w)
    assert numbers(rows_of(tr.to_html(tree, holdout), "scores")[1][2])[0] == near(expected)


def test_a_poisson_tree_shows_event_rates():
    random = np.random.default_rng(2)
    frame = pd.DataFrame({"age": random.integers(18, 80, 400), "years": random.uniform(0.2, 1, 400)})
    frame["claims"] = random.poisson(frame.years * np.where(frame.age < 30, 2, 0.5))
    tree = tr.fit(frame[:300], "claims", tr.Cart(criterion="poisson", max_depth=1), exposure="years")
    holdout = frame[300:]
    page, totals = tr.to_html(tree, holdout), holdout.groupby(tr.rule_id(tree, holdout)).sum()
    columns = rule_columns(page)
    assert list(map(float, columns["Events holdout"])) == totals.claims.tolist()
    for cell, claims, years in zip(columns["claims per unit of years holdout"], totals.claims, totals.years):
        exact = chi2.ppf([0.025, 0.975], [2 * claims, 2 * claims + 2]) / 2 / years
        assert numbers(cell) == near([claims / years, *exact])
    overall = np.full(100, holdout.claims.sum() / holdout.years.sum())
    assert numbers(rows_of(page, "scores")[1][2]) == near(
        [
            metrics.mean_poisson_deviance(holdout.claims / holdout.years, rates, sample_weight=holdout.years)
            for rates in (tr.predict(tree, holdout), overall)
        ]
    )


def test_the_page_says_what_its_figures_rest_on(loans):
    tree, training, holdout = loans
    assert "All figures come from the training rows" in tr.to_html(tree)
    assert "no independent check" in tr.to_html(tree, training)
    assert "no independent check" not in tr.to_html(tree, holdout)
    unlabelled = tr.to_html(tree, holdout.drop(columns="status"))
    assert "has no column status" in unlabelled
    assert {"Share holdout", "Drift PSI"} == {
        each for each in rule_columns(unlabelled) if re.search("holdout|PSI", each)
    }
    assert tr.fingerprint(tree) in unlabelled
    assert html.escape(str(tree.origin)) in unlabelled


def test_a_file_and_a_database_table_give_the_frames_page(loans, tmp_path):
    tree, _, holdout = loans
    holdout.to_csv(tmp_path / "holdout.csv", index=False)
    holdout.to_sql("holdout", connection := sqlite3.connect(":memory:"), index=False)
    expected = tr.to_html(tree, holdout)
    assert tr.to_html(tree, tmp_path / "holdout.csv") == expected
    assert tr.to_html(tree, tr.SqlTable(connection, "holdout")) == expected
    assert tr.to_html(tree, holdout.rename(columns={"income": "pay"}), columns={"income": "pay"}) == expected
    connection.close()


def test_no_row_is_in_the_page(loans):
    _, training, holdout = loans
    tree = tr.fit(training.assign(branch=["Secret A", "Secret B"] * 300), "status", tr.Cart(max_depth=1))
    holdout = holdout.assign(branch="Secret C", income=holdout.income + 0.123456)
    for model in (tree, tr.Ensemble([tree])):
        page = tr.to_html(model, holdout)
        assert "Secret" not in page
        assert "123456" not in page
        assert page == tr.to_html(model, holdout[::-1])


def test_a_dialect_that_cannot_hold_the_model_says_why():
    tree = tr.Tree(tr.Split(tr.Threshold("x" * 65, 0), (tr.Leaf("p"), tr.Leaf("q"))))
    with pytest.raises(tr.TreeRulesError) as refusal:
        tr.to_html(tree, dialect="mysql")
    offered = {each["dialect"]: each for each in content(tr.to_html(tree))["queries"]}
    assert offered["mysql"]["refusal"] == str(refusal.value)
    assert "select" in offered["duckdb"]


def test_a_large_ensemble_says_which_trees_it_shows(loans, monkeypatch):
    monkeypatch.setattr(page_trees, "MOST_LEAVES", 9)
    page = tr.to_html(tr.Ensemble([loans[0]] * 5), dialect=["sqlite", "mysql"])
    assert "the first 2 of the 5 trees" in page
    assert len(content(page)["trees"]) == 2
    assert [each["dialect"] for each in content(page)["queries"]] == ["sqlite", "mysql"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": "Bad"}, "'bad', 'good'"),
        ({"names": {9: "x"}}, "no rule 9"),
        ({"names": ["x"]}, "names must map rule ids to text"),
        ({"dialect": "postgresql9"}, "Choose from"),
        ({"dialect": []}, "dialect is empty"),
        ({"weights": "w"}, "Give data"),
    ],
)
def test_bad_options_are_refused(loans, options, message):
    with pytest.raises(tr.TreeRulesError, match=message):
        tr.to_html(loans[0], **options)


def test_a_tree_written_by_hand_takes_the_holdouts_figures(loans):
    holdout = loans[2]
    tree = tr.Tree(tr.Split(tr.Threshold("income", 29.5), (tr.Leaf("bad"), tr.Leaf("good"))), target="status")
    page, poor = tr.to_html(tree, holdout, label="bad"), holdout[holdout.income < 29.5]
    node = page_trees._Node(*content(page)["trees"][0]["nodes"][1])
    assert "Figures are from the holdout rows" in page
    assert numbers(node.share_words) == near([len(poor) / len(holdout)])
    assert numbers(node.level_words) == near([(poor.status == "bad").mean()])


def test_constraints_are_put_in_words(loans):
    tree = tr.fit(loans[1], "status", tr.Cart(max_depth=2, monotone={"income": "decreasing"}, label="bad"))
    assert "As income rises, the probability of bad never rises." in tr.to_html(tree)


def test_three_classes_need_no_label():
    frame, target = table("iris")
    tree = tr.fit(frame, target, tr.Cart(max_depth=2))
    right = [numbers(cell)[0] for cell in rule_columns(tr.to_html(tree))["Right training"]]
    assert right == near([1, 49 / 54, 45 / 46])


@settings(max_examples=15)
@given(trees(unreachable=True))
def test_any_tree_has_a_page_with_all_its_rules(tree):
    page = tr.to_html(tree, dialect=None if tree.n_leaves == 1 else "duckdb")
    assert list(rule_columns(page)["Rule"]) == [str(rule.id) for rule in tr.rules(tree)]
    json.dumps(content(page), allow_nan=False)  # browsers refuse NaN
