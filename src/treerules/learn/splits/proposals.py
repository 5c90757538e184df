"""Splits of many nodes at once, in terms of codes, and the base of the rules that select them."""

import functools
import operator
from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from attrs import evolve, fields_dict, frozen

from treerules.arrays import Array, changes, first_best, ranges, sizes_of, starts_of
from treerules.learn.criteria import Criterion, Scatter
from treerules.learn.splits.coding import Coding
from treerules.learn.splits.histogram import Histogram
from treerules.learn.splits.thresholds import midpoints
from treerules.model.scalars import Cut

UNSEEN = -1
"""The branch for missing values where the node has none."""
EVERY_BRANCH = -2
"""The branch for missing values that are shared out by weight."""


@frozen(eq=False)
class Splits:
    """A cut sends codes above `low` right. A subset lists its codes. Else each level has its own branch."""

    node: Array
    feature: Array
    gain: Array
    balance: Array  # split information in bits, where the selector needs it
    low: Array
    high: Array  # the first code right of a cut, or MISSING if only missing values go right
    missing: Array  # the branch of missing values
    n_listed: Array
    listed: Array  # the codes of all subsets, end to end
    goes_right: Array

    @classmethod
    def of(cls, histogram: Histogram, gain: Array, **given: Array) -> "Splits":
        """One split for each segment. A gain of -inf stands for none."""
        return cls.at(histogram.node, histogram.feature, gain, **given)

    @classmethod
    def at(cls, node: Array, feature: Array, gain: Array, **given: Array) -> "Splits":
        zeros = np.zeros(len(gain), np.intp)
        unused = dict.fromkeys(("balance", "low", "high", "missing", "n_listed"), zeros)
        unused |= {"listed": zeros[:0], "goes_right": np.zeros(0, bool)}
        return cls(node, feature, gain, **unused | given)

    @classmethod
    def join(cls, parts: Sequence["Splits"]) -> "Splits":
        if len(parts) == 1:
            return parts[0]
        if not parts:
            return cls(*(np.zeros(0, kind) for kind in [np.intp] * 9 + [bool]))
        return cls(*map(np.concatenate, zip(*map(_arrays_of, parts))))

    def take(self, positions: Array) -> "Splits":
        *per_split, listed, goes_right = _arrays_of(self)
        if len(listed):
            members = ranges(starts_of(self.n_listed)[positions], self.n_listed[positions])
            listed, goes_right = listed[members], goes_right[members]
        return Splits(*[values[positions] for values in per_split], listed, goes_right)  # type: ignore[call-arg]

    def shifted(self, first_node: int) -> "Splits":
        return evolve(self, node=self.node + first_node)

    def in_order(self) -> Array:
        """The positions of the real splits, by node and then by feature."""
        real = (self.gain > -np.inf).nonzero()[0]
        return np.asarray(real[((self.node << 32) + self.feature)[real].argsort()])

    def __len__(self) -> int:
        return len(self.node)


_arrays_of = operator.attrgetter(*fields_dict(Splits))


@frozen(eq=False)
class Selector:
    """A learner's split selection: pure functions of histograms."""

    criterion: Criterion
    codings: tuple[Coding, ...]

    multiway: ClassVar[bool] = False
    """Whether every level of a feature gets a branch."""
    screens: ClassVar[bool] = False
    """Whether `ceilings` works and the top gain always wins, so that hopeless cuts can be skipped."""

    @functools.cached_property
    def cut_features(self) -> Array:
        """Which features are split at a point in their order. A histogram holds only those, or none."""
        grouped = ("categorical", "ordered") if self.multiway else ("categorical",)
        return np.array([coding.feature.kind not in grouped for coding in self.codings])

    @functools.cached_property
    def highest_codes(self) -> Array:
        return np.array([coding.size for coding in self.codings])

    def propose(self, histogram: Histogram, tolerance: Array) -> Splits:
        """Each segment's best split. `tolerance` is per node."""
        cut = self.cut_features[histogram.feature[0]]
        return (self.cuts if cut else self.groups)(histogram, tolerance[histogram.node])

    def cuts(self, histogram: Histogram, tolerance: Array) -> Splits:
        raise NotImplementedError

    def groups(self, histogram: Histogram, tolerance: Array) -> Splits:
        raise NotImplementedError

    def ceilings(self, histogram: Histogram, scatter: Scatter | None) -> Array:
        """For each cell, the most that a cut inside or beside it can gain."""
        raise NotImplementedError

    def choose(self, proposals: Splits, tolerance: Array) -> Splits:
        """Each node's split, in the order of the nodes: the highest gain, and the first feature of equals."""
        order = proposals.in_order()
        nodes = proposals.node[order]
        starts = changes(nodes).nonzero()[0]
        _, best = first_best(
            proposals.gain[order], starts, sizes_of(starts, len(order)), tolerance[nodes[starts]]
        )
        return proposals.take(order[best])

    def thresholds(self, coding: Coding, low: Array, high: Array) -> list[Cut]:
        return midpoints(coding.top(low), coding.bottom(high))

    def n_branches(self, splits: Splits) -> Array:
        by_level = ~self.cut_features[splits.feature] & self.multiway
        return np.where(by_level, self.highest_codes[splits.feature], 2)
