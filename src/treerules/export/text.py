"""A tree as indented text."""

import math

from treerules.export.rendering import render
from treerules.export.visible import visible_nodes
from treerules.model.nodes import Groups, Leaf, Node, Split
from treerules.model.stats import ValueStats
from treerules.model.tree import Tree, display, outline
from treerules.regions.conditions import Condition, Levels
from treerules.regions.wording import describe, show_amount, show_answer, show_text


@display.register(Tree)
def to_text(tree: Tree, *, max_depth: int | None = None) -> str:
    """A line for each branch. Below `max_depth` it says what is hidden."""
    plan = outline(tree)
    lines = []
    guides: list[str] = []
    for position, condition, note in visible_nodes(tree, max_depth):
        node, prefix, words = plan.nodes[position], "", "always"
        if condition is not None:
            words = _branch_words(plan.nodes[plan.parents[position]], condition)
            is_last = plan.children[plan.parents[position]][-1] == position
            del guides[plan.depths[position] - 1 :]
            prefix = "".join(guides) + ("`- " if is_last else "|- ")
            guides.append("   " if is_last else "|  ")
        elif note is None:
            continue
        answer = None
        if isinstance(node, Leaf):
            answer, note = (
                show_answer(node.value, is_class=bool(tree.classes)),
                f"{note}{_support(tree, node)}",
            )
        lines.append((prefix, words, answer, note))
    heading = {"target": show_text(tree.target.name), "task": tree.task, "leaves": tree.n_leaves}
    return render("text.jinja", lines=lines, **heading).removesuffix("\n")


def _branch_words(parent: Node, condition: Condition) -> str:
    """The branch that takes unlisted categories names its own, unless its siblings' make a shorter list."""
    assert isinstance(parent, Split)
    if isinstance(parent.test, Groups) and isinstance(condition, Levels) and condition.others:
        own = tuple(level for level in parent.test.groups[parent.test.default] if level is not None)
        if 0 < len(own) <= len(condition.values):
            listed = describe(Levels(condition.feature, own, others=False, missing=False))
            return f"{listed} or unlisted{' or missing' * condition.missing}"
    return describe(condition)


def _support(tree: Tree, leaf: Leaf) -> str:
    if leaf.stats is None:
        return ""
    if not leaf.stats.weight:
        return ", no rows"
    if isinstance(leaf.stats, ValueStats):
        return f", n={show_amount(leaf.stats.weight)}, sd={show_amount(math.sqrt(leaf.stats.variance))}"
    right = leaf.stats.weights[tree.classes.index(leaf.value)]
    return f", {show_amount(right)} of {show_amount(leaf.stats.weight)}"
