"""The splits that CART may take: both sides are large enough, and in the order of any constraint."""

import numpy as np
from attrs import frozen

from treerules.arrays import Array
from treerules.learn.splits.objective import WEIGHT, Objective
from treerules.model.impurity import TOLERANCE

_NO_EVENTS = 1e-12  # of a node's, which is what rounding can leave


@frozen
class LeafSize:
    rows: int = 1
    weight: float = 0.0  # after class_weight; a leaf must hold more than this
    needs_events: bool = False  # a rate of 0 would make any later event infinitely unlikely

    def allows_rows(self, left: Array, whole: Array) -> Array:
        return np.asarray((left >= self.rows) & (left <= whole - self.rows))

    def allows_weight(self, left: Array, whole: Array) -> Array:
        return np.asarray((left > self.weight) & (left < whole - self.weight))

    def allows_events(self, left: Array, whole: Array) -> Array:
        return np.asarray(np.minimum(left, whole - left) > whole * _NO_EVENTS)

    def allows(self, objective: Objective, left: Array, whole: Array) -> Array:
        """Whether both `left` and the rest of `whole` are large enough."""
        allowed = self.allows_rows(objective.rows(left), objective.rows(whole))
        if self.weight or len(left) > 1 + objective.n_parts:
            allowed &= self.allows_weight(left[WEIGHT], whole[WEIGHT])
        if self.needs_events:
            allowed &= self.allows_events(left[1], whole[1])
        return allowed


ANY_SIZE = LeafSize()


def admissible_gains(objective: Objective, left: Array, whole: Array, min_leaf: LeafSize) -> Array:
    """The gain of each split, or -inf where a side is too small."""
    gains = objective.gains(left, whole)
    gains.put(np.flatnonzero(~min_leaf.allows(objective, left, whole)), -np.inf)
    return gains


def goes_against(directions: Array, parts: Array, weight: Array, whole: Array) -> Array:
    """Whether the left side's mean, S_left / W_left, is beyond the node's in the wrong direction."""
    own, expected = parts[-1], whole[len(parts)] * (weight / whole[WEIGHT])
    return np.asarray(directions * (own - expected) > TOLERANCE * np.abs(expected))


@frozen(eq=False)
class Search:
    """What CART's search of a node looks for, and what it must respect."""

    objective: Objective
    min_leaf: LeafSize = ANY_SIZE
    level_prices: Array | None = None  # by feature
    directions: Array | None = None  # by feature: 1 or -1 if the right side's mean must be higher or lower
