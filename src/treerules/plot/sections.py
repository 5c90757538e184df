"""A model's answers along one or two of its features, with the others held at fixed values."""

import itertools
from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Any

import numpy as np
from attrs import frozen

from treerules.arrays import Array
from treerules.data.columns import Column
from treerules.data.tables import Table
from treerules.data.targets import complete
from treerules.errors import TreeRulesError, listing, suggestion
from treerules.export.graph.labels import listed
from treerules.model.ensemble import Model
from treerules.model.nodes import Split
from treerules.model.outputs import PREDICTION
from treerules.model.scalars import Label, as_tuple
from treerules.model.schema import Feature
from treerules.model.tree import Tree, leaves, outline, tested_features
from treerules.plot.scales import Scale, Stretch
from treerules.regions.boxes import node_boxes
from treerules.scoring.predict import answers
from treerules.scoring.rows import prediction_table, read_row
from treerules.words.numbers import show_value

_MOST_NOTED, _NOTE_WIDTH = 6, 50
_MOST_STEPS = {1: 2000, 2: 200}  # along each scale of an ensemble's grid, by the number of scales

Patch = tuple[tuple[Stretch, ...], Label]
"""A stretch of each scale, and the model's answer there."""


@frozen(eq=False)
class Section:
    scales: tuple[Scale, ...]
    held: dict[str, Any]
    cells: list[Patch]
    outcomes: Column | None
    is_coarse: bool = False  # whether some of an ensemble's thresholds are too close to have an edge each

    @classmethod
    def of(cls, model: Model, data: Any, target: Any, features: Sequence[Feature], at: Any) -> "Section":
        table = None if data is None else prediction_table(data, model.features)
        scales = tuple(
            Scale.of(model, feature, None if table is None else table.column(feature.name))
            for feature in features
        )
        outcomes = _outcomes(model, table, target)
        held = _held(model, features, table, at)
        if isinstance(model, Tree):
            return cls(scales, held, _leaf_cells(model, scales, held), outcomes)
        most = _MOST_STEPS[len(scales)]
        is_coarse = any(len(scale.cuts) >= most for scale in scales)
        return cls(scales, held, _grid_cells(model, scales, held, most), outcomes, is_coarse)

    @property
    def drawn(self) -> Array:
        """Which rows have a place on every scale."""
        return np.asarray(np.isfinite([scale.points for scale in self.scales]).all(0))

    @property
    def notes(self) -> str:
        """What the plot would otherwise keep from its reader."""
        held = [f"{name} = {show_value(value)}" for name, value in self.held.items()]
        if len(held) > _MOST_NOTED:
            held[_MOST_NOTED:] = [f"and {len(held) - _MOST_NOTED} more"]
        lines = listed("at ", held, "", _NOTE_WIDTH) if held else []
        if not self.drawn.all():
            lines.append(
                f"not drawn: {(~self.drawn).sum()} of {len(self.drawn)} rows (missing, unseen or infinite)"
            )
        return "\n".join(lines + ["too many thresholds: drawn on an even grid"] * self.is_coarse)


def _leaf_cells(tree: Tree, scales: Sequence[Scale], held: Mapping[str, Any]) -> list[Patch]:
    cells: list[Patch] = []
    for position, leaf in zip(outline(tree).leaves, leaves(tree)):
        box = node_boxes(tree)[position]
        if all(box[name].holds(value) for name, value in held.items() if name in box):
            sides = (scale.stretches(box.get(scale.feature.name)) for scale in scales)
            cells += [(cell, leaf.value) for cell in itertools.product(*sides)]
    return cells


def _grid_cells(model: Model, scales: Sequence[Scale], held: Mapping[str, Any], most: int) -> list[Patch]:
    """The thresholds of all the trees make a grid, with one answer in each cell."""
    grid = list(itertools.product(*(scale.steps(most) for scale in scales)))
    table = {name: [value] * len(grid) for name, value in held.items()}
    table |= {scale.feature.name: [cell[side][1] for cell in grid] for side, scale in enumerate(scales)}
    found = answers(model, table, PREDICTION).tolist()
    return [(tuple(stretch for stretch, _ in cell), answer) for cell, answer in zip(grid, found)]


def chosen_features(tree: Model, names: Any, count: int, option: str) -> tuple[Feature, ...]:
    """The named features; or those that the tree tests nearest its root, in the order of its columns."""
    known = {feature.name: feature for feature in tree.features}
    if len(known) < count:
        raise TreeRulesError(f"This plot needs {count} features, and the tree has {len(known)}.")
    if names is None:
        plans = map(outline, (tree,) if isinstance(tree, Tree) else tree.trees)
        nodes = (pair for plan in plans for pair in zip(plan.depths, plan.nodes))
        tested = (
            node.test.feature for _, node in sorted(nodes, key=itemgetter(0)) if isinstance(node, Split)
        )
        first = list(dict.fromkeys([*tested, *known]))[:count]
        return tuple(feature for feature in tree.features if feature.name in first)
    names = (names,) if isinstance(names, str) else as_tuple(names, option)
    _check_names(tree, names)
    if len(names) != count or len(set(names)) != count:
        wanted = "one feature" if count == 1 else f"{count} different features"
        raise TreeRulesError(f"{option} must name {wanted}, not {list(names)!r}.")
    return tuple(known[name] for name in names)


def _check_names(tree: Model, names: Sequence[Any]) -> None:
    known = [feature.name for feature in tree.features]
    for name in names:
        if name not in known:
            raise TreeRulesError(f"The tree has no feature {name!r}. {suggestion(name, known)}")


def _held(tree: Model, drawn: Sequence[Feature], table: Table | None, at: Any) -> dict[str, Any]:
    """A value for each tested feature that is not on an axis."""
    at = {} if at is None else at
    if not isinstance(at, Mapping):
        raise TreeRulesError(f"at must be a dict from feature to value, not {at!r}.")
    _check_names(tree, list(at))
    others = [feature for feature in tested_features(tree) if feature not in drawn]
    free = [feature.name for feature in others if feature.name not in at]
    if free and table is None:
        raise TreeRulesError(
            f"The tree also tests {listing(free)}. Give their values with at=, or pass a table to take "
            "typical values from."
        )
    typical = {} if table is None else {name: _typical(table.column(name)) for name in free}
    return dict(read_row({**at, **typical}, others, needs_names=True))


def _typical(column: Column) -> Any:
    """The most frequent level, or the lower median."""
    known = (~column.missing).nonzero()[0]
    if not len(known):
        return None
    values = column.values[known]
    middle = (
        np.sort(values)[(len(values) - 1) // 2] if column.levels is None else np.bincount(values).argmax()
    )
    return column.take(known[values == middle][:1]).to_list()[0]


def _outcomes(tree: Model, table: Table | None, target: Any) -> Column | None:
    if table is None and target is not None:
        raise TreeRulesError("A target needs its table. Pass data too.")
    if table is None or (target is None and tree.target.name not in table.names):
        return None
    return complete(table.column_or_values(tree.target.name if target is None else target, "target"))
