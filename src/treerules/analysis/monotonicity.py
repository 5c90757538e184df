"""Whether a model's answer only rises, or only falls, with one feature."""

import itertools
import math
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, get_args

import numpy as np
from attrs import evolve, field, frozen
from toolz import interleave, partition_all

from treerules.arrays import Array
from treerules.errors import TreeRulesError, check_choice, listing, suggestion
from treerules.model.constraints import Direction
from treerules.model.ensemble import Ensemble, Model, terms
from treerules.model.inputs import as_column, columns_of, on_inputs
from treerules.model.outputs import PREDICTION, PROBABILITY, Output
from treerules.model.program import lower
from treerules.model.rates import class_position
from treerules.model.scalars import Label, as_tuple
from treerules.model.schema import Feature
from treerules.model.steps import Step
from treerules.model.tree import Tree, check_model, tested_features
from treerules.regions.bins import intervals
from treerules.regions.boxes import Box, intersection
from treerules.regions.examples import anything, example_row, values_in
from treerules.regions.order import (
    leaf_ends,
    leaves_above,
    levels_in_order,
    masked_numbers,
    values_around_gaps,
)
from treerules.scoring.predict import answers
from treerules.scoring.rows import Row
from treerules.words.numbers import show_apart, show_row, show_text, show_value

__all__ = ["CannotTell", "Direction", "Violation", "monotone_violations", "violations"]
_MOST_ROWS, _MOST_WALKS = 200_000, 10_000
_BATCH = 5_000


# A sum of monotone trees is monotone, even in floating point, and every link keeps the order.
#
# But a tree that falls may be outweighed by others that rise, and to decide that in general is NP-hard. So
# where some tree falls, rows are tried: every kind of row if there are few, or else random ones at the falls.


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
class Trend:
    feature: Feature
    sign: int  # 1 for increasing
    column: int | None  # of the class whose probability is the answer
    ranked: tuple[Label, ...]  # the classes from low to high, if a class is the answer

    @classmethod
    def of(
        cls, model: Model, name: str, direction: Direction, label: Label | None, order: Sequence[Label] | None
    ) -> "Trend":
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


def tree_violations(tree: Tree, trend: Trend) -> Iterator[Violation]:
    name = trend.feature.name
    answers, scores = trend.answers_and_scores(lambda output: output.of_leaves(tree))
    for (low, high), (below, above), shared in falls(tree, trend.feature, scores):
        row = example_row(shared, tree.features)
        rows = {**row, name: below}, {**row, name: above}
        yield Violation(name, rows, (answers[low], answers[high]), (low + 1, high + 1), tuple(shared))


def falls(
    tree: Tree, feature: Feature, scores: Array
) -> Iterator[tuple[tuple[int, int], tuple[Any, Any], Box]]:
    """Pairs of leaves whose score falls as the feature grows, a value in each, and the box they share."""
    if feature not in tested_features(tree):
        return
    ends, others = leaf_ends(tree, feature)
    for low, above in leaves_above(tree, feature, ends, others):
        for high in above[scores[above] < scores[low]].tolist():
            yield (low, high), (ends[low][0], ends[high][-1]), intersection(others[low], others[high])


class CannotTell(TreeRulesError):
    """The ensemble is not monotone tree by tree, and no row was found on which the whole is not."""


def ensemble_violations(model: Ensemble, trend: Trend) -> Iterator[Violation]:
    """At most one."""
    suspects = _falling_boxes(model, trend)
    first = next(suspects, None)
    if first is None:
        return
    feature = trend.feature
    steps = levels_in_order(feature) or [each for each in _kinds(model, feature) if each is not None]
    kinds = {each.name: _kinds(model, each) for each in tested_features(model) if each != feature}
    count = min(_MOST_WALKS, 1 + _MOST_ROWS // len(steps))
    is_exhaustive = math.prod(map(len, kinds.values())) <= count
    contexts = (
        (dict(zip(kinds, values)) for values in itertools.product(*kinds.values()))
        if is_exhaustive
        else itertools.islice(_rows_in(itertools.chain([first], suspects), kinds), count)
    )
    for batch in partition_all(1 + _BATCH // len(steps), contexts):
        if witness := _steepest_fall(model, trend, steps, batch):
            yield witness
            return
    if not is_exhaustive:
        raise CannotTell(
            f"Cannot tell whether the ensemble is monotone in {feature.name!r}. Some of its trees are not, "
            f"but the others made up for them on all {count * len(steps):,} rows that were tried. To get a "
            "proof, train it with a monotone constraint."
        )


def _falling_boxes(model: Ensemble, trend: Trend) -> Iterator[Box]:
    """Where one tree goes against the direction, taken from each tree in turn."""
    signs = _signs(model, trend)
    found = interleave(
        falls(term.tree, trend.feature, sign * trend.sign * np.sign(model.scale) * values)
        for term in terms(model)
        for score, values in zip(term.scores, term.values.T)
        for sign in signs[score]
    )
    return (box for _, _, box in found)


def _signs(model: Ensemble, trend: Trend) -> list[tuple[int, ...]]:
    """Enough for the answer to rise: each raw score rises (1), falls (-1), stays (both) or is free (none)."""
    if model.after_link:
        top = (
            1
            if not model.classes
            else model.classes.index(trend.ranked[-1])
            if trend.column is None
            else trend.column
        )
        return [tuple(sign if top else -sign for sign in _direction(steps)) for steps in model.after_link]
    if not model.classes:
        return [(1,)]
    order = [model.classes.index(label) for label in trend.ranked]
    top = order[-1] if trend.column is None else trend.column
    if model.n_scores == 1:
        return [(1 if top == 1 else -1,)]
    scores = range(model.n_scores)
    if trend.column is not None:
        return [(1,) if score == top else (-1,) * (model.link == "softmax") for score in scores]
    if model.cutoff:
        return [(1 if score == top else -1,) * (score == model.cutoff_score) for score in scores]
    return [(1,) if score == top else (-1,) if score == order[0] else (1, -1) for score in scores]


def _direction(steps: Sequence[Step]) -> tuple[int, ...]:
    """1 if the steps keep the order and -1 if they turn it round; both if they may do either."""
    sign = 1
    for step in steps:
        rises = np.diff(step.parameters[1::2]) if step.operation == "interpolate" else np.zeros(0)
        if step.operation == "square" or ((rises > 0).any() and (rises < 0).any()):
            return 1, -1
        if (rises < 0).any() or (step.operation in ("multiply", "divide") and step.parameters[0] < 0):
            sign = -sign
    return (sign,)


def _kinds(model: Ensemble, feature: Feature) -> list[Any]:
    """A value for each set of values that no test tells apart: numbers and dates ascending, and None last."""
    if feature.has_levels:
        return list(values_in(anything(feature), feature))
    pieces = intervals(model, feature)
    if feature.missing_spans:
        return [
            *sorted(
                [
                    *masked_numbers(feature),
                    *(value for each in pieces for value in values_around_gaps(each, feature)),
                ]
            ),
            None,
        ]
    return [*(value for each in pieces for value in itertools.islice(values_in(each, feature), 1)), None]


def _rows_in(boxes: Iterator[Box], kinds: Mapping[str, list[Any]]) -> Iterator[Row]:
    chance = random.Random(0)
    for box in itertools.cycle(boxes):
        choices = (
            (name, list(filter(box[name].holds, values)) if name in box else values)
            for name, values in kinds.items()
        )
        yield {name: chance.choice(values or [None]) for name, values in choices}


def _steepest_fall(
    model: Ensemble, trend: Trend, steps: list[Any], contexts: tuple[Row, ...]
) -> Violation | None:
    """Walks the feature through its `steps` in each of the rows."""
    name = trend.feature.name
    table = {other: [row[other] for row in contexts for _ in steps] for other in contexts[0]}
    table[name] = steps * len(contexts)
    found, scores = trend.answers_and_scores(lambda output: answers(model, table, output))
    scores = scores.reshape(len(contexts), -1)
    with np.errstate(invalid="ignore"):  # infinite predictions
        noise = trend.output.tolerance(model) * np.maximum(1, np.abs(scores[:, 1:]))
        drops = np.nan_to_num(scores[:, :-1] - scores[:, 1:] - noise)
    if not (drops > 0).any():
        return None
    context, step = divmod(int(drops.argmax()), len(steps) - 1)
    row, at = example_row({}, model.features) | contexts[context], context * len(steps) + step
    rows = {**row, name: steps[step]}, {**row, name: steps[step + 1]}
    return Violation(name, rows, (found[at], found[at + 1]), None, tuple(contexts[context]))


def monotone_violations(
    tree: Model,
    feature: str,
    direction: Direction,
    *,
    label: Label | None = None,
    order: Sequence[Label] | None = None,
) -> tuple[Violation, ...]:
    """A witness for each pair of leaves whose answers go against `direction` as the feature grows.

    The answer is the prediction, or the probability of the class `label`. `order` lists the classes from
    low to high, which text classes need. Missing values and unseen categories have no place in an order.

    An ensemble gives none if it is proved monotone, or one witness, or else raises `CannotTell`.
    """
    return tuple(violations(tree, feature, direction, label, order))


def violations(
    model: Model, name: str, direction: Direction, label: Label | None, order: Sequence[Label] | None
) -> Iterator[Violation]:
    trend = Trend.of(model, name, direction, label, order)
    computed = [each for each in tested_features(model) if each.is_computed]
    offset = lower(model).offset
    if name in [each.name for each in columns_of(computed)] or (offset and name == offset.feature):
        raise CannotTell(
            f"Cannot tell whether the model is monotone in {name!r}, as it also enters a derived column, a "
            "look-up or the offset. Ask about a derived column itself."
        )
    plain, trend = (
        (on_inputs(model), evolve(trend, feature=as_column(trend.feature)))
        if computed or offset
        else (model, trend)
    )
    found = tree_violations(plain, trend) if isinstance(plain, Tree) else ensemble_violations(plain, trend)
    if computed and next(found, None) is not None:
        raise CannotTell(
            f"Cannot tell whether the model is monotone in {name!r}. It is not if "
            f"{listing(each.name for each in computed)} "
            "could take any value, but the model computes that from other columns."
        )
    return found
