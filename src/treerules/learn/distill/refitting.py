"""Refits each test of a tree in turn, given the subtrees below it, which growing could not foresee.

This is tree alternating optimisation (Carreira-Perpinan and Tavallali 2018). Each row that reaches a test
would lose less on one of its sides. So the best test is the best split of two classes, those sides, with
each row weighted by the difference.
"""

import attrs
import numpy as np

from treerules.arrays import Array
from treerules.learn.cart import selector
from treerules.learn.distill.transfer import TransferSet
from treerules.learn.fast.frontier import Frontier
from treerules.learn.growth.assembly import trees_of
from treerules.learn.growth.grow import Limits, grow
from treerules.learn.splits.admissible import Search
from treerules.learn.splits.objective import Objective
from treerules.model.criteria import GINI
from treerules.model.nodes import FlatNode, Leaf, Node, Split, Test, assemble
from treerules.model.schema import Target
from treerules.model.tree import Tree, outline
from treerules.progress import stay

_SIDES = Target("side", "classification", (0, 1))


def _fewer_mistakes(part: Array, weight: Array, node_part: Array, node_weight: Array) -> Array:
    """Half of min(S, W - S) of the node, less that of each side."""

    def mistakes(part: Array, weight: Array) -> Array:
        return np.asarray(np.minimum(part, weight - part))

    sides = mistakes(part, weight) + mistakes(node_part - part, node_weight - weight)
    return np.asarray((mistakes(node_part, node_weight) - sides) / 2)


_MISTAKES = Objective(attrs.evolve(GINI, gain_terms=_fewer_mistakes), 2)


def refitted(tree: Tree, transfer: TransferSet, level_prices: Array | None) -> Tree:
    """From the root down, with the leaves' answers held fixed. The nodes lose their statistics."""
    shape, means = outline(tree), transfer.means(tree)[1]
    answers, first_leaves = means[list(shape.leaves)], np.searchsorted(shape.leaves, range(len(shape.nodes)))

    def part(node: Node) -> Tree:
        return attrs.evolve(tree, root=node)

    def losses(at: int, rows: Array) -> Array:
        return transfer.losses(rows, answers[first_leaves[at] + transfer.leaves(part(shape.nodes[at]), rows)])

    flat: list[FlatNode] = []
    stack = [(0, transfer.used)]
    while stack:
        at, rows = stack.pop()
        node, children = shape.nodes[at], shape.children[at]
        if isinstance(node, Leaf):
            flat.append(Leaf(node.value))
            continue
        saving = losses(children[0], rows) - losses(children[1], rows)  # of going right
        options = []
        for test in (node.test, *_best_test(transfer, rows[saving != 0], saving[saving != 0], level_prices)):
            goes_right = transfer.leaves(part(Split(test, [shape.nodes[shape.leaves[0]]] * 2)), rows) == 1
            options += [(saving @ goes_right, test, goes_right, children)]
            options += [(saving @ ~goes_right, test, goes_right, children[::-1])]
        _, test, goes_right, (left, right) = max(options, key=lambda option: option[0])
        flat.append((test, None))
        stack += [(right, rows[goes_right]), (left, rows[~goes_right])]
    return part(assemble(flat))


def _best_test(transfer: TransferSet, rows: Array, saving: Array, level_prices: Array | None) -> list[Test]:
    if len(rows) < 2:
        return []
    training = transfer.training
    search = selector(training.table.codings, Search(_MISTAKES, level_prices=level_prices))
    sides, sizes = (saving > 0).astype(np.uint8), np.array([len(rows)])
    root = Frontier.roots(training.table, search, training.run, rows, sides, np.abs(saving), sizes)
    [stump] = trees_of(grow(root, Limits(max_depth=1), stay), search, _SIDES)
    return [stump.root.test] if isinstance(stump.root, Split) else []
