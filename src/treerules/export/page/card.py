"""A scorecard's rules, with their points and what each of them catches."""

from collections.abc import Iterator
from typing import NamedTuple

from attrs import frozen

from treerules.analysis.rule_table import rule_table
from treerules.analysis.rules import plain_conditions, rules, show_points
from treerules.analysis.totals import total_notes, total_table
from treerules.export.page.account import Account
from treerules.export.page.rule_list import Heading, cells, holdout_table
from treerules.export.page.samples import HOLDOUT, TRAINING, Holdout, show_size
from treerules.export.page.trees import exact_words, plain_words
from treerules.model.ensemble import Ensemble
from treerules.model.tree import leaves
from treerules.words.numbers import show_class, show_percent, show_rounded


class CardLine(NamedTuple):
    rule_id: int  # which is also the number of its tree
    leaf: int  # the number of the leaf in which the rule holds
    plain: list[str]
    exact: list[str]
    points: float
    points_words: str


@frozen
class Card:
    lines: list[CardLine]
    columns: list[Heading]
    notes: tuple[str, ...]
    totals: list[list[str]]  # some totals, and their answers


def card_of(model: Ensemble, holdout: Holdout | None, account: Account) -> Card:
    lines = [
        CardLine(
            rule.id,
            next(number for number, leaf in enumerate(leaves(model.trees[rule.id - 1]), 1) if leaf.value),
            list(map(plain_words, plain_conditions(rule))),
            list(map(exact_words, rule.conditions)),
            rule.points or 0.0,
            show_points(rule.points or 0.0),
        )
        for rule in rules(model)
    ]
    columns = [
        column
        for column in _columns(model, holdout, account)
        if any(c.value is not None for c in column.cells)
    ]
    notes = rules(model, plain=True).footnotes[len(total_notes(model)) :]  # the account has the first ones
    return Card(lines, columns, notes, total_table(model))


def _columns(model: Ensemble, holdout: Holdout | None, account: Account) -> Iterator[Heading]:
    unit = "exposure" if model.target.exposure else "weight" if model.target.weights else "rows"
    samples = {TRAINING: (rule_table(model), unit)}
    if holdout is not None:
        samples[HOLDOUT] = holdout_table(model, holdout, account.label), holdout.unit
    levels = {
        "rate": (f"Rate of {show_class(account.label)}", show_percent),
        "event_rate": (str(account.quantity), show_rounded),
        "mean": ("Mean", show_rounded),
    }
    for sample, (table, unit) in samples.items():
        sizes = [show_size(weight or 0, unit) for weight in table["support"]]
        yield Heading("Share", sample, cells(table["share"], show_percent, sizes))
        for name, (title, show) in levels.items():
            if name in table:
                yield Heading(title, sample, cells(table[name], show))
                yield Heading("Lift", sample, cells(table["lift"], "{:.2f}".format))
