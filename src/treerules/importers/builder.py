"""Builds a tree on the raw features from a source's node arrays."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from treerules.arrays import Array
from treerules.importers.thresholds import Comparison, Probe, sides, thresholds
from treerules.model.nodes import FlatNode, Groups, Leaf, Node, Test, assemble
from treerules.model.schema import Feature


def build(arrays: Any, probe: Probe, features: Sequence[Feature], leaves: Sequence[Leaf]) -> Node:
    children = list(zip(arrays.children_left.tolist(), arrays.children_right.tolist()))
    records = zip(arrays.feature.tolist(), arrays.threshold.tolist(), map(bool, arrays.missing_go_to_left))
    comparisons = {node: Comparison(*record) for node, record in enumerate(records) if children[node][0] >= 0}
    categorical = {feature.name: feature for feature in features if feature.has_levels}
    distinct = dict.fromkeys(comparisons.values())
    cuts = thresholds(probe, [each for each in distinct if probe.name_of(each) not in categorical])
    lefts = sides(probe, [each for each in distinct if each not in cuts], categorical)

    flat: list[FlatNode] = []
    # With each node go the cases of each categorical feature that can reach it.
    stack: list[tuple[int, Mapping[str, Array]]] = [(0, {})]
    while stack:
        node, reaching = stack.pop()
        if node not in comparisons:
            flat.append(leaves[node])
            continue
        comparison, (left, right) = comparisons[node], children[node]
        test: Test
        if comparison in cuts:
            test, swapped = cuts[comparison]
            stack += [(child, reaching) for child in ((left, right) if swapped else (right, left))]
        else:
            name, goes_left = probe.name_of(comparison), lefts[comparison]
            cases = reaching.get(name, np.ones_like(goes_left))
            test = _groups(categorical[name], goes_left, cases)
            stack.append((right, {**reaching, name: cases & ~goes_left}))
            stack.append((left, {**reaching, name: cases & goes_left}))
        flat.append((test, leaves[node].stats))
    return assemble(flat)


def _groups(feature: Feature, goes_left: Array, reaching: Array) -> Groups:
    """Lists only the cases that reach the node and part from the unseen category, which comes last."""
    parting = np.flatnonzero(reaching & (goes_left != goes_left[-1])).tolist()
    listed = [feature.levels[case] if case < len(feature.levels) else None for case in parting]
    return Groups(feature.name, ((), listed), 0) if goes_left[-1] else Groups(feature.name, (listed, ()), 1)
