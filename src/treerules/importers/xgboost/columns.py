"""How XGBoost reads its columns: categories by their codes, and what it takes for missing."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from attrs import evolve

from treerules.arrays import Array
from treerules.errors import TreeRulesError
from treerules.importers.builder import NodeArrays
from treerules.importers.comparisons import as_missing, unstored_as_missing
from treerules.importers.data import ASK_FOR_DATA, Data, is_sparse
from treerules.importers.inputs import CategoryCodes, Inputs, Lineage, encoded, numbered
from treerules.importers.source import (
    refusal,
    unnamed_coding,
)
from treerules.importers.thresholds import float32_at_most, float32_below

_INTEGERS = dict(enumerate(["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"], 9))  # the types of stored levels
_UNSEEN = 2**24 - 1  # a code that no split lists

Json = Mapping[str, Any]


def preparation(
    document: Json, forest: Json, trees: Sequence[NodeArrays], missing: Any, what: str
) -> Callable[[Inputs, Any], Inputs]:
    version, kinds = tuple(document["version"]), document["learner"].get("feature_types", ())
    stored = dict(enumerate(forest.get("cats", {}).get("enc", ())))
    has_marker = missing is not None and not math.isnan(missing)
    listed: dict[int, set[int]] = {at: set() for at, kind in enumerate(kinds) if kind == "c"}
    for tree in trees:
        for node, codes in tree.codes.items():
            listed.setdefault(int(tree.column[node]), set()).update(codes)

    def coding(at: int, column: Lineage, data: Data | None) -> CategoryCodes:
        if at in stored and len(stored[at]["values"]):
            # On an unseen name XGBoost raises or, in some releases, takes it for the next that it knows.
            levels = _levels(stored[at], version, column.name, data, what)
            return evolve(numbered(levels, _UNSEEN, "categorical"), takes_unseen=False)
        if version < (3, 1) and data is None and column.form == "raw":
            raise _unnamed(what, f"before 3.1, XGBoost keeps no names for the categories of {column.name!r}")
        found = unnamed_coding(column, listed[at], data, _UNSEEN, may_be_labels=version < (3, 1))
        if has_marker and found.takes == "values":
            return unnamed_coding(column, [*found.levels, missing], None, _UNSEEN)
        return found

    def prepare(inputs: Inputs, data: Data | None) -> Inputs:
        if is_sparse(inputs.run(inputs.blank_rows(1))):
            inputs = unstored_as_missing(inputs)
        inputs = encoded(inputs, {at: coding(at, inputs.columns[at], data) for at in listed}, what)
        everywhere = range(len(inputs.columns))
        if has_marker:
            low, high = float(float32_below(np.float32(missing))), float(float32_at_most(np.float32(missing)))
            inputs = as_missing(inputs, everywhere, math.nextafter(low, math.inf), high)
        return inputs

    return prepare


def _levels(
    stored: Json, version: tuple[int, ...], name: str, data: Data | None, what: str
) -> Sequence[Any] | Array:
    if "offsets" not in stored:
        return np.array(stored["values"]).astype(_INTEGERS[stored["type"]])
    text, ends = np.array(stored["values"]).astype(np.uint8).tobytes(), list(map(int, stored["offsets"]))
    if text.isascii() or version >= (3, 4):
        return [text[start:end].decode() for start, end in itertools.pairwise(ends)]
    # These releases count characters but cut bytes, which loses the end of the text.
    levels = [] if data is None else list(map(str, data.categories(name)))
    if len(levels) != len(ends) - 1 or not "".join(levels).encode().startswith(text):
        raise _unnamed(what, f"before 3.4, XGBoost garbles names that are not ASCII, as in {name!r}")
    return levels


def _unnamed(what: str, cause: str) -> TreeRulesError:
    return refusal(what, f"{cause}. ", *ASK_FOR_DATA)
