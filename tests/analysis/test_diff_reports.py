import datetime as dt
import itertools
import json
import math
import warnings
from collections import Counter

import pytest
from markdown_it import MarkdownIt

import treerules as tr
from treerules.model.fingerprint import fingerprint


def stump(at, low, high, name="x"):
    return tr.Tree(tr.Split(tr.Threshold(name, at), [tr.Leaf(low), tr.Leaf(high)]))


def test_totals_count_the_rows_that_move_each_way(penguins, penguin_tree):
    other = tr.fit(penguins.drop(columns="flipper_length_mm"), "species", tr.Cart(max_depth=1))
    found = tr.diff(penguin_tree, other, data=penguins)
    moves = zip(tr.predict(penguin_tree, penguins), tr.predict(other, penguins))
    expected = Counter(f"{old} -> {new}" for old, new in moves if old != new)
    totals = found.totals
    assert Counter(dict(zip(totals["change"], totals["support"]))) == expected
    assert (sum(totals["regions"]), sum(totals["share"])) == (len(found), pytest.approx(found.share))
    [(change, rows)] = expected.most_common(1)
    assert f"In all:\n    {change}: {totals['regions'][0]} regions, {rows} rows" in str(found)


def test_values_go_up_or_down_and_probabilities_towards_a_class():
    found = tr.diff(stump(5, 1.5, 2.5), stump(5, 2.5, 1.5), data={"x": [9]})
    assert found.totals == {"change": ["down", "up"], "regions": [1, 1], "support": [1, 0], "share": [1, 0]}
    found = tr.diff(stump(5, "a", "b"), stump(7, "a", "b"), on="probability")
    assert found.totals == {"change": ["towards a"], "regions": [1], "support": [None], "share": [None]}
    assert tr.diff(stump(5, "a", "b"), stump(5, "a", "b")).totals["change"] == []


@pytest.mark.parametrize(
    "text", ["a|b", "`code` *bold*", "<b>&amp;</b> [a](b)", "back\\|slash", "two\nlines"]
)
def test_in_markdown_text_stays_text(text):
    found = tr.diff(stump(5, text, "z", text), stump(7, text, "z", text), data={text: [6, 9]})
    tokens = MarkdownIt().enable("table").parse(found.to_markdown())
    cells = [after.children for token, after in itertools.pairwise(tokens) if token.type == "td_open"]
    assert [cell.type for [cell] in cells].count("code_inline") == 3
    change, *figures, where, same_change, rules, rows, share = (cell.content for [cell] in cells)
    assert str(found[0]) == f"if {where} then {change}  [rule {rules}, {rows}, {share}]"
    assert (figures, same_change) == (["1 region", "1 row", "50%"], change)


def test_markdown_says_what_it_leaves_out():
    wide = tr.Tree(tr.Split(tr.Groups("x", [[level] for level in range(69)]), [tr.Leaf(1)] * 69))
    assert tr.diff(wide, tr.Tree(tr.Leaf(0))).to_markdown().endswith("\nAnd 9 more regions.\n")
    assert tr.diff(stump(1, 0, 1), stump(1, 0, 1)).to_markdown().startswith("**The trees agree in prediction")


@pytest.mark.parametrize(
    ("cuts", "example"), [((5, 7), 7), ((dt.date(2024, 1, 1), dt.date(2024, 1, 2)), "2024-01-02")]
)
def test_json_has_every_region(cuts, example):
    a, b = (stump(at, "a", "b") for at in cuts)
    document = json.loads(tr.diff(a, b, on="probability").to_json())
    [region] = document["regions"]
    assert document["fingerprints"] == [fingerprint(a), fingerprint(b)]
    assert document["totals"] == [{"change": "towards a", "regions": 1, "support": None, "share": None}]
    assert (region["example"], region["answers"]) == ({"x": example}, [{"a": 0, "b": 1}, {"a": 1, "b": 0}])


def test_an_infinite_example_is_text_in_json():
    [region] = json.loads(tr.diff(stump(-math.inf, "a", "b"), tr.Tree(tr.Leaf("b"))).to_json())["regions"]
    assert region["example"] == {"x": "-inf"}


def test_a_file_is_read_once(tmp_path):
    (tmp_path / "rows.csv").write_text("x\nYES\n")
    a, b = (
        tr.Tree(tr.Split(tr.Groups("x", [["yes"], ["no"]]), map(tr.Leaf, labels))) for labels in ("ab", "ba")
    )
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert tr.diff(a, b, data=tmp_path / "rows.csv").share == 1
    assert len(caught) == 1
