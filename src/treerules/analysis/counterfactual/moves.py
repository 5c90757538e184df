"""Turns "what is the least change?" into a choice among finitely many moves.

The columns that stay decide most tests, which leaves a few leaves of each tree. The tests on the way to those
cut each changing column into stretches, and only the nearest value of each stretch is worth trying.
Columns that meet in a computed feature form one part of the row, and move together. Others are a part each.
"""

import functools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from attrs import frozen

from treerules.analysis.counterfactual.crossings import crossings
from treerules.analysis.counterfactual.values import Candidates, Scale, other_categories
from treerules.arrays import Array
from treerules.data.columns import Column, from_values
from treerules.data.tables import Table
from treerules.errors import Option, TreeRulesError, listing
from treerules.model.constraints import Direction
from treerules.model.derived import parsed
from treerules.model.ensemble import Model
from treerules.model.inputs import columns_of, lookup_tree, needed_columns
from treerules.model.outputs import PREDICTION
from treerules.model.program import lower
from treerules.model.scalars import Label, previous
from treerules.model.schema import Feature, codes_of
from treerules.model.tree import outline, tested_features
from treerules.regions.bins import thresholds
from treerules.regions.boxes import Box, branches, reach
from treerules.regions.conditions import Condition, Levels, Ranges, levels
from treerules.scoring.predict import answers
from treerules.scoring.router import prepare
from treerules.scoring.rows import Row, read_row

_MOST_COMBINATIONS = 1_000_000


@frozen(eq=False)
class Cells:
    """The stretches, or the categories, of one feature that its conditions tell apart. Missing is cell -1."""

    feature: Feature
    marks: Sequence[Any]  # the sorted ends of the stretches, or the categories that a condition lists

    @staticmethod
    def of(feature: Feature, conditions: Sequence[Any]) -> "Cells":
        if feature.has_levels:
            return Cells(feature, sorted({value for each in conditions for value in each.values}))
        ends = {end for each in conditions for span in each.spans for end in span}
        return Cells(feature, sorted(ends - {None}))

    @functools.cached_property
    def _positions(self) -> dict[Any, int]:
        return {mark: position for position, mark in enumerate(self.marks)}

    @property
    def cuts(self) -> list[Any]:
        """The values after which the cell changes, counting the ranges that are read as missing."""
        gaps = {end for low, high in self.feature.missing_spans for end in (previous(low), high)}
        return sorted({*self.marks, *gaps} - {None})

    def containing(self, inputs: Array) -> Array:
        """The cell of each value, as `prepare` gives them."""
        if self.feature.has_levels:
            of_code = [self._positions.get(level, len(self.marks)) for level in codes_of(self.feature)]
            return np.array([*of_code, len(self.marks), -1])[np.nan_to_num(inputs, nan=-1).astype(np.intp)]
        marks = np.array(self.marks, np.float64 if self.feature.kind == "numeric" else inputs.dtype)
        return np.where(inputs != inputs, -1, marks.searchsorted(inputs))

    def meeting(self, condition: Condition) -> Array:
        """Whether each cell meets the condition. The missing one comes last, so -1 finds it."""
        meets = np.zeros(len(self.marks) + 2, bool)
        if isinstance(condition, Levels):
            meets[[self._positions[value] for value in condition.values]] = True
            meets ^= condition.others
        else:
            for low, high in condition.spans:
                meets[self._positions.get(low, -1) + 1 : self._positions.get(high, len(self.marks)) + 1] = (
                    True
                )
        meets[-1] = condition.missing
        return meets


@frozen(eq=False)
class Moves:
    """All that one part of the row can usefully do, in the order of its cells. One move is to `stay`."""

    values: Mapping[str, list[Any]]  # of each of its columns, after each move
    costs: Array
    cells: Mapping[str, Array]  # of each feature that reads those columns, after each move
    stay: int

    @functools.cached_property
    def columns(self) -> dict[str, Column]:
        return {name: from_values(name, values) for name, values in self.values.items()}


@frozen(eq=False)
class OpenLeaf:
    """A leaf that the row can still reach."""

    position: int  # its rule id, less one
    allowed: Sequence[Array]  # for each part, which moves lead to it


@frozen(eq=False)
class Question:
    """A choice has the position of a move for each of the `parts`. Several choices are rows of an array."""

    model: Model
    row: Row
    label: Label
    parts: Sequence[Moves]
    leaves: Sequence[Sequence[OpenLeaf]]  # of each tree

    @property
    def staying(self) -> Array:
        return np.array([part.stay for part in self.parts], np.intp)

    def cost(self, choices: Array) -> Any:
        return sum(part.costs[moves] for part, moves in zip(self.parts, choices.T))

    def nearest(self, leaf: OpenLeaf) -> Array:
        """The cheapest choice that leads to the leaf."""
        costs = (np.where(mask, part.costs, np.inf) for part, mask in zip(self.parts, leaf.allowed))
        return np.array([each.argmin() for each in costs], np.intp)

    def table(self, choices: Array) -> Table:
        moved = {
            name: column.take(moves)
            for part, moves in zip(self.parts, choices.T)
            for name, column in part.columns.items()
        }
        return _table(self.row, moved, len(choices))

    def predict(self, choices: Array) -> list[Label]:
        return list(answers(self.model, self.table(choices), PREDICTION).tolist())

    def works(self, choices: Array) -> Array:
        return np.array([answer == self.label for answer in self.predict(choices)])

    def reached(self, choice: Array) -> Array:
        """Whether the choice leads to each of the leaves, tree after tree."""
        leaves = (leaf for of_tree in self.leaves for leaf in of_tree)
        return np.array([all(mask[move] for mask, move in zip(leaf.allowed, choice)) for leaf in leaves])


def _table(row: Row, moved: Mapping[str, Column], n_rows: int) -> Table:
    """Copies of the row, with other values in some columns."""
    names, copies = tuple(row), np.zeros(n_rows, np.intp)

    def read(position: int) -> Column:
        name = names[position]
        return moved[name] if name in moved else from_values(name, [row[name]]).take(copies)

    return Table(names, n_rows, read)


def question_for(
    model: Model, row: Row, label: Label, directions: Mapping[str, Direction | None], data: Table
) -> Question:
    """`row` has the columns that the model needs, and `directions` names those of them that may change."""
    sources = {
        each: [column.name for column in columns_of([each]) if column.name in directions]
        for each in tested_features(model)
    }
    _check_offset(model, sources)
    boxes = _open_boxes(model, row, [each for each, names in sources.items() if not names])
    conditions: dict[str, set[Condition]] = {each.name: set() for each, names in sources.items() if names}
    for box in (box for of_tree in boxes for box in of_tree.values()):
        for name in box.keys() & conditions.keys():
            conditions[name].add(box[name])
    cells = {
        each.name: Cells.of(each, list(conditions[each.name]))
        for each in sources
        if conditions.get(each.name)
    }
    changing, parts = {each.name: each for each in needed_columns(model) if each.name in directions}, []
    for names in _joined([sources[each.feature] for each in cells.values()]):
        readers = {
            each: sources[each.feature] for each in cells.values() if sources[each.feature][0] in names
        }
        candidates = {
            name: _candidates(feature, row, directions[name], data.column(name), readers)
            for name, feature in changing.items()
            if name in names
        }
        parts.append(_moves(candidates, list(readers), row))
    return Question(model, row, label, parts, _open_leaves(boxes, parts, cells))


def _check_offset(model: Model, sources: Mapping[Feature, Sequence[str]]) -> None:
    offset = lower(model).offset
    for feature, names in sources.items():
        if offset and offset.feature == feature.name and names:
            raise TreeRulesError(
                f"The model adds the offset {feature.name!r} to its score, and only columns that the trees "
                f"test can change. Leave {listing(names)} out of ",
                Option("change", bare=True),
                ".",
            )


def _open_boxes(model: Model, row: Row, fixed: Sequence[Feature]) -> list[dict[int, Box]]:
    """For each tree, the box of each leaf that the `fixed` features leave open, by rule id less one."""
    inputs = read_row(row, model.features, fixed) if fixed else {}
    point = {each.name: _only(each, inputs[each.name]) for each in fixed}
    found = []
    for tree in model.members:
        numbers = {position: number for number, position in enumerate(outline(tree).leaves)}
        found.append({numbers[position]: box for position, box in reach(branches(tree), point)})
    return found


def _only(feature: Feature, value: Any) -> Condition:
    if feature.has_levels:
        return levels(feature.name, [value] * (value is not None), others=False, missing=value is None)
    if value is None:
        return Ranges(feature.name, (), missing=True)
    value = float(value) if feature.kind == "numeric" else value
    return Ranges(feature.name, ((previous(value), value),), missing=False)


def _joined(groups: Sequence[Sequence[str]]) -> list[set[str]]:
    """The groups, with any that share a name merged."""
    parts: list[set[str]] = []
    for group in map(set, groups):
        merged = group.union(*(part for part in parts if part & group))
        parts = [*(part for part in parts if not part & group), merged]
    return parts


def _candidates(
    feature: Feature,
    row: Row,
    direction: Direction | None,
    column: Column,
    part: Mapping[Cells, Sequence[str]],
) -> Candidates:
    """`part` has the features of the column's part, each with the changing columns that it reads."""
    name = feature.name
    if feature.has_levels:
        return other_categories(feature, row[name], column, direction)
    if (scale := Scale.of(feature, column)) is None:
        return Candidates([row[name]], np.zeros(1))
    cuts: list[Any] = []
    for reader, own_cuts, names in _readers(part, name):
        if reader.formula is None:
            cuts += own_cuts
        elif len(names) == 1:
            cuts += crossings(parsed(reader.formula), own_cuts, name, (scale.low, scale.high), row)
        elif scale.is_whole and scale.high - scale.low < _MOST_COMBINATIONS:
            # Its cuts depend on another column's move, so every value may matter.
            return scale.candidates(row[name], range(int(scale.low), int(scale.high) + 1), direction)
        else:
            raise _too_many(names, [reader])
    return scale.candidates(row[name], scale.around(cuts), direction)


def _readers(
    part: Mapping[Cells, Sequence[str]], name: str
) -> Iterator[tuple[Feature, Sequence[Any], list[str]]]:
    """What trees and look-ups test of the column. Each comes with its cuts, and its changing columns."""
    for cells, names in part.items():
        tested = {cells.feature: cells.cuts}
        if cells.feature.lookup is not None:
            tree = lookup_tree(cells.feature)
            of_tree = thresholds(tree)
            tested = {each: of_tree[each.name] for each in tested_features(tree)}
        for reader, cuts in tested.items():
            if name in (read := [each.name for each in columns_of([reader]) if each.name in names]):
                yield reader, cuts, read


def _too_many(columns: Sequence[str], features: Sequence[Feature]) -> TreeRulesError:
    joint = [each.name for each in features if sum(own.name in columns for own in columns_of([each])) > 1]
    return TreeRulesError(
        f"The model computes {listing(joint, 3)} from "
        f"{listing(columns)}, which have too many combinations of values to search exactly. Keep only one "
        "of them in ",
        Option("change", bare=True),
        ".",
    )


def _moves(candidates: Mapping[str, Candidates], readers: Sequence[Cells], row: Row) -> Moves:
    """Of all combinations of the candidates, the cheapest for each combination of cells."""
    sizes, features = [len(each.values) for each in candidates.values()], [each.feature for each in readers]
    if len(sizes) > 1 and math.prod(sizes) > _MOST_COMBINATIONS:
        raise _too_many(list(candidates), features)
    picks = np.indices(sizes).reshape(len(sizes), -1)
    costs = np.sum([each.costs[own] for each, own in zip(candidates.values(), picks)], axis=0)
    order = np.argsort(costs, kind="stable")  # so staying is first
    picked = dict(zip(candidates, picks[:, order]))
    moved = {name: from_values(name, each.values).take(picked[name]) for name, each in candidates.items()}
    inputs = prepare(features, _table(row, moved, len(order))).columns
    cells = {each.feature.name: each.containing(inputs[each.feature.name]) for each in readers}
    kinds = np.zeros(len(order), np.intp)
    for own in cells.values():
        _, kept, kinds = np.unique(kinds * (own.max() + 2) + own, return_index=True, return_inverse=True)
    return Moves(
        {name: [each.values[at] for at in picked[name][kept]] for name, each in candidates.items()},
        costs[order][kept],
        {name: own[kept] for name, own in cells.items()},
        int(kinds[0]),
    )


def _open_leaves(
    boxes: Sequence[Mapping[int, Box]], parts: Sequence[Moves], cells: Mapping[str, Cells]
) -> list[list[OpenLeaf]]:
    @functools.cache
    def allowed(part: Moves, conditions: tuple[Condition, ...]) -> Array:
        masks = (cells[each.feature].meeting(each)[part.cells[each.feature]] for each in conditions)
        return functools.reduce(np.logical_and, masks, np.ones(len(part.costs), bool))

    def leaf(position: int, box: Box) -> OpenLeaf:
        needs = (tuple(box[name] for name in part.cells if name in box) for part in parts)
        return OpenLeaf(position, list(map(allowed, parts, needs)))

    leaves = ([leaf(*each) for each in of_tree.items()] for of_tree in boxes)
    return [[each for each in of_tree if all(mask.any() for mask in each.allowed)] for of_tree in leaves]
