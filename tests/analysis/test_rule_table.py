import numpy as np
import pandas as pd
import polars as pl
import pytest

import treerules as tr


def by_pandas(tree, frame):
    predicted = tr.predict(tree, frame)
    marked = pd.DataFrame({"rule_id": tr.rule_id(tree, frame), "right": predicted == frame.species})
    marked["base"] = frame.species.value_counts(normalize=True)[predicted].to_numpy()
    found = marked.groupby("rule_id").agg(
        support=("right", "size"), confidence=("right", "mean"), base=("base", "first")
    )
    found = found.reindex(range(1, tree.n_leaves + 1)).fillna({"support": 0})
    found = found.assign(share=found.support / len(frame), lift=found.confidence / found.base)
    return found[["support", "share", "confidence", "lift"]]


def test_figures_of_training_and_of_new_data(penguins, penguin_tree):
    old, new = by_pandas(penguin_tree, penguins), by_pandas(penguin_tree, penguins[::2])
    assert new.support.min() == 0
    new = new.assign(share_shift=new.share - old.share, confidence_shift=new.confidence - old.confidence)
    for data, expected in ((None, old), (penguins[::2], new)):
        table = tr.rule_table(penguin_tree, data)
        assert list(table) == [
            "rule_id",
            "conditions",
            "prediction",
            *expected,
            *["psi"] * (data is not None),
        ]
        assert pl.DataFrame(table).height == penguin_tree.n_leaves
        np.testing.assert_allclose(pd.DataFrame(table)[list(expected)], expected, atol=1e-12)


def test_regression():
    tree = tr.fit({"x": [1, 1, 9, 9], "y": [0.5, 1.5, 2.5, 3.5]}, "y", tr.Cart())
    assert tr.rule_table(tree, {"x": [2, 8, 8], "n": [2, 1, 1]}, target=[2, 4, 8], weights="n") == {
        "rule_id": [1, 2],
        "conditions": ["x <= 5 or missing", "x > 5"],
        "prediction": [1, 3],
        "support": [2, 2],
        "share": [0.5, 0.5],
        "mean": [2, 6],
        "spread": [0, 2],
        "lift": [0.5, 1.5],
        "share_shift": [0, 0],
        "mean_shift": [1, 3],
        "psi": [0, 0],
    }


def test_rows_without_the_target_show_where_they_go():
    tree = tr.fit([[1], [9]], ["a", "b"], tr.Cart())
    for data in ({"x0": [1, 2, 3, 9]}, [[1], [2], [3], [9]]):
        assert dict(list(tr.rule_table(tree, data).items())[3:]) == {
            "support": [3, 1],
            "share": [0.75, 0.25],
            "share_shift": [0.25, -0.25],
            "psi": pytest.approx([0.25 * np.log(1.5), 0.25 * np.log(2)]),
        }


def test_a_tree_without_statistics_has_figures_only_on_data(loans):
    assert {*tr.rule_table(loans)["support"], *tr.rule_table(loans)["lift"]} == {None}
    table = tr.rule_table(loans, {"age": [20, 50], "region": ["east"] * 2, "target": ["no", "maybe"]})
    assert table["confidence"] == [1, None, None, 0]
    assert table["lift"] == [2, None, None, None]
    assert table["share_shift"] == [None] * 4


def test_a_named_target_must_be_there(penguins, penguin_tree):
    with pytest.raises(tr.TreeRulesError, match="Did you mean 'species'"):
        tr.rule_table(penguin_tree, penguins, target="specie")


@pytest.mark.parametrize("option", ["target", "weights"])
def test_options_for_data_need_data(penguin_tree, option):
    with pytest.raises(tr.TreeRulesError, match="Give data"):
        tr.rule_table(penguin_tree, **{option: "species"})
