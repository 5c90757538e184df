"""Finds the splits that growing best-first would take, although they are discovered level by level.

A deeper split can push a known one out of the budget but never into it. So a split that the known ones
already leave out needs no children.
"""

import heapq

import numpy as np
from attrs import frozen

from treerules.arrays import Array, changes, sizes_of, starts_of


@frozen(eq=False)
class Candidates:
    """The two-way splits that may still be taken, in the order of their nodes."""

    budget: int  # of splits in each tree
    node: Array
    tree: Array
    place: Array  # twice the parent's node plus the branch, or -1 for a root
    gain: Array
    tolerance: Array
    bottleneck: Array  # the lowest gain from the root down to here: a higher one is always taken earlier

    @classmethod
    def none(cls, budget: int) -> "Candidates":
        return cls(budget, *[np.zeros(0, np.intp)] * 3, *[np.zeros(0)] * 3)

    def joined(self, node: Array, tree: Array, place: Array, gain: Array, tolerance: Array) -> "Candidates":
        """With a level's splits, and without those that are now surely out of their tree's budget."""
        above = np.append(self.bottleneck, np.inf)[
            np.where(place < 0, -1, self.node.searchsorted(place // 2))
        ]
        added = (node, tree, place, gain, tolerance, np.minimum(gain, above))
        known = Candidates(self.budget, *map(np.concatenate, zip(self._columns, added)))
        if len(known.node) <= self.budget:
            return known
        order = np.lexsort((-known.bottleneck, known.tree))
        starts = changes(known.tree[order]).nonzero()[0]
        sizes = sizes_of(starts, len(order))
        last = known.bottleneck[order[starts + np.minimum(sizes, self.budget) - 1]]
        floors = last - 2 * np.maximum.reduceat(known.tolerance[order], starts)
        known = known._only(np.sort(order[known.bottleneck[order] >= floors.repeat(sizes)]))
        # Below a weak split, many share one bottleneck.
        return known.taken() if np.bincount(known.tree).max(initial=0) > 2 * self.budget else known

    def taken(self) -> "Candidates":
        """Exactly those within the budget. Of gains that tie, the leftmost goes first."""
        order, sizes = self.tree.argsort(kind="stable"), np.bincount(self.tree)
        trees = np.split(order, starts_of(sizes)[1:])
        kept = [own if len(own) <= self.budget else own[self._only(own)._best_first()] for own in trees]
        return self._only(np.sort(np.concatenate(kept)))

    def _best_first(self) -> list[int]:
        gains, tolerances, nodes = self.gain.tolist(), self.tolerance.tolist(), self.node.tolist()
        ranks, rank, top = [0] * len(gains), 0, np.inf
        for at in (-self.gain).argsort(kind="stable").tolist():
            if gains[at] < top - tolerances[at]:
                rank, top = rank + 1, gains[at]
            ranks[at] = rank
        at_place = {place: at for at, place in enumerate(self.place.tolist())}
        queue = sorted((ranks[at], at, b"", at) for at in (self.place < 0).nonzero()[0].tolist())
        taken: list[int] = []
        while queue and len(taken) < self.budget:
            _, root, path, at = heapq.heappop(queue)
            taken.append(at)
            for branch in (0, 1):
                if (child := at_place.get(2 * nodes[at] + branch)) is not None:
                    heapq.heappush(queue, (ranks[child], root, path + bytes([branch]), child))
        return taken

    @property
    def _columns(self) -> tuple[Array, ...]:
        return self.node, self.tree, self.place, self.gain, self.tolerance, self.bottleneck

    def _only(self, positions: Array) -> "Candidates":
        return Candidates(self.budget, *(column[positions] for column in self._columns))
