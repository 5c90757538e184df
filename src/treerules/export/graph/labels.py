"""The words in a graph's nodes and on its edges. Names, categories and labels appear as they are."""

from collections.abc import Iterable

from attrs import evolve

from treerules.model.impurity import impurities
from treerules.model.nodes import Groups, Leaf, Test, missing_branch
from treerules.model.scalars import Label
from treerules.model.stats import ClassStats
from treerules.model.tree import Tree, outline
from treerules.regions.conditions import branch_conditions
from treerules.regions.wording import describe, shortened, show_amount, show_answer, show_text, show_value

_LINE = 32


def title_lines(tree: Tree) -> list[str]:
    classes = listed("classes = [", map(_item, tree.classes), "]", 3 * _LINE) if tree.classes else []
    return [_name(tree.target.name), *classes]


def node_lines(tree: Tree, position: int) -> list[str]:
    """The node's test or answer, and then its statistics."""
    node = outline(tree).nodes[position]
    if not isinstance(node, Leaf):
        heading = " ".join(filter(None, (_name(node.test.feature), _comparison(node.test))))
    elif isinstance(node.value, str):
        heading = _name(node.value)
    else:
        heading = show_answer(node.value, is_class=bool(tree.classes))
    if node.stats is None:
        return [heading]
    impurity = float(impurities(tree)[1][position])
    lines = [
        heading,
        f"{tree.criterion} = {format(impurity, '.4g') if impurity < 1000 else show_amount(impurity)}",
        f"samples = {show_amount(node.stats.weight)}",
    ]
    if isinstance(node.stats, ClassStats):
        return lines + listed("counts = [", map(show_amount, node.stats.weights), "]", _LINE)
    return [*lines, f"mean = {show_amount(node.stats.mean)}"]


def edge_lines(test: Test, most: int | None) -> list[list[str]]:
    """For each branch, the values that take it."""
    if isinstance(test, Groups):
        return [_group_lines(test, branch, most) for branch in range(test.n_branches)]
    if branch_conditions(test)[0].has_all:
        return [[describe(condition, named=False)] for condition in branch_conditions(test)]
    return [
        [answer, "or missing"] if branch == test.default else [answer]
        for branch, answer in enumerate(("yes", "no"))
    ]


def _comparison(test: Test) -> str:
    """As in `<= 2.5`. It is empty for categories, and for a threshold that no value exceeds."""
    if isinstance(test, Groups):
        return ""
    left = evolve(branch_conditions(test)[0], missing=False)
    return "" if left.has_all else describe(left, named=False)


def _group_lines(test: Groups, branch: int, most: int | None) -> list[str]:
    levels = shortened([level for level in test.groups[branch] if level is not None], most, _item)
    is_boolean = any(type(level) is bool for level in test.categories) and len(test.categories) == 2
    rest = ["unlisted"] if branch == test.default and not is_boolean else []
    rest += ["missing"] if branch == missing_branch(test) else []
    if not levels:
        return [" or ".join(rest) or "never"]
    return listed("", levels, "", _LINE) + [f"or {word}" for word in rest]


def _name(text: str) -> str:
    """Text that stands alone needs quotes only to show where it begins and ends."""
    return text if text and text == text.strip() else f"“{text}”"


def _item(value: Label) -> str:
    """A value in a list. Text that could be misread there is quoted, but never escaped."""
    if not isinstance(value, str):
        return show_value(value)
    return value if show_text(value) == value and value != "unlisted" else f"“{value}”"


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
