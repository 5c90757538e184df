"""Finds the steps inside a model, and refuses by name what cannot be imported."""

import inspect
from typing import Any

from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection._search import BaseSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from treerules.errors import TreeRulesError

_METHODS_THAT_ANSWER = (
    *("predict", "predict_proba", "transform"),
    *("_validate_X_predict", "_validate_input", "_check_X", "_transform", "_iter", "_hstack"),
)


def refusal(step: object, reason: str) -> TreeRulesError:
    return TreeRulesError(f"Cannot import {type(step).__name__}: {reason}")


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


def steps_of(model: Any) -> list[Any]:
    """What a row passes through, in order, with pipelines and searches opened up."""
    if model is None or (isinstance(model, str) and model == "passthrough"):
        return []
    if is_a(model, FrozenEstimator):
        return steps_of(model.estimator)
    if is_a(model, Pipeline):
        return [step for _, part in model.steps for step in steps_of(part)]
    if is_a(model, BaseSearchCV):
        if not model.refit:
            raise refusal(model, "with refit=False it keeps no model. Fit it with refit=True.")
        check_fitted(model)
        return steps_of(model.best_estimator_)
    return [model]
