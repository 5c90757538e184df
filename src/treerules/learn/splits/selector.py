"""A learner's split selection, as a record of pure functions."""

import functools
from collections.abc import Callable, Mapping

import numpy as np
from attrs import field, frozen

from treerules.arrays import Array, changes, first_best, sizes_of
from treerules.learn.splits.admissible import Search
from treerules.learn.splits.coding import Coding
from treerules.learn.splits.histogram import Histogram
from treerules.learn.splits.objective import Objective
from treerules.learn.splits.proposals import Splits
from treerules.learn.splits.thresholds import midway
from treerules.model.scalars import Cut
from treerules.model.schema import Feature


@frozen(eq=False)
class Nodes:
    """What split selection knows of each node of a level, besides its histograms."""

    stats: Array
    sizes: Array
    weight: Array  # after class_weight
    tolerance: Array  # within which gains tie
    features: Array | None = None  # a row of those that it may test, ascending; or None for all


def highest_gain(proposals: Splits, nodes: Nodes) -> Splits:
    """Each node's split, in the order of the nodes: the highest gain, and the first feature of equals."""
    order = proposals.in_order()
    owners = proposals.node[order]
    starts = changes(owners).nonzero()[0]
    sizes, tolerance = sizes_of(starts, len(order)), nodes.tolerance[owners[starts]]
    return proposals.take(order[first_best(proposals.gain[order], starts, sizes, tolerance)[1]])


@frozen(eq=False, kw_only=True)
class Selector:
    objective: Objective
    codings: tuple[Coding, ...]
    multiway: bool = False  # whether every level of a feature gets a branch
    cuts: Callable[[Histogram, Nodes], Splits]  # the best split of each segment of an ordered feature
    groups: Callable[[Histogram, Nodes], Splits]  # and of each segment of categories
    choose: Callable[[Splits, Nodes], Splits] = highest_gain
    thresholds: Callable[[Coding, Array, Array], list[Cut]] = midway
    rare_codes: Mapping[int, Array] = field(factory=dict)  # by feature, those that `groups` keeps together
    search: Search | None = (
        None  # CART's, whose highest gain always wins. That allows the shortcuts in `fast`
    )

    @functools.cached_property
    def features(self) -> tuple[Feature, ...]:
        return tuple(coding.feature for coding in self.codings)

    @functools.cached_property
    def cut_features(self) -> Array:
        """Which features are split at a point in their order. A histogram holds only those, or none."""
        grouped = ("categorical", "ordered") if self.multiway else ("categorical",)
        return np.array([coding.feature.kind not in grouped for coding in self.codings])

    @functools.cached_property
    def highest_codes(self) -> Array:
        return np.array([coding.size for coding in self.codings])

    def propose(self, histogram: Histogram, nodes: Nodes) -> Splits:
        return (self.cuts if self.cut_features[histogram.feature[0]] else self.groups)(histogram, nodes)

    def n_branches(self, splits: Splits) -> Array:
        if not self.multiway:
            return np.full(len(splits), 2)
        return np.where(self.cut_features[splits.feature], 2, self.highest_codes[splits.feature])
