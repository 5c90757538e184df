"""A criterion applied to one target: how rows add up, and what a split of them gains.

A set of rows is a column of sums: its weight, then its parts, then its row count if that differs from its
weight. A part is one class's weight or, in regression, the weighted sum of the targets less a centre.
"""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
from attrs import frozen

from treerules.arrays import Array
from treerules.model.criteria import Criterion

WEIGHT = 0
"""The place of the weight among the sums."""


@frozen(eq=False)
class Scatter:
    """What bounds the targets in each cell of a regression histogram, measured from their centre."""

    magnitudes: Array  # the weighted sum of their absolute values
    farthest: Array  # the largest in the cell's node


@frozen
class Objective:
    criterion: Criterion
    n_classes: int = 1  # regression adds up its rows as one class
    class_weight: tuple[float, ...] | None = None

    @property
    def is_regression(self) -> bool:
        return self.criterion.task == "regression"

    @functools.cached_property
    def n_parts(self) -> int:
        return 1 if self.n_classes == 2 and self.criterion.has_twin_terms else self.n_classes

    def parts(self, sums: Array) -> Array:
        return sums[1 : 1 + self.n_parts]

    def rows(self, sums: Array) -> Array:
        return np.asarray(sums[-1] if len(sums) > 1 + self.n_parts else sums[0])

    def weigh(self, stats: Array) -> tuple[Array, Array]:
        """Each node's weight and cost, after `class_weight`."""
        stats = stats if self.class_weight is None else stats * self.class_weight
        weight = stats[:, 0] if self.is_regression else stats.sum(1)
        return weight, weight * self.criterion.impurity(stats)

    def chance(self, stats: Array, sizes: Array) -> Array:
        """What one degree of freedom gains by chance in each node: its dispersion times a row's weight.

        Under class weights f, that weight counts as sum(f^2) / sum(f) over the rows.
        """
        if self.class_weight is None:
            weight = stats[:, 0] if self.is_regression else stats.sum(1)
        else:
            plain, stats = stats.sum(1), stats * self.class_weight
            weight = plain * ((stats @ self.class_weight) / np.maximum(stats.sum(1), 1e-300))
        return np.asarray(self.criterion.dispersion(stats) * weight / np.maximum(sizes, 1))

    def gains(self, left: Array, whole: Array) -> Array:
        """The gain of parting `left` from the rest of `whole`. It means nothing if a side is empty."""
        return self.gains_of(self.parts(left), left[0], whole)

    def gains_of(self, parts: Array, weight: Array, whole: Array) -> Array:
        """The same for a left side given in pieces, so that many features can share one `weight`."""
        terms = self._terms(parts, weight, whole)
        return np.asarray(terms[0] if len(terms) == 1 else terms.sum(0))

    def ceilings(self, before: Array, cell: Array, whole: Array, scatter: Scatter | None) -> Array:
        """The most that a split can gain whose left side is `before` plus any of the rows in `cell`.

        Each term of a gain is convex in its part and the weight, so it peaks at a corner of their range.
        """
        peaks = np.zeros_like(self.parts(cell))
        for part, weight in _corners(self.parts(cell), cell[0], scatter):
            terms = self._terms(self.parts(before) + part, before[0] + weight, whole)
            terms[terms == np.inf] = 0  # an empty side, and rounding
            np.fmax(peaks, terms, out=peaks)
        return np.asarray(peaks.sum(0))

    def _terms(self, parts: Array, weight: Array, whole: Array) -> Array:
        with np.errstate(all="ignore"):
            terms = self.criterion.gain_terms(parts, weight, self.parts(whole), whole[0])
            return terms if self.n_parts == self.n_classes else np.add(terms, terms, out=terms)


def _corners(part: Array, weight: Array, scatter: Scatter | None) -> Iterator[tuple[Any, Any]]:
    yield from ((0, 0), (part, weight))
    if scatter is None:  # the class alone, or the others alone
        yield from ((part, part), (0, weight - part))
        return
    # All targets of one sign, with the least weight that could carry them; or the rest of the cell.
    for extreme in ((part - scatter.magnitudes) / 2, (part + scatter.magnitudes) / 2):
        least = np.abs(extreme) / scatter.farthest
        yield from ((extreme, least), (part - extreme, weight - least))
