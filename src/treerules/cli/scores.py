"""How good a fitted model is, beside one that always gives the same answer."""

import contextlib
import math
import statistics
from collections.abc import Callable, Sequence
from typing import Any

import click
from attrs import evolve

import treerules as tr
from treerules.cli.messages import flags_of, in_flags
from treerules.data.tables import Table
from treerules.errors import TreeRulesError
from treerules.learn.plan import Learner
from treerules.learn.validation import held_out_tallies
from treerules.model.ensemble import Model
from treerules.model.scalars import Label
from treerules.scoring.metrics import METRICS, metric_name

FOLDS = 5
METRIC_NAMES = [metric for metrics in METRICS.values() for metric in metrics]


def figures_on(
    model: Model, metrics: Sequence[str], label: Label | None, options: dict[str, Any]
) -> dict[str, float]:
    """The `metrics`, or else the usual ones. `options` give `tr.score` its table."""
    usual = [metric_name(model.task, None, model)]
    if not model.classes:
        usual += ["rmse", "mae"]
    elif len(model.classes) == 2:
        usual.append("auc")
    if label is not None:
        usual += ["precision", "recall"]

    def measure(metric: str) -> list[float]:
        return [tr.score(model, metric=metric, label=label, **options)]

    found = {metric: measure(metric) for metric in metrics} or _measured(usual, measure)
    return {metric: figure for metric, [figure] in found.items()}


def score_lines(
    model: Model,
    rows: Table | tr.SqlTable,
    learner: Learner | None,
    metric: str,
    label: Label | None,
    folds: int,
    options: dict[str, Any],
    decide: Callable[[Model], Model],
) -> str:
    """`options` are those that `fit` was given."""
    metrics = [metric, "auc"] if len(model.classes) == 2 and metric != "auc" else [metric]
    try:
        if isinstance(rows, tr.SqlTable):
            found, baseline = _on_training_rows(model, rows, metrics, label, options)
            how = " on the training rows, not cross-validated"
        else:
            found, baseline = _held_out(model, rows, learner, metrics, label, folds, options, decide)
            how = f", cross-validated in {folds} folds"
    except TreeRulesError as error:  # such as too few rows, which is no reason to fail a finished model
        return f"Score: none. {in_flags(error, flags_of(click.get_current_context().command))}"
    lines = [f"Score: {metric} {_figure(found.pop(metric))}{how}"]
    lines += [f"AUC: {_figure(areas)}" for areas in found.values()]
    always = "the commonest class" if model.classes else "the mean"
    return "\n".join([*lines, f"Baseline: {metric} {baseline:.4g}, by always answering {always}"])


def _figure(scores: Sequence[float]) -> str:
    spread = f" (sd {statistics.stdev(scores):.2g})" if scores[1:] and all(map(math.isfinite, scores)) else ""
    return f"{statistics.fmean(scores):.4g}{spread}"


def _held_out(
    model: Model,
    rows: Table,
    learner: Learner | None,
    metrics: Sequence[str],
    label: Label | None,
    folds: int,
    options: dict[str, Any],
    decide: Callable[[Model], Model],
) -> tuple[dict[str, list[float]], float]:
    def scores(
        learner: Learner | None, metrics: Sequence[str], decide: Callable[[Model], Model], **changes: Any
    ) -> dict[str, list[float]]:
        tallies = held_out_tallies(rows, model.target.name, learner, folds, decide, **options | changes)
        return _measured(
            metrics, lambda metric: [METRICS[model.task][metric](*each, label) for each in tallies]
        )

    found = scores(learner, metrics, decide)
    one_leaf = tr.Cart(
        min_samples_split=rows.n_rows + 1, criterion="poisson" if metrics[0] == "poisson_deviance" else None
    )
    [baseline] = scores(
        one_leaf, metrics[:1], lambda same: same, start=None, task=model.task, progress=False
    ).values()
    return found, statistics.fmean(baseline)


def _measured(metrics: Sequence[str], measure: Callable[[str], list[float]]) -> dict[str, list[float]]:
    """Only the first is owed: AUC has no value on a fold with one class."""
    found = {metrics[0]: measure(metrics[0])}
    for metric in metrics[1:]:
        with contextlib.suppress(TreeRulesError):
            found[metric] = measure(metric)
    return found


def _on_training_rows(
    model: Any, rows: tr.SqlTable, metrics: Sequence[str], label: Label | None, options: dict[str, Any]
) -> tuple[dict[str, list[float]], float]:
    def score(tree: tr.Tree, metric: str) -> float:
        return tr.score(tree, rows, metric=metric, label=label, weights=options.get("weights"))

    stats = model.root.stats
    answer = model.classes[stats.weights.index(max(stats.weights))] if model.classes else stats.mean
    one_leaf = evolve(model, root=tr.Leaf(answer, stats), class_weight=None, constraints=None, cutoff=None)
    return _measured(metrics, lambda metric: [score(model, metric)]), score(one_leaf, metrics[0])
