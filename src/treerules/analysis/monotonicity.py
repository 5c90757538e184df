"""Whether a tree's answer only rises, or only falls, with one feature."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, get_args

import numpy as np
from attrs import evolve, field, frozen
from toolz import concat

from treerules.arrays import Array
from treerules.errors import TreeRulesError, check_choice, listing, suggestion, warn
from treerules.model.outputs import leaf_probabilities, leaf_values
from treerules.model.scalars import Label, as_tuple
from treerules.model.schema import Feature
from treerules.model.tree import Tree, check_tree, outline, tested_features
from treerules.regions.boxes import intersection, node_boxes
from treerules.regions.conditions import Condition, Levels
from treerules.regions.examples import anything, example_row, values_in
from treerules.regions.overlaps import overlaps
from treerules.regions.rows import Row
from treerules.regions.wording import show_apart, show_row, show_text, show_value

Direction = Literal["increasing", "decreasing"]


@frozen(repr=False)
class Violation:
    """Two `rows` that differ only in `feature`, the lower value first, whose `answers` are out of order."""

    feature: str
    rows: tuple[Row, Row] = field(hash=False)
    answers: tuple[Label, Label]
    rule_ids: tuple[int, int]
    _context: tuple[str, ...]  # the other features that either rule tests

    def __str__(self) -> str:
        lower, higher = (
            f"{show_text(self.feature)} = {show_value(row[self.feature])} gives {answer} (rule {number})"
            for row, answer, number in zip(self.rows, show_apart(*self.answers), self.rule_ids)
        )
        rest = show_row({name: self.rows[0][name] for name in self._context})
        return f"{lower} but {higher}" + (f", with {rest}" if rest else "")

    def __repr__(self) -> str:
        return f"<Violation {self}>"


def monotone_violations(
    tree: Tree,
    feature: str,
    direction: Direction,
    *,
    label: Label | None = None,
    order: Sequence[Label] | None = None,
) -> tuple[Violation, ...]:
    """A witness for each pair of leaves whose answers go against `direction` as the feature grows.

    The answer is the prediction, or the probability of the class `label`. `order` lists the classes from
    low to high, which text classes need. Missing values and unseen categories have no place in an order.
    """
    return tuple(violations(tree, feature, direction, label, order))


def violations(
    tree: Tree, name: str, direction: Direction, label: Label | None, order: Sequence[Label] | None
) -> Iterator[Violation]:
    check_tree(tree)
    check_choice("direction", direction, get_args(Direction))
    feature = _ordered_feature(tree, name)
    answers, scores = _answers_and_scores(tree, label, order)
    scores = scores if direction == "increasing" else -scores
    if feature not in tested_features(tree):
        return
    boxes = [node_boxes(tree)[position] for position in outline(tree).leaves]
    ranks = {level: rank for rank, level in enumerate(_levels_in_order(feature))}
    ends = [_ends(box.get(name) or anything(feature), feature, ranks) for box in boxes]
    ranks = ranks or {value: rank for rank, value in enumerate(sorted(set(concat(ends))))}
    greatest = np.array([ranks[pair[-1]] if pair else -1 for pair in ends])
    others = [{key: each for key, each in box.items() if key != name} for box in boxes]
    for low, beside in overlaps(others, tree, node_boxes(tree)):
        if not ends[low]:
            continue
        offends = (greatest[beside] > ranks[ends[low][0]]) & (scores[beside] < scores[low])
        for high in beside[offends].tolist():
            shared = intersection(others[low], others[high])
            row = example_row(shared, tree.features)
            rows = {**row, name: ends[low][0]}, {**row, name: ends[high][-1]}
            yield Violation(name, rows, (answers[low], answers[high]), (low + 1, high + 1), tuple(shared))


def broken_constraints(tree: Tree) -> dict[str, Violation]:
    """A witness for each feature in which the tree goes against its own constraints."""
    if tree.constraints is None:
        return {}
    label = tree.constraints.label
    found = (
        (name, next(violations(tree, name, way, label, None), None))
        for name, way in tree.constraints.monotone
    )
    return {name: witness for name, witness in found if witness}


def upheld(tree: Tree, cause: str) -> Tree:
    """An edited tree, with only the constraints that still hold. It warns of the others."""
    broken = broken_constraints(tree)
    if tree.constraints is None or not broken:
        return tree
    for name, way in tree.constraints.monotone:
        if name in broken:
            warn(
                f"{cause} broke the constraint that {name!r} is {way}, so the tree drops it: {broken[name]}."
            )
    kept = [pair for pair in tree.constraints.monotone if pair[0] not in broken]
    return evolve(tree, constraints=evolve(tree.constraints, monotone=kept) if kept else None)


def _ordered_feature(tree: Tree, name: str) -> Feature:
    by_name = {each.name: each for each in tree.features}
    if not isinstance(name, str) or name not in by_name:
        raise TreeRulesError(f"The tree has no feature {name!r}. {suggestion(name, by_name)}")
    feature = by_name[name]
    if feature.kind == "categorical" and any(isinstance(level, str) for level in feature.levels):
        raise TreeRulesError(
            f"The categories of {name!r} have no order. Give one with fit(ordered={{{name!r}: [...]}})."
        )
    return feature


def _levels_in_order(feature: Feature) -> list[Any]:
    known: list[Any] = list(feature.levels)
    if feature.kind == "ordered":
        return known
    return [False, True] if known and isinstance(known[0], bool) else sorted(known)


def _ends(condition: Condition, feature: Feature, ranks: Mapping[Any, int]) -> list[Any]:
    """A leaf's least and greatest category. Neighbours' ranges never interleave, so one value serves."""
    if isinstance(condition, Levels):
        candidates = ranks if condition.others else sorted(condition.values, key=ranks.__getitem__)
        inside = list(filter(condition.holds, candidates))
        return inside[:1] + inside[-1:]
    return [] if condition.has_none else [next(values_in(condition, feature))]


def _answers_and_scores(
    tree: Tree, label: Label | None, order: Sequence[Label] | None
) -> tuple[list[Any], Array]:
    """Each leaf's answer, and a number that stands for its place in the order."""
    if label is not None and order is not None:
        raise TreeRulesError("label asks about a probability and order about the prediction. Give only one.")
    if tree.task == "regression":
        if label is not None or order is not None:
            raise TreeRulesError("A regression tree has no classes. Leave label and order out.")
        return leaf_values(tree).tolist(), leaf_values(tree)
    if label is not None:
        if label not in tree.classes:
            raise TreeRulesError(f"{label!r} is not a class. Choose from {listing(tree.classes)}.")
        probabilities = leaf_probabilities(tree)[:, tree.classes.index(label)]
        return probabilities.tolist(), probabilities
    if order is None and len(tree.classes) > 1 and isinstance(tree.classes[0], str):
        raise TreeRulesError(
            f"The classes {listing(tree.classes)} have no order. Give label= to check the probability of "
            "one, or order= with all of them from low to high."
        )
    classes: tuple[Any, ...] = tree.classes
    ranked = sorted(classes) if order is None else as_tuple(order, "order")
    if len(set(ranked)) < len(ranked) or not set(classes) <= set(ranked):
        raise TreeRulesError(f"order must list each class once, from low to high: {listing(classes)}.")
    answers = leaf_values(tree).tolist()
    return answers, np.array([ranked.index(answer) for answer in answers])
