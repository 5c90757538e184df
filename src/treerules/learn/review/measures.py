"""The textbook measures of impurity and of a split, on plain sequences."""

from typing import Any

import numpy as np

from treerules.arrays import Array
from treerules.data.columns import Column, as_column
from treerules.errors import TreeRulesError
from treerules.model import criteria


def entropy(labels: Any) -> float:
    """The entropy of the labels, in bits."""
    return _entropy(_label_codes(labels))


def gini(labels: Any) -> float:
    """The chance that two labels, drawn with replacement, differ."""
    return float(criteria.gini(_counts(_label_codes(labels))))


def information_gain(column: Any, labels: Any) -> float:
    """How many bits of the labels' entropy a branch for each distinct value removes.

    It is measured on the rows that have a value, and multiplied by their share of all rows.
    """
    return _gain(*_paired_codes(column, labels))


def gain_ratio(column: Any, labels: Any) -> float:
    """The information gain over the column's own entropy, in which missing values are one more branch."""
    branches, classes = _paired_codes(column, labels)
    split_information = _entropy(branches)
    return _gain(branches, classes) / split_information if split_information else 0.0


def _gain(branches: Array, classes: Array) -> float:
    known = branches >= 0
    branches, classes = branches[known], classes[known]
    shared = _entropy(branches) + _entropy(classes) - _entropy(branches * len(known) + classes)
    return max(0.0, shared) * float(known.mean())


def _entropy(codes: Array) -> float:
    return float(criteria.entropy(_counts(codes)))


def _counts(codes: Array) -> Array:
    """Sorted, so that renaming the values cannot change the last digit of a sum."""
    return np.sort(np.unique(codes, return_counts=True)[1])


def _codes(column: Column) -> Array:
    """A number for each distinct value, and -1 for a missing one."""
    return np.where(column.missing, -1, np.unique(column.values, return_inverse=True)[1])


def _label_codes(labels: Any) -> Array:
    codes = _codes(as_column("labels", labels))
    if not len(codes):
        raise TreeRulesError("There are no labels. Give at least one.")
    if codes.min() < 0:
        raise TreeRulesError(f"The label in row {codes.argmin()} is missing. Drop such rows or fill them in.")
    return codes


def _paired_codes(column: Any, labels: Any) -> tuple[Array, Array]:
    branches, classes = _codes(as_column("column", column)), _label_codes(labels)
    if len(branches) != len(classes):
        raise TreeRulesError(
            f"The column has {len(branches)} values but there are {len(classes)} labels. Give one per row."
        )
    return branches, classes
