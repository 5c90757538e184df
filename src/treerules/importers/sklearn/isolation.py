"""Loads `IsolationForest`. Its raw score is the total length of a row's paths, and short paths are odd.

anomaly score = 2 ** -(raw score / (trees * the usual length of a path))
"""

import math
from typing import Any

import numpy as np
from attrs import evolve
from sklearn.ensemble._iforest import _average_path_length

from treerules.arrays import Array
from treerules.importers.boosting import BinaryRule, Boosting
from treerules.importers.sklearn.trees import node_arrays, on_columns, source_of
from treerules.importers.source import Source, refusal
from treerules.model.steps import Step


def load_isolation_forest(model: Any) -> Source:
    """The class -1 is an anomaly, and 1 any other row. The anomaly score is the probability of -1."""
    usual = len(model.estimators_) * float(_average_path_length([model._max_samples])[0])
    if not usual:
        raise refusal(model, "each of its trees saw a single row. Fit it with a larger max_samples.")
    lengths = zip(model._decision_path_lengths, model._average_path_length_per_tree)
    trees = [
        evolve(node_arrays(member.tree_), value=(depths + beyond - 1.0)[:, None])
        for member, (depths, beyond) in zip(model.estimators_, lengths)
    ]
    if model._max_features != model.n_features_in_:
        trees = list(map(on_columns, trees, model.estimators_features_))

    def anomaly(raw: float) -> float:
        return float((2 ** -(np.array([raw]) / usual))[0])

    def probability(rows: Any) -> Array:
        scores = -model.score_samples(rows)
        return np.column_stack([scores, 1 - scores])

    steps = [Step("multiply", [-math.log(2) / usual]), Step("exp"), Step("multiply", [-1]), Step("add", [1])]
    rule = BinaryRule(lambda raw: 1 - anomaly(raw), lambda raw: -anomaly(raw) - model.offset_ >= 0)
    source = source_of(
        model, trees, Boosting(trees, [0] * len(trees), rule, {"start": [0], "after_link": [steps]})
    )
    return evolve(source, classes=[-1, 1], answers={**source.answers, "probability": probability})
