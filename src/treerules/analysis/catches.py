"""What each rule of a scorecard catches: by itself, where no other rule holds, and beyond those above it."""

import numpy as np
from attrs import evolve

from treerules.analysis.edits.recounting import CountedRows
from treerules.analysis.rules import rules
from treerules.arrays import Array
from treerules.data.tables import Columns
from treerules.model.ensemble import Ensemble
from treerules.model.impurity import leaf_values
from treerules.model.rates import class_position
from treerules.model.scalars import Label
from treerules.scoring.router import route
from treerules.scoring.tally import ClassTally, ValueTally

_ONLY_WHOLE = ("share", "lift")  # are given for all of a rule's rows, and not for parts of them


def catches(card: Ensemble, sample: CountedRows, label: Label | None, *, has_target: bool) -> Columns:
    """The columns of a scorecard's `rule_table` that count rows. `label` is None in regression."""
    found = (sample if has_target else evolve(sample, target=None)).tally(card)  # with a group for each row
    weights, amounts = found.weight, None
    if isinstance(found, ClassTally) and label is not None:
        amounts = found.weights[:, class_position(card, label)]
    elif isinstance(found, ValueTally):
        amounts = found.mean * weights
    level = "rate" if card.classes else "event_rate" if card.target.exposure else "mean"

    def figures(masks: Array, prefix: str = "") -> Columns:
        support = masks @ weights
        own = {"support": support.tolist(), "share": _over(support, weights.sum())}
        if amounts is not None:
            caught = masks @ amounts
            own[level] = _over(caught, support)
            own["lift"] = _over(caught * weights.sum(), support * amounts.sum())
            if level != "mean":
                own["capture"] = _over(caught, amounts.sum())
        return {prefix + name: each for name, each in own.items() if not prefix or name not in _ONLY_WHOLE}

    trees = (card.trees[rule.id - 1] for rule in rules(card))
    holds = np.array([leaf_values(tree)[route(tree, sample.rows)] != 0 for tree in trees], bool)
    holds = holds.reshape(-1, len(weights))
    so_far = holds.cumsum(0)
    return (
        figures(holds)
        | figures(holds & (holds.sum(0) == 1), "alone_")
        | figures(holds & (so_far == 1), "added_")
        | figures(so_far > 0, "cumulative_")
    )


def _over(parts: Array, wholes: Array | float) -> list[float | None]:
    pairs = zip(parts.tolist(), np.broadcast_to(wholes, parts.shape).tolist())
    return [part / whole if whole else None for part, whole in pairs]
