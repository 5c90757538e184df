"""The words in a graph's nodes and on its edges. Names, categories and labels appear as they are."""

import functools
from collections.abc import Iterable, Sequence

from attrs import frozen

from treerules.analysis.display.evidence import Evidence
from treerules.analysis.rates import whole_stats
from treerules.model.impurity import impurities
from treerules.model.nodes import Groups, Leaf, Node, Split, Threshold, missing_branch
from treerules.model.scalars import Label
from treerules.model.stats import ClassStats, RateStats, Stats
from treerules.regions.conditions import Condition, Levels
from treerules.regions.plain import has_plain_words, plain_branches
from treerules.regions.wording import (
    alternatives,
    shortened,
    show_amount,
    show_percent,
    show_text,
    show_value,
    threshold_words,
)

_LINE = 32
_MOST_CLASSES = 4  # with a percentage each


@frozen(slots=False)
class Labels:
    """Each label is text with line breaks."""

    evidence: Evidence
    percentages: bool
    most: int | None  # categories on an edge

    @functools.cached_property
    def _impurities(self) -> list[float]:
        return list(impurities(self.evidence.tree)[1].tolist())

    def title(self) -> str:
        tree = self.evidence.tree
        if self.percentages or not tree.classes:
            return _name(tree.target.name)
        classes = listed("classes = [", map(_item, tree.classes), "]", 3 * _LINE)
        return "\n".join([_name(tree.target.name), *classes])

    def node(self, position: int, node: Node) -> str:
        """The feature that it tests or its answer, and then its statistics."""
        evidence, stats = self.evidence, node.stats
        if not isinstance(node, Leaf):
            lines = [_name(node.test.feature)]
        else:
            lines = [_name(node.value) if isinstance(node.value, str) else evidence.answer(node)]
        if stats is not None:
            lines += self._shares(node, stats) if self.percentages else self._counts(position, stats)
        if evidence.label is not None:
            if rate := evidence.rate(position, node):
                lines += [rate[0], *(listed("", rate[1:], "", _LINE) if rate[1:] else ())]
        elif isinstance(node, Leaf) and node.probabilities:
            lines += evidence.probability(position, node)
        return "\n".join(lines)

    def _counts(self, position: int, stats: Stats) -> list[str]:
        impurity, show = self._impurities[position], self.evidence.amount
        purity = (
            f"{self.evidence.tree.criterion} = {f'{impurity:.4g}' if impurity < 1000 else show(impurity)}"
        )
        if isinstance(stats, RateStats):
            figures = {"events": stats.events, "exposure": stats.weight, "rate": stats.mean}
            return [purity, *(f"{name} = {show(figure)}" for name, figure in figures.items())]
        samples = f"samples = {show(stats.weight)}"
        if isinstance(stats, ClassStats):
            return [purity, samples, *listed("counts = [", map(show_amount, stats.weights), "]", _LINE)]
        return [purity, samples, f"mean = {show(stats.mean)}"] if self.evidence.has_spread else [samples]

    def _shares(self, node: Node, stats: Stats) -> list[str]:
        evidence, whole = self.evidence, whole_stats(self.evidence.tree)
        if not stats.weight:
            return ["no rows"]
        size = evidence.size(stats)
        size += f" ({show_percent(stats.weight / whole.weight)})" if whole and whole.weight else ""
        if isinstance(stats, RateStats):
            return [size, f"events {evidence.amount(stats.events)}, rate {evidence.amount(stats.mean)}"]
        if not isinstance(stats, ClassStats):
            is_news = not isinstance(node, Leaf) or node.value != stats.mean
            return [size, f"mean {evidence.amount(stats.mean)}"] if is_news else [size]
        if evidence.label is not None:
            return [size]
        present = [(weight, label) for weight, label in zip(stats.weights, evidence.tree.classes) if weight]
        if len(present) > _MOST_CLASSES:
            present.sort(key=lambda pair: -pair[0])
        shares = [f"{_item(label)} {show_percent(weight / stats.weight)}" for weight, label in present]
        return [size, *listed("", shortened(shares, _MOST_CLASSES, str), "", _LINE)]

    def edges(self, position: int, split: Split) -> list[str]:
        """For each branch, the values that take it."""
        if self.evidence.plain and has_plain_words(self.evidence.tree, split):
            return list(map(self._plain_edge, plain_branches(self.evidence.tree, position)))
        if isinstance(split.test, Threshold):
            return threshold_words(split.test, named=False, joint="\nor ")
        return self._group_edges(split.test)

    def _plain_edge(self, condition: Condition) -> str:
        if not isinstance(condition, Levels) or not condition.values:
            return "\nor ".join(alternatives(condition, named=False))
        if condition.others:  # missing comes first, so as not to read as one more exception
            return self._edge("missing, or " * condition.missing + "any but ", condition.values, [])
        return self._edge("", condition.values, ["missing"] * condition.missing)

    def _group_edges(self, test: Groups) -> list[str]:
        is_boolean = list(map(type, test.categories)) == [bool, bool]
        rest = {"unlisted": None if is_boolean else test.default, "missing": missing_branch(test)}
        return [
            self._edge(
                "",
                [level for level in group if level is not None],
                [word for word in rest if rest[word] == at],
            )
            for at, group in enumerate(test.groups)
        ]

    def _edge(self, opening: str, levels: Sequence[Label], rest: list[str]) -> str:
        if not levels:
            return " or ".join(rest) or "never"
        return "\nor ".join(
            ["\n".join(listed(opening, shortened(levels, self.most, _item), "", _LINE)), *rest]
        )


def _name(text: str) -> str:
    """Text that stands alone needs quotes only to show where it begins and ends."""
    return text if text and text == text.strip() else f"“{text}”"


def _item(value: Label) -> str:
    """A value in a list. Text that could be misread there is quoted, but never escaped."""
    if not isinstance(value, str):
        return show_value(value)
    return value if show_text(value) == value and not value.startswith("any but") else f"“{value}”"


def listed(opening: str, items: Iterable[str], closing: str, width: int) -> list[str]:
    """Lines that break only between items."""
    first, *others = items
    lines = [opening + first]
    for item in others:
        if len(lines[-1]) + len(item) + 2 > width:
            lines[-1:] = lines[-1] + ",", item
        else:
            lines[-1] += f", {item}"
    return [*lines[:-1], lines[-1] + closing]
