"""The words in a graph's nodes and on its edges. Names, categories and labels appear as they are."""

import functools
from collections.abc import Iterable, Sequence

from attrs import frozen

from treerules.model.impurity import impurities
from treerules.model.nodes import Groups, Leaf, Node, Split, Threshold, missing_branch
from treerules.model.rates import whole_stats
from treerules.model.scalars import Label
from treerules.model.stats import ClassStats, RateStats, Stats
from treerules.regions.conditions import Condition, Levels, branch_conditions
from treerules.regions.plain import has_plain_words, plain_branches
from treerules.words.branches import shortened
from treerules.words.figures import NodeFigures
from treerules.words.numbers import show_amount, show_percent, show_text, show_value

_LINE = 32
_MOST_CLASSES = 4  # with a percentage each


@frozen(slots=False)
class Labels:
    """Each label is text with line breaks."""

    figures: NodeFigures
    percentages: bool
    most: int | None  # categories on an edge

    @functools.cached_property
    def _impurities(self) -> list[float]:
        return list(impurities(self.figures.tree)[1].tolist())

    def title(self) -> str:
        tree = self.figures.tree
        if self.percentages or not tree.classes:
            return _name(tree.target.name)
        classes = listed("classes = [", map(_item, tree.classes), "]", 3 * _LINE)
        return "\n".join([_name(tree.target.name), *classes])

    def node(self, position: int, node: Node) -> str:
        """The feature that it tests or its answer, and then its statistics."""
        figures, stats = self.figures, node.stats
        if not isinstance(node, Leaf):
            lines = [_name(node.test.feature)]
        else:
            lines = [_name(node.value) if isinstance(node.value, str) else figures.answer(node)]
        if stats is not None:
            lines += self._shares(node, stats) if self.percentages else self._counts(position, stats)
        if figures.label is not None:
            if rate := figures.rate(position, node):
                lines += [rate[0], *(listed("", rate[1:], "", _LINE) if rate[1:] else ())]
        elif isinstance(node, Leaf) and node.probabilities:
            lines += figures.probability(position, node)
        return "\n".join(lines)

    def _counts(self, position: int, stats: Stats) -> list[str]:
        impurity, show = self._impurities[position], self.figures.amount
        purity = f"{self.figures.tree.criterion} = {f'{impurity:.4g}' if impurity < 1000 else show(impurity)}"
        if isinstance(stats, RateStats):
            figures = {"events": stats.events, "exposure": stats.weight, "rate": stats.mean}
            return [purity, *(f"{name} = {show(figure)}" for name, figure in figures.items())]
        samples = f"samples = {show(stats.weight)}"
        if isinstance(stats, ClassStats):
            return [purity, samples, *listed("counts = [", map(show_amount, stats.weights), "]", _LINE)]
        return [purity, samples, f"mean = {show(stats.mean)}"] if self.figures.has_spread else [samples]

    def _shares(self, node: Node, stats: Stats) -> list[str]:
        figures, whole = self.figures, whole_stats(self.figures.tree)
        if not stats.weight:
            return ["no rows"]
        size = figures.size(stats)
        size += f" ({show_percent(stats.weight / whole.weight)})" if whole and whole.weight else ""
        if isinstance(stats, RateStats):
            return [size, f"events {figures.amount(stats.events)}, rate {figures.amount(stats.mean)}"]
        if not isinstance(stats, ClassStats):
            is_news = not isinstance(node, Leaf) or node.value != stats.mean
            return [size, f"mean {figures.amount(stats.mean)}"] if is_news else [size]
        if figures.label is not None:
            return [size]
        present = [(weight, label) for weight, label in zip(stats.weights, figures.tree.classes) if weight]
        if len(present) > _MOST_CLASSES:
            present.sort(key=lambda pair: -pair[0])
        shares = [f"{_item(label)} {show_percent(weight / stats.weight)}" for weight, label in present]
        return [size, *listed("", shortened(shares, _MOST_CLASSES, str), "", _LINE)]

    def edges(self, position: int, split: Split) -> list[str]:
        """For each branch, the values that take it."""
        if self.figures.plain and has_plain_words(self.figures.tree, split):
            return list(map(self._plain_edge, plain_branches(self.figures.tree, position)))
        if isinstance(split.test, Threshold):
            return list(map(self._plain_edge, branch_conditions(split.test)))
        return self._group_edges(split.test)

    def _plain_edge(self, condition: Condition) -> str:
        if not isinstance(condition, Levels) or not condition.values:
            return "\nor ".join(condition.alternatives(named=False))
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
