"""The impurity criteria. To add one, write its formulas, and list its record in CRITERIA.

A set of rows is described by its weight `W` and by parts `S_k` that add up over rows: the weight of each
class or, in regression, the weighted sum of the targets. Its cost is `W` times its impurity, and the gain of
a split is the node's cost less that of its children.
"""

from collections.abc import Callable

import numpy as np
from attrs import frozen

from treerules.arrays import Array
from treerules.model.schema import Task
from treerules.model.stats import ClassStats, RateStats, Stats, ValueStats

_TINY = np.finfo(np.float64).tiny


@frozen(kw_only=True)
class Criterion:
    name: str
    task: Task
    stats: type[Stats]
    impurity: Callable[[Array], Array]
    """Of each row of statistics: the weights of the classes, or else the fields of `stats`."""
    gain_terms: Callable[[Array, Array, Array, Array], Array]
    """From `S_k` and `W` of a split's left side and of its node, a term of the gain for each part.

    The terms add up to the node's cost less that of the two sides. Each must be convex in the left side's
    `S_k` and `W`: the search of large nodes relies on it.
    """
    dispersion: Callable[[Array], Array]
    """Of each row of statistics, what one degree of freedom gains by chance if every row weighs 1.

    `level_penalty` charges a multiple of it for each level.
    """
    deviance: Callable[[Array, Array], Array] | None = None
    """In regression, the loss of predicting the second value where the first is true."""
    has_twin_terms: bool = False
    """Whether two classes have equal terms, so that one class can stand for both."""
    counts_events: bool = False
    """Whether targets are at least 0, and a leaf needs some. Other targets count from their node's mean."""


def _shares(weights: Array) -> Array:
    total = weights.sum(-1, keepdims=True)
    return np.asarray(weights / np.where(total > 0, total, 1))


def _ratio(amounts: Array, weights: Array) -> Array:
    return np.asarray(amounts / np.where(weights > 0, weights, np.inf))


def gini(weights: Array) -> Array:
    """sum_k p_k (1 - p_k), where p_k is the share of class k (Breiman et al. 1984)."""
    shares = _shares(weights)
    return np.asarray((shares * (1 - shares)).sum(-1))


def entropy(weights: Array) -> Array:
    """-sum_k p_k log2 p_k (Quinlan 1986)."""
    shares = _shares(weights)
    return np.asarray(0.0 - (shares * np.log2(np.where(shares > 0, shares, 1))).sum(-1))


def _variance(stats: Array) -> Array:
    """sum_i w_i (y_i - mean)^2 / W."""
    return _ratio(stats[:, 2], stats[:, 0])


def poisson_deviance(actual: Array, predicted: Array) -> Array:
    """2 (y ln(y / m) - y + m)."""
    with np.errstate(all="ignore"):
        surprise = np.where(actual > 0, actual * np.log(actual / predicted), 0)
    return np.asarray(np.maximum(2 * (surprise - actual + predicted), 0))


def _squared_terms(part: Array, weight: Array, node_part: Array, node_weight: Array) -> Array:
    """(S_left - S W_left / W)^2 / (W_left W_right / W): the sum of squares between the two sides."""
    share = weight / node_weight
    excess: Array = part - node_part * share
    share *= np.abs(node_weight - weight)
    terms: Array = excess * (1 / share)  # divided first, so that tiny weights do not underflow
    terms *= excess
    return terms


def _information_terms(part: Array, weight: Array, node_part: Array, node_weight: Array) -> Array:
    """The sum over both sides of O log2(O / E), where O = S_side and E = S W_side / W."""
    expected = node_part * (weight / node_weight)
    return np.asarray(_surprise(part, expected) + _surprise(node_part - part, node_part - expected))


def _surprise(observed: Array, expected: Array) -> Array:
    bits: Array = observed / expected
    np.log2(np.fmin(np.fmax(bits, _TINY, out=bits), 1 / _TINY, out=bits), out=bits)
    bits *= observed
    return bits


_BITS_TO_DEVIANCE = 2 * np.log(2)  # deviance, which is chi-squared by chance, is twice the gain in nats

GINI = Criterion(
    name="gini",
    task="classification",
    stats=ClassStats,
    impurity=gini,
    gain_terms=_squared_terms,  # Gini impurity is the summed variance of the classes' indicators
    dispersion=gini,
    has_twin_terms=True,
)
ENTROPY = Criterion(
    name="entropy",
    task="classification",
    stats=ClassStats,
    impurity=entropy,
    gain_terms=_information_terms,
    dispersion=lambda stats: np.full(len(stats), 1 / _BITS_TO_DEVIANCE),
)
SQUARED_ERROR = Criterion(
    name="squared_error",
    task="regression",
    stats=ValueStats,
    impurity=_variance,
    gain_terms=_squared_terms,
    dispersion=_variance,
    deviance=lambda actual, predicted: (actual - predicted) ** 2,
)
POISSON: Criterion = Criterion(
    name="poisson",
    task="regression",
    stats=RateStats,
    impurity=lambda stats: _ratio(stats[:, 3], stats[:, 0]),
    gain_terms=lambda *sums: _BITS_TO_DEVIANCE * _information_terms(*sums),
    # The larger of Pearson's estimate, variance / mean, and the mean deviance.
    dispersion=lambda stats: np.maximum(_ratio(_variance(stats), stats[:, 1]), POISSON.impurity(stats)),
    deviance=poisson_deviance,
    counts_events=True,
)

CRITERIA = {criterion.name: criterion for criterion in (GINI, ENTROPY, SQUARED_ERROR, POISSON)}
"""Each task's default comes first."""
