"""Which leaves share rows with which boxes, found without trying every pair."""

import functools
from collections.abc import Iterator, Sequence

import numpy as np

from treerules.arrays import Array
from treerules.model.tree import Tree, outline
from treerules.regions.boxes import Box, Fork, branches, is_reachable
from treerules.regions.conditions import FEW, Condition, intersects
from treerules.regions.examples import anything


def overlaps(boxes: Sequence[Box], tree: Tree, node_boxes: Sequence[Box]) -> Iterator[tuple[int, Array]]:
    """Sends all `boxes` down the tree at once, whose nodes hold the rows in `node_boxes`.

    Gives the rule id, less one, of each leaf that some reach, with their positions in `boxes`.
    """
    forks = branches(tree)
    leaf_at = {position: leaf for leaf, position in enumerate(outline(tree).leaves)}

    features = {feature.name: feature for feature in tree.features}

    @functools.cache
    def conditions_on(name: str) -> tuple[list[Condition], list[int]]:
        """The distinct conditions, and which of them each box has."""
        codes: dict[Condition, int] = {}
        free = anything(features[name])
        which = [codes.setdefault(box.get(name, free), len(codes)) for box in boxes]
        return list(codes), which

    stack = [(0, [at for at, box in enumerate(boxes) if is_reachable(box)])]
    while stack:
        position, live = stack.pop()
        if not live:
            continue
        if not (fork := forks[position]):
            yield leaf_at[position], np.sort(live)
            continue
        name = fork[0][0].feature
        distinct, which = conditions_on(name)
        for child, candidates in reversed(_sorted_out(fork, live, distinct, which).items()):
            if (theirs := node_boxes[child].get(name)) is not None:
                codes = {*map(which.__getitem__, candidates)}
                passing = {code for code in codes if intersects(distinct[code], theirs)}
                candidates = [at for at in candidates if which[at] in passing]
            stack.append((child, candidates))


def _sorted_out(
    fork: Fork, live: list[int], distinct: list[Condition], which: list[int]
) -> dict[int, list[int]]:
    """For each child, the boxes that could reach it."""
    if len(fork) < FEW:
        return {child: live for _, child in fork}
    found: dict[int, list[int]] = {child: [] for _, child in fork}
    for at in live:
        for _, child in fork.near(distinct[which[at]]):
            found[child].append(at)
    return found
