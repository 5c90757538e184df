"""`fit`: prepare the table, grow the learner's plan on it, and finish the tree."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack, overload

from attrs import evolve

from treerules.data.columns import Spellings
from treerules.data.dataset import TableOptions
from treerules.data.sources import stored_rows
from treerules.errors import Option, TreeRulesError, warn
from treerules.learn.forest import Forest
from treerules.learn.in_memory import in_memory
from treerules.learn.learners import DEFAULT_LEARNER, as_learner
from treerules.learn.levels import with_spellings, without_unused_levels
from treerules.learn.plan import Learner, Training
from treerules.learn.preparing import prepared, settled
from treerules.learn.scorecard import Scorecard
from treerules.learn.suspects import warn_about_suspects
from treerules.model.ensemble import Ensemble, Model
from treerules.model.inputs import with_derived
from treerules.model.scalars import Label
from treerules.model.schema import Task
from treerules.model.tree import Tree
from treerules.progress import progress_bar
from treerules.scoring.cutoffs import with_cutoff


class _Options(TableOptions, total=False):
    threads: int | None
    progress: bool | None


@overload
def fit(data: Any, target: Any, learner: Forest | Scorecard, **options: Unpack[_Options]) -> Ensemble: ...
@overload
def fit(data: Any, target: Any, learner: Learner | None = None, **options: Unpack[_Options]) -> Tree: ...
def fit(
    data: Any,
    target: Any,
    learner: Learner | None = None,
    *,
    weights: Any = None,
    ignore: Sequence[str] | None = None,
    categorical: Sequence[str] | None = None,
    ordered: Mapping[str, Sequence[Label]] | None = None,
    feature_names: Sequence[str] | None = None,
    task: Task | None = None,
    exposure: Any = None,
    start: Tree | None = None,
    derived: Mapping[str, str] | None = None,
    drop_missing_target: bool = False,
    threads: int | None = None,
    progress: bool | None = None,
) -> Model:
    """Learns a `Tree`, or with `Forest` or `Scorecard` an `Ensemble`. With no `learner`, it is a small tree.

    `target` and `weights` are a column's name or one value per row. `ignore` leaves columns out,
    `categorical` reads numbers as categories, and `ordered` lists a column's levels from low to high.
    `feature_names` names the columns of rows that have none. `exposure` makes the target a count of
    events, whose rate is learned. `start` is a tree whose tests are kept and grown on from.
    `derived` adds columns that are arithmetic on others, as in `{"ltv": "Amount / Price"}`, and which the
    model then computes itself. `drop_missing_target` leaves out the rows without a target, and says how many.
    `threads` defaults to the machine's cores, up to 4, and never changes the tree. `progress` defaults to a
    bar on long fits at a terminal.
    """
    learner = as_learner(learner)
    options = TableOptions(
        weights=weights,
        ignore=ignore,
        categorical=categorical,
        ordered=ordered,
        feature_names=feature_names,
        task=task,
        exposure=exposure,
        start=start,
        derived=derived,
        drop_missing_target=drop_missing_target,
    )
    with progress_bar(progress, "Growing", learner.needs.n_levels, "level") as advance:
        formulas = settled(learner, options).get("derived")
        if stored := stored_rows(data):
            if formulas:
                raise TreeRulesError(
                    Option("derived", bare=True),
                    " is for tables in memory. Compute the columns in SqlTable(query=...), fit, and then "
                    "give the model their formulas with with_derived().",
                )
            with stored.training(target, learner, settled(learner, options), threads, advance) as training:
                return _learned(learner, training, start, {})
        learner, dataset = prepared(learner, data, target, options)
        with in_memory(dataset, learner, threads, advance) as coded:
            if learner is DEFAULT_LEARNER:
                warn_about_suspects(dataset, coded.table)
            model: Any = _learned(learner, coded, start, dataset.spellings)
    kept = {each.name for each in model.features}  # `ignore` may name a derived column
    finished: Model = (
        with_derived(model, {name: formulas[name] for name in formulas if name in kept})
        if formulas
        else model
    )
    return finished


def _learned(
    learner: Learner, training: Training, start: Tree | None, spellings: Mapping[str, Spellings]
) -> Model:
    model: Any
    model, warnings = learner.learn(training)
    for warning in warnings:
        warn(*warning)
    if start and start.cutoff and set(start.classes) == set(model.classes):
        model = with_cutoff(model, start.cutoff.label, start.cutoff.at)
    if start and start.points and set(start.classes) == set(model.classes):
        model = evolve(model, points=start.points)
    finished: Model = with_spellings(without_unused_levels(model, training.summary.codings), spellings)
    return finished
