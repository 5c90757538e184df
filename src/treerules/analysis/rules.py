"""A tree as a list of rules, one per leaf; and the rules of a scorecard."""

import math
from collections.abc import Iterable
from typing import Any, Self

import attrs
from attrs import field, frozen

from treerules.analysis.footnotes import footnotes, input_notes
from treerules.analysis.totals import total_notes
from treerules.errors import TreeRulesError, check_whole
from treerules.model.ensemble import Ensemble, Model
from treerules.model.nodes import Leaf
from treerules.model.rates import class_position
from treerules.model.scalars import Label
from treerules.model.stats import RateStats, ValueStats
from treerules.model.tree import Tree, check_tree, leaves, once_per_model, once_per_tree, outline
from treerules.regions.boxes import Region, node_boxes
from treerules.regions.conditions import Condition
from treerules.regions.plain import as_seen
from treerules.words.branches import describe_all
from treerules.words.figures import NodeFigures, has_spread
from treerules.words.markup import html_table
from treerules.words.numbers import show_amount, show_value

Path = tuple[int, ...]
"""The branches from the root to a node, each counted from 0."""


@frozen(repr=False)
class Rule(Region):
    """A leaf, with the conditions that lead to it.

    `support` is the weight of its training rows. `confidence` is the share of them that have the predicted
    class; `mean` and `spread`, the standard deviation, describe a regression target. A Poisson leaf has
    `events`, `exposure` and `event_rate`. The fields from `label` on are those of a `ClassRate`. Each is None
    where the leaf's statistics do not give it.

    A scorecard's rule has `points`, which are also its `prediction`, and of the figures only `support`.
    """

    id: int
    path: Path
    prediction: Label
    support: float | None = None
    confidence: float | None = None
    mean: float | None = None
    spread: float | None = None
    events: float | None = None
    label: Label | None = None
    rate: float | None = None
    rate_low: float | None = None
    rate_high: float | None = None
    lift: float | None = None
    capture: float | None = None
    points: float | None = None
    _words: tuple[str, str, str] | None = field(default=None, eq=False)  # in place of the exact ones

    @property
    def exposure(self) -> float | None:
        return None if self.events is None else self.support

    @property
    def event_rate(self) -> float | None:
        return None if self.events is None else self.mean

    def __str__(self) -> str:
        conditions, answer, figures = rule_words(self)
        premise = f"if {conditions} then" if self.conditions else "always"
        return f"{self.id}: {premise} {answer}{figures and f'  [{figures}]'}"

    def _repr_html_(self) -> str:
        return Rules([self])._repr_html_()


class Rules(tuple[Rule, ...]):
    """A tuple of rules that prints one to a line, above its `footnotes`."""

    footnotes: tuple[str, ...]

    def __new__(cls, rules: Iterable[Rule], footnotes: tuple[str, ...] = ()) -> Self:
        found = super().__new__(cls, rules)
        found.footnotes = footnotes
        return found

    def __str__(self) -> str:
        return "\n".join([*map(str, self), *self.footnotes])

    def _repr_html_(self) -> str:
        rows = ((str(rule.id), *rule_words(rule)) for rule in self)
        return html_table("", ("rule", "if", "then", "evidence"), rows, len(self), self.footnotes)


def rule_words(rule: Rule) -> tuple[str, str, str]:
    """Its conditions, answer and figures."""
    answer = show_value(rule.prediction) if rule.points is None else f"{show_points(rule.points)} points"
    return rule._words or (describe_all(rule.conditions), answer, _exact_evidence(rule))


def show_points(points: float) -> str:
    return "+" * (points > 0) + show_value(points)


def _exact_evidence(rule: Rule) -> str:
    figures = {"support": rule.support, "confidence": rule.confidence, "spread": rule.spread}
    if rule.confidence is not None:
        figures["confidence"] = round(rule.confidence, 4)
    if rule.events is not None:
        figures = {"events": rule.events, "exposure": rule.exposure}
    return ", ".join(
        f"{name} {show_amount(figure)}" for name, figure in figures.items() if figure is not None
    )


def rules(tree: Model, *, label: Label | None = None, plain: bool = False) -> Rules:
    """One rule per leaf, in the order of rule ids. Every possible row matches exactly one.

    With `label`, each has that class's rate. `plain` changes only how they print: see `to_text`.

    A scorecard gives its rules, each with its `points`. A row may match any number of those.
    """
    if isinstance(tree, Ensemble) and tree.is_scorecard:
        if label is not None:
            class_position(tree, label)
        return _plainly(_scorecard_rules(tree)) if plain else _scorecard_rules(tree)
    check_tree(tree)
    assert isinstance(tree, Tree)
    exact = _exact_rules(tree)
    if label is None and not plain:
        return exact
    figures = NodeFigures(tree, label, plain)

    def reworded(rule: Rule, position: int, leaf: Leaf) -> Rule:
        words = (
            describe_all(plain_conditions(rule) if plain else rule.conditions),
            figures.answer(leaf) if plain else show_value(rule.prediction),
            ", ".join(figures.phrases(position, leaf)),
        )
        rate = {} if label is None else attrs.asdict(figures.rates[position])
        return attrs.evolve(rule, words=words, **rate)

    notes = footnotes(tree, label=label, plain=plain)
    return Rules(map(reworded, exact, outline(tree).leaves, leaves(tree)), notes)


def plain_conditions(region: Region) -> list[Condition]:
    return list(map(as_seen, region.conditions, region.features))


@once_per_tree
def _exact_rules(tree: Tree) -> Rules:
    by_name = {feature.name: feature for feature in tree.features}
    boxes, paths = node_boxes(tree), _paths(tree)
    found = (
        Rule(
            tuple(boxes[position].values()),
            tuple(by_name[name] for name in boxes[position]),
            number,
            paths[position],
            leaf.value if tree.classes else float(leaf.value),
            **_figures(tree, leaf),
        )
        for number, (position, leaf) in enumerate(zip(outline(tree).leaves, leaves(tree)), 1)
    )
    return Rules(found, footnotes(tree))


@once_per_model
def _scorecard_rules(card: Ensemble) -> Rules:
    """Each tree has one leaf with points, unless no rule was worth having."""
    found = []
    for number, tree in enumerate(card.trees, 1):
        scoring = [rule for rule in _exact_rules(tree) if rule.prediction]
        if len(scoring) > 1:
            raise TreeRulesError(
                f"Tree {number} of the scorecard has {len(scoring)} leaves with points, so it is not one "
                "rule. Give each such leaf a tree of its own."
            )
        found += [
            attrs.evolve(rule, id=number, points=float(rule.prediction), mean=None, spread=None)
            for rule in scoring
        ]
    return Rules(found, (*total_notes(card), *input_notes(card)))


def _plainly(exact: Rules) -> Rules:
    found = [
        attrs.evolve(rule, words=(describe_all(plain_conditions(rule)), *rule_words(rule)[1:]))
        for rule in exact
    ]
    is_exact = list(map(str, found)) == list(map(str, exact))
    note = "A list of categories leaves out those that training did not see, though the rule may take them."
    return Rules(found, exact.footnotes if is_exact else (*exact.footnotes, note))


def rule_numbered(tree: Tree, number: int) -> Rule:
    check_whole("A rule id", number, 1)
    if number > len(rules(tree)):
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


def _figures(tree: Tree, leaf: Leaf) -> dict[str, Any]:
    stats = leaf.stats
    if stats is None:
        return {}
    size = {"support": stats.weight, "events": stats.events if isinstance(stats, RateStats) else None}
    if not stats.weight:
        return size
    if isinstance(stats, ValueStats):
        return {**size, "mean": stats.mean, "spread": math.sqrt(stats.variance) if has_spread(tree) else None}
    return {**size, "confidence": stats.weights[tree.classes.index(leaf.value)] / stats.weight}
