"""Models and rule tables for the terminal."""

import itertools
import re
from typing import Any

import treerules as tr
from treerules.analysis.footnotes import footnotes
from treerules.data.tables import Columns
from treerules.model.ensemble import Model
from treerules.model.scalars import Label
from treerules.words.branches import MOST_CATEGORIES
from treerules.words.numbers import counted, show_amount, show_answer, show_share, show_text

_SHARES = ("share", "confidence", "rate", "capture", "probability")
_MOST_IMPORTANCES = 10


def model_listing(
    model: Model, label: Label | None = None, plain: bool | None = None, data: Any = None
) -> str:
    """A tree's rules, a scorecard, or an ensemble's summary. The wording is plain unless that is refused."""
    plain = plain is not False
    if isinstance(model, tr.Ensemble) and model.is_scorecard:
        return str(model)
    if isinstance(model, tr.Ensemble):
        ranked = itertools.islice(tr.importances(model).items(), _MOST_IMPORTANCES)
        shares = (f"{show_share(share):>10}  {show_text(name)}" for name, share in ranked if share)
        return "\n".join([str(model), "", "importance  feature", *shares])
    size = f"{counted(model.n_leaves, 'rule')}, depth {model.depth}"
    task = f"Task: {model.task} of {show_text(model.target.name)} ({size})"
    table = tr.rule_table(model, data, label=label, plain=plain, max_categories=MOST_CATEGORIES)
    return f"{rule_list(model, table, label, plain)}\n\n{task}"


def rule_list(tree: tr.Tree, table: Columns, label: Label | None, plain: bool) -> str:
    """The figures come first, because the rules' own text has no fixed width."""
    names = [name for name in table if name not in ("conditions", "prediction")]
    columns = [[name, *(_figure(name, value) for value in table[name])] for name in names]
    padded = [[cell.rjust(width) for cell in column] for column, width in zip(columns, map(_width, columns))]
    premises = ["always"] if tree.n_leaves == 1 else [f"if {each} then" for each in table["conditions"]]
    answers = (show_answer(value, is_class=bool(tree.classes)) for value in table["prediction"])
    lines = map("  ".join, zip(*padded, ["rule", *map(" ".join, zip(premises, answers))]))
    notes = list(footnotes(tree, plain=plain))
    if label is not None:
        has_intervals = any(low is not None for low in table.get("rate_low", ()))
        interval = ", from rate_low to rate_high at 95%" * has_intervals
        notes.append(f"The rate is that of {show_answer(label, is_class=True)}{interval}.")
    if table["conditions"] != tr.rule_table(tree, plain=plain)["conditions"]:
        notes.append("Long lists of categories are shortened. `treerules rules --whole` shows them all.")
    return "\n".join([*lines, *notes])


def aligned(table: Columns) -> str:
    """A table of figures, with text on the left of its column."""
    columns = [[name, *(_figure(name, each) for each in values)] for name, values in table.items()]
    sides = (
        str.ljust if any(isinstance(each, str) for each in values) else str.rjust for values in table.values()
    )
    padded = [[side(cell, _width(column)) for cell in column] for column, side in zip(columns, sides)]
    return "\n".join("  ".join(row).rstrip() for row in zip(*padded))


def _width(cells: list[str]) -> int:
    return max(map(len, cells))


def _figure(name: str, value: Any) -> str:
    if value is None:
        return "-"
    if isinstance(value, str):
        return value
    if name in ("lift", "psi"):
        return f"{value:.2f}" if name == "lift" else f"{value:.3f}"
    show = show_share if re.sub("^(alone|added|cumulative)_", "", name).startswith(_SHARES) else show_amount
    sign = "-" if value < 0 else "+" if value > 0 and name.endswith("_shift") else ""
    return sign + show(abs(value))
