"""`TransformedTargetRegressor` around an ensemble: the way back to the target's scale, as steps."""

import math
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np
from attrs import evolve
from sklearn import preprocessing

from treerules.importers.sklearn.unwrapping import is_a, steps_of
from treerules.importers.source import Source, refusal
from treerules.model.ensemble import Ensemble
from treerules.model.steps import Step

_EXP = Step("exp")
# A function, its inverse if NumPy has one, and the steps of that inverse.
_FUNCTIONS: Sequence[tuple[Any, Any, list[Step]]] = (
    (np.log, np.exp, [_EXP]),
    (np.log1p, np.expm1, [_EXP, Step("add", [-1])]),
    (np.log2, np.exp2, [Step("multiply", [math.log(2)]), _EXP]),
    (np.log10, ..., [Step("multiply", [math.log(10)]), _EXP]),
    (np.sqrt, np.square, [Step("square")]),
    (None, None, []),
)


def _steps(**numbers: Any) -> list[Step]:
    return [Step(operation, each.tolist()) for operation, each in numbers.items() if each is not None]


_SCALERS: dict[type, Callable[[Any], list[Step]]] = {
    preprocessing.StandardScaler: lambda it: _steps(
        multiply=it.scale_, add=it.mean_ if it.with_mean else None
    ),
    preprocessing.RobustScaler: lambda it: _steps(multiply=it.scale_, add=it.center_),
    preprocessing.MaxAbsScaler: lambda it: _steps(multiply=it.scale_),
    preprocessing.MinMaxScaler: lambda it: _steps(add=-it.min_, divide=it.scale_),
}


def on_target_scale(source: Source, wrappers: Sequence[Any]) -> Source:
    """The source of an ensemble, inside these wrappers. The outermost comes first."""
    parts = [part for wrapper in wrappers for part in steps_of(wrapper.transformer_)]
    steps = [step for part in reversed(parts) for step in _inverse(part, wrappers[0])]
    if not steps:
        return source
    return evolve(
        source, finish=lambda draft: evolve(cast(Ensemble, source.finish(draft)), after_link=[steps])
    )


def _inverse(part: Any, wrapper: Any) -> list[Step]:
    """An inverse of the user's own is taken to undo its function. The check against the source tells."""
    if is_a(part, preprocessing.FunctionTransformer):
        for function, inverse, steps in _FUNCTIONS:
            if part.inverse_func is inverse or (function is not None and part.func is function):
                return steps
    for kind, steps_for in _SCALERS.items():
        if is_a(part, kind):
            return steps_for(part)
    raise refusal(
        wrapper,
        f"its {type(part).__name__} folds only into the leaves of a single tree. Around an ensemble, use a "
        "scaler, or NumPy's log, log1p, log2, log10 or sqrt.",
    )
