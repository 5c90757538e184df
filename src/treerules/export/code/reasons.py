"""A model's paths as flat tables of numbers, from which generated code works out contributions and reasons.

Each language has three helpers for them. `shapley` gives each slot of the row its contribution, `spread` adds
slots up into features and features into reasons, and `largest` ranks the reasons.
"""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from toolz import unique

from treerules.analysis.explanation.paths import Leg, paths_of, quadrature
from treerules.analysis.explanation.ranking import Ranking, grain_of
from treerules.errors import TreeRulesError
from treerules.export.code.language import Language
from treerules.export.code.tables import Slot
from treerules.model.ensemble import Model

_OPTIONS = re.compile(r"(?m)^\s*(?:#|//) *Reasons: *(\{.*\})\s*$")


class NumberTable(NamedTuple):
    name: str
    about: str
    lines: list[str]
    width: int  # the most numbers in a line


def legs_of(model: Model, ranking: Ranking) -> list[Leg]:
    """Each once."""
    tables = (paths_of(model, label) for label in ranking.labels)
    return list(unique(leg for table in tables for path in table.paths for leg in path.legs))


def reason_values(
    model: Model, ranking: Ranking, language: Language, slots: Sequence[Slot], roots: dict[Leg, int]
) -> dict[str, Any]:
    """What `reasons.jinja` needs. `roots` has the node at which the test of each leg begins."""
    number, text = (
        language.in_table or language.spellings["number"].literal,
        language.spellings["text"].literal,
    )
    scores = [paths_of(model, label) for label in ranking.labels]
    slot_of = {slot.feature.name: slot.position for slot in slots if slot.kind != "time"}
    column_of = {each.name: column for column, each in enumerate(model.features)}
    position_of = {leg: position for position, leg in enumerate(roots)}

    def table(name: str, about: str, rows: Sequence[Sequence[float]]) -> NumberTable:
        rows = rows or [(0, 0, 0)]  # C has no empty array
        lines = [
            ", ".join(number(each) if isinstance(each, float) else str(each) for each in row) for row in rows
        ]
        return NumberTable(name, about, lines, max(map(len, rows)))

    points: list[tuple[float, float]] = []
    first_point = {}
    for n_legs in sorted({len(path.legs) for score in scores for path in score.paths}):
        first_point[n_legs] = len(points)
        points += zip(*(each.tolist() for each in quadrature(n_legs)))
    paths: list[tuple[float, ...]] = []
    spans, end = [], 0
    for score in scores:
        own = [
            (value, len(legs), first_point[len(legs)], *map(position_of.__getitem__, legs))
            for value, legs in score.paths
        ]
        spans.append((float(score.base), end, end := end + sum(map(len, own))))
        paths += own
    legs = [(root, slot_of[leg.player], leg.share) for leg, root in roots.items()]
    credits = [
        (slot_of[name], column_of[each], 1 / len(features))
        for name, features in scores[0].credited.items()
        for each in features
    ]
    groups = [
        (column_of[name], at, 1) for at, each in enumerate(ranking.candidates) for name in each.features
    ]
    offset = None if scores[0].offset is None else slot_of[scores[0].offset]
    return {
        "features": [text(each.name) for each in model.features],
        "texts": [text(each.text) for each in ranking.candidates],
        "top": ranking.top,
        "grain": language.spellings["number"].literal(grain_of(model, ranking)),
        "is_by_class": len(scores) > 1,
        "longest": max(score.longest for score in scores),
        "offset": None
        if offset is None
        else f"parts[{offset}] {'+' if scores[0].sign > 0 else '-'}= "
        + language.operations["required"].format(f"x[{offset}]"),
        "number_tables": [
            table("scores", "For each explained class: the base, and where its paths begin and end", spans),
            table("paths", "A leaf's value, its number of legs, its first point, and then its legs", paths),
            table("legs", "The first node of the leg's test, its slot, and the share that passes", legs),
            table("quadrature", "A point of Gauss's quadrature, and its weight", points),
            table("credits", "A slot, a feature, and the share of the slot that the feature gets", credits),
            table("groups", "A feature, its reason, and 1", groups),
        ],
    }


def options_line(ranking: Ranking) -> str:
    """Tells `verify` what the file was asked to explain. Odd characters are written as in a URL."""

    def safe(text: object) -> str:
        return quote(str(text), safe=" ,'()=", errors="surrogatepass")

    [label, *others] = ranking.labels
    options: dict[str, Any] = {} if others or label is None else {"label": safe(label)}
    options["top"] = ranking.top
    if worded := [each for each in ranking.candidates if each.features != (each.text,)]:
        options["groups"] = {safe(each.text): list(map(safe, each.features)) for each in worded}
    return f"Reasons: {json.dumps(options)}"


def options_in(code: str, model: Model) -> dict[str, Any] | None:
    """The options that `options_line` wrote, or None for code without reasons."""

    def plain(text: str) -> str:
        return unquote(text, errors="surrogatepass")

    if not (found := _OPTIONS.search(code)):
        return None
    try:
        stated = json.loads(found[1])
        label = plain(stated["label"]) if "label" in stated else None
        return {
            "label": {str(each): each for each in model.classes}.get(label, label)
            if label is not None
            else None,
            "top": stated["top"],
            "groups": {plain(text): list(map(plain, own)) for text, own in stated.get("groups", {}).items()},
        }
    except (ValueError, LookupError, TypeError, AttributeError):
        raise TreeRulesError(
            "The line 'Reasons:' in the code's header was edited. Export it again."
        ) from None
