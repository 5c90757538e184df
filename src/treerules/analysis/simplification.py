"""Drops what cannot change a prediction."""

from collections.abc import Sequence

from attrs import define, evolve

from treerules.model.nodes import FlatNode, Groups, Leaf, Node, Split, Test, assemble, flatten
from treerules.model.pooling import pooled, summed_up
from treerules.model.scalars import Label
from treerules.model.tree import Tree, outline
from treerules.regions.boxes import Box, branches, is_reachable, narrowed, node_boxes, reach
from treerules.regions.conditions import Condition, branch_conditions


@define
class _Branch:
    """One or more of a test's branches, which lead to the same child."""

    numbers: list[int]
    condition: Condition
    child: int


@define
class _Draft:
    """A tree under revision, by the positions of its outline."""

    nodes: list[FlatNode]
    plan: list[Sequence[tuple[Condition, int]]]
    answers: list[frozenset[Label]]  # all that each finished subtree can give

    def leaf(self, position: int) -> Leaf:
        node = self.nodes[position]
        assert isinstance(node, Leaf)
        return node

    def root(self) -> Node:
        flat, stack = [], [0]
        while stack:
            position = stack.pop()
            flat.append(self.nodes[position])
            stack += (child for _, child in reversed(self.plan[position]))
        return assemble(flat)


def simplify(tree: Tree) -> Tree:
    """A tree with the same prediction for every possible row, without the branches that it does not need.

    Leaves that merge pool their statistics, so probabilities can change.
    """
    nodes, boxes = outline(tree).nodes, node_boxes(tree)
    answers = [frozenset([node.value] if isinstance(node, Leaf) else []) for node in nodes]
    draft = _Draft(list(flatten(tree.root)), list(branches(tree)), answers)
    for position, node in reversed(list(enumerate(nodes))):
        if isinstance(node, Split) and is_reachable(boxes[position]):
            live = [
                _Branch([number], condition, child)
                for number, (condition, child) in enumerate(draft.plan[position])
                if is_reachable(boxes[child])
            ]
            _finish(draft, position, node, _needed(draft, boxes[position], live))
    root = draft.root()
    return tree if root == tree.root else evolve(tree, root=summed_up(root))


def _needed(draft: _Draft, box: Box, live: list[_Branch]) -> list[_Branch]:
    """The branches that are left when each has been handed to a sibling that answers its rows alike."""
    kept = dict(enumerate(live))
    for key in reversed(range(len(live))):
        branch = kept[key]
        for host in kept.values():
            if host is not branch and _hand_over(draft, box, branch, host.child):
                host.numbers += kept.pop(key).numbers
                host.condition |= branch.condition
                break
    return list(kept.values())


def _hand_over(draft: _Draft, box: Box, branch: _Branch, host: int) -> bool:
    """Moves the statistics of the branch's leaves to the subtree at `host`, if that can take their rows."""
    if not draft.answers[branch.child] <= draft.answers[host]:
        return False
    moves = []
    for position, part in reach(draft.plan, narrowed(box, branch.condition), branch.child):
        leaf = draft.leaf(position)
        has_rows = leaf.stats is not None and leaf.stats.weight > 0
        for count, (heir, _) in enumerate(reach(draft.plan, part, host)):
            # How a leaf's rows would divide among several leaves is not known.
            if draft.leaf(heir).value != leaf.value or (has_rows and count):
                return False
            moves.append((heir, leaf.stats))
    for heir, stats in moves:
        draft.nodes[heir] = evolve(draft.leaf(heir), stats=pooled([draft.leaf(heir).stats, stats]))
    return True


def _finish(draft: _Draft, position: int, split: Split, kept: list[_Branch]) -> None:
    children = [branch.child for branch in kept]
    draft.answers[position] = frozenset().union(*(draft.answers[child] for child in children))
    if len(kept) == 1:
        heir = draft.nodes[children[0]]
        draft.plan[position] = draft.plan[children[0]]
        if isinstance(heir, Leaf):
            draft.nodes[position] = Leaf(heir.value, heir.stats or split.stats)
        else:
            draft.nodes[position] = (heir[0], split.stats)
    elif len(kept) < len(split.children):
        test = _regrouped(split.test, kept)
        draft.nodes[position] = (test, split.stats)
        draft.plan[position] = tuple(zip(branch_conditions(test), children))


def _regrouped(test: Test, kept: list[_Branch]) -> Groups:
    assert isinstance(test, Groups)
    groups = [[value for number in sorted(each.numbers) for value in test.groups[number]] for each in kept]
    default = next((at for at, each in enumerate(kept) if test.default in each.numbers), 0)
    return Groups(test.feature, groups, default)
