"""Loads a scikit-learn tree, with the steps before it."""

import warnings
from collections.abc import Sequence
from typing import Any

import sklearn
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from treerules.errors import TreeRulesError
from treerules.importers.builder import build
from treerules.importers.inputs import Lineage, features_of, raw_names
from treerules.importers.sklearn.preprocessing import chain, check_width
from treerules.importers.sklearn.statistics import class_stats, value_stats
from treerules.importers.sklearn.unwrapping import check_fitted, is_a, refusal, steps_of
from treerules.importers.thresholds import Probe
from treerules.model.nodes import Leaf
from treerules.model.schema import Target
from treerules.model.tree import Tree


def convert(model: Any, feature_names: Sequence[str] | None, target_name: str) -> Tree:
    *steps, final = steps_of(model) or [model]
    _check_is_a_tree(final)
    names, has_names = raw_names([*steps, final], feature_names)
    stage = chain(steps, [Lineage(name) for name in names])
    check_width(final, stage.outputs)
    # A column that the model drops is no feature, unless it holds a place in rows without names.
    read = {lineage.name for lineage in stage.outputs}
    features = features_of([name for name in names if name in read or not has_names], stage.outputs)
    values, criterion, class_weight = final.tree_.value[:, 0], None, None
    if isinstance(final, DecisionTreeRegressor):
        target, leaves = Target(target_name, "regression"), map(Leaf, values[:, 0], value_stats(final))
    else:
        target, (stats, class_weight) = Target(target_name, classes=final.classes_), class_stats(final)
        leaves = map(Leaf, final.classes_[values.argmax(1)], stats)
        criterion = "gini" if final.criterion == "gini" else "entropy"
    quiet = warnings.catch_warnings(action="ignore", category=UserWarning)  # about unknown categories
    with quiet, sklearn.config_context(assume_finite=True, transform_output="default"):
        root = build(final.tree_, Probe(names, stage), features, list(leaves))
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
