"""Cumulative gains: how much of the target lies in the rows that the model ranks highest."""

from collections.abc import Mapping

import numpy as np

from treerules.arrays import Array
from treerules.model.ensemble import Model
from treerules.model.outputs import PREDICTION, PROBABILITY
from treerules.model.scalars import Label
from treerules.scoring.tally import ClassTally, Tally, ValueTally


def gains(model: Model, tallies: Mapping[str, Tally], label: Label | None) -> dict[str, list[float]]:
    """For each sample, the share of the class, or of the target's total, in the top 0%, 1%, ... 100% of rows.

    Rows that tie come in no order, so the curve crosses them in a straight line. A point for each row would
    put the rows' own targets into the page.
    """
    curves = {}
    for name, found in tallies.items():
        ranks, amounts = _ranks_and_amounts(model, found, label)
        if amounts.any() and amounts.min() >= 0:  # a total of both signs has no shares
            order = np.unique(-ranks, return_inverse=True)[1]
            rows, caught = (np.bincount(order + 1, each).cumsum() for each in (found.weight, amounts))
            curves[name] = np.interp(np.linspace(0, 1, 101), rows / rows[-1], caught / caught[-1]).tolist()
    return curves


def _ranks_and_amounts(model: Model, found: Tally, label: Label | None) -> tuple[Array, Array]:
    if isinstance(found, ValueTally):
        return found.answers(model, PREDICTION), found.weight * found.mean
    if label is None:
        return np.zeros(0), np.zeros(0)
    assert isinstance(found, ClassTally)
    column = model.classes.index(label)
    return found.answers(model, PROBABILITY)[:, column], found.weights[:, column]
