"""How well a learner does on rows that it has not seen."""

import numbers
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Unpack

import numpy as np
from attrs import evolve

from treerules.arrays import Array, starts_of
from treerules.data.columns import as_categories
from treerules.data.dataset import Dataset, TableOptions
from treerules.data.features import feature_of
from treerules.data.tables import Columns
from treerules.errors import Option, TreeRulesError, check_whole, listing, warn
from treerules.learn.in_memory import in_memory
from treerules.learn.learners import Learner, as_learner
from treerules.learn.options import refusal
from treerules.learn.preparing import prepared
from treerules.model.ensemble import Model
from treerules.model.scalars import Label, as_tuple
from treerules.progress import progress_bar, stay
from treerules.scoring.metrics import METRICS, metric_name
from treerules.scoring.tally import Tally, tally_dataset

_Trial = tuple[Array, Array]
"""The rows to learn from, and the rows to be judged on."""


def cross_validate(
    data: Any,
    target: Any,
    learner: Learner | None = None,
    *,
    folds: int = 5,
    metric: str | None = None,
    label: Label | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: bool | None = None,
    **options: Unpack[TableOptions],
) -> Columns:
    """A row for each `fold`: the `train_score`, `test_score` and `leaves` of a tree fitted without it.

    Folds are shuffled by `seed`, and stratified for classes. `metric` and its `label` are `score`'s, and the
    other options are those of `fit`.
    """
    learner, dataset = prepared(as_learner(learner), data, target, options)
    trials = held_out(dataset, folds, seed)
    return {
        "fold": list(range(1, folds + 1)),
        **_results(dataset, learner, trials, metric, label, threads, progress),
    }


def learning_curve(
    data: Any,
    target: Any,
    learner: Learner | None = None,
    *,
    sizes: Sequence[int | float] = (0.1, 0.2, 0.4, 0.6, 0.8, 1.0),
    folds: int = 5,
    metric: str | None = None,
    label: Label | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: bool | None = None,
    **options: Unpack[TableOptions],
) -> Columns:
    """A row for each training `size`: the mean `train_score`, `test_score` and `leaves` over the folds.

    `sizes` are numbers of rows or, as floats, shares of the rows that a fold leaves for training. The other
    options are those of `cross_validate`.
    """
    learner, dataset = prepared(as_learner(learner), data, target, options)
    whole = held_out(dataset, folds, seed)
    most = min(len(train) for train, _ in whole)
    counts = sorted({_row_count(size, most) for size in as_tuple(sizes, "sizes") or [sizes]})
    shuffled = [(_interleaved(dataset, train), test) for train, test in whole]
    trials = [(train[:count], test) for count in counts for train, test in shuffled]
    results = _results(dataset, learner, trials, metric, label, threads, progress)
    means = {name: np.reshape(values, (-1, folds)).mean(1).tolist() for name, values in results.items()}
    return {"size": counts, **means}


def held_out(dataset: Dataset, folds: int, seed: int) -> list[_Trial]:
    """Shuffles the rows and deals them out, class by class. Each fold is held out once."""
    check_whole("folds", folds, 2)
    check_whole("seed", seed, 0)
    n_rows = len(dataset.outcomes)
    if folds > n_rows:
        raise TreeRulesError(f"{folds} folds need {folds} rows, and the table has {n_rows}. Use fewer folds.")
    order = np.random.default_rng(seed).permutation(n_rows)
    if dataset.target.classes:
        order = order[dataset.outcomes[order].argsort(kind="stable")]
    return [(np.delete(order, np.s_[fold::folds]), order[fold::folds]) for fold in range(folds)]


def _interleaved(dataset: Dataset, rows: Array) -> Array:
    """Rows that come class by class, reordered so that the first few hold the classes in proportion."""
    if not dataset.target.classes:
        return rows
    classes = dataset.outcomes[rows]
    sizes = np.bincount(classes)
    place_in_class = (np.arange(len(rows)) - starts_of(sizes)[classes]) / sizes[classes]
    return np.asarray(rows[place_in_class.argsort(kind="stable")])


def _row_count(size: Any, most: int) -> int:
    is_count = isinstance(size, numbers.Integral)
    is_number = isinstance(size, numbers.Real) and not isinstance(size, bool)
    if not is_number or not 0 < size <= (most if is_count else 1):
        raise TreeRulesError(
            f"sizes must list shares above 0 and up to 1.0, or whole numbers from 1 to {most} (the rows "
            f"that a fold leaves for training), not {size!r}."
        )
    return int(size) if is_count else max(1, round(float(size) * most))


def _results(
    dataset: Dataset,
    learner: Learner,
    trials: list[_Trial],
    metric: str | None,
    label: Label | None,
    threads: int | None,
    progress: bool | None,
) -> Columns:
    criterion = learner.needs.criterion
    if metric is None and (dataset.target.exposure or (criterion and criterion.counts_events)):
        metric = "poisson_deviance"
    metric = metric_name(dataset.target.task, metric)
    if label is not None and label not in dataset.target.classes:
        raise refusal(
            "label", f"one of the classes, {listing(dataset.target.classes) or 'if there are any'}", label
        )
    if metric == "r2" and any(len(test) == 1 for _, test in trials):
        cause = "A fold holds out only one row, whose R² means nothing. Use fewer folds, or "
        warn(cause, Option("metric", "rmse"), ".")
    measure = METRICS[dataset.target.task][metric]
    results: Columns = {"train_score": [], "test_score": [], "leaves": []}
    for model, seen, unseen in _fitted(dataset, learner, trials, threads, progress):
        results["train_score"].append(measure(model, tally_dataset(model, seen), label))
        results["test_score"].append(measure(model, tally_dataset(model, unseen), label))
        results["leaves"].append(model.n_leaves)
    return results


def held_out_tallies(
    data: Any,
    target: Any,
    learner: Learner | None,
    folds: int,
    decide: Callable[[Model], Model],
    threads: int | None = None,
    progress: bool | None = None,
    **options: Unpack[TableOptions],
) -> list[tuple[Model, Tally]]:
    """For several metrics from one `cross_validate`: each fold's model, and its tally of that fold.

    `decide` gives each model its cutoff, if any.
    """
    learner, dataset = prepared(as_learner(learner), data, target, options)
    fitted = _fitted(dataset, learner, held_out(dataset, folds, 0), threads, progress)
    decided = ((decide(model), unseen) for model, _, unseen in fitted)
    return [(model, tally_dataset(model, unseen)) for model, unseen in decided]


def _fitted(
    dataset: Dataset, learner: Learner, trials: list[_Trial], threads: int | None, progress: bool | None
) -> Iterator[tuple[Model, Dataset, Dataset]]:
    """Each trial's model, with the rows that it saw and those held out."""
    with progress_bar(progress, "Validating", len(trials), "fold") as advance:
        for train, test in trials:
            seen = _as_if_alone(dataset.take(np.sort(train)))
            with in_memory(seen, learner, threads, stay) as training:
                model, _ = learner.learn(training)
            yield model, seen, dataset.take(test)
            advance()


def _as_if_alone(part: Dataset) -> Dataset:
    """Forgets the levels that only held-out rows have, which `fit` would not know of either."""
    columns = tuple(each if each.levels is None else as_categories(each) for each in part.columns)
    return evolve(part, features=tuple(map(feature_of, columns)), columns=columns)
