"""The functions that turn an ensemble's raw scores, rows by scores, into values or probabilities."""

from collections.abc import Callable

import numpy as np
from attrs import frozen

from treerules.arrays import Array
from treerules.model.schema import Task

EXP_TOLERANCE = 1e-12
"""Platforms round `exp` differently, so its results agree within this times `max(1, |result|)`."""


@frozen
class Link:
    apply: Callable[[Array], Array]
    tasks: tuple[Task, ...]
    tolerance: float = 0.0


def _softmax(scores: Array) -> Array:
    powers = np.exp(scores - scores.max(1, keepdims=True))
    return np.asarray(powers / powers.sum(1, keepdims=True))


LINKS = {
    "identity": Link(lambda scores: scores, ("classification", "regression")),
    "sigmoid": Link(
        lambda scores: 1 / (1 + np.exp(-scores)), ("classification", "regression"), EXP_TOLERANCE
    ),
    "softmax": Link(_softmax, ("classification",), EXP_TOLERANCE),
    "exp": Link(np.exp, ("regression",), EXP_TOLERANCE),
    "signed_square": Link(lambda scores: scores * np.abs(scores), ("regression",)),
}
