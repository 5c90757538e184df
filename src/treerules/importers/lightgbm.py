"""LightGBM's models, read from the text that it saves."""

import json
import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from attrs import evolve

from treerules.arrays import Array
from treerules.data.tables import as_table
from treerules.errors import Option, check_choice
from treerules.importers.boosting import BinaryRule, Boosting, sigmoid
from treerules.importers.builder import NodeArrays
from treerules.importers.comparisons import as_missing, untouched
from treerules.importers.inputs import Inputs, encoded, numbered
from treerules.importers.saved import live_or_saved
from treerules.importers.source import (
    Source,
    codes_in,
    declared_categories,
    import_source,
    library_of,
    refusal,
    unnamed_coding,
)
from treerules.model.ensemble import Ensemble
from treerules.model.origin import Origin
from treerules.model.schema import ZERO

_LINKS = {
    **dict.fromkeys(["regression", "regression_l1", "huber", "fair", "quantile", "mape"], "identity"),
    **dict.fromkeys(["lambdarank", "rank_xendcg"], "identity"),
    **dict.fromkeys(["poisson", "gamma", "tweedie"], "exp"),
    **dict.fromkeys(["binary", "cross_entropy", "multiclassova"], "sigmoid"),
    "multiclass": "softmax",
}
# A split's decision_type: bit 0 for categories, bit 1 for a default of left, then what counts as missing.
_NOTHING, _ZERO, _NAN = 0, 1, 2

Fields = Mapping[str, str]


def from_lightgbm(
    model: Any,
    *,
    data: Any = None,
    classes: Sequence[Any] | None = None,
    feature_names: Sequence[str] | None = None,
    target_name: str = "target",
    objective: str | None = None,
) -> Ensemble:
    """An ensemble with the raw scores, to the bit, of a fitted estimator, a booster or a saved model.

    The options supply what LightGBM does not keep. `data` is the training table, for the names of columns and
    categories. `objective` stands in for a custom one: it names a built-in objective with the same link.
    """
    source = live_or_saved(model, "LightGBM", load, read, objective)
    return import_source(source, data, classes, feature_names, target_name)


def load(model: Any, objective: str | None = None) -> Source:
    if "lightgbm" not in library_of(model) or not hasattr(model, "predict") or hasattr(model, "boosters"):
        raise refusal(model, "it is no LightGBM model. Give a fitted estimator, a Booster or a file's path.")
    import lightgbm

    is_estimator = not isinstance(model, lightgbm.Booster)
    if is_estimator and not model.__sklearn_is_fitted__():
        raise refusal(model, "it is not fitted. Call its fit first.")
    booster = model.booster_ if is_estimator else model
    origin = Origin(learner=type(model).__name__, library="LightGBM", version=lightgbm.__version__)
    is_classifier = isinstance(model, lightgbm.LGBMClassifier) if is_estimator else None
    source = read(booster.model_to_string().encode(), objective, origin, is_classifier)
    answers = {"raw_score": lambda rows: model.predict(rows, raw_score=True)}
    if objective is None:  # with a custom one, LightGBM gives only raw scores
        answers["probability" if source.classes and not is_estimator else "prediction"] = model.predict
        answers |= {"probability": model.predict_proba} if is_classifier else {}
    return evolve(source, answers=answers, classes=list(model.classes_) if is_classifier else source.classes)


def read(
    content: bytes,
    objective: str | None = None,
    origin: Origin = Origin(learner="Booster", library="LightGBM"),  # noqa: B008
    is_classifier: bool | None = None,
) -> Source:
    body, rest = content.decode().replace("\r\n", "\n").split("\nend of trees\n")
    header, *records = map(_fields, body.split("\nTree="))
    what, n_scores = str(origin.learner), int(header["num_tree_per_iteration"])
    if any(record.get("is_linear", "0") != "0" for record in records):
        raise refusal(what, "its leaves are linear models. Train it with linear_tree=False.")
    name, link, slope = _objective(header, objective, what)
    if is_classifier is None:
        is_classifier = name != "cross_entropy" and link in ("sigmoid", "softmax")
    if (is_classifier and link not in ("sigmoid", "softmax")) or (n_scores > 1 and not is_classifier):
        raise refusal(what, f"the objective {name!r} does not suit it. Train it with one that does.")
    trees, names = [_tree(record) for record in records], tuple(header["feature_names"].split(" "))
    rounds = len(trees) // n_scores if "average_output" in header else 1

    def probability(raw: float) -> float:
        return sigmoid(slope * (raw / rounds))

    return Source(
        origin=origin,
        n_columns=len(names),
        names=None if names == tuple(f"Column_{at}" for at in range(len(names))) else names,
        classes=range(max(n_scores, 2) if is_classifier else 0),
        trees=trees,
        prepare=_preparation(header, records, rest, what),
        finish=Boosting(
            trees,
            [number % n_scores for number in range(len(trees))],
            BinaryRule(probability, lambda raw: probability(raw) > 1 - probability(raw)),
            {"start": [0.0] * n_scores, "link": link, "temperature": rounds / slope},
        ),
    )


def _fields(text: str) -> Fields:
    return {key: value for key, _, value in (line.partition("=") for line in text.split("\n"))}


def _numbers(record: Fields, key: str, kind: type = int) -> Array:
    return np.array(record.get(key, "").split(), kind)


def _objective(header: Fields, given: str | None, what: str) -> tuple[str, str, float]:
    """Its name, its link, and the slope of its sigmoid."""
    name, *options = header.get("objective", "custom").split()
    if given is not None:
        check_choice("objective", given, _LINKS)
        name, options = given, options if given == name else []
    if name not in _LINKS:
        raise refusal(
            what,
            f"the link of the objective {name!r} is unknown. Name a built-in one with that link, as in ",
            Option("objective", "binary"),
            ", or 'regression' for the raw score alone.",
        )
    slope = float(dict(option.partition(":")[::2] for option in options).get("sigmoid", 1))
    return name, "signed_square" if "sqrt" in options else _LINKS[name], slope


def _tree(record: Fields) -> NodeArrays:
    """LightGBM numbers its splits from 0, and its leaves from -1 downwards. Here the leaves come last."""
    values, kinds = _numbers(record, "leaf_value", float), _numbers(record, "decision_type")
    thresholds, ends = _numbers(record, "threshold", float), _numbers(record, "cat_boundaries")
    words, counts = _numbers(record, "cat_threshold", np.uint32), _numbers(record, "leaf_count", float)

    def children(key: str) -> Array:
        found = _numbers(record, key)
        return np.append(np.where(found < 0, len(kinds) + ~found, found), np.full(len(values), -1))

    # Any |x| <= ZERO is read as 0, and so is NaN where nothing counts as missing.
    moved = np.where(thresholds < 0, math.nextafter(-ZERO, -1), ZERO)
    default = np.where(kinds >> 2 == _NOTHING, thresholds >= 0, kinds & 2)
    sets = {node: int(thresholds[node]) for node in np.flatnonzero(kinds & 1).tolist()}
    return NodeArrays(
        left=children("left_child"),
        right=children("right_child"),
        column=_numbers(record, "split_feature"),
        threshold=np.where(np.abs(thresholds) <= ZERO, moved, thresholds),
        missing_goes_left=np.where(kinds & 1, False, default),
        codes={node: codes_in(words[ends[at] : ends[at + 1]]) for node, at in sets.items()},
        value=np.append(np.zeros(len(kinds)), values)[:, None],
        weight=np.append(np.zeros(len(kinds)), counts if len(counts) else np.ones(len(values))),
    )


def _preparation(
    header: Fields, records: Sequence[Fields], rest: str, what: str
) -> Callable[[Inputs, Any], Inputs]:
    # A feature's info is its range in brackets, its codes, or "none" if it was constant.
    codes = {
        at: [code for code in map(int, info.split(":")) if code >= 0]
        for at, info in enumerate(header["feature_infos"].split(" "))
        if not info.startswith(("[", "none"))
    }
    stated = re.findall(r"^\[categorical_feature: ([\d,]+)\]$", rest, re.MULTILINE)
    categorical = sorted({*codes, *(int(at) for found in stated for at in found.split(","))})
    stored = json.loads(rest.partition("\npandas_categorical:")[2] or "null") or []
    missing = {
        (column, kind >> 2)
        for record in records
        for column, kind in zip(
            *(_numbers(record, key).tolist() for key in ("split_feature", "decision_type"))
        )
        if not kind & 1
    }
    zeros = {column for column, kind in missing if kind == _ZERO}
    if any((column, _NAN) in missing for column in zeros):
        raise refusal(what, "zero is missing in only some of its trees. Train all with one zero_as_missing.")

    def prepare(inputs: Inputs, data: Any) -> Inputs:
        named = dict(zip(_category_columns(inputs, stored, categorical, codes, data, what), stored))
        codings = {at: numbered(levels, math.nan, "categorical") for at, levels in named.items()}
        for at in codes.keys() - named.keys():
            codings[at] = unnamed_coding(inputs.columns[at], codes[at], data, math.nan)
        inputs = encoded(inputs, codings, what)
        if not zeros:
            return inputs
        plain = zeros & untouched(inputs)
        inputs = evolve(inputs, zero_as_missing=frozenset(inputs.columns[at].name for at in plain))
        return as_missing(inputs, zeros - plain, -ZERO, ZERO)

    return prepare


def _category_columns(
    inputs: Inputs,
    stored: Sequence[Any],
    categorical: Sequence[int],
    codes: Mapping[int, Sequence[int]],
    data: Any,
    what: str,
) -> Sequence[int]:
    """LightGBM lists the levels of a data frame's category columns, but not which columns those are."""
    if not stored:
        return []
    guesses = [categorical]
    if data is not None:
        table, declared = as_table(data, ()), declared_categories(data)
        raw = {at: each.name for at, each in enumerate(inputs.columns) if each.name in table.names}
        text = [at for at, name in raw.items() if table.column(name).content == "text"]
        guesses = [[at for at, name in raw.items() if name in declared], categorical, text]
    for positions in guesses:
        fits = (max(codes.get(at, ()), default=-1) < len(levels) for at, levels in zip(positions, stored))
        if len(positions) == len(stored) and all(fits):
            return positions
    raise refusal(
        what,
        f"it has levels for {len(stored)} category columns, and does not say which columns they are. "
        "Give the table on which it was trained as ",
        Option("data"),
        ".",
    )
