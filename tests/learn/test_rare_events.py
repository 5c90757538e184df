"""The default tree finds what is plainly there among rare events, and nothing where nothing is."""

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

import treerules as tr
from tests.support.shared import table


@pytest.mark.parametrize("n_rows", [2, 400])
def test_a_group_without_events_gets_a_leaf_with_a_small_rate(n_rows):
    is_risky, years = np.arange(n_rows) >= n_rows // 2, np.full(n_rows, 400 / n_rows)
    events = np.bincount(n_rows // 2 + np.arange(100) % (n_rows // 2), minlength=n_rows)
    tree = tr.fit({"risky": is_risky}, events, exposure=years)
    assert tr.predict(tree, {"risky": [False, True]}) == pytest.approx([0.5 / (200 + 0.5 / 0.25), 0.5])


@pytest.mark.slow
@pytest.mark.parametrize("as_rate", [False, True])
@pytest.mark.parametrize("seed", range(2))
def test_7_events_against_37_are_told_apart(seed, as_rate):
    random, half = np.random.default_rng(seed), 50_000
    events = np.concatenate([random.permutation(half) < count for count in (7, 37)]).astype(int)
    rows = {"late": np.arange(2 * half) >= half, "age": random.integers(18, 80, 2 * half)}
    tree = tr.fit(rows, events, exposure=np.ones(2 * half) if as_rate else None)
    assert tree.n_leaves > 1
    assert tree.root.test.feature == "late"


@pytest.mark.parametrize("learner", [None, tr.Cart(ccp_alpha="cv", max_leaf_nodes=32)])
def test_an_area_with_half_as_many_events_again_is_found(learner):
    random, n_rows = np.random.default_rng(0), 200_000
    area, is_young = random.choice(list("ABCDE"), n_rows), random.random(n_rows) < 0.2
    events = random.poisson(0.007 * np.where(area == "A", 1.5, 1) * np.where(is_young, 2, 1))
    tree = tr.fit({"area": area, "young": is_young}, events, learner, exposure=np.ones(n_rows))
    inside, outside = tr.predict(tree, {"area": ["A", "C"], "young": [False, False]})
    assert inside / outside == pytest.approx(1.5, abs=0.25)


@pytest.mark.slow
@pytest.mark.parametrize("as_rate", [False, True])
def test_rare_events_by_chance_seldom_get_a_split(as_rate):
    def n_leaves(random):
        x, events = random.normal(size=(2000, 3)), (random.random(2000) < 0.03).astype(int)
        return tr.fit(x, events, exposure=np.ones(2000) if as_rate else None).n_leaves

    assert sum(n_leaves(np.random.default_rng(seed)) > 1 for seed in range(10)) <= 2


@pytest.mark.slow
def test_three_in_a_hundred_are_ranked_as_well_as_by_nine_leaves():
    precisions = []
    for frame, target in map(table, ["adult", "attrition", "credit_data", "spam"]):
        is_rare = (frame[target] == frame[target].value_counts().idxmin()).to_numpy()
        random, common = np.random.default_rng(10), np.flatnonzero(~is_rare)
        rare = random.choice(np.flatnonzero(is_rare), len(common) * 3 // 97, replace=False)
        rows = np.concatenate([random.permutation(common), rare])
        x, y, folds = frame.drop(columns=target).iloc[rows], is_rare[rows], np.arange(len(rows)) % 5
        for held in (folds == fold for fold in range(5)):
            nine = tr.Cart(criterion="entropy", max_leaf_nodes=9)
            trees = (tr.fit(x[~held], y[~held], learner) for learner in (None, nine))
            scores = (tr.predict_proba(tree, x[held])[:, 1] for tree in trees)
            precisions.append([average_precision_score(y[held], each) for each in scores])
    default, nine_leaves = np.mean(precisions, axis=0)
    assert default >= nine_leaves - 0.005
