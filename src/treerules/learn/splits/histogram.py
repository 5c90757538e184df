"""What split selection sees: sums per node, feature and code. Memory and databases both supply these."""

import numpy as np
from attrs import frozen

from treerules.arrays import Array, accumulate, changes, sizes_of
from treerules.learn.splits.coding import MISSING


@frozen(eq=False)
class Histogram:
    """Segments laid end to end. Each is one feature in one node, with a cell for every code that occurs."""

    node: Array  # per segment
    feature: Array
    starts: Array
    sizes: Array
    whole: Array  # sums by segments
    code: Array  # per cell, ascending within a segment
    sums: Array  # sums by cells, laid out as `objective` describes

    @classmethod
    def of(cls, node: Array, feature: Array, starts: Array, code: Array, sums: Array) -> "Histogram":
        whole = np.add.reduceat(sums, starts, axis=1)
        return cls(node, feature, starts, sizes_of(starts, len(code)), whole, code, sums)

    def spread(self, per_segment: Array) -> Array:
        """Repeats each segment's entry for all its cells."""
        return per_segment.repeat(self.sizes, axis=-1)

    def running(self) -> Array:
        """Each cell's sums plus those before it in its segment."""
        return accumulate(self.sums.copy(), self.starts, self.sizes, self.whole)

    @property
    def has_missing(self) -> Array:
        return np.asarray(self.code[self.starts] == MISSING)

    @property
    def missing(self) -> Array:
        """Each segment's sums for its rows without a value."""
        return np.asarray(self.sums.take(self.starts, axis=1) * self.has_missing)

    def cells(self, kept: Array) -> "Histogram":
        """Only the cells where `kept` is true. A segment that loses all of them goes too."""
        segment = self.spread(np.arange(len(self.starts)))[kept]
        starts = changes(segment).nonzero()[0]
        left = segment[starts]
        sums = self.sums.compress(kept, axis=1)
        return Histogram.of(self.node[left], self.feature[left], starts, self.code[kept], sums)

    def segments(self, kept: Array) -> "Histogram":
        return self if kept.all() else self.cells(self.spread(kept))
