"""The split selection of ID3 and C4.5: a branch per level, and gains among the rows that have a value."""

from typing import ClassVar

import numpy as np
from attrs import evolve, frozen

from treerules.arrays import Array, changes, first_best, sizes_of
from treerules.learn.splits.coding import MISSING, Coding
from treerules.learn.splits.histogram import Histogram
from treerules.learn.splits.proposals import EVERY_BRANCH, Selector, Splits
from treerules.model.impurity import TOLERANCE, class_impurity
from treerules.model.scalars import Cut

# Weka's allowances, which decide near ties and so are part of giving its tree.
SLACK = 1e-6
_GAIN_SLACK = 1e-3
_SMALLEST_GAP = 1e-5
_LARGEST_MINIMUM = 25


def _bits(weight: Array, whole: Array) -> Array:
    """One branch's part of the split information."""
    share = weight / whole
    return np.asarray(0.0 - share * np.log2(np.where(share > 0, share, 1)))


@frozen(eq=False)
class _MultiwaySelector(Selector):
    multiway: ClassVar[bool] = True

    def propose(self, histogram: Histogram, tolerance: Array) -> Splits:
        """Hands on the rows that have a value, with the weight of the others."""
        has_values = histogram.sizes > histogram.has_missing
        if not has_values.any():
            return Splits.join([])
        known = histogram.cells(histogram.code != MISSING)
        search = self._cuts if self.cut_features[known.feature[0]] else self._levels
        return search(known, histogram.missing[0][has_values], tolerance[known.node])

    def _cuts(self, known: Histogram, unknown: Array, tolerance: Array) -> Splits:
        raise NotImplementedError

    def _levels(self, known: Histogram, unknown: Array, tolerance: Array) -> Splits:
        """Gain and split information with a branch for each level."""

        def cost(sums: Array) -> Array:
            return np.asarray(sums[0] * class_impurity(self.criterion.parts(sums).T, "entropy"))

        gain = np.maximum(cost(known.whole) - np.add.reduceat(cost(known.sums), known.starts), 0)
        weight = known.whole[0] + unknown
        balance = np.add.reduceat(_bits(known.sums[0], known.spread(weight)), known.starts)
        return Splits.of(
            known, np.where(known.sizes > 1, gain, -np.inf), balance=balance + _bits(unknown, weight)
        )

    def _cut_at(self, known: Histogram, unknown: Array, cells: Array, left: Array, gain: Array) -> Splits:
        weight = known.whole[0] + unknown
        return Splits.of(
            known,
            gain,
            balance=_bits(left, weight) + _bits(known.whole[0] - left, weight) + _bits(unknown, weight),
            low=known.code[cells],
            high=known.code.take(cells + 1, mode="clip"),
        )


@frozen(eq=False)
class Id3Selector(_MultiwaySelector):
    """The highest information gain. Rows without a value follow the heaviest branch."""

    def _cuts(self, known: Histogram, unknown: Array, tolerance: Array) -> Splits:
        left = known.running()
        gains = self.criterion.gains(left, known.spread(known.whole))
        gains[known.starts + known.sizes - 1] = -np.inf
        top, best = first_best(gains, known.starts, known.sizes, tolerance)
        weight = left[0][best]
        right_is_heavier = weight < (known.whole[0] - weight) * (1 - TOLERANCE)
        return evolve(
            self._cut_at(known, unknown, best, weight, top), missing=right_is_heavier.astype(np.intp)
        )

    def _levels(self, known: Histogram, unknown: Array, tolerance: Array) -> Splits:
        slack = np.maximum.reduceat(known.sums[0], known.starts) * TOLERANCE
        _, heaviest = first_best(known.sums[0], known.starts, known.sizes, slack)
        return evolve(super()._levels(known, unknown, tolerance), missing=known.code[heaviest] - 1)


@frozen(eq=False)
class C45Selector(_MultiwaySelector):
    """The highest gain ratio among features of at least average gain. Its gains are per unit of weight."""

    min_leaf: int
    n_rows: int

    def propose(self, histogram: Histogram, tolerance: Array) -> Splits:
        splits = super().propose(histogram, tolerance)
        return evolve(splits, missing=np.full(len(splits), EVERY_BRANCH))

    def _levels(self, known: Histogram, unknown: Array, tolerance: Array) -> Splits:
        splits = super()._levels(known, unknown, tolerance)
        full = np.add.reduceat(known.sums[0] > self.min_leaf - SLACK, known.starts, dtype=np.intp)
        return evolve(splits, gain=np.where(full >= 2, splits.gain / (known.whole[0] + unknown), -np.inf))

    def _cuts(self, known: Histogram, unknown: Array, tolerance: Array) -> Splits:
        left, whole = known.running(), known.spread(known.whole)
        weight = known.whole[0] + unknown
        least = 0.1 * known.whole[0] / self.criterion.n_classes
        least = np.where(least < self.min_leaf + SLACK, self.min_leaf, np.minimum(least, _LARGEST_MINIMUM))
        allowed = np.minimum(left[0], whole[0] - left[0]) > known.spread(least) - SLACK
        allowed &= known.spread(self.criterion.rows(known.whole) > 2 * least - SLACK) & self._gaps(known)
        gains = np.where(allowed, self.criterion.gains(left, whole) / known.spread(weight), -np.inf)
        best = _clear_best(gains, known.starts, known.sizes)
        n_cuts = np.add.reduceat(allowed, known.starts, dtype=np.intp)
        gain = gains[best] - np.log2(np.maximum(n_cuts, 1)) / weight  # the cost of describing the cut
        return self._cut_at(known, unknown, best, left[0][best], gain)

    def _gaps(self, known: Histogram) -> Array:
        """Whether each cell's value is far enough from the next one's."""
        apart = np.ones(len(known.code), bool)
        features = known.spread(known.feature)
        for feature in set(known.feature.tolist()):
            if self.codings[feature].feature.kind == "numeric":
                cells = (features == feature).nonzero()[0]
                values = self.codings[feature].top(known.code[cells])
                apart[cells[:-1]] = values[:-1] + _SMALLEST_GAP < values[1:]
        return apart

    def candidates(self, proposals: Splits) -> Splits:
        """The proposals by node and feature, without the cuts that cost more to describe than they gain."""
        real = proposals.take(proposals.in_order())
        return real.take((~self.cut_features[real.feature] | (real.gain >= SLACK)).nonzero()[0])

    def passes_guard(self, proposals: Splits) -> Array:
        """Whether each of the candidates has at least its node's average gain."""
        is_many_valued = ~self.cut_features & (self.highest_codes > 0.3 * self.n_rows - SLACK)
        averaged = (~is_many_valued | is_many_valued.all())[proposals.feature]
        count = np.bincount(proposals.node, averaged)[proposals.node]
        total = np.bincount(proposals.node, proposals.gain * averaged)[proposals.node]
        return np.asarray((count > 0) & (proposals.gain >= total / np.maximum(count, 1) - _GAIN_SLACK))

    def choose(self, proposals: Splits, tolerance: Array) -> Splits:
        real = self.candidates(proposals)
        if not len(real):
            return real
        ratios = np.where(self.passes_guard(real), _gain_ratios(real), 0)
        starts = changes(real.node).nonzero()[0]
        best = _clear_best(ratios, starts, sizes_of(starts, len(real)))
        return real.take(best[ratios[best] > SLACK])

    def thresholds(self, coding: Coding, low: Array, high: Array) -> list[Cut]:
        """The largest value in the whole table that does not exceed the midpoint by the slack."""
        values = coding.top(np.arange(1, coding.size + 1))
        below, above = values[low - 1], values[high - 1]

        def largest_up_to(limits: Array) -> Array:
            return np.asarray(np.clip(values.searchsorted(limits, "right"), low, high - 1) - 1)

        if coding.feature.kind == "numeric":
            with np.errstate(invalid="ignore", over="ignore"):
                largest = largest_up_to(below / 2 + above / 2 + SLACK)
                # Two values within the slack are equal, and the lower one wins.
                largest -= (largest >= low) & (values[largest] - values[largest - 1] <= SLACK)
            snapped = (values[largest] + 0.0).tolist()  # no threshold is -0.0
        else:
            snapped = values[largest_up_to(below + (above - below) // 2)].tolist()
        midpoints = super().thresholds(coding, low, high)
        return [cut if value == -np.inf else value for value, cut in zip(snapped, midpoints)]


def _gain_ratios(splits: Splits) -> Array:
    return np.asarray(splits.gain / np.where(splits.balance > 0, splits.balance, np.inf))


def _clear_best(scores: Array, starts: Array, sizes: Array) -> Array:
    """For each run, the last score that beat the best before it by more than the slack."""
    _, best = first_best(scores, starts, sizes, np.full(len(starts), SLACK))
    close = (scores >= (scores[best] - SLACK).repeat(sizes)) & (np.arange(len(scores)) < best.repeat(sizes))
    for run in np.logical_or.reduceat(close, starts).nonzero()[0]:  # rare: a chain of near ties
        best[run] = starts[run]
        for position in range(starts[run], starts[run] + sizes[run]):
            if scores[position] > scores[best[run]] + SLACK:
                best[run] = position
    return best
