"""Models that were trained with a start for each row."""

import lightgbm
import numpy as np
import pytest
import xgboost

import treerules as tr

ROWS = np.random.default_rng(0).normal(size=(400, 3))
START = np.log(np.random.default_rng(1).uniform(0.1, 1, 400))
CLAIMS = np.random.default_rng(2).poisson(np.exp(START + ROWS[:, 0]))
TABLE = {**{f"x{at}": ROWS[:, at] for at in range(3)}, "start": START}
SMALL = {"n_estimators": 5, "n_jobs": 1}


def test_a_base_margin_takes_the_place_of_the_base_score():
    source = xgboost.XGBRegressor(objective="count:poisson", **SMALL)
    source.fit(ROWS, CLAIMS, base_margin=START)
    for offset, margin in [("start", START), (0, np.zeros(400))]:
        model = tr.from_xgboost(source, offset=offset)
        assert (
            tr.raw_score(model, TABLE) == source.predict(ROWS, base_margin=margin, output_margin=True)
        ).all()
        np.testing.assert_allclose(tr.predict(model, TABLE), source.predict(ROWS, base_margin=margin), 1e-6)


def test_dart_takes_an_offset_as_a_booster():
    source = xgboost.XGBRegressor(booster="dart", rate_drop=0.4, **SMALL).fit(ROWS, CLAIMS, base_margin=START)
    expected = source.get_booster().predict(xgboost.DMatrix(ROWS, base_margin=START))
    assert (tr.predict(tr.from_xgboost(source.get_booster(), offset="start"), TABLE) == expected).all()
    if (
        '"name":"dart"' in source.get_booster().save_raw("json").decode()
    ):  # later releases fold it into gbtree
        with pytest.raises(tr.TreeRulesError, match="get_booster"):
            tr.from_xgboost(source, offset="start")


def test_labels_follow_an_offset_that_a_formula_computes():
    source = xgboost.XGBClassifier(**SMALL).fit(ROWS, CLAIMS > 0, base_margin=START / 2)
    model = tr.from_xgboost(source, offset="half", derived={"half": "start / 2"})
    assert (tr.predict(model, TABLE) == source.predict(ROWS, base_margin=START / 2)).all()
    assert tr.verify(model).ok


@pytest.mark.parametrize("objective", ["poisson", "regression", "binary"])
def test_an_init_score_is_noticed_and_added_after_the_trees(objective):
    rows = lightgbm.Dataset(ROWS, CLAIMS > 0, init_score=START)
    source = lightgbm.train({"objective": objective, "verbose": -1, "num_threads": 1}, rows, 5)
    with pytest.raises(tr.TreeRulesError, match=r"trained with an offset.*offset=0"):
        tr.from_lightgbm(source)
    bare = source.predict(ROWS, raw_score=True)
    assert (tr.raw_score(tr.from_lightgbm(source, offset="start"), TABLE) == bare + START).all()
    assert (tr.raw_score(tr.from_lightgbm(source, offset=0), ROWS) == bare).all()


@pytest.mark.parametrize(
    "options",
    [{}, {"subsample": 0.5, "subsample_freq": 1}, {"scale_pos_weight": 3}, {"boosting_type": "goss"}],
)
def test_balanced_classes_are_not_taken_for_an_init_score(options):
    source = lightgbm.LGBMClassifier(verbose=-1, **SMALL, **options)
    assert tr.from_lightgbm(source.fit(ROWS, ROWS[:, 0] > np.median(ROWS[:, 0]))).offset is None


@pytest.mark.parametrize(
    ("n_classes", "offset", "cause"),
    [(2, START, "a column's name or 0"), (2, 1, "or 0"), (3, "start", "3 raw")],
)
def test_an_offset_that_cannot_be_added_is_refused(n_classes, offset, cause):
    source = xgboost.XGBClassifier(**SMALL).fit(ROWS, CLAIMS % n_classes)
    with pytest.raises(tr.TreeRulesError, match=cause):
        tr.from_xgboost(source, offset=offset)
