"""What the form needs to try a row. The answer and the path both come from the JavaScript export."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from treerules.analysis.explanation.ranking import DEFAULT_TOP, Ranking, ranking_of
from treerules.errors import TreeRulesError
from treerules.export.code.languages.javascript import JAVASCRIPT
from treerules.export.code.reasons import legs_of
from treerules.export.code.source import Module
from treerules.model.ensemble import Ensemble, Model
from treerules.model.inputs import columns_of, needed_columns
from treerules.model.outputs import outputs_of
from treerules.model.scalars import Label
from treerules.model.schema import Feature
from treerules.model.tree import tested_features
from treerules.words.numbers import show_text, show_value

_MOST_LEAVES_WITH_REASONS = 20_000
_EXAMPLES = {"number": "1250.5", "date": "2024-12-31", "timestamp": "2024-12-31 14:30"}


def fields(model: Model, by_importance: Sequence[str]) -> list[dict[str, Any]]:
    """Only for the needed columns: the levels of the others, such as customers' names, stay out."""
    tested = {each.name: each for each in tested_features(model)}
    leading = columns_of(tested[name] for name in by_importance if name in tested)
    ranks = {column.name: rank for rank, column in enumerate(leading)}
    offset = model.offset if isinstance(model, Ensemble) else None
    required = [each.name for each in columns_of([tested[offset.feature]] if offset else [])]
    return [
        {
            "name": column.name,
            "words": show_text(column.name),
            "type": "choice" if column.has_levels else column.value_type,
            "choices": _choices(column) if column.has_levels else [],
            "example": _EXAMPLES.get(column.value_type),
            "isRequired": column.name in required,
        }
        for column in sorted(needed_columns(model), key=lambda each: ranks.get(each.name, len(ranks)))
    ]


class Predictor(NamedTuple):
    source: str
    members: list[str]  # the names in it that the form uses
    derived: list[tuple[str, str]]  # each derived column's name, and its expression of `row`


def predictor(model: Model, label: Label | None) -> Predictor:
    ranking = _ranking(model, label)
    module = Module(model, JAVASCRIPT, "model", tells_leaves=isinstance(model, Ensemble), ranking=ranking)
    members = [JAVASCRIPT.case(output.function.split("_")) for output in outputs_of(model)]
    members += ["CLASSES"] * bool(model.classes) + ["ruleIds"] * isinstance(model, Ensemble)
    members += ["reasons"] * (ranking is not None)
    derived = [
        (show_text(feature.name), module.spelled(formula))
        for feature, formula in module.program.inputs.items()
        if feature.formula
    ]
    return Predictor(module.text(), members, derived)


def _ranking(model: Model, label: Label | None) -> Ranking | None:
    """None for a model that is too large, or that has no reasons, as one without statistics."""
    if model.n_leaves > _MOST_LEAVES_WITH_REASONS:
        return None
    try:
        ranking = ranking_of(model, label, DEFAULT_TOP, None)
        legs_of(model, ranking)
    except TreeRulesError:
        return None
    return ranking if ranking.candidates else None


def _choices(feature: Feature) -> list[tuple[Label, str]]:
    if feature.value_type == "boolean":
        return [(value, show_value(value)) for value in (False, True)]
    others: Iterator[Any] = map(str, itertools.count()) if feature.value_type == "text" else itertools.count()
    unseen = next(value for value in others if value not in feature.levels)
    return [*((level, show_value(level)) for level in feature.levels), (unseen, "(any other value)")]
