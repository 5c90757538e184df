import numpy as np
import pytest
from sklearn import metrics

import treerules as tr
from tests.model.samples import BOOSTED, CLASSIFIER, REGRESSOR, SOFTMAX, STEERED
from tests.support.boosted import imported
from treerules import Ensemble, Leaf, Split, Threshold, Tree, cutoffs, with_cutoff


@pytest.fixture(params=["tree", "lightgbm", "xgboost", "forest"])
def judged(request):
    """A model of two classes, with rows and labels that it gets only partly right."""
    found = imported("forest" if request.param == "tree" else request.param, "penguins_adelie")
    model = found.model.trees[0] if request.param == "tree" else found.model
    labels = np.where(np.arange(len(found.data)) % 4, tr.predict(model, found.data), model.classes[0])
    return model, found.data, labels


@pytest.mark.parametrize("is_weighted", [False, True])
def test_the_table_is_scikit_learns_curve(judged, is_weighted):
    model, data, labels = judged
    weights = np.arange(len(data)) % 3 / 2 if is_weighted else None
    for label, shares in zip(model.classes, tr.predict_proba(model, data).T):
        table = cutoffs(model, data, label=label, target=labels, weights=weights)
        precision, recall, at = metrics.precision_recall_curve(labels == label, shares, sample_weight=weights)
        assert table["cutoff"] == at[::-1].tolist()
        assert table["precision"] == pytest.approx(precision[-2::-1])
        assert table["recall"] == pytest.approx(recall[-2::-1])
        assert table["flagged"] == [
            np.sum((shares >= each) * (1 if weights is None else weights)) for each in at[::-1]
        ]


def test_the_label_is_given_exactly_where_its_probability_reaches_the_cutoff(judged):
    model, data, _ = judged
    before = tr.predict_proba(model, data)
    for label, shares in zip(model.classes, before.T):
        met = np.random.default_rng(0).choice(shares, 2)
        for cutoff in [0, 0.2, 1, *met, *np.nextafter(met, 1)]:
            decided = with_cutoff(model, label, cutoff)
            assert ((tr.predict(decided, data) == label) == (shares >= cutoff)).all()
        assert (tr.predict_proba(decided, data) == before).all()
        assert tr.from_json(tr.to_json(decided)) == decided


def test_a_leaf_without_statistics_keeps_its_probability():
    tree, rows = Tree(Split(Threshold("x", 1), [Leaf("a"), Leaf("b")])), {"x": [0, 2]}
    assert with_cutoff(tree, "a", 0.2).root == tree.root
    assert tr.predict(with_cutoff(tree, "a", 0), rows).tolist() == ["a", "a"]
    assert tr.predict_proba(with_cutoff(tree, "a", 0), rows).tolist() == [[1, 0], [0, 1]]


def test_origin_and_constraints_stay():
    decided = with_cutoff(STEERED, "bad", 0.1)
    assert (decided.origin, decided.constraints) == (STEERED.origin, STEERED.constraints)


@pytest.mark.parametrize(
    ("model", "label", "cutoff", "message"),
    [
        (CLASSIFIER, "yes", 0.2, "one of .*, not 'yes'"),
        (BOOSTED, "bad", 20, "0.2 for 20%"),
        (BOOSTED, "bad", float("nan"), "must be a probability"),
        (REGRESSOR, 1, 0.2, "no probabilities"),
        (SOFTMAX, 1, 0.2, "two classes"),
        (Ensemble(SOFTMAX.trees, target=BOOSTED.target, link="softmax"), "bad", 0.2, "binary objective"),
    ],
)
def test_a_cutoff_without_meaning_is_refused(model, label, cutoff, message):
    with pytest.raises(tr.TreeRulesError, match=message):
        with_cutoff(model, label, cutoff)
