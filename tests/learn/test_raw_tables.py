"""Tables as people have them: ids and postcodes, few rows, and numbers of any size."""

from collections import namedtuple

import numpy as np
import pandas as pd
import polars as pl
import pytest

import treerules as tr
from tests.support.shared import shared_path, table
from treerules.learn.growth import partition


def mean_score(data, target, learner=None, **options):
    return np.mean(tr.cross_validate(data, target, learner, **options)["test_score"])


def noisy_step(n_rows=600, share=0.5):
    random = np.random.default_rng(0)
    x = random.random(n_rows)
    y = (x > 1 - share) ^ (random.random(n_rows) < 0.6 * share)
    return {"x": x, "zip": [f"z{each}" for each in random.integers(0, n_rows // 3, n_rows)], "y": y}


def test_a_noise_column_with_many_levels_does_not_hide_a_real_step():
    test = tr.fit(noisy_step(), "y").root.test
    assert (test.feature, test.at) == ("x", pytest.approx(0.5, abs=0.05))


@pytest.mark.parametrize(
    ("options", "weights"),
    [
        ({"criterion": "entropy"}, None),
        ({"class_weight": "balanced"}, None),
        ({}, np.random.default_rng(1).lognormal(sigma=1.5, size=3000)),
    ],
)
def test_levels_do_not_win_by_chance_with_a_rare_class_or_uneven_weights(options, weights):
    learner = tr.Cart(max_depth=3, level_penalty=True, **options)
    tree = tr.fit(noisy_step(3000, share=0.03), "y", learner, weights=weights)
    assert tr.importances(tree) == {"x": 1, "zip": 0}


def test_a_postcode_with_real_signal_is_used():
    random = np.random.default_rng(0)
    x, level = random.normal(size=3000), random.integers(0, 150, 3000)
    y = 0.7 * x + random.normal(size=150)[level] + random.normal(size=3000)
    assert mean_score({"x": x, "postcode": level.astype(str), "y": y}, "y") >= 0.43


def test_columns_of_few_levels_are_never_charged():
    assert tr.fit(*table("penguins"), tr.Cart(level_penalty=True)) == tr.fit(*table("penguins"), tr.Cart())


@pytest.mark.parametrize(("name", "target", "least"), [("auto", "mpg", 0.78), ("telco", "Churn", 0.785)])
@pytest.mark.filterwarnings("ignore::treerules.TreeRulesWarning")
@pytest.mark.slow
def test_a_raw_file_scores_well_with_every_column_left_in(name, target, least):
    assert mean_score(shared_path(f"data/raw/{name}.csv"), target) >= least


def test_a_tiny_table_gets_the_splits_that_it_shows():
    assert tr.fit({"x": [1, 2] * 6, "y": ["a", "b"] * 6}, "y").n_leaves == 2
    assert tr.fit({"x": [0, 0, 1, 1], "y": list("abab")}, "y", weights=[900, 100, 200, 800]).n_leaves == 2
    assert tr.fit(*table("weather_nominal")).root.test.feature == "outlook"


@pytest.mark.parametrize(("target_scale", "weight_scale"), [(1e30, 1), (1, 1e30), (1, 1e-200)])
def test_a_node_gets_its_own_best_split_whatever_the_scale_of_its_sibling(target_scale, weight_scale):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"side": [0, 1] * 100, "u": random.random(200), "v": random.random(200)})
    frame["y"] = (50 + 50 * frame.side + frame.v + random.normal(size=200)) * np.where(
        frame.side, 1, target_scale
    )
    frame["w"] = random.uniform(1, 2, 200) * np.where(frame.side, 1, weight_scale)
    start = tr.Tree(tr.Split(tr.Threshold("side", 0.5), [tr.Leaf(0.5), tr.Leaf(0.5)]))
    tree = tr.fit(frame, "y", tr.Cart(max_depth=2), weights="w", start=start)
    for side, child in enumerate(tree.root.children):
        rows = frame[frame.side == side]
        assert child.test == tr.best_split(rows, "y", tr.Cart(), weights=rows.w / rows.w.max(), ignore=["w"])


@pytest.mark.parametrize("given", [{"weights": [1e-200] * 3}, {"target": [1e-200, 2e-200, 3e-200]}])
def test_amounts_too_small_to_square_are_refused(given):
    with pytest.raises(tr.TreeRulesError, match=r"1e-100.*Scale it up"):
        tr.fit({"x": [1, 2, 3]}, **{"target": [0.5, 1, 2], **given})


@pytest.mark.parametrize(("limit", "cause"), [("MOST_COPIES", "copies"), ("MOST_CHILDREN", "branches")])
def test_c45_refuses_a_level_that_would_not_fit_in_memory(limit, cause, monkeypatch):
    monkeypatch.setattr(partition, limit, 500)
    random = np.random.default_rng(0)
    data = {name: np.where(random.random(2000) < 0.1, None, random.integers(0, 200, 2000)) for name in "abc"}
    with pytest.raises(tr.TreeRulesError, match=f"{cause}.*ignore=.*Cart"):
        tr.fit(data, random.integers(0, 2, 2000), tr.C45(min_samples_leaf=1), categorical=list("abc"))


def test_bands_from_pandas_are_ordered_categories():
    ages = pd.Series([5, 15, 25, 105, None])
    frame = pd.DataFrame({"band": pd.cut(ages, [0, 10, 20, 100, 200]), "y": list("aabba")})
    tree = tr.fit(frame, "y", tr.Cart())
    assert tree.features == (
        tr.Feature("band", "ordered", ("(0, 10]", "(10, 20]", "(20, 100]", "(100, 200]"), had_missing=True),
    )
    assert tr.predict(tree, frame).tolist() == list("aabba")


@pytest.mark.parametrize("form", [dict, pd.DataFrame, pl.DataFrame])
def test_durations_are_refused_with_the_way_to_convert_them(form):
    with pytest.raises(tr.TreeRulesError, match=r"'wait' holds durations.*total_seconds"):
        tr.fit(form({"wait": np.array([1, 2], "timedelta64[ms]")}), ["a", "b"])


def test_rows_that_carry_names_are_matched_by_name():
    tree = tr.fit({"a": [1, 2], "b c": [5, 5]}, ["low", "high"], tr.Cart())
    frame = pd.DataFrame({"b c": [5], "a": [1]})
    swapped, unrelated = namedtuple("Swapped", "b a"), namedtuple("Unrelated", "p q")
    in_order = list(frame[["a", "b c"]].itertuples(index=False))
    for rows in ([swapped(5, 1)], [unrelated(1, 5)], list(frame.itertuples()), [frame.iloc[0]], in_order):
        assert tr.predict(tree, rows).tolist() == ["low"]
    assert tr.predict(tree, [swapped(5, 1), namedtuple("Other", "a b")(1, 5)]).tolist() == ["low", "low"]
    assert tr.fit([swapped("x", 1), swapped("y", 2)], "b", tr.Cart()).root.test.feature == "a"


@pytest.mark.parametrize(
    ("fields", "names"), [("x1 x2", None), ("x1 x0", None), ("b a", ["a", "b"]), ("B A", ["a", "b"])]
)
def test_a_tree_reads_named_rows_as_its_fit_did(fields, names):
    rows = [namedtuple("Row", fields)(0, value) for value in (1, 2, 3, 4)]
    assert tr.predict(tr.fit(rows, list("nnyy"), tr.Cart(), feature_names=names), rows).tolist() == list(
        "nnyy"
    )


def test_an_id_does_not_win_on_a_tiny_table():
    tree = tr.fit({"id": list("abcdefgh"), "x": [1] * 4 + [2] * 4, "y": list("nnnnyyyy")}, "y")
    assert tree.root.test.feature == "x"


def test_a_target_column_labelled_by_number_is_no_feature():
    frame = pd.DataFrame([[1, 0], [2, 1]])
    assert [each.name for each in tr.fit(frame, frame[1]).features] == ["0"]


@pytest.mark.filterwarnings("ignore:Left out")
def test_a_row_that_is_left_out_needs_no_weight_and_costs_no_label_its_digits():
    data = {"x": [1, 2, 3], "w": [1, 1, None], "y": [1, 2, None]}
    for role in ("weights", "exposure"):
        assert tr.fit(data, "y", drop_missing_target=True, **{role: "w"}).n_leaves == 2
    with pytest.raises(tr.TreeRulesError, match="Make them text"):
        tr.fit(data | {"y": [2**60, 2**60 + 1, None]}, "y", drop_missing_target=True)
