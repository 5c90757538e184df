"""What a node knows about the training rows that reached it."""

import math
from collections.abc import Iterable
from typing import Any

from attrs import field, frozen

from treerules.errors import TreeRulesError


def _finite(value: Any) -> float:
    try:
        if math.isfinite(value):
            return float(value)
    except (TypeError, OverflowError):
        pass
    raise TreeRulesError(f"Statistics must be finite numbers, not {value!r}.")


def _amount(value: Any) -> float:
    if type(value) is float and 0 <= value < math.inf:  # as in nearly all of a large model's calls
        return value
    amount = _finite(value)
    if amount < 0:
        raise TreeRulesError(f"Weights and squared errors must be at least 0, not {value!r}.")
    return amount


def as_amounts(values: Iterable[float]) -> tuple[float, ...]:
    if not isinstance(values, Iterable) or isinstance(values, dict):
        raise TreeRulesError(f"Give one weight per class, in the order of the classes, not {values!r}.")
    return tuple(map(_amount, values))


@frozen
class ClassStats:
    """The row weight of each class, in the order of `tree.classes` and before `class_weight`."""

    weights: tuple[float, ...] = field(converter=as_amounts)

    @property
    def weight(self) -> float:
        return math.fsum(self.weights)


@frozen
class ValueStats:
    """Row weight, the target's mean, and the weighted sum of squared deviations from that mean."""

    weight: float = field(converter=_amount)
    mean: float = field(converter=_finite)
    squared_error: float = field(converter=_amount)

    @property
    def variance(self) -> float:
        return self.squared_error / self.weight if self.weight else 0.0


@frozen
class RateStats(ValueStats):
    """In a Poisson tree, `weight` is the exposure and `mean` the events per unit of it."""

    deviance: float = field(converter=_amount)

    @property
    def events(self) -> float:
        return float(f"{self.weight * self.mean:.15g}")  # without the noise of dividing and multiplying


Stats = ClassStats | ValueStats
