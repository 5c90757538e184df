import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import treerules as tr
from tests.model.samples import BOOSTED, FOREST, SOFTMAX
from tests.support.boosted import imported
from tests.support.graphviz import drawn_lines
from tests.support.grid import FEWER, every_row
from treerules.analysis.monotonicity import CannotTell
from treerules.model.ensemble import Cutoff, Ensemble
from treerules.regions.conditions import branch_conditions
from treerules.scoring.predict import raw_score
from treerules.testing import rows, trees


def expected_value(node, row, known):
    if isinstance(node, tr.Leaf):
        return node.value
    name, values = node.test.feature, [expected_value(child, row, known) for child in node.children]
    if name in known:
        return next(
            value for value, each in zip(values, branch_conditions(node.test)) if each.holds(row[name])
        )
    weights = [child.stats.weight if child.stats else 0 for child in node.children]
    return np.average(values, weights=weights if any(weights) else None)


@FEWER
@given(trees(features=st.integers(1, 4), task="regression", max_leaves=8), st.data())
def test_contributions_are_shapley_values(tree, data):
    found = tr.explain(
        Ensemble([tree, tree], start=[3], divisor=4, scale=-2, bias=[1]), data.draw(rows(tree))
    )
    orders = list(itertools.permutations(found.values))
    noise = 1e-9 * (4 + max(abs(rule.prediction) for rule in tr.rules(tree)))

    def worth(known):
        return (3 + 2 * expected_value(tree.root, found.values, known)) / 4 * -2 + 1

    assert found.base == pytest.approx(worth(()), abs=noise)
    for name, part in found.contributions.items():
        before = [order[: order.index(name)] for order in orders]
        assert part == pytest.approx(
            np.mean([worth((*each, name)) - worth(each) for each in before]), abs=noise
        )


@pytest.mark.parametrize(
    ("variant", "table"),
    [
        ("lightgbm", "penguins"),
        ("lightgbm_zero_as_missing", "penguins_mass"),
        ("xgboost", "penguins_adelie"),
        ("forest", "penguins"),
    ],
)
def test_contributions_add_up_to_the_raw_score(variant, table):
    source = imported(variant, table, rounds=5)
    model = source.model
    for row in (source.data[3:4], source.data[200:201]):
        found, raw = tr.explain(model, row), raw_score(model, row).ravel()
        assert found.prediction == tr.predict(model, row)[0]
        assert found.raw_score == raw[model.classes.index(found.prediction) if len(raw) > 1 else 0]
        assert found.base + sum(found.contributions.values()) == pytest.approx(found.raw_score, 1e-6, 1e-6)


def test_contributions_print_largest_first_and_for_any_class():
    row = {"amount": 0, "home": "rent"}
    assert str(tr.explain(BOOSTED, row)).splitlines() == [
        "good, by a raw score of 1.875 for good",
        "   0.9375  on average",
        "   +1.125  amount is missing",
        "  -0.1875  home is rent",
    ]
    opposite = tr.explain(BOOSTED, row, label="bad")
    assert (opposite.raw_score, opposite.contributions) == (-1.875, {"amount": -1.125, "home": 0.1875})
    assert tr.explain(SOFTMAX, row, label=3).contributions == {"amount": -0.5625, "home": 0}
    assert tr.explain(Ensemble([tr.Tree(tr.Leaf(2.5))]), {}).base == 2.5


def test_a_boosted_tree_claims_no_spread():
    tree = imported("lightgbm", "penguins_adelie", rounds=5).model.trees[0]
    words = str(tree) + str(tr.rules(tree)) + str(drawn_lines(tr.to_dot(tree)))
    assert not any(word in words for word in ("sd=", "spread", "squared_error"))
    assert "0 counts as missing in amount." in str(BOOSTED.trees[0])


@pytest.mark.parametrize("take", [tr.rules, tr.rule_table, tr.to_text, tr.to_dot, tr.simplify])
def test_what_needs_one_tree_points_to_the_trees(take):
    with pytest.raises(tr.TreeRulesError, match=r"\.trees.*distill"):
        take(FOREST)


def step(name, at, low, high):
    return tr.Split(
        tr.Threshold(name, at),
        [each if isinstance(each, tr.Split) else tr.Leaf(float(each)) for each in (low, high)],
    )


@st.composite
def ensembles(draw):
    """On x and z, with few enough kinds of row to try them all."""
    value, cut = st.integers(-2, 2), st.sampled_from([1, 2])
    below = value | st.builds(step, st.sampled_from("xz"), cut, value, value)
    roots = draw(st.lists(st.builds(step, st.sampled_from("xz"), cut, below, below), min_size=1, max_size=4))
    link, n_classes, n_scores = draw(
        st.sampled_from(
            [("exp", 0, 1), ("sigmoid", 2, 1), ("sigmoid", 3, 3), ("softmax", 2, 2), ("softmax", 3, 3)]
        )
    )
    return Ensemble(
        map(tr.Tree, roots),
        map(tr.Feature, "xz"),
        tr.Target("y", "classification" if n_classes else "regression", range(n_classes)),
        start=[0] * n_scores,
        scale=draw(st.sampled_from([1, -1])),
        link=link,
        cutoff=draw(st.sampled_from([None, Cutoff(0, 0.5)])) if n_scores == 2 else None,
    )


@FEWER
@given(ensembles(), st.sampled_from(["increasing", "decreasing"]), st.data())
def test_a_witness_is_found_exactly_if_there_is_one(model, direction, data):
    label = data.draw(st.sampled_from([None, *model.classes]))
    order = data.draw(st.permutations(model.classes)) if model.classes and label is None else None

    def scores(table):
        found = tr.predict(model, table) if label is None else tr.predict_proba(model, table)[:, label]
        return np.array([order.index(each) for each in found] if order else found) * (-1) ** (
            direction == "decreasing"
        )

    grid = scores(every_row({"z": [1, 2, 3, None], "x": [1, 2, 3]})).reshape(4, 3)
    found = tr.monotone_violations(model, "x", direction, label=label, order=order)
    assert len(found) == (np.diff(grid) < -1e-9).any()
    for witness in found:
        lower, higher = witness.rows
        assert (lower["x"] < higher["x"], lower["z"]) == (True, higher["z"])
        assert np.diff(scores(witness.rows)) < 0


def test_among_too_many_kinds_of_row_it_finds_a_witness_or_says_that_it_cannot_tell():
    bystanders = [tr.Tree(step(f"z{number}", 0, 0, 1)) for number in range(10)]
    rise, fall = (tr.Tree(step("x", 0, 0, step("z0", 0, 0, height))) for height in (2, -1))
    assert tr.monotone_violations(Ensemble([rise, *bystanders]), "x", "increasing") == ()
    [witness] = tr.monotone_violations(Ensemble([fall, *bystanders]), "x", "increasing")
    assert str(witness).startswith("x = 0 gives ")
    with pytest.raises(CannotTell, match="Some of its trees are not"):
        tr.monotone_violations(Ensemble([fall, rise, *bystanders]), "x", "increasing")


def test_lightgbms_own_constraint_is_proved():
    from lightgbm import LGBMRegressor

    from treerules.importers.lightgbm import from_lightgbm

    random = np.random.default_rng(0)
    x = random.random((500, 3))
    options = {"n_estimators": 10, "monotone_constraints": [1, 0, 0], "verbose": -1, "n_jobs": 1}
    source = LGBMRegressor(**options).fit(x, x.sum(1) + random.normal(0, 0.5, 500))
    model = from_lightgbm(source, feature_names=list("abc"))
    assert tr.monotone_violations(model, "a", "increasing") == ()
    [witness] = tr.monotone_violations(model, "b", "increasing")
    lower, higher = source.booster_.predict([list(row.values()) for row in witness.rows])
    assert lower > higher
    found = tr.explain(model, x[0])
    expected = source.booster_.predict(x[:1], pred_contrib=True)[0]
    assert [*map(found.contributions.get, "abc"), found.base] == pytest.approx(expected)
