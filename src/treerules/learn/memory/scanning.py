"""CART's best cut in small nodes, read straight off their sorted rows.

Without missing values, every feature has the same number of rows left of the same position. So a block of
features needs no histogram, and shares all of a gain but one running sum.
"""

import numpy as np

from treerules.arrays import Array, accumulate, starts_of
from treerules.learn.cart import CartSelector
from treerules.learn.memory.counting import NodeRows, gather
from treerules.learn.memory.sorting import sort_in_nodes
from treerules.learn.splits.proposals import UNSEEN, Splits


def scanned_cuts(source: NodeRows, features: Array, selector: CartSelector, tolerance: Array) -> Splits:
    """Each node's best cut in any of these features, which have no missing value."""
    n_rows, sizes, starts = len(source.rows), source.sizes, starts_of(source.sizes)
    owners = np.arange(len(sizes)).repeat(sizes)
    highest = int(source.table.highest[features].max())
    codes = gather(source.table.codes, features, source.rows)
    keys, outcomes = sort_in_nodes(codes, highest, owners, source.outcomes)

    # The cut at a position has that row, and those before it in its node, on the left.
    totals = source.outcomes.add_up(source.outcomes.keys(owners, len(sizes)), len(sizes))[:, None]
    whole = totals.repeat(sizes, axis=-1)
    weight = n_left = np.arange(1.0, n_rows + 1) - starts.repeat(sizes)
    allowed = np.empty(keys.shape, bool)
    np.not_equal(keys.ravel()[:-1], keys.ravel()[1:], out=allowed.ravel()[:-1])
    allowed &= selector.min_leaf.allows_rows(n_left, selector.criterion.rows(whole))
    parts = accumulate(outcomes.parts(), starts, sizes, selector.criterion.parts(totals))
    if outcomes.weights is not None:
        weight = accumulate(outcomes.weights, starts, sizes, totals[0])
    allowed &= selector.min_leaf.allows_weight(weight, whole[0])
    gains = selector.criterion.gains_of(parts, weight, whole)
    with np.errstate(invalid="ignore"):
        gains *= allowed

    top = np.fmax.reduceat(np.fmax.reduce(gains), starts)
    allowed &= gains >= (top - tolerance[source.nodes]).repeat(sizes)
    tied = allowed.ravel().nonzero()[0]
    best = np.full(len(sizes), keys.size)
    np.minimum.at(best, owners[tied % n_rows], tied)
    found = (best < keys.size).nonzero()[0]
    best = best[found]
    low, high = keys.take([best, best + 1]).astype(np.intp) & (2 ** highest.bit_length() - 1)
    unseen = np.full(len(found), UNSEEN)
    return Splits.at(
        source.nodes[found], features[best // n_rows], top[found], low=low, high=high, missing=unseen
    )
