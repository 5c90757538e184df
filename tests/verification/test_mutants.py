"""`verify` must notice every fault that changes some answer. A grid of all that matters tells which do."""

import contextlib
import itertools
import math
import sqlite3
import string

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import treerules as tr
from tests.support import shared
from tests.support.sql import spelling_tree, stump
from treerules import probes as boundaries
from treerules import testing

WORDS = ("a", "A", "b", "ab", "é")
CUTS = (0.0, 0.1, 1.0, math.nextafter(1.0, 2), 2.5)
NEAR_CUTS = sorted({math.nextafter(cut, toward) for cut in CUTS for toward in (-math.inf, cut, math.inf)})
TREES = testing.trees(
    features=st.integers(1, 3),
    max_leaves=7,
    stats=False,
    unreachable=st.booleans(),
    classes=st.sampled_from([(0, 1), (0, 1, 2)]),
    kinds=("numeric", "categorical"),
    names=tuple("xyz"),
    text=WORDS,
    numbers=CUTS,
)
GRID = {
    "numeric": [None, -math.inf, math.inf, *NEAR_CUTS],
    "categorical": [None, "other", *WORDS, "B", "Ab", "aB", "AB", "É"],
}


def nodes(node, path=()):
    yield path, node
    for branch, child in enumerate(getattr(node, "children", ())):
        yield from nodes(child, (*path, branch))


def arms(test):
    """A naive spelling of the test: (predicate, branch) pairs, which the default branch follows as ELSE."""
    name = test.feature
    if isinstance(test, tr.Threshold):
        return [(f"{name} IS NULL", test.default), (f"{name} <= {number(test.at)}", 0), ("TRUE", 1)]
    return [
        (f"{name} IS NULL" if value is None else f"{name} = '{value}'", branch)
        for branch, group in enumerate(test.groups)
        for value in group
    ] + [("TRUE", test.default)]


def number(value):
    return f"double('{value!r}')"  # Python reads it, since SQLite may round it wrongly


def written(node, changes, path=()):
    """Nested CASE, with other arms or another answer at the paths in `changes`."""
    if isinstance(node, tr.Leaf):
        return str(changes.get(path, node.value))
    listed = changes.get(path) or arms(node.test)
    chosen = " ".join(f"WHEN {predicate} THEN {branch}" for predicate, branch in listed)
    children = (
        f"WHEN {at} THEN {written(child, changes, (*path, at))}" for at, child in enumerate(node.children)
    )
    return f"CASE CASE {chosen} END {' '.join(children)} END"


def mutants(tree):
    """The kind of each fault, and the changes that make it."""
    leaves = [(path, node.value) for path, node in nodes(tree.root) if isinstance(node, tr.Leaf)]
    for (one, first), (other, second) in itertools.combinations(leaves, 2):
        yield "leaves swapped", {one: second, other: first}
    for path, node in nodes(tree.root):
        if isinstance(node, tr.Split):
            yield from ((kind, {path: faulty}) for kind, faulty in faulty_arms(node.test))


def faulty_arms(test):
    sound = arms(test)

    def edited(old, new):
        return [(predicate.replace(old, new), branch) for predicate, branch in sound]

    present = [arm for arm in sound if "IS NULL" not in arm[0]]
    for branch in range(test.n_branches):  # without its test, NULL lands in whichever branch is the ELSE
        yield "NULL test dropped", [(f"{test.feature} IS NULL", branch), *present]
    if isinstance(test, tr.Threshold):
        yield "< for <=", edited("<=", "<")
        for toward in (-math.inf, math.inf):
            yield "one ulp", edited(number(test.at), number(math.nextafter(test.at, toward)))
    else:
        yield "case-blind", edited(" = ", " COLLATE NOCASE = ")
        for dropped in present[:-1]:
            yield "category dropped", [arm for arm in sound if arm != dropped]


@contextlib.contextmanager
def grid_of(tree):
    with contextlib.closing(sqlite3.connect(":memory:")) as connection:
        connection.create_function("double", 1, float, deterministic=True)
        rows = list(itertools.product(*(GRID[feature.kind] for feature in tree.features)))
        names = [feature.name for feature in tree.features]
        answers = tr.predict(tree, dict(zip(names, zip(*rows)))).tolist()
        connection.execute(f"CREATE TABLE grid (answer, {', '.join(names)})")
        marks = ", ?" * len(names)
        connection.executemany(
            f"INSERT INTO grid VALUES (?{marks})", [(a, *row) for a, row in zip(answers, rows)]
        )
        yield connection


def is_matched(tree, connection, sql):
    """The same mutant as a port."""
    query = (
        f"SELECT {sql} FROM (SELECT {', '.join(f':{each.name} AS {each.name}' for each in tree.features)})"
    )
    try:
        testing.assert_matches(tree, lambda row: connection.execute(query, row).fetchone()[0])
    except AssertionError:
        return False
    return True


@pytest.mark.parametrize("share", [0.12, pytest.param(0.5, marks=pytest.mark.slow)])
@pytest.mark.slow
def test_every_mutant_that_changes_an_answer_is_caught(share, monkeypatch):
    monkeypatch.setattr(boundaries, "scattered_rows", lambda *_: [])  # so that luck plays no part
    caught = set()

    @settings(max_examples=int(settings().max_examples * share))
    @given(TREES)
    def check(tree):
        with grid_of(tree) as connection:
            for kind, changes in [("none", {}), *mutants(tree)]:
                sql = written(tree.root, changes)
                differs = connection.execute(f"SELECT 1 FROM grid WHERE {sql} IS NOT answer").fetchone()
                assert tr.verify(tree, connection, sql=sql).ok == (differs is None), (kind, sql)
                assert is_matched(tree, connection, sql) == (differs is None), (kind, sql)
                caught.update([kind] if differs else [])

    check()
    assert caught == {
        "leaves swapped",
        "NULL test dropped",
        "< for <=",
        "one ulp",
        "case-blind",
        "category dropped",
    }


def test_a_fault_shows_though_only_one_corner_tells_the_branches_apart():
    corner = tr.Leaf("rare")
    for name in string.ascii_lowercase[:12]:
        corner = tr.Split(tr.Threshold(name, 5), [tr.Leaf("usual"), corner])
    tree = tr.Tree(tr.Split(tr.Threshold("x", 1.5), [tr.Leaf("usual"), corner]))
    sql = tr.to_sql(tree, "sqlite").replace("<= 1.5", "< 1.5")

    def port(x, **others):
        is_rare = x is not None and not x < 1.5 and all((value or 0) > 5 for value in others.values())
        return "rare" if is_rare else "usual"

    report = tr.verify(tree, dialect="sqlite", sql=sql)
    assert {(each.row["x"], each.expected, each.actual) for each in report.mismatches} == {
        (1.5, "usual", "rare")
    }
    with pytest.raises(AssertionError, match=r"'x': 1\.5"):
        testing.assert_matches(tree, lambda row: port(**row))


def test_faults_are_caught_on_every_engine(engine):
    x, c = map(engine.quote, "xc")
    numbers, words = stump(tr.Threshold("x", 0.1, 0)), spelling_tree("c", ["a"])
    faults = [
        (numbers, f"CASE WHEN {x} < 0.1e0 OR {x} IS NULL THEN 0 ELSE 1 END", 0.1),
        (
            numbers,
            f"CASE WHEN {x} <= 0.10000000000000002e0 OR {x} IS NULL THEN 0 ELSE 1 END",
            0.10000000000000002,
        ),
        (numbers, f"CASE WHEN {x} <= 0.1e0 THEN 0 ELSE 1 END", None),
        (words, f"CASE WHEN lower({c}) = 'a' THEN 'a' ELSE 'other' END", "A"),
    ]
    for tree, sql, value in faults:
        report = tr.verify(tree, engine.connection, sql=sql)
        assert [value] in [list(each.row.values()) for each in report.mismatches], sql


@pytest.mark.parametrize(
    "extra",
    ["y > 1000", "y < -3", "y IS NULL", "y > 7 AND y <= 8", "c = 'b'", "c = 'new'", "d > '2031-05-06'"],
)
def test_a_test_that_only_the_sql_has_is_caught(extra):
    features = [
        tr.Feature("x"),
        tr.Feature("y"),
        tr.Feature("c", "categorical", ["a", "b"]),
        tr.Feature("d", "date"),
    ]
    tree = tr.Tree(stump(tr.Threshold("x", 1, 1)).root, features)
    sql = f"CASE WHEN x <= 1 THEN 0 WHEN {extra} THEN {{}} ELSE 1 END"
    assert not tr.verify(tree, dialect="sqlite", sql=sql.format(0))
    assert tr.verify(tree, dialect="sqlite", sql=sql.format(1))


def test_the_sql_of_a_larger_tree_fails_for_each_of_its_prunings():
    frame, target = shared.table("penguins")
    full = tr.fit(frame, target, tr.Cart())
    pruned = [tr.prune(full, alpha) for alpha in tr.pruning_path(full)["alpha"]]
    for larger, smaller in [*itertools.pairwise(pruned), (full, pruned[-1])]:
        report = tr.verify(smaller, dialect="sqlite", sql=tr.to_sql(larger, "sqlite"))
        assert report.ok == (not tr.diff(smaller, larger))
