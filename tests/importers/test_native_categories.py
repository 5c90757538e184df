import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesRegressor, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier

import treerules as tr
from tests.support.boosted import problem
from tests.support.imported import assert_answers


def test_a_split_that_no_threshold_can_make():
    rows, labels = np.arange(4)[:, None], [1, 0, 1, 0]
    tree = tr.from_sklearn(DecisionTreeClassifier(categorical_features=[0]).fit(rows, labels))
    assert tree.n_leaves == 2
    assert_answers(tree, pd.DataFrame(rows, columns=["x0"]), labels)


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        (DecisionTreeClassifier, "penguins_adelie"),
        (DecisionTreeRegressor, "penguins_mass"),
        (ExtraTreeClassifier, "penguins"),
        (RandomForestClassifier, "penguins_adelie"),
        (ExtraTreesRegressor, "penguins_mass"),
    ],
)
def test_categories_are_named_and_gaps_and_strangers_go_their_way(kind, name):
    X, y = problem(name)
    X["ring"] = pd.Categorical([f"r{number % 70}" for number in range(len(X))])
    source = kind(categorical_features="from_dtype", max_depth=6, random_state=0)
    source.set_params(**{"n_estimators": 5} if hasattr(source, "n_estimators") else {}).fit(X, y)
    model = tr.from_sklearn(source)
    assert tr.Feature("island", "categorical", ["Biscoe", "Dream", "Torgersen"]) in model.features
    rows = pd.concat([X, X.assign(ring="new"), X.assign(ring=np.nan, island="new")])
    assert tr.predict(model, rows).tolist() == source.predict(rows).tolist()
