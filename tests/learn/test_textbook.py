"""Figures that textbooks and other tools have published."""

import itertools
import sqlite3

import numpy as np
import pytest
from sklearn.model_selection import train_test_split

import treerules as tr
from tests.support.generated import module_of
from tests.support.shared import REGRESSION, reference, table


def test_activity():
    data, target = table("activity")
    labels, names = data.pop(target).tolist(), list(data.columns)
    rows = data.to_numpy().tolist()
    gains = tr.split_table(rows, labels, tr.Id3(), feature_names=names)["gain"]
    tree = tr.fit(rows, labels, tr.Id3(), feature_names=names)
    assert round(tr.entropy(labels), 4) == 0.9799
    assert [round(gain, 4) for gain in gains[2:]] == [0.0718, 0.0718]
    assert tree.root.test.feature == "湿度"
    assert tr.predict(tree, [[1, 1, 1, 0]]).tolist() == ["yes"]


def test_watermelon_gains():
    data, target = table("watermelon_2")
    gains = {name: round(tr.information_gain(data[name], data[target]), 3) for name in data.columns[1:-1]}
    assert round(tr.entropy(data[target]), 3) == 0.998
    assert gains == {"色泽": 0.108, "根蒂": 0.143, "敲声": 0.141, "纹理": 0.381, "脐部": 0.289, "触感": 0.006}


def test_gain_picks_the_row_number_and_gain_ratio_does_not():
    data, target = table("watermelon_2")
    assert round(tr.information_gain(data["编号"], data[target]), 3) == 0.998
    assert [round(tr.gain_ratio(data[name], data[target]), 3) for name in ("纹理", "编号")] == [0.263, 0.244]
    for learner, root in [(tr.Id3(), "编号"), (tr.C45(), "纹理"), (tr.C45(min_samples_leaf=1), "纹理")]:
        assert tr.best_split(data, target, learner, categorical=["编号"]).feature == root


@pytest.mark.parametrize(
    "name", ["watermelon_2", "watermelon_2_alpha", "watermelon_3", "weather_nominal", "weather_numeric"]
)
def test_textbook_gains_and_thresholds(name):
    expected = reference("textbook_gains.json")[name]
    data, target = table(name)
    for feature, gain in expected["gain"].items():
        # ID3 would take the weather's few whole numbers for categories, so CART with entropy cuts them.
        learner = tr.Cart(criterion="entropy") if data[feature].dtype.kind == "i" else tr.Id3()
        splits = tr.split_table(data[[feature]], data[target], learner)
        assert splits["gain"] == [pytest.approx(gain)]
        assert getattr(splits["test"][0], "at", None) == expected["threshold"].get(feature)
    assert tr.entropy(data[target]) == pytest.approx(expected["root_entropy"])


@pytest.mark.parametrize(
    ("limit", "leaves", "accuracy"),
    [
        ({}, 17, 1.0),
        ({"max_depth": 2}, 4, 0.89),
        ({"min_samples_split": 10}, 11, 0.95),
        ({"min_samples_leaf": 6}, 8, 0.88),
        ({"max_leaf_nodes": 4}, 4, 0.89),
    ],
)
def test_moons(limit, leaves, accuracy):
    data, target = table("moons")
    tree = tr.fit(data, target, tr.Cart(**limit))
    assert (tree.n_leaves, tr.score(tree, data)) == (leaves, pytest.approx(accuracy))


def test_boston():
    data, target = table("boston")
    train, test = train_test_split(data, random_state=666)
    trees = [tr.fit(train, target, tr.Cart(max_depth=depth)) for depth in (1, 3, None)]
    assert [round(tr.score(tree, train), 3) for tree in trees] == [0.488, 0.823, 1.0]
    assert round(tr.score(trees[0], test), 3) == 0.229


def test_boston_learning_curves_show_the_overfitting():
    full, small = (tr.learning_curve(*table("boston"), tr.Cart(max_depth=depth)) for depth in (None, 3))
    assert min(full["train_score"]) == 1
    assert max(full["test_score"]) < 0.85
    gap = np.subtract(small["train_score"], small["test_score"])
    assert gap[-1] < min(gap[0], 1 - full["test_score"][-1])


@pytest.mark.parametrize("name", REGRESSION)
def test_cart_parts_the_rows_as_rpart_does(name):
    expected = reference(f"rpart/{name}.json")
    data, target = table(name)
    data = data.dropna()
    learner = tr.Cart(
        min_samples_split=20,
        min_samples_leaf=7,
        ccp_alpha=0.01 * data[target].var(ddof=0),
        level_penalty=False,
    )
    tree = tr.fit(data, target, learner)
    pairs = set(zip(tr.rule_id(tree, data).tolist(), expected["predictions"], strict=True))
    assert len(pairs) == tree.n_leaves == expected["n_leaves"]


def test_a_hand_written_hiring_tree():
    def ask(feature, no, yes):
        return tr.Split(tr.Groups(feature, [[False], [True]]), [no, yes])

    hire, wait = tr.Leaf("hire"), tr.Leaf("wait")
    unpublished = ask("postgraduate", ask("top_ten", wait, hire), ask("ml_project", wait, hire))
    tree = tr.Tree(ask("published", unpublished, hire))
    names = ("published", "postgraduate", "ml_project", "top_ten")
    facts = list(itertools.product([False, True], repeat=4))
    rows = [dict(zip(names, each)) for each in facts]
    expected = [
        "hire" if paper or (ml if graduate else top) else "wait" for paper, graduate, ml, top in facts
    ]

    assert tree.depth == 3
    assert tr.predict(tree, rows).tolist() == expected
    module = module_of(tree)
    assert list(map(module["predict"], rows)) == expected
    query = f"SELECT {tr.to_sql(tree, 'sqlite')} FROM (SELECT {', '.join(f':{n} AS {n}' for n in names)})"
    connection = sqlite3.connect(":memory:")
    assert [connection.execute(query, row).fetchone()[0] for row in rows] == expected
    connection.close()
    assert all(name in tr.to_dot(tree) and name in tr.to_text(tree) for name in names)
    assert tr.from_json(tr.to_json(tree)) == tree
