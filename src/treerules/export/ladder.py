"""The one plan that code is printed from.

At each split, the children with fewer leaves nest under their conditions and the largest continues as further
arms of the same CASE or if. So nesting stays within log2(leaves), however deep the tree is.
"""

from attrs import frozen

from treerules.model.tree import Tree, once_per_tree, outline
from treerules.regions.boundaries.fallback import fallback_child, live_branches
from treerules.regions.conditions import Condition


@frozen
class Rung:
    """One arm. Each chain of arms ends with one that has no condition, and that one has a leaf."""

    depth: int
    arm: int  # its position in its chain
    condition: Condition | None
    leaf: int | None  # the rule id less one, or None if a chain one deeper follows


@once_per_tree
def ladder(tree: Tree) -> tuple[Rung, ...]:
    leaf_of = {position: leaf for leaf, position in enumerate(outline(tree).leaves)}
    rungs = []
    stack = [(0, list(enumerate(_chain(tree, 0)))[::-1])]
    while stack:
        depth, arms = stack[-1]
        arm, (condition, position) = arms.pop()
        if not arms:
            stack.pop()
        chain = _chain(tree, position)
        rungs.append(Rung(depth, arm, condition, leaf_of[chain[0][1]] if len(chain) == 1 else None))
        if len(chain) > 1:
            stack.append((depth + 1, list(enumerate(chain))[::-1]))
    return tuple(rungs)


def _chain(tree: Tree, position: int) -> list[tuple[Condition | None, int]]:
    """The arms from a node down through its largest children. A branch that no value takes has none."""
    arms: list[tuple[Condition | None, int]] = []
    while taken := live_branches(tree, position):
        position = fallback_child(tree, position)
        arms += [branch for branch in taken if branch[1] != position]
    return [*arms, (None, position)]
