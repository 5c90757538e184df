"""The rows that a page judges a model on. Only their totals are kept."""

from typing import Any

import numpy as np
from attrs import evolve, frozen

from treerules.analysis.edits.recounting import CountedRows
from treerules.errors import Option, TreeRulesError
from treerules.model.ensemble import Model
from treerules.model.rates import whole_stats
from treerules.model.stats import ClassStats, RateStats
from treerules.model.tree import Tree, leaves
from treerules.scoring.tally import ClassTally, Tally, ValueTally, column_names, is_poisson
from treerules.words.figures import has_spread
from treerules.words.numbers import show_rounded

TRAINING, HOLDOUT = "training", "holdout"


@frozen(eq=False)
class Holdout:
    sample: CountedRows
    tally: Tally
    unit: str  # what its weight counts
    is_like_training: bool  # every leaf has as many rows as in training, so they are hardly new ones

    @classmethod
    def of(cls, model: Model, data: Any, **options: Any) -> "Holdout | None":
        if data is None:
            for name in (name for name, value in options.items() if value is not None):
                raise TreeRulesError(
                    Option(name, bare=True), " is about the rows of data. Give data, or leave it out."
                )
            return None
        sample = CountedRows.of(model, data, **options)
        is_optional = isinstance(model, Tree) and options["target"] is None  # shares alone show drift
        if is_optional and model.target.name not in column_names(sample.rows, model):
            sample = evolve(sample, target=None)
        found, trained = sample.tally(model), training_tally(model)
        has_exposure = sample.exposure is not None or model.target.exposure or is_poisson(model)
        unit = "exposure" if has_exposure else "rows" if sample.weights is None else "weight"
        return cls(sample, found, unit, trained is not None and np.allclose(found.weight, trained.weight))

    @property
    def has_target(self) -> bool:
        return self.sample.target is not None

    @property
    def size(self) -> str:
        return show_size(float(self.tally.weight.sum()), self.unit)


def show_size(weight: float, unit: str) -> str:
    amount = show_rounded(weight)
    return f"{amount} row{'s' * (weight != 1)}" if unit == "rows" else f"{unit} {amount}"


def training_tally(model: Model) -> Tally | None:
    """What a tree's leaves remember. An ensemble's do not say how its sum did."""
    if not isinstance(model, Tree) or not has_spread(model):
        return None
    stats: list[Any] = [leaf.stats for leaf in leaves(model)]
    if None in stats or not any(each.weight for each in stats):
        return None

    def column(name: str) -> Any:
        return np.array([getattr(each, name) for each in stats], np.float64)

    if isinstance(stats[0], ClassStats):
        return ClassTally(column("weight"), model.classes, column("weights"))
    absolute_error = np.full(len(stats), np.nan)  # which leaves do not keep
    found = ValueTally(column("weight"), column("mean"), column("squared_error"), absolute_error)
    return evolve(found, deviance=column("deviance")) if isinstance(stats[0], RateStats) else found


def with_figures(model: Model, holdout: Holdout | None) -> tuple[Model, str | None]:
    """The model with statistics in its nodes, and whose they are. A tree without any takes the holdout's."""
    if whole_stats(model.members[0]):
        return model, TRAINING
    if isinstance(model, Tree) and holdout and holdout.has_target:
        return holdout.sample.counted(model), HOLDOUT
    return model, None


def labelled_tallies(model: Model, holdout: Holdout | None) -> dict[str, Tally]:
    """Training's and the holdout's, as far as they know the target."""
    found = {
        TRAINING: training_tally(model),
        HOLDOUT: holdout.tally if holdout and holdout.has_target else None,
    }
    return {name: tally for name, tally in found.items() if tally is not None}
