"""Exact splits of large nodes at close to the cost of binned ones.

The cuts between a feature's bins are real cuts, so the best of them is a floor for the node's gain. The
objective gives a ceiling for the cuts inside each bin. Only the rows of bins whose ceiling reaches the
floor are sorted, and the other bins stay whole. The winning cut always has sorted bins on both sides,
because a ceiling covers its bin's edges too.
"""

import numpy as np

from treerules.arrays import Array, batches, changes, starts_of
from treerules.learn.fast.counting import BUDGET, NodeRows, bin_histogram, feature_blocks
from treerules.learn.fast.sorting import sort_cells
from treerules.learn.splits.coding import BINS, MISSING
from treerules.learn.splits.histogram import Histogram
from treerules.learn.splits.objective import Objective, Scatter
from treerules.learn.splits.proposals import Splits
from treerules.learn.splits.selector import Nodes, Selector
from treerules.scoring.workers import Map


def screened_proposals(
    source: NodeRows, counts: Array, kinds: list[Array], selector: Selector, nodes: Nodes, run: Map
) -> list[Splits]:
    """Proposals from the nodes' bin `counts`, which include every split that can win.

    `kinds` groups the features so that each group can share a histogram.
    """
    n_sums, tolerance = source.outcomes.n_sums, nodes.tolerance
    ceilings = np.full(counts.shape[1:], -np.inf, np.float32)
    farthest = source.outcomes.farthest(starts_of(source.sizes)) if selector.objective.is_regression else None

    def occupied(sums: Array) -> Array:
        return selector.objective.rows(sums[:n_sums]) > 0

    def propose_by_bins(features: Array) -> tuple[Splits, bool]:
        sums = counts[:, features]
        cells = occupied(sums)
        histogram = bin_histogram(sums[:n_sums], source.nodes, features, cells)
        is_exact = selector.codings[features[0]].size < BINS
        if selector.search and not is_exact:
            scatter = (
                None
                if farthest is None
                else Scatter(sums[-1][cells], histogram.spread(np.tile(farthest, len(features))))
            )
            found = _cut_ceilings(histogram, scatter, selector.objective)
            block = np.full(cells.shape, -np.inf, np.float32)
            block[cells] = found / histogram.spread(tolerance[histogram.node])
            ceilings[features] = block
        return selector.propose(histogram, nodes), is_exact

    blocks = [block for kind in kinds for block in feature_blocks(kind, counts[:, 0].size)]
    by_bins = list(run(propose_by_bins, blocks))
    floors = np.full(len(tolerance), -np.inf)
    for splits, _ in by_bins:
        np.maximum.at(floors, splits.node, splits.gain)
    # In units of the tolerance, with room for ties and for the rounding to float32.
    floors = np.maximum(floors[source.nodes] / tolerance[source.nodes], 0) * (1 - 1e-6) - 4
    promising = ceilings >= floors[:, None].astype(np.float32)
    features, slots = promising.any(axis=2).nonzero()

    def refine(batch: slice) -> Splits:
        sums = counts[:n_sums, features[batch], slots[batch]]
        chosen = promising[features[batch], slots[batch]]
        histogram = _refined(source, features[batch], slots[batch], sums, occupied(sums) & ~chosen, chosen)
        return selector.propose(histogram, nodes)

    refined = run(refine, batches(source.sizes[slots], 4 * BUDGET))
    return [splits for splits, is_exact in by_bins if is_exact] + list(refined)


def _refined(
    source: NodeRows, features: Array, slots: Array, sums: Array, whole: Array, chosen: Array
) -> Histogram:
    """A segment for each feature and slot, in which `chosen` bins are opened into their codes."""
    table, starts = source.table, starts_of(source.sizes)
    found = []
    for segment, (feature, start, size) in enumerate(zip(features, starts[slots], source.sizes[slots])):
        rows = source.rows[start : start + size]
        bins = table.bins[feature].take(rows)
        opened = chosen[segment].take(bins).nonzero()[0]
        found.append(
            (start + opened, table.codes[feature][rows[opened]], bins[opened] + np.intp(segment * BINS))
        )
    positions, codes, bins = map(np.concatenate, zip(*found))
    highest, sizes = int(table.highest[features].max()), np.bincount(bins // BINS)
    begins, code, code_sums = sort_cells(codes[None], highest, sizes, source.outcomes.take(positions))
    bins.sort()  # codes and bins are in the same order
    whole_bins = whole.ravel().nonzero()[0]
    cell_bins = np.concatenate([whole_bins, bins[begins]])
    order = cell_bins.argsort(kind="stable")
    # No cut beside a whole bin can win, so its code only has to say whether it is the missing one.
    code = np.concatenate([np.where(whole_bins % BINS == MISSING, MISSING, 1), code])
    cell_sums = np.concatenate([sums.reshape(len(sums), -1).take(whole_bins, axis=1), code_sums], axis=1)
    starts = changes(cell_bins[order] // BINS).nonzero()[0]
    return Histogram.of(source.nodes[slots], features, starts, code[order], cell_sums.take(order, axis=1))


def _cut_ceilings(histogram: Histogram, scatter: Scatter | None, objective: Objective) -> Array:
    """For each bin of a large node, the most that a cut inside or beside it can gain."""
    before, whole = histogram.running() - histogram.sums, histogram.spread(histogram.whole)
    ceilings = objective.ceilings(before, histogram.sums, whole, scatter)
    if histogram.has_missing.any():
        before -= histogram.spread(histogram.missing)
        ceilings = np.maximum(ceilings, objective.ceilings(before, histogram.sums, whole, scatter))
        ceilings[histogram.starts[histogram.has_missing]] = -np.inf
    return ceilings
