"""Checks and conversions of the options that learners share."""

import math
import numbers
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from treerules.arrays import Array
from treerules.errors import Option, TreeRulesError, check_amount, check_whole
from treerules.model.completion import complete_class_weight
from treerules.model.scalars import Label, as_label
from treerules.model.schema import Target

ClassWeight = Literal["balanced"] | tuple[tuple[Label, float], ...] | None


def refusal(option: str, wanted: str, given: object) -> TreeRulesError:
    return TreeRulesError(Option(option, bare=True), f" must be {wanted}, not {given!r}.")


def as_class_weight(given: Any) -> ClassWeight:
    if given is None or (isinstance(given, str) and given == "balanced"):
        return None if given is None else "balanced"
    if isinstance(given, tuple) and all(isinstance(pair, tuple) and len(pair) == 2 for pair in given):
        given = dict(given)
    if not isinstance(given, Mapping):
        raise refusal("class_weight", "'balanced' or a dict from class to weight", given)
    for label, weight in given.items():
        check_amount(f"The class_weight of {label!r}", weight)
    return tuple(sorted(((as_label(label), float(weight)) for label, weight in given.items()), key=repr))


def class_factors(class_weight: ClassWeight, target: Target, totals: Array) -> tuple[float, ...] | None:
    """What multiplies the weight of each class, whose `totals` in the table are given."""
    if class_weight != "balanced":
        return complete_class_weight(None if class_weight is None else dict(class_weight), target)
    shares = np.where(totals > 0, totals * np.count_nonzero(totals), totals.sum())
    return complete_class_weight((totals.sum() / shares).tolist(), target)


def check_sizes(learner: Any) -> None:
    """Checks the options that limit the size of a two-way tree."""
    if learner.max_depth is not None:
        check_whole("max_depth", learner.max_depth, 1)
    _check_rows("min_samples_split", learner.min_samples_split, 2, allows_all=True)
    _check_rows("min_samples_leaf", learner.min_samples_leaf, 1, allows_all=False)
    check_amount("min_weight_fraction_leaf", learner.min_weight_fraction_leaf)
    if learner.min_weight_fraction_leaf > 0.5:
        raise refusal("min_weight_fraction_leaf", "at most 0.5", learner.min_weight_fraction_leaf)
    if learner.max_leaf_nodes is not None:
        check_whole("max_leaf_nodes", learner.max_leaf_nodes, 2)
    check_amount("min_impurity_decrease", learner.min_impurity_decrease)


def check_penalty(level_penalty: object) -> None:
    if not isinstance(level_penalty, bool):
        check_amount("level_penalty", level_penalty)


def _check_rows(option: str, value: Any, least: int, *, allows_all: bool) -> None:
    if isinstance(value, numbers.Integral) or not isinstance(value, numbers.Real):
        check_whole(option, value, least)
    elif not (0 < float(value) < 1 or (allows_all and value == 1)):
        raise refusal(option, f"a whole number of at least {least}, or a share between 0 and 1", value)


def row_count(limit: int | float, n_rows: int) -> int:
    """A limit on rows, which may be given as a share of the table."""
    return int(limit) if isinstance(limit, numbers.Integral) else math.ceil(limit * n_rows)
