"""Drops what cannot change a prediction."""

from typing import Any

import numpy as np
from attrs import Factory, define, evolve

from treerules.analysis.edits.constraints import upheld
from treerules.model.impurity import impurities, probabilities
from treerules.model.nodes import FlatNode, Groups, Leaf, Node, Split, Test, flatten
from treerules.model.pooling import pooled, summed_up
from treerules.model.scalars import Label
from treerules.model.traversal import fold_up
from treerules.model.tree import Tree, outline
from treerules.regions.boxes import Box, Fork, branches, is_reachable, narrowed, node_boxes, reach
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

    tree: Tree
    nodes: list[FlatNode]
    plan: list[Fork]
    answers: list[frozenset[Label]]  # all that each finished subtree can give
    kept: dict[int, list[int]] = Factory(dict)  # the branches that each finished split still needs

    def leaf(self, position: int) -> Leaf:
        node = self.nodes[position]
        assert isinstance(node, Leaf)
        return node

    def rebuilt(self, position: int, children: list[Node]) -> Node:
        node = self.nodes[position]
        if isinstance(node, Leaf):
            return node
        kept: list[Any] = [children[number] for number in self.kept.get(position, range(len(children)))]
        return Split(node[0], kept if len(kept) > 1 else kept[0].children, node[1])


def simplify(tree: Tree) -> Tree:
    """A tree with the same prediction for every possible row, without the branches that it does not need.

    Leaves that merge pool their statistics, so probabilities can change.
    """
    nodes, boxes = outline(tree).nodes, node_boxes(tree)
    answers = [frozenset([node.value] if isinstance(node, Leaf) else []) for node in nodes]
    draft = _Draft(tree, list(flatten(tree.root)), list(branches(tree)), answers)
    for position, node in reversed(list(enumerate(nodes))):
        if isinstance(node, Split) and is_reachable(boxes[position]):
            live = [
                _Branch([number], condition, child)
                for number, (condition, child) in enumerate(draft.plan[position])
                if is_reachable(boxes[child])
            ]
            _finish(draft, position, node, _needed(draft, boxes[position], live))
    root = fold_up(tree, draft.rebuilt)[0]
    return tree if root == tree.root else upheld(evolve(tree, root=summed_up(root)), "Merging leaves")


def _needed(draft: _Draft, box: Box, live: list[_Branch]) -> list[_Branch]:
    """The branches that are left when each has been merged into a sibling that answers its rows alike."""
    kept = dict(enumerate(live))
    for key in reversed(range(len(live))):
        branch = kept[key]
        for sibling in kept.values():
            if sibling is not branch and _merge_into(draft, box, branch, sibling.child):
                sibling.numbers += kept.pop(key).numbers
                sibling.condition |= branch.condition
                break
    return list(kept.values())


def _merge_into(draft: _Draft, box: Box, branch: _Branch, sibling: int) -> bool:
    """Moves the statistics of the branch's leaves to a sibling's subtree, if that can take their rows."""
    if not draft.answers[branch.child] <= draft.answers[sibling]:
        return False
    moves = []
    for position, part in reach(draft.plan, narrowed(box, branch.condition), branch.child):
        leaf = draft.leaf(position)
        has_rows = leaf.stats is not None and leaf.stats.weight > 0
        for count, (receiver, _) in enumerate(reach(draft.plan, part, sibling)):
            # How a leaf's rows would divide among several leaves is not known.
            if draft.leaf(receiver).value != leaf.value or (has_rows and count):
                return False
            moves.append((receiver, leaf))
    for receiver, leaf in moves:
        draft.nodes[receiver] = _merged(draft.tree, draft.leaf(receiver), leaf)
    return True


def _merged(tree: Tree, one: Leaf, other: Leaf) -> Leaf:
    """Stated probabilities are averaged, by the leaves' weights where both have some."""
    stats = pooled([one.stats, other.stats])
    if one.probabilities == other.probabilities:
        return evolve(one, stats=stats)
    alone = [Tree(leaf, (), tree.target, class_weight=tree.class_weight) for leaf in (one, other)]
    weights = [impurities(each)[0][0] for each in alone]
    shares = np.average(
        [probabilities(each)[0] for each in alone], 0, weights if stats and any(weights) else None
    )
    return Leaf(one.value, stats, shares)


def _finish(draft: _Draft, position: int, split: Split, kept: list[_Branch]) -> None:
    children = [branch.child for branch in kept]
    draft.kept[position] = [branch.numbers[0] for branch in kept]
    draft.answers[position] = frozenset().union(*(draft.answers[child] for child in children))
    if len(kept) == 1:
        receiver = draft.nodes[children[0]]
        draft.plan[position] = draft.plan[children[0]]
        if isinstance(receiver, Leaf):
            draft.nodes[position] = evolve(receiver, stats=receiver.stats or split.stats)
        else:
            draft.nodes[position] = (receiver[0], split.stats)
    elif len(kept) < len(split.children):
        test = _regrouped(split.test, kept)
        draft.nodes[position] = (test, split.stats)
        draft.plan[position] = Fork(zip(branch_conditions(test), children))


def _regrouped(test: Test, kept: list[_Branch]) -> Groups:
    assert isinstance(test, Groups)
    groups = [[value for number in sorted(each.numbers) for value in test.groups[number]] for each in kept]
    default = next((at for at, each in enumerate(kept) if test.default in each.numbers), 0)
    return Groups(test.feature, groups, default)
