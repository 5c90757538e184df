"""Statistics of several nodes' rows taken together."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from treerules.model.criteria import poisson_deviance
from treerules.model.nodes import FlatNode, Leaf, Node, assemble, flatten
from treerules.model.stats import ClassStats, RateStats, Stats, ValueStats


def pooled(parts: Sequence[Stats | None]) -> Stats | None:
    """None if any part is unknown."""
    filled: list[Any] = []
    for part in parts:
        if part is None:
            return None
        if isinstance(part, ClassStats) or part.weight:
            filled.append(part)
    if not filled:
        return parts[0]
    if isinstance(first := filled[0], ClassStats):
        return ClassStats(map(math.fsum, zip(*(part.weights for part in filled))))
    weight = math.fsum([part.weight for part in filled])
    origin = first.mean  # measured from here, the mean of equal means is exact
    mean = origin + math.fsum([part.weight / weight * (part.mean - origin) for part in filled])
    errors = [part.squared_error + part.weight * (part.mean - mean) ** 2 for part in filled]
    if not isinstance(first, RateStats) or not all(isinstance(part, RateStats) for part in filled):
        return ValueStats(weight, mean, math.fsum(errors))
    between = poisson_deviance(np.array([part.mean for part in filled]), np.array(mean)).tolist()
    deviances = (part.deviance + part.weight * apart for part, apart in zip(filled, between))
    return RateStats(weight, mean, math.fsum(errors), math.fsum(deviances))


def summed_up(root: Node) -> Node:
    """The same nodes, with each split's statistics made from its children's, where all have some."""
    return assemble(with_sums(flatten(root)))


def with_sums(nodes: Sequence[FlatNode]) -> list[FlatNode]:
    """`summed_up`, for nodes in preorder."""
    flat: list[FlatNode] = []
    waiting: list[Stats | None] = []
    for node in reversed(nodes):
        if isinstance(node, Leaf):
            waiting.append(node.stats)
            flat.append(node)
        else:
            test, own = node
            first = len(waiting) - test.n_branches
            waiting[first:] = [pooled(waiting[first:][::-1]) or own]
            flat.append((test, waiting[-1]))
    return flat[::-1]
