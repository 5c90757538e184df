"""Two trees may read one column in two ways, as ID3 and CART do small whole numbers. This finds one way."""

import datetime as dt
from collections.abc import Mapping
from typing import Any

import numpy as np
from attrs import evolve

from treerules.arrays import Array
from treerules.errors import TreeRulesError
from treerules.model.impurity import leaf_probabilities
from treerules.model.inputs import input_of
from treerules.model.scalars import Label
from treerules.model.schema import SUITABLE_CONTENTS, Feature
from treerules.model.tree import Tree, tested_features
from treerules.regions.boxes import Box, node_boxes
from treerules.regions.conditions import Condition, Levels, Ranges, levels
from treerules.regions.examples import anything

USE_COMPARE = "Use compare(a, b, data), which shows how any two models differ on a table."


def shared_features(a: Tree, b: Tree) -> dict[str, Feature]:
    """The features of both trees, each with just the values that both can read."""
    features = {each.name: each for each in (*a.features, *b.features, *tested_features(b))}
    tested_by_b = {each.name for each in tested_features(b)}
    for each in tested_features(a):
        features[each.name] = _shared(each, features[each.name]) if each.name in tested_by_b else each
    return features


def _content(feature: Feature) -> str | None:
    """None for a feature that takes anything."""
    return None if feature.has_levels and not feature.levels else SUITABLE_CONTENTS[feature.value_type][0]


def _shared(one: Feature, other: Feature) -> Feature:
    name, contents = one.name, {_content(one), _content(other)}
    if (one.formula, one.lookup) != (other.formula, other.lookup) and input_of(one) != input_of(other):
        raise TreeRulesError(f"The trees do not compute {name!r} in the same way. {USE_COMPARE}")
    if set(one.missing_spans) != set(other.missing_spans):
        which = "0" if one.zero_as_missing != other.zero_as_missing else "some numbers"
        raise TreeRulesError(f"Only one of the trees counts {which} as missing in {name!r}. {USE_COMPARE}")
    if one == other or None in contents:
        return one if _content(one) else other
    if contents <= {"booleans", "numbers"} and "booleans" in contents:
        return Feature(name, "categorical", (False, True))
    if len(contents) > 1:
        raise TreeRulesError(
            f"One tree reads {name!r} as {_content(one)} and the other as {_content(other)}, so no row suits "
            "both. Train them on columns of the same type."
        )
    if contents == {"dates"}:
        return Feature(name, "timestamp")
    if not (one.has_levels and other.has_levels):
        return other if one.has_levels else one
    known: tuple[Any, ...] = one.levels + other.levels
    if type(one.levels[0]) is not type(other.levels[0]):
        known = tuple(map(float, known))
    return Feature(name, "categorical", sorted(set(known)))


def aligned_probabilities(a: Tree, b: Tree) -> tuple[list[Label], Array, Array]:
    """The classes of both, and each tree's leaves by those, with 0 for a class that it lacks."""
    classes = list(dict.fromkeys(a.classes + b.classes))
    ours, theirs = (np.zeros((tree.n_leaves, len(classes))) for tree in (a, b))
    for tree, spread in ((a, ours), (b, theirs)):
        spread[:, [classes.index(label) for label in tree.classes]] = leaf_probabilities(tree)
    return classes, ours, theirs


def aligned_boxes(tree: Tree, features: Mapping[str, Feature]) -> list[Box]:
    """The box of each node, on the values of the shared features."""
    alike = {each.name for each in tree.features if each == features[each.name]}
    return [
        {name: each if name in alike else _recast(each, features[name]) for name, each in box.items()}
        for box in node_boxes(tree)
    ]


def _recast(condition: Condition, feature: Feature) -> Condition:
    """The same condition, on the values of a shared feature."""
    if _content(feature) == "booleans":
        passing = filter(condition.holds, (False, True))
        return levels(feature.name, passing, others=False, missing=condition.missing)
    if isinstance(condition, Levels):
        if not feature.has_levels:
            return anything(feature) & condition
        return evolve(condition, values=tuple(type(feature.levels[0])(each) for each in condition.values))
    if feature.kind == "timestamp":
        spans = tuple((_last_moment(low), _last_moment(high)) for low, high in condition.spans)
        return Ranges(feature.name, spans, condition.missing)
    return condition


def _last_moment(cut: Any) -> Any:
    return dt.datetime.combine(cut, dt.time.max) if type(cut) is dt.date else cut
