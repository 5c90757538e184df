"""What the form needs to try a row. The answer and the path both come from the JavaScript export."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from treerules.model.ensemble import Model
from treerules.model.scalars import Label
from treerules.model.schema import Feature
from treerules.model.tree import tested_features
from treerules.words.numbers import show_text, show_value


def fields(model: Model, by_importance: Sequence[str]) -> list[dict[str, Any]]:
    """Only for the tested features: the levels of the others, such as customers' names, stay out."""
    ranks = {name: rank for rank, name in enumerate(by_importance)}
    return [
        {
            "name": feature.name,
            "words": show_text(feature.name),
            "type": "choice" if feature.has_levels else feature.value_type,
            "choices": _choices(feature) if feature.has_levels else [],
        }
        for feature in sorted(tested_features(model), key=lambda each: ranks.get(each.name, len(ranks)))
    ]


def _choices(feature: Feature) -> list[tuple[Label, str]]:
    if feature.value_type == "boolean":
        return [(value, show_value(value)) for value in (False, True)]
    others: Iterator[Any] = map(str, itertools.count()) if feature.value_type == "text" else itertools.count()
    unseen = next(value for value in others if value not in feature.levels)
    return [*((level, show_value(level)) for level in feature.levels), (unseen, "(any other value)")]
