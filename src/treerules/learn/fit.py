"""`fit`: prepare the table, grow the learner's plan on it, and finish the tree."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Unpack, overload

from attrs import evolve

from treerules.data.columns import Spellings, as_categories
from treerules.data.dataset import Dataset, TableOptions, names_in, read_dataset
from treerules.data.features import feature_of
from treerules.data.sources import stored_rows
from treerules.data.targets import has_few_whole_numbers
from treerules.errors import Option, Part, TreeRulesError, check_choice, suggestion, warn
from treerules.learn.forest import Forest
from treerules.learn.learners import DEFAULT_LEARNER, as_learner
from treerules.learn.levels import with_spellings, without_unused_levels
from treerules.learn.memory.training import InMemory
from treerules.learn.plan import Learner, Training
from treerules.learn.suspects import warn_about_suspects, without_numbered_ids
from treerules.learn.workers import workers
from treerules.model.criteria import POISSON
from treerules.model.ensemble import Ensemble, Model
from treerules.model.scalars import Label
from treerules.model.schema import Task
from treerules.model.tree import Tree, check_tree, tested_features
from treerules.progress import Advance, progress_bar
from treerules.scoring.cutoffs import with_cutoff


class _Options(TableOptions, total=False):
    threads: int | None
    progress: bool | None


@overload
def fit(data: Any, target: Any, learner: Forest, **options: Unpack[_Options]) -> Ensemble: ...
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
    drop_missing_target: bool = False,
    threads: int | None = None,
    progress: bool | None = None,
) -> Model:
    """Learns a `Tree`, or with `Forest` an `Ensemble`. With no `learner`, it is a small, pruned tree.

    `target` and `weights` are a column's name or one value per row. `ignore` leaves columns out,
    `categorical` reads numbers as categories, and `ordered` lists a column's levels from low to high.
    `feature_names` names the columns of rows that have none. `exposure` makes the target a count of
    events, whose rate is learned. `start` is a tree whose tests are kept and grown on from.
    `drop_missing_target` leaves out the rows
    without a target, and says how many. `threads` defaults to the machine's cores, up to 4, and never
    changes the tree. `progress` defaults to a bar on long fits at a terminal.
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
        drop_missing_target=drop_missing_target,
    )
    with progress_bar(progress, "Growing", learner._needs.n_levels, "level") as advance:
        if stored := stored_rows(data):
            with stored.training(target, learner, settled(learner, options), threads, advance) as training:
                return _learned(learner, training, start, {})
        dataset = dataset_for(learner, data, target, options)
        with in_memory(dataset, learner, threads, advance) as coded:
            if learner is DEFAULT_LEARNER:
                warn_about_suspects(dataset, coded.table)
            return _learned(learner, coded, start, dataset.spellings)


def _learned(
    learner: Learner, training: Training, start: Tree | None, spellings: Mapping[str, Spellings]
) -> Model:
    model: Any
    model, doubts = learner._learn(training)
    for doubt in doubts:
        warn(*doubt)
    if start and start.cutoff and set(start.classes) == set(model.classes):
        model = with_cutoff(model, start.cutoff.label, start.cutoff.at)
    finished: Model = with_spellings(without_unused_levels(model, training.summary.codings), spellings)
    return finished


@contextlib.contextmanager
def in_memory(
    dataset: Dataset, learner: Learner, threads: int | None, advance: Advance
) -> Iterator[InMemory]:
    with workers(threads, len(dataset.outcomes) * len(dataset.columns)) as run:
        yield InMemory.of(dataset, learner._needs, run, advance)


def dataset_for(learner: Learner, data: Any, target: Any, options: TableOptions) -> Dataset:
    """The table as the learner sees it."""
    dataset = read_dataset(data, target, settled(learner, options))
    if (criterion := learner._needs.criterion) and criterion.counts_events and dataset.outcomes.min() < 0:
        cause = (
            f"counts events, but {dataset.target.name!r} is negative in {(dataset.outcomes < 0).sum()} rows."
        )
        raise TreeRulesError(Option("criterion", criterion.name), f" {cause} Correct them.")
    if learner._needs.leaves_out_ids:
        dataset = without_numbered_ids(dataset, learner._needs.steered)
    if not learner._needs.few_whole_numbers_are_categories:
        return dataset
    columns = tuple(as_categories(each) if has_few_whole_numbers(each) else each for each in dataset.columns)
    return evolve(dataset, features=tuple(map(feature_of, columns)), columns=columns)


def settled(learner: Learner, options: TableOptions) -> TableOptions:
    """The options, with the task that the learner implies. A misspelt one would do nothing, so is refused."""
    known = list(TableOptions.__annotations__)
    for name in sorted(options.keys() - set(known)):
        raise TreeRulesError(f"There is no option {name!r}. {suggestion(name, known)}")
    task, criterion = options.get("task"), learner._needs.criterion
    if options.get("exposure") is not None and not (criterion := criterion or POISSON).counts_events:
        raise TreeRulesError(
            Option("exposure", bare=True), " is for Cart with ", Option("criterion", "poisson"), "."
        )
    if (start := options.get("start")) is not None:
        check_tree(start)
        options = options | read_like(start, options)
    if task is not None:
        check_choice("task", task, ("classification", "regression"))
    if criterion and task not in (None, criterion.task):
        what: Part = (
            Option("criterion", criterion.name) if hasattr(learner, "criterion") else type(learner).__name__
        )
        what = what if options.get("exposure") is None else Option("exposure", bare=True)
        cause = f" is for {criterion.task}, but "
        raise TreeRulesError(what, cause, Option("task", task), ". Leave one of them out.")
    return options | {"task": criterion.task if criterion else task}


def read_like(model: Model, options: TableOptions) -> TableOptions:
    """The columns that a model takes for categories are read so, and in its order."""
    tested = tested_features(model)
    orders = {each.name: each.levels for each in tested if each.kind == "ordered"}
    named = names_in(options.get("categorical"), "categorical")
    categorical = [*named, *(each.name for each in tested if each.kind == "categorical")]
    return {"categorical": categorical, "ordered": {**orders, **(options.get("ordered") or {})}}
