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
from treerules.importers.catboost.ctrs import Counts, Ctr, Element, with_ctrs
from treerules.importers.comparisons import Comparison
from treerules.importers.data import ASK_FOR_DATA, Data
from treerules.importers.inputs import CategoryCodes, Inputs, encoded
from treerules.importers.offsets import GivenOffset, OffsetRule
from treerules.importers.saved import live_or_saved, require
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
_NO_BASELINE = "it has a scale or a bias, which training with a baseline does not give. Leave the offset out."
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
    derived: Mapping[str, str] | None = None,
    offset: GivenOffset = None,
) -> Ensemble:
    """An ensemble with the raw scores, to the bit, of a fitted model or a saved one.

    The options supply what CatBoost does not keep. `data` is the training table, for the names of columns and
    categories. `objective` stands in for a custom one: it names a built-in objective with the same link.

    `derived` maps prepared columns to their formulas. `offset` names the column that was given as `baseline`,
    or is 0 for the bare score. CatBoost rounds a baseline to float32, and the import adds it as it is.
    """
    source = live_or_saved(model, "CatBoost", load, read, objective=objective)
    return import_source(source, data, classes, feature_names, target_name, derived, offset)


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
    name = about.get("params", {}).get("loss_function", {}).get("type") if objective is None else objective
    if objective is not None:
        check_choice("objective", objective, _LINKS)
    scale, bias = document.get("scale_and_bias", (1, 0))
    splits = _Splits(features)
    roots = document["trees"] if "trees" in document else map(_nested, document["oblivious_trees"])
    trees = [_tree(root, splits) for root in roots]
    ctrs = splits.ctrs(document.get("ctr_data") or {})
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
    names = splits.names
    border = -math.log(1 / float(about.get("binclass_probability_threshold", 0.5)) - 1)
    options = {"start": [0.0] * n_scores, "scale": scale, "bias": np.broadcast_to(bias or 0, n_scores)}
    rule = BinaryRule(sigmoid, lambda raw: raw > border)
    source = Source(
        origin=origin,
        n_columns=len(names),
        names=None if names == tuple(map(str, range(len(names)))) else names,
        classes=_classes(about, n_scores) if link in ("sigmoid", "softmax") else (),
        trees=trees,
        prepare=_preparation(features, ctrs, what),
        offset=OffsetRule(obstacle=_NO_BASELINE if scale != 1 or np.any(bias) else None),
        finish=Boosting(trees, [0] * len(trees), rule, {**options, "link": link}),
    )
    return with_ctrs(source, ctrs) if ctrs else source


def _classes(about: Json, n_scores: int) -> Sequence[Any]:
    found = about.get("class_params", {})
    positions, names = found.get("class_to_label") or range(max(n_scores, 2)), found.get("class_names")
    labels = [names[int(at)] for at in positions] if names else list(positions)
    return list(map(float, labels)) if found.get("class_label_type") == "Float" else labels


def _nested(tree: Json) -> Json:
    """A symmetric tree in the form of the others. Its split d is bit d of a leaf's number.

    Any order of the levels gives the same answers. With the last as the root, contributions are CatBoost's
    too.
    """
    weights = tree["leaf_weights"]
    values = np.reshape(tree["leaf_values"], (len(weights), -1)).tolist()
    nodes = [{"value": value, "weight": weight} for value, weight in zip(values, weights)]
    for split in tree.get("splits") or ():
        nodes = [
            {"split": split, "left": left, "right": right} for left, right in zip(nodes[::2], nodes[1::2])
        ]
    [root] = nodes
    return root


class _Splits:
    """Reads the document's tests. Each CTR that one uses becomes a column, after the model's own."""

    def __init__(self, features: Json) -> None:
        self.numeric = {each["feature_index"]: each for each in features.get("float_features", ())}
        self.categorical = {each["feature_index"]: each for each in features.get("categorical_features", ())}
        self.records = features.get("ctrs") or ()
        self.used: dict[int, int] = {}
        columns = {
            each["flat_feature_index"]: each for each in (*self.numeric.values(), *self.categorical.values())
        }
        self.names = tuple(columns[at].get("feature_id") or str(at) for at in range(len(columns)))
        # A split's index counts the borders of numbers, then one-hot categories, then the borders of CTRs.
        first = sum(len(each.get("borders") or each.get("values") or ()) for each in columns.values())
        borders = ((at, rank) for at, each in enumerate(self.records) for rank in range(len(each["borders"])))
        self.borders = dict(enumerate(borders, first))

    def comparison(self, split: Json) -> Comparison:
        """`float32(x) > border` fails it. The category of a one-hot split passes it."""
        if "value" in split:
            return Comparison(self._column_of(split), 0.0, False, frozenset([split["value"] % 2**32]))
        if "float_feature_index" in split:
            feature = self.numeric[split["float_feature_index"]]
            missing_goes_left = feature["nan_value_treatment"] != "AsTrue"
            return Comparison(feature["flat_feature_index"], _threshold(split["border"]), missing_goes_left)
        ctr, rank = self.borders[split["split_index"]]
        require(self.records[ctr]["borders"][rank] == split["border"], "its borders")
        return Comparison(len(self.names) + self.used.setdefault(ctr, len(self.used)), rank + 0.5, True)

    def ctrs(self, tables: Json) -> list[Ctr]:
        """Those that the tests so far have used."""

        def element(part: Json) -> Element:
            is_category = part["combination_element"] == "cat_feature_value"
            return self._column_of(part) if is_category else self.comparison(part)

        records = [self.records[at] for at in self.used]
        parts = {each["identifier"]: each["elements"] for each in records}
        counts = {key: Counts.of(tables[key], list(map(element, own))) for key, own in parts.items()}
        return [Ctr.of(each, counts[each["identifier"]]) for each in records]

    def _column_of(self, part: Json) -> int:
        return int(self.categorical[part["cat_feature_index"]]["flat_feature_index"])


@functools.lru_cache(maxsize=2**12)
def _threshold(border: float) -> float:
    return float(float32_at_most(np.float32(border)))


def _tree(root: Json, splits: _Splits) -> NodeArrays:
    """CatBoost sends the category of a one-hot split right, so those children swap here."""
    nodes, records, codes = [root], [], {}
    for number, node in enumerate(nodes):
        if "split" not in node:
            records.append((-1, 0, 0.0, False))
            continue
        test = splits.comparison(node["split"])
        records.append((len(nodes), test.column, test.threshold, test.missing_goes_left))
        if test.codes:
            codes[number] = test.codes
        nodes += [node["right"], node["left"]] if test.codes else [node["left"], node["right"]]
    left, column, threshold, default = map(np.array, zip(*records))
    leaves = np.array([node["value"] for node in nodes if "split" not in node], float)
    values = np.zeros((len(nodes), leaves[0].size))
    values[left < 0] = leaves.reshape(len(leaves), -1)
    return NodeArrays(
        left=left,
        right=left + 1,
        column=column,
        threshold=threshold,
        missing_goes_left=default,
        codes=codes,
        value=values,
        weight=np.array([node.get("weight", 0) for node in nodes], float),
    )


def category_hash(category: Any) -> int:
    """CatBoost reads a category as text, and a number or a boolean as the digits of a whole number."""
    return city_hash((category if isinstance(category, str) else str(int(category))).encode()) % 2**32


def _preparation(features: Json, ctrs: Sequence[Ctr], what: str) -> Callable[[Inputs, Any], Inputs]:
    names = {each["hash"] % 2**32: each["value"] for each in features.get("cat_features_hash") or ()}
    tested = {
        each["flat_feature_index"]: [value % 2**32 for value in each.get("values") or ()]
        for each in features.get("categorical_features", ())
    }
    # A saved pool names the hashes of all columns in one list. Counts of one column tell which are its own.
    counted = {each: list(names) for ctr in ctrs for each in ctr.counts.columns}
    counted |= {
        each.columns[0]: each.hashes() for each in {ctr.counts for ctr in ctrs} if len(each.elements) == 1
    }

    def coding(inputs: Inputs, at: int, data: Data | None) -> CategoryCodes:
        column = inputs.columns[at]
        if column.form != "raw":
            return CategoryCodes((), category_hash)
        if data is None:
            levels: list[Any] = sorted(
                names[each] for each in names.keys() & {*tested[at], *counted.get(at, ())}
            )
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
