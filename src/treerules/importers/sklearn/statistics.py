"""What scikit-learn's arrays say about each node's training rows."""

import functools
from typing import Any

import numpy as np
from sklearn.utils.class_weight import compute_class_weight

from treerules.arrays import Array
from treerules.model.stats import ClassStats, Stats, ValueStats

_ROUNDING = 1e-12


def value_stats(model: Any) -> list[ValueStats] | list[None]:
    """Other criteria keep no squared error, and a monotone tree no mean, so their nodes get no statistics."""
    tree = model.tree_
    if model.criterion not in ("squared_error", "friedman_mse") or _is_clipped(model):
        return [None] * int(tree.node_count)
    weights = tree.weighted_n_node_samples
    errors = np.maximum(tree.impurity, 0) * weights  # rounding can make a pure node's variance negative
    return list(map(ValueStats, weights.tolist(), tree.value[:, 0, 0].tolist(), errors.tolist()))


def class_stats(model: Any) -> tuple[list[ClassStats] | list[None], list[float] | None]:
    """Each node's weights before `class_weight`, and the weight of each class."""
    tree = model.tree_
    if _is_clipped(model):
        return [None] * int(tree.node_count), None
    weights = tree.value[:, 0] * tree.weighted_n_node_samples[:, None]
    weights = np.maximum(weights, 0)  # sums by subtraction can end just below 0
    factors = _class_weight(model, weights)
    if factors is not None:
        weights = weights / np.where(factors > 0, factors, 1)
    rows = map(tuple, _without_noise(weights).tolist())  # the many small nodes of a deep tree are alike
    return list(map(functools.cache(ClassStats), rows)), None if factors is None else list(factors)


def _is_clipped(model: Any) -> bool:
    """Monotone constraints move the values of nodes, which then no longer tell of their rows."""
    return model.monotonic_cst is not None and bool(np.any(model.monotonic_cst))


def share_of(stats: Stats | None, share: float) -> Stats | None:
    """For a copy of a node that has all its rows, none, or a part that is unknown."""
    if share == 1 or stats is None:
        return stats
    if share:
        return None
    return (
        ValueStats(0, stats.mean, 0)
        if isinstance(stats, ValueStats)
        else ClassStats([0] * len(stats.weights))
    )


def _without_noise(weights: Array) -> Array:
    """scikit-learn keeps shares, and a share times the total can just miss the count that it came from."""
    whole = weights.round()
    return np.where(np.abs(weights - whole) <= _ROUNDING * whole, whole, weights)


def _class_weight(model: Any, weights: Array) -> Array | None:
    if model.class_weight is None:
        return None
    if model.class_weight == "balanced":
        return _balancing_weights(weights, model.tree_.n_node_samples)
    return np.asarray(compute_class_weight(model.class_weight, classes=model.classes_, y=model.classes_))


def _balancing_weights(weights: Array, n_rows: Array) -> Array | None:
    """scikit-learn does not keep these, but with them undone each node's weights add up to its rows.

    None if the rows had weights of their own, or the tree has too few leaves to settle them.
    """
    n_classes = weights.shape[1]
    if not np.allclose(weights[0], n_rows[0] / n_classes, rtol=1e-9):
        return None
    inverses, _, rank, _ = np.linalg.lstsq(weights, n_rows, rcond=1e-9)
    counts = (weights[0] * inverses).round()
    if rank < n_classes or counts.min() < 1:
        return None
    factors = n_rows[0] / (n_classes * counts)
    return factors if np.allclose(weights @ (1 / factors), n_rows, rtol=1e-6) else None
