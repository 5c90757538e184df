"""The thresholds that a user allows for a feature. They are numbered, and bin k ends at threshold k."""

import datetime as dt
from collections.abc import Iterable
from decimal import Decimal

import numpy as np
from attrs import frozen

from treerules.arrays import Array
from treerules.errors import Option, TreeRulesError, suggestion
from treerules.model.scalars import Cut
from treerules.model.schema import Feature

Thresholds = float | tuple[Cut, ...]
"""A step, whose multiples are allowed, or else all that are."""

_MOST_STEPS = 2.0**48  # further from 0, dividing by the step could miss by more than one bin


@frozen(eq=False)
class Multiples:
    digits: float
    scale: float  # the step is digits / scale, so that 3 steps of 0.1 are 0.3

    def cuts(self, numbers: Array) -> Array:
        return np.asarray(numbers * self.digits / self.scale + 0.0)

    def bins(self, values: Array) -> Array:
        values = values.astype(np.float64)
        with np.errstate(over="ignore"):
            bins = np.ceil(values * self.scale / self.digits).clip(-_MOST_STEPS, _MOST_STEPS)
        bins += 1.0 * (values > self.cuts(bins)) - (values <= self.cuts(bins - 1))
        return np.asarray(bins.clip(-_MOST_STEPS, _MOST_STEPS))


@frozen(eq=False)
class Listed:
    ascending: Array

    def cuts(self, numbers: Array) -> Array:
        return np.asarray(self.ascending[numbers.astype(np.intp)])

    def bins(self, values: Array) -> Array:
        return np.where(np.isnan(values), np.nan, self.ascending.searchsorted(values))


Allowed = Multiples | Listed


def check_names(thresholds: Iterable[str], features: Iterable[Feature]) -> None:
    known = [feature.name for feature in features]
    for name in (name for name in thresholds if name not in known):
        cause = f" names {name!r}, which is not a feature. {suggestion(name, known)}"
        raise TreeRulesError(Option("thresholds", bare=True), cause)


def allowed_for(feature: Feature, thresholds: Thresholds) -> Allowed:
    kinds = {type(cut) for cut in thresholds} if isinstance(thresholds, tuple) else {float}
    suitable: dict[str, set[type]] = {
        "numeric": {float},
        "date": {dt.date},
        "timestamp": {dt.date, dt.datetime},
    }
    if not kinds <= suitable.get(feature.kind, set()):
        cure = (
            "Leave it out"
            if feature.has_levels
            else "Give numbers a step or a list, and dates a list of dates"
        )
        cause = f" does not suit {feature.name!r}, which is {feature.kind}. {cure}."
        raise TreeRulesError(Option("thresholds", bare=True), cause)
    if isinstance(thresholds, tuple):
        kind = {"numeric": "float64", "date": "datetime64[D]"}.get(feature.kind, "datetime64[us]")
        return Listed(np.unique(np.array(thresholds, kind)))
    places = min(max(0, -int(Decimal(repr(thresholds)).as_tuple().exponent)), 300)
    return Multiples(float(Decimal(repr(thresholds)).scaleb(places)), 10.0**places)


def between(allowed: Allowed, low: Array, high: Array) -> list[Cut]:
    """The middle one of the thresholds with `low <= threshold < high`, of which there must be one."""
    cuts: list[Cut] = allowed.cuts((allowed.bins(low) + allowed.bins(high) - 1) // 2).tolist()
    return cuts
