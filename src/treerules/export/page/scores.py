"""A model's scores, each beside what can be had without a model."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from attrs import frozen

from treerules.arrays import Array
from treerules.errors import TreeRulesError
from treerules.model.criteria import poisson_deviance
from treerules.model.ensemble import Model
from treerules.model.outputs import PREDICTION, PROBABILITY
from treerules.model.scalars import Label
from treerules.scoring.metrics import METRICS
from treerules.scoring.predict import importances
from treerules.scoring.tally import ClassTally, Tally, ValueTally, is_poisson
from treerules.words.numbers import show_class, show_percent, show_rounded, show_text


@frozen
class Score:
    title: str
    meaning: str
    baseline: str  # what the baseline does
    results: dict[str, tuple[str, str]]  # for each sample, the model's figure and the baseline's


def _commonest_share(model: Model, found: ClassTally, label: Label | None) -> float:
    return float(found.weights.sum(0).max() / found.weight.sum())


def _coin(model: Model, found: ClassTally, label: Label | None) -> float | None:
    present = [each for each, weight in zip(found.labels, found.weights.sum(0)) if weight]
    return 0.5 if len(present) > 1 and label in (None, *present) else None


def _rate_and_flagged(model: Model, found: ClassTally, label: Label | None) -> tuple[float, float]:
    """The shares of rows that have the label, and that get it."""
    is_flagged = [answer == label for answer in found.answers(model, PREDICTION).tolist()]
    cases, rows = found.weights[:, found.labels.index(label)].sum(), found.weight.sum()
    return float(cases / rows), float(found.weight[is_flagged].sum() / rows)


def _chance_precision(model: Model, found: ClassTally, label: Label | None) -> float | None:
    rate, flagged = _rate_and_flagged(model, found, label)
    return rate if flagged else None


def _chance_recall(model: Model, found: ClassTally, label: Label | None) -> float | None:
    rate, flagged = _rate_and_flagged(model, found, label)
    return flagged if rate else None


def _mean(found: ValueTally) -> float:
    return float(np.average(found.mean, weights=found.weight))


def _spread(model: Model, found: ValueTally, label: None) -> float:
    between = found.weight @ (found.mean - _mean(found)) ** 2
    return math.sqrt((found.squared_error.sum() + between) / found.weight.sum())


def _null_deviance(model: Model, found: ValueTally, label: None) -> float:
    between = found.weight @ poisson_deviance(found.mean, np.full_like(found.mean, _mean(found)))
    return float((found.deviance.sum() + between) / found.weight.sum())


@frozen
class _Measure:
    metric: str
    title: str  # `{}` stands for the label
    meaning: str
    baseline: str
    of_baseline: Callable[[Model, Any, Any], float | None]  # None where the metric has no value
    show: Callable[[float], str] = show_percent


_OF_CLASSES = (
    _Measure(
        "accuracy",
        "Accuracy",
        "The share of rows that get the right answer.",
        "always answering the commonest class",
        _commonest_share,
    ),
    _Measure(
        "auc",
        "AUC",
        "The chance that a row of the class is ranked above another row.",
        "ranking at random",
        _coin,
        "{:.3f}".format,
    ),
)
_OF_LABEL = (
    _Measure(
        "precision",
        "Precision for {}",
        "Of the rows that get this answer, the share for which it is right.",
        "picking rows at random",
        _chance_precision,
    ),
    _Measure(
        "recall",
        "Recall of {}",
        "Of the rows of this class, the share that get this answer.",
        "picking as many rows at random",
        _chance_recall,
    ),
)
_OF_VALUES = (
    _Measure(
        "rmse",
        "Typical error",
        "The root of the mean squared error (RMSE). Lower is better.",
        "always answering the mean",
        _spread,
        show_rounded,
    ),
    _Measure(
        "r2",
        "R²",
        "The share of the target's variance that the model explains.",
        "always answering the mean",
        lambda *_: 0.0,
        "{:.3f}".format,
    ),
)
_OF_EVENTS = (
    _Measure(
        "poisson_deviance",
        "Poisson deviance",
        "The mean misfit per unit of exposure. Lower is better.",
        "giving every row the same rate",
        _null_deviance,
        show_rounded,
    ),
)


def scores(model: Model, tallies: Mapping[str, Tally], label: Label | None) -> list[Score]:
    """Those that some sample gives."""

    def score(measure: _Measure) -> Score:
        results = {}
        for name, found in tallies.items():
            if (baseline := measure.of_baseline(model, found, label)) is not None:
                own = METRICS[model.task][measure.metric](model, found, label)
                results[name] = measure.show(own), measure.show(baseline)
        return Score(measure.title.format(show_class(label)), measure.meaning, measure.baseline, results)

    measures = _OF_CLASSES if model.classes else _OF_EVENTS if is_poisson(model) else _OF_VALUES
    return [each for each in map(score, (*measures, *_OF_LABEL * (label is not None))) if each.results]


class Bar(NamedTuple):
    feature: str
    words: str
    share: float


def importance_bars(model: Model) -> list[Bar]:
    """Largest first. A model without statistics has none."""
    try:
        shares = importances(model)
    except TreeRulesError:
        return []
    return [Bar(name, show_text(name), share) for name, share in shares.items() if share]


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
