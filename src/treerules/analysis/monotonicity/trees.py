"""In one tree, every pair of leaves that lie side by side along the feature can be compared."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from toolz import concat

from treerules.analysis.monotonicity.question import Question, Violation, levels_in_order
from treerules.arrays import Array
from treerules.model.schema import Feature
from treerules.model.tree import Tree, outline, tested_features
from treerules.regions.boxes import Box, intersection, node_boxes
from treerules.regions.conditions import Condition, Levels
from treerules.regions.examples import anything, example_row, values_in
from treerules.regions.overlaps import overlaps


def tree_violations(tree: Tree, question: Question) -> Iterator[Violation]:
    name = question.feature.name
    answers, scores = question.answers_and_scores(lambda output: output.of_leaves(tree))
    for (low, high), (lower, higher), shared in falls(tree, question.feature, scores):
        row = example_row(shared, tree.features)
        rows = {**row, name: lower}, {**row, name: higher}
        yield Violation(name, rows, (answers[low], answers[high]), (low + 1, high + 1), tuple(shared))


def falls(
    tree: Tree, feature: Feature, scores: Array
) -> Iterator[tuple[tuple[int, int], tuple[Any, Any], Box]]:
    """Pairs of leaves whose score falls as the feature grows, a value in each, and the box they share."""
    if feature not in tested_features(tree):
        return
    boxes = [node_boxes(tree)[position] for position in outline(tree).leaves]
    ranks = {level: rank for rank, level in enumerate(levels_in_order(feature))}
    ends = [_ends(box.get(feature.name) or anything(feature), feature, ranks) for box in boxes]
    ranks = ranks or {value: rank for rank, value in enumerate(sorted(set(concat(ends))))}
    greatest = np.array([ranks[pair[-1]] if pair else -1 for pair in ends])
    others = [{name: each for name, each in box.items() if name != feature.name} for box in boxes]
    for low, beside in overlaps(others, tree, node_boxes(tree)):
        if not ends[low]:
            continue
        offends = (greatest[beside] > ranks[ends[low][0]]) & (scores[beside] < scores[low])
        for high in beside[offends].tolist():
            yield (low, high), (ends[low][0], ends[high][-1]), intersection(others[low], others[high])


def _ends(condition: Condition, feature: Feature, ranks: Mapping[Any, int]) -> list[Any]:
    """A leaf's least and greatest category. Neighbours' ranges never interleave, so one value serves."""
    if isinstance(condition, Levels):
        candidates = ranks if condition.others else sorted(condition.values, key=ranks.__getitem__)
        inside = list(filter(condition.holds, candidates))
        return inside[:1] + inside[-1:]
    return [] if condition.has_none else [next(values_in(condition, feature))]
