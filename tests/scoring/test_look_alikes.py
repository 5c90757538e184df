"""Text that is nearly a known category earns one warning, however the rows are given."""

import pandas as pd
import polars as pl
import pytest

import treerules as tr
from treerules import Ensemble, Groups, Leaf, Split, Tree

TREE = Tree(Split(Groups("paid", [["yes"], ["no"]], 1), [Leaf(1.5), Leaf(2.5)]), target="y")
ROWS = {"paid": ["yes", "YES", "maybe", "No "], "y": [1.0, 2.0, 3.0, 4.0]}


@pytest.mark.parametrize(
    "use", [tr.predict, tr.score, tr.rule_id, lambda tree, rows: tr.predict(Ensemble([tree]), rows)]
)
@pytest.mark.parametrize(
    "form", [dict, pd.DataFrame, pl.DataFrame, lambda rows: pl.DataFrame(rows).to_dicts()]
)
def test_a_look_alike_is_named_once(use, form):
    with pytest.warns(tr.TreeRulesWarning, match=r"'paid' has '(YES|No )' in row [13].*'(yes|no)'") as caught:
        use(TREE, form(ROWS))
    assert [each.filename for each in caught] == [__file__]


def test_it_stays_an_unseen_category():
    with pytest.warns(tr.TreeRulesWarning, match="'YES' in row 0"):
        assert tr.predict(TREE, [{"paid": "YES"}]).tolist() == [2.5]
    assert tr.predict(TREE, [{"paid": "maybe"}]).tolist() == [2.5]


def test_a_file_warns_once_too(tmp_path):
    pd.DataFrame(ROWS)[:2].to_csv(tmp_path / "rows.csv", index=False)
    with pytest.warns(tr.TreeRulesWarning, match="'YES'") as caught:
        tr.score(TREE, tmp_path / "rows.csv")
    assert len(caught) == 1
