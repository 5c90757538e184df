import pytest
from sklearn.utils.estimator_checks import check_estimator

import treerules as tr
from tests.support.shared import table
from treerules.sklearn import ScorecardClassifier, ScorecardRegressor


def test_the_estimator_holds_the_card_that_fit_gives():
    frame, target = table("titanic")
    estimator = ScorecardClassifier(n_rules=3).fit(frame.drop(columns=target), frame[target])
    assert estimator.ensemble_ == tr.fit(frame, target, tr.Scorecard(n_rules=3))
    assert estimator.feature_importances_.sum() == pytest.approx(1)


@pytest.mark.slow
@pytest.mark.parametrize("estimator", [ScorecardClassifier(n_rules=4), ScorecardRegressor()], ids=repr)
@pytest.mark.filterwarnings("ignore:The scorecard has no rule")
def test_all_checks_pass_but_that_a_weight_repeats_a_row(estimator):
    results = check_estimator(estimator, on_skip=None, on_fail=None)
    failed = {each["check_name"]: each["exception"] for each in results if each["status"] == "failed"}
    failed.pop("check_sample_weight_equivalence_on_dense_data", None)  # the evidence is counted in rows
    assert not failed
