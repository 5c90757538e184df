"""The one grower: whole levels at a time, for every learner, every source of rows and any number of roots."""

import heapq
from collections.abc import Callable
from typing import Protocol

import numpy as np
from attrs import evolve, frozen

from treerules.arrays import Array, changes, sizes_of, starts_of
from treerules.learn.splits.proposals import Splits
from treerules.learn.splits.selector import Nodes, Selector
from treerules.model.impurity import TOLERANCE
from treerules.progress import Advance

_BITS_PER_BAND = 48


class Level(Protocol):
    """The nodes that are grown together. Children come in the order of their parents."""

    @property
    def selector(self) -> Selector: ...

    @property
    def sizes(self) -> Array:
        """Each node's number of rows."""

    @property
    def stats(self) -> Array:
        """A row per node: its weight per class, or else the fields of the criterion's statistics."""

    def propose_splits(self, is_open: Array, nodes: Nodes) -> tuple[Splits, "Level"]:
        """Asks the selector about the open nodes. The level comes back with what it has counted."""

    def divide(self, splits: Splits, *, is_last: bool) -> "Level":
        """The children of the splits. If `is_last`, they will not be searched."""


@frozen
class Limits:
    """They hold for each tree."""

    max_depth: int | None = None
    min_rows: int = 2
    min_weight: float = 0.0
    min_decrease: float = 0.0
    max_leaves: int | None = None
    draw_features: Callable[[int], Array] | None = None  # `Nodes.features` for this many nodes


@frozen(eq=False)
class Roots:
    """Where the nodes of a first level stand, if they are the leaves of trees that were already begun."""

    trees: Array  # the number of each one's tree
    depths: Array
    n_leaves: int  # that each tree has so far


@frozen(eq=False)
class Draft:
    """Grown trees as arrays. Nodes are numbered level by level, roots first, with siblings side by side."""

    n_roots: int
    stats: Array
    splits: Splits
    first_child: Array  # per split


def open_nodes(level: Level, limits: Limits) -> tuple[Array, Nodes]:
    """Which nodes may be split, and what split selection knows of each."""
    objective, stats, sizes = level.selector.objective, level.stats, level.sizes
    weight, cost = objective.weigh(stats)
    is_open = (cost > 0) & (sizes >= limits.min_rows) & (weight >= limits.min_weight)
    features = limits.draw_features(len(cost)) if limits.draw_features else None
    return is_open, Nodes(stats, sizes, weight, cost * TOLERANCE, features)


def _proposals(level: Level, is_open: Array, nodes: Nodes) -> tuple[Splits, Level]:
    """Nodes share running sums, so those of vastly different scale are searched apart."""
    scales = np.frexp([nodes.weight[is_open], nodes.tolerance[is_open]])[1]
    bands = (scales.max(1, keepdims=True) - scales) // _BITS_PER_BAND
    if not bands.any():
        return level.propose_splits(is_open, nodes)
    band_of = np.full(len(is_open), -1)
    band_of[is_open] = np.unique(bands, axis=1, return_inverse=True)[1].ravel()
    return Splits.join(
        [level.propose_splits(band_of == band, nodes)[0] for band in range(band_of.max() + 1)]
    ), level


def grow(level: Level, limits: Limits, advance: Advance, roots: Roots | None = None) -> Draft:
    selector, n_roots = level.selector, len(level.sizes)
    roots = roots or Roots(np.arange(n_roots), np.zeros(n_roots, np.intp), 1)
    trees, places, first_node = roots.trees, np.full(n_roots, -1), 0
    room = (limits.max_depth or np.inf) - roots.depths  # for tests below each node
    least_gains = limits.min_decrease * np.bincount(trees, selector.objective.weigh(level.stats)[0])
    candidates = None if limits.max_leaves is None else Candidates.none(limits.max_leaves - roots.n_leaves)
    found: list[Splits] = []
    stats, first_children = [level.stats], [np.zeros(0, np.intp)]
    while room.max() > 0 and (candidates is None or candidates.budget > 0):
        is_open, nodes = open_nodes(level, limits)
        is_open &= room > 0
        if not is_open.any():
            break
        proposals, level = _proposals(level, is_open, nodes)
        if nodes.features is not None:  # a node whose own features cannot split it may use the others
            is_open[proposals.node[proposals.gain > -np.inf]] = False
            others = [_proposals(level, is_open, evolve(nodes, features=None))[0]] if is_open.any() else []
            proposals = Splits.join([proposals, *others])
        splits = selector.choose(proposals, nodes)
        if limits.min_decrease:
            least = (least_gains[trees] - nodes.tolerance)[splits.node]
            splits = splits.take((splits.gain >= least).nonzero()[0])
        if candidates is not None:
            at = splits.node
            candidates = candidates.joined(
                first_node + at, trees[at], places[at], splits.gain, nodes.tolerance[at]
            )
            splits = splits.take(np.isin(first_node + at, candidates.node).nonzero()[0])
            places = (2 * (first_node + splits.node[:, None]) + [0, 1]).ravel()
        if not len(splits):
            break
        n_branches = selector.n_branches(splits)
        found.append(splits.shifted(first_node))
        first_node += len(level.sizes)
        first_children.append(first_node + starts_of(n_branches))
        parents = splits.node.repeat(n_branches)
        trees, room = trees[parents], room[parents] - 1
        level = level.divide(splits, is_last=room.max() <= 0)
        stats.append(level.stats)
        advance()
    splits, first_child = Splits.join(found), np.concatenate(first_children)
    if candidates is not None and found:
        kept = splits.node.searchsorted(candidates.taken().node)
        splits, first_child = splits.take(kept), first_child[kept]
    return Draft(n_roots, np.concatenate(stats), splits, first_child)


# Finds the splits that growing best-first would take, although they are discovered level by level.
#
# A deeper split can push a known one out of the budget but never into it. So a split that the known ones
# already leave out needs no children.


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
