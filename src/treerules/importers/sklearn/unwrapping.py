"""Finds the steps inside a model, and refuses by name what cannot be imported."""

import copy
import inspect
import sys
from typing import Any

from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.model_selection._search import BaseSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from treerules.errors import Option
from treerules.importers.data import ASK_FOR_DATA
from treerules.importers.inputs import Inputs
from treerules.importers.source import DecisionThreshold, refusal

THRESHOLD_WRAPPERS = (FixedThresholdClassifier, TunedThresholdClassifierCV)
WRAPPERS = (*THRESHOLD_WRAPPERS, TransformedTargetRegressor)
"""These change the answer of the model inside them, and leave its input alone."""

_METHODS_THAT_ANSWER = (
    *("predict", "predict_proba", "decision_function", "score_samples", "transform"),
    *("_validate_X_predict", "_validate_input", "_check_X", "_transform", "_iter", "_hstack", "_raw_predict"),
)


def is_a(step: object, base: type) -> bool:
    """Whether the step is of this class. A subclass is refused if it could answer differently."""
    if not isinstance(step, base):
        return False
    for method in _METHODS_THAT_ANSWER:
        if inspect.getattr_static(step, method, None) is not inspect.getattr_static(base, method, None):
            raise refusal(
                step, f"it overrides {method}, so it may answer differently. Use a plain {base.__name__}."
            )
    return True


def check_fitted(step: object) -> None:
    try:
        check_is_fitted(step)
    except NotFittedError:
        raise refusal(step, "it is not fitted. Call its fit first.") from None


def for_arrays(step: Any) -> Any:
    """A copy that takes and gives arrays, and whose options may be changed."""
    plain = copy.deepcopy(step).set_output(transform="default")
    vars(plain).pop("feature_names_in_", None)
    return plain


def on_real_rows(step: Any, inputs: Inputs) -> Any:
    """What the step makes of the user's own rows, if any. It gets a copy, as it may work in place."""
    try:
        return None if inputs.real is None else step.transform(copy.deepcopy(inputs.real))
    except Exception as error:  # each step has errors of its own
        raise refusal(
            step, f"it raised {error!r} on ", Option("data", bare=True), ". ", *ASK_FOR_DATA
        ) from error


def steps_of(model: Any) -> list[Any]:
    """What a row passes through, in order, with pipelines and searches opened up, and wrappers first."""
    if model is None or (isinstance(model, str) and model == "passthrough"):
        return []
    if is_a(model, FrozenEstimator):
        return steps_of(model.estimator)
    if "imblearn.pipeline" in sys.modules and is_a(model, sys.modules["imblearn.pipeline"].Pipeline):
        parts = [part for _, part in model.steps if not hasattr(part, "fit_resample")]  # samplers only train
        return [step for part in parts for step in steps_of(part)]
    if is_a(model, Pipeline):
        return [step for _, part in model.steps for step in steps_of(part)]
    if is_a(model, BaseSearchCV):
        if not model.refit:
            raise refusal(model, "with refit=False it keeps no model. Fit it with refit=True.")
        check_fitted(model)
        return steps_of(model.best_estimator_)
    if is_a(model, FixedThresholdClassifier):  # which needs no fit of its own
        return [model, *steps_of(getattr(model, "estimator_", model.estimator))]
    if is_a(model, TunedThresholdClassifierCV) or is_a(model, TransformedTargetRegressor):
        check_fitted(model)
        return [model, *steps_of(model.estimator_ if hasattr(model, "estimator_") else model.regressor_)]
    return [model]


def threshold_of(wrapper: Any, classes: list[Any]) -> DecisionThreshold:
    if len(classes) != 2:
        raise refusal(wrapper, f"it takes two classes, and its model has {len(classes)}. Give that model.")
    on_raw_score = wrapper.response_method == "decision_function"
    if isinstance(wrapper, TunedThresholdClassifierCV):
        label, at = wrapper._curve_scorer._get_pos_label(), wrapper.best_threshold_
    else:
        usual = 0.0 if on_raw_score else 0.5
        label, at = wrapper.pos_label, usual if wrapper.threshold == "auto" else wrapper.threshold
    return DecisionThreshold(int(label != classes[0]), at, on_raw_score)
