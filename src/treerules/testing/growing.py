"""Random trees, as a list of steps that each split one leaf. Without any step the rest still make a tree."""

import math
from collections.abc import Sequence
from typing import Any

from hypothesis import strategies as st

from treerules.model.nodes import FlatNode, Groups, Leaf, Node, Test, Threshold, assemble
from treerules.model.schema import Feature, Target
from treerules.model.stats import ClassStats, ValueStats
from treerules.regions.boxes import Box, is_reachable, narrowed
from treerules.regions.conditions import branch_conditions
from treerules.testing.ingredients import AMOUNTS, Pools

Growth = tuple[int, Test, Sequence[Leaf]]
"""Which leaf to split, by what test, into which leaves."""

_MOST_BRANCHES = 4
_WEIGHTS = st.sampled_from((1.0, 0.0, 2.0, 3.0, 0.0, 7.0, 0.5, 0.1, 1000.0))


def leaves_for(target: Target, *, stats: bool, probabilities: bool) -> st.SearchStrategy[Leaf]:
    if not target.classes:
        return st.builds(_measured_leaf, AMOUNTS, _WEIGHTS, _WEIGHTS) if stats else AMOUNTS.map(Leaf)
    weights = st.tuples(*[_WEIGHTS] * len(target.classes))
    counts = weights.map(ClassStats) if stats else st.none()
    return st.builds(
        Leaf, st.sampled_from(target.classes), counts, weights.map(_shares) if probabilities else st.none()
    )


def _shares(weights: Sequence[float]) -> list[float] | None:
    """Without any weight, a leaf states nothing; so a tree can have leaves of both kinds."""
    return [weight / sum(weights) for weight in weights] if any(weights) else None


def _measured_leaf(mean: float, weight: float, variance: float) -> Leaf:
    return Leaf(mean, ValueStats(weight, mean, weight * variance))


@st.composite
def steps_for(
    draw: st.DrawFn, features: Sequence[Feature], pools: Pools, leaves: st.SearchStrategy[Leaf]
) -> Growth:
    feature = draw(st.sampled_from(features))
    test: Test
    if feature.has_levels:
        test = _groups(draw, feature)
    elif draw(st.integers(0, 7)) == 7:
        test = Threshold(feature.name, math.inf, 1)
    else:
        test = Threshold(feature.name, draw(pools.values(feature)), draw(st.integers(0, 1)))
    return draw(st.integers(0, 255)), test, [draw(leaves) for _ in range(test.n_branches)]


def _groups(draw: st.DrawFn, feature: Feature) -> Groups:
    values = draw(st.permutations([*feature.levels, None]))
    count = draw(st.integers(2, max(2, min(_MOST_BRANCHES, len(values)))))
    groups: list[list[Any]] = [[] for _ in range(count + 1)]  # the last holds what the test leaves unlisted
    for position, value in enumerate(values):
        groups[position if position < count else draw(st.integers(0, count))].append(value)
    default = draw(st.integers(0, count - 1))
    if draw(st.integers(0, 3)) == 3:
        groups[default].clear()
    return Groups(feature.name, groups[:count], default)


def grown(first: Leaf, steps: Sequence[Growth], max_leaves: int, *, unreachable: bool) -> Node:
    """Takes each step at the first leaf, from the one it names, where it is allowed."""
    flat: list[tuple[FlatNode, Box]] = [(first, {})]
    for choice, test, children in steps:
        tips = [position for position, (node, _) in enumerate(flat) if isinstance(node, Leaf)]
        if len(tips) - 1 + len(children) > max_leaves:
            continue
        for tip in tips[choice % len(tips) :] + tips[: choice % len(tips)]:
            boxes = [narrowed(flat[tip][1], condition) for condition in branch_conditions(test)]
            if unreachable or all(map(is_reachable, boxes)):
                flat[tip : tip + 1] = [((test, None), {}), *zip(children, boxes)]
                break
    return assemble([node for node, _ in flat])
