"""Which leaves share rows with which boxes, found without trying every pair."""

import functools
from collections.abc import Iterator, Sequence

import numpy as np

from treerules.arrays import Array
from treerules.model.tree import Tree, outline
from treerules.regions.boxes import Box, branches, is_reachable
from treerules.regions.conditions import Condition, intersects, is_empty


def overlaps(boxes: Sequence[Box], tree: Tree, node_boxes: Sequence[Box]) -> Iterator[tuple[int, Array]]:
    """Sends all `boxes` down the tree at once, whose nodes hold the rows in `node_boxes`.

    Gives the rule id, less one, of each leaf that some reach, with their positions in `boxes`.
    """
    plan = branches(tree)
    leaf_at = {position: leaf for leaf, position in enumerate(outline(tree).leaves)}

    @functools.cache
    def conditions_on(name: str) -> tuple[list[Condition | None], Array]:
        """The distinct conditions, and which of them each box has."""
        codes: dict[Condition | None, int] = {}
        which = [codes.setdefault(box.get(name), len(codes)) for box in boxes]
        return list(codes), np.array(which)

    def meeting(live: Array, condition: Condition | None) -> Array:
        if condition is None:
            return live
        if is_empty(condition):
            return live[:0]
        distinct, which = conditions_on(condition.feature)
        present, inverse = np.unique(which[live], return_inverse=True)
        theirs = (distinct[code] for code in present.tolist())
        passes = np.array([each is None or intersects(each, condition) for each in theirs])
        return np.asarray(live[passes[inverse]])

    stack = [(0, np.flatnonzero([is_reachable(box) for box in boxes]))]
    while stack:
        position, live = stack.pop()
        if not len(live):
            continue
        if position in leaf_at:
            yield leaf_at[position], live
        for branch, child in reversed(plan[position]):
            stack.append((child, meeting(live, node_boxes[child].get(branch.feature))))
