"""Bit masks, the level-by-level router and the plain walk all give what the nodes say."""

import datetime as dt
import math
import random

import numpy as np
import pytest

import treerules as tr
from treerules import Ensemble, Feature, Groups, Leaf, Split, Target, Threshold, Tree, raw_score
from treerules.scoring import sums, workers

NOON = dt.datetime(9000, 1, 1, 12)  # where float64 cannot count microseconds
VALUES = {
    Feature("x"): [-math.inf, -1.5, -0.0, 0.1, 0.1 + 2**-56, 3, 2.0**53, math.inf],
    Feature("z", zero_as_missing=True): [-1.0, -1e-36, 0, 1e-34, 2.0],
    Feature("day", "date"): [dt.date(2024, 2, day) for day in (1, 2, 29)],
    Feature("seen", "timestamp"): [NOON + dt.timedelta(microseconds=step) for step in range(4)],
    Feature("town", "categorical", list("abcdef")): list("abcdefg"),
    Feature("code", "ordered", [5, 1, 3]): [1, 3, 5, 7],
    Feature("flag", "categorical", [False, True]): [False, True],
}
FEATURES, CLASSES = tuple(VALUES), Target("y", classes=["a", "b", "c"])


def random_tree(draw, n_leaves, leaf, target):
    nodes = [leaf() for _ in range(n_leaves)]
    while len(nodes) > 1:
        feature = draw.choice(FEATURES)
        count = draw.randint(2, min(3, len(nodes))) if feature.has_levels else 2
        if feature.has_levels:
            sides = {level: draw.randrange(count + 1) for level in [*feature.levels, None]}
            groups = [[level for level in sides if sides[level] == side] for side in range(count)]
            test = Groups(feature.name, groups, draw.randrange(count))
        else:
            test = Threshold(feature.name, draw.choice([*VALUES[feature], math.inf]), draw.randrange(2))
        nodes.append(Split(test, [nodes.pop(draw.randrange(len(nodes))) for _ in range(count)]))
    return Tree(nodes[0], FEATURES, target)


def random_rows(draw, count, features=FEATURES):
    return [
        {each.name: draw.choice([*VALUES[each], None]) if each in features else None for each in FEATURES}
        for _ in range(count)
    ]


def reached(tree, row):
    node = tree.root
    while isinstance(node, Split):
        test, value = node.test, row[node.test.feature]
        if test.feature == "z" and value is not None and abs(value) < 1e-35:
            value = None
        if isinstance(test, Groups):
            branch = next((at for at, group in enumerate(test.groups) if value in group), test.default)
        else:
            branch = test.default if value is None else test.at != math.inf and value > test.at
        node = node.children[branch]
    return node


def in_every_way(function, model, rows):
    """As one table; a row at a time, as it is and as columns; and with few rows together."""
    yield function(model, rows)
    yield np.concatenate([function(model, [row]) for row in rows])
    yield np.concatenate([function(model, {name: [row[name]] for name in row}) for row in rows])
    yield np.concatenate([function(model, rows[start : start + 5]) for start in range(0, len(rows), 5)])


@pytest.mark.parametrize("precision", ["float64", "float32"])
@pytest.mark.parametrize("sizes", [[1, 8], [9, 16], [32, 2], [33, 64], [65, 5, 300, 256, 20], [1]], ids=str)
def test_boosted_sums_have_the_bits_of_a_plain_loop(sizes, precision, monkeypatch):
    monkeypatch.setattr(sums, "_TREES_PER_STAGE", 3)
    monkeypatch.setattr(sums, "_MOST_MASKED_LEAVES", 260)
    monkeypatch.setattr(sums, "_BLOCK_ROWS", 70)
    draw, number = random.Random(str(sizes)), np.dtype(precision).type

    def leaf():
        return Leaf(number(draw.gauss(0, 1) * 10 ** draw.randint(-3, 3)))

    trees = [random_tree(draw, sizes[at % len(sizes)], leaf, Target("y", "regression")) for at in range(14)]
    adds_to, start = [draw.randrange(2) for _ in trees], [0.5, -0.25, -0.0]
    model = Ensemble(
        trees, FEATURES, CLASSES, start=start, adds_to=adds_to, precision=precision, link="softmax"
    )
    rows = random_rows(draw, 60) + random_rows(draw, 20, FEATURES[:2] + FEATURES[4:])
    expected = np.array([start] * len(rows), precision)
    for scores, row in zip(expected, rows):
        for tree, score in zip(trees, adds_to):
            scores[score] += number(reached(tree, row).value)
    for found in in_every_way(raw_score, model, rows):
        assert found.tobytes() == expected.astype(np.float64).tobytes()


def test_threads_change_no_bit(monkeypatch):
    monkeypatch.setattr(sums, "_BLOCK_ROWS", 64)
    monkeypatch.setattr(workers, "_FEWEST_VALUES", 0)
    draw, target = random.Random(0), Target("y", "regression")
    trees = [random_tree(draw, 20, lambda: Leaf(draw.random()), target) for _ in range(5)]
    rows = random_rows(draw, 500)
    expected = np.array([[reached(tree, row).value for tree in trees] for row in rows]).cumsum(1)[:, -1]
    for threads in (1, 3, None):
        assert tr.predict(Ensemble(trees), rows, threads=threads).tolist() == expected.tolist()
    with pytest.raises(tr.TreeRulesError, match="threads"):
        tr.predict(trees[0], rows[:1], threads=0)


def test_a_forest_adds_its_probabilities_in_order():
    draw = random.Random(0)

    def leaf():
        shares = np.array([draw.random() for _ in range(3)])
        return Leaf("a", probabilities=shares / shares.sum())

    trees = [random_tree(draw, size, leaf, CLASSES) for size in [3, 70, 400, 1] * 4]
    rows = random_rows(draw, 40)
    expected = [sum(np.array(reached(tree, row).probabilities) for tree in trees) / 16 for row in rows]
    for found in in_every_way(tr.predict_proba, Ensemble(trees, divisor=16), rows):
        assert found.tolist() == np.array(expected).tolist()


@pytest.mark.parametrize("n_leaves", [1, 2, 40, 2000])
def test_a_tree_answers_alike_for_few_rows_and_many(n_leaves):
    draw = random.Random(n_leaves)
    tree = random_tree(draw, n_leaves, lambda: Leaf(draw.random()), Target("y", "regression"))
    rows = random_rows(draw, 100) + random_rows(draw, 100, FEATURES[:2] + FEATURES[4:])
    for found in in_every_way(tr.predict, tree, rows):
        assert found.tolist() == [reached(tree, row).value for row in rows]


@pytest.mark.parametrize("count", [1, 100])
@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ([2**53 + 1, "a"], "low"),
        ([math.nan, "a"], "high"),
        ([True, None], "low"),
        ([0.0, "unseen"], "high"),
        (["1", "a"], "must hold numbers"),
        ([10**400, "a"], "too large"),
        ([1e300, 5], "must hold text"),
        ([1.0], "must have the tree's 2 features"),
        ({"x": 1e300}, "no column 'town'"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_one_row_is_read_and_refused_as_many_are(row, expected, count):
    by_town = Split(Groups("town", [["a", None], []], 1), [Leaf("low"), Leaf("high")])
    tree = Tree(Split(Threshold("x", 2**53, 1), [by_town, Leaf("high")]))
    if expected in tree.classes:
        assert tr.predict(tree, [row] * count).tolist() == [expected] * count
    else:
        with pytest.raises(tr.TreeRulesError, match=expected):
            tr.predict(tree, [row] * count)


@pytest.mark.parametrize("count", [1, 100])
def test_float32_values_compare_as_float64(count):
    tree = Tree(Split(Threshold("x", 0.1), [Leaf(0.5), Leaf(1.5)]))
    for model in (tree, Ensemble([tree])):
        assert tr.predict(model, np.full((count, 1), 0.1, np.float32)).tolist() == [1.5] * count


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x[:, :3].copy(),
        lambda x: np.asfortranarray(x[:, :3]),
        lambda x: x[5::2, 1::2],
        lambda x: x[::-1, 3:],
        lambda x: x[:, 4:1:-1],
        lambda x: x[:, :3].astype(np.float32),
        lambda x: np.broadcast_to(x[0, :3], (20, 3)),
        lambda x: np.nan_to_num(x[:, :3]).view(np.int64),
    ],
)
def test_any_layout_of_an_array_gives_the_same_answers(view):
    x = np.random.default_rng(0).standard_normal((17_000, 6))
    x[::7, 2] = np.nan
    tree = tr.fit(x[:300, :3], x[:300, 5], tr.Cart())
    columns = {f"x{at}": values.copy() for at, values in enumerate(view(x).T)}
    assert tree.depth > 12
    assert (tr.predict(tree, view(x)) == tr.predict(tree, columns)).all()
    assert tr.predict(tree, view(x))[-3:].tolist() == tr.predict(tree, view(x)[-3:]).tolist()
