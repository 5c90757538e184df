import attrs
import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest, entropy

import treerules as tr
from tests.support.graphviz import drawn_lines
from treerules.model.rates import wilson_interval

SMALL = {"x": [1] * 4 + [2] * 6, "y": ["bad"] * 3 + ["good"] * 6 + ["bad"]}


@pytest.mark.parametrize("rows", [1, 2, 7, 100, 10**9])
def test_intervals_equal_scipys(rows):
    for cases in {0, 1, rows // 3, rows - 1, rows}:
        expected = binomtest(cases, rows).proportion_ci(method="wilson") if rows < 1000 else None
        low, high = wilson_interval(cases, rows)
        assert 0 <= low <= cases / rows <= high <= 1
        assert expected is None or (low, high) == pytest.approx(tuple(expected), abs=1e-14)


@pytest.mark.parametrize("step", [None, 3])
def test_a_labels_figures_are_those_of_its_rows(penguins, penguin_tree, step):
    rows = penguins[::step]
    table = pd.DataFrame(tr.rule_table(penguin_tree, step and rows, label="Chinstrap")).set_index("rule_id")
    is_case = rows.species == "Chinstrap"
    groups = is_case.groupby(tr.rule_id(penguin_tree, rows))
    intervals = [binomtest(each.sum(), len(each)).proportion_ci(method="wilson") for _, each in groups]
    filled = table[table.support > 0]
    np.testing.assert_allclose(filled.rate, groups.mean())
    np.testing.assert_allclose(filled.lift, groups.mean() / is_case.mean())
    np.testing.assert_allclose(filled.capture, groups.sum() / is_case.sum())
    np.testing.assert_allclose(filled[["rate_low", "rate_high"]], intervals)
    assert table[table.support == 0].rate.isna().all()
    assert ("rate_shift" in table, "probability" in table) == (bool(step), False)


def test_stability_terms_add_up_to_the_symmetric_divergence(penguins):
    tree = tr.fit(penguins, "species", tr.Cart(max_depth=1))
    old, new = tr.rule_table(tree), tr.rule_table(tree, penguins[:200])
    divergence = entropy(old["share"], new["share"]) + entropy(new["share"], old["share"])
    assert sum(new["psi"]) == pytest.approx(divergence)
    emptied = tr.rule_table(tree, penguins[:5])["psi"][1]
    assert emptied == pytest.approx((old["share"][1] - 1e-4) * np.log(old["share"][1] / 1e-4))


def test_rules_tree_and_picture_show_the_same_class_in_every_leaf():
    tree = tr.fit(SMALL, "y", tr.Cart())
    second = "6 rows, bad 16.7% (3% to 56.4%), lift 0.42, capture 25%"
    assert str(tr.rules(tree, label="bad")[1]) == f"2: if x > 1.5 or missing then good  [{second}]"
    assert [rule.rate for rule in tr.rules(tree, label="bad")] == [3 / 4, 1 / 6]
    assert tr.to_text(tree, label="bad").splitlines()[::2] == [
        "y: classification, 2 leaves, 10 rows, bad 40% (16.8% to 68.7%)",
        f"`- x > 1.5 or missing -> good  [rule 2, {second}]",
    ]
    assert drawn_lines(tr.to_dot(tree, label="bad"))["n2"] == [
        *("good", "6 rows (60%)", "bad 16.7% (3% to 56.4%)", "lift 0.42, capture 25%", "rule 2")
    ]


def test_a_probability_that_is_not_the_rate_stands_beside_it():
    tree = attrs.evolve(tr.fit(SMALL, "y", tr.Cart()), class_weight={"bad": 5})
    table = tr.rule_table(tree, label="bad")
    assert (table["rate"], table["probability"]) == ([3 / 4, 1 / 6], [15 / 16, 0.5])
    assert "probability of bad 50%" in str(tr.rules(tree, label="bad")[1])
    stated = tr.Tree(tr.Leaf("good", probabilities=[0.2, 0.8]), target=tree.target)
    assert (
        tr.to_text(stated, label="bad").splitlines()[1] == "always -> good  [rule 1, probability of bad 20%]"
    )
    assert drawn_lines(tr.to_dot(stated))["n0"] == ["good", "probability of good 80%", "rule 1"]


@pytest.mark.parametrize("show", [tr.rules, tr.rule_table, tr.to_text, tr.to_dot])
def test_a_label_must_be_a_class_and_may_be_false(show):
    with pytest.raises(tr.TreeRulesError, match=r"'Bad' is not a class\. Choose from 'bad', 'good'"):
        show(tr.fit(SMALL, "y", tr.Cart()), label="Bad")
    with pytest.raises(tr.TreeRulesError, match="regression tree has no classes"):
        show(tr.Tree(tr.Leaf(0.5)), label=1)
    tree = tr.fit({"x": [1, 2]}, [False, True], tr.Cart())
    assert "capture" in str(show(tree, label=False))


@pytest.mark.parametrize("weights", [None, "whole"])
def test_quantiles_equal_numpys_on_repeated_rows(penguins, weights):
    rows = penguins.dropna().assign(whole=lambda frame: np.arange(len(frame)) % 4)
    tree = tr.fit(rows, "body_mass_g", tr.Cart(max_depth=2))
    table = tr.rule_table(tree, rows, quantiles=[0, 0.05, 0.5, 1], weights=weights)
    repeated = rows.loc[rows.index.repeat(rows.whole)] if weights else rows
    expected = repeated.body_mass_g.groupby(tr.rule_id(tree, repeated)).quantile([0, 0.05, 0.5, 1]).unstack()
    np.testing.assert_allclose(np.transpose([table[f"quantile_{q}"] for q in (0, 0.05, 0.5, 1)]), expected)


def test_quantiles_with_fractional_weights_and_an_empty_leaf():
    tree = tr.fit({"x": [1, 9], "y": [0.5, 9.5]}, "y", tr.Cart())
    data = {"x": [1, 1, 1], "y": [30, 10, 20]}
    assert tr.rule_table(tree, data, weights=[0.1, 0.2, 0.4], quantiles=0.5)["quantile_0.5"] == [20, None]


@pytest.mark.parametrize(
    ("labels", "quantiles", "message"),
    [("ab", 0.5, "regression tree"), ([0.5, 1.5], [50], "from 0 to 1"), ([0.5, 1.5], ["a"], "finite number")],
)
def test_quantiles_that_have_no_meaning(labels, quantiles, message):
    data = {"x": [1, 9], "y": list(labels)}
    with pytest.raises(tr.TreeRulesError, match=message):
        tr.rule_table(tr.fit(data, "y", tr.Cart()), data, quantiles=quantiles)
