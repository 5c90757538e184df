"""Rows that look for tests which code has and the tree has not, as after pruning, a port or a hand edit.

Nothing can aim at such a test. So these rows move each value of each leaf to its edges, and fill the leaf
with random combinations of extreme values and of the literals in the code.
"""

import contextlib
import datetime as dt
import functools
import math
import re
from collections.abc import Iterable, Iterator
from typing import Any

from treerules.model.schema import Feature
from treerules.model.tree import Tree
from treerules.regions.boundaries.columns import Columns
from treerules.regions.boxes import Box, branches, reach
from treerules.regions.conditions import Condition, following
from treerules.regions.examples import anything
from treerules.regions.rows import Row

_ROWS_PER_ARM = 10
_FEWEST_ARMS = 20  # a small tree can afford more rows
_TEXT = re.compile(r"""'((?:[^'\n]|'')*)'|"([^"\n]*)\"""")


def scattered_rows(tree: Tree, code: str, columns: Columns) -> Iterator[Row]:
    boxes = [box for _, box in reach(branches(tree), {})]
    for box in boxes:
        for plain in columns.row_in(box):
            for name, feature in columns.features.items():
                moved = columns.held(box[name]) if name in box else columns.nearest[feature](None)
                yield from ({**plain, name: value} for value in moved)
    arms = max(code.upper().count("THEN") + 1, tree.n_leaves, _FEWEST_ARMS)
    yield from random_rows(boxes, math.ceil(_ROWS_PER_ARM * arms / tree.n_leaves), code, columns)


def random_rows(boxes: Iterable[Box], count: int, code: str, columns: Columns) -> Iterator[Row]:
    """So many in each box."""
    draw, numbers = columns.draw, sorted(numbers_in(code))
    texts = sorted({single.replace("''", "'") or double for single, double in _TEXT.findall(code)})
    literals = {name: _literals(feature, texts, numbers) for name, feature in columns.features.items()}
    edges = functools.cache(lambda condition: list(columns.held(condition)))

    def value(condition: Condition) -> Any:
        pool = literals[condition.feature]
        hints = [draw.choice(pool)] if pool and draw.random() < 0.5 else []
        return draw.choice(list(columns.held(condition, hints)) or edges(condition))

    for box in boxes:
        conditions = [box.get(name) or anything(feature) for name, feature in columns.features.items()]
        if all(map(edges, conditions)):
            yield from ({each.feature: value(each) for each in conditions} for _ in range(count))


def numbers_in(code: str) -> set[float]:
    return set(map(float, re.findall(r"(?a)-?\b\d+\.?\d*(?:[eE][-+]?\d+)?", code)))


def _literals(feature: Feature, texts: list[str], numbers: list[float]) -> list[Any]:
    """Whatever looks like a value of the feature, and the next one up. A wrong guess only wastes a row."""
    if feature.value_type == "text":
        return texts
    cuts: list[Any] = numbers if feature.value_type == "number" else []
    for text in texts if feature.value_type in ("date", "timestamp") else ():
        with contextlib.suppress(ValueError):
            moment = dt.datetime.fromisoformat(text).replace(tzinfo=None)
            cuts.append(moment.date() if feature.kind == "date" else moment)
    return [*cuts, *map(following, cuts)]
