"""Every cut of some small nodes, read straight off their sorted rows.

Without missing values, every feature has the same number of rows left of the same position. So a block of
features needs no histogram, and shares all of a gain but one running sum.
"""

import numpy as np
from attrs import frozen

from treerules.arrays import Array, starts_of
from treerules.learn.splits.admissible import Search, goes_against
from treerules.learn.splits.objective import WEIGHT
from treerules.learn.splits.proposals import UNSEEN, Splits
from treerules.learn.splits.selector import Nodes


@frozen(eq=False)
class SortedRows:
    """A line for each feature, and a position for each row. A position's cut has that row on its left."""

    nodes: Array
    sizes: Array
    features: Array  # lines by nodes
    codes: Array  # lines by positions
    is_cut: Array  # whether the next row has another code
    n_left: Array
    weight: Array  # of the left side
    parts: Array
    whole: Array  # the sums of each position's node

    def best(self, gains: Array, allowed: Array, tolerance: Array) -> Splits:
        """Each node's highest gain among the allowed cuts: the first line and position of equals."""
        (n_lines, n_rows), sizes, starts = self.codes.shape, self.sizes, starts_of(self.sizes)
        with np.errstate(invalid="ignore"):
            gains *= allowed
        top = np.fmax.reduceat(np.fmax.reduce(gains), starts)
        tied = gains >= (top - tolerance[self.nodes]).repeat(sizes)
        tied &= allowed
        # Lines count down, so that the highest number at a position is its first tied line, and 0 is none.
        countdown = np.arange(n_lines, 0, -1, dtype=np.min_scalar_type(n_lines))[:, None]
        first_lines = n_lines - (tied * countdown).max(0).astype(np.intp)
        best = np.minimum.reduceat(first_lines * n_rows + np.arange(n_rows), starts)
        found = (best < self.codes.size).nonzero()[0]
        best = best[found]
        low, high = self.codes.take([best, best + 1]).astype(np.intp)
        feature, unseen = self.features[best // n_rows, found], np.full(len(found), UNSEEN)
        return Splits.at(self.nodes[found], feature, top[found], low=low, high=high, missing=unseen)


def scanned_cuts(rows: SortedRows, nodes: Nodes, search: Search) -> Splits:
    """What `cart.best_cuts` would choose among these features."""
    objective, min_leaf = search.objective, search.min_leaf
    allowed = rows.is_cut & min_leaf.allows_rows(rows.n_left, objective.rows(rows.whole))
    allowed &= min_leaf.allows_weight(rows.weight, rows.whole[WEIGHT])
    if min_leaf.needs_events:
        allowed &= min_leaf.allows_events(rows.parts[0], rows.whole[1])
    if search.directions is not None:
        directions = search.directions[rows.features].repeat(rows.sizes, axis=1)
        allowed &= ~goes_against(directions, rows.parts, rows.weight, rows.whole)
    return rows.best(objective.gains_of(rows.parts, rows.weight, rows.whole), allowed, nodes.tolerance)
