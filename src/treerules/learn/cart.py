"""CART's split selection: the two-way split of highest gain, with the missing route learned."""

from typing import ClassVar

import numpy as np
from attrs import frozen

from treerules.arrays import Array, first_best
from treerules.learn.criteria import Scatter
from treerules.learn.splits.coding import MISSING
from treerules.learn.splits.histogram import Histogram
from treerules.learn.splits.leaf_size import LeafSize, admissible_gains
from treerules.learn.splits.proposals import UNSEEN, Selector, Splits
from treerules.learn.splits.subsets import best_subsets


@frozen(eq=False)
class CartSelector(Selector):
    min_leaf: LeafSize

    screens: ClassVar[bool] = True

    def cuts(self, histogram: Histogram, tolerance: Array) -> Splits:
        # The missing cell comes first, so the running sums have the missing rows on the left.
        left, whole = histogram.running(), histogram.spread(histogram.whole)
        gains = missing_left = admissible_gains(self.criterion, left, whole, self.min_leaf)
        has_missing = histogram.has_missing
        if has_missing.any():
            left -= histogram.spread(histogram.missing)
            gains = np.maximum(gains, admissible_gains(self.criterion, left, whole, self.min_leaf))
            gains[histogram.starts[has_missing]] = -np.inf  # the last cell makes that split, mirrored
        top, best = first_best(gains, histogram.starts, histogram.sizes, tolerance)
        is_last = best == histogram.starts + histogram.sizes - 1
        return Splits.of(
            histogram,
            top,
            low=histogram.code[best],
            high=np.where(is_last, MISSING, histogram.code.take(best + 1, mode="clip")),
            missing=np.where(has_missing, missing_left[best] < top - tolerance, UNSEEN),
        )

    def groups(self, histogram: Histogram, tolerance: Array) -> Splits:
        gain, goes_right = best_subsets(histogram, self.criterion, self.min_leaf, tolerance)
        return Splits.of(
            histogram,
            gain,
            missing=np.where(histogram.has_missing, 0, UNSEEN),
            n_listed=histogram.sizes,
            listed=histogram.code,
            goes_right=goes_right,
        )

    def ceilings(self, histogram: Histogram, scatter: Scatter | None) -> Array:
        before, whole = histogram.running() - histogram.sums, histogram.spread(histogram.whole)
        ceilings = self.criterion.ceilings(before, histogram.sums, whole, scatter)
        if histogram.has_missing.any():
            before -= histogram.spread(histogram.missing)
            ceilings = np.maximum(ceilings, self.criterion.ceilings(before, histogram.sums, whole, scatter))
            ceilings[histogram.starts[histogram.has_missing]] = -np.inf
        return ceilings
