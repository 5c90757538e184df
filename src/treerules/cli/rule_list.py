"""A rule table for the terminal."""

from typing import Any

from treerules.analysis.rules import rules
from treerules.data.tables import Columns
from treerules.model.tree import Tree
from treerules.regions.wording import MOST_CATEGORIES, premise, show_amount, show_answer, show_share


def rule_list(tree: Tree, table: Columns) -> str:
    """The figures come first, because the rules' own text has no fixed width."""
    names = [name for name in table if name not in ("conditions", "prediction")]
    columns = [[name, *(_figure(name, value) for value in table[name])] for name in names]
    aligned = [[cell.rjust(width) for cell in column] for column, width in zip(columns, map(_width, columns))]
    texts = [
        f"{premise(rule.conditions, MOST_CATEGORIES)} "
        f"{show_answer(rule.prediction, is_class=bool(tree.classes))}"
        for rule in rules(tree)
    ]
    return "\n".join(map("  ".join, zip(*aligned, ["rule", *texts])))


def _width(cells: list[str]) -> int:
    return max(map(len, cells))


def _figure(name: str, value: Any) -> str:
    if value is None:
        return "-"
    if name == "lift":
        return f"{value:.2f}"
    show = show_share if name.startswith(("share", "confidence")) else show_amount
    sign = "-" if value < 0 else "+" if value > 0 and name.endswith("_shift") else ""
    return sign + show(abs(value))
