import numpy as np
import pytest

from treerules.importers.thresholds import LARGEST, float32_at_most, float32_below, last_true

rng = np.random.default_rng(0)
SINGLES = rng.integers(0, 2**32, 5000, np.uint32).view(np.float32)
EDGES = [0, 1, -1, 2.0**-149, -(2.0**-149), 2.0**-126, np.finfo(np.float32).max, np.finfo(np.float32).min]
LIMITS = np.concatenate([SINGLES[np.isfinite(SINGLES)], EDGES, rng.normal(size=5000), [1e39, -1e39]])


@pytest.mark.parametrize(("fold", "compare"), [(float32_at_most, np.less_equal), (float32_below, np.less)])
def test_a_threshold_is_the_last_float64_that_passes_when_narrowed(fold, compare):
    at = fold(LIMITS)
    with np.errstate(over="ignore"):
        assert compare(at.astype(np.float32), LIMITS).all()
        assert not compare(np.nextafter(at, np.inf).astype(np.float32), LIMITS).any()


def test_infinite_limits():
    assert float32_at_most([np.inf, -np.inf]).tolist() == [np.inf, -np.inf]
    assert float32_below([-np.inf]).tolist() == [-np.inf]


def test_bisection_finds_any_float():
    ends = np.full(len(LIMITS), LARGEST)
    assert (last_true(lambda values: values <= LIMITS, -ends, ends) == LIMITS).all()
