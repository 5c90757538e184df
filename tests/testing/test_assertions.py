import contextlib
import sqlite3

import attrs
import pytest

import treerules as tr
from tests.model.samples import BOOSTED, FOREST, SOFTMAX
from tests.support.generated import module_of
from treerules.testing import (
    assert_equivalent,
    assert_exports_agree,
    assert_matches,
    assert_monotone,
    assert_well_formed,
)

BY_COLOUR = tr.Split(tr.Groups("colour", [("red",), ("blue",)]), [tr.Leaf("a"), tr.Leaf("b")])
TREE = tr.Tree(tr.Split(tr.Threshold("x", 0.1, 1), [BY_COLOUR, tr.Leaf("c")]))
AMOUNTS = tr.Tree(tr.Split(tr.Threshold("x", 0), [tr.Leaf(1 / 3), tr.Leaf(0.0)]))


def port(row):
    if row["x"] is None or row["x"] > 0.1:
        return "c"
    return "b" if row["colour"] == "blue" else "a"


def test_an_unreachable_rule_is_ill_formed():
    with pytest.raises(AssertionError, match=r"No row can reach rule 2\. Drop it with simplify"):
        assert_well_formed(tr.replace(TREE, 1, BY_COLOUR))


@pytest.mark.parametrize(
    ("value", "stats"),
    [
        (1, tr.ClassStats([2, 0])),
        (1.5, tr.ValueStats(3, 1.5, 0)),
        (1.5, tr.ValueStats(1, 1.6, 0)),
        (1.5, tr.ValueStats(1, 1.5, 1)),
    ],
)
def test_statistics_that_do_not_add_up_are_ill_formed(value, stats):
    tree = tr.fit({"x": [1, 2], "y": [value, value + 1]}, "y", tr.Cart())
    assert_well_formed(tree)
    with pytest.raises(AssertionError, match=r"split on 'x' above rule 1 has .* recount"):
        assert_well_formed(tr.replace(tree, 1, tr.Leaf(value, stats)))


def test_equivalent():
    assert_equivalent(TREE, attrs.evolve(TREE, target="other name"), on="probability")
    assert_equivalent(AMOUNTS, tr.replace(AMOUNTS, 1, tr.Leaf(0.33)), tolerance=0.01)
    with pytest.raises(
        AssertionError, match=r"colour = blue then b -> a .*\n +for example x = 0, colour = blue"
    ):
        assert_equivalent(TREE, tr.replace(TREE, 2, tr.Leaf("a")))


def test_monotone():
    assert_monotone(TREE, "x", "increasing", label="c")
    assert_monotone(TREE, "x", "decreasing", order=["c", "b", "a"])
    with pytest.raises(
        AssertionError, match=r"'b' is not increasing in 'x'.*\n  x = 0 gives 1 \(rule 2\) but"
    ):
        assert_monotone(TREE, "x", "increasing", label="b")


def test_exports_agree():
    assert_exports_agree(TREE, data={"x": [0.1, None], "colour": ["green", "red"]})
    assert_exports_agree(AMOUNTS, dialect="sqlite")
    stale = tr.to_sql(tr.replace(TREE, 2, tr.Leaf("a")), "sqlite")
    with pytest.raises(
        AssertionError, match=r"(?s)exported prediction differs.*gives 'a', the tree gives 'b'"
    ):
        assert_exports_agree(TREE, dialect="sqlite", sql=stale)


@pytest.mark.parametrize(("spoiled", "subject"), [(2, "rule_id"), (0.75, "probability of 'b'")])
def test_every_output_is_checked(spoiled, subject):
    leaves = [tr.Leaf("a", tr.ClassStats([1, 0])), tr.Leaf("b", tr.ClassStats([1, 3]))]
    tree = tr.Tree(tr.Split(tr.Threshold("x", 0), leaves))
    with contextlib.closing(sqlite3.connect(":memory:")) as connection:
        # A connection that returns one number wrongly.
        connection.row_factory = lambda _, row: (*row[:-1], 99) if row[-1] == spoiled else row
        with pytest.raises(AssertionError, match=f"exported {subject} differs"):
            assert_exports_agree(tree, connection)
        assert_exports_agree(tree, connection, output="prediction")


@pytest.mark.parametrize(
    "faulty",
    [
        lambda row: "c" if row["x"] == 0.1 else port(row),
        lambda row: port({**row, "x": row["x"] and round(row["x"], 9)}),
        lambda row: port({**row, "x": row["x"] or 0}),
        lambda row: port({**row, "colour": "red" if row["colour"] in ("red", None) else "blue"}),
        lambda row: port({**row, "colour": row["colour"] and row["colour"].lower()}),
        lambda row: port({**row, "colour": row["colour"] and row["colour"].rstrip()}),
        lambda row: [port(row)],
    ],
    ids=["< for <=", "rounds", "missing as 0", "unseen", "ignores case", "trims", "wrong shape"],
)
def test_the_usual_faults_of_a_port_are_found(faulty):
    assert_matches(TREE, port)
    with pytest.raises(AssertionError, match=r"the function gives .*; the tree gives '.' by rule \d: x"):
        assert_matches(TREE, faulty)


def test_an_error_in_the_function_names_the_row():
    with pytest.raises(AssertionError, match=r"\{'x': None, .*\n +the function raises TypeError") as failure:
        assert_matches(TREE, lambda row: "c" if row["x"] > 0.1 else port(row))
    assert isinstance(failure.value.__cause__, TypeError)


def test_given_rows_arrive_as_plain_values():
    seen = []
    data = {"colour": ["green", None], "x": [0, float("nan")], "id": [7, 8]}
    assert_matches(TREE, lambda row: seen.append(row) or port(row), data=data)
    assert seen == [{"x": 0, "colour": "green"}, {"x": None, "colour": None}]


def test_amounts_match_within_the_tolerance():
    assert_matches(AMOUNTS, lambda row: 0 if (row["x"] or 0) > 0 else 0.333, tolerance=1e-3)
    assert_matches(TREE, lambda row: {port(row): 0.99}, output="probability", tolerance=0.02)
    for wrong in (0.333, float("nan"), None, "0.3333333333333333"):
        with pytest.raises(AssertionError, match="on 1 of 1 row"):
            assert_matches(AMOUNTS, lambda _, wrong=wrong: wrong, data=[[0]])
    for wrong in ([1, 0], {"a": 1, "z": 0}, "a", 1):
        with pytest.raises(AssertionError, match=r"the tree gives \[1.0, 0.0, 0.0]"):
            assert_matches(TREE, lambda _, wrong=wrong: wrong, data=[[0, "red"]], output="probability")


def test_a_test_that_only_the_port_has_is_found():
    def is_special(x):
        return x is not None and 7 < x <= 7.5

    with pytest.raises(AssertionError, match="the function gives 'a'"):
        assert_matches(TREE, lambda row: "a" if is_special(row["x"]) else port(row))


@pytest.mark.parametrize("model", [BOOSTED, FOREST, SOFTMAX], ids=repr)
def test_ensembles_pass(model):
    module = module_of(model)
    assert_well_formed(model)
    assert_exports_agree(model, dialect="sqlite")
    for output, name in [("prediction", "predict"), ("probability", "predict_proba"), ("raw_score",) * 2]:
        assert_matches(model, module[name], output=output)


def test_ensembles_fail():
    raw_score = module_of(BOOSTED)["raw_score"]
    with pytest.raises(AssertionError, match=r"'amount': 0\.0.*\n +the function gives .*; the model gives"):
        assert_matches(BOOSTED, lambda row: raw_score(row) + (row["amount"] == 0), output="raw_score")
    with pytest.raises(tr.TreeRulesError, match="compare"):
        assert_equivalent(BOOSTED, BOOSTED)


def test_an_ensemble_is_monotone_or_not_or_beyond_telling():
    def step(name, low, high):
        return tr.Split(
            tr.Threshold(name, 0), [tr.Leaf(low), high if isinstance(high, tr.Split) else tr.Leaf(high)]
        )

    rise, fall = (tr.Tree(step("x", 0.0, step("z0", 0.0, height))) for height in (2.0, -1.0))
    others = [tr.Tree(step(f"z{at}", 0.0, 1.0)) for at in range(10)]
    assert_monotone(tr.Ensemble([rise, *others]), "x", "increasing")
    with pytest.raises(AssertionError, match="prediction is not increasing in 'x':\n  x = 0 gives"):
        assert_monotone(tr.Ensemble([fall, *others]), "x", "increasing")
    with pytest.raises(AssertionError, match="Cannot tell"):
        assert_monotone(tr.Ensemble([rise, fall, *others]), "x", "increasing")


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        ("port", {}, "a function of one row"),
        (port, {"output": "label"}, "output cannot"),
        (port, {"data": []}, "empty"),
    ],
)
def test_bad_options(function, options, message):
    with pytest.raises(tr.TreeRulesError, match=message):
        assert_matches(TREE, function, **options)
