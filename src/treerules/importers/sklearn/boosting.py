"""Loads scikit-learn's two kinds of gradient boosting."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.dummy import DummyClassifier, DummyRegressor

from treerules.arrays import Array
from treerules.importers.boosting import BinaryRule, Boosting
from treerules.importers.builder import NodeArrays
from treerules.importers.sklearn.trees import node_arrays, source_of
from treerules.importers.source import Source, codes_in, refusal

# By the class of the loss's link: ours, and its temperature.
_LINKS = {
    "IdentityLink": ("identity", 1.0),
    "LogLink": ("exp", 1.0),
    "LogitLink": ("sigmoid", 1.0),
    "HalfLogitLink": ("sigmoid", 0.5),
    "MultinomialLogit": ("softmax", 1.0),
}


def load_gradient_boosting(model: Any) -> Source:
    is_constant = (
        type(model.init_) in (DummyClassifier, DummyRegressor) and model.init_.strategy != "stratified"
    )
    if not (is_constant or model.init_ == "zero"):
        raise refusal(model, "its init estimator gives each row a start of its own. Fit it with init=None.")
    start = model._raw_predict_init(np.zeros((1, model.n_features_in_), np.float32))
    trees = [node_arrays(member.tree_, model.learning_rate) for member in model.estimators_.ravel()]
    return _source(
        model, trees, start, lambda raw: raw >= 0, getattr(model, "decision_function", model.predict)
    )


def load_histogram_boosting(model: Any) -> Source:
    columns = np.arange(model.n_features_in_)
    if model.is_categorical_ is not None:  # it moves those columns to the front
        columns = np.argsort(~model.is_categorical_, kind="stable")
    trees = [_node_arrays(each, columns) for predictors in model._predictors for each in predictors]
    return _source(model, trees, model._baseline_prediction, lambda raw: raw > 0, model._raw_predict)


def _node_arrays(predictor: Any, columns: Array) -> NodeArrays:
    nodes, sets = predictor.nodes, predictor.raw_left_cat_bitsets
    categorical = np.flatnonzero(nodes["is_categorical"] & ~nodes["is_leaf"]).tolist()
    return NodeArrays(
        left=np.where(nodes["is_leaf"], -1, nodes["left"].astype(int)),
        right=nodes["right"],
        column=columns[nodes["feature_idx"]],
        threshold=nodes["num_threshold"],
        missing_goes_left=nodes["missing_go_to_left"],
        codes={node: codes_in(sets[nodes["bitset_idx"][node]]) for node in categorical},
        value=nodes["value"][:, None],
        weight=nodes["count"],
    )


def _source(
    model: Any, trees: Sequence[NodeArrays], start: Array, is_second: Callable[[float], bool], raw_score: Any
) -> Source:
    name = type(model._loss.link).__name__
    if name not in _LINKS:
        raise refusal(model, f"the link of its loss, {name}, is unknown. Fit it with a built-in loss.")
    link, temperature = _LINKS[name]
    finish = Boosting(
        trees,
        [number % start.size for number in range(len(trees))],
        BinaryRule(lambda raw: expit(raw / temperature), is_second),
        {"start": start.ravel().tolist(), "link": link, "temperature": temperature},
    )
    return source_of(model, trees, finish, raw_score)
