"""One level of a growing tree, for rows in memory."""

import numpy as np
from attrs import evolve, frozen

from treerules.arrays import Array, ranges, starts_of
from treerules.learn.fast.counting import NodeRows, count_bins
from treerules.learn.fast.outcomes import Outcomes, node_stats
from treerules.learn.fast.scanning import scanned_cuts
from treerules.learn.fast.screening import screened_proposals
from treerules.learn.fast.sorting import has_few_codes, histogram_of, sorted_rows, sorting_jobs
from treerules.learn.growth.partition import branches_of, partition
from treerules.learn.splits.coding import BINS, CodedTable
from treerules.learn.splits.proposals import Splits
from treerules.learn.splits.selector import Nodes, Selector
from treerules.scoring.workers import Map

ROWS_PER_SUM = 500
"""A node is counted by bins once it has this many rows for each sum; below that, sorting is cheaper."""
FEWEST_COUNTED = 200_000
"""Counting has a fixed cost per level, which takes this many values to repay."""
_FEWEST_DENSE = 50_000
_FEWEST_SCANNED = 1_000
"""A table with fewer values has nothing to gain from a shortcut, and goes the plain way."""


@frozen(eq=False)
class _Methods:
    """How each feature is searched. Each array in a list holds features that can share a histogram."""

    scanned: Array  # in small nodes
    unscanned: Array
    grouped: Array
    counted: list[Array]  # in large nodes
    uncounted: list[Array]

    @classmethod
    def of(cls, table: CodedTable, selector: Selector) -> "_Methods":
        def groups(*masks: Array) -> list[Array]:
            return [mask.nonzero()[0] for mask in masks if mask.any()]

        is_cut, has_few = selector.cut_features, table.highest < BINS
        is_scanned = (
            is_cut & table.is_complete & bool(selector.search and table.codes.size >= _FEWEST_SCANNED)
        )
        is_screened = is_cut & ~has_few & bool(selector.search)
        return cls(
            scanned=is_scanned.nonzero()[0],
            unscanned=(is_cut & ~is_scanned).nonzero()[0],
            grouped=(~is_cut).nonzero()[0],
            counted=groups(is_cut & has_few, ~is_cut & has_few, is_screened),
            uncounted=groups(is_cut & ~has_few & ~is_screened, ~is_cut & ~has_few),
        )

    def for_small(self, small: NodeRows, *, may_count: bool) -> tuple[Array, list[Array]]:
        """The features to scan, and those that share each histogram."""
        if may_count and len(small.rows) * len(self.scanned) >= _FEWEST_DENSE:
            is_dense = has_few_codes(small, self.scanned)
            if len(small.rows) * is_dense.sum() >= _FEWEST_DENSE:
                return self.scanned[~is_dense], [self.scanned[is_dense], self.unscanned, self.grouped]
        return self.scanned, [self.unscanned, self.grouped]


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
    counted: _Counted | None = None  # and its own, once it has been searched

    @classmethod
    def roots(
        cls,
        table: CodedTable,
        selector: Selector,
        run: Map,
        rows: Array,
        outcomes: Array,
        weights: Array | None,
        sizes: Array,
    ) -> "Frontier":
        stats, methods = (
            node_stats(selector.objective, outcomes, weights, sizes),
            _Methods.of(table, selector),
        )
        return cls(table, selector, methods, run, rows, outcomes, weights, sizes, stats, np.zeros_like(sizes))

    def propose_splits(self, is_open: Array, nodes: Nodes) -> tuple[Splits, "Frontier"]:
        selector, methods = self.selector, self.methods
        outcomes = Outcomes.of(selector.objective, self.outcomes, self.weights, self.stats, self.sizes)
        everything = NodeRows(self.table, np.arange(len(self.sizes)), self.sizes, self.rows, outcomes)
        is_large = is_open & (self.sizes >= ROWS_PER_SUM * (1 + selector.objective.n_parts))
        n_counted = self.sizes[is_large].sum() * sum(map(len, methods.counted))
        if n_counted < FEWEST_COUNTED or nodes.features is not None:
            is_large[:] = False
        small = everything.take(is_open & ~is_large)
        small = small.compacted() if nodes.features is None else small
        scanned, kinds = methods.for_small(small, may_count=nodes.features is None)
        jobs = [(self._by_scan, *job) for job in sorting_jobs(small, scanned, nodes.features)]
        jobs += [
            (self._by_histogram, *job) for kind in kinds for job in sorting_jobs(small, kind, nodes.features)
        ]
        if not is_large.any():
            return Splits.join(list(self.run(lambda job: job[0](*job[1:], nodes), jobs))), self
        large = everything.take(is_large)
        jobs += [
            (self._by_histogram, *job)
            for kind in methods.uncounted
            for job in sorting_jobs(large, kind, None)
        ]
        proposals = list(self.run(lambda job: job[0](*job[1:], nodes), jobs))
        del small, jobs
        counted = self._count(everything, large)
        proposals += screened_proposals(large, counted.counts, methods.counted, selector, nodes, self.run)
        return Splits.join(proposals), evolve(self, counted=counted if outcomes.are_counts else None)

    def _by_scan(self, source: NodeRows, features: Array, nodes: Nodes) -> Splits:
        assert self.selector.search
        return scanned_cuts(sorted_rows(source, features), nodes, self.selector.search)

    def _by_histogram(self, source: NodeRows, features: Array, nodes: Nodes) -> Splits:
        return self.selector.propose(histogram_of(source, features), nodes)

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
        n_sums = everything.outcomes.n_sums + self.selector.objective.is_regression
        counts = np.empty((n_sums, len(self.table.codings), len(nodes), BINS))
        count_bins(everything.take(is_counted), counts, slots[is_counted], self.run)
        for node in derived.nonzero()[0].tolist():
            assert self.above is not None
            parent = self.above.counts[:, :, self.above.nodes.searchsorted(self.parents[node])]
            np.subtract(parent, counts[:, :, slots[node ^ 1]], out=counts[:, :, slots[node]])
        return _Counted(large.nodes, counts[:, :, : len(large.nodes)])

    def divide(self, splits: Splits, *, is_last: bool) -> "Frontier":
        selector = self.selector
        sizes = self.sizes[splits.node]
        rows, outcomes, weights = self.rows, self.outcomes, self.weights
        if len(splits) < len(self.sizes):
            kept = ranges(starts_of(self.sizes)[splits.node], sizes)
            rows, outcomes, weights = rows[kept], outcomes[kept], None if weights is None else weights[kept]
        places = (splits.feature * self.table.codes.shape[1]).repeat(sizes)
        places += rows
        branches = branches_of(self.table.codes.take(places), sizes, splits, selector)
        n_branches = selector.n_branches(splits)
        order, weights, sizes = partition(branches, weights, sizes, n_branches)
        outcomes = outcomes.take(order)
        return evolve(
            self,
            rows=rows.take(order),
            outcomes=outcomes,
            weights=weights,
            sizes=sizes,
            stats=node_stats(selector.objective, outcomes, weights, sizes),
            parents=splits.node.repeat(n_branches),
            above=self.counted,
            counted=None,
        )
