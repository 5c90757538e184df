from xml.etree import ElementTree

import pytest

import treerules as tr
from tests.model.samples import FOREST
from treerules.export.text import ensemble_html
from treerules.model.ensemble import Ensemble

AWKWARD = "<script>&amp;$x$"
TREE = tr.Tree(tr.Split(tr.Groups(AWKWARD, [[AWKWARD], ["z"]]), map(tr.Leaf, [AWKWARD, "z"])), target=AWKWARD)
OTHER = tr.replace(TREE, 1, tr.Leaf("z"))
ROW = {AWKWARD: AWKWARD}


def cells(html):
    return [[cell.text or "" for cell in row] for row in ElementTree.fromstring(html).iter("tr")]


@pytest.mark.parametrize(
    "show",
    [
        TREE._repr_html_,
        tr.rules(TREE)._repr_html_,
        tr.rules(TREE)[0]._repr_html_,
        tr.diff(TREE, OTHER, data=[ROW])._repr_html_,
        tr.explain(TREE, ROW)._repr_html_,
        tr.explain(Ensemble([TREE]), ROW)._repr_html_,
        lambda: ensemble_html(Ensemble([TREE])),
    ],
)
def test_text_stays_text_and_nothing_runs(show):
    page = ElementTree.fromstring(show())
    assert {each.tag for each in page.iter()} <= {
        "div",
        "strong",
        "p",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
    }
    assert any(AWKWARD in cell for row in cells(show()) for cell in row)
    assert "tex2jax_ignore" in page.get("class")


def test_a_tree_shows_a_row_for_each_branch():
    rows = cells(FOREST.trees[0]._repr_html_())
    assert [row[1] for row in rows] == ["then", "bad", "good"]
    assert rows[1][0].endswith("income <= 100 or missing")


def test_what_is_large_is_cut_and_says_so(chain):
    rows = cells(chain._repr_html_())
    assert (len(rows), rows[-1][2]) == (61, "1470 leaves hidden: rules 31 to 1500")
    assert "and 1,440 more" in tr.rules(chain)._repr_html_()
