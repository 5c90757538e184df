"""Two trees may read one column in two ways, as ID3 and CART do small whole numbers. This finds one way."""

import datetime as dt
from typing import Any

from attrs import evolve

from treerules.errors import TreeRulesError
from treerules.model.schema import SUITABLE_CONTENTS, Feature
from treerules.model.tree import Tree, tested_features
from treerules.regions.conditions import Condition, Levels, Ranges, levels
from treerules.regions.examples import anything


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
        return Feature(name, "numeric")
    known: tuple[Any, ...] = one.levels + other.levels
    if type(one.levels[0]) is not type(other.levels[0]):
        known = tuple(map(float, known))
    return Feature(name, "categorical", sorted(set(known)))


def recast(condition: Condition, feature: Feature) -> Condition:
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
