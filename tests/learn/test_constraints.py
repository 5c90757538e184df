"""`monotone`, `thresholds` and `start`, alone and together, against brute force."""

import datetime as dt
import itertools
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import isotonic_regression
from sklearn.tree import DecisionTreeRegressor

import treerules as tr
from tests.support import oracle
from tests.support.shared import table
from treerules.learn.fast import frontier
from treerules.learn.pruning.isotonic import isotonic
from treerules.testing import assert_well_formed

DIRECTIONS = {"increasing": 1, "decreasing": -1}
pytestmark = pytest.mark.filterwarnings("ignore:On this table the tests of start")


def begun(test):
    return tr.Tree(tr.Split(test, [tr.Leaf(0)] * test.n_branches))


@st.composite
def problems(draw):
    n_rows = draw(st.integers(4, 30))

    def column(values):
        return draw(st.lists(values, min_size=n_rows, max_size=n_rows))

    columns = {"a": column(st.integers(0, 9)), "b": column(st.integers(-9, 9) | st.none())}
    columns["c"] = column(st.sampled_from("pqr"))
    criterion = draw(st.sampled_from(["gini", "entropy", "squared_error", "poisson"]))
    is_binary = criterion in ("gini", "entropy")
    target = [0, 1, *column(st.integers(0, 1 if is_binary else 9))[2:]]
    learner = tr.Cart(
        criterion=criterion,
        monotone=draw(st.dictionaries(st.sampled_from("ab"), st.sampled_from([*DIRECTIONS]))),
        label=draw(st.integers(0, 1)) if is_binary else None,
        thresholds=draw(st.dictionaries(st.sampled_from("ab"), st.sampled_from([1, 2.5, (0, 3.5, 4)]))),
        min_samples_leaf=draw(st.integers(1, 3)),
        max_depth=draw(st.none() | st.integers(1, 4)),
        max_leaf_nodes=draw(st.none() | st.integers(2, 6)),
        ccp_alpha=draw(st.sampled_from([0, 0, 0.02, "cv"])),
    )
    tests = [
        tr.Threshold("a", 4.25),
        tr.Threshold("b", 0.25, 1),
        tr.Groups("c", [("p", "z"), ("q",), ("r",)]),
    ]
    return learner, columns, target, draw(st.none() | st.sampled_from(tests).map(begun))


def allowed_cuts(learner, name):
    spec = dict(learner.thresholds or ()).get(name)
    return spec if spec is None or isinstance(spec, tuple) else [spec * k for k in range(-10, 11)]


@given(problems(), st.sampled_from([0.005, 0.05]))
def test_any_constrained_fit_obeys_every_constraint(problem, alpha):
    learner, columns, target, start = problem
    tree = tr.fit(columns, target, learner, start=start)
    assert_well_formed(tree)
    for name, direction in learner.monotone or ():
        for each in (tree, tr.prune(tree, alpha)):
            assert not tr.monotone_violations(each, name, direction, label=learner.label)
    assert tree.n_leaves <= max(learner.max_leaf_nodes or 99, start.n_leaves if start else 1)
    assert tree.depth <= (learner.max_depth or 99)
    assert start is None or tree.root.test == start.root.test
    for node, depth, rows in oracle.nodes_with_rows(tree, columns):
        assert node.stats.weight == len(rows)
        assert depth <= bool(start) or len(rows) >= learner.min_samples_leaf
        test = getattr(node, "test", None)
        if depth >= bool(start) and isinstance(test, tr.Threshold) and not test.is_unbounded:
            assert test.at in (allowed_cuts(learner, test.feature) or [test.at])


def gains_of_allowed_splits(learner, columns, target, rows):
    def mean(part):
        return np.mean([target[row] == learner.label if learner.label == 0 else target[row] for row in part])

    def cost(part):
        return oracle.cost([(target[row], 1) for row in part], learner.criterion)

    for name, column in columns.items():
        known = {column[row] for row in rows} - {None}
        for side in oracle.left_sides([column[row] for row in rows], name != "c"):
            parts = [[row for row in rows if (column[row] in side) == is_left] for is_left in (True, False)]
            is_allowed = min(map(len, parts)) >= learner.min_samples_leaf
            is_allowed &= learner.criterion != "poisson" or min(map(mean, parts)) > 0
            if name != "c" and known - side:
                low, high, cuts = max(known & side), min(known - side), allowed_cuts(learner, name)
                is_allowed &= cuts is None or any(low <= cut < high for cut in cuts)
                direction = DIRECTIONS.get(dict(learner.monotone or ()).get(name), 0)
                is_allowed &= direction * (mean(parts[1]) - mean(parts[0])) > -1e-12
            if is_allowed:
                yield cost(rows) - sum(map(cost, parts))


@settings(max_examples=60)
@given(problems())
@pytest.mark.slow
def test_each_chosen_split_is_the_best_of_those_allowed(problem):
    learner, columns, target, start = problem
    tree = tr.fit(columns, target, learner, start=start)
    costs = {
        id(node): oracle.cost([(target[row], 1) for row in rows], learner.criterion)
        for node, _, rows in oracle.nodes_with_rows(tree, columns)
        if rows
    }
    for node, depth, rows in oracle.nodes_with_rows(tree, columns):
        if isinstance(node, tr.Split) and depth >= bool(start):
            gain = costs[id(node)] - sum(costs[id(child)] for child in node.children)
            assert gain == pytest.approx(
                max(gains_of_allowed_splits(learner, columns, target, rows)), abs=1e-7
            )


@pytest.mark.parametrize("criterion", ["squared_error", "poisson"])
def test_large_nodes_find_the_same_constrained_splits(criterion, monkeypatch):
    random = np.random.default_rng(0)
    x = random.normal(size=(4000, 3))
    y = random.poisson(np.exp(np.sin(2 * x[:, 0]) + x[:, 1] / 2))
    learner = tr.Cart(
        criterion=criterion, max_depth=4, monotone={"x0": "decreasing"}, thresholds={"x1": 0.001}
    )
    by_sorting = tr.fit(x, y, learner)
    monkeypatch.setattr(frontier, "FEWEST_COUNTED", 0)
    monkeypatch.setattr(frontier, "ROWS_PER_SUM", 10)
    assert tr.fit(x, y, learner) == by_sorting


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(1, 5)), min_size=1, max_size=9))
def test_pooling_a_chain_is_isotonic_regression(pairs):
    values, weights = np.array(pairs, float).T
    lower, upper = np.array([*itertools.combinations(range(len(pairs)), 2)], int).reshape(-1, 2).T
    assert isotonic(values, weights, lower, upper) == pytest.approx(
        isotonic_regression(values, weights=weights).x
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "signs"),
    [
        ("ames", dict.fromkeys(["Gr_Liv_Area", "Year_Built", "Total_Bsmt_SF", "Garage_Cars", "Lot_Area"], 1)),
        ("credit_data", {"Income": 1, "Debt": -1, "Seniority": 1, "Amount": -1}),
        ("diabetes", {"plas": 1, "mass": 1, "age": 1}),
    ],
)
def test_held_out_scores_beat_scikit_learns_monotone_trees_on_average(name, signs):
    """Two classes are regressed as 0 and 1, which gives Gini's tree and scores its probabilities."""
    frame, target = table(name)
    x, y = frame.drop(columns=target).select_dtypes("number"), frame[target]
    y = y if name == "ames" else (y == max(y)).astype(float)
    monotone = {column: "increasing" if sign > 0 else "decreasing" for column, sign in signs.items()}
    limits = [{"max_depth": 4}, {"max_depth": 7, "min_samples_leaf": 10}, {"min_samples_leaf": 30}]
    leads = []
    for sizes, fold in itertools.product(limits, range(5)):
        out = np.arange(len(y)) % 5 == fold
        ours = tr.fit(x[~out], y[~out], tr.Cart(monotone=monotone, **sizes), task="regression")
        theirs = DecisionTreeRegressor(
            monotonic_cst=[signs.get(each, 0) for each in x], random_state=0, **sizes
        )
        leads.append(tr.score(ours, x[out], y[out]) - theirs.fit(x[~out], y[~out]).score(x[out], y[out]))
    assert np.mean(leads) > 0


def test_given_tests_that_oppose_the_direction_are_pooled_with_a_warning():
    data = {"x": [1, 2, 3, 4], "y": ["bad", "bad", "good", "bad"]}
    learner = tr.Cart(monotone={"x": "increasing"}, label="bad", max_depth=1)
    with pytest.warns(tr.TreeRulesWarning, match="start go against monotone"):
        tree = tr.fit(data, "y", learner, start=begun(tr.Threshold("x", 2.5)))
    assert tr.predict_proba(tree, data)[:, 0].tolist() == [0.75] * 4
    assert [leaf.stats.weights for leaf in tree.root.children] == [(2, 0), (1, 1)]


def test_an_approved_tree_is_extended_and_its_tests_outlast_pruning():
    frame, target = table("penguins")
    small = tr.fit(frame, target, tr.Cart(max_depth=1))
    assert tr.fit(frame, target, tr.Cart(max_depth=3), start=small) == tr.fit(
        frame, target, tr.Cart(max_depth=3)
    )
    useless = begun(tr.Groups("sex", [("female",), ("male",)]))
    assert tr.fit(frame, target, tr.Cart(ccp_alpha=1), start=useless).n_leaves == 2
    assert tr.fit(frame, target, start=useless).root.test == useless.root.test
    assert tr.fit(frame, target, tr.Id3(max_depth=2), start=useless).depth == 2


def test_a_given_leaf_without_rows_answers_as_its_parent():
    tree = tr.fit({"x": [1, 2, 3]}, [1.5, 2.5, 5], tr.Cart(max_depth=1), start=begun(tr.Threshold("x", 9)))
    assert tree.root.children[1] == tr.Leaf(3.0, tr.ValueStats(0, 3, 0))


@given(st.floats(-1e6, 1e6), st.floats(0, 50), st.sampled_from([0.1, 0.05, 1, 3, 1e-7]))
def test_a_step_cuts_at_its_decimal_multiples(low, gap, step):
    high = low + gap
    test = tr.best_split({"x": [low, high]}, ["a", "b"], tr.Cart(thresholds={"x": step}))
    if test is None:
        assert high - low < 1.01 * step
    else:
        assert low <= test.at < high
        assert Decimal(repr(test.at)) % Decimal(repr(step)) == 0


def test_whole_numbers_and_dates_get_the_thresholds_that_people_write():
    assert tr.best_split({"x": [2, 3]}, ["a", "b"], tr.Cart(thresholds={"x": 1})).at == 2
    days, ends = [dt.date(2024, 1, 5), dt.date(2024, 5, 5)], [dt.date(2024, 3, 31), dt.date(2024, 6, 30)]
    assert tr.best_split({"day": days}, ["a", "b"], tr.Cart(thresholds={"day": ends})).at == ends[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"monotone": {"x": "up"}}, "increasing"),
        ({"monotone": {"x": "increasing"}}, "label="),
        ({"monotone": {"X": "increasing"}, "label": "a"}, "Did you mean 'x'"),
        ({"monotone": {"c": "increasing"}, "label": "a"}, "ordered="),
        ({"monotone": {"x": "increasing"}, "label": "z"}, "one of 'a', 'b'"),
        ({"thresholds": {"x": 0}}, "step above 0"),
        ({"thresholds": {"x": []}}, "list of finite"),
        ({"thresholds": {"c": 1}}, "does not suit 'c'"),
        ({"thresholds": {"X": 1}}, "Did you mean 'x'"),
    ],
)
def test_a_constraint_that_cannot_hold_is_refused(options, message):
    with pytest.raises(tr.TreeRulesError, match=message):
        tr.fit({"x": [1, 2], "c": ["p", "q"]}, ["a", "b"], tr.Cart(**options))


def test_a_start_that_does_not_fit_is_refused():
    data, start = {"x": [1, 2], "y": ["a", "b"]}, begun(tr.Threshold("X", 1))
    with pytest.raises(tr.TreeRulesError, match=r"start tests 'X'.*Did you mean 'x'"):
        tr.fit(data, "y", start=start)
    with pytest.warns(tr.TreeRulesWarning, match="Check their spelling"):
        tr.fit(data | {"c": ["p", "q"]}, "y", start=begun(tr.Groups("c", [["P"], ["Q"]])))
    with pytest.raises(tr.TreeRulesError, match="for Cart and Id3"):
        tr.fit(data, "y", tr.C45(), start=begun(tr.Threshold("x", 1)))
