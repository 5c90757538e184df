"""A tree's leaves along one or two of its features, with the others held at fixed values."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from attrs import frozen

from treerules.arrays import Array
from treerules.data.columns import Column
from treerules.data.dataset import complete
from treerules.data.tables import Table, prediction_table
from treerules.errors import TreeRulesError, listing, suggestion
from treerules.export.graph.labels import listed
from treerules.model.nodes import Split
from treerules.model.scalars import Label, as_tuple
from treerules.model.schema import Feature
from treerules.model.tree import Tree, leaves, outline, tested_features
from treerules.plot.scales import Scale, Stretch
from treerules.regions.boxes import node_boxes
from treerules.regions.rows import read_row
from treerules.regions.wording import show_value

_MOST_NOTED, _NOTE_WIDTH = 6, 50


@frozen(eq=False)
class Section:
    scales: tuple[Scale, ...]
    held: dict[str, Any]
    cells: list[tuple[tuple[Stretch, ...], Label]]  # a stretch of each scale, and the tree's answer there
    outcomes: Column | None

    @classmethod
    def of(cls, tree: Tree, data: Any, target: Any, features: Sequence[Feature], at: Any) -> "Section":
        table = None if data is None else prediction_table(data, tree.features)
        scales = tuple(
            Scale.of(tree, feature, None if table is None else table.column(feature.name))
            for feature in features
        )
        outcomes = _outcomes(tree, table, target)
        held = _held(tree, features, table, at)
        cells = []
        for position, leaf in zip(outline(tree).leaves, leaves(tree)):
            box = node_boxes(tree)[position]
            if all(box[name].holds(value) for name, value in held.items() if name in box):
                sides = (scale.stretches(box.get(scale.feature.name)) for scale in scales)
                cells += [(cell, leaf.value) for cell in itertools.product(*sides)]
        return cls(scales, held, cells, outcomes)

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
        return "\n".join(lines)


def chosen_features(tree: Tree, names: Any, count: int, option: str) -> tuple[Feature, ...]:
    """The named features; or those that the tree tests nearest its root, in the order of its columns."""
    known = {feature.name: feature for feature in tree.features}
    if len(known) < count:
        raise TreeRulesError(f"This plot needs {count} features, and the tree has {len(known)}.")
    if names is None:
        plan = outline(tree)
        by_depth = (node for _, node in sorted(zip(plan.depths, plan.nodes), key=lambda pair: pair[0]))
        tested = (node.test.feature for node in by_depth if isinstance(node, Split))
        first = list(dict.fromkeys([*tested, *known]))[:count]
        return tuple(feature for feature in tree.features if feature.name in first)
    names = (names,) if isinstance(names, str) else as_tuple(names, option)
    _check_names(tree, names)
    if len(names) != count or len(set(names)) != count:
        wanted = "one feature" if count == 1 else f"{count} different features"
        raise TreeRulesError(f"{option} must name {wanted}, not {list(names)!r}.")
    return tuple(known[name] for name in names)


def _check_names(tree: Tree, names: Sequence[Any]) -> None:
    known = [feature.name for feature in tree.features]
    for name in names:
        if name not in known:
            raise TreeRulesError(f"The tree has no feature {name!r}. {suggestion(name, known)}")


def _held(tree: Tree, drawn: Sequence[Feature], table: Table | None, at: Any) -> dict[str, Any]:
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


def _outcomes(tree: Tree, table: Table | None, target: Any) -> Column | None:
    if table is None and target is not None:
        raise TreeRulesError("A target needs its table. Pass data too.")
    if table is None or (target is None and tree.target.name not in table.names):
        return None
    return complete(table.column_or_values(tree.target.name if target is None else target, "target"))
