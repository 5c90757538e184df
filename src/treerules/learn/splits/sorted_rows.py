"""Every cut of some small nodes, read straight off their sorted rows.

Without missing values, every feature has the same number of rows left of the same position. So a block of
features needs no histogram, and shares all of a gain but one running sum.
"""

import numpy as np
from attrs import frozen

from treerules.arrays import Array, starts_of
from treerules.learn.splits.proposals import UNSEEN, Splits


@frozen(eq=False)
class SortedRows:
    """A line for each feature, and a position for each row. A position's cut has that row on its left."""

    nodes: Array
    sizes: Array
    features: Array  # lines by nodes
    keys: Array  # lines by positions; the code is in the bits of `code_mask`
    code_mask: int
    is_cut: Array  # whether the next row has another code
    n_left: Array
    weight: Array  # of the left side
    parts: Array
    whole: Array  # the sums of each position's node

    def best(self, gains: Array, allowed: Array, tolerance: Array) -> Splits:
        """Each node's highest gain among the allowed cuts: the first line and position of equals."""
        n_rows, sizes = self.keys.shape[1], self.sizes
        with np.errstate(invalid="ignore"):
            gains *= allowed
        top = np.fmax.reduceat(np.fmax.reduce(gains), starts_of(sizes))
        tied = (allowed & (gains >= (top - tolerance[self.nodes]).repeat(sizes))).ravel().nonzero()[0]
        best = np.full(len(sizes), self.keys.size)
        np.minimum.at(best, np.arange(len(sizes)).repeat(sizes)[tied % n_rows], tied)
        found = (best < self.keys.size).nonzero()[0]
        best = best[found]
        low, high = self.keys.take([best, best + 1]).astype(np.intp) & self.code_mask
        feature, unseen = self.features[best // n_rows, found], np.full(len(found), UNSEEN)
        return Splits.at(self.nodes[found], feature, top[found], low=low, high=high, missing=unseen)
