import pytest

from tests.analysis.test_contributions import STUMPS
from treerules.verification.check import mismatches
from treerules.verification.runner import Question, Run

ROW = {"a": 1.0, "b": 1.0, "c": -1.0}  # whose contributions are 0.3, 0.1 + 0.2 and -0.5


@pytest.mark.parametrize(
    ("output", "answer", "agrees"),
    [
        ("contributions", [0.3, 0.3 + 1e-12, -0.5, 0.0], True),
        ("contributions", [0.3, 0.3 + 1e-7, -0.5, 0.0], False),
        ("contributions", [0.3, 0.3, -0.5], False),
        ("contributions", [0.3, 0.3, None, 0.0], False),
        ("reasons", ["a", "b"], True),
        ("reasons", ["b", "a", None, None], True),
        ("reasons", ["a", "a"], False),
        ("reasons", ["a"], False),
        ("reasons", ["a", "b", "c"], False),
        ("reasons", ["a", "unknown"], False),
    ],
)
def test_only_rounding_and_near_ties_are_forgiven(output, answer, agrees):
    found = list(mismatches(Question(STUMPS, output), Run("engine", "data", [ROW], [answer])))
    assert (not found) == agrees
