"""`fit`: from a user's table to a finished tree."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from attrs import evolve, frozen

from treerules.arrays import Array
from treerules.data.columns import as_categories
from treerules.data.dataset import Dataset, TableOptions, has_few_whole_numbers, read_dataset
from treerules.data.features import feature_of
from treerules.learn.growth.assembly import tree_of
from treerules.learn.growth.grow import Limits, grow
from treerules.learn.learners import C45, DEFAULT_LEARNER, Cart, Id3, Learner
from treerules.learn.memory.frontier import Frontier
from treerules.learn.pruning.cost_complexity import prune
from treerules.learn.pruning.error_based import collapse, prune_by_errors
from treerules.learn.pruning.tuning import FOLDS, best_alpha, hashed_folds
from treerules.learn.recipes import as_learner, selector_and_limits, stated_task
from treerules.learn.splits.coding import CodedTable, encode
from treerules.learn.suspects import warn_about_suspects
from treerules.learn.workers import Map, workers
from treerules.model.scalars import Label
from treerules.model.schema import Task
from treerules.model.tree import Tree
from treerules.progress import Advance, progress_bar
from treerules.scoring.router import route
from treerules.scoring.tally import Tally, tally_classes, tally_values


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
    threads: int | None = None,
    progress: bool | None = None,
) -> Tree:
    """Learns a tree. With no `learner`, it is a small one, pruned by cross-validation.

    `target` and `weights` are a column's name or one value per row. `ignore` leaves columns out,
    `categorical` reads numbers as categories, and `ordered` lists a column's levels from low to high.
    `feature_names` names the columns of rows that have none. `threads` defaults to the machine's cores,
    up to 4, and never changes the tree. `progress` defaults to a bar on long fits at a terminal.
    """
    learner = as_learner(learner)
    options = TableOptions(
        weights=weights,
        ignore=ignore,
        categorical=categorical,
        ordered=ordered,
        feature_names=feature_names,
        task=stated_task(learner, task),
    )
    return fit_source(data, target, learner, options, threads, progress)


@functools.singledispatch
def fit_source(
    data: Any,
    target: Any,
    learner: Learner,
    options: TableOptions,
    threads: int | None,
    progress: bool | None,
) -> Tree:
    """Fits a table in memory. A database registers its own way to supply the grower's levels."""
    dataset = dataset_for(learner, data, target, options)
    return fit_dataset(dataset, learner, threads, progress, warn=learner is DEFAULT_LEARNER)


def dataset_for(learner: Learner, data: Any, target: Any, options: TableOptions) -> Dataset:
    """The table as the learner sees it."""
    dataset = read_dataset(data, target, options | {"task": stated_task(learner, options.get("task"))})
    if not isinstance(learner, Id3):
        return dataset
    columns = tuple(as_categories(each) if has_few_whole_numbers(each) else each for each in dataset.columns)
    return evolve(dataset, features=tuple(map(feature_of, columns)), columns=columns)


@frozen(eq=False)
class Training:
    """A table, coded once for any number of trees."""

    dataset: Dataset
    learner: Learner
    table: CodedTable
    run: Map

    @classmethod
    def of(cls, dataset: Dataset, learner: Learner, run: Map) -> "Training":
        max_bins = learner.max_bins if isinstance(learner, Cart) and learner.max_bins != "auto" else None
        return cls(dataset, learner, encode(dataset.features, dataset.columns, max_bins, run), run)

    def start(self, rows: Array | None = None) -> tuple[Frontier, Limits]:
        """The root of a tree on some or all of the rows."""
        outcomes, weights, target = self.dataset.outcomes, self.dataset.weights, self.dataset.target
        classes = outcomes if target.classes else np.zeros(len(outcomes), np.intp)
        totals = np.bincount(classes, weights, len(target.classes))
        selector, limits = selector_and_limits(
            self.learner, target, self.table.codings, totals, len(outcomes)
        )
        rows = np.arange(len(outcomes)) if rows is None else rows
        return Frontier.root(self.table, selector, self.run, rows, outcomes, weights), limits

    def grown(self, advance: Advance, rows: Array | None = None) -> Tree:
        root, limits = self.start(rows)
        return tree_of(grow(root, limits, advance), root.selector, self.dataset.target)

    def trials(self, advance: Advance) -> Iterator[tuple[Tree, Tally]]:
        """For each fold, a tree grown without it, and the fold's tally in that tree."""
        folds = hashed_folds(self.dataset, self.table)
        for fold in range(min(FOLDS, len(folds))):
            tree = self.grown(advance, (folds != fold).nonzero()[0])
            yield tree, tally_dataset(tree, self.dataset.take((folds == fold).nonzero()[0]))


def tally_dataset(tree: Tree, dataset: Dataset) -> Tally:
    leaves = route(tree, dataset.table)
    if tree.task == "regression":
        return tally_values(tree, leaves, dataset.outcomes, dataset.weights)
    return tally_classes(tree, leaves, dataset.target.classes, dataset.outcomes, dataset.weights)


def fit_dataset(
    dataset: Dataset, learner: Learner, threads: int | None, progress: bool | None, *, warn: bool = False
) -> Tree:
    is_tuned = isinstance(learner, Cart) and learner.ccp_alpha == "cv"
    n_levels = None if is_tuned or isinstance(learner, C45) else learner.max_depth
    with (
        workers(threads, len(dataset.outcomes) * len(dataset.columns)) as run,
        progress_bar(progress, "Growing", n_levels, "level") as advance,
    ):
        training = Training.of(dataset, learner, run)
        if warn:
            warn_about_suspects(dataset, training.table)
        tree = training.grown(advance)
        if isinstance(learner, C45):
            tree = collapse(tree)
            return prune_by_errors(tree, dataset, learner.confidence) if learner.prune else tree
        if isinstance(learner, Id3) or learner.ccp_alpha == 0 or tree.n_leaves == 1:
            return tree
        alpha = best_alpha(tree, training.trials(advance)) if learner.ccp_alpha == "cv" else learner.ccp_alpha
        return prune(tree, alpha)
