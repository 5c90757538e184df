import datetime as dt
import itertools
import math
import sys

import numpy as np
import pytest
from attrs import evolve

import treerules as tr
from tests.support.deployed import BY_HOME, FOLDS, ISOTONIC, PLATT, STATUS
from treerules import Ensemble, Feature, Groups, Leaf, Offset, Split, Threshold, Tree
from treerules.analysis.counterfactual import search

HOMES = ["own", "rent", "other"]
DAYS = [dt.date(2024, 1, 1) + dt.timedelta(days) for days in range(5)]
VALUES = {  # every value that a column may take, so that brute force can try them all
    "loan": list(range(-2, 9)),
    "price": list(range(7)),
    "home": HOMES,
    "day": DAYS,
    "insured": [False, True],
}
DATA = {name: [*itertools.islice(itertools.cycle(values), 13), None] for name, values in VALUES.items()}
MASKED = [Feature("loan", missing_between=[(4, 5)]), Feature("price", zero_as_missing=True)]
OTHERS = [
    Feature("home", "ordered", HOMES),
    Feature("day", "date"),
    Feature("insured", "categorical", [False, True]),
]
COMPUTED = [
    Feature("loan"),
    Feature("price"),
    Feature("ltv", formula="loan / price"),
    Feature("gap", formula="abs(loan - 3) / (loan + 0.5)", missing_between=[(1, 2)]),
    Feature("risk", lookup=Split(Threshold("loan", 2, 1), [BY_HOME, Leaf(3)])),
    Feature(
        "band", lookup=Split(Threshold("ltv", 0.7, 1), [BY_HOME, Leaf(3)]), derived={"ltv": "loan / price"}
    ),
]
GRADES = tr.Target("grade", classes=["a", "b", "c"])


def random_tree(random, features, leaf, n_leaves=6):
    nodes = [leaf() for _ in range(n_leaves)]
    while len(nodes) > 1:
        feature, default = features[random.integers(len(features))], random.integers(2)
        if feature.has_levels:
            test = Groups(feature.name, [[feature.levels[random.integers(len(feature.levels))]], []], default)
        elif feature.kind == "date":
            test = Threshold(feature.name, DAYS[random.integers(5)], default)
        else:
            test = Threshold(feature.name, random.integers(-2, 7 if feature.is_computed else 14) / 2, default)
        nodes.insert(random.integers(len(nodes) - 1), Split(test, [nodes.pop(), nodes.pop()]))
    return nodes[0]


def random_model(kind, random, features):
    def trees(leaf, count=6, target=None):
        return [Tree(random_tree(random, features, leaf), features, target) for _ in range(count)]

    def votes(target, count=6):
        return trees(lambda: Leaf(target.classes[random.integers(len(target.classes))]), count, target)

    amounts = trees(lambda: Leaf(float(np.float32(random.normal()))))
    binary = {"target": STATUS, "link": "sigmoid"}
    return {
        "tree": lambda: votes(GRADES, 1)[0],
        "forest": lambda: Ensemble(votes(STATUS), divisor=6),
        "forest of three": lambda: Ensemble(votes(GRADES), divisor=6),
        "boosted": lambda: Ensemble(amounts, **binary, precision="float32", scale=-0.5, bias=[0.2]),
        "softmax": lambda: Ensemble(amounts, target=GRADES, link="softmax", bias=[0.3, 0, -0.3]),
        "scorecard": lambda: Ensemble(trees(lambda: Leaf(float(random.integers(-2, 3)))), **binary),
        "ties that round": lambda: Ensemble(trees(lambda: Leaf(random.integers(-2, 3) / 10)), **binary),
        "offset": lambda: Ensemble(amounts, [*features, Feature("start")], **binary, offset=Offset("start")),
        "calibrated": lambda: tr.with_cutoff(Ensemble(amounts, **binary, after_link=[PLATT]), "bad", 0.3),
        "folds": lambda: Ensemble(amounts, **binary, after_link=[ISOTONIC, PLATT]),
    }[kind]()


def cost_of(name, old, new):
    if old == new or old is None or name in ("home", "insured"):
        return float(old != new)
    number = dt.date.toordinal if name == "day" else float
    return abs(number(new) - number(old)) / np.std([number(each) for each in DATA[name][:-1]])


def allowed(name, own, direction):
    values = VALUES[name]
    if direction is None:
        return list(dict.fromkeys([own, *values]))
    return [own] if own is None else values[values.index(own) :: 1 if direction == "increasing" else -1]


def check_against_brute_force(kind, seed):
    random = np.random.default_rng(seed)
    model = random_model(kind, random, OTHERS + (COMPUTED if seed % 2 else MASKED))
    row = {name: values[random.integers(len(values))] for name, values in DATA.items()} | {"start": 0.7}
    directions = [None, None, None, "increasing", "decreasing"]
    change = {name: directions[random.integers(5)] for name in VALUES if random.random() < 0.8}
    options = {name: allowed(name, row[name], direction) for name, direction in change.items()}
    rows = [row | dict(zip(options, values)) for values in itertools.product(*options.values())]
    prices = {name: {new: cost_of(name, row[name], new) for new in options[name]} for name in change}
    costs = np.array([sum(prices[name][each[name]] for name in change) for each in rows])
    answers = tr.predict(model, rows)
    for label in model.classes:
        found = tr.counterfactual(model, row, label=label, change=change, data=DATA)
        if label not in answers:
            assert found is None
            continue
        assert found.proved
        assert found.cost == pytest.approx(costs[answers == label].min())
        assert found.cost == pytest.approx(sum(prices[name][found.row[name]] for name in change))
        assert tr.predict(model, [found.row]) == [label]
        assert found.changes == {
            name: (row[name], new) for name, new in found.row.items() if new != row[name]
        }


LINEAR = [
    "forest",
    "forest of three",
    "boosted",
    "softmax",
    "scorecard",
    "ties that round",
    "offset",
    "calibrated",
]
SEEDS = [range(2), pytest.param(range(2, 14), marks=pytest.mark.slow)]


@pytest.fixture
def solver_only(monkeypatch):
    monkeypatch.setattr(search, "MOST_TRIED", 1)


@pytest.mark.parametrize("seeds", SEEDS)
@pytest.mark.parametrize("kind", ["tree", "folds", "forest", "softmax"])
def test_small_questions_need_no_solver_and_equal_brute_force(kind, seeds, monkeypatch):
    monkeypatch.setitem(sys.modules, "highspy", None)
    for seed in seeds:
        check_against_brute_force(kind, seed)


@pytest.mark.parametrize("seeds", SEEDS)
@pytest.mark.parametrize("kind", LINEAR)
def test_the_solver_equals_brute_force(kind, seeds, solver_only, monkeypatch):
    monkeypatch.setattr(search, "_climbed", lambda question: None)  # so it has no guess to fall back on
    for seed in seeds:
        check_against_brute_force(kind, seed)


@pytest.mark.parametrize("seeds", SEEDS)
@pytest.mark.parametrize("most_tried", [1, 12])
def test_trying_guessing_and_solving_together_equal_brute_force(most_tried, seeds, monkeypatch):
    monkeypatch.setattr(search, "MOST_TRIED", most_tried)
    for seed in seeds:
        check_against_brute_force("softmax", seed)


def stump(feature, at, low="bad", high="good"):
    return Tree(Split(Threshold(feature, at), [Leaf(low), Leaf(high)]))


def ask(model, row, data, label="good", **options):
    return tr.counterfactual(model, row, label=label, data=data, **{"change": list(data), **options})


def test_a_fraction_just_passes_its_threshold_and_a_whole_number_stays_whole():
    found = ask(stump("x", 2.5), {"x": 1}, {"x": [0.5, 4.5]})
    assert (found.row, found.cost) == ({"x": math.nextafter(2.5, 3)}, pytest.approx(0.75))
    assert str(found) == "The least change that gives good, at a cost of 0.75:\n  x: 1 -> just above 2.5"
    assert repr(ask(stump("x", 2.5), [1], {"x": [0.0, None, 4.0, math.inf]}).changes) == "{'x': (1, 3)}"


def test_new_values_stay_within_those_of_the_data():
    assert ask(stump("x", 5), {"x": 1}, {"x": [0, 5]}) is None
    assert ask(stump("x", 5), {"x": 1}, {"x": [8, 9]}).row == {"x": 8}
    homes = Tree(Split(Groups("home", [["rent"], ["own"]]), [Leaf("bad"), Leaf("good")]))
    assert ask(homes, {"home": "boat"}, {"home": ["rent", "boat"]}) is None
    assert ask(homes, {"home": "boat"}, {"home": ["rent", "own"]}).changes == {"home": ("boat", "own")}


def test_a_row_that_has_the_label_stays_and_one_that_cannot_move_has_no_answer():
    assert str(ask(stump("x", 0), {"x": 1}, {"x": [0, 1]})) == "The row gets good as it is."
    assert ask(stump("x", 0), {"x": 0}, {"x": [0, 1]}, change=[]) is None
    assert ask(evolve(FOLDS, cutoff=tr.Cutoff("good", 2)), [1, 1], DATA, change=[]) is None


@pytest.mark.parametrize("formula", ["x / y", "y / (x - 1)", "x / (x + y)", "abs(x - y) * min(x, 2)"])
@pytest.mark.parametrize("at", [-0.4, 0.1, 0.7])
@pytest.mark.parametrize("own", [-2.5, 6.3])
def test_a_fraction_moves_just_far_enough_through_a_derived_column(formula, at, own):
    model, row = tr.with_derived(stump("d", at), {"d": formula}), {"x": own, "y": 3.0}
    [label] = set(model.classes) - set(tr.predict(model, [row]))
    found = ask(model, row, {"x": [-4.5, 8.5]}, label)
    grid = np.linspace(-4.5, 8.5, 13_001)
    working = grid[tr.predict(model, {"x": grid, "y": np.full(len(grid), 3.0)}) == label]
    if found is None:
        assert not len(working)
        return
    new = found.row["x"]
    assert abs(new - own) == pytest.approx(np.abs(working - own).min(), abs=0.0011)
    assert [
        each == label for each in tr.predict(model, [found.row, row | {"x": math.nextafter(new, own)}])
    ] == [True, False]


def sum_of_two():
    steps = [stump(name, 0, 0.0, 1.0) for name in "xy"]
    return (
        Ensemble(steps, target=STATUS, link="sigmoid", bias=[-1.5]),
        {"x": 0, "y": 0},
        {"x": [0, 1], "y": [0, 1]},
    )


def test_at_the_time_limit_the_best_so_far_is_not_called_the_least(solver_only):
    model, row, data = sum_of_two()
    found = ask(model, row, data, time_limit=0)
    assert (found.row, found.proved) == ({"x": 1, "y": 1}, False)
    assert "not proved" in str(found)
    with pytest.raises(tr.CannotTell, match="Raise time_limit"):
        ask(evolve(model, bias=[-9]), row, data, time_limit=0)


def test_a_large_question_on_folds_is_not_called_proved(solver_only):
    model, row, data = sum_of_two()
    folds = evolve(model, start=None, adds_to=None, bias=[-0.7, -0.7], after_link=[[], []], cutoff=None)
    assert not ask(folds, row, data).proved
    with pytest.raises(tr.CannotTell, match="calibrated"):
        ask(evolve(folds, bias=[-9, -9]), row, data)


def test_a_missing_solver_is_named(solver_only, monkeypatch):
    monkeypatch.setitem(sys.modules, "highspy", None)
    with pytest.raises(tr.TreeRulesError, match=r"treerules\[highs\]"):
        ask(*sum_of_two())


def test_users_text_stays_text_in_a_notebook():
    assert "<b>" not in ask(stump("<b>", 0), [0], {"<b>": [0, 1]})._repr_html_()


RATIO = tr.with_derived(stump("ltv", 0.5), {"ltv": "x / y"})
HOME = Tree(Split(Groups("x", [["a"], ["b"]]), [Leaf("bad"), Leaf("good")]))
WITH_OFFSET = evolve(sum_of_two()[0], offset=Offset("y"))


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (stump("x", 0, 0.5, 1.5), {}, "needs classes"),
        (stump("x", 0), {"label": "fine"}, "Choose from 'bad', 'good'"),
        (stump("x", 0), {"change": ["X"]}, "Did you mean 'x'"),
        (stump("x", 0), {"change": {"x": "up"}}, "Choose from 'increasing'"),
        (stump("x", 0), {"data": {"x": []}}, "data is empty"),
        (stump("x", 0), {"data": {"x": ["a"]}}, "must hold numbers"),
        (stump("x", 0), {"row": {"x": [0, 1]}}, "one row"),
        (stump("x", 0), {"time_limit": -1}, "time_limit"),
        (HOME, {"change": {"x": "increasing"}}, "no order"),
        (RATIO, {"change": ["ltv"]}, "Name its columns instead: 'x', 'y'"),
        (RATIO, {}, "computes 'ltv' from 'x', 'y', which have too many"),
        (WITH_OFFSET, {}, "Leave 'y' out of change"),
    ],
)
def test_bad_input_is_named(model, options, message):
    with pytest.raises(tr.TreeRulesError, match=message):
        ask(model, **{"row": {"x": 0, "y": 1}, "data": {"x": [0.5, 2], "y": [0.5, 2]}, **options})
