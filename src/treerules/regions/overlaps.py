"""Which leaves share rows with which boxes, found without trying every pair."""

import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from toolz import groupby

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
    def conditions_on(name: str) -> tuple[list[Condition | None], list[int]]:
        """The distinct conditions, and which of them each box has."""
        codes: dict[Condition | None, int] = {}
        which = [codes.setdefault(box.get(name), len(codes)) for box in boxes]
        return list(codes), which

    stack = [(0, [at for at, box in enumerate(boxes) if is_reachable(box)])]
    while stack:
        position, live = stack.pop()
        if not (fork := plan[position]):
            yield leaf_at[position], np.sort(np.array(live, np.intp))
            continue
        name = fork[0][0].feature
        distinct, which = conditions_on(name)
        arriving: dict[int, list[int]] = defaultdict(list)
        for code, alike in groupby(which.__getitem__, live).items():
            for _, child in fork.near(distinct[code]):
                if _meet(distinct[code], node_boxes[child].get(name)):
                    arriving[child] += alike
        stack += sorted(arriving.items(), reverse=True)


def _meet(ours: Condition | None, theirs: Condition | None) -> bool:
    """None is no condition. Ours is not empty."""
    return theirs is None or (not is_empty(theirs) if ours is None else intersects(ours, theirs))
