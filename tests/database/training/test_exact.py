"""With a bin for each value, a database gives the tree that memory gives."""

import datetime as dt
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import treerules as tr
from tests.database.training.support import (
    TARGETS,
    assert_learns_as_in_memory,
    customers,
    everywhere,
    for_target,
    mostly_slow,
    on_quick_engines,
)
from tests.support import shared
from tests.support.engines import on
from treerules import testing
from treerules.database.training import cells

CARTS = st.builds(
    tr.Cart,
    max_depth=st.none() | st.integers(1, 4),
    min_samples_split=st.integers(2, 4),
    min_samples_leaf=st.integers(1, 2),
    max_leaf_nodes=st.none() | st.integers(2, 6),
)


@pytest.mark.slow
@on("duckdb")
@given(testing.tables(n_rows=st.integers(1, 25)), CARTS, st.data())
def test_cart_on_any_table(engine, table, learner, data):
    weights = st.lists(
        st.sampled_from([1.0, 0.0, 0.1, 3.0]), min_size=(n := len(table["target"])), max_size=n
    )
    options = {}
    if data.draw(st.booleans()):
        table["row weight"], options = data.draw(weights.filter(any)), {"weights": "row weight"}
    assert_learns_as_in_memory(engine, table, "target", learner, **options)


@on_quick_engines
@settings(max_examples=settings().max_examples // 5)
@given(
    testing.tables(task="classification", n_rows=st.integers(1, 25)), st.sampled_from([tr.Id3(), tr.Cart()])
)
def test_classes_of_any_table(engine, table, learner):
    assert_learns_as_in_memory(engine, table, "target", learner)


@everywhere
@pytest.mark.parametrize(
    ("name", "learner"),
    mostly_slow(
        [
            ("penguins", tr.Cart(max_depth=4)),
            ("credit_data", tr.Cart(max_depth=4, criterion="entropy", max_bins=None)),
            ("hitters", tr.Cart(max_depth=3, max_bins=300)),
            ("vote", tr.Id3(max_depth=3)),
        ],
        0,
        3,
    ),
)
def test_real_tables(engine, name, learner):
    frame, target = shared.table(name)
    if name == "hitters":  # it has no gaps of its own
        frame.loc[::7, "CHits"] = frame.loc[::5, "League"] = None
    assert assert_learns_as_in_memory(engine, frame, target, learner).depth >= 3


@pytest.mark.slow
@on("duckdb")
@pytest.mark.parametrize("name", ["titanic", "mushroom", "adult", "wage"])
def test_more_real_tables(engine, name):
    assert_learns_as_in_memory(engine, *shared.table(name), tr.Cart(max_depth=5, max_bins=None))


@on("duckdb", "postgres", "spark", "sqlite")
@pytest.mark.parametrize("target", TARGETS)
def test_weights(engine, target):
    table = for_target(target, customers(400))
    assert_learns_as_in_memory(engine, table, target, tr.Cart(max_depth=3), weights="w")


@on("duckdb")
@pytest.mark.parametrize("weights", mostly_slow([None, "w"], 1))
@pytest.mark.parametrize(
    "limits",
    mostly_slow(
        [
            {"min_samples_split": 0.2},
            {"min_samples_leaf": 0.05},
            {"min_weight_fraction_leaf": 0.1},
            {"max_leaf_nodes": 9},
            {"min_impurity_decrease": 0.01},
            {"ccp_alpha": 0.01, "max_depth": 4},
        ],
        3,
    ),
    ids=lambda limits: next(iter(limits)),
)
def test_size_limits(engine, limits, weights):
    for target in TARGETS:
        table = for_target(target, customers(300))
        tree = assert_learns_as_in_memory(engine, table, target, tr.Cart(**limits), weights=weights)
        assert 3 < tree.n_leaves < 30


@on("duckdb")
@pytest.mark.parametrize(
    "class_weight", mostly_slow(["balanced", {"low": 5, "high": 0.5}, {"middle": 0}], 0), ids=str
)
def test_class_weights(engine, class_weight):
    learner = tr.Cart(max_depth=4, class_weight=class_weight)
    assert_learns_as_in_memory(engine, for_target("label", customers(300)), "label", learner)


@on("duckdb")
@pytest.mark.parametrize("learner", [tr.Cart(max_depth=4), tr.Id3(max_depth=3)], ids=["cart", "id3"])
def test_options_that_say_how_to_read_columns(engine, learner):
    options = {"ignore": ["amount", "debt"], "categorical": ["age"], "ordered": {"region": list("WSXNEC")}}
    assert_learns_as_in_memory(engine, customers(300), "label", learner, **options)


@on("duckdb")
@pytest.mark.parametrize("task", [None, "classification", "regression"])
@pytest.mark.parametrize("target", mostly_slow(["age", "member", "w"], 0))
def test_the_task(engine, target, task):
    assert_learns_as_in_memory(engine, customers(100), target, tr.Cart(max_depth=2), task=task)


@everywhere
def test_awkward_names_and_values(engine):
    texts = [
        "x, y",
        "it's",
        'say "hi"',
        "é",
        "a",
        "A",
        "a ",
        "",
        "${x}",
        "{0}",
        "50%",
        "dir\\new",
        "a\nb",
        None,
    ]
    numbers = [-math.inf, -0.0, 0.0, 5e-324, 1.0000000000000002, 1.0000000000000004, math.inf, math.nan]
    days = [dt.date(1960, 1, 1), dt.date(2024, 2, 29), None]
    moments = [dt.datetime(2024, 1, 1), dt.datetime(2024, 1, 1, 0, 0, 0, 1), dt.datetime(1901, 5, 5, 5), None]
    pools = {"order": texts, 'a:b,"c`': numbers, "node": days, "{v0} %s": moments, "w": [None]}
    rows = [dict.fromkeys(pools) | {name: value} for name, pool in pools.items() for value in pool]
    rows = [row | {"label": texts[at % 13]} for at, row in enumerate(rows)]
    assert_learns_as_in_memory(
        engine, rows, "label", tr.Cart(max_depth=2 if engine.name == "spark" else None)
    )


@on_quick_engines
@pytest.mark.parametrize(
    "table",
    [
        {"x": [1, 2, 3, 4], "y": [1e9, 1e9, 1e9 + 1.5, 1e9 + 1.5]},
        {"x": [1, 2, 3, 4, 5, 6], "y": [1e15, -1e15, 1e-3, 2e-3, 5e-3, 7e-3]},
        {"x": [None, None, 1, 2, 8, 9], "y": [1, 3, 2, 2, 10, 12.5][::-1]},
        {"x": [1, 2, 3, None, None], "y": list("aaabb")},
        {"x": [None, None], "y": list("ab")},
        {"x": [1], "y": ["a"]},
        {"same": [1] * 4, "p": [True, True, False, False], "q": [True, False] * 2, "y": list("abba")},
        {"x": [f"level {at // 2}" for at in range(120)], "y": [at // 2 % 3 for at in range(120)]},
        {"x": list(range(40)), "y": [at % 2 for at in range(40)]},
    ],
    ids=["offset", "scales", "gaps", "is missing", "no values", "one row", "parity", "levels", "chain"],
)
def test_tables_that_break_other_learners(engine, table):
    is_amount = any(isinstance(value, float) for value in table["y"])
    table = table | {"y": list(map(float, table["y"]))} if is_amount else table
    assert_learns_as_in_memory(engine, table, "y", tr.Cart())


@on_quick_engines
@pytest.mark.parametrize("target", TARGETS)
def test_a_level_too_large_for_one_answer(engine, target, monkeypatch):
    monkeypatch.setattr(cells, "ROWS_PER_QUERY", 200)
    monkeypatch.setattr(cells, "_SUMS_PER_HISTOGRAM", 200)
    assert_learns_as_in_memory(engine, for_target(target, customers(500)), target, tr.Cart(max_depth=4))
