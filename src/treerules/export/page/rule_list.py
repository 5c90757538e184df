"""The rule table, in words and with the numbers to sort it by."""

from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from attrs import frozen

from treerules.analysis.rule_table import rule_table
from treerules.analysis.rules import plain_conditions, rules
from treerules.data.tables import Columns
from treerules.export.colours import node_colours
from treerules.export.page.samples import HOLDOUT, TRAINING, Holdout, show_size
from treerules.export.page.trees import MOST_CATEGORIES, unit_of
from treerules.model.rates import wilson_interval
from treerules.model.scalars import Label
from treerules.model.tree import Tree, leaves, outline
from treerules.words.branches import describe
from treerules.words.figures import NodeFigures
from treerules.words.numbers import show_percent, show_rounded, show_value


class Cell(NamedTuple):
    value: float | None
    words: str
    detail: str = ""
    trend: int = 0  # 1 or -1 where a holdout's interval lies wholly above or below that of training


class Heading(NamedTuple):
    title: str
    sample: str
    cells: list[Cell]


class RuleLine(NamedTuple):
    rule_id: int
    plain: list[str]
    exact: list[str]
    answer: str
    rank: float  # of the answer, to sort by
    colour: str


@frozen
class RuleList:
    lines: list[RuleLine]
    columns: list[Heading]
    psi: float | None  # the population stability index
    chance_psi: float | None

    @property
    def has_intervals(self) -> bool:
        rates = (column for column in self.columns if column.title.startswith(("Right", "Rate of")))
        return any(cell.detail for column in rates for cell in column.cells)


def rule_list(tree: Tree, holdout: Holdout | None, label: Label | None) -> RuleList:
    trained = rule_table(tree, label=label)
    columns, psi, chance_psi = list(_figures(TRAINING, trained, unit_of(tree), label)), None, None
    found = trained if holdout is None else _holdout_table(tree, holdout, label)
    if holdout is not None:
        before = _intervals(trained, unit_of(tree)) if tree.classes else None
        columns += _figures(HOLDOUT, found, holdout.unit, label, before)
    ranked = found if "lift" in found else trained
    columns += _ranking(HOLDOUT if ranked is not trained else TRAINING, ranked, label)
    if holdout is not None and None not in found["psi"]:
        columns += _drift(found)
        psi = sum(found["psi"])
        if unit_of(tree) == holdout.unit == "rows":
            # From one population, PSI is near χ² with k - 1 degrees of freedom, times (1/n + 1/m).
            chance_psi = (tree.n_leaves - 1) * (1 / sum(trained["support"]) + 1 / sum(found["support"]))
    known = [column for column in columns if any(cell.value is not None for cell in column.cells)]
    return RuleList(list(_lines(tree, label)), known, psi, chance_psi)


def _holdout_table(tree: Tree, holdout: Holdout, label: Label | None) -> Columns:
    sample = holdout.sample
    weights = False if sample.weights is None else sample.weights  # or a lack of them is warned of twice
    return rule_table(
        tree, sample.rows, target=sample.target, weights=weights, exposure=sample.exposure, label=label
    )


def _lines(tree: Tree, label: Label | None) -> Iterator[RuleLine]:
    evidence, colours = NodeFigures(tree, plain=True), node_colours(tree, label)
    for rule, leaf, position in zip(rules(tree), leaves(tree), outline(tree).leaves):
        yield RuleLine(
            rule.id,
            [describe(each, most=MOST_CATEGORIES) for each in plain_conditions(rule)],
            list(map(describe, rule.conditions)),
            evidence.answer(leaf),
            tree.classes.index(leaf.value) if tree.classes else float(leaf.value),
            colours[position],
        )


def _cells(values: Sequence[Any], show: Callable[[float], str], details: Sequence[str] = ()) -> list[Cell]:
    return [
        Cell(None, "–") if value is None else Cell(value, show(value), detail)
        for value, detail in zip(values, details or [""] * len(values))
    ]


def _details(values: Sequence[Any], form: str) -> list[str]:
    return ["" if value is None else form.format(show_rounded(value)) for value in values]


def _figures(
    sample: str,
    table: Columns,
    unit: str,
    label: Label | None,
    before: Sequence[tuple[Any, Any]] | None = None,
) -> Iterator[Heading]:
    sizes = [show_size(weight or 0, unit) for weight in table["support"]]
    yield Heading("Share", sample, _cells(table["share"], show_percent, sizes))
    if "confidence" in table:
        title = "Right" if label is None else f"Rate of {show_value(label)}"
        yield Heading(title, sample, _rates(table, unit, before))
    if "mean" in table:
        spreads = [None if rows == 1 else spread for rows, spread in zip(table["support"], table["spread"])]
        yield Heading("Mean", sample, _cells(table["mean"], show_rounded, _details(spreads, "sd {}")))
    if "event_rate" in table:
        events = _details(table["events"], "events: {}")
        yield Heading("Event rate", sample, _cells(table["event_rate"], show_rounded, events))


def _intervals(table: Columns, unit: str) -> list[tuple[Any, Any]]:
    """The 95% interval of each rule's rate or confidence. Its ends are None where the rows are unknown."""
    if "rate" in table:
        return list(zip(table["rate_low"], table["rate_high"]))
    return [
        wilson_interval(rate * rows, rows) if rate is not None and unit == "rows" else (None, None)
        for rate, rows in zip(table["confidence"], table["support"])
    ]


def _rates(table: Columns, unit: str, before: Sequence[tuple[Any, Any]] | None) -> list[Cell]:
    def cell(rate: float | None, new: tuple[Any, Any], old: tuple[Any, Any]) -> Cell:
        if rate is None or None in new:
            return Cell(rate, "–" if rate is None else show_percent(rate))
        trend = 0 if None in old else (new[0] > old[1]) - (new[1] < old[0])
        return Cell(rate, show_percent(rate), " to ".join(map(show_percent, new)), trend)

    intervals = _intervals(table, unit)
    return list(map(cell, table.get("rate", table["confidence"]), intervals, before or intervals))


def _ranking(sample: str, table: Columns, label: Label | None) -> Iterator[Heading]:
    if "probability" in table:
        yield Heading("Probability", "model", _cells(table["probability"], show_percent))
    if label is not None:
        yield Heading("Lift", sample, _cells(table["lift"], "{:.2f}".format))
        yield Heading("Capture", sample, _cells(table["capture"], show_percent))


def _drift(table: Columns) -> Iterator[Heading]:
    if shifts := table.get("rate_shift") or table.get("confidence_shift"):
        yield Heading("Change", "points", _cells(shifts, lambda shift: f"{100 * shift:+z.1f}"))
    elif shifts := table.get("mean_shift") or table.get("event_rate_shift"):
        largest = max((abs(shift) for shift in shifts if shift), default=1)
        decimals = max(0, 2 - Decimal(largest).adjusted())  # alike in the whole column
        yield Heading("Change", "", _cells(shifts, f"{{:+z,.{decimals}f}}".format))
    yield Heading("Drift", "PSI", _cells(table["psi"], "{:.3f}".format))
