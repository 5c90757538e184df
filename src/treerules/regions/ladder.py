"""A tree as a ladder: the chains of `if` or `WHEN` arms that SQL and code are printed from.

At each split, the children with fewer leaves nest under their conditions and the largest continues as further
arms of the same CASE or if. So nesting stays within log2(leaves), however deep the tree is.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from treerules.model.nodes import Split, Threshold
from treerules.model.tree import Outline, Tree, leaves_below, once_per_tree, outline
from treerules.regions.conditions import Condition, Levels, Ranges, branch_conditions, is_empty


class Arm(NamedTuple):
    """One arm. Each chain of arms ends with one that has no condition, and that one has a leaf."""

    depth: int
    condition: Condition | None
    leaf: int | None  # the rule id less one, or None if a chain one deeper follows


@once_per_tree
def ladder(tree: Tree) -> tuple[Arm, ...]:
    shape, sizes = outline(tree), leaves_below(tree)
    leaf_of = {position: leaf for leaf, position in enumerate(shape.leaves)}
    arms: list[Arm] = []
    stack: list[tuple[int, Condition | None, int]] = [(0, None, 0)]
    while stack:
        depth, condition, position = stack.pop()
        nested: list[tuple[Condition, int]] = []
        while not nested and position not in leaf_of:
            nested, position = parted(shape, sizes, position)
        if not nested:
            arms.append(Arm(depth, condition, leaf_of[position]))
            continue
        if condition is not None:  # a chain opens; without a condition, this one goes on
            arms.append(Arm(depth, condition, None))
            depth += 1
        stack.append((depth, None, position))
        stack += [(depth, when, child) for when, child in reversed(nested)]
    return tuple(arms)


def fallback_child(tree: Tree, position: int) -> int:
    """The child that gets no condition. It takes the rows that a faulty condition lets pass."""
    return parted(outline(tree), leaves_below(tree), position)[1]


def parted(shape: Outline, sizes: Sequence[int], position: int) -> tuple[list[tuple[Condition, int]], int]:
    """The branches of a split that get an arm, and the one child that continues the chain.

    That child is the one with the most leaves. In a tie it is the one whose condition is longest to write.
    Branches that no value can take are left out.
    """
    node, children = shape.nodes[position], shape.children[position]
    assert isinstance(node, Split)
    test = node.test
    if type(test) is Threshold and type(test.at) is float and test.at != math.inf:  # the usual split
        left, right = children
        if sizes[right] + test.default > sizes[left]:
            return [(Ranges(test.feature, ((None, test.at),), test.default == 0), left)], right
        return [(Ranges(test.feature, ((test.at, None),), test.default == 1), right)], left
    live = [branch for branch in zip(branch_conditions(test), children) if not is_empty(branch[0])]
    last = max((sizes[child], _length(when), child) for when, child in live)[2]
    return [branch for branch in live if branch[1] != last], last


def _length(condition: Condition) -> int:
    if condition.has_none:
        return 0
    return condition.missing + (isinstance(condition, Levels) and condition.others) + condition.has_all
