"""Rows that look for tests which an expression has and the tree has not, as after pruning or a hand edit.

Probes cannot aim at such a test. So these rows fill each leaf with random combinations of extreme values and
of the literals in the expression.
"""

import contextlib
import datetime as dt
import functools
import math
import random
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from treerules.export.sql.predicates import reading
from treerules.model.schema import Feature
from treerules.model.tree import Tree
from treerules.regions.boxes import branches, reach
from treerules.regions.conditions import Condition, following
from treerules.regions.examples import anything, values_in
from treerules.regions.rows import Row
from treerules.verify.probes import Nearest, as_read

_ROWS_PER_ARM = 10


def scattered_rows(tree: Tree, sql: str, nearest: Mapping[Feature, Nearest]) -> Iterator[Row]:
    """Rows of the features in `nearest`, the same on every run."""
    draw, literals = random.Random(0), _literals(sql)

    def inside(values: Iterable[Any], condition: Condition, feature: Feature) -> list[Any]:
        stored = (near for value in values for near in nearest[feature](value))
        return [value for value in stored if condition.holds(as_read(value, feature))]

    @functools.cache
    def edges(condition: Condition, feature: Feature) -> list[Any]:
        return inside(values_in(condition, feature), condition, feature)

    def value(condition: Condition, feature: Feature) -> Any:
        pool = literals[reading(feature)]
        hints = [draw.choice(pool)] if pool and draw.random() < 0.5 else []
        return draw.choice(inside(hints, condition, feature) or edges(condition, feature))

    count = math.ceil(_ROWS_PER_ARM * max(1, (sql.upper().count("THEN") + 1) / tree.n_leaves))
    for _, box in reach(branches(tree), {}):
        conditions = {feature: box.get(feature.name) or anything(feature) for feature in nearest}
        if all(edges(condition, feature) for feature, condition in conditions.items()):
            for _ in range(count):
                yield {feature.name: value(condition, feature) for feature, condition in conditions.items()}


def _literals(sql: str) -> dict[str, list[Any]]:
    """By `Reading`, whatever looks like a literal, and the next value up. A wrong guess only wastes a row."""
    texts = sorted({text.replace("''", "'") for text in re.findall(r"'((?:[^']|'')*)'", sql)})
    numbers = sorted(set(map(float, re.findall(r"(?a)-?\b\d+\.?\d*(?:[eE][-+]?\d+)?", sql))))
    moments = []
    for text in texts:
        with contextlib.suppress(ValueError):
            moments.append(dt.datetime.fromisoformat(text).replace(tzinfo=None))
    cuts: dict[str, list[Any]] = {
        "number": numbers,
        "timestamp": moments,
        "date": [moment.date() for moment in moments],
    }
    sides = {kind: [*values, *map(following, values)] for kind, values in cuts.items()}
    return {"text": texts, "boolean": [], **sides}
