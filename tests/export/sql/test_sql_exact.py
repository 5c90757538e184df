"""The same trees on every engine, against the model's own answers."""

import functools
import math
import random
import struct
import sys
import warnings

import pytest

import treerules as tr
from tests.support import shared
from tests.support.engines import EVERY, WITH_BIGQUERY, on
from tests.support.sql import (
    HOSTILE,
    answers,
    assert_exact,
    balanced,
    chain,
    for_hostile_trees,
    held,
    loaded,
    select,
    spelling_tree,
)


@functools.cache
def fitted(name, learner):
    frame, target = shared.table(name)
    with warnings.catch_warnings(action="ignore", category=tr.TreeRulesWarning):
        return tr.fit(frame, target, learner), frame


QUICK = ("penguins", "titanic", "boston")
TABLES = [pytest.param(name, marks=[pytest.mark.slow] * (name not in QUICK)) for name in shared.TABLES]


@on(*(name for name in EVERY if name not in ("spark", "trino")))
@pytest.mark.parametrize("name", TABLES)
def test_unpruned_trees_of_real_tables(engine, name):
    assert_unpruned_tree_is_exact(engine, name)


@on("spark", "trino")
@pytest.mark.parametrize("name", ["penguins", "titanic", "credit_data", "mushroom", "ames"])
def test_unpruned_trees_on_engines_that_plan_slowly(engine, name):
    assert_unpruned_tree_is_exact(engine, name)


def assert_unpruned_tree_is_exact(engine, name):
    tree, frame = fitted(name, tr.Cart())
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        sql = tr.to_sql(tree, engine.name)
    cures = [str(warning.message).partition(", or ")[2].rstrip(".") for warning in caught]
    with engine.configured(*cures):
        assert select(engine, loaded(engine, tree, frame), sql) == [tr.predict(tree, frame).tolist()]


@on("sqlite", "duckdb")
@pytest.mark.parametrize("name", TABLES)
def test_default_trees_of_real_tables(engine, name):
    tree, frame = fitted(name, None)
    assert_exact(engine, [tree], frame)


@pytest.mark.parametrize(
    ("name", "learners"),
    [
        ("vote", (tr.Id3(), tr.C45())),
        pytest.param("credit_data", (tr.C45(),), marks=pytest.mark.slow),
        ("weather_nominal", (tr.Id3(), tr.C45())),
        ("penguins", (tr.C45(prune=False),)),
    ],
)
@on(*WITH_BIGQUERY)
def test_multiway_trees(engine, name, learners):
    trees, frames = zip(*(fitted(name, learner) for learner in learners))
    assert_exact(engine, trees, frames[0])


@on(*WITH_BIGQUERY)
@pytest.mark.slow
def test_generated_trees(engine):
    for_hostile_trees(engine, lambda tree, rows: assert_exact(engine, [tree], rows))


@on(*WITH_BIGQUERY)
def test_text_stays_inside_its_quotes(engine):
    """Each word is the name of a column if it may be, a category in it and a label."""
    node, names = tr.Leaf("none"), [word if engine.allows(word) else "plain" for word in HOSTILE]
    for name, word in zip(names, HOSTILE):
        node = tr.Split(tr.Groups(name, [[word], []], 1), [tr.Leaf(word), node])
    rows = [dict.fromkeys(names, word) for word in (*HOSTILE, "", "x")]
    assert answers(engine, tr.Tree(node), rows) == [*HOSTILE, "none", "none"]


@on(*WITH_BIGQUERY)
def test_look_alikes_are_told_apart(engine):
    words = [
        "a",
        "A",
        "á",
        "a\u0301",
        "a ",
        " a",
        "",
        " ",
        "ss",
        "ß",
        "😀",
        "😁",
        "a\t",
        "1",
        "1.0",
        "\u200b",
    ]
    words += ["a\0", "a\0b"] * (engine.name != "postgres")
    found = answers(engine, spelling_tree("c", words), {"c": [*words, "a  ", "Á", "😂", "01", None]})
    assert found == [*words, *["other"] * 5]


@on(*WITH_BIGQUERY)
def test_a_category_of_many_lines(engine):
    poem = "a\n" * 1500
    assert answers(engine, spelling_tree("c", [poem]), {"c": [poem, poem[:-1]]}) == [poem, "other"]


@on(*WITH_BIGQUERY)
def test_every_threshold_is_read_to_the_last_bit(engine):
    draw = random.Random(0)
    patterns = (struct.unpack("d", draw.randbytes(8))[0] for _ in range(100))
    ordinary = (round(draw.uniform(0, 100), draw.randrange(1, 17)) for _ in range(100))
    # Some versions of SQLite misread the first two.
    awkward = [13.549817, 59.37134, 0.1 + 0.2, 0.0, 5e-324, sys.float_info.min, 2.0**53, 2.0**63, 1e22, 1e23]
    awkward.append(2.82879384806159e17)  # which Java 17 prints as a larger decimal
    extremes = [-math.inf, -sys.float_info.max, sys.float_info.max]
    cuts = sorted({*filter(math.isfinite, patterns), *ordinary, *awkward, *extremes})
    values = [math.nextafter(cut, toward) for cut in cuts for toward in (-math.inf, cut, math.inf)]
    rows = held(engine, [{"x": value} for value in (*values, -0.0)])
    tree = chain("x", cuts)
    assert answers(engine, tree, rows) == tr.predict(tree, rows).tolist()


@on(*WITH_BIGQUERY)
def test_leaf_values_come_back_as_the_same_floats(engine):
    values = [0.1, 13.549817, 1 / 3, -2.0, 1e30, 5e-324, sys.float_info.max]
    node = tr.Leaf(0.0)
    for position, value in enumerate(values):
        node = tr.Split(tr.Threshold("x", position - 0.5), [node, tr.Leaf(value)])
    found = answers(engine, tr.Tree(node), {"x": range(len(values))})
    assert [(type(each), each) for each in found] == [(float, each) for each in values]


@pytest.mark.parametrize("default", [0, 1])
@on(*WITH_BIGQUERY)
def test_a_chain_of_depth_500(engine, default):
    tree = chain("x", range(500), default)
    assert tree.depth == 500
    found = answers(engine, tree, {"x": [*range(501), None]})
    assert found == [*range(501), 500 * default]


@pytest.mark.slow
@on("sqlite", "duckdb", "postgres", "mysql")
def test_a_learned_chain_of_depth_1499(engine):
    data = {"x": list(range(1500)), "y": [x % 2 for x in range(1500)]}
    assert answers(engine, tr.fit(data, "y", tr.Cart()), data) == data["y"]


@pytest.mark.slow
@on("trino")
def test_a_tree_too_large_for_one_java_method(engine):
    data = {"x": [*range(0, 2**10, 7), None]}
    assert answers(engine, balanced(10), data) == tr.predict(balanced(10), data).tolist()


@pytest.mark.slow
@on("sqlite")
def test_a_tree_that_would_overflow_sqlites_parser(engine):
    tree = balanced(14)
    data = {"x": [*range(0, 2**14, 37), 2**14 - 1, None]}
    table, sql = loaded(engine, tree, data), tr.to_sql(tree, "sqlite")
    found = engine.run(
        f"WITH scored AS (SELECT n_, {sql} AS y FROM {table}) SELECT y FROM scored ORDER BY n_"
    )
    assert [answer for [answer] in found] == tr.predict(tree, data).tolist()


NUMBERS = [1, 2, 8, 9, None, None]


@pytest.mark.parametrize(
    ("values", "labels", "asked", "expected"),
    [
        pytest.param(NUMBERS, "aabbaa", [None, 9], "ab", id="missing goes left"),
        pytest.param(NUMBERS, "aabbbb", [None, 1], "ba", id="missing goes right"),
        pytest.param([1, 2, 3, None, None], "aaabb", [1e30, None], "ab", id="only missingness"),
        pytest.param(["red"] * 3 + ["blue"] * 2, "aaabb", ["green", "blue"], "ab", id="unseen"),
        pytest.param([0.001, 0.002, 0.003], "aba", [0.001, 0.002, 0.003], "aba", id="small"),
        pytest.param([1, 2, 3], [30, 10, 20], [1, 2, 3], [30, 10, 20], id="whole labels"),
        pytest.param([1, 2], [True, False], [1, 2], [True, False], id="boolean labels"),
        pytest.param([1, 2], "aa", [1, None], "aa", id="one label"),
        pytest.param([1700000001, 1700000002], "ab", [1700000001, 1700000002], "ab", id="beyond float32"),
    ],
)
@on(*WITH_BIGQUERY)
def test_small_cases(engine, values, labels, asked, expected):
    tree = tr.fit({"x": values, "y": list(labels)}, "y", tr.Cart())
    assert answers(engine, tree, {"x": asked}) == list(expected)


def test_awkward_names_and_categories_as_learned(engine):
    words = ["x, y", "it's", 'say "hi"', "é", "a", "A", "a ", ""]
    data = {
        "order": words[:3] + [None] * 5,
        "class": [None] * 3 + words[3:5] + [None] * 3,
        "a:b,c": [None] * 5 + words[5:],
    }
    tree = tr.fit({**data, "y": words}, "y", tr.Cart())
    assert answers(engine, tree, data) == words


def test_columns_named_like_literals_do_not_replace_them(engine):
    names = ["true", "false", "null", "inf", "nan", "date", "timestamp", "e0"]
    flag = tr.Split(tr.Groups("b", [[False], [True]]), [tr.Leaf(False), tr.Leaf(True)])
    table = engine.load({"n_": [0, 1], "b": [False, True], **dict.fromkeys(names, (7.0, 7.0))})
    assert select(engine, table, tr.to_sql(tr.Tree(flag), engine.name)) == [[False, True]]


def test_an_absent_column_is_an_error(engine):
    """In double quotes, SQLite and MySQL would read the name as text."""
    with pytest.raises(Exception, match="income"):
        select(engine, engine.load({"n_": [0]}), tr.to_sql(chain("income", [1]), engine.name))
