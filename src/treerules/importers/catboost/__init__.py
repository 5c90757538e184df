"""CatBoost's models, read from the JSON that it exports."""

import functools
import importlib.util
import json
import math
import os
import re
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from attrs import evolve

from treerules.errors import Option, check_choice
from treerules.importers.boosting import BinaryRule, Boosting, sigmoid
from treerules.importers.builder import NodeArrays
from treerules.importers.catboost.cityhash import city_hash
from treerules.importers.data import ASK_FOR_DATA, Data
from treerules.importers.inputs import CategoryCodes, Inputs, encoded
from treerules.importers.saved import live_or_saved
from treerules.importers.source import Source, import_source, library_of, refusal
from treerules.importers.thresholds import float32_at_most
from treerules.model.ensemble import Ensemble
from treerules.model.origin import Origin

_LINKS = {
    **dict.fromkeys(["RMSE", "MAE", "MAPE", "Quantile", "Expectile", "Huber", "Lq", "LogCosh"], "identity"),
    **dict.fromkeys(["LogLinQuantile", "Cox", "SurvivalAft", "QueryRMSE", "QuerySoftMax"], "identity"),
    **dict.fromkeys(["PairLogit", "PairLogitPairwise", "YetiRank", "YetiRankPairwise"], "identity"),
    **dict.fromkeys(["Poisson", "Tweedie"], "exp"),
    **dict.fromkeys(["Logloss", "CrossEntropy", "Focal", "MultiClassOneVsAll"], "sigmoid"),
    "MultiClass": "softmax",
}
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,14}")
BINARY_FILE = b"CBM1"

Json = Mapping[str, Any]


def from_catboost(
    model: Any,
    *,
    data: Any = None,
    classes: Sequence[Any] | None = None,
    feature_names: Sequence[str] | None = None,
    target_name: str = "target",
    objective: str | None = None,
) -> Ensemble:
    """An ensemble with the raw scores, to the bit, of a fitted model or a saved one.

    The options supply what CatBoost does not keep. `data` is the training table, for the names of columns and
    categories. `objective` stands in for a custom one: it names a built-in objective with the same link.
    """
    source = live_or_saved(model, "CatBoost", load, read, objective=objective)
    return import_source(source, data, classes, feature_names, target_name)


def load(model: Any, objective: str | None = None) -> Source:
    if "catboost" not in library_of(model) or not hasattr(model, "predict"):
        raise refusal(model, "it is no CatBoost model. Give a fitted one, or a file's path.")
    import catboost

    if not model.is_fitted():
        raise refusal(model, "it is not fitted. Call its fit first.")
    if model.get_text_feature_indices() or model.get_embedding_feature_indices():
        raise refusal(model, "it has text or embedding features. Train it on numbers and categories.")
    with tempfile.TemporaryDirectory() as folder:
        model.save_model(path := os.path.join(folder, "model.json"), format="json")
        document = json.loads(Path(path).read_bytes())
    origin = Origin(learner=type(model).__name__, library="CatBoost", version=catboost.__version__)
    source = _source(document, objective, origin)
    kinds = {"raw_score": "RawFormulaVal"}
    if source.classes and objective is None:
        kinds |= {"prediction": "Class", "probability": "Probability"}
    predict = functools.partial(catboost.CatBoost.predict, model)
    answers = {name: functools.partial(predict, prediction_type=kind) for name, kind in kinds.items()}
    if isinstance(model, catboost.CatBoostRegressor) and objective is None:
        answers["prediction"] = model.predict
    return evolve(source, answers=answers)


def read(content: bytes, objective: str | None = None) -> Source:
    if not content.startswith(BINARY_FILE):
        return _source(json.loads(content), objective, Origin(learner="CatBoost", library="CatBoost"))
    if not importlib.util.find_spec("catboost"):
        raise refusal(
            "a .cbm file without CatBoost",
            "save the model with format='json', or install the library: pip install catboost",
        )
    import catboost

    with tempfile.TemporaryDirectory() as folder:  # from memory, a file that is cut short crashes CatBoost
        Path(path := os.path.join(folder, "model.cbm")).write_bytes(content)
        try:
            return load(catboost.CatBoost().load_model(path), objective)
        except catboost.CatBoostError as error:
            raise ValueError(error) from error


def _source(document: Json, objective: str | None, origin: Origin) -> Source:
    what, features, about = str(origin.learner), document["features_info"], document["model_info"]
    if features.get("ctrs"):
        raise refusal(
            what,
            "it splits on category statistics (CTRs). Train it with one_hot_max_size at least the number of "
            "categories in any column, up to 255, so that they are one-hot.",
        )
    name = about.get("params", {}).get("loss_function", {}).get("type") if objective is None else objective
    if objective is not None:
        check_choice("objective", objective, _LINKS)
    scale, bias = document.get("scale_and_bias", (1, 0))
    numeric = {each["feature_index"]: each for each in features.get("float_features", ())}
    categorical = {each["feature_index"]: each for each in features.get("categorical_features", ())}
    roots = document["trees"] if "trees" in document else map(_nested, document["oblivious_trees"])
    trees = [_tree(root, numeric, categorical) for root in roots]
    n_scores, link = trees[0].value.shape[1], _LINKS.get(name)
    if n_scores > 1 and link not in ("sigmoid", "softmax") and not name.startswith("PythonUser"):
        raise refusal(what, f"its objective {name!r} has {n_scores} outputs. Train one model for each.")
    if link is None:
        raise refusal(
            what,
            f"the link of the objective {name!r} is unknown. Name a built-in one with that link, as in ",
            Option("objective", "Logloss"),
            ", or 'RMSE' for the raw score alone.",
        )
    classes = about.get("class_params", {})
    if n_scores > 1 and max(classes.get("classes_count", 0), len(classes.get("class_names", ()))) > n_scores:
        raise refusal(
            what,
            "it was told of classes that its training rows lack, and scores them as -inf. Train it without "
            "classes_count and class_names.",
        )
    columns = {each["flat_feature_index"]: each for each in (*numeric.values(), *categorical.values())}
    names = tuple(columns[at].get("feature_id") or str(at) for at in range(len(columns)))
    border = -math.log(1 / float(about.get("binclass_probability_threshold", 0.5)) - 1)
    options = {"start": [0.0] * n_scores, "scale": scale, "bias": np.broadcast_to(bias or 0, n_scores)}
    return Source(
        origin=origin,
        n_columns=len(names),
        names=None if names == tuple(map(str, range(len(names)))) else names,
        classes=_classes(about, n_scores) if link in ("sigmoid", "softmax") else (),
        trees=trees,
        prepare=_preparation(features, what),
        finish=Boosting(
            trees, [0] * len(trees), BinaryRule(sigmoid, lambda raw: raw > border), {**options, "link": link}
        ),
    )


def _classes(about: Json, n_scores: int) -> Sequence[Any]:
    found = about.get("class_params", {})
    positions, names = found.get("class_to_label") or range(max(n_scores, 2)), found.get("class_names")
    labels = [names[int(at)] for at in positions] if names else list(positions)
    return list(map(float, labels)) if found.get("class_label_type") == "Float" else labels


def _nested(tree: Json) -> Json:
    """A symmetric tree in the form of the others. Its split d is bit d of a leaf's number."""
    weights = tree["leaf_weights"]
    values = np.reshape(tree["leaf_values"], (len(weights), -1)).tolist()
    nodes = [{"value": value, "weight": weight} for value, weight in zip(values, weights)]
    for split in reversed(tree.get("splits") or ()):  # the first was chosen first, so it becomes the root
        half = len(nodes) // 2
        nodes = [{"split": split, "left": left, "right": right} for left, right in zip(nodes, nodes[half:])]
    return nodes[0]


def _tree(root: Json, numeric: Mapping[int, Json], categorical: Mapping[int, Json]) -> NodeArrays:
    """`float32(x) > border` goes right. So does the category of a one-hot split, whose children swap here."""
    nodes, records, codes = [root], [], {}
    for number, node in enumerate(nodes):
        if "split" not in node:
            records.append((-1, 0, 0.0, False))
        elif (split := node["split"])["split_type"] == "OneHotFeature":
            records.append(
                (len(nodes), categorical[split["cat_feature_index"]]["flat_feature_index"], 0, False)
            )
            codes[number] = frozenset([split["value"] % 2**32])
            nodes += [node["right"], node["left"]]
        else:
            feature = numeric[split["float_feature_index"]]
            missing_goes_left = feature["nan_value_treatment"] != "AsTrue"
            records.append((len(nodes), feature["flat_feature_index"], split["border"], missing_goes_left))
            nodes += [node["left"], node["right"]]
    left, column, border, default = map(np.array, zip(*records))
    leaves = np.array([node["value"] for node in nodes if "split" not in node], float)
    values = np.zeros((len(nodes), leaves[0].size))
    values[left < 0] = leaves.reshape(len(leaves), -1)
    return NodeArrays(
        left=left,
        right=left + 1,
        column=column,
        threshold=float32_at_most(border.astype(np.float32)),
        missing_goes_left=default,
        codes=codes,
        value=values,
        weight=np.array([node.get("weight", 0) for node in nodes], float),
    )


def category_hash(category: Any) -> int:
    """CatBoost reads a category as text, and a number or a boolean as the digits of a whole number."""
    return city_hash((category if isinstance(category, str) else str(int(category))).encode()) % 2**32


def _preparation(features: Json, what: str) -> Callable[[Inputs, Any], Inputs]:
    names = {each["hash"] % 2**32: each["value"] for each in features.get("cat_features_hash") or ()}
    tested = {
        each["flat_feature_index"]: [value % 2**32 for value in each.get("values") or ()]
        for each in features.get("categorical_features", ())
    }

    def coding(inputs: Inputs, at: int, data: Data | None) -> CategoryCodes:
        column = inputs.columns[at]
        if column.form != "raw":
            return CategoryCodes((), category_hash)
        if data is None:
            levels: list[Any] = sorted(names[each] for each in tested[at] if each in names)
            if all(map(_WHOLE.fullmatch, levels)):
                levels = sorted(map(int, levels))  # CatBoost reads a whole number as its digits
        else:
            fill = inputs.run(inputs.blank_rows(1, object))[0, at]  # an imputer's constant
            levels = [*data.categories(column.name), *[fill] * (fill == fill)]
        if not set(tested[at]) <= set(map(category_hash, levels)):
            raise refusal(
                what,
                f"it keeps only hashes of the categories of {column.name!r}, and not all could be named. ",
                *ASK_FOR_DATA,
            )
        return CategoryCodes(levels, category_hash)

    return lambda inputs, data: encoded(inputs, {at: coding(inputs, at, data) for at in tested}, what)
