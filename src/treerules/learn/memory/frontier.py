"""One level of a growing tree, for rows in memory."""

import numpy as np
from attrs import evolve, frozen

from treerules.arrays import Array, ranges, starts_of
from treerules.learn.cart import CartSelector
from treerules.learn.growth.partition import branches_of, partition
from treerules.learn.memory.counting import NodeRows, count_bins, sorted_histogram, sorting_jobs
from treerules.learn.memory.outcomes import Outcomes, node_stats
from treerules.learn.memory.scanning import scanned_cuts
from treerules.learn.memory.screening import screened_proposals
from treerules.learn.splits.coding import BINS, CodedTable
from treerules.learn.splits.proposals import Selector, Splits
from treerules.learn.workers import Map

ROWS_PER_SUM = 500
"""A node is counted by bins once it has this many rows for each sum; below that, sorting is cheaper."""
FEWEST_COUNTED = 200_000
"""Counting has a fixed cost per level, which takes this many values to repay."""


@frozen(eq=False)
class _Methods:
    """How each feature is searched. Each array in a list holds features that can share a histogram."""

    scanned: Array  # in small nodes
    sorted: list[Array]
    counted: list[Array]  # in large nodes
    uncounted: list[Array]

    @classmethod
    def of(cls, table: CodedTable, selector: Selector) -> "_Methods":
        def groups(*masks: Array) -> list[Array]:
            return [mask.nonzero()[0] for mask in masks if mask.any()]

        is_cut, has_few = selector.cut_features, table.highest < BINS
        is_scanned = is_cut & table.is_complete & isinstance(selector, CartSelector)
        is_screened = is_cut & ~has_few & selector.screens
        return cls(
            scanned=is_scanned.nonzero()[0],
            sorted=groups(is_cut & ~is_scanned, ~is_cut),
            counted=groups(is_cut & has_few, ~is_cut & has_few, is_screened),
            uncounted=groups(is_cut & ~has_few & ~is_screened, ~is_cut & ~has_few),
        )


@frozen(eq=False)
class _Counted:
    """The bin counts of a level's large nodes."""

    nodes: Array
    counts: Array  # sums by features by nodes by bins


@frozen(eq=False)
class Frontier:
    """The nodes of one level, with their rows laid out node after node."""

    table: CodedTable
    selector: Selector
    methods: _Methods
    run: Map
    rows: Array
    outcomes: Array
    weights: Array | None
    sizes: Array
    stats: Array
    parents: Array
    above: _Counted | None = None  # the parents' counts

    @classmethod
    def root(
        cls,
        table: CodedTable,
        selector: Selector,
        run: Map,
        rows: Array,
        outcomes: Array,
        weights: Array | None,
    ) -> "Frontier":
        outcomes, weights, sizes = (
            outcomes[rows],
            None if weights is None else weights[rows],
            np.array([len(rows)]),
        )
        stats = node_stats(selector.criterion, outcomes, weights, sizes)
        methods = _Methods.of(table, selector)
        return cls(table, selector, methods, run, rows, outcomes, weights, sizes, stats, np.zeros(1, np.intp))

    def survey(self, is_open: Array, tolerance: Array) -> "Survey":
        criterion = self.selector.criterion
        outcomes = Outcomes.of(criterion, self.outcomes, self.weights, self.stats, self.sizes)
        everything = NodeRows(self.table, np.arange(len(self.sizes)), self.sizes, self.rows, outcomes)
        is_large = is_open & (self.sizes >= ROWS_PER_SUM * (1 + criterion.n_parts))
        methods = self.methods
        if self.sizes[is_large].sum() * sum(map(len, methods.counted)) < FEWEST_COUNTED:
            is_large[:] = False
        proposals = self._search_small(everything.take(is_open & ~is_large).compacted(), tolerance)
        if not is_large.any():
            return Survey(self, Splits.join(proposals), None)
        large = everything.take(is_large)
        jobs = [job for kind in methods.uncounted for job in sorting_jobs(large, kind)]
        proposals += self.run(lambda job: self._sort(job[0], job[1], tolerance), jobs)
        counted = self._count(everything, large)
        proposals += screened_proposals(
            large, counted.counts, methods.counted, self.selector, tolerance, self.run
        )
        return Survey(self, Splits.join(proposals), counted if outcomes.are_counts else None)

    def _search_small(self, small: NodeRows, tolerance: Array) -> list[Splits]:
        jobs = [(self._scan, *job) for job in sorting_jobs(small, self.methods.scanned)]
        jobs += [(self._sort, *job) for kind in self.methods.sorted for job in sorting_jobs(small, kind)]
        return list(self.run(lambda job: job[0](job[1], job[2], tolerance), jobs))

    def _scan(self, source: NodeRows, features: Array, tolerance: Array) -> Splits:
        assert isinstance(self.selector, CartSelector)
        return scanned_cuts(source, features, self.selector, tolerance)

    def _sort(self, source: NodeRows, features: Array, tolerance: Array) -> Splits:
        return self.selector.propose(sorted_histogram(source, features), tolerance)

    def _count(self, everything: NodeRows, large: NodeRows) -> _Counted:
        """Counts the large nodes. A parent's largest child is what remains once its siblings are counted."""
        derived = np.zeros(len(self.sizes), bool)
        if self.above is not None and not self.selector.multiway:
            siblings = np.arange(len(self.sizes)) ^ 1
            derived[large.nodes] = np.isin(self.parents[large.nodes], self.above.nodes)
            derived &= self.sizes * 2 + np.arange(len(self.sizes)) % 2 > self.sizes[siblings] * 2
        is_counted = np.zeros(len(self.sizes), bool)
        is_counted[large.nodes] = is_counted[derived.nonzero()[0] ^ 1] = True
        is_counted &= ~derived
        # The large nodes come first, then small siblings, which are counted only to be subtracted.
        slots = np.empty(len(self.sizes), np.intp)
        nodes = np.concatenate([large.nodes, np.setdiff1d(is_counted.nonzero()[0], large.nodes)])
        slots[nodes] = np.arange(len(nodes))
        n_sums = everything.outcomes.n_sums + (not self.selector.criterion.n_classes)
        counts = np.empty((n_sums, len(self.table.codings), len(nodes), BINS))
        count_bins(everything.take(is_counted), counts, slots[is_counted], self.run)
        for node in derived.nonzero()[0].tolist():
            assert self.above is not None
            parent = self.above.counts[:, :, self.above.nodes.searchsorted(self.parents[node])]
            np.subtract(parent, counts[:, :, slots[node ^ 1]], out=counts[:, :, slots[node]])
        return _Counted(large.nodes, counts[:, :, : len(large.nodes)])


@frozen(eq=False)
class Survey:
    """A level whose open nodes have been searched."""

    level: Frontier
    proposals: Splits
    counted: _Counted | None

    def divide(self, splits: Splits, *, is_last: bool) -> Frontier:
        level, selector = self.level, self.level.selector
        sizes = level.sizes[splits.node]
        rows, outcomes, weights = level.rows, level.outcomes, level.weights
        if len(splits) < len(level.sizes):
            kept = ranges(starts_of(level.sizes)[splits.node], sizes)
            rows, outcomes, weights = rows[kept], outcomes[kept], None if weights is None else weights[kept]
        places = (splits.feature * level.table.codes.shape[1]).repeat(sizes)
        places += rows
        branches = branches_of(level.table.codes.take(places), sizes, splits, selector)
        n_branches = selector.n_branches(splits)
        order, weights, sizes = partition(branches, weights, sizes, n_branches)
        outcomes = outcomes.take(order)
        return evolve(
            level,
            rows=rows.take(order),
            outcomes=outcomes,
            weights=weights,
            sizes=sizes,
            stats=node_stats(selector.criterion, outcomes, weights, sizes),
            parents=splits.node.repeat(n_branches),
            above=self.counted,
        )
