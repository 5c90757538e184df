"""Takes a scikit-learn model apart: wrappers, steps and a last estimator, which a loader reads."""

import functools
import warnings
from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from typing import Any

import joblib  # type: ignore[import-untyped]
import sklearn
from attrs import evolve
from sklearn import ensemble, tree
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.feature_selection import RFE
from toolz import compose, compose_left, unique

from treerules.arrays import Array
from treerules.errors import Option, TreeRulesError
from treerules.importers import catboost, lightgbm, xgboost
from treerules.importers.checking import check_against
from treerules.importers.comparisons import may_be_trained_narrow
from treerules.importers.data import Data, table_of
from treerules.importers.derived import (
    Formulas,
    check_known,
    formulas_of,
    on_raw_columns,
    only,
    operands_of,
    with_prepared,
)
from treerules.importers.inputs import Inputs, raw_inputs
from treerules.importers.offsets import GivenOffset, check_offset, with_offset
from treerules.importers.sklearn.boosting import load_gradient_boosting, load_histogram_boosting
from treerules.importers.sklearn.calibration import load_calibrated
from treerules.importers.sklearn.isolation import load_isolation_forest
from treerules.importers.sklearn.own_steps import with_formulas
from treerules.importers.sklearn.preprocessing import check_width, is_own, through
from treerules.importers.sklearn.targets import on_target_scale
from treerules.importers.sklearn.trees import load_bagging, load_forest, load_tree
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
    ensemble.BaggingClassifier: load_bagging,
    ensemble.BaggingRegressor: load_bagging,
    ensemble.IsolationForest: load_isolation_forest,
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
_ASK_FOR_FRAME = (
    "The formulas stand for a step of your own, and must be checked against it. Give the data frame or array "
    "on which the model was trained as ",
    Option("data"),
    ".",
)
_METHODS = {"prediction": "predict", "probability": "predict_proba"}


def convert(
    model: Any,
    data: Any,
    classes: Any,
    feature_names: Sequence[str] | None,
    target_name: str,
    objective: str | None,
    derived: Formulas | None,
    offset: GivenOffset,
) -> Model:
    parts, formulas = _parts_of(model), formulas_of(derived)
    source = _read(parts, objective)
    check_offset(offset, source.offset, str(source.origin.learner))
    own, count = _columns_of(parts, source, formulas, data, target_name)
    # A formula stands for a column that the model gets or else, inside it, for one that a step makes.
    inside = formulas if any(map(is_own, _all_steps(parts))) else {}
    inside = {
        name: text for name, text in inside.items() if name not in [*(own or feature_names or ()), offset]
    }
    prepared = only(formulas, formulas.keys() - inside.keys())
    data = with_prepared(data, prepared)
    names = _names(own, count, feature_names, data, target_name, offset)
    check_known(prepared, names, offset)
    outermost = next((each for each in parts if isinstance(each, THRESHOLD_WRAPPERS)), None)
    threshold = None if outermost is None else threshold_of(outermost, list(source.classes))
    quiet = warnings.catch_warnings(action="ignore", category=UserWarning)  # about unknown categories
    with quiet, sklearn.config_context(assume_finite=True, transform_output="default"):
        rows = Data.of(data, names, own)
        inputs = source.prepare(_with_inside(raw_inputs(names, rows, prepared), inside, rows), rows)
        used = {column.name for column in inputs.columns}
        check_known(inside, sorted(used), offset)
        # A column that the model drops is no feature, unless it holds a place in rows without names.
        kept = [*used, *operands_of(only(inside, used)), *(names if own is None else ())]
        imported = build(source, inputs, kept, target_of(source, classes, target_name), threshold, prepared)
    # The last estimator names the outputs that it has. Whatever is around it has the last word on them.
    answers = dict(source.answers)
    if len(parts) > 1 or parts[0] is not model:
        answers |= {
            name: getattr(model, method)
            for name, method in _METHODS.items()
            if name in answers and hasattr(model, method)
        }
    # With several jobs, a forest adds its trees in the order in which they finish.
    with joblib.parallel_config("sequential"), sklearn.config_context(assume_finite=False):
        check_against(imported, answers, source.classes, inputs, own, rows, source.slack)
    imported = on_raw_columns(imported, prepared, rows)
    return with_offset(imported, offset, source.offset, prepared)


def _parts_of(model: Any) -> list[Any]:
    parts = steps_of(model) or [model]
    if isinstance(parts[-1], RFE) and hasattr(parts[-1], "estimator_"):  # a selector that also answers
        parts += steps_of(parts[-1].estimator_)
    return parts


def _read(parts: Sequence[Any], objective: str | None) -> Source:
    """The last estimator's source, whose `prepare` and `answers` begin with the steps before it."""
    *steps, final = [part for part in parts if not isinstance(part, WRAPPERS)]
    if is_a(final, CalibratedClassifierCV):
        check_fitted(final)
        source = load_calibrated(final, lambda inner: _read([*steps, *_parts_of(inner)], objective))
        return evolve(
            source, answers={**_after(steps, source.answers), "raw_score": source.answers["raw_score"]}
        )
    source = _load(final, [each for each in parts if isinstance(each, TransformedTargetRegressor)], objective)

    def prepare(inputs: Inputs, data: Data | None) -> Inputs:
        inputs = through(steps, inputs)
        check_width(final, source.n_columns, inputs)
        if inputs.real is None:
            _check_types_do_not_matter(source, inputs)
        return source.prepare(inputs, data)

    return evolve(source, prepare=prepare, answers=_after(steps, source.answers))


def _after(
    steps: Sequence[Any], answers: Mapping[str, Callable[[Any], Array]]
) -> dict[str, Callable[[Any], Array]]:
    return {
        name: compose_left(*(step.transform for step in steps), answer) for name, answer in answers.items()
    }


def _first_fold(parts: Sequence[Any]) -> list[Any]:
    """The steps and the last estimator that a row passes, through one fold if the model is calibrated."""
    *steps, final = [part for part in parts if not isinstance(part, WRAPPERS)]
    if isinstance(final, CalibratedClassifierCV):
        return [*steps, *_first_fold(_parts_of(final.calibrated_classifiers_[0].estimator))]
    return [*steps, final]


def _all_steps(parts: Sequence[Any]) -> list[Any]:
    """With those inside a ColumnTransformer or a FeatureUnion."""
    steps = _first_fold(parts)[:-1]
    for step in steps:
        inner = getattr(step, "transformers_", None) or getattr(step, "transformer_list", ())
        steps += [each for _, part, *_ in inner if part != "drop" for each in steps_of(part)]
    return steps


def _with_inside(inputs: Inputs, formulas: Formulas, rows: Data | None) -> Inputs:
    if not formulas:
        return inputs
    if rows is None or rows.native is None:
        raise TreeRulesError(*_ASK_FOR_FRAME)
    return with_formulas(inputs, formulas, rows.table)


def _check_types_do_not_matter(source: Source, inputs: Inputs) -> None:
    """A step rounds float32 and float64 differently, and keeps no note of which it gets."""
    if not any(column.rounded_by for column in inputs.columns):
        return
    every = (each for arrays in source.trees for each in arrays.comparisons.values())
    rounded = list(
        islice(unique(each for each in every if inputs.columns[each.column].rounded_by), _MOST_TRIED)
    )
    if rounded and (source.cuts_at_values or may_be_trained_narrow(inputs, rounded)):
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
        return on_target_scale(load(model), transformed)
    if transformed:
        load = functools.partial(
            load_tree, inverse=compose(*(each.transformer_.inverse_transform for each in transformed))
        )
    return load(model)


def _columns_of(
    parts: Sequence[Any], source: Source, formulas: Formulas, data: Any, target_name: str
) -> tuple[tuple[str, ...] | None, int]:
    """The names with which the model was fitted, if any, and how many columns it takes."""
    for step in _first_fold(parts)[:-1]:
        if hasattr(step, "n_features_in_"):
            return tuple(getattr(step, "feature_names_in_", ())) or None, step.n_features_in_
        if formulas and is_own(step):  # which keeps no note of its columns
            if data is None:
                raise TreeRulesError(*_ASK_FOR_FRAME)
            table = table_of(data)
            names = tuple(name for name in table.names if name != target_name and name not in formulas)
            return names if table.has_names else None, len(names)
    return source.names, source.n_columns


def _names(
    own: Sequence[str] | None, count: int, given: Any, data: Any, target_name: str, offset: GivenOffset
) -> tuple[str, ...]:
    """Those that the features get."""
    names = column_names(own, count, given, data, target_name, offset)
    if own is not None and [name.replace(" ", "_") for name in names] != [
        name.replace(" ", "_") for name in own
    ]:
        raise TreeRulesError(
            Option("feature_names", bare=True),
            " is for a model without names, and this one has its own. Omit it.",
        )
    return names
