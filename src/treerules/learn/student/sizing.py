"""The subtree of each size that imitates the teacher best."""

import numpy as np
from attrs import frozen

from treerules.arrays import Array
from treerules.model.impurity import TOLERANCE
from treerules.model.traversal import fold_up
from treerules.model.tree import Tree, outline


@frozen(eq=False)
class Subtrees:
    """For each node of a two-way tree, `losses[k - 1]` is its least loss with at most k leaves."""

    tree: Tree
    losses: list[Array]

    @classmethod
    def of(cls, tree: Tree, as_leaf: Array, most: int) -> "Subtrees":
        """By loss(t, k) = min(loss as a leaf, min_j loss(left, j) + loss(right, k - j))."""

        def least(node: int, below: list[Array]) -> Array:
            losses = np.full(min(most, sum(map(len, below)) or 1), as_leaf[node])
            for n_left, loss in enumerate(below[0][: len(losses) - 1] if below else (), 1):
                span = losses[n_left : n_left + len(below[1])]
                np.minimum(span, loss + below[1][: len(span)], out=span)
            return np.minimum.accumulate(losses)

        return cls(tree, fold_up(tree, least))

    def ends(self, size: int) -> list[int]:
        """The nodes that are the leaves of the best subtree of at most `size`. It has no useless test."""
        children, slack = outline(self.tree).children, TOLERANCE * np.ptp(self.losses[0])
        found, stack = [], [(0, size)]
        while stack:
            node, size = stack.pop()
            losses = self.losses[node][:size]
            size = 1 + int((losses <= losses[-1] + slack).argmax())
            if size == 1:
                found.append(node)
                continue
            left, right = (self.losses[child] for child in children[node])
            choices = range(max(1, size - len(right)), min(len(left), size - 1) + 1)
            n_left = min(choices, key=lambda n_left: left[n_left - 1] + right[size - n_left - 1])
            stack += zip(children[node], (n_left, size - n_left))
        return found
