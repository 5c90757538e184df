"""How good a model is on a table."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from treerules.arrays import Array
from treerules.data.tables import Columns
from treerules.errors import Option, TreeRulesError, check_choice, listing, warn
from treerules.model.criteria import poisson_deviance
from treerules.model.ensemble import Model
from treerules.model.impurity import check_classes
from treerules.model.outputs import PREDICTION, PROBABILITY
from treerules.model.scalars import Label
from treerules.model.schema import Task
from treerules.model.tree import check_model
from treerules.scoring.tally import ClassTally, ValueTally, is_poisson, tally

_SMALLEST_PROBABILITY = float(np.finfo(np.float64).eps)


def class_position(model: Model, label: Label | None) -> int:
    """The class of interest. Of 0 and 1, or False and True, it goes without saying."""
    if label is None and set(model.classes) == {0, 1}:
        label = 1
    if label not in model.classes:
        found = "" if label is None else f", not {label!r}"
        raise TreeRulesError(
            "Name the class of interest with ", Option("label"), f": one of {listing(model.classes)}{found}."
        )
    return model.classes.index(label)


def _confusion(model: Model, found: ClassTally) -> Array:
    """Actual by predicted label."""
    position = {label: at for at, label in enumerate(model.classes)}
    matrix = np.zeros((len(found.labels), len(found.labels)))
    np.add.at(matrix, [position[each] for each in found.answers(model, PREDICTION).tolist()], found.weights)
    return matrix.T


def _probabilities(model: Model, found: ClassTally) -> Array:
    return np.pad(found.answers(model, PROBABILITY), ((0, 0), (0, len(found.labels) - len(model.classes))))


def ranking(shares: Array, found: ClassTally, column: int) -> tuple[Array, Array, Array]:
    """A class's distinct probabilities, highest first, with the weight of its rows and of all at each."""
    has_rows = found.weight > 0
    distinct, rank = np.unique(-shares[has_rows, column], return_inverse=True)
    hits = np.bincount(rank, found.weights[has_rows, column])
    return -distinct, hits, np.bincount(rank, found.weight[has_rows])


def _accuracy(model: Model, found: ClassTally, label: Label | None = None) -> float:
    matrix = _confusion(model, found)
    right = np.trace(matrix)
    np.fill_diagonal(matrix, 0)
    return float(right / (right + matrix.sum()))


def _balanced_accuracy(model: Model, found: ClassTally, label: Label | None = None) -> float:
    matrix = _confusion(model, found)
    actual = matrix.sum(1)
    return float(np.mean(matrix.diagonal()[actual > 0] / actual[actual > 0]))


def _against_the_rest(
    model: Model, found: ClassTally, label: Label | None, metric: str
) -> Iterator[tuple[Array, Array]]:
    """For `label`, or else each class that occurs: its weight and the others' at each probability."""
    present = np.flatnonzero(found.weights.sum(0)).tolist()
    chosen = present[len(found.labels) == 2 :] if label is None else [class_position(model, label)]
    if len(present) < 2 or chosen[0] not in present:
        among = "" if label is None else f", {label!r} among them"
        raise TreeRulesError(
            f"{metric} needs rows of at least two classes{among}. Use more rows, fewer folds or another "
            "metric."
        )
    shares = _probabilities(model, found)
    for column in chosen:
        _, hits, rows = ranking(shares, found, column)
        yield hits, rows - hits


def _auc(model: Model, found: ClassTally, label: Label | None = None) -> float:
    areas = [
        others @ (hits.cumsum() - hits / 2) / (hits.sum() * others.sum())
        for hits, others in _against_the_rest(model, found, label, "AUC")
    ]
    return float(np.mean(areas))


def _ks(model: Model, found: ClassTally, label: Label | None = None) -> float:
    """Kolmogorov-Smirnov: the widest gap, over all cutoffs, between the true and the false positive rate."""
    gaps = [
        np.abs(hits.cumsum() / hits.sum() - others.cumsum() / others.sum()).max()
        for hits, others in _against_the_rest(model, found, label, "KS")
    ]
    return float(np.mean(gaps))


def _brier(model: Model, found: ClassTally, label: Label | None = None) -> float:
    """The mean of (p - y)², where y is 1 for a row of the class and else 0.

    That is for `label`, or for the second of two classes, or else summed over the classes.
    """
    shares, others = _probabilities(model, found), found.weight[:, None] - found.weights
    errors = (found.weights * (1 - shares) ** 2 + others * shares**2).sum(0) / found.weight.sum()
    if label is not None:
        return float(errors[class_position(model, label)])
    return float(errors[1] if len(errors) == 2 else errors.sum())


def _log_loss(model: Model, found: ClassTally, label: Label | None = None) -> float:
    clipped = _probabilities(model, found).clip(_SMALLEST_PROBABILITY, 1 - _SMALLEST_PROBABILITY)
    return float(-(found.weights * np.log(clipped)).sum() / found.weight.sum())


def _share(part: float, whole: float, absence: str) -> float:
    if not whole:
        warn(f"No row {absence} the class of interest, so the score is undefined and counts as 0.")
    return float(part / whole) if whole else 0.0


def _precision(model: Model, found: ClassTally, label: Label | None = None) -> float:
    matrix, at = _confusion(model, found), class_position(model, label)
    return _share(matrix[at, at], matrix[:, at].sum(), "is predicted to be of")


def _recall(model: Model, found: ClassTally, label: Label | None = None) -> float:
    matrix, at = _confusion(model, found), class_position(model, label)
    return _share(matrix[at, at], matrix[at].sum(), "is of")


def _f1(model: Model, found: ClassTally, label: Label | None = None) -> float:
    matrix, at = _confusion(model, found), class_position(model, label)
    return _share(2 * matrix[at, at], matrix[at].sum() + matrix[:, at].sum(), "is, or is predicted to be, of")


def _average_precision(model: Model, found: ClassTally, label: Label | None = None) -> float:
    """The sum over cutoffs of the precision times the recall gained."""
    _, hits, rows = ranking(found.answers(model, PROBABILITY), found, class_position(model, label))
    return _share(hits @ (hits.cumsum() / rows.cumsum()), hits.sum(), "is of")


def _squared_error(found: ValueTally, around: Array | float) -> float:
    return float((found.squared_error + found.weight * (found.mean - around) ** 2).sum())


def _r2(model: Model, found: ValueTally, label: Label | None = None) -> float:
    residual = _squared_error(found, found.answers(model, PREDICTION))
    origin = found.mean[found.weight.argmax()]
    spread = _squared_error(found, origin + np.average(found.mean - origin, weights=found.weight))
    return 1 - residual / spread if spread else float(residual == 0)


def _rmse(model: Model, found: ValueTally, label: Label | None = None) -> float:
    return math.sqrt(_squared_error(found, found.answers(model, PREDICTION)) / found.weight.sum())


def _mae(model: Model, found: ValueTally, label: Label | None = None) -> float:
    return float(found.absolute_error.sum() / found.weight.sum())


def _poisson_deviance(model: Model, found: ValueTally, label: Label | None = None) -> float:
    """sum_i w_i d(y_i, m) = sum_i w_i d(y_i, mean) + W d(mean, m), for a group that is predicted as m."""
    has_rows = found.weight > 0
    predicted = found.answers(model, PREDICTION)[has_rows]
    within = found.deviance if is_poisson(model) else found.poisson_deviance
    if within is None or predicted.min() < 0:
        raise TreeRulesError(
            "Poisson deviance needs targets and predictions of at least 0 and, in a database, a Poisson "
            "tree. Use another metric."
        )
    between = found.weight[has_rows] @ poisson_deviance(found.mean[has_rows], predicted)
    return float((within.sum() + between) / found.weight.sum())


Metric = Callable[..., float]
"""A function of a model, its tally and, optionally, the class of interest."""

METRICS: dict[Task, Mapping[str, Metric]] = {  # each task's default comes first
    "classification": {
        "accuracy": _accuracy,
        "balanced_accuracy": _balanced_accuracy,
        "auc": _auc,
        "ks": _ks,
        "log_loss": _log_loss,
        "brier": _brier,
        "precision": _precision,
        "recall": _recall,
        "f1": _f1,
        "average_precision": _average_precision,
    },
    "regression": {"r2": _r2, "rmse": _rmse, "mae": _mae, "poisson_deviance": _poisson_deviance},
}


def metric_name(task: Task, metric: str | None, model: Model | None = None) -> str:
    """The metric that was asked for, or else the default: the deviance for a Poisson tree, or the task's."""
    if metric is None:
        return "poisson_deviance" if is_poisson(model) else next(iter(METRICS[task]))
    check_choice(f"The metric for {task}", metric, METRICS[task])
    return metric


def class_tally(model: Model, data: Any, target: Any, weights: Any) -> ClassTally:
    found = tally(data, model, model.target.name if target is None else target, weights)
    assert isinstance(found, ClassTally)
    return found


def score(
    tree: Model,
    data: Any,
    target: Any = None,
    *,
    metric: str | None = None,
    weights: Any = None,
    label: Label | None = None,
    exposure: Any = None,
) -> float:
    """The model's accuracy or R² on the table, a Poisson tree's mean deviance, or another `metric`.

    Classes: "accuracy", "balanced_accuracy", "auc", "ks", "log_loss", "brier" and, for the class `label`,
    "precision", "recall", "f1", "average_precision". Regression: "r2", "rmse", "mae", "poisson_deviance".
    `target` defaults to the column that the model was trained on, and so does a Poisson tree's `exposure`.
    """
    check_model(model := tree)
    measure = METRICS[model.task][metric_name(model.task, metric, model)]
    if label is not None:
        check_classes(model)
        class_position(model, label)
    target = model.target.name if target is None else target
    return measure(model, tally(data, model, target, weights, exposure), label)


def confusion(tree: Model, data: Any, target: Any = None, *, weights: Any = None) -> Columns:
    """A row for each `actual` label, and a column `predicted <label>` of counts for each of the model's."""
    check_model(model := tree)
    if model.task == "regression":
        raise TreeRulesError("A confusion table needs classes. For regression, use score(metric='rmse').")
    found = class_tally(model, data, target, weights)
    matrix = _confusion(model, found)
    counts = (matrix.astype(np.int64) if weights is None else matrix).T.tolist()
    predicted = {f"predicted {label}": column for label, column in zip(model.classes, counts)}
    return {"actual": list(found.labels), **predicted}
