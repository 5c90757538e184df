"""Steps that take a range out of the middle of a column must not multiply a model's leaves."""

import numpy as np
import pytest
import xgboost
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import treerules as tr
from tests.support.imported import quick_and_slow

RANDOM = np.random.default_rng(0)
ROWS, LABELS = RANDOM.integers(0, 6, (300, 8)).astype(float), RANDOM.integers(0, 2, 300)
ODD = RANDOM.choice([-7, -1.5, -0.5, 0, 1, 2, 2.5, 3, 9, np.nan], (500, 8))


def forest():
    return RandomForestClassifier(2, max_depth=7, random_state=0)


def boosted(**options):
    return xgboost.XGBClassifier(n_estimators=2, max_depth=7, min_child_weight=0, n_jobs=1, **options)


def n_leaves(last):
    if hasattr(last, "estimators_"):
        return sum(each.get_n_leaves() for each in last.estimators_)
    return "".join(last.get_booster().get_dump()).count("leaf=")


CASES = {
    "log1p": lambda: make_pipeline(FunctionTransformer(np.log1p), forest()),
    "imputer, log1p": lambda: make_pipeline(SimpleImputer(), FunctionTransformer(np.log1p), forest()),
    "imputer's marker": lambda: make_pipeline(
        SimpleImputer(missing_values=2, fill_value=9, strategy="constant"), forest()
    ),
    "marker": lambda: make_pipeline(boosted(missing=2)),
    "imputer, marker": lambda: make_pipeline(SimpleImputer(), boosted(missing=2)),
}


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("name", quick_and_slow(CASES, ["log1p", "imputer, log1p"]))
def test_no_subtree_is_copied(name):
    source = CASES[name]().fit(ROWS, LABELS)
    model, rows = tr.from_sklearn(source), np.nan_to_num(ODD) if name == "imputer's marker" else ODD
    assert model.n_leaves <= n_leaves(source[-1]) * (3 if "," in name else 1)
    np.testing.assert_allclose(tr.predict_proba(model, rows), source.predict_proba(rows), atol=1e-6)
    # Only after an imputer does the range go another way than a missing value.
    assert "," in name or not any(each.is_computed for each in model.features)


def test_the_zeros_of_a_sparse_matrix_count_as_missing():
    source = boosted().fit(sparse.csr_matrix(ROWS - 2), LABELS)
    model = tr.from_xgboost(source, data=sparse.csr_matrix(ROWS - 2))
    assert model.n_leaves == n_leaves(source)
    assert (tr.raw_score(model, ODD) == source.predict(sparse.csr_matrix(ODD), output_margin=True)).all()


@pytest.mark.slow
def test_ranks_are_exported():
    model = tr.from_sklearn(CASES["imputer, log1p"]().fit(ROWS, LABELS))
    assert any(each.lookup for each in model.features)
    assert tr.verify(model).ok
