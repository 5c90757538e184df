"""How good a tree is on a table."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from treerules.arrays import Array
from treerules.data.tables import Columns
from treerules.errors import TreeRulesError, check_choice
from treerules.model.outputs import leaf_probabilities, leaf_values
from treerules.model.schema import Task
from treerules.model.tree import Tree, check_tree, leaves
from treerules.scoring.tally import ClassTally, Tally, ValueTally, tally

_SMALLEST_PROBABILITY = float(np.finfo(np.float64).eps)


def _confusion(tree: Tree, found: ClassTally) -> Array:
    """Actual by predicted label."""
    matrix = np.zeros((len(found.labels), len(found.labels)))
    np.add.at(matrix, [tree.classes.index(leaf.value) for leaf in leaves(tree)], found.weights)
    return matrix.T


def _probabilities(tree: Tree, found: ClassTally) -> Array:
    return np.pad(leaf_probabilities(tree), ((0, 0), (0, len(found.labels) - len(tree.classes))))


def _accuracy(tree: Tree, found: ClassTally) -> float:
    matrix = _confusion(tree, found)
    right = np.trace(matrix)
    np.fill_diagonal(matrix, 0)
    return float(right / (right + matrix.sum()))


def _balanced_accuracy(tree: Tree, found: ClassTally) -> float:
    matrix = _confusion(tree, found)
    actual = matrix.sum(1)
    return float(np.mean(matrix.diagonal()[actual > 0] / actual[actual > 0]))


def _auc(tree: Tree, found: ClassTally) -> float:
    """Each class that occurs against the rest, averaged."""
    present = np.flatnonzero(found.weights.sum(0))
    if len(present) < 2:
        raise TreeRulesError(
            "AUC needs rows of at least two classes. Use more rows, fewer folds or another metric."
        )
    probabilities = _probabilities(tree, found)
    areas = []
    for label in present[1:] if len(found.labels) == 2 else present:
        rank = np.unique(probabilities[:, label], return_inverse=True)[1]
        hits = np.bincount(rank, found.weights[:, label])
        others = np.bincount(rank, found.weight - found.weights[:, label])
        areas.append(hits @ (others.cumsum() - others / 2) / (hits.sum() * others.sum()))
    return float(np.mean(areas))


def _log_loss(tree: Tree, found: ClassTally) -> float:
    clipped = _probabilities(tree, found).clip(_SMALLEST_PROBABILITY, 1 - _SMALLEST_PROBABILITY)
    return float(-(found.weights * np.log(clipped)).sum() / found.weight.sum())


def _squared_error(found: ValueTally, around: Array | float) -> float:
    return float((found.squared_error + found.weight * (found.mean - around) ** 2).sum())


def _r2(tree: Tree, found: ValueTally) -> float:
    residual = _squared_error(found, leaf_values(tree))
    origin = found.mean[found.weight.argmax()]
    spread = _squared_error(found, origin + np.average(found.mean - origin, weights=found.weight))
    return 1 - residual / spread if spread else float(residual == 0)


def _rmse(tree: Tree, found: ValueTally) -> float:
    return math.sqrt(_squared_error(found, leaf_values(tree)) / found.weight.sum())


def _mae(tree: Tree, found: ValueTally) -> float:
    return float(found.absolute_error.sum() / found.weight.sum())


Metric = Callable[[Tree, Any], float]
METRICS: dict[Task, dict[str, Metric]] = {  # each task's default comes first
    "classification": {
        "accuracy": _accuracy,
        "balanced_accuracy": _balanced_accuracy,
        "auc": _auc,
        "log_loss": _log_loss,
    },
    "regression": {"r2": _r2, "rmse": _rmse, "mae": _mae},
}


def metric_name(task: Task, metric: str | None) -> str:
    """The metric that was asked for, or the task's default."""
    if metric is None:
        return next(iter(METRICS[task]))
    check_choice(f"The metric for {task}", metric, METRICS[task])
    return metric


def _labelled_tally(tree: Tree, data: Any, target: Any, weights: Any) -> Tally:
    return tally(data, tree, tree.target.name if target is None else target, weights)


def score(
    tree: Tree, data: Any, target: Any = None, *, metric: str | None = None, weights: Any = None
) -> float:
    """The tree's accuracy or R² on the table, or another `metric`.

    Classes: "accuracy", "balanced_accuracy", "auc", "log_loss". Regression: "r2", "rmse", "mae".
    `target` defaults to the column that the tree was trained on.
    """
    check_tree(tree)
    measure = METRICS[tree.task][metric_name(tree.task, metric)]
    return measure(tree, _labelled_tally(tree, data, target, weights))


def confusion(tree: Tree, data: Any, target: Any = None, *, weights: Any = None) -> Columns:
    """A row for each `actual` label, and a column `predicted <label>` of counts for each of the tree's."""
    check_tree(tree)
    if tree.task == "regression":
        raise TreeRulesError("A confusion table needs classes. For regression, use score(metric='rmse').")
    found = _labelled_tally(tree, data, target, weights)
    assert isinstance(found, ClassTally)
    matrix = _confusion(tree, found)
    counts = (matrix.astype(np.int64) if weights is None else matrix).T.tolist()
    predicted = {f"predicted {label}": column for label, column in zip(tree.classes, counts)}
    return {"actual": list(found.labels), **predicted}
