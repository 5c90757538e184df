"""What is to be in order, and the two rows that show it is not."""

from collections.abc import Callable, Sequence
from typing import Any, get_args

import numpy as np
from attrs import field, frozen

from treerules.analysis.rates import class_position
from treerules.arrays import Array
from treerules.errors import TreeRulesError, check_choice, listing, suggestion
from treerules.model.constraints import Direction
from treerules.model.ensemble import Model
from treerules.model.outputs import PREDICTION, PROBABILITY, Output
from treerules.model.scalars import Label, as_tuple
from treerules.model.schema import Feature
from treerules.model.tree import check_model
from treerules.regions.rows import Row
from treerules.regions.wording import show_apart, show_row, show_text, show_value


@frozen(repr=False)
class Violation:
    """Two `rows` that differ only in `feature`, the lower value first, whose `answers` are out of order."""

    feature: str
    rows: tuple[Row, Row] = field(hash=False)
    answers: tuple[Label, Label]
    rule_ids: tuple[int, int] | None  # an ensemble has none
    _context: tuple[str, ...]  # the other features that have a part

    def __str__(self) -> str:
        rules = [f" (rule {number})" for number in self.rule_ids] if self.rule_ids else ["", ""]
        lower, higher = (
            f"{show_text(self.feature)} = {show_value(row[self.feature])} gives {answer}{rule}"
            for row, answer, rule in zip(self.rows, show_apart(*self.answers), rules)
        )
        rest = show_row({name: self.rows[0][name] for name in self._context})
        return f"{lower} but {higher}" + (f", with {rest}" if rest else "")

    def __repr__(self) -> str:
        return f"<Violation {self}>"


@frozen
class Question:
    feature: Feature
    sign: int  # 1 for increasing
    column: int | None  # of the class whose probability is the answer
    ranked: tuple[Label, ...]  # the classes from low to high, if a class is the answer

    @classmethod
    def of(
        cls, model: Model, name: str, direction: Direction, label: Label | None, order: Sequence[Label] | None
    ) -> "Question":
        check_model(model)
        check_choice("direction", direction, get_args(Direction))
        feature, sign = _ordered_feature(model, name), 1 if direction == "increasing" else -1
        if label is not None and order is not None:
            raise TreeRulesError(
                "label asks about a probability and order about the prediction. Give only one."
            )
        if label is not None:
            return cls(feature, sign, class_position(model, label), ())
        return cls(feature, sign, None, _ranked_classes(model, order))

    @property
    def output(self) -> Output:
        return PREDICTION if self.column is None else PROBABILITY

    def answers_and_scores(self, answers_of: Callable[[Output], Array]) -> tuple[list[Any], Array]:
        """The answers, and for each a number that must not fall as the feature grows."""
        found = answers_of(self.output) if self.column is None else answers_of(self.output)[:, self.column]
        answers, ranks = found.tolist(), {label: rank for rank, label in enumerate(self.ranked)}
        return answers, self.sign * (np.array([ranks[each] for each in answers]) if ranks else found)


def _ordered_feature(model: Model, name: str) -> Feature:
    by_name = {each.name: each for each in model.features}
    if not isinstance(name, str) or name not in by_name:
        kind = type(model).__name__.lower()
        raise TreeRulesError(f"The {kind} has no feature {name!r}. {suggestion(name, by_name)}")
    feature = by_name[name]
    if feature.kind == "categorical" and any(isinstance(level, str) for level in feature.levels):
        raise TreeRulesError(
            f"The categories of {name!r} have no order. Give one with fit(ordered={{{name!r}: [...]}})."
        )
    return feature


def _ranked_classes(model: Model, order: Sequence[Label] | None) -> tuple[Label, ...]:
    classes: tuple[Any, ...] = model.classes
    if not classes and order is not None:
        raise TreeRulesError(f"A regression {type(model).__name__.lower()} has no classes. Leave order out.")
    if order is None and len(classes) > 1 and isinstance(classes[0], str):
        raise TreeRulesError(
            f"The classes {listing(classes)} have no order. Give label= to check the probability of "
            "one, or order= with all of them from low to high."
        )
    ranked = tuple(sorted(classes)) if order is None else as_tuple(order, "order")
    if len(set(ranked)) < len(ranked) or not set(classes) <= set(ranked):
        raise TreeRulesError(f"order must list each class once, from low to high: {listing(classes)}.")
    return tuple(label for label in ranked if label in classes)
