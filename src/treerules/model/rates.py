"""How often a class of interest occurs in each node, and how far shares have moved."""

import math

from attrs import frozen

from treerules.errors import Option, TreeRulesError, listing
from treerules.model.pooling import pooled
from treerules.model.scalars import Label
from treerules.model.stats import ClassStats, Stats
from treerules.model.tree import Tree, TreeModel, leaves, once_per_tree, outline

_Z = 1.959963984540054  # the normal distribution's 97.5th percentile
_LEAST_SHARE = 1e-4  # stands for a share of 0, whose logarithm has no value


@frozen
class ClassRate:
    """The share of a node's rows that have the class `label`, before class weights, with its 95% interval.

    `lift` is that over the share among all rows, and `capture` is the node's part of all rows of the class.
    """

    label: Label
    rate: float | None = None
    rate_low: float | None = None
    rate_high: float | None = None
    lift: float | None = None
    capture: float | None = None


def class_position(model: TreeModel, label: Label) -> int:
    if not model.classes:
        kind = type(model).__name__.lower()
        raise TreeRulesError(
            f"A regression {kind} has no classes. Leave ", Option("label", bare=True), " out."
        )
    if label not in model.classes:
        raise TreeRulesError(f"{label!r} is not a class. Choose from {listing(model.classes)}.")
    return model.classes.index(label)


@once_per_tree
def whole_stats(tree: Tree) -> Stats | None:
    return tree.root.stats or pooled([leaf.stats for leaf in leaves(tree)])


def class_rates(tree: Tree, label: Label) -> list[ClassRate]:
    """For each node of the outline. Weights tell nothing of how many rows there were, so give no interval."""
    column, whole = class_position(tree, label), whole_stats(tree)
    label = tree.classes[column]
    all_cases, all_rows = (whole.weights[column], whole.weight) if isinstance(whole, ClassStats) else (0, 0)

    def rate_of(stats: Stats | None) -> ClassRate:
        if not isinstance(stats, ClassStats):
            return ClassRate(label)
        cases, rows = stats.weights[column], stats.weight
        capture = cases / all_cases if all_cases else None
        if not rows:
            return ClassRate(label, capture=capture)
        lift = cases / rows / (all_cases / all_rows) if all_cases else None
        low, high = (None, None) if tree.target.weights else wilson_interval(cases, rows)
        return ClassRate(label, cases / rows, low, high, lift, capture)

    return [rate_of(node.stats) for node in outline(tree).nodes]


def wilson_interval(cases: float, rows: float) -> tuple[float, float]:
    """For k cases in n rows, (k + z²/2 ± z √(k (n - k) / n + z²/4)) / (n + z²), at 95% (Wilson 1927)."""
    centre, reach = cases + _Z**2 / 2, _Z * math.sqrt(cases / rows * (rows - cases) + _Z**2 / 4)
    low, high = (centre - reach) / (rows + _Z**2), (centre + reach) / (rows + _Z**2)
    return max(low, 0.0) if cases else 0.0, min(high, 1.0) if cases < rows else 1.0


def stability_term(old: float, new: float) -> float:
    """(new - old) ln(new / old), for a rule's two shares. The population stability index is their sum."""
    old, new = old or _LEAST_SHARE, new or _LEAST_SHARE
    return (new - old) * math.log(new / old)
