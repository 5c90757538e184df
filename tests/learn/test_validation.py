import io
import sys

import numpy as np
import pytest
from sklearn import model_selection
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import treerules as tr
from tests.support.shared import table
from treerules import progress
from treerules.learn.preparing import prepared
from treerules.learn.validation import held_out

SCORERS = {
    **{name: name for name in ("accuracy", "balanced_accuracy", "r2")},
    "auc": "roc_auc",
    "log_loss": "neg_log_loss",
    "rmse": "neg_root_mean_squared_error",
    "mae": "neg_mean_absolute_error",
}


def folds_of(data, target, folds=5, seed=0):
    return held_out(prepared(tr.Cart(), data, target, {})[1], folds, seed)


@pytest.mark.parametrize("metric", SCORERS)
def test_agrees_with_scikit_learn_on_the_same_folds(metric):
    random = np.random.default_rng(0)
    x = random.normal(size=(400, 3))
    y = x @ [2, 1, 0] + random.normal(size=400)
    is_regression = metric in ("r2", "rmse", "mae")
    y, model = (y, DecisionTreeRegressor) if is_regression else (y > 1, DecisionTreeClassifier)
    limits = {"max_depth": 2, "min_samples_leaf": 30}
    expected = model_selection.cross_validate(
        model(**limits), x, y, cv=folds_of(x, y), scoring=SCORERS[metric], return_train_score=True
    )
    found = tr.cross_validate(x, y, tr.Cart(**limits), metric=metric)
    assert list(found) == ["fold", "train_score", "test_score", "leaves"]
    assert found["fold"] == [1, 2, 3, 4, 5]
    for name in ("train_score", "test_score"):
        assert found[name] == pytest.approx(np.abs(expected[name]))


@pytest.mark.parametrize("learner", [None, tr.Cart(class_weight="balanced"), tr.Id3(), tr.C45()])
def test_each_fold_is_a_fit_on_the_other_rows(learner):
    data, _ = table("penguins")
    data.loc[0, "island"] = "Lonely"
    data["weight"] = np.arange(len(data)) % 3 + 1
    options = {"weights": "weight", "ignore": ["flipper_length_mm"]}
    found = tr.cross_validate(data, "species", learner, folds=3, **options)
    for fold, (train, test) in enumerate(folds_of(data, "species", 3)):
        tree = tr.fit(data.iloc[np.sort(train)], "species", learner, **options)
        assert found["leaves"][fold] == tree.n_leaves
        assert found["test_score"][fold] == pytest.approx(tr.score(tree, data.iloc[test], weights="weight"))


def test_folds_part_the_rows_and_share_out_each_class():
    labels = np.repeat([0, 1, 2], [50, 23, 4])
    folds = folds_of({"x": labels}, labels)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(77))
    assert all(sorted([*train, *test]) == list(range(77)) for train, test in folds)
    counts = np.array([np.bincount(labels[test], minlength=3) for _, test in folds])
    assert np.ptp(counts, axis=0).max() == np.ptp(counts.sum(1)) == 1


def test_the_seed_alone_decides_the_folds():
    first, again, other = (tr.cross_validate(*table("moons"), tr.Cart(), seed=seed) for seed in (1, 1, 2))
    assert first == again != other


def test_the_task_is_inferred_on_the_whole_table():
    found = tr.cross_validate({"x": range(21)}, list(range(21)), tr.Cart(), metric="mae", folds=21)
    assert found["test_score"] == [1] * 21


@pytest.mark.parametrize("learner", [None, tr.Cart(class_weight="balanced"), tr.Id3(), tr.C45()])
def test_a_fold_may_lack_a_class_or_every_value_of_a_column(learner):
    data = {"x": [1.5, 1.5, 1.5, 2.5], "rare": [None, None, None, "k"], "y": list("aaab")}
    assert sorted(tr.cross_validate(data, "y", learner, folds=4)["test_score"]) == [0, 1, 1, 1]


def test_r2_on_single_rows_earns_a_warning():
    with pytest.warns(tr.TreeRulesWarning, match="only one row"):
        tr.cross_validate({"x": range(4)}, [0.5, 1, 2, 3], tr.Cart(), folds=4)


def test_a_learning_curve_ends_at_the_cross_validated_scores():
    curve = tr.learning_curve(*table("iris"), tr.Cart(), sizes=[1.0, 3, 0.5])
    folds = tr.cross_validate(*table("iris"), tr.Cart())
    assert curve["size"] == [3, 60, 120]
    assert curve["leaves"][0] == 3  # one flower of each class
    for name in ("train_score", "test_score", "leaves"):
        assert curve[name][-1] == pytest.approx(np.mean(folds[name]))


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("stream", "patience", "wanted", "is_shown"),
    [
        (Terminal, 0, None, True),
        (Terminal, 3600, None, False),
        (Terminal, 0, False, False),
        (io.StringIO, 0, None, False),
        (io.StringIO, 3600, True, True),
    ],
)
def test_the_bar_shows_for_long_work_at_a_terminal(monkeypatch, stream, patience, wanted, is_shown):
    monkeypatch.setattr(sys, "stderr", stream())
    monkeypatch.setattr(progress, "_SECONDS_BEFORE_SHOWING", patience)
    tr.cross_validate(*table("iris"), tr.Cart(), progress=wanted)
    assert ("Validating" in sys.stderr.getvalue()) == is_shown
    assert "Growing" not in sys.stderr.getvalue()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 1}, "folds must be"),
        ({"folds": 151}, "151 folds need"),
        ({"seed": None}, "seed must be"),
        ({"metric": "r2"}, "metric for classification"),
        ({"weigths": "w"}, "Did you mean 'weights'"),
        ({"sizes": [121]}, "from 1 to 120"),
        ({"sizes": [0.0]}, "sizes must"),
        ({"sizes": []}, "sizes must"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(tr.TreeRulesError, match=message):
        tr.learning_curve(*table("iris"), **options)
