"""One row's raw score, broken down into the contributions of its features."""

from typing import Any

from attrs import evolve, field, frozen

from treerules.analysis.explanation.paths import explained_labels, paths_of
from treerules.analysis.explanation.shapley import contributions
from treerules.analysis.rules import Rule, rules, show_points
from treerules.model.ensemble import Ensemble
from treerules.model.inputs import needed_columns
from treerules.model.outputs import PREDICTION, RAW_SCORE
from treerules.model.scalars import Label
from treerules.scoring.predict import answers
from treerules.scoring.rows import Row, read_row
from treerules.words.branches import describe_all
from treerules.words.markup import html_table
from treerules.words.numbers import counted, show_answer, show_rounded, show_text, show_value

_MOST_PRINTED = 12


@frozen(repr=False)
class Contributions:
    """`base`, the mean raw score, and the `contributions` of the features add up to the row's `raw_score`.

    The largest in size comes first. The score is that of the class `label`, and `values` are the row's.
    A scorecard also gives the `rules` that hold, whose points count towards the `favoured` class.
    """

    prediction: Label
    label: Label | None
    raw_score: float
    base: float
    contributions: dict[str, float] = field(hash=False)
    values: Row = field(hash=False)
    rules: tuple[Rule, ...] | None = None
    favoured: Label | None = None

    def _heading(self) -> str:
        answer = show_answer(self.prediction, is_class=self.label is not None)
        whose = "" if self.label is None else f" for {show_value(self.label)}"
        return f"{answer}, by a raw score of {show_rounded(self.raw_score)}{whose}"

    def _lines(self) -> list[tuple[str, str]]:
        parts = [
            (part, f"{show_text(name)} is {show_value(self.values[name])}")
            for name, part in self.contributions.items()
        ]
        if len(rest := parts[_MOST_PRINTED:]) > 1:
            parts[_MOST_PRINTED:] = [(sum(part for part, _ in rest), f"{len(rest)} other features")]
        signed = (("+" * (part >= 0) + show_rounded(part), cause) for part, cause in parts)
        return [(show_rounded(self.base), "on average"), *signed]

    def _points(self) -> list[str]:
        if self.rules is None:
            return []
        total = show_points(round(sum(rule.points or 0 for rule in self.rules), 12))
        held = (f"  {show_points(rule.points or 0)}  {describe_all(rule.conditions)}" for rule in self.rules)
        towards = "" if self.favoured is None else f" for {show_value(self.favoured)}"
        return [
            f"On the card, {counted(len(self.rules), 'rule')} and a total of {total} points{towards}",
            *held,
        ]

    def __str__(self) -> str:
        width = max(len(amount) for amount, _ in self._lines())
        lines = (f"  {amount:>{width}}  {cause}" for amount, cause in self._lines())
        return "\n".join([self._heading(), *lines, *self._points()])

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return html_table(
            self._heading(), ("contribution", "cause"), self._lines(), len(self._lines()), self._points()
        )


def explain_ensemble(model: Ensemble, row: Any, label: Label | None) -> Contributions:
    unmasked = [evolve(each, zero_as_missing=False, missing_between=()) for each in needed_columns(model)]
    table = [read_row(row, model.features, unmasked)]
    [prediction], labels = answers(model, table, PREDICTION).tolist(), explained_labels(model, label)
    label = prediction if len(labels) > 1 else labels[0]
    paths, [[*found, base]] = paths_of(model, label), contributions(model, table, label=label).tolist()
    credited = {name for names in paths.credited.values() for name in names}
    parts = {each.name: part for each, part in zip(model.features, found) if each.name in credited}
    scores = answers(model, table, RAW_SCORE).ravel().tolist()
    return Contributions(
        prediction,
        label,
        paths.sign * scores[model.classes.index(label) if label is not None and len(scores) > 1 else 0],
        base,
        dict(sorted(parts.items(), key=lambda item: -abs(item[1]))),
        read_row(table[0], model.features, [each for each in model.features if each.name in credited]),
        tuple(rule for rule in rules(model) if rule.matches(table[0])) if model.is_scorecard else None,
        model.favoured_class,
    )
