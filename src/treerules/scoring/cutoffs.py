"""Deciding for a class at another probability than one half."""

import numbers
import struct
import sys
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from attrs import evolve

from treerules.data.tables import Columns
from treerules.errors import Option, TreeRulesError, listing
from treerules.model.ensemble import Ensemble, Model
from treerules.model.impurity import check_classes, decided, probabilities
from treerules.model.nodes import FlatNode, Leaf, Node
from treerules.model.outputs import PROBABILITY
from treerules.model.program import lower
from treerules.model.scalars import Label
from treerules.model.schema import Cutoff
from treerules.model.traversal import map_nodes
from treerules.model.tree import Tree, check_model
from treerules.scoring.metrics import class_position, class_tally, ranking

M = TypeVar("M", Tree, Ensemble)
_FAR = sys.float_info.max


def cutoffs(
    model: Model, data: Any, *, label: Label | None = None, target: Any = None, weights: Any = None
) -> Columns:
    """What flagging `label` at each `cutoff` would give: the rows `flagged`, `precision` and `recall`.

    There is a row for each distinct probability that the model gives on `data`, highest first.
    """
    check_model(model)
    check_classes(model)
    column, found = class_position(model, label), class_tally(model, data, target, weights)
    shares, hits, rows = ranking(found.answers(model, PROBABILITY), found, column)
    if not hits.any():
        raise TreeRulesError(f"No row is {model.classes[column]!r}, so there is no recall. Use more rows.")
    caught, flagged = hits.cumsum(), rows.cumsum()
    return {
        "cutoff": shares.tolist(),
        "flagged": (flagged.astype(np.int64) if weights is None else flagged).tolist(),
        "precision": (caught / flagged).tolist(),
        "recall": (caught / caught[-1]).tolist(),
    }


def with_cutoff(model: M, label: Label, cutoff: float) -> M:
    """The model that answers `label` where its probability is at least `cutoff`, and else the other class.

    The probabilities stay as they are.
    """
    check_model(model)
    check_classes(model)
    if len(model.classes) != 2:
        raise TreeRulesError(
            f"A cutoff decides between two classes, not {listing(model.classes)}. Fit one class against the "
            "rest, or export its probability and compare that."
        )
    column = class_position(model, label)
    if isinstance(cutoff, bool) or not isinstance(cutoff, numbers.Real) or not 0 <= cutoff <= 1:
        raise TreeRulesError(
            Option("cutoff", bare=True), f" must be a probability, such as 0.2 for 20%, not {cutoff!r}."
        )
    if isinstance(model, Tree):
        return _relabelled(evolve(model, cutoff=Cutoff(model.classes[column], cutoff, inclusive=True)))
    if model.has_folds:  # no one score decides
        return evolve(model, cutoff=Cutoff(model.classes[column], cutoff, inclusive=True))
    return evolve(model, cutoff=_on_raw_score(model, column, float(cutoff)))


def _relabelled(tree: Tree) -> Tree:
    shares = probabilities(tree)
    winners = decided(tree, shares).tolist()

    def decide(position: int, node: Node) -> FlatNode:
        if not isinstance(node, Leaf):
            return node.test, node.stats
        value = tree.classes[winners[position]]
        if value != node.value and not (node.stats and node.stats.weight):
            return Leaf(value, node.stats, shares[position])  # they could otherwise follow the new value
        return evolve(node, value=value)

    return evolve(tree, root=map_nodes(tree, decide))


def _on_raw_score(model: Ensemble, column: int, cutoff: float) -> Cutoff:
    """Exports round `exp` differently, so the comparison is made once, here, and becomes a threshold."""
    if model.link == "softmax":
        raise TreeRulesError(
            "Under a softmax the probability depends on two raw scores, so no threshold on one can stand for "
            "the cutoff. Train the model with a binary objective."
        )
    from_raw_scores = lower(evolve(model, divisor=1, scale=1, bias=None))

    def share(raw: float) -> float:
        return float(from_raw_scores.evaluate("probability", np.full((1, model.n_scores), raw))[0, column])

    # The class whose probability rises with the score. After the link, a step may turn the order round.
    scored = column if model.n_scores == 2 or share(_FAR) > share(-_FAR) else 1 - column
    scored = scored if model.n_scores == 2 or model.after_link else 1

    def answers_scored(raw: float) -> bool:
        return (share(raw) >= cutoff) == (column == scored)

    at = _least_float(answers_scored)
    return Cutoff(model.classes[scored], at, inclusive=answers_scored(at))


def _least_float(holds: Callable[[float], bool]) -> float:
    """The least finite float from which on `holds` is true, or the largest. Floats sort as their bits do."""

    def number(rank: int) -> float:
        size: float = struct.unpack("d", struct.pack("q", abs(rank)))[0]
        return size if rank >= 0 else -size

    high: int = struct.unpack("q", struct.pack("d", sys.float_info.max))[0]
    low = -high
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if holds(number(middle)) else (middle + 1, high)
    return number(low)
