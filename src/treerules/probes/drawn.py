"""Random probes: along paths of a model that is too large to aim at, and around tests that only code has."""

import contextlib
import datetime as dt
import functools
import math
import random
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from toolz import unique

from treerules.model.nodes import Split, Test
from treerules.model.scalars import following
from treerules.model.schema import Feature
from treerules.model.tree import Tree
from treerules.probes.values import ProbeColumns, critical_values
from treerules.regions.boxes import Box, branches, narrowed, reach
from treerules.regions.conditions import Condition, branch_conditions, is_empty
from treerules.regions.examples import anything
from treerules.scoring.rows import Row

_PATHS_FOR_POOLS = 200
_ROWS_PER_ARM = 10
_FEWEST_ARMS = 20  # a small tree can afford more rows
_TEXT = re.compile(r"""'((?:[^'\n]|'')*)'|"([^"\n]*)\"""")


def sampled_rows(
    trees: Sequence[Tree], columns: ProbeColumns, paths: int, per_split: int | None = None
) -> Iterator[Row]:
    """For each split on each path, rows that reach it, each with one of its critical values."""
    for test, box in _splits(trees, columns.draw, paths):
        feature = columns.features[test.feature]
        arriving = box.get(feature.name) or anything(feature)
        values = list(critical_values(test, feature, arriving))
        columns.draw.shuffle(values)
        for stored, row in zip(columns.held(arriving, values[:per_split]), columns.row_in(box)):
            yield {**row, feature.name: stored}


def with_pools(trees: Sequence[Tree], columns: ProbeColumns) -> ProbeColumns:
    """Free features take the critical values of other splits, so a row aimed at one tree tries them all."""
    found: dict[str, list[Any]] = {}
    for test in unique((test for test, _ in _splits(trees, columns.draw, _PATHS_FOR_POOLS)), key=id):
        feature = columns.features[test.feature]
        found.setdefault(feature.name, []).extend(critical_values(test, feature, anything(feature)))
    pools = {
        name: list(columns.held(anything(columns.features[name]), unique(values)))
        for name, values in found.items()
    }
    return ProbeColumns(columns.nearest, pools)


def _splits(trees: Sequence[Tree], draw: random.Random, paths: int) -> Iterator[tuple[Test, Box]]:
    """The tests on random paths, and the rows that reach each. The trees take turns, in a random order."""
    order = draw.sample(trees, len(trees))
    for path in range(paths):
        node, box = order[path % len(order)].root, dict[str, Any]()
        while isinstance(node, Split):
            yield node.test, box
            name = node.test.feature
            parts = [dict(narrowed(box, condition)) for condition in branch_conditions(node.test)]
            live = [at for at, part in enumerate(parts) if name not in part or not is_empty(part[name])]
            branch = draw.choice(live)
            node, box = node.children[branch], parts[branch]


# Rows that look for tests which code has and the tree has not, as after pruning, a port or a hand edit.
#
# Nothing can aim at such a test. So these rows move each value of each leaf to its edges, and fill the leaf
# with random combinations of extreme values and of the literals in the code.


def scattered_rows(tree: Tree, code: str, columns: ProbeColumns) -> Iterator[Row]:
    boxes = [box for _, box in reach(branches(tree), {})]
    for box in boxes:
        for plain in columns.row_in(box):
            for name, feature in columns.features.items():
                moved = columns.held(box[name]) if name in box else columns.nearest[feature](None)
                yield from ({**plain, name: value} for value in moved)
    arms = max(code.upper().count("THEN") + 1, tree.n_leaves, _FEWEST_ARMS)
    yield from random_rows(boxes, math.ceil(_ROWS_PER_ARM * arms / tree.n_leaves), code, columns)


def random_rows(boxes: Iterable[Box], count: int, code: str, columns: ProbeColumns) -> Iterator[Row]:
    """So many in each box."""
    draw, numbers = columns.draw, sorted(number_literals(code))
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


def number_literals(code: str) -> set[float]:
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
