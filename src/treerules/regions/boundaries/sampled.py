"""Boundary rows along random paths. They cost what they number, however large the model is."""

import random
from collections.abc import Iterator, Sequence
from typing import Any

from toolz import unique

from treerules.model.nodes import Split, Test
from treerules.model.tree import Tree
from treerules.regions.boundaries.columns import Columns
from treerules.regions.boundaries.values import critical_values
from treerules.regions.boxes import Box, narrowed
from treerules.regions.conditions import branch_conditions, is_empty
from treerules.regions.examples import anything
from treerules.regions.rows import Row

_PATHS_FOR_POOLS = 200


def sampled_rows(trees: Sequence[Tree], columns: Columns, paths: int) -> Iterator[Row]:
    """For each split on each path, a row that reaches it with one of its critical values."""
    for test, box in _splits(trees, columns.draw, paths):
        feature = columns.features[test.feature]
        arriving = box.get(feature.name) or anything(feature)
        values = list(critical_values(test, feature, arriving))
        columns.draw.shuffle(values)
        for stored, row in zip(columns.held(arriving, values), columns.row_in(box)):
            yield {**row, feature.name: stored}


def with_pools(trees: Sequence[Tree], columns: Columns) -> Columns:
    """Free features take the critical values of other splits, so a row aimed at one tree tries them all."""
    found: dict[str, list[Any]] = {}
    for test in unique((test for test, _ in _splits(trees, columns.draw, _PATHS_FOR_POOLS)), key=id):
        feature = columns.features[test.feature]
        found.setdefault(feature.name, []).extend(critical_values(test, feature, anything(feature)))
    pools = {
        name: list(columns.held(anything(columns.features[name]), unique(values)))
        for name, values in found.items()
    }
    return Columns(columns.nearest, pools)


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
