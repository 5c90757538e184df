"""Rows that look for tests which code has and the tree has not, as after pruning, a port or a hand edit.

Nothing can aim at such a test. So these rows move each value of each leaf to its edges, and fill the leaf
with random combinations of extreme values and of the literals in the code.
"""

import contextlib
import datetime as dt
import functools
import math
import random
import re
from collections.abc import Iterator, Mapping
from typing import Any

from treerules.model.schema import Feature
from treerules.model.tree import Tree
from treerules.regions.boundaries.values import Nearest, stored_in
from treerules.regions.boxes import branches, reach
from treerules.regions.conditions import Condition, following
from treerules.regions.examples import anything, values_in
from treerules.regions.rows import Row

_ROWS_PER_ARM = 10


def scattered_rows(tree: Tree, code: str, nearest: Mapping[Feature, Nearest]) -> Iterator[Row]:
    draw = random.Random(0)
    literals = {feature: _literals(code, feature) for feature in nearest}

    @functools.cache
    def edges(condition: Condition, feature: Feature) -> list[Any]:
        return list(stored_in(condition, values_in(condition, feature), feature, nearest[feature]))

    def value(condition: Condition, feature: Feature) -> Any:
        hints = [draw.choice(literals[feature])] if literals[feature] and draw.random() < 0.5 else []
        hinted = list(stored_in(condition, hints, feature, nearest[feature]))
        return draw.choice(hinted or edges(condition, feature))

    count = math.ceil(_ROWS_PER_ARM * max(1, (code.upper().count("THEN") + 1) / tree.n_leaves))
    for _, box in reach(branches(tree), {}):
        conditions = {feature: box.get(feature.name) or anything(feature) for feature in nearest}
        if all(edges(condition, feature) for feature, condition in conditions.items()):
            plain = {feature.name: edges(condition, feature)[0] for feature, condition in conditions.items()}
            for feature, condition in conditions.items():
                moved = edges(condition, feature) if feature.name in box else nearest[feature](None)
                yield from ({**plain, feature.name: each} for each in moved)
            for _ in range(count):
                yield {feature.name: value(condition, feature) for feature, condition in conditions.items()}


def _literals(code: str, feature: Feature) -> list[Any]:
    """Whatever looks like a value of the feature, and the next one up. A wrong guess only wastes a row."""
    texts = sorted({text.replace("''", "'") for text in re.findall(r"'((?:[^']|'')*)'", code)})
    cuts: list[Any] = []
    match next(values_in(anything(feature), feature)):
        case str():
            return texts
        case dt.date():
            for text in texts:
                with contextlib.suppress(ValueError):
                    moment = dt.datetime.fromisoformat(text).replace(tzinfo=None)
                    cuts.append(moment.date() if feature.kind == "date" else moment)
        case plain if not isinstance(plain, bool):
            cuts = sorted(set(map(float, re.findall(r"(?a)-?\b\d+\.?\d*(?:[eE][-+]?\d+)?", code))))
    return [*cuts, *map(following, cuts)]
