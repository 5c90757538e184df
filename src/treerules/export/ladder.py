"""The one plan that code is printed from.

At each split, the children with fewer leaves nest under their conditions and the largest continues as further
arms of the same CASE or if. So nesting stays within log2(leaves), however deep the tree is.
"""

from typing import NamedTuple

from treerules.model.tree import Tree, leaves_below, once_per_tree, outline
from treerules.regions.boundaries.fallback import parted
from treerules.regions.conditions import Condition


class Rung(NamedTuple):
    """One arm. Each chain of arms ends with one that has no condition, and that one has a leaf."""

    depth: int
    condition: Condition | None
    leaf: int | None  # the rule id less one, or None if a chain one deeper follows


@once_per_tree
def ladder(tree: Tree) -> tuple[Rung, ...]:
    plan, sizes = outline(tree), leaves_below(tree)
    leaf_of = {position: leaf for leaf, position in enumerate(plan.leaves)}
    rungs = []
    stack: list[tuple[int, Condition | None, int]] = [(0, None, 0)]
    while stack:
        depth, condition, position = stack.pop()
        arms: list[tuple[Condition, int]] = []
        while not arms and position not in leaf_of:
            arms, position = parted(plan, sizes, position)
        if not arms:
            rungs.append(Rung(depth, condition, leaf_of[position]))
            continue
        if condition is not None:  # a chain opens; without a condition, this one goes on
            rungs.append(Rung(depth, condition, None))
            depth += 1
        stack.append((depth, None, position))
        stack += [(depth, when, child) for when, child in reversed(arms)]
    return tuple(rungs)
