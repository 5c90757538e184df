"""How small CART's leaves may be."""

import numpy as np
from attrs import frozen

from treerules.arrays import Array
from treerules.learn.splits.objective import Objective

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
            allowed &= self.allows_weight(left[0], whole[0])
        if self.needs_events:
            allowed &= self.allows_events(left[1], whole[1])
        return allowed


ANY_SIZE = LeafSize()


def admissible_gains(objective: Objective, left: Array, whole: Array, min_leaf: LeafSize) -> Array:
    """The gain of each split, or -inf where a side is too small."""
    gains = objective.gains(left, whole)
    gains.put(np.flatnonzero(~min_leaf.allows(objective, left, whole)), -np.inf)
    return gains
