"""Which leaves a row passes through as one of its features grows."""

import bisect
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from toolz import unique

from treerules.arrays import Array
from treerules.model.schema import Feature
from treerules.model.tree import Tree, outline
from treerules.regions.boxes import Box, node_boxes
from treerules.regions.conditions import Condition, Levels
from treerules.regions.examples import anything, values_in
from treerules.regions.overlaps import overlaps


def leaf_ends(tree: Tree, feature: Feature) -> tuple[list[list[Any]], list[Box]]:
    """For each leaf, its least and greatest value of the feature if it has any, and its other conditions."""
    boxes = [node_boxes(tree)[position] for position in outline(tree).leaves]
    ranks = {level: rank for rank, level in enumerate(levels_in_order(feature))}
    ends = [_ends(box.get(feature.name) or anything(feature), feature, ranks) for box in boxes]
    return ends, [{name: each for name, each in box.items() if name != feature.name} for box in boxes]


def leaves_above(
    tree: Tree, feature: Feature, ends: Sequence[list[Any]], others: Sequence[Box]
) -> Iterator[tuple[int, Array]]:
    """Each leaf, with those that its rows could reach by a higher value. Both are rule ids less one."""
    scale = levels_in_order(feature) or sorted({value for pair in ends for value in pair})
    ranks = {value: rank for rank, value in enumerate(scale)}
    greatest = np.array([ranks[pair[-1]] if pair else -1 for pair in ends])
    for low, beside in overlaps(others, tree, node_boxes(tree)):
        if ends[low]:
            yield low, beside[(greatest[beside] > ranks[ends[low][0]]) & (beside != low)]


def levels_in_order(feature: Feature) -> list[Any]:
    known: list[Any] = list(feature.levels)
    if feature.kind == "ordered":
        return known
    return [False, True] if feature.value_type == "boolean" else sorted(known)


def _ends(condition: Condition, feature: Feature, ranks: Mapping[Any, int]) -> list[Any]:
    """Neighbours' ranges never interleave, so for numbers and dates one value serves."""
    if isinstance(condition, Levels):
        candidates = ranks if condition.others else sorted(condition.values, key=ranks.__getitem__)
        inside = list(filter(condition.holds, candidates))
        return inside[:1] + inside[-1:]
    if feature.missing_spans:
        inside = sorted(values_around_gaps(condition, feature))
        return inside[:1] + inside[-1:]
    return [] if condition.has_none else [next(values_in(condition, feature))]


def values_around_gaps(condition: Condition, feature: Feature) -> list[Any]:
    """A value that meets the condition on each side of the numbers that count as missing.

    Such a number goes the way of missing values, but keeps its place in the order, so one of them is given
    too.
    """
    gaps = masked_numbers(feature)
    values = (value for value in values_in(condition, feature) if value is not None)
    return [*unique(values, key=lambda value: bisect.bisect(gaps, value)), *gaps * condition.missing]


def masked_numbers(feature: Feature) -> list[float]:
    """One from each range that counts as missing, in order."""
    return sorted(min(max(0.0, low), high) for low, high in feature.missing_spans)
