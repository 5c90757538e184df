"""A tree as a list of rules, one per leaf."""

import math

from attrs import frozen

from treerules.errors import TreeRulesError, check_whole
from treerules.model.scalars import Label
from treerules.model.stats import ClassStats, ValueStats
from treerules.model.tree import Tree, leaves, once_per_tree, outline
from treerules.regions.boxes import Region, node_boxes
from treerules.regions.wording import premise, show_amount, show_value

Path = tuple[int, ...]
"""The branches from the root to a node, each counted from 0."""


@frozen(repr=False)
class Rule(Region):
    """A leaf, with the conditions that lead to it.

    `support` is the weight of its training rows. `confidence` is the share of them that have the predicted
    class; `mean` and `spread`, the standard deviation, describe a regression target. Each is None where the
    leaf's statistics do not give it.
    """

    id: int
    path: Path
    prediction: Label
    support: float | None = None
    confidence: float | None = None
    mean: float | None = None
    spread: float | None = None

    def __str__(self) -> str:
        return f"{self.id}: {premise(self.conditions)} {show_value(self.prediction)}{show_evidence(self)}"


def show_evidence(rule: Rule) -> str:
    figures = {"support": rule.support, "confidence": rule.confidence, "spread": rule.spread}
    if rule.confidence is not None:
        figures["confidence"] = round(rule.confidence, 4)
    known = [f"{name} {show_amount(figure)}" for name, figure in figures.items() if figure is not None]
    return f"  [{', '.join(known)}]" if known else ""


@once_per_tree
def rules(tree: Tree) -> tuple[Rule, ...]:
    """One rule per leaf, in the order of rule ids. Every possible row matches exactly one."""
    by_name = {feature.name: feature for feature in tree.features}
    boxes, paths = node_boxes(tree), _paths(tree)
    return tuple(
        Rule(
            tuple(boxes[position].values()),
            tuple(by_name[name] for name in boxes[position]),
            number,
            paths[position],
            leaf.value if tree.classes else float(leaf.value),
            **_figures(tree, leaf.value, leaf.stats),
        )
        for number, (position, leaf) in enumerate(zip(outline(tree).leaves, leaves(tree)), 1)
    )


def rule_numbered(tree: Tree, number: int) -> Rule:
    check_whole("A rule id", number, 1)
    if number > tree.n_leaves:
        raise TreeRulesError(f"The tree has no rule {number}. Its rule ids run from 1 to {tree.n_leaves}.")
    return rules(tree)[number - 1]


def _paths(tree: Tree) -> dict[int, Path]:
    """Of the leaves, by their position."""
    paths: dict[int, Path] = {0: ()}
    for position, children in enumerate(outline(tree).children):
        if children:
            path = paths.pop(position)
            paths.update((child, (*path, branch)) for branch, child in enumerate(children))
    return paths


def _figures(tree: Tree, value: Label, stats: ClassStats | ValueStats | None) -> dict[str, float]:
    if stats is None:
        return {}
    if not stats.weight:
        return {"support": 0.0}
    if isinstance(stats, ValueStats):
        return {"support": stats.weight, "mean": stats.mean, "spread": math.sqrt(stats.variance)}
    return {"support": stats.weight, "confidence": stats.weights[tree.classes.index(value)] / stats.weight}
