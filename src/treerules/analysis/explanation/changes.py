"""The rule that answers a row, and the changes that would get it another answer."""

from collections.abc import Iterator, Sequence
from typing import Any

from attrs import field, frozen

from treerules.analysis.rules import Rule, rule_words, rules
from treerules.model.inputs import columns_of
from treerules.model.scalars import Label, following
from treerules.model.schema import Feature, codes_of
from treerules.model.tree import Tree, tested_features
from treerules.regions.conditions import Condition, Ranges, is_empty
from treerules.regions.examples import values_in
from treerules.scoring.rows import Row
from treerules.words.branches import describe
from treerules.words.markup import html_table
from treerules.words.numbers import show_amount, show_text, show_value

NearMiss = tuple[Rule, Condition]
"""A rule, and the one condition of it that a row fails."""


@frozen
class Change:
    """Any value that meets `condition` gives the row another `prediction`. `value` is the nearest one."""

    feature: str
    value: Any
    condition: Condition
    prediction: Label
    rule_id: int

    def __str__(self) -> str:
        return f"{describe(self.condition)} gives {_show_answer(self.prediction)} (rule {self.rule_id})"


@frozen(repr=False)
class Explanation:
    """The `rule` that fired, the row's `values` of the tested features, and the nearest `changes`."""

    rule: Rule
    values: Row = field(hash=False)
    changes: tuple[Change, ...]

    @property
    def prediction(self) -> Label:
        return self.rule.prediction

    def _heading(self) -> str:
        evidence = rule_words(self.rule)[2]
        return f"{_show_answer(self.prediction)}, by rule {self.rule.id}{evidence and f'  [{evidence}]'}"

    def _reasons(self) -> list[tuple[str, str]]:
        return [
            (describe(each), f"{show_text(each.feature)} is {show_value(self.values[each.feature])}")
            for each in self.rule.conditions
        ]

    def _alternatives(self) -> list[str]:
        if not self.changes:
            return ["No change of one feature gives another answer."]
        return ["Nearest changes:", *(f"  {change}" for change in self.changes)]

    def __str__(self) -> str:
        width = max((len(condition) for condition, _ in self._reasons()), default=0)
        reasons = (f"  {condition:{width}}  ({value})" for condition, value in self._reasons())
        return "\n".join([self._heading(), *reasons, *self._alternatives()])

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        reasons, notes = self._reasons(), ["\n".join(self._alternatives())]
        return html_table(self._heading(), ("condition", "this row"), reasons, len(reasons), notes)


def _show_answer(answer: Label) -> str:
    return show_amount(answer) if isinstance(answer, float) else show_value(answer)


def explain_tree(tree: Tree, values: Row, label: Label | None) -> Explanation:
    features = tested_features(tree)
    misses: dict[str, list[NearMiss]] = {feature.name: [] for feature in features}
    for rule in rules(tree, label=label):
        failed = [each for each in rule.conditions if not each.holds(values[each.feature])]
        if not failed:
            fired = rule
        elif len(failed) == 1 and not is_empty(failed[0]):
            misses[failed[0].feature].append((rule, failed[0]))
    changes: list[Change] = []
    # A change to a column that a computed feature reads would move that too.
    coupled = {each.name for each in columns_of(each for each in features if each.is_computed)}
    for feature in (each for each in features if each.name not in coupled):
        others = [miss for miss in misses[feature.name] if miss[0].prediction != fired.prediction]
        nearest = _other_levels if feature.has_levels else _nearest_values
        changes += (
            Change(feature.name, value, condition, rule.prediction, rule.id)
            for value, (rule, condition) in nearest(feature, values[feature.name], others)
        )
    return Explanation(fired, values, tuple(changes))


def _nearest_values(feature: Feature, now: Any, misses: Sequence[NearMiss]) -> Iterator[tuple[Any, NearMiss]]:
    """The nearest value below, the nearest above, and missing. Nothing is nearest to a missing value."""
    if now is None:
        yield from ((next(values_in(miss[1], feature)), miss) for miss in misses)
        return
    below: dict[Any, NearMiss] = {}
    above: dict[Any, NearMiss] = {}
    for miss in misses:
        assert isinstance(miss[1], Ranges)
        for low, high in miss[1].spans:
            if high is not None and high < now:
                below[high] = miss
            else:
                above[following(low)] = miss
    found = sorted(below.items())[-1:] + sorted(above.items())[:1]
    yield from found
    listed = [miss for _, miss in found]
    yield from ((None, miss) for miss in misses if miss[1].missing and miss not in listed)


def _other_levels(feature: Feature, now: Any, misses: Sequence[NearMiss]) -> Iterator[tuple[Any, NearMiss]]:
    """A category for each miss. Ordered ones come nearest first, and known ones before the rest."""
    ranks = codes_of(feature)
    origin = ranks.get(now, 0) if feature.kind == "ordered" else 0

    def distance(value: Any) -> int:
        return abs(ranks[value] - origin) if value in ranks else len(ranks)

    found = [(min(values_in(miss[1], feature), key=distance), miss) for miss in misses]
    yield from sorted(found, key=lambda pair: distance(pair[0]))
