"""The targets and weights of a level's rows, and how they add up."""

import numpy as np
from attrs import frozen

from treerules.arrays import Array, starts_of
from treerules.learn.splits.objective import Objective


def node_stats(objective: Objective, outcomes: Array, weights: Array | None, sizes: Array) -> Array:
    """A row per node: its weight per class, or the fields of its statistics. Rows come by node."""
    if not objective.is_regression:
        cells = len(sizes) * objective.n_classes
        keys = np.arange(0, cells, objective.n_classes).repeat(sizes)
        keys += outcomes
        return np.bincount(keys, weights, cells).reshape(len(sizes), -1).astype(np.float64)
    starts = starts_of(sizes)

    def total(amounts: Array) -> Array:
        return np.add.reduceat(amounts if weights is None else amounts * weights, starts)

    weight = sizes if weights is None else np.add.reduceat(weights, starts)
    # Measured from one of the node's own values, the mean of equal values is exact.
    mean = outcomes[starts] + total(outcomes - outcomes[starts].repeat(sizes)) / weight
    means, criterion = mean.repeat(sizes), objective.criterion
    deviance = (
        [total(criterion.deviance(outcomes, means))] if criterion.counts_events and criterion.deviance else []
    )
    return np.column_stack([weight, mean, total((outcomes - means) ** 2), *deviance])


@frozen(eq=False)
class Outcomes:
    """What each row adds to the sums that `objective` describes."""

    objective: Objective
    values: Array  # the class, or the weight times the target less its centre
    weights: Array | None  # after class_weight

    @classmethod
    def of(
        cls, objective: Objective, outcomes: Array, weights: Array | None, stats: Array, sizes: Array
    ) -> "Outcomes":
        if objective.is_regression:
            deviations = (
                outcomes if objective.criterion.counts_events else outcomes - stats[:, 1].repeat(sizes)
            )
            return cls(objective, deviations if weights is None else deviations * weights, weights)
        if objective.class_weight is not None:
            factors = np.array(objective.class_weight).take(outcomes)
            weights = factors if weights is None else factors * weights
        return cls(objective, outcomes, weights)

    @property
    def are_counts(self) -> bool:
        """Whether all sums are whole numbers, which subtract without losing digits."""
        return not self.objective.is_regression and self.weights is None

    @property
    def n_sums(self) -> int:
        return 1 + self.objective.n_parts + (self.weights is not None)

    def take(self, positions: Array | slice) -> "Outcomes":
        weights = None if self.weights is None else self.weights[positions]
        return Outcomes(self.objective, self.values[positions], weights)

    def flat(self) -> "Outcomes":
        weights = None if self.weights is None else self.weights.ravel()
        return Outcomes(self.objective, self.values.ravel(), weights)

    def farthest(self, starts: Array) -> Array:
        """The largest deviation in each of the nodes that begin at `starts`."""
        deviations = self.values if self.weights is None else self.values / self.weights
        return np.maximum.reduceat(np.abs(deviations), starts)

    def parts(self) -> Array:
        """What each row adds to each of the criterion's parts, which run along a new first axis."""
        n_classes, n_parts = self.objective.n_classes, self.objective.n_parts
        if self.objective.is_regression:
            return self.values[None]
        is_class = np.equal.outer(np.arange(n_classes - n_parts, n_classes, dtype=np.uint8), self.values)
        return is_class.astype(np.int32) if self.weights is None else is_class * self.weights

    def keys(self, cells: Array, n_cells: int) -> Array:
        """What `add_up` counts: a row's cell, in its class's own range."""
        if self.objective.is_regression:
            return cells
        keys: Array = np.multiply(self.values, n_cells, dtype=np.intp)
        keys += cells
        return keys

    def add_up(self, keys: Array, n_cells: int) -> Array:
        """Sums by cells. `keys` may run through the rows several times."""
        n_classes, n_parts = self.objective.n_classes, self.objective.n_parts
        sums = np.empty((self.n_sums, n_cells))
        rows = np.bincount(keys, None, n_classes * n_cells).reshape(n_classes, -1)
        weights = rows if self.weights is None else total(keys, self.weights, rows.size).reshape(rows.shape)
        sums[0] = weights.sum(0)
        sums[1 : 1 + n_parts] = (
            total(keys, self.values, n_cells) if self.objective.is_regression else weights[-n_parts:]
        )
        if self.weights is not None:
            sums[-1] = rows.sum(0)
        return sums


def total(keys: Array, amounts: Array, n_cells: int) -> Array:
    if len(keys) > len(amounts):
        amounts = np.tile(amounts, len(keys) // len(amounts))
    return np.bincount(keys, amounts, n_cells)
