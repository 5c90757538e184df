"""The best way to part a node's categories in two. The left side always holds the first of them."""

import functools
import itertools

import numpy as np
from attrs import evolve

from treerules.arrays import Array, batches, first_best
from treerules.learn.splits.admissible import ANY_SIZE, LeafSize, admissible_gains
from treerules.learn.splits.histogram import Histogram
from treerules.learn.splits.objective import Objective

MOST_FOR_EXHAUSTIVE = 10
MOST_CLASS_ORDERS = 8
_BUDGET = 2**17
_MEAN_BITS = 36  # means that agree this far are equal, whatever order their rows were added in


def best_subsets(
    histogram: Histogram, objective: Objective, min_leaf: LeafSize, tolerance: Array
) -> tuple[Array, Array]:
    """Each segment's best gain, and for each cell whether it goes right."""
    few = histogram.sizes <= MOST_FOR_EXHAUSTIVE
    if objective.n_classes <= 2:  # which regression is too
        # The best subset is a cut in order of mean (Breiman et al. 1984), unless the leaf size forbids it.
        gain, goes_right = _in_order_of_mean(
            histogram, objective.parts(histogram.sums)[-1], objective, ANY_SIZE, tolerance
        )
        if min_leaf == ANY_SIZE:
            return gain, goes_right
        right = np.add.reduceat(histogram.sums * goes_right, histogram.starts, axis=1)
        unsolved = ~min_leaf.allows(objective, right, histogram.whole) & (gain > -np.inf)
    else:
        gain, goes_right = np.full(len(few), -np.inf), np.zeros(len(histogram.code), bool)
        unsolved = histogram.sizes > 1
    for search, chosen in ((_exhaustive, unsolved & few), (_by_class_orders, unsolved & ~few)):
        if chosen.any():
            found = search(histogram.segments(chosen), objective, min_leaf, tolerance[chosen])
            gain[chosen], goes_right[histogram.spread(chosen)] = found
    return gain, goes_right


def _in_order_of_mean(
    histogram: Histogram, part: Array, objective: Objective, min_leaf: LeafSize, tolerance: Array
) -> tuple[Array, Array]:
    """The best cut once each segment's cells are sorted by `part` over weight."""
    starts, sizes, weights = histogram.starts, histogram.sizes, histogram.sums[0]
    means = part / np.where(weights > 0, weights, 1)
    if objective.is_regression:
        means /= histogram.spread(np.maximum.reduceat(np.abs(means), starts) + 1e-300)
    segment = histogram.spread(np.arange(len(starts)))
    keys = (segment << (_MEAN_BITS + 2)) + np.rint(means * 2**_MEAN_BITS).astype(np.int64)
    order = keys.argsort(kind="stable")
    left = evolve(histogram, sums=histogram.sums.take(order, axis=1)).running()
    gains = admissible_gains(objective, left, histogram.spread(histogram.whole), min_leaf)
    top, best = first_best(gains, starts, sizes, tolerance)
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order))
    tied = gains >= histogram.spread(top - tolerance)
    for position in ((np.add.reduceat(tied, starts, dtype=np.intp) > 1) & (top > tolerance)).nonzero()[0]:
        cells = slice(starts[position], starts[position] + sizes[position])
        best[position] = _first_subset(
            rank[cells].tolist(), (tied[cells].nonzero()[0] + cells.start).tolist()
        )
    goes_right = rank > histogram.spread(best)
    goes_right ^= histogram.spread(goes_right[starts])
    # Where nothing gains, all subsets tie, and the first is the first level alone.
    if min_leaf == ANY_SIZE and (futile := (top <= tolerance) & (top > -np.inf)).any():
        goes_right |= histogram.spread(futile)
        goes_right[starts] = False
    return top, goes_right


def _first_subset(ranks: list[int], cuts: list[int]) -> int:
    """Of equally good cuts, the one whose left side sorts first."""
    return min(cuts, key=lambda cut: [i for i, rank in enumerate(ranks) if (rank > cut) == (ranks[0] > cut)])


def _by_class_orders(
    histogram: Histogram, objective: Objective, min_leaf: LeafSize, tolerance: Array
) -> tuple[Array, Array]:
    """A heuristic: sorts the levels by their share of each of the heaviest classes, for the best cut."""
    parts, cells = objective.parts(histogram.sums), np.arange(len(histogram.code))
    shares = (objective.parts(histogram.whole) / histogram.whole[0]).round(9)
    gain, goes_right = np.full(len(tolerance), -np.inf), np.zeros(len(cells), bool)
    for classes in (-shares).argsort(axis=0, kind="stable")[:MOST_CLASS_ORDERS]:
        part = parts[histogram.spread(classes), cells]
        its_gain, its_sides = _in_order_of_mean(histogram, part, objective, min_leaf, tolerance)
        better = its_gain > gain + tolerance
        gain, goes_right = (
            np.where(better, its_gain, gain),
            np.where(histogram.spread(better), its_sides, goes_right),
        )
    return gain, goes_right


@functools.cache
def _left_sides(n_levels: int) -> Array:
    """Levels by subsets: every subset that holds the first level but not all, in sorted order."""
    subsets = sorted(
        (0, *others)
        for size in range(n_levels - 1)
        for others in itertools.combinations(range(1, n_levels), size)
    )
    return np.array([[level in subset for subset in subsets] for level in range(n_levels)], dtype=np.float64)


def _exhaustive(
    histogram: Histogram, objective: Objective, min_leaf: LeafSize, tolerance: Array
) -> tuple[Array, Array]:
    gain, goes_right = np.empty(len(tolerance)), np.empty(len(histogram.code), bool)
    for n_levels in set(histogram.sizes.tolist()):
        sides = _left_sides(n_levels)
        alike = (histogram.sizes == n_levels).nonzero()[0]
        for batch in batches(np.full(len(alike), sides.shape[1] * len(histogram.sums)), _BUDGET):
            segments = alike[batch]
            cells = histogram.starts[segments, None] + np.arange(n_levels)
            left = histogram.sums[:, cells] @ sides
            gains = admissible_gains(objective, left, histogram.whole[:, segments, None], min_leaf)
            gain[segments] = top = gains.max(1)
            best = (gains >= (top - tolerance[segments])[:, None]).argmax(1)
            goes_right[cells] = sides.T[best] == 0
    return gain, goes_right
