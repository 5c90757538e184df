"""LightGBM's models, read from the text that it saves."""

import json
import math
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np
from attrs import evolve, frozen

from treerules.arrays import Array
from treerules.errors import Option, check_choice
from treerules.importers.boosting import BinaryRule, Boosting, sigmoid
from treerules.importers.builder import NodeArrays
from treerules.importers.comparisons import as_missing, untouched
from treerules.importers.data import ASK_FOR_DATA, Data, columns_at
from treerules.importers.inputs import Inputs, dense, encoded, narrowed, numbered
from treerules.importers.lightgbm_dump import as_model_text
from treerules.importers.offsets import GivenOffset, OffsetRule
from treerules.importers.saved import checked_source, live_or_saved, require
from treerules.importers.source import (
    MOST_COLUMNS,
    Source,
    codes_in,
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
    **dict.fromkeys(["binary", "cross_entropy", "xentropy", "multiclassova"], "sigmoid"),
    "multiclass": "softmax",
}
# A split's decision_type: bit 0 for categories, bit 1 for a default of left, then what counts as missing.
_NOTHING, _ZERO, _NAN = 0, 1, 2
_LEVELS = "\npandas_categorical:"  # the last line, which only the Python package is sure to write
_ALL_ROWS_ALIKE = {
    **dict.fromkeys(["bagging_freq", "is_unbalance", "use_quantized_grad"], "0"),
    "scale_pos_weight": "1",
    "data_sample_strategy": "bagging",
}
DUMP = rb'\A\s*\{\s*"(name|average_output|feature_importances)"\s*:'  # also with its keys sorted
_SAVED = Origin(learner="Booster", library="LightGBM")

Fields = Mapping[str, str]


def from_lightgbm(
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
    """An ensemble with the raw scores, to the bit, of a fitted estimator, a booster, a file or a dump.

    The options supply what LightGBM does not keep. `data` is real rows in the types that the model gets: the
    import takes names from them, and is checked on them. `objective` stands in for a custom one: it names a
    built-in objective with the same link.

    `derived` maps prepared columns to their formulas. `offset` names the column that was given as
    `init_score`, or is 0 for the bare score.
    """
    if isinstance(model, Mapping):
        source = checked_source(
            lambda: read(as_model_text(model).encode(), objective), "The dump", "LightGBM"
        )
    else:
        source = live_or_saved(model, "LightGBM", load, read, objective=objective)
    return import_source(source, data, classes, feature_names, target_name, derived, offset)


def load(model: Any, objective: str | None = None) -> Source:
    """The source of a live estimator or booster. A saved file goes straight to `read`."""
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
    origin: Origin = _SAVED,
    is_classifier: bool | None = None,
) -> Source:
    text = as_model_text(json.loads(content)) if re.match(DUMP, content) else content.decode()
    header, records, rest = _sections(text.replace("\r\n", "\n"))
    what, n_scores = str(origin.learner), int(header["num_tree_per_iteration"])
    require(n_scores > 0 and len(records) % n_scores == 0 and n_scores <= MOST_COLUMNS, "its classes")
    if any(record.get("is_linear", "0") != "0" for record in records):
        raise refusal(what, "its leaves are linear models. Train it with linear_tree=False.")
    name, link, slope = _objective(header, objective, what)
    if is_classifier is None:
        is_classifier = name not in ("cross_entropy", "xentropy") and link in ("sigmoid", "softmax")
    if (is_classifier and link not in ("sigmoid", "softmax")) or (n_scores > 1 and not is_classifier):
        raise refusal(what, f"the objective {name!r} does not suit it. Train it with one that does.")
    trees, names = [_tree(record) for record in records], tuple(header["feature_names"].split(" "))
    require(
        len(names) == int(header["max_feature_idx"]) + 1 == len(header["feature_infos"].split(" ")),
        "its columns",
    )
    rounds = len(trees) // n_scores if "average_output" in header else 1

    def probability(raw: float) -> float:
        return sigmoid(slope * (raw / rounds))

    return Source(
        origin=origin,
        n_columns=len(names),
        names=None if names == tuple(f"Column_{at}" for at in range(len(names))) else names,
        classes=range(max(n_scores, 2) if is_classifier else 0),
        trees=trees,
        prepare=_preparation(header, records, trees, rest, what),
        offset=OffsetRule(is_needed=bool(records) and _had_init_score(header, records[0], rest)),
        finish=Boosting(
            trees,
            [number % n_scores for number in range(len(trees))],
            BinaryRule(probability, lambda raw: probability(raw) > 1 - probability(raw)),
            {"start": [0.0] * n_scores, "link": link, "temperature": rounds / slope},
        ),
    )


def _sections(text: str) -> tuple[Fields, list[Fields], str]:
    """The header, each tree, and all that follows them. Early files have no line that ends the trees."""
    body, rest = re.split(r"\n(?=end of trees\n|feature importances:\n)", text, maxsplit=1)
    header, *records = map(_fields, re.split(r"\n(?=Tree=)", body))
    require(header["version"] in ("v2", "v3", "v4"), "its version")
    count = len(header["tree_sizes"].split()) if "tree_sizes" in header else len(records)
    require([record["Tree"] for record in records] == list(map(str, range(count))), "its trees")
    if _LEVELS not in rest and (header["version"] != "v2" or "\nparameters:" in rest):
        require(rest.rstrip().endswith("end of parameters"), "where it ends")
    return header, records, rest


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


def _had_init_score(header: Fields, first: Fields, rest: str) -> bool:
    """Whether the file shows that the model was trained with an `init_score`.

    Without one, LightGBM adds the target's average to the first tree, whose shrinkage then reads 1. So any
    other shrinkage points to an `init_score`. The exception is an average that is a score of 0, which
    LightGBM does not add. But then the root's value is 0 too, unless rows are sampled.
    """
    options = dict(re.findall(r"^\[(\w+): (.*)\]$", rest, re.MULTILINE))
    name = header.get("objective", "custom").split()[0]
    if (options.get("boosting"), options.get("boost_from_average")) != ("gbdt", "1"):
        return False
    if name in ("regression", "binary", "cross_entropy"):  # a centred or balanced target is common
        if any(options.get(key, usual) != usual for key, usual in _ALL_ROWS_ALIKE.items()):
            return False
    elif name not in ("poisson", "gamma", "tweedie", "multiclass"):
        return False
    root, leaves = _numbers(first, "internal_value", float)[:1], _numbers(first, "leaf_value", float)
    return first.get("shrinkage", "1") != "1" and bool((abs(root) > 1e-6 * abs(leaves).max()).any())


def _tree(record: Fields) -> NodeArrays:
    """LightGBM numbers its splits from 0, and its leaves from -1 downwards. Here the leaves come last."""
    values, kinds = _numbers(record, "leaf_value", float), _numbers(record, "decision_type")
    thresholds, ends = _numbers(record, "threshold", float), _numbers(record, "cat_boundaries")
    words, counts = _numbers(record, "cat_threshold", np.uint32), _numbers(record, "leaf_count", float)

    require(len(values) == int(record["num_leaves"]) == len(kinds) + 1, "its leaves")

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
    header: Fields, records: Sequence[Fields], trees: Sequence[NodeArrays], rest: str, what: str
) -> Callable[[Inputs, Data | None], Inputs]:
    # A feature's info is its range in brackets, its codes, or "none" if it was constant.
    infos = dict(enumerate(header["feature_infos"].split(" ")))
    ranges = {at: tuple(map(float, info[1:-1].split(":"))) for at, info in infos.items() if info[0] == "["}
    codes = {
        at: {code for code in map(int, info.split(":")) if code >= 0}
        for at, info in infos.items()
        if not info.startswith(("[", "none"))
    }
    cuts: dict[int, set[float]] = {}
    for comparison in (each for tree in trees for each in tree.comparisons.values()):
        if comparison.codes is None:
            cuts.setdefault(comparison.column, set()).add(comparison.threshold)
        else:  # if training was continued, the first trees can have codes that the last batch lacked
            codes.setdefault(comparison.column, set()).update(comparison.codes)
    stated = re.findall(r"^\[categorical_feature: ([\d,]+)\]$", rest, re.MULTILINE)
    categorical = sorted({*codes, *(int(at) for found in stated for at in found.split(","))})
    columns = _Columns(len(infos), categorical, codes, ranges, cuts)
    stored = json.loads(rest.partition(_LEVELS)[2]) or [] if _LEVELS in rest else None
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

    def prepare(inputs: Inputs, data: Data | None) -> Inputs:
        if stored is None and codes and data is None:
            cause = "its file lacks the last line, which names its categories, so it may be cut short. "
            raise refusal(what, cause, *ASK_FOR_DATA)
        named = dict(zip(_owners(stored, columns, inputs, data, what), stored)) if stored else {}
        codings = {at: numbered(levels, math.nan, "categorical") for at, levels in named.items()}
        for at in codes.keys() - named.keys():
            if at in cuts:
                name = inputs.columns[at].name
                raise refusal(what, f"only some of its trees take {name!r} for categories. Train all alike.")
            codings[at] = unnamed_coding(inputs.columns[at], codes[at], data, math.nan)
        inputs = encoded(_as_read(inputs, columns, header, what), codings, what)
        if not zeros:
            return inputs
        plain = zeros & untouched(inputs)
        inputs = evolve(inputs, zero_as_missing=frozenset(inputs.columns[at].name for at in plain))
        return as_missing(inputs, zeros - plain, -ZERO, ZERO)

    return prepare


@frozen
class _Columns:
    """What the model's text says of its columns, by position."""

    count: int
    categorical: Sequence[int]
    codes: Mapping[int, Collection[int]]
    ranges: Mapping[int, tuple[float, ...]]  # the lowest and highest value of each numeric column
    cuts: Mapping[int, Collection[float]]

    def could_own(self, at: int, n_levels: int, *, uses_all: bool) -> bool:
        """Whether the column could be the codes of so many levels. A column that is split as a number can."""
        if at in self.categorical:
            return max(self.codes.get(at, ()), default=-1) < n_levels
        low, high = self.ranges.get(at, (-1, -1))
        are_whole = all(
            abs(cut - round(2 * cut) / 2) < 1e-9 for cut in self.cuts.get(at, ()) if abs(cut) < 1e300
        )
        is_inside = (low, high) == (0, n_levels - 1) if uses_all else 0 <= low < high < n_levels
        return is_inside and are_whole and low % 1 == high % 1 == 0


def _as_read(inputs: Inputs, columns: _Columns, header: Fields, what: str) -> Inputs:
    """LightGBM rounds an array of anything but floats to float32, which moves whole numbers beyond 2**24."""
    if inputs.real is None:
        for at, cuts in columns.cuts.items() if header["feature_names"].startswith("Column_0") else ():
            were_rounded = all(end == float(np.float32(end)) for end in columns.ranges.get(at, [0.1]))
            if were_rounded and any(2**24 < abs(cut) < 2**63 for cut in cuts):
                cause = f"it rounds {inputs.columns[at].name!r} to float32 if it gets an array of integers. "
                raise refusal(what, cause, *ASK_FOR_DATA)
        return inputs
    if getattr(inputs.real, "dtype", np.dtype(float)).kind == "f":
        return inputs
    values = {at: dense(columns_at(inputs.real, [at])).astype(np.float64) for at in columns.cuts}
    moved = {
        at for at, own in values.items() if not np.array_equal(own, own.astype(np.float32), equal_nan=True)
    }
    moved |= {at for at, cuts in columns.cuts.items() if any(2**24 < abs(cut) < 2**63 for cut in cuts)}
    return narrowed(inputs, [np.dtype("f4" if at in moved else "f8") for at in range(columns.count)])


def _owners(
    stored: Sequence[Sequence[Any]], columns: _Columns, inputs: Inputs, data: Data | None, what: str
) -> Sequence[int]:
    """LightGBM lists the levels of a data frame's category columns in order, but not which columns those are.

    They are usually those that it splits as categories. But `categorical_feature` may name plain integers in
    their place, and an ordered column is split as a number. So there must be just one way to match them.
    """
    names = {
        at: each.name for at, each in enumerate(inputs.columns) if data and each.name in data.table.names
    }
    declared = [at for at, name in names.items() if data and name in data.declared]
    if hasattr(inputs.real, "iloc"):  # as the last step gives them
        declared = [at for at, kind in enumerate(inputs.real.dtypes) if kind.name == "category"]
    if len(declared) == len(stored):
        return declared
    usual = dict(enumerate(columns.categorical)) if len(columns.categorical) == len(stored) else {}

    def fits(number: int, at: int) -> bool:
        levels = stored[number]
        if data and at in names:
            is_text = data.table.column(names[at]).content == "text"
            if set(data.categories(names[at])).isdisjoint(levels):
                return False
            if is_text:
                return True
        uses_all = max(columns.codes.get(usual.get(number, -1), ()), default=-1) == len(levels) - 1
        return columns.could_own(at, len(levels), uses_all=uses_all)

    def matched(step: int) -> list[int]:
        """Each list with the first column that fits it, from the left or from the right."""
        remaining = iter(range(columns.count)[::step])
        return [
            next((at for at in remaining if fits(number, at)), -1) for number in range(len(stored))[::step]
        ][::step]

    found = matched(1)
    if -1 in found or found != matched(-1) or (data is None and found != list(usual.values())):
        cause = f"it has levels for {len(stored)} category columns, and does not say which columns they are. "
        raise refusal(what, cause, *ASK_FOR_DATA)
    return found
