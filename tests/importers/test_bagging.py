"""Forests whose trees each read their own choice of columns: Bagging and IsolationForest."""

import numpy as np
import pytest
from sklearn.ensemble import BaggingClassifier, BaggingRegressor, IsolationForest
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import treerules as tr
from tests.support.boosted import problem

X, SPECIES = problem("penguins")
X = X.select_dtypes("number")


@pytest.mark.parametrize("options", [{}, {"max_features": 3, "bootstrap_features": True}])
def test_bagged_trees_keep_every_bit(options):
    source = BaggingClassifier(n_estimators=3, random_state=0, **options).fit(X, SPECIES)
    model = tr.from_sklearn(source, data=X)
    assert (tr.predict_proba(model, X) == source.predict_proba(X)).all()
    assert (tr.predict(model, X) == source.predict(X)).all()
    source = BaggingRegressor(n_estimators=3, random_state=0, **options).fit(X, np.arange(len(X)) // 50 / 3)
    assert (tr.predict(tr.from_sklearn(source), X) == source.predict(X)).all()


def test_a_bag_of_other_models_is_refused():
    with pytest.raises(tr.TreeRulesError, match="it bags LinearRegression"):
        tr.from_sklearn(BaggingRegressor(LinearRegression(), 2).fit(np.eye(4), range(4)))


@pytest.mark.parametrize("options", [{}, {"max_features": 2, "contamination": 0.1}])
def test_an_isolation_forest_gives_its_label_and_its_score(options):
    forest = IsolationForest(n_estimators=4, max_samples=32, random_state=0, **options)
    source = (make_pipeline(StandardScaler(), forest) if options else forest).fit(X)
    model = tr.from_sklearn(source, data=X)
    assert model.classes == (-1, 1)
    assert (tr.predict(model, X) == source.predict(X)).all()
    np.testing.assert_allclose(tr.predict_proba(model, X)[:, 0], -source.score_samples(X), atol=1e-14)
