"""Ids, gaps in the target and other names, as tables really have them."""

import numpy as np
import pytest

import treerules as tr
from tests.database.training.support import (
    LEARNER,
    TABLE,
    assert_learns_as_in_memory,
    assert_same_tree,
    loaded,
    on_quick_engines,
)
from tests.support.engines import on


def with_ids(n_rows):
    """One real split, an id, and a column of noise with four rows to a level."""
    random = np.random.default_rng(0)
    x = random.integers(0, 20, n_rows)
    return {
        "id": [f"id {at}" for at in range(n_rows)],
        "ticket": [f"t{at}" for at in random.integers(0, n_rows // 4, n_rows)],
        "x": x.tolist(),
        "y": ((x >= 10) ^ (random.random(n_rows) < 0.1)).tolist(),
    }


@on("duckdb")
@pytest.mark.parametrize("weights", [None, "w"])
def test_the_level_penalty_keeps_ids_out(engine, weights):
    table = with_ids(400) | {"w": [0.5, 1, 1, 4.0] * 100}
    table["w"] = list(map(float, table["w"]))
    learner = tr.Cart(max_depth=2, level_penalty=True)
    assert assert_learns_as_in_memory(engine, table, "y", learner, weights=weights).root.test.feature == "x"


@on("duckdb")
def test_without_the_penalty_an_id_wins_with_a_warning(engine):
    with pytest.warns(tr.TreeRulesWarning, match="splits on 'id'.*level_penalty"):
        tr.fit(loaded(engine, with_ids(200)), "y", tr.Cart(max_depth=1, level_penalty=False))


@on("duckdb")
@pytest.mark.filterwarnings("ignore:Column 'id' looks like a row id")
def test_the_default_is_not_misled_by_ids(engine):
    tree = assert_learns_as_in_memory(engine, with_ids(300), "y", None)
    assert (tree.n_leaves, tree.root.test.at) == (2, 9.5)


@on("duckdb")
def test_the_default_leaves_out_an_id_past_the_limit(engine):
    query = "SELECT 'id' || range AS id, range % 7 AS x, x > 2 AS y FROM range(10001)"
    table = tr.SqlTable(engine.connection, query=query)
    with pytest.warns(tr.TreeRulesWarning, match=r"'id' has more than 10,000 .* left out.*ignore=\['id'\]"):
        assert tr.fit(table, "y") == tr.fit(table, "y", ignore=["id"])
    with pytest.raises(tr.TreeRulesError, match="'id' has more than 10,000"):
        tr.fit(table, "y", categorical=["id"])


@on_quick_engines
@pytest.mark.parametrize("answers", [["a", "b"], [0, 1], [0.5, 2.5]], ids=["text", "whole", "amounts"])
def test_rows_without_a_target_can_be_left_out(engine, answers):
    """They alone have the category "lost", and the gap in `x`."""
    table = {"x": [1, 2, 3, 4, None], "kind": [*"pq", None, "q", "lost"], "y": [*sorted(answers * 2), None]}
    with pytest.raises(tr.TreeRulesError, match="drop_missing_target=True"):
        tr.fit(loaded(engine, table), "y", tr.Cart())
    with pytest.warns(tr.TreeRulesWarning, match="1 of 5 rows") as warned:
        tree = assert_learns_as_in_memory(engine, table, "y", tr.Cart(), drop_missing_target=True)
    assert len(warned) == 2
    assert ([each.had_missing for each in tree.features], tree.origin.rows) == ([False, True], 4)


@on("duckdb")
def test_the_origin(engine):
    origin = tr.fit(loaded(engine, TABLE), "label", LEARNER, weights="w").origin
    n_rows = np.count_nonzero(TABLE["w"])
    assert str(origin) == f"Cart(max_depth=3), fitted on {n_rows} rows, weighted by 'w'"


@on_quick_engines
def test_columns_with_other_names(engine):
    tree = tr.fit(TABLE, "label", LEARNER)
    columns = {name: f"the {name}" for name in TABLE}
    table = loaded(engine, {columns[name]: values for name, values in TABLE.items()})
    assert tr.rule_table(tree, table, columns=columns) == tr.rule_table(tree, TABLE)
    assert_same_tree(tr.recount(tree, table, columns=columns), tree)
