"""The child that code gives no condition. It takes the rows that a faulty condition lets pass."""

from treerules.model.tree import Tree, leaves_below
from treerules.regions.boxes import branches
from treerules.regions.conditions import Condition, Levels, is_empty


def live_branches(tree: Tree, position: int) -> list[tuple[Condition, int]]:
    return [branch for branch in branches(tree)[position] if not is_empty(branch[0])]


def fallback_child(tree: Tree, position: int) -> int:
    """The child with most leaves and, of equal ones, that with the longest condition."""
    sizes = leaves_below(tree)
    return max((sizes[child], _length(when), child) for when, child in live_branches(tree, position))[2]


def _length(condition: Condition) -> int:
    if condition.has_none:
        return 0
    return condition.missing + (isinstance(condition, Levels) and condition.others) + condition.has_all
