"""The rule table, in words and with the numbers to sort it by."""

from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from attrs import frozen

from treerules.analysis.footnotes import constraint_phrases, pooled_rules
from treerules.analysis.rule_table import rule_table
from treerules.analysis.rules import plain_conditions, rules
from treerules.data.tables import Columns
from treerules.export.colours import node_colours
from treerules.export.page.account import Account
from treerules.export.page.chance import Drift, event_interval, psi_by_chance
from treerules.export.page.samples import HOLDOUT, TRAINING, Holdout, show_size
from treerules.export.page.trees import exact_words, plain_words, unit_of
from treerules.model.ensemble import Model
from treerules.model.rates import wilson_interval
from treerules.model.scalars import Label
from treerules.model.tree import Tree, leaves, outline
from treerules.words.figures import NodeFigures
from treerules.words.numbers import show_class, show_percent, show_rounded

Interval = tuple[Any, Any]


class Cell(NamedTuple):
    value: float | None
    words: str
    detail: str = ""
    trend: int = 0  # 1 or -1 where a holdout's interval lies wholly above or below that of training
    is_interval: bool = False  # whether the detail is one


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
    is_pooled: bool
    remark: str  # for a row that is tried


@frozen
class RuleList:
    lines: list[RuleLine]
    columns: list[Heading]
    drift: Drift | None

    @property
    def has_intervals(self) -> bool:
        return any(cell.is_interval for column in self.columns for cell in column.cells)


def rule_list(tree: Tree, holdout: Holdout | None, account: Account) -> RuleList:
    label, unit = account.label, unit_of(tree)
    trained = rule_table(tree, label=label)
    intervals = _intervals(trained, is_weighted=bool(tree.target.weights))
    columns, drift = list(_figures(TRAINING, trained, unit, account, intervals)), None
    found = trained if holdout is None else holdout_table(tree, holdout, label)
    if holdout is not None:
        fresh = _intervals(found, is_weighted=holdout.sample.weights is not None)
        columns += _figures(HOLDOUT, found, holdout.unit, account, fresh, intervals)
    ranked = found if "lift" in found else trained
    columns += _ranking(HOLDOUT if ranked is not trained else TRAINING, ranked, label)
    if holdout is not None and None not in found["psi"]:
        columns += _drift(found)
        are_rows = unit == holdout.unit == "rows"
        by_chance = psi_by_chance(trained["support"], sum(found["support"])) if are_rows else None
        drift = Drift(sum(found["psi"]), by_chance)
    known = [column for column in columns if any(cell.value is not None for cell in column.cells)]
    return RuleList(list(_lines(tree, label, intervals)), known, drift)


def holdout_table(model: Model, holdout: Holdout, label: Label | None) -> Columns:
    sample = holdout.sample
    weights = False if sample.weights is None else sample.weights  # or a lack of them is warned of twice
    return rule_table(
        model, sample.rows, target=sample.target, weights=weights, exposure=sample.exposure, label=label
    )


def _lines(tree: Tree, label: Label | None, intervals: Sequence[Interval]) -> Iterator[RuleLine]:
    figures, colours = NodeFigures(tree, plain=True), node_colours(tree, label)
    pooled = set(pooled_rules(tree))
    for rule, leaf, position, (low, high) in zip(rules(tree), leaves(tree), outline(tree).leaves, intervals):
        remarks = []
        if rule.events is not None and low is not None:
            remarks.append(
                f"Its training rows had {show_rounded(rule.events)} event{'s' * (rule.events != 1)}, which "
                f"gives a 95% interval of {show_rounded(low)} to {show_rounded(high)}."
            )
        if rule.id in pooled:
            remarks.append(f"It was pooled with others, so that {'; and '.join(constraint_phrases(tree))}.")
        yield RuleLine(
            rule.id,
            list(map(plain_words, plain_conditions(rule))),
            list(map(exact_words, rule.conditions)),
            figures.answer(leaf),
            tree.classes.index(leaf.value) if tree.classes else float(leaf.value),
            colours[position],
            rule.id in pooled,
            " ".join(remarks),
        )


def cells(values: Sequence[Any], show: Callable[[float], str], details: Sequence[str] = ()) -> list[Cell]:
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
    account: Account,
    intervals: Sequence[Interval],
    before: Sequence[Interval] | None = None,
) -> Iterator[Heading]:
    def rates(values: Sequence[float | None], show: Callable[[float], str]) -> list[Cell]:
        return [_rate(*each, show) for each in zip(values, intervals, before or intervals)]

    sizes = [show_size(weight or 0, unit) for weight in table["support"]]
    yield Heading("Share", sample, cells(table["share"], show_percent, sizes))
    if "confidence" in table:
        title = "Right" if account.label is None else f"Rate of {show_class(account.label)}"
        yield Heading(title, sample, rates(table.get("rate", table["confidence"]), show_percent))
    if "mean" in table:
        spreads = [None if rows == 1 else spread for rows, spread in zip(table["support"], table["spread"])]
        yield Heading("Mean", sample, cells(table["mean"], show_rounded, _details(spreads, "sd {}")))
    if "event_rate" in table:
        yield Heading("Events", sample, cells(table["events"], show_rounded))
        yield Heading(str(account.quantity), sample, rates(table["event_rate"], show_rounded))


def _intervals(table: Columns, *, is_weighted: bool) -> list[Interval]:
    """The 95% interval of each rule's rate or confidence. Its ends are None where the rows are unknown."""
    if "rate" in table:
        return list(zip(table["rate_low"], table["rate_high"]))
    interval = event_interval if "event_rate" in table else wilson_interval
    rates = table.get("event_rate") or table.get("confidence") or [None] * len(table["support"])
    return [
        (None, None) if rate is None or is_weighted else interval(rate * size, size)
        for rate, size in zip(rates, table["support"])
    ]


def _rate(rate: float | None, new: Interval, old: Interval, show: Callable[[float], str]) -> Cell:
    if rate is None or None in new:
        return Cell(rate, "–" if rate is None else show(rate))
    trend = 0 if None in old else (new[0] > old[1]) - (new[1] < old[0])
    return Cell(rate, show(rate), " to ".join(map(show, new)), trend, is_interval=True)


def _ranking(sample: str, table: Columns, label: Label | None) -> Iterator[Heading]:
    if "probability" in table:
        yield Heading("Probability", "model", cells(table["probability"], show_percent))
    if label is not None:
        yield Heading("Lift", sample, cells(table["lift"], "{:.2f}".format))
        yield Heading("Capture", sample, cells(table["capture"], show_percent))


def _drift(table: Columns) -> Iterator[Heading]:
    if shifts := table.get("rate_shift") or table.get("confidence_shift"):
        yield Heading("Change", "points", cells(shifts, lambda shift: f"{100 * shift:+z.1f}"))
    elif shifts := table.get("mean_shift") or table.get("event_rate_shift"):
        largest = max((abs(shift) for shift in shifts if shift), default=1)
        decimals = max(0, 2 - Decimal(largest).adjusted())  # alike in the whole column
        yield Heading("Change", "", cells(shifts, f"{{:+z,.{decimals}f}}".format))
    yield Heading("Drift", "PSI", cells(table["psi"], "{:.3f}".format))
