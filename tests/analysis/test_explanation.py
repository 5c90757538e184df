import math

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import treerules as tr
from tests.support.grid import FEWER, small_trees, values_of
from treerules.testing import rows


@FEWER
@given(small_trees(), st.data())
def test_changes_are_real_nearest_and_complete(tree, data):
    row = data.draw(rows(tree))
    found = tr.explain(tree, row)
    assert (found.rule.id, found.prediction) == (tr.rule_id(tree, [row])[0], tr.predict(tree, [row])[0])
    for change in found.changes:
        changed = [{**row, change.feature: change.value}]
        assert tr.predict(tree, changed)[0] == change.prediction != found.prediction
        assert tr.rule_id(tree, changed)[0] == change.rule_id
    for feature in tree.features:
        values, now = values_of(feature, tree), row[feature.name]
        answers = tr.predict(tree, [{**row, feature.name: value} for value in values])
        flips = [value for value, answer in zip(values, answers) if answer != found.prediction]
        changes = [change for change in found.changes if change.feature == feature.name]
        if not feature.has_levels and now is not None:
            below = [value for value in flips if value is not None and value < now]
            above = [value for value in flips if value is not None and value > now]
            assert [each.value for each in changes if each.value is not None] == below[-1:] + above[:1]
            flips = [value for value in flips if value is None]
        assert all(any(change.condition.holds(value) for change in changes) for value in flips)


def test_it_prints_the_rows_values_beside_the_conditions(loans):
    found = tr.explain(loans, {"age": 40, "region": "west"})
    assert str(found).splitlines() == [
        "no, by rule 3",
        "  30 < age <= 45                          (age is 40)",
        "  region not in (north, east) or missing  (region is west)",
        "Nearest changes:",
        "  age > 45 or missing gives yes (rule 4)",
        "  region in (north, east) gives yes (rule 2)",
    ]
    assert [change.value for change in found.changes] == [math.nextafter(45, 46), "east"]


def test_a_constant_tree_has_no_changes():
    assert str(tr.explain(tr.Tree(tr.Leaf("a")), {})).splitlines() == [
        "a, by rule 1",
        "No change of one feature gives another answer.",
    ]


def test_ordered_levels_come_nearest_first():
    root = tr.Split(tr.Groups("grade", [("A", "B"), ("C", "D"), ("E",)]), map(tr.Leaf, "xyz"))
    tree = tr.Tree(root, [tr.Feature("grade", "ordered", list("ABCDE"))])
    assert [change.value for change in tr.explain(tree, {"grade": "D"}).changes] == ["E", "B"]


def test_a_row_in_any_form(penguins, penguin_tree):
    frame = penguins[3:4].drop(columns="species")  # nearly all missing
    forms = [frame, frame.iloc[0], next(frame.itertuples()), frame.to_numpy()[0], pl.from_pandas(frame)]
    forms += [frame.to_numpy(), frame.to_numpy().tolist(), frame.to_dict("list"), frame.to_dict("records")]
    forms.append({**frame.to_dict("records")[0], "tags": ["not", "a", "feature"]})
    expected = tr.explain(penguin_tree, frame.to_dict("records")[0])
    assert expected.values["bill_length_mm"] is None
    assert [tr.explain(penguin_tree, form) for form in forms] == [expected] * len(forms)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"age": 20}, "no column 'region'"),
        ({"age": "old", "region": "north"}, "'age' must hold numbers"),
        ({"age": [1, 2], "region": ["a", "b"]}, "one row, but the table has 2"),
        ([20], "2 features in order"),
        (pl.DataFrame({"age": [1, 2], "region": ["a", "b"]}), "one row, but the table has 2"),
        ([{"age": 1, "region": "a"}, {"age": 2, "region": "b"}], "one row, but the table has 2"),
    ],
)
def test_bad_rows(loans, row, message):
    with pytest.raises(tr.TreeRulesError, match=message):
        tr.explain(loans, row)
