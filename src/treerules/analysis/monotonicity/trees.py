"""In one tree, every pair of leaves that lie side by side along the feature can be compared."""

from collections.abc import Iterator
from typing import Any

from treerules.analysis.monotonicity.question import Question, Violation
from treerules.arrays import Array
from treerules.model.schema import Feature
from treerules.model.tree import Tree, tested_features
from treerules.regions.boxes import Box, intersection
from treerules.regions.examples import example_row
from treerules.regions.order import leaf_ends, leaves_above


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
    ends, others = leaf_ends(tree, feature)
    for low, above in leaves_above(tree, feature, ends, others):
        for high in above[scores[above] < scores[low]].tolist():
            yield (low, high), (ends[low][0], ends[high][-1]), intersection(others[low], others[high])
