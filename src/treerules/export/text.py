"""A tree as indented text, a scorecard as a card, and the tables that a notebook shows for a model."""

from collections import Counter
from collections.abc import Iterator
from itertools import accumulate

from treerules.analysis.footnotes import footnotes
from treerules.analysis.rules import plain_conditions, rules, show_points
from treerules.analysis.totals import total_table
from treerules.errors import Option, TreeRulesError
from treerules.export.rendering import render
from treerules.export.visible import visible_nodes
from treerules.model.ensemble import Ensemble, Model, summary
from treerules.model.nodes import Groups, Leaf, Test, preorder
from treerules.model.scalars import Label
from treerules.model.tree import Tree, check_tree, outline
from treerules.regions.conditions import Condition, Levels, branch_conditions
from treerules.regions.plain import has_plain_words, plain_branches
from treerules.words.branches import MOST_CATEGORIES, check_most, describe, describe_all
from treerules.words.figures import NodeFigures
from treerules.words.markup import MOST_ROWS, html_table
from treerules.words.numbers import counted, show_rounded, show_text

Line = tuple[str, str, str]
"""A branch's condition behind its guides, its answer if it ends in a leaf, and notes."""


def to_text(
    tree: Model,
    *,
    max_depth: int | None = None,
    label: Label | None = None,
    plain: bool = False,
    max_categories: int | None = None,
) -> str:
    """A line for each branch. It says what `max_depth` and `max_categories` hide.

    With `label`, every branch has that class's rate. `plain` words the conditions for the values that
    training saw, leaves the others to a footnote, and rounds all but thresholds.

    A scorecard gives its card, with a line for each rule.
    """
    check_most(max_categories)
    if isinstance(tree, Ensemble) and tree.is_scorecard:
        if max_depth is not None:
            raise TreeRulesError(
                Option("max_depth", bare=True), " is for trees, not scorecards. Leave it out."
            )
        return _card_text(tree, label, plain, max_categories)
    check_tree(tree)
    assert isinstance(tree, Tree)
    figures = NodeFigures(tree, label, plain)
    lines = (
        f"{branch}{answer and ' -> ' + answer}{notes and f'  [{notes}]'}"
        for branch, answer, notes in _lines(figures, max_depth, max_categories)
    )
    notes = footnotes(tree, label=label, plain=plain)
    return render("text.jinja", heading=_heading(figures), lines=lines, notes=notes).removesuffix("\n")


def tree_html(tree: Tree) -> str:
    """As many levels as fit a notebook, in plain words."""
    sizes = accumulate(count for _, count in sorted(Counter(outline(tree).depths).items()))
    depth = max(1, sum(size <= MOST_ROWS + 1 for size in sizes) - 1)
    figures = NodeFigures(tree, plain=True)
    lines = list(_lines(figures, depth, MOST_CATEGORIES, ("├─\u2002", "└─\u2002", "│\u2003", "\u2003\u2002")))
    notes = [*footnotes(tree, plain=True), "print() gives the exact wording."]
    return html_table(_heading(figures), ("if", "then", "evidence"), lines, len(lines), notes)


def ensemble_text(model: Ensemble) -> str:
    """A scorecard's card. Of any other ensemble, how it comes to its answer."""
    if model.is_scorecard:
        return _card_text(model)
    return "\n".join([repr(model)[1:-1], *(f"  {name}: {fact}" for name, fact in summary(model).items())])


def ensemble_html(model: Ensemble) -> str:
    if model.is_scorecard:
        (names, *lines), totals = _card_lines(model), total_table(model)
        card = html_table(_card_heading(model), names, lines, len(lines), rules(model).footnotes)
        return card + (html_table("", totals[0], totals[1:], 1) if totals else "")
    facts = list(summary(model).items())
    return html_table(repr(model)[1:-1], (), facts, len(facts), ["Each of its .trees shows as a tree."])


def _card_heading(card: Ensemble) -> str:
    return f"{show_text(card.target.name)}: scorecard, {counted(len(rules(card)), 'rule')}"


def _card_lines(card: Ensemble, plain: bool = False, most: int | None = None) -> list[list[str]]:
    """The columns' names, and then each rule."""
    size = "exposure" if card.target.exposure else "weight" if card.target.weights else "rows"
    return [
        ["rule", "points", size, "if"],
        *(
            [
                str(rule.id),
                show_points(rule.points or 0.0),
                "" if rule.support is None else show_rounded(rule.support),
                describe_all(plain_conditions(rule) if plain else rule.conditions, most),
            ]
            for rule in rules(card)
        ),
    ]


def _card_text(
    card: Ensemble, label: Label | None = None, plain: bool = False, most: int | None = None
) -> str:
    found, lines = rules(card, label=label, plain=plain), _card_lines(card, plain, most)
    figures = _aligned([line[:-1] for line in lines])
    body = [f"{own}  {line[-1]}" for own, line in zip(figures, lines)] if found else []
    return "\n".join([_card_heading(card), *body, *found.footnotes, *_aligned(total_table(card))])


def _aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ["  ".join(map(str.rjust, row, widths)) for row in rows]


def _heading(figures: NodeFigures) -> str:
    tree = figures.tree
    count = sum(isinstance(node, Leaf) for node in preorder(tree.root))  # n_leaves would make the outline
    leaves = "1 leaf" if count == 1 else f"{count} leaves"
    overall = figures.phrases(0, tree.root) if figures.label is not None and count > 1 else []
    return ", ".join([f"{show_text(tree.target.name)}: {tree.task}", leaves, *overall])


def _lines(
    figures: NodeFigures,
    max_depth: int | None,
    most: int | None,
    guides: tuple[str, str, str, str] = ("|- ", "`- ", "|  ", "   "),
) -> Iterator[Line]:
    tree, (fork, last_fork, trunk, gap) = figures.tree, guides
    waiting = [("always", "")]  # a stack of each coming node's branch, and the guides before its children
    for position, node, note in visible_nodes(tree, max_depth):
        branch, indent = waiting.pop()
        if isinstance(node, Leaf):
            yield branch, figures.answer(node), ", ".join([note, *figures.phrases(position, node)])
            continue
        if figures.label is not None and position:
            yield branch, "", ", ".join(filter(None, [note, *figures.phrases(position, node)]))
        elif position or note:
            yield branch, "", note
        if not note:
            *words, last_words = (
                [describe(each, most=most) for each in plain_branches(tree, position)]
                if figures.plain and has_plain_words(tree, node)
                else _exact_words(node.test, most)
            )
            waiting.append((indent + last_fork + last_words, indent + gap))
            waiting += [(indent + fork + own, indent + trunk) for own in reversed(words)]


def _exact_words(test: Test, most: int | None) -> list[str]:
    return [_branch_words(test, condition, most) for condition in branch_conditions(test)]


def _branch_words(test: Test, condition: Condition, most: int | None) -> str:
    """The branch that takes unlisted categories names its own, unless its siblings' make a shorter list."""
    if isinstance(test, Groups) and isinstance(condition, Levels) and condition.others:
        own = tuple(level for level in test.groups[test.default] if level is not None)
        if 0 < len(own) <= len(condition.values):
            listed = describe(Levels(condition.feature, own, others=False, missing=False), most=most)
            return f"{listed} or unlisted{' or missing' * condition.missing}"
    return describe(condition, most=most)
