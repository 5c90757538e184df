"""The child that code gives no condition. It takes the rows that a faulty condition lets pass."""

import math
from collections.abc import Sequence

from treerules.model.nodes import Split, Threshold
from treerules.model.tree import Outline, Tree, leaves_below, outline
from treerules.regions.conditions import Condition, Levels, Ranges, branch_conditions, is_empty


def fallback_child(tree: Tree, position: int) -> int:
    return parted(outline(tree), leaves_below(tree), position)[1]


def parted(plan: Outline, sizes: Sequence[int], position: int) -> tuple[list[tuple[Condition, int]], int]:
    """A split's other live branches, and the child with most leaves or else the longest condition."""
    node, children = plan.nodes[position], plan.children[position]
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
