"""The one grower: whole levels at a time, for every learner and every source of rows."""

import heapq
from typing import Protocol

import numpy as np
from attrs import frozen

from treerules.arrays import Array, starts_of
from treerules.learn.splits.proposals import Selector, Splits
from treerules.model.impurity import TOLERANCE
from treerules.progress import Advance


class Level(Protocol):
    """The nodes at one depth. Children come in the order of their parents."""

    @property
    def selector(self) -> Selector: ...

    @property
    def sizes(self) -> Array:
        """Each node's number of rows."""

    @property
    def stats(self) -> Array:
        """A row per node: its weight per class; or its weight, mean and squared error."""

    def survey(self, is_open: Array, tolerance: Array) -> "Surveyed":
        """Asks the selector about the histograms of the open nodes."""


class Surveyed(Protocol):
    @property
    def proposals(self) -> Splits: ...

    def divide(self, splits: Splits, *, is_last: bool) -> Level:
        """The children of the splits. If `is_last`, they will not be surveyed."""


@frozen
class Limits:
    max_depth: int | None = None
    min_rows: int = 2
    min_weight: float = 0.0
    min_decrease: float = 0.0
    max_leaves: int | None = None


@frozen(eq=False)
class Draft:
    """A grown tree as arrays. Nodes are numbered level by level, with siblings side by side."""

    stats: Array
    splits: Splits
    first_child: Array  # per split


def open_nodes(level: Level, limits: Limits) -> tuple[Array, Array]:
    """Which nodes may be split, and within what tolerance their gains tie."""
    weight, cost = level.selector.criterion.weigh(level.stats)
    return (cost > 0) & (level.sizes >= limits.min_rows) & (weight >= limits.min_weight), cost * TOLERANCE


def grow(level: Level, limits: Limits, advance: Advance) -> Draft:
    selector = level.selector
    least_gain = limits.min_decrease * selector.criterion.weigh(level.stats)[0][0]
    found: list[Splits] = []
    stats, first_children = [level.stats], []
    first_node = 0
    best_first = None if limits.max_leaves is None else _BestFirst(limits.max_leaves - 1)
    while len(found) != limits.max_depth:
        is_open, tolerance = open_nodes(level, limits)
        if not is_open.any():
            break
        survey = level.survey(is_open, tolerance)
        splits = selector.choose(survey.proposals, tolerance)
        if least_gain:
            splits = splits.take((splits.gain >= least_gain - tolerance[splits.node]).nonzero()[0])
        if best_first is not None:
            splits = splits.take(
                best_first.admit(first_node + splits.node, splits.gain, tolerance[splits.node])
            )
        if not len(splits):
            break
        next_node = first_node + len(level.sizes)
        first_children.append(next_node + starts_of(selector.n_branches(splits)))
        found.append(splits.shifted(first_node))
        level = survey.divide(splits, is_last=len(found) == limits.max_depth)
        del survey
        stats.append(level.stats)
        if best_first is not None:
            best_first.link(found[-1].node, first_children[-1])
        first_node = next_node
        advance()
    splits, first_child = Splits.join(found), np.concatenate([np.zeros(0, np.intp), *first_children])
    if best_first is not None:
        kept = np.isin(splits.node, best_first.taken()).nonzero()[0]
        splits, first_child = splits.take(kept), first_child[kept]
    return Draft(np.concatenate(stats), splits, first_child)


class _BestFirst:
    """Finds the splits that growing best-first would take, although they are discovered by level.

    A deeper split can push a known one out of the budget but never into it. So a split that the known ones
    already leave out needs no children.
    """

    def __init__(self, budget: int) -> None:
        self.budget = budget
        self.gains: dict[int, tuple[float, float]] = {}
        self.first_child: dict[int, int] = {}

    def admit(self, nodes: Array, gains: Array, tolerances: Array) -> Array:
        """Adds a level's splits, and returns the positions of those within the budget so far."""
        self.gains.update(zip(nodes.tolist(), zip(gains.tolist(), tolerances.tolist())))
        return np.isin(nodes, self.taken()).nonzero()[0]

    def link(self, nodes: Array, first_child: Array) -> None:
        self.first_child.update(zip(nodes.tolist(), first_child.tolist()))

    def taken(self) -> list[int]:
        ranks, rank, top = {}, 0, np.inf
        for node, (gain, tolerance) in sorted(self.gains.items(), key=lambda item: -item[1][0]):
            if gain < top - tolerance:
                rank, top = rank + 1, gain
            ranks[node] = rank
        taken: list[int] = []
        queue = [(ranks[0], b"", 0)] if ranks else []  # paths sort from left to right
        while queue and len(taken) < self.budget:
            _, path, node = heapq.heappop(queue)
            taken.append(node)
            for branch in range(2 if node in self.first_child else 0):
                child = self.first_child[node] + branch
                if child in ranks:
                    heapq.heappush(queue, (ranks[child], path + bytes([branch]), child))
        return taken
