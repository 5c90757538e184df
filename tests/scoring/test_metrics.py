import numpy as np
import pytest
from sklearn import metrics

import treerules as tr
from tests.model.samples import RATES
from tests.support.boosted import imported
from tests.support.shared import table

STUMP = tr.Tree(tr.Split(tr.Threshold("x", 1), [tr.Leaf("a"), tr.Leaf("b")]), target="y")


def held_out(target, is_weighted, learner):
    """A tree of most penguins, with the others and their weights."""
    data = table("penguins")[0].dropna(subset=target)
    test = data.iloc[::3]
    weights = np.random.default_rng(0).integers(0, 4, len(test)) / 2 if is_weighted else None
    return tr.fit(data.drop(test.index), target, learner), test, weights


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("learner", [tr.Cart(), tr.Cart(max_depth=2, class_weight="balanced"), tr.C45()])
@pytest.mark.parametrize("target", ["sex", "island"])
def test_class_metrics_agree_with_scikit_learn(target, learner, is_weighted):
    check_class_metrics(*held_out(target, is_weighted, learner), target)


def noisy(variant, name, is_weighted):
    """An ensemble, rows of which a third have another row's answer as their target, and weights."""
    found = imported(variant, name)
    answers = tr.predict(found.model, found.data)
    actual = np.where(np.arange(len(answers)) % 3, answers, answers[::-1])
    weights = np.arange(len(answers)) % 4 / 2 if is_weighted else None
    return (
        found.model,
        found.data.assign(**{found.model.target.name: actual}),
        weights,
        found.model.target.name,
    )


@pytest.mark.parametrize("is_weighted", [False, True])
def test_the_metrics_of_ensembles_agree_with_scikit_learn(is_weighted):
    check_class_metrics(*noisy("lightgbm", "penguins_adelie", is_weighted))
    check_class_metrics(*noisy("forest", "penguins", is_weighted))
    check_regression_metrics(*noisy("lightgbm_poisson", "penguins_mass", is_weighted))


def ks(is_actual, shares, sample_weight):
    false_rates, true_rates, _ = metrics.roc_curve(is_actual, shares, sample_weight=sample_weight)
    return np.abs(true_rates - false_rates).max()


def check_class_metrics(tree, test, weights, target):
    actual, predicted, shares = test[target], tr.predict(tree, test), tr.predict_proba(tree, test)
    ranked = shares[:, 1] if len(tree.classes) == 2 else shares
    expected = {
        None: metrics.accuracy_score(actual, predicted, sample_weight=weights),
        "accuracy": metrics.accuracy_score(actual, predicted, sample_weight=weights),
        "balanced_accuracy": metrics.balanced_accuracy_score(actual, predicted, sample_weight=weights),
        "auc": metrics.roc_auc_score(actual, ranked, sample_weight=weights, multi_class="ovr"),
        "ks": np.mean([ks(actual == label, its, weights) for label, its in zip(tree.classes, shares.T)]),
        "brier": metrics.brier_score_loss(actual, shares, sample_weight=weights),
        "log_loss": metrics.log_loss(actual, shares, sample_weight=weights),
    }
    assert {name: tr.score(tree, test, metric=name, weights=weights) for name in expected} == pytest.approx(
        expected
    )
    for label, its_shares in zip(tree.classes, shares.T):
        is_actual, is_predicted = actual == label, predicted == label
        for name, measure, answers in [
            ("precision", metrics.precision_score, is_predicted),
            ("recall", metrics.recall_score, is_predicted),
            ("f1", metrics.f1_score, is_predicted),
            ("average_precision", metrics.average_precision_score, its_shares),
            ("auc", metrics.roc_auc_score, its_shares),
            ("ks", ks, its_shares),
            ("brier", metrics.brier_score_loss, its_shares),
        ]:
            found = tr.score(tree, test, metric=name, label=label, weights=weights)
            assert found == pytest.approx(measure(is_actual, answers, sample_weight=weights))
    confusion = tr.confusion(tree, test, weights=weights)
    assert confusion.pop("actual") == list(tree.classes)
    assert list(confusion) == [f"predicted {label}" for label in tree.classes]
    matrix = metrics.confusion_matrix(actual, predicted, sample_weight=weights)
    assert list(confusion.values()) == matrix.T.tolist()


@pytest.mark.parametrize("is_weighted", [False, True])
def test_regression_metrics_agree_with_scikit_learn(is_weighted):
    check_regression_metrics(*held_out("body_mass_g", is_weighted, tr.Cart(max_depth=5)), "body_mass_g")


def check_regression_metrics(model, test, weights, target):
    for name, measure in [
        (None, metrics.r2_score),
        ("r2", metrics.r2_score),
        ("rmse", metrics.root_mean_squared_error),
        ("mae", metrics.mean_absolute_error),
        ("poisson_deviance", metrics.mean_poisson_deviance),
    ]:
        expected = measure(test[target], tr.predict(model, test), sample_weight=weights)
        assert tr.score(model, test, metric=name, weights=weights) == pytest.approx(expected)


def test_a_poisson_tree_is_scored_by_deviance_per_unit_of_its_own_exposure():
    claims, years, weights = np.array([0, 1, 3, 0]), np.array([0.5, 1, 2, 4]), np.array([1, 2, 0, 1])
    rows = {"claims": claims, "years": years}
    expected = metrics.mean_poisson_deviance(claims / years, [0.5] * 4, sample_weight=years * weights)
    assert tr.score(RATES, rows, weights=weights) == pytest.approx(expected)
    assert tr.score(RATES, {"claims": claims}, weights=weights, exposure=years) == pytest.approx(expected)
    with pytest.raises(tr.TreeRulesError, match=r"no column 'years'\. Give exposure="):
        tr.score(RATES, {"claims": claims})


def test_the_class_of_interest_goes_without_saying_only_for_0_and_1():
    tree = tr.Tree(tr.Split(tr.Threshold("x", 1), [tr.Leaf(0), tr.Leaf(1)]))
    assert tr.score(tree, {"x": [0, 2, 2]}, [0, 0, 1], metric="precision") == 0.5
    with pytest.raises(tr.TreeRulesError, match="label=: one of 'a', 'b'"):
        tr.score(STUMP, {"x": [0, 2]}, ["a", "b"], metric="precision")


def test_an_undefined_precision_is_0_with_a_warning():
    with pytest.warns(tr.TreeRulesWarning, match="No row is predicted"):
        assert tr.score(STUMP, {"x": [0, 0]}, ["a", "b"], metric="precision", label="b") == 0


def test_importances_of_ensembles_are_scikit_learns():
    for variant in ("forest", "gradient"):
        found = imported(variant, "penguins_mass")
        source = found.source[-1] if hasattr(found.source, "steps") else found.source
        ours = tr.importances(found.model)
        assert ours["flipper_length_mm"] > 0
        numeric = [each.name for each in found.model.features if not each.levels]
        theirs = source.feature_importances_
        assert all(np.isclose(ours[name], theirs).any() for name in numeric)


@pytest.mark.parametrize("actual", [[0.1] * 3, [0.3] * 3, [1e9, 1e9 + 1, 1e9 + 2]])
def test_r2_of_a_constant_or_a_far_off_target(actual):
    tree = tr.Tree(tr.Leaf(0.1), target=tr.Target("y", "regression"))
    expected = float(actual[0] == 0.1) if len(set(actual)) == 1 else metrics.r2_score(actual, [0.1] * 3)
    assert tr.score(tree, {"y": actual}) == pytest.approx(expected)


def test_a_label_that_the_tree_does_not_know_counts_as_wrong():
    data = {"x": [0, 2, 2, 2], "y": list("abbc")}
    assert tr.score(STUMP, data) == 0.75
    assert tr.score(STUMP, data, metric="balanced_accuracy") == pytest.approx(2 / 3)
    assert tr.confusion(STUMP, data) == {
        "actual": ["a", "b", "c"],
        "predicted a": [1, 0, 0],
        "predicted b": [0, 2, 1],
    }


@pytest.mark.parametrize(
    ("labels", "metric", "message"),
    [
        (["a", "a"], "auc", "at least two classes"),
        (["a", "a"], "ks", "KS needs rows of at least two classes"),
        (["a", "b"], "rmse", "Choose from 'accuracy'"),
        ([0, 1], None, "Convert the target"),
        (["a", None], None, "missing"),
    ],
)
def test_bad_input_is_named(labels, metric, message):
    with pytest.raises(tr.TreeRulesError, match=message):
        tr.score(STUMP, {"x": [0, 2]}, labels, metric=metric)


def test_regression_has_no_confusion_table():
    with pytest.raises(tr.TreeRulesError, match="needs classes"):
        tr.confusion(tr.Tree(tr.Leaf(0.5)), {"x": [1]}, [0.5])
