"""Finds the pairs of leaves that share rows and answer differently."""

from collections import Counter
from collections.abc import Callable
from typing import Any, get_args

import numpy as np
from toolz import unique

from treerules.analysis.comparison.alignment import (
    USE_COMPARE,
    aligned_boxes,
    aligned_probabilities,
    shared_features,
)
from treerules.analysis.comparison.result import Diff, On, Pair
from treerules.arrays import Array
from treerules.data.tables import as_table
from treerules.errors import Option, TreeRulesError, check_amount, check_choice
from treerules.files.reading import prediction_file
from treerules.model.impurity import leaf_values
from treerules.model.inputs import check_not_computed
from treerules.model.tree import Tree, check_model, outline, tested_features
from treerules.regions.overlaps import overlaps
from treerules.scoring.predict import rule_id


def diff(a: Tree, b: Tree, *, data: Any = None, on: On = "prediction", tolerance: float = 0) -> Diff:
    """Every region where the trees disagree, in prediction or in the probability of any class.

    Probabilities and regression values agree if they are at most `tolerance` apart. With `data`, regions
    count its rows and the fullest come first. Trees that test a derived or looked-up feature can only be
    proved to agree. For those that do not, and for ensembles, use `compare`.
    """
    for model in (a, b):
        check_model(model)
        if not isinstance(model, Tree):
            raise TreeRulesError(
                "diff() needs two single trees, because an Ensemble has too many regions to list. "
                + USE_COMPARE
            )
    check_choice("on", on, get_args(On))
    check_amount("tolerance", tolerance)
    differs = _comparison(a, b, on, tolerance)
    features = shared_features(a, b)
    of_a, of_b = aligned_boxes(a, features), aligned_boxes(b, features)
    pairs: list[Pair] = []
    for leaf, others in overlaps([of_b[position] for position in outline(b).leaves], a, of_a):
        pairs += ((leaf + 1, other + 1) for other in others[differs(leaf, others)].tolist())
    if pairs:  # If there are none for any values of the computed features, there are none for real rows.
        check_not_computed(
            unique(tested_features(a) + tested_features(b), lambda each: each.name), "diff()", USE_COMPARE
        )
    if data is None:
        return Diff((a, b), on, tuple(pairs), (), None)
    table = as_table(prediction_file(data, a.features + b.features))  # so a file is read once
    counts = Counter(zip(rule_id(a, table).tolist(), rule_id(b, table).tolist()))
    if not counts:
        raise TreeRulesError("The table is empty. Give it at least one row, or leave data out.")
    pairs.sort(key=lambda pair: -counts.get(pair, 0))
    supports = tuple(counts[pair] for pair in pairs if pair in counts)
    return Diff((a, b), on, tuple(pairs), supports, counts.total())


def _comparison(a: Tree, b: Tree, on: On, tolerance: float) -> Callable[[int, Array], Array]:
    """A function that tells whether a leaf of `a` answers otherwise than each of some leaves of `b`."""
    if on == "probability":
        _, ours, theirs = aligned_probabilities(a, b)
    elif a.classes and b.classes:
        if tolerance:
            raise TreeRulesError(
                "Classes are equal or not. Leave ",
                Option("tolerance", bare=True),
                " out, or use ",
                Option("on", "probability"),
                ".",
            )
        ours, theirs = (leaf_values(tree).astype(object) for tree in (a, b))
        return lambda leaf, others: np.asarray(theirs[others] != ours[leaf : leaf + 1])
    elif any(isinstance(label, str) for label in a.classes + b.classes):
        raise TreeRulesError("One tree predicts text and the other a quantity. Compare trees of one task.")
    else:
        ours, theirs = (leaf_values(tree).astype(np.float64)[:, None] for tree in (a, b))

    def differs(leaf: int, others: Array) -> Array:
        with np.errstate(over="ignore"):
            return np.asarray((np.abs(theirs[others] - ours[leaf]) > tolerance).any(1))

    return differs
