"""The rows of some nodes, and the histograms of large ones, made by counting bins."""

from collections.abc import Sequence

import numpy as np
from attrs import evolve, frozen

from treerules.arrays import Array, ranges, starts_of
from treerules.learn.fast.outcomes import Outcomes, total
from treerules.learn.splits.coding import BINS, CodedTable
from treerules.learn.splits.histogram import Histogram
from treerules.scoring.workers import Map

BUDGET = 2**16
"""About how many values one job handles, so that its arrays stay in the processor's cache."""


@frozen(eq=False)
class NodeRows:
    """The rows of some nodes, node after node."""

    table: CodedTable
    nodes: Array
    sizes: Array
    rows: Array
    outcomes: Outcomes

    def take(self, chosen: Array | slice) -> "NodeRows":
        nodes = self.nodes[chosen]
        if len(nodes) == len(self.nodes):
            return self
        if isinstance(chosen, slice):
            positions: Array | slice = slice(
                self.sizes[: chosen.start].sum(), self.sizes[: chosen.stop].sum()
            )
        else:
            positions = ranges(starts_of(self.sizes)[chosen], self.sizes[chosen])
        return NodeRows(
            self.table, nodes, self.sizes[chosen], self.rows[positions], self.outcomes.take(positions)
        )

    def compacted(self) -> "NodeRows":
        """The same rows with codes of their own, in their order, if the table is too long for the cache.

        Reading one feature for all nodes misses the cache far less than reading all features for a few.
        """
        if self.table.codes.shape[1] < BUDGET:
            return self
        table = evolve(self.table, codes=self.table.codes.take(self.rows, axis=1))
        return evolve(self, table=table, rows=np.arange(len(self.rows)))


def feature_blocks(features: Array, values_each: int) -> Sequence[Array]:
    """Features in blocks that fit the budget."""
    step = max(1, BUDGET // max(1, values_each))
    return [features[first : first + step] for first in range(0, len(features), step)]


def gather(matrix: Array, features: Array, rows: Array) -> Array:
    """`matrix[features][:, rows]`, without copying whole features."""
    if not _is_range(features):
        return np.asarray(matrix.take(features[:, None] * matrix.shape[1] + rows))
    lines = matrix[features[0] : features[-1] + 1]
    return lines[:, rows[0] : rows[-1] + 1] if _is_range(rows) else lines.take(rows, axis=1)


def _is_range(positions: Array) -> bool:
    return bool(positions[-1] - positions[0] == len(positions) - 1 and (positions[1:] > positions[:-1]).all())


def count_bins(source: NodeRows, into: Array, slots: Array, run: Map) -> None:
    """Fills `into[:, feature, slots]` with the sums of each node's bins.

    In regression, one more channel holds the magnitudes that `Objective.ceilings` needs.
    """
    n_features, per_feature = len(source.table.codings), len(slots) * BINS
    blocks = feature_blocks(np.arange(n_features), max(len(source.rows), per_feature))
    n_cells = len(blocks[0]) * per_feature
    outcomes = source.outcomes
    first_keys = outcomes.keys(np.arange(0, per_feature, BINS).repeat(source.sizes), n_cells)
    magnitudes = np.abs(outcomes.values) if len(into) > outcomes.n_sums else None

    def count(features: Array) -> None:
        keys = gather(source.table.bins, features, source.rows).astype(np.intp)
        keys += first_keys
        keys[1:] += np.arange(1, len(features))[:, None] * per_feature
        sums = outcomes.add_up(keys.ravel(), n_cells)
        if magnitudes is not None:
            sums = np.vstack([sums, total(keys.ravel(), magnitudes, n_cells)])
        into[:, features[:, None], slots] = sums.reshape(len(sums), -1, len(slots), BINS)[:, : len(features)]

    list(run(count, blocks))


def bin_histogram(counts: Array, nodes: Array, features: Array, occupied: Array) -> Histogram:
    """The bins that are `occupied`, from `counts` of shape (sums, features, nodes, bins)."""
    cells = occupied.ravel().nonzero()[0]
    return Histogram.of(
        np.tile(nodes, len(features)),
        features.repeat(len(nodes)),
        cells.searchsorted(np.arange(0, occupied.size, BINS)),
        cells % BINS,
        counts.reshape(len(counts), -1).take(cells, axis=1),
    )
