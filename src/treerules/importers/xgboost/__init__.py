"""XGBoost's models, read from the JSON or UBJSON that it saves. All its arithmetic is in float32."""

import copy
import functools
import json
import math
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
from attrs import evolve

from treerules.errors import Option, TreeRulesError, check_choice
from treerules.importers.boosting import BinaryRule, Boosting
from treerules.importers.builder import NodeArrays
from treerules.importers.offsets import GivenOffset, OffsetRule
from treerules.importers.saved import live_or_saved, require
from treerules.importers.source import (
    MOST_COLUMNS,
    Source,
    import_source,
    library_of,
    refusal,
)
from treerules.importers.thresholds import float32_below
from treerules.importers.xgboost import ubjson
from treerules.importers.xgboost.columns import Json, preparation
from treerules.model.ensemble import Ensemble
from treerules.model.origin import Origin

_LINKS = {
    **dict.fromkeys(
        ["reg:squarederror", "reg:linear", "reg:squaredlogerror", "reg:absoluteerror"], "identity"
    ),
    **dict.fromkeys(["reg:pseudohubererror", "reg:quantileerror", "reg:expectileerror"], "identity"),
    **dict.fromkeys(["rank:pairwise", "rank:ndcg", "rank:map", "binary:logitraw"], "identity"),
    **dict.fromkeys(["count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "survival:aft"], "exp"),
    **dict.fromkeys(["binary:logistic", "reg:logistic"], "sigmoid"),
    **dict.fromkeys(["multi:softprob", "multi:softmax"], "softmax"),
}

_DART = "with DART, an estimator adds base_margin once for each tree. Import and use its get_booster()."
_LEAST_SHARE = np.float32(1e-6)  # XGBoost keeps a logistic base score this far from 0 and 1


def from_xgboost(
    model: Any,
    *,
    data: Any = None,
    classes: Sequence[Any] | None = None,
    feature_names: Sequence[str] | None = None,
    target_name: str = "target",
    missing: float | None = None,
    iterations: str | None = None,
    derived: Mapping[str, str] | None = None,
    offset: GivenOffset = None,
) -> Ensemble:
    """An ensemble with the raw scores, to the bit, of a fitted estimator, a booster or a saved model.

    The options supply what XGBoost does not keep. `data` is real rows in the types that the model gets: the
    import takes names from them, and is checked on them. `missing` is the number that stands for a missing
    value. After early stopping, `iterations` is "best" or "all". An estimator uses the best and a booster
    all, but a booster's file does not say which is wanted.

    `derived` maps prepared columns to their formulas. `offset` names the column that is given as
    `base_margin`, or is 0 for the bare score. XGBoost keeps no trace of one, so you must say so.
    """
    if missing is not None and not isinstance(missing, Real):
        raise TreeRulesError(Option("missing", bare=True), f" must be a number, not {missing!r}.")
    source = live_or_saved(model, "XGBoost", load, read, missing=missing, iterations=iterations)
    return import_source(source, data, classes, feature_names, target_name, derived, offset)


def load(model: Any, missing: float | None = None, iterations: str | None = None) -> Source:
    if "xgboost" not in library_of(model) or not hasattr(model, "predict"):
        raise refusal(model, "it is no XGBoost model. Give a fitted estimator, a Booster or a file's path.")
    import xgboost

    if isinstance(model, xgboost.Booster):
        return _load_booster(model, missing, iterations or "all")
    if not model.__sklearn_is_fitted__():
        raise refusal(model, "it is not fitted. Call its fit first.")
    model, booster = copy.copy(model), model.get_booster()
    model.missing = _marker(type(model).__name__, model.missing, missing)
    role = "classifier" if isinstance(model, xgboost.XGBClassifier) else "regressor"
    source = _source(
        ubjson.loads(booster.save_raw("ubj")), type(model).__name__, role, model.missing, iterations or "best"
    )
    rounds = {"iteration_range": (0, booster.num_boosted_rounds())} if iterations == "all" else {}
    answers = {"raw_score": functools.partial(model.predict, output_margin=True, **rounds)}
    if source.classes:
        answers["probability"] = functools.partial(model.predict_proba, **rounds)
    if len(source.classes) != 2 or model.objective != "multi:softprob":  # which predicts a matrix of flags
        answers["prediction"] = functools.partial(model.predict, **rounds)
    return evolve(source, answers=answers, classes=list(source.classes))


def _load_booster(booster: Any, missing: float | None, iterations: str) -> Source:
    import xgboost

    best = booster.attr("best_iteration") if iterations == "best" else None

    def predict(rows: Any, **options: Any) -> Any:
        matrix = xgboost.DMatrix(
            rows, missing=math.nan if missing is None else missing, enable_categorical=True
        )
        return booster.predict(matrix, iteration_range=(0, 0 if best is None else int(best) + 1), **options)

    document = ubjson.loads(booster.save_raw("ubj"))
    source = _source(document, "Booster", None, missing, iterations)
    answers: dict[str, Any] = {"raw_score": functools.partial(predict, output_margin=True)}
    if document["learner"]["objective"]["name"] != "multi:softmax":  # which gives only labels
        answers["probability" if source.classes else "prediction"] = predict
    return evolve(source, answers=answers)


def read(content: bytes, missing: float | None = None, iterations: str | None = None) -> Source:
    """An estimator leaves a note in its file. Before 2.0, that has all its attributes."""
    document = json.loads(content) if re.match(rb'\s*\{\s*"', content) else ubjson.loads(content)
    note = json.loads(document["learner"]["attributes"].get("scikit_learn", "{}"))
    role = note.get("_estimator_type")
    if role is None and "type" in note:
        role = "classifier" if note["type"].endswith("Classifier") else "regressor"
    marker = _marker("Booster", note.get("missing"), missing)
    source = _source(document, "Booster", role, marker, iterations or ("best" if note else None))
    labels = note.get("_le", {}).get("classes_") or note.get("classes_")
    if labels and source.classes:
        require(len(labels) == len(source.classes), "its classes")
        return evolve(source, classes=labels)
    return source


def _marker(what: str, own: float | None, given: float | None) -> float:
    """The number that stands for a missing value, besides NaN."""
    if own is None or math.isnan(own):
        return math.nan if given is None else given
    if given is not None and given != own:
        raise refusal(what, f"it was fitted with missing={own!r}. Leave out ", Option("missing"), ".")
    return own


def _n_trees(learner: Json, forest: Json, n_scores: int, iterations: str | None) -> int:
    """How many trees count. Training that stops early keeps the rounds after the best one."""
    attributes, sizes, n_trees = learner["attributes"], forest["gbtree_model_param"], len(forest["trees"])
    require(n_trees == int(sizes["num_trees"]) == len(forest["tree_info"]), "its trees")
    if iterations is not None:
        check_choice("iterations", iterations, ("best", "all"))
    if iterations == "all" or "best_iteration" not in attributes:
        return n_trees
    rounds = int(attributes["best_iteration"]) + 1
    if "iteration_indptr" in forest:
        best = int(forest["iteration_indptr"][rounds])
    elif "num_parallel_tree" in sizes:
        best = rounds * int(sizes["num_parallel_tree"]) * n_scores
    elif n_scores > 1:  # before 1.6; a round's trees for one class stand together
        best = rounds * list(forest["tree_info"]).index(1) * n_scores
    else:
        best = int(attributes.get("best_ntree_limit", rounds))
    if iterations is None and best < n_trees:
        raise refusal(
            "Booster",
            f"its training stopped early, with {n_trees} trees of which the first {best} did best. "
            "Booster.predict uses all, and an estimator the best. Say which you use, with ",
            *(Option("iterations", "all"), " or ", Option("iterations", "best"), "."),
        )
    return min(best, n_trees)


def _source(document: Json, what: str, role: str | None, missing: Any, iterations: str | None) -> Source:
    """`role` is "classifier" or "regressor" for a model that answers as an estimator does."""
    learner = document["learner"]
    booster, sizes, name = (
        learner["gradient_booster"],
        learner["learner_model_param"],
        learner["objective"]["name"],
    )
    if booster["name"] == "gblinear":
        raise refusal(what, "it is a linear model, with no trees. Train it with booster='gbtree'.")
    if int(sizes.get("num_target", 1)) > 1:
        raise refusal(what, f"it has {sizes['num_target']} outputs. Train one model for each.")
    link, n_scores = _LINKS.get(name), max(int(sizes["num_class"]), 1)
    is_classifier = n_scores > 1 or (role == "classifier" if role else name == "binary:logistic")
    if link is None or (is_classifier and link not in ("sigmoid", "softmax")):
        cure = "binary:logistic" if is_classifier or name.startswith("binary") else "reg:squarederror"
        raise refusal(what, f"the objective {name!r} has no link that suits it. Train it with {cure!r}.")
    forest = booster.get("gbtree", booster)["model"]
    require(
        n_scores <= MOST_COLUMNS and all(0 <= score < n_scores for score in forest["tree_info"]),
        "its classes",
    )
    stored = np.atleast_1d(np.array(json.loads(sizes["base_score"]), np.float32))
    start = np.broadcast_to(np.array([_margin(link, score) for score in stored], np.float32), n_scores)
    count = _n_trees(learner, forest, n_scores, iterations)
    trees, adds_to = [_tree(tree) for tree in forest["trees"][:count]], list(map(int, forest["tree_info"]))
    drops = np.array(booster.get("weight_drop", forest.get("weight_drop", ())), np.float32)
    require(
        len(drops) == len(forest["trees"]) or (not len(drops) and booster["name"] != "dart"), "its weights"
    )
    for number, weight in enumerate(drops[:count]):
        values = trees[number].value
        if role and booster["name"] == "dart":  # an estimator adds the start to each tree, and takes it off
            values = (values + start[adds_to[number]]) - start[adds_to[number]]
        trees[number] = evolve(trees[number], value=values * weight)
    return Source(
        origin=Origin(learner=what, library="XGBoost", version=".".join(map(str, document["version"]))),
        n_columns=int(sizes["num_feature"]),
        names=tuple(learner.get("feature_names", ())) or None,
        classes=range(max(n_scores, 2) if is_classifier else 0),
        trees=trees,
        cuts_at_values=True,
        offset=OffsetRule(
            replaces_start=True, obstacle=_DART if role and booster["name"] == "dart" else None
        ),
        prepare=preparation(document, forest, trees, missing, what),
        finish=Boosting(
            trees,
            adds_to,
            BinaryRule(_probability, lambda raw: _probability(raw) > 0.5),
            {"start": start.tolist(), "link": link, "precision": "float32"},
        ),
    )


@functools.cache
def _in_c(name: str) -> Callable[[Any], np.float32]:
    """A float32 function of the C library, which XGBoost calls. NumPy's own differ in the last bit."""
    import ctypes

    function = getattr(ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None), name)
    function.argtypes, function.restype = [ctypes.c_float], ctypes.c_float
    return lambda value: np.float32(function(float(value)))


def _margin(link: str, base_score: np.float32) -> np.float32:
    """The base score is stored after the link."""
    if link == "sigmoid":
        return -_in_c("logf")(1 / base_score.clip(_LEAST_SHARE, 1 - _LEAST_SHARE) - 1)
    return _in_c("logf")(base_score) if link == "exp" else base_score


def _probability(raw: float) -> np.float32:
    return 1 / (1 + _in_c("expf")(min(-raw, 88.7)))


def _tree(tree: Json) -> NodeArrays:
    """`float32(x) < condition` goes left. Listed categories go right, so their children swap here."""
    left, right = np.array(tree["left_children"], int), np.array(tree["right_children"], int)
    conditions, width = (
        np.array(tree["split_conditions"], np.float32),
        int(tree["tree_param"]["size_leaf_vector"]),
    )
    require(len(left) == int(tree["tree_param"]["num_nodes"]), "its nodes")
    values = conditions[:, None]
    if width > 1 and "leaf_weights" in tree:  # a leaf's right child is the row of its vector
        values = np.array(tree["leaf_weights"], np.float32).reshape(-1, width)[np.where(left < 0, right, 0)]
    elif width > 1:
        values = np.array(tree["base_weights"], np.float32).reshape(-1, width)
    sets = zip(*(map(int, tree.get(f"categories_{key}", ())) for key in ("nodes", "segments", "sizes")))
    codes = {
        node: frozenset(map(int, tree["categories"][first : first + size])) for node, first, size in sets
    }
    swaps = np.isin(np.arange(len(left)), list(codes))
    return NodeArrays(
        left=np.where(swaps, right, left),
        right=np.where(swaps, left, right),
        column=np.array(tree["split_indices"], int),
        threshold=float32_below(conditions),
        missing_goes_left=np.array(tree["default_left"], bool) != swaps,
        codes=codes,
        value=values,
        weight=np.array(tree.get("sum_hessian", np.ones(len(left))), np.float32),
    )
