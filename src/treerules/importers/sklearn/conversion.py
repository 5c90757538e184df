"""Builds a tree from scikit-learn's node arrays."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from treerules.arrays import Array
from treerules.errors import TreeRulesError
from treerules.importers.sklearn.features import features_of, raw_names
from treerules.importers.sklearn.preprocessing import Origin, chain, check_width
from treerules.importers.sklearn.probing import Comparison, Probe, sides, thresholds
from treerules.importers.sklearn.statistics import class_stats, value_stats
from treerules.importers.sklearn.unwrapping import check_fitted, is_a, refusal, steps_of
from treerules.model.nodes import FlatNode, Groups, Leaf, Node, Test, assemble
from treerules.model.scalars import Label
from treerules.model.schema import Feature, Target
from treerules.model.stats import Stats
from treerules.model.tree import Tree


def convert(model: Any, feature_names: Sequence[str] | None, target_name: str) -> Tree:
    *steps, final = steps_of(model) or [model]
    _check_is_a_tree(final)
    names, has_names = raw_names([*steps, final], feature_names)
    stage = chain(steps, [Origin(name) for name in names])
    check_width(final, stage.outputs)
    # A column that the model drops is no feature, unless it holds a place in rows without names.
    read = {origin.name for origin in stage.outputs}
    features = features_of([name for name in names if name in read or not has_names], stage.outputs)
    probe, values = Probe(names, stage), final.tree_.value[:, 0]
    if isinstance(final, DecisionTreeRegressor):
        root = _root(final.tree_, probe, features, values[:, 0].tolist(), value_stats(final))
        return Tree(root, features, Target(target_name, "regression"))
    target = Target(target_name, "classification", final.classes_)
    stats, class_weight = class_stats(final)
    root = _root(final.tree_, probe, features, [target.classes[at] for at in values.argmax(1)], stats)
    criterion = "gini" if final.criterion == "gini" else "entropy"
    return Tree(root, features, target, criterion=criterion, class_weight=class_weight)


def _check_is_a_tree(model: Any) -> None:
    if isinstance(model, type):
        raise TreeRulesError(f"Cannot import the class {model.__name__}. Give a fitted instance of it.")
    if isinstance(getattr(model, "tree_", None), Tree):
        raise refusal(model, "its tree_ is a Tree already, on the columns that it was given. Use that.")
    if not (is_a(model, DecisionTreeClassifier) or is_a(model, DecisionTreeRegressor)):
        raise refusal(
            model,
            "it is not a single decision tree. Give a fitted DecisionTreeClassifier or "
            "DecisionTreeRegressor, a Pipeline that ends in one, or a search over either.",
        )
    check_fitted(model)
    if model.n_outputs_ > 1:
        raise refusal(model, f"it has {model.n_outputs_} outputs. Fit one tree for each.")


def _root(
    arrays: Any,
    probe: Probe,
    features: Sequence[Feature],
    answers: Sequence[Label],
    stats: Sequence[Stats | None],
) -> Node:
    children = list(zip(arrays.children_left.tolist(), arrays.children_right.tolist()))
    records = zip(arrays.feature.tolist(), arrays.threshold.tolist(), map(bool, arrays.missing_go_to_left))
    comparisons = {node: Comparison(*record) for node, record in enumerate(records) if children[node][0] >= 0}
    categorical = {feature.name: feature for feature in features if feature.has_levels}
    distinct = dict.fromkeys(comparisons.values())
    cuts = thresholds(probe, [each for each in distinct if probe.name_of(each) not in categorical])
    lefts = sides(probe, [each for each in distinct if each not in cuts], categorical)

    flat: list[FlatNode] = []
    # With each node go the cases of each categorical feature that can reach it.
    stack: list[tuple[int, Mapping[str, Array]]] = [(0, {})]
    while stack:
        node, reaching = stack.pop()
        if node not in comparisons:
            flat.append(Leaf(answers[node], stats[node]))
            continue
        comparison, (left, right) = comparisons[node], children[node]
        test: Test
        if comparison in cuts:
            test, swapped = cuts[comparison]
            stack += [(child, reaching) for child in ((left, right) if swapped else (right, left))]
        else:
            name, goes_left = probe.name_of(comparison), lefts[comparison]
            cases = reaching.get(name, np.ones_like(goes_left))
            test = _groups(categorical[name], goes_left, cases)
            stack.append((right, {**reaching, name: cases & ~goes_left}))
            stack.append((left, {**reaching, name: cases & goes_left}))
        flat.append((test, stats[node]))
    return assemble(flat)


def _groups(feature: Feature, goes_left: Array, reaching: Array) -> Groups:
    """Lists only the cases that reach the node and part from the unseen category, which comes last."""
    parting = np.flatnonzero(reaching & (goes_left != goes_left[-1])).tolist()
    listed = [feature.levels[case] if case < len(feature.levels) else None for case in parting]
    return Groups(feature.name, ((), listed), 0) if goes_left[-1] else Groups(feature.name, (listed, ()), 1)
