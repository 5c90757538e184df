"""Splits of many nodes at once, in terms of codes."""

import operator
from collections.abc import Sequence

import numpy as np
from attrs import evolve, fields_dict, frozen

from treerules.arrays import Array, ranges, starts_of
from treerules.learn.splits.histogram import Histogram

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
    split_information: Array  # in bits, where the selector needs it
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
        unused = dict.fromkeys(("split_information", "low", "high", "missing", "n_listed"), zeros)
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
