"""The last step for every boosted model: numbers into the leaves, and the label's rule onto the raw score."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from attrs import frozen

from treerules.importers.builder import NodeArrays, Skeleton, nodes_of
from treerules.importers.source import Conversion, DecisionThreshold, refusal
from treerules.importers.thresholds import LARGEST, last_true
from treerules.model.ensemble import Ensemble
from treerules.model.nodes import Leaf, Node, assemble
from treerules.model.pooling import with_sums
from treerules.model.schema import UNNAMED, Cutoff, Target
from treerules.model.stats import ValueStats
from treerules.model.tree import Tree


def sigmoid(score: float) -> float:
    """With the C library's `exp`, as the sources compute it."""
    return 1 / (1 + math.exp(min(-score, 709)))


@frozen(eq=False)
class BinaryRule:
    """In the source's own arithmetic, from a raw score: the second class's probability, and if it wins."""

    probability: Callable[[float], Any]
    is_second: Callable[[float], Any]


@frozen(eq=False)
class Boosting:
    """Tree i adds to the score `adds_to[i]`, and with a vector in each leaf to those after it too."""

    trees: Sequence[NodeArrays]
    adds_to: Sequence[int]
    rule: BinaryRule
    options: Mapping[str, Any]  # of `Ensemble`

    def __call__(self, draft: Conversion) -> Ensemble:
        if not self.trees:
            raise refusal(str(draft.origin.learner), "it has no trees. Train it for at least one round.")
        n_scores = len(self.options["start"])
        names = [f"raw score of {label}" for label in draft.target.classes] if n_scores > 1 else ["raw score"]
        # A leaf's weight may be a sum of Hessians, so it is no count of rows.
        targets = [Target(name, "regression", weights=UNNAMED) for name in names]
        members = [
            (Tree(root, draft.features, targets[score]), score)
            for tree, shape, first in zip(self.trees, draft.shapes, self.adds_to)
            for score, root in enumerate(_roots(tree, shape), first)
        ]
        cutoff = None
        if len(draft.target.classes) == 2 and n_scores == 1:
            cutoff = cutoff_of(self.rule, draft.threshold, draft.target.classes)
        elif draft.threshold:
            raise refusal(
                str(draft.origin.learner),
                "a decision threshold needs one raw score, and it has two. Fit it with a binary objective.",
            )
        trees, adds_to = zip(*members)
        options = {**self.options, "adds_to": adds_to, "cutoff": cutoff, "origin": draft.origin}
        return Ensemble(trees, draft.features, draft.target, **options)


def _roots(tree: NodeArrays, shape: Skeleton) -> Iterator[Node]:
    weights = np.maximum(tree.weight, 0).tolist()
    for values in tree.value.T.tolist():

        def leaf(node: int, share: float, values: list[float] = values) -> Leaf:
            return Leaf(values[node], ValueStats(weights[node] * share, values[node], 0.0))

        yield assemble(with_sums(nodes_of(shape, leaf)))


def _is_second(rule: BinaryRule, threshold: DecisionThreshold | None) -> Callable[[float], Any]:
    if threshold is None:
        return rule.is_second
    if threshold.on_raw_score:
        return lambda raw: raw >= threshold.at if threshold.position else -raw < threshold.at
    if threshold.position:
        return lambda raw: rule.probability(raw) >= threshold.at
    return lambda raw: 1 - rule.probability(raw) < threshold.at


def cutoff_of(rule: BinaryRule, threshold: DecisionThreshold | None, classes: Sequence[Any]) -> Cutoff:
    """The very float64 at which the source's label changes. A calibration may turn the order round."""
    is_second = _is_second(rule, threshold)
    with np.errstate(over="ignore"):
        rises = bool(is_second(LARGEST) or not is_second(-LARGEST))
        found = last_true(
            lambda raws: np.array([bool(is_second(float(raws[0]))) != rises]),
            np.array([-LARGEST]),
            np.array([LARGEST]),
        )
    label, last = classes[rises], float(found[0])
    return Cutoff(label, 0.0, inclusive=True) if last == -math.ulp(0) else Cutoff(label, last)
