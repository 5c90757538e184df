"""Takes a scikit-learn model apart: wrappers, steps and a last estimator, which a loader reads."""

import functools
import warnings
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

import joblib  # type: ignore[import-untyped]
import sklearn
from sklearn import ensemble, tree
from sklearn.compose import TransformedTargetRegressor
from sklearn.feature_selection import RFE
from toolz import compose, compose_left, unique

from treerules.errors import Option, TreeRulesError
from treerules.importers import catboost, lightgbm, xgboost
from treerules.importers.checking import check_against
from treerules.importers.comparisons import shows_narrow_training
from treerules.importers.data import Data
from treerules.importers.inputs import Inputs, raw_inputs
from treerules.importers.sklearn.boosting import load_gradient_boosting, load_histogram_boosting
from treerules.importers.sklearn.preprocessing import check_width, through
from treerules.importers.sklearn.trees import load_forest, load_tree
from treerules.importers.sklearn.unwrapping import (
    THRESHOLD_WRAPPERS,
    WRAPPERS,
    check_fitted,
    is_a,
    steps_of,
    threshold_of,
)
from treerules.importers.source import Source, build, column_names, library_of, refusal, target_of
from treerules.model.ensemble import Model
from treerules.model.tree import Tree

_LOADERS: dict[type, Callable[..., Source]] = {
    tree.DecisionTreeClassifier: load_tree,
    tree.DecisionTreeRegressor: load_tree,
    ensemble.RandomForestClassifier: load_forest,
    ensemble.RandomForestRegressor: load_forest,
    ensemble.ExtraTreesClassifier: load_forest,
    ensemble.ExtraTreesRegressor: load_forest,
    ensemble.GradientBoostingClassifier: load_gradient_boosting,
    ensemble.GradientBoostingRegressor: load_gradient_boosting,
    ensemble.HistGradientBoostingClassifier: load_histogram_boosting,
    ensemble.HistGradientBoostingRegressor: load_histogram_boosting,
}
_LIBRARIES: dict[str, Callable[..., Source]] = {
    "lightgbm": lightgbm.load,
    "xgboost": xgboost.load,
    "catboost": catboost.load,
}
_MOST_TRIED = 1000  # thresholds
_METHODS = {"prediction": "predict", "probability": "predict_proba"}


def convert(
    model: Any,
    data: Any,
    classes: Any,
    feature_names: Sequence[str] | None,
    target_name: str,
    objective: str | None,
) -> Model:
    parts = steps_of(model) or [model]
    if isinstance(parts[-1], RFE) and hasattr(parts[-1], "estimator_"):  # a selector that also answers
        parts += steps_of(parts[-1].estimator_)
    wrappers = [part for part in parts if isinstance(part, WRAPPERS)]
    *steps, final = [part for part in parts if not isinstance(part, WRAPPERS)]
    source = _load(
        final, [each for each in wrappers if isinstance(each, TransformedTargetRegressor)], objective
    )
    own, names = _names(steps, source, feature_names, data, target_name)
    outermost = next((each for each in wrappers if isinstance(each, THRESHOLD_WRAPPERS)), None)
    threshold = None if outermost is None else threshold_of(outermost, list(source.classes))
    quiet = warnings.catch_warnings(action="ignore", category=UserWarning)  # about unknown categories
    with quiet, sklearn.config_context(assume_finite=True, transform_output="default"):
        rows = Data.of(data, names, own)
        inputs = through(steps, raw_inputs(names, rows))
        check_width(final, source.n_columns, inputs)
        if inputs.real is None:
            _check_types_do_not_matter(source, inputs)
        inputs = source.prepare(inputs, rows)
        # A column that the model drops is no feature, unless it holds a place in rows without names.
        kept = names if own is None else [column.name for column in inputs.columns]
        imported = build(source, inputs, kept, target_of(source, classes, target_name), threshold)
    # The last estimator names the outputs that it has. Whatever is around it has the last word on them.
    run = compose_left(*(step.transform for step in steps))
    answers = {
        name: compose_left(run, answer)
        if name == "raw_score" or model is final
        else getattr(model, _METHODS[name])
        for name, answer in source.answers.items()
    }
    # With several jobs, a forest adds its trees in the order in which they finish.
    with joblib.parallel_config("sequential"), sklearn.config_context(assume_finite=False):
        check_against(imported, answers, source.classes, inputs, own, rows)
    return imported


def _check_types_do_not_matter(source: Source, inputs: Inputs) -> None:
    """A step rounds float32 and float64 differently, and keeps no note of which it gets."""
    if not any(column.rounded_by for column in inputs.columns):
        return
    every = (each for arrays in source.trees for each in arrays.comparisons().values())
    rounded = list(
        islice(unique(each for each in every if inputs.columns[each.column].rounded_by), _MOST_TRIED)
    )
    if rounded and (source.cuts_at_values or shows_narrow_training(inputs, rounded)):
        column = inputs.columns[rounded[0].column]
        raise refusal(
            str(source.origin.learner),
            f"its answers depend on the last digits that {column.rounded_by} gives for {column.name!r}, and "
            "so "
            "on the column's type, such as float32 or float64. Give the data frame or array on which it was "
            "trained as ",
            Option("data"),
            ".",
        )


def _load(model: Any, transformed: Sequence[Any], objective: str | None) -> Source:
    if isinstance(model, type):
        raise TreeRulesError(f"Cannot import the class {model.__name__}. Give a fitted instance of it.")
    if isinstance(getattr(model, "tree_", None), Tree):
        raise refusal(model, "its tree_ is a Tree already, on the columns that it was given. Use that.")
    load = next((load for kind, load in _LOADERS.items() if is_a(model, kind)), None)
    if load:
        check_fitted(model)
    elif libraries := library_of(model) & _LIBRARIES.keys():
        load = _LIBRARIES[libraries.pop()]
    else:
        raise refusal(
            type(model).__name__,
            "it is not a single decision tree, a forest or gradient boosting. Give one from scikit-learn, "
            "LightGBM, XGBoost or CatBoost, a Pipeline that ends in one, or a search over either.",
        )
    if objective is not None:
        if load not in (lightgbm.load, catboost.load):
            raise TreeRulesError(
                Option("objective", bare=True), " is for LightGBM and CatBoost. Leave it out."
            )
        load = functools.partial(load, objective=objective)
    if transformed and load is not load_tree:
        raise refusal(
            transformed[0],
            "its inverse folds only into the leaves of a single tree. Import its regressor_, and apply "
            "transformer_.inverse_transform to that model's answers.",
        )
    if transformed:
        load = functools.partial(
            load_tree, inverse=compose(*(each.transformer_.inverse_transform for each in transformed))
        )
    return load(model)


def _names(
    steps: Sequence[Any], source: Source, given: Any, data: Any, target_name: str
) -> tuple[tuple[str, ...] | None, tuple[str, ...]]:
    """The names with which the model was fitted, if any, and those that its features get."""
    own, count = source.names, source.n_columns
    for first in [step for step in steps if hasattr(step, "n_features_in_")][:1]:
        own, count = tuple(getattr(first, "feature_names_in_", ())) or None, first.n_features_in_
    names = column_names(own, count, given, data, target_name)
    if own is not None and [name.replace(" ", "_") for name in names] != [
        name.replace(" ", "_") for name in own
    ]:
        raise TreeRulesError(
            Option("feature_names", bare=True),
            " is for a model without names, and this one has its own. Omit it.",
        )
    return own, names
