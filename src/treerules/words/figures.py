"""A node's answer and statistics in words, for printed rules, trees and pictures alike."""

import functools
import math
from collections.abc import Callable

from attrs import frozen

from treerules.model.impurity import has_class_weights, probabilities
from treerules.model.nodes import Leaf, Node
from treerules.model.rates import ClassRate, class_position, class_rates
from treerules.model.scalars import Label
from treerules.model.stats import ClassStats, RateStats, Stats, ValueStats
from treerules.model.tree import Tree, leaves, once_per_tree
from treerules.words.numbers import show_amount, show_percent, show_rounded, show_value


@frozen(slots=False)
class NodeFigures:
    """With a `label`, it speaks of that class's rate. If `plain`, it rounds and gives percentages."""

    tree: Tree
    label: Label | None = None
    plain: bool = False

    def __attrs_post_init__(self) -> None:
        if self.label is not None:
            class_position(self.tree, self.label)

    @functools.cached_property
    def rates(self) -> list[ClassRate]:
        return [] if self.label is None else class_rates(self.tree, self.label)

    @functools.cached_property
    def has_spread(self) -> bool:
        return has_spread(self.tree)

    @functools.cached_property
    def amount(self) -> Callable[[float], str]:
        return show_rounded if self.plain else show_amount

    def answer(self, leaf: Leaf) -> str:
        return show_value(leaf.value) if self.tree.target.classes else self.amount(float(leaf.value))

    def size(self, stats: Stats) -> str:
        """As in `152 rows`."""
        if isinstance(stats, RateStats):
            return f"exposure {self.amount(stats.weight)}"
        if self.tree.target.weights:
            return f"weight {self.amount(stats.weight)}"
        return f"{self.amount(stats.weight)} row{'s' * (stats.weight != 1)}"

    def phrases(self, position: int, node: Node) -> list[str]:
        stats = node.stats
        if stats is None or not stats.weight:
            return ["no rows"] * (stats is not None) + self.probability(position, node)
        if isinstance(stats, RateStats):
            return [f"{self.amount(stats.events)} event{'s' * (stats.events != 1)}", self.size(stats)]
        if isinstance(stats, ValueStats):
            size = self.size(stats) if self.plain else f"n={show_amount(stats.weight)}"
            if not self.has_spread:
                return [size]
            return [size, f"sd{' ' if self.plain else '='}{self.amount(math.sqrt(stats.variance))}"]
        if self.label is not None:
            return [self.size(stats), *self.rate(position, node)]
        return self._agreement(node, stats)

    def _agreement(self, node: Node, stats: ClassStats) -> list[str]:
        assert isinstance(node, Leaf)
        right = stats.weights[self.tree.classes.index(node.value)]
        if self.plain:
            return [self.size(stats), f"{show_percent(right / stats.weight)} {show_value(node.value)}"]
        return [f"{show_amount(right)} of {show_amount(stats.weight)}"]

    def rate(self, position: int, node: Node) -> list[str]:
        """As in `bad 12.5% (8.2% to 18.7%)`. A leaf adds its lift and capture."""
        found = self.rates[position]
        if found.rate is None:
            return self.probability(position, node)
        phrases = [f"{show_value(found.label)} {show_percent(found.rate)}"]
        if found.rate_low is not None and found.rate_high is not None:
            phrases[0] += f" ({show_percent(found.rate_low)} to {show_percent(found.rate_high)})"
        if isinstance(node, Leaf) and found.lift is not None and found.capture is not None:
            phrases += [f"lift {found.lift:.2f}", f"capture {show_percent(found.capture)}"]
        return phrases + self.probability(position, node)

    def probability(self, position: int, node: Node) -> list[str]:
        """Only where a leaf's counts do not give it."""
        if not isinstance(node, Leaf) or not (node.probabilities or has_class_weights(self.tree)):
            return []
        label = node.value if self.label is None else self.label
        share = probabilities(self.tree)[position, self.tree.classes.index(label)]
        return [f"probability of {show_value(label)} {show_percent(share)}"]


@once_per_tree
def has_spread(tree: Tree) -> bool:
    """A boosted tree's leaves hold a weight, but know nothing of the target's spread."""
    return bool(tree.classes or not tree.target.weights) or any(
        isinstance(leaf.stats, ValueStats) and leaf.stats.squared_error for leaf in leaves(tree)
    )
