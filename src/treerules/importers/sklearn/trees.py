"""Loads scikit-learn's single trees and its forests, which keep the same arrays."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import sklearn
from attrs import evolve
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.class_weight import compute_class_weight

from treerules.arrays import Array
from treerules.importers.builder import NodeArrays, Skeleton, nodes_of
from treerules.importers.inputs import Inputs, encoded, numbered
from treerules.importers.sklearn.encoders import known_categories
from treerules.importers.sklearn.unwrapping import is_a
from treerules.importers.source import Conversion, DecisionThreshold, Source, codes_in, refusal
from treerules.importers.thresholds import float32_at_most
from treerules.model.ensemble import Ensemble
from treerules.model.nodes import Leaf, assemble
from treerules.model.origin import UNKNOWN, Origin
from treerules.model.pooling import with_sums
from treerules.model.schema import UNNAMED, Cutoff
from treerules.model.stats import ClassStats, Stats, ValueStats
from treerules.model.tree import Tree

_BITSET, _HASH = 1, 2  # the kinds of categorical split, from 1.10 on
_ROUNDING = 1e-12


def source_of(
    model: Any, trees: Sequence[NodeArrays], finish: Any, raw_score: Any = None, n_columns: int | None = None
) -> Source:
    """What all of scikit-learn's estimators have in common."""
    if getattr(model, "n_outputs_", 1) > 1:
        raise refusal(model, f"it has {model.n_outputs_} outputs. Fit one model for each.")
    names = getattr(model, "feature_names_in_", None)
    answers = {
        "prediction": model.predict,
        "probability": getattr(model, "predict_proba", None),
        "raw_score": raw_score,
    }
    return Source(
        origin=Origin(learner=type(model).__name__, library="scikit-learn", version=sklearn.__version__),
        n_columns=n_columns or model.n_features_in_,
        names=None if names is None else tuple(names),
        classes=list(getattr(model, "classes_", ())),
        trees=trees,
        prepare=lambda inputs, data: _with_categories(model, inputs),
        finish=finish,
        offset=None,
        answers={name: answer for name, answer in answers.items() if answer},
    )


def _with_categories(model: Any, inputs: Inputs) -> Inputs:
    """An estimator that takes categories has an ordinal encoder inside it, which takes unseen ones as NaN."""
    if getattr(model, "is_categorical_", None) is None:
        return inputs
    encoder = model._preprocessor.transformers_[0][1]
    codings = {}
    for at, levels in zip(np.flatnonzero(model.is_categorical_).tolist(), encoder.categories_):
        code_of_none = next((code for code, level in enumerate(levels) if level is None), np.nan)
        codings[at] = evolve(
            numbered(known_categories(model, inputs, at, levels), np.nan), code_of_none=code_of_none
        )
    return encoded(inputs, codings, type(model).__name__)


def node_arrays(tree: Any, rate: float = 1.0) -> NodeArrays:
    return NodeArrays(
        left=tree.children_left,
        right=tree.children_right,
        column=tree.feature,
        threshold=float32_at_most(tree.threshold),
        missing_goes_left=tree.missing_go_to_left,
        codes=_codes(tree),
        value=rate * tree.value[:, 0],
        weight=tree.weighted_n_node_samples,
    )


def _codes(tree: Any) -> dict[int, frozenset[int]]:
    """The best splitter keeps a set of codes. The random one keeps a seed, and takes a bit of a hash."""
    nodes = tree.__getstate__()["nodes"]
    if "split_kind" not in nodes.dtype.names:
        return {}
    kinds, words = np.where(tree.children_left < 0, 0, nodes["split_kind"]), nodes["left_cat_bitset"]
    codes = {node: codes_in(words[node]) for node in np.flatnonzero(kinds == _BITSET).tolist()}
    for node in np.flatnonzero(kinds == _HASH).tolist():
        mixed = _lowbias32(
            words[node, 0] ^ np.arange(tree._n_categories[tree.feature[node]], dtype=np.uint32)
        )
        codes[node] = frozenset(np.flatnonzero(mixed & 1).tolist())
    return codes


def _lowbias32(words: Array) -> Array:
    for shift, factor in ((16, 0x7FEB352D), (15, 0x846CA68B)):
        words = (words ^ words >> shift) * np.uint32(factor)
    return np.asarray(words ^ words >> 16)


def load_tree(model: Any, inverse: Callable[[Array], Array] | None = None) -> Source:
    """`inverse` takes the answers of a regression tree back to the target's own scale."""

    def finish(draft: Conversion) -> Tree:
        return _tree(model, next(iter(draft.shapes)), draft, draft.origin, draft.threshold, inverse=inverse)

    return evolve(source_of(model, [node_arrays(model.tree_)], finish), is_averaged=True)


def load_forest(model: Any) -> Source:
    def finish(draft: Conversion) -> Ensemble:
        members = zip(model.estimators_, draft.shapes)
        trees = [_tree(member, shape, draft, UNKNOWN, None, is_member=True) for member, shape in members]
        rule = draft.threshold
        cutoff = Cutoff(draft.target.classes[rule.position], rule.at, inclusive=True) if rule else None
        return Ensemble(
            trees, draft.features, draft.target, divisor=len(trees), cutoff=cutoff, origin=draft.origin
        )

    trees = [node_arrays(member.tree_) for member in model.estimators_]
    raw_score = getattr(model, "predict_proba", model.predict)
    return evolve(source_of(model, trees, finish, raw_score), is_averaged=True)


def load_bagging(model: Any) -> Source:
    """A forest, each of whose trees reads its own choice of the columns."""
    for member in model.estimators_:
        is_tree = is_a(member, DecisionTreeClassifier) or is_a(member, DecisionTreeRegressor)
        if not is_tree or getattr(member, "is_categorical_", None) is not None:
            raise refusal(
                model, f"it bags {type(member).__name__}. Bag plain decision trees on encoded columns."
            )
        if len(getattr(member, "classes_", ())) != len(getattr(model, "classes_", ())):
            raise refusal(
                model, "one of its trees did not see every class. Fit it with a larger max_samples."
            )
    source = load_forest(model)
    return evolve(source, trees=list(map(on_columns, source.trees, model.estimators_features_)))


def on_columns(tree: NodeArrays, positions: Array) -> NodeArrays:
    """A tree that was fitted on the columns at these positions."""
    return evolve(tree, column=positions[tree.column.clip(0)])


def _tree(
    model: Any,
    shape: Skeleton,
    draft: Conversion,
    origin: Origin,
    threshold: DecisionThreshold | None,
    *,
    inverse: Callable[[Array], Array] | None = None,
    is_member: bool = False,
) -> Tree:
    values, classes = model.tree_.value[:, 0], draft.target.classes
    has_copies = any(place.node is None for place in shape)
    stats: Sequence[Any]
    stated: Sequence[Any] = [None] * len(values)
    if not classes:
        options: dict[str, Any] = {}
        stats = stated if inverse else value_stats(model)
        answers = np.ravel(inverse(values.copy()) if inverse else values).tolist()
    else:
        stats, class_weight = class_stats(model)
        options = {
            "criterion": "gini" if model.criterion == "gini" else "entropy",
            "class_weight": class_weight,
        }
        winners = values.argmax(1)
        if threshold:
            winners = (values[:, threshold.position] >= threshold.at) == bool(threshold.position)
        answers = [classes[at] for at in winners.tolist()]
        # Counts give the probabilities only within rounding, and a sum or a threshold needs every bit.
        if is_member or threshold or has_copies or stats[0] is None:
            stated = list(map(tuple, values.tolist()))
    target = draft.target
    if not is_member and _had_weights(model, stats[0]):
        target = evolve(target, weights=UNNAMED)
    if threshold:
        options["cutoff"] = Cutoff(classes[threshold.position], threshold.at, inclusive=True)
    leaf = functools.cache(Leaf) if classes else Leaf
    nodes = nodes_of(
        shape,
        lambda node, share: leaf(answers[node], share_of(stats[node], share), stated[node]),
        lambda node, share: share_of(stats[node], share),
    )
    return Tree(
        assemble(with_sums(nodes) if has_copies else nodes), draft.features, target, origin=origin, **options
    )


def _had_weights(model: Any, root: Stats | None) -> bool:
    return root is not None and not math.isclose(root.weight, model.tree_.n_node_samples[0])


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
