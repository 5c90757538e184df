"""A comparison's regions and rows, added up by the way in which the answer changes."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from treerules.analysis.comparison.alignment import aligned_probabilities
from treerules.data.tables import Columns
from treerules.model.outputs import leaf_values
from treerules.model.tree import Tree
from treerules.regions.wording import show_value

Pair = tuple[int, int]
"""A rule id of each tree."""


def totals_by_direction(
    trees: tuple[Tree, Tree], on: str, pairs: Sequence[Pair], supports: Sequence[int], n_rows: int | None
) -> Columns:
    """`supports` are those of the leading pairs."""
    directions = _directions(*trees, on, pairs)
    regions, rows = Counter(directions), Counter[str]()
    for direction, support in zip(directions, supports):
        rows[direction] += support
    changes = sorted(regions, key=lambda change: (-rows[change], -regions[change], change))
    return {
        "change": changes,
        "regions": [regions[change] for change in changes],
        "support": [None if n_rows is None else rows[change] for change in changes],
        "share": [None if n_rows is None else rows[change] / n_rows for change in changes],
    }


def _directions(a: Tree, b: Tree, on: str, pairs: Sequence[Pair]) -> list[str]:
    """`good -> bad` for classes, `up` or `down` for values, `towards bad` for the class that gains most."""
    old, new = np.array(pairs, np.intp).reshape(-1, 2).T - 1
    if on == "probability":
        classes, ours, theirs = aligned_probabilities(a, b)
        return [f"towards {show_value(classes[at])}" for at in (theirs[new] - ours[old]).argmax(1).tolist()]
    before, after = leaf_values(a)[old].tolist(), leaf_values(b)[new].tolist()
    if a.classes and b.classes:
        return [f"{show_value(one)} -> {show_value(other)}" for one, other in zip(before, after)]
    return ["up" if other > one else "down" for one, other in zip(before, after)]
