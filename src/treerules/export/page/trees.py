"""Trees as flat lists of nodes, with every word and bar worked out."""

from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from treerules.analysis.footnotes import footnotes
from treerules.export.colours import node_colours
from treerules.export.page.account import Account, score_name, start_note
from treerules.model.ensemble import Ensemble, Model
from treerules.model.impurity import node_answers
from treerules.model.nodes import Leaf, Split
from treerules.model.rates import class_rates, whole_stats
from treerules.model.scalars import Label
from treerules.model.stats import ClassStats, RateStats, ValueStats
from treerules.model.tree import Tree, outline, split_tests
from treerules.regions.conditions import Condition, branch_conditions
from treerules.regions.plain import missing_first, plain_branches, with_short_thresholds
from treerules.words.branches import describe
from treerules.words.figures import NodeFigures
from treerules.words.numbers import show_class, show_percent, show_rounded, show_signed

MOST_LEAVES = 50_000
"""Of an ensemble, the page shows as many trees as have this many leaves."""
MOST_CATEGORIES = 30
"""In plain wording. The exact wording lists them all."""


class _Node(NamedTuple):
    """`tree.js` reads these fields in this order."""

    parent: int
    plain: str  # the branch that leads here
    exact: str | None  # None if it reads the same
    feature: str | None  # that a split tests
    answer: str | None  # of a leaf
    colour: str | None
    size: str
    share: float | None
    share_words: str
    level: float | None  # its rate or mean, from -1 to 1 of the largest
    level_words: str


def shown_trees(model: Model) -> Sequence[Tree]:
    totals = accumulate(tree.n_leaves for tree in model.members)
    return model.members[: max(1, sum(total <= MOST_LEAVES for total in totals))]


def plain_words(condition: Condition) -> str:
    return describe(missing_first(with_short_thresholds(condition)), most=MOST_CATEGORIES)


def exact_words(condition: Condition) -> str:
    return describe(missing_first(condition))


def tree_views(account: Account, trees: Sequence[Tree]) -> list[dict[str, Any]]:
    model = account.model

    def view(number: int, tree: Tree) -> dict[str, Any]:
        own, adds_to, start = account.label if tree.classes else None, None, ""
        if isinstance(model, Ensemble) and not tree.classes and (not model.is_forest or model.classes):
            adds_to, start = score_name(model, model.adds_to[number]), start_note(model, number)
        title, levels, show = _scores(tree) if adds_to else _levels(tree, own, account.quantity)
        return {
            "nodes": _nodes(tree, own, levels, show, bool(adds_to)),
            "unit": "weight" if adds_to else unit_of(tree),
            "levelTitle": title,
            "addsTo": adds_to,
            "isShortened": _is_shortened(tree),
            "startNote": start,
            "notes": footnotes(model if isinstance(model, Tree) else tree, plain=True),
        }

    return [view(number, tree) for number, tree in enumerate(trees)]


def unit_of(tree: Tree) -> str:
    """What a node's weight counts."""
    if isinstance(whole_stats(tree), RateStats):
        return "exposure"
    return "weight" if tree.target.weights else "rows"


_Levels = tuple[str, list[float | None], Callable[[int, float], str]]
"""A title, each node's figure, and the words for a position's figure."""


def _scores(tree: Tree) -> _Levels:
    values = [float(node.value) if isinstance(node, Leaf) else None for node in outline(tree).nodes]
    return "Adds to the score", values, lambda _, value: show_signed(value)


def _levels(tree: Tree, label: Label | None, quantity: str | None) -> _Levels:
    stats = [node.stats if node.stats and node.stats.weight else None for node in outline(tree).nodes]
    if not tree.classes:
        title = str(quantity) if unit_of(tree) == "exposure" else "Mean"
        means = [each.mean if isinstance(each, ValueStats) else None for each in stats]
        return title, means, lambda _, mean: show_rounded(mean)
    if label is not None:
        rates = [each.rate for each in class_rates(tree, label)]
        return f"Rate of {show_class(label)}", rates, lambda _, rate: show_percent(rate)
    chosen: Sequence[Any] = node_answers(tree)
    shares = [
        each.weights[tree.classes.index(answer)] / each.weight if isinstance(each, ClassStats) else None
        for each, answer in zip(stats, chosen)
    ]
    return "Leading class", shares, lambda at, share: f"{show_percent(share)} {show_class(chosen[at])}"


def _nodes(
    tree: Tree, label: Label | None, levels: list[float | None], show: Callable[[int, float], str], adds: bool
) -> list[_Node]:
    shape, figures, whole = outline(tree), NodeFigures(tree, plain=True), whole_stats(tree)
    branches, colours = _branches(tree), node_colours(tree, label)
    largest = max((abs(level) for level in levels if level), default=1)

    def described(position: int) -> _Node:
        node, level, (plain, exact) = shape.nodes[position], levels[position], branches[position]
        share = node.stats.weight / whole.weight if node.stats and whole and whole.weight else None
        is_leaf = isinstance(node, Leaf)
        return _Node(
            shape.parents[position],
            plain,
            None if exact == plain else exact,
            node.test.feature if isinstance(node, Split) else None,
            figures.answer(node) if isinstance(node, Leaf) else None,
            colours[position] if is_leaf else None,
            figures.size(node.stats) if node.stats and not adds else "",
            share and round(share, 3),
            "" if share is None else show_percent(share),
            level and round(level / largest, 3),
            "" if level is None else show(position, level),
        )

    return list(map(described, range(len(shape.nodes))))


def _is_shortened(tree: Tree) -> bool:
    firsts = (branch_conditions(test)[0] for test in split_tests(tree))
    return any(with_short_thresholds(each) != each for each in firsts)


def _branches(tree: Tree) -> dict[int, tuple[str, str]]:
    """For each node, the plain and the exact words of the branch that leads to it."""
    shape, words = outline(tree), {0: ("All rows", "All rows")}
    for position, node in enumerate(shape.nodes):
        if isinstance(node, Split):
            conditions = zip(plain_branches(tree, position), branch_conditions(node.test))
            for child, (plain, exact) in zip(shape.children[position], conditions):
                words[child] = plain_words(plain), exact_words(exact)
    return words
