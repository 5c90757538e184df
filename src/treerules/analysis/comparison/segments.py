"""A few rules that say where in a table two models differ. They are leaves of a small tree."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from attrs import frozen

from treerules.analysis.edits import round_thresholds
from treerules.analysis.rules import plain_conditions, rules
from treerules.arrays import Array
from treerules.data.columns import Column, from_values
from treerules.data.tables import Table
from treerules.learn.cart import Cart
from treerules.learn.fit import fit
from treerules.model.ensemble import Model
from treerules.model.inputs import needed_columns
from treerules.model.schema import Task
from treerules.model.tree import tested_features
from treerules.regions.boxes import Region
from treerules.scoring.router import route
from treerules.words.branches import MOST_CATEGORIES, describe_all
from treerules.words.numbers import show_share

_MOST_DIRECTIONS = 20  # that the tree tells apart; the rarer ones are one class to it
_LEAVES_PER_SEGMENT = 4
_MOST_CONDITIONS = 4


@frozen(repr=False)
class Segment(Region):
    """Of the `support` rows that meet the conditions, so many `changed`, most often as `change` says.

    `shift` is the mean rise of their score, and None if there is no one score.
    """

    change: str
    support: int
    changed: int
    shift: float | None

    @property
    def rate(self) -> float:
        """The share of its rows that changed."""
        return self.changed / self.support

    @property
    def where(self) -> str:
        """The conditions in words, which leave out values that the table does not have."""
        return describe_all(plain_conditions(self), MOST_CATEGORIES)

    def __str__(self) -> str:
        size = f"{self.changed} of {self.support} rows change ({show_share(self.rate)})"
        return f"{self.where}: {size}, most often {self.change}"


def find_segments(
    models: Sequence[Model],
    tables: Sequence[Table],
    changes: Array,
    shifts: Array | None,
    task: Task,
    most: int,
) -> tuple[Segment, ...]:
    """The most telling segments, best first.

    `tables` has the rows as each model reads them. `changes` words each row's direction, and is "" if it
    stays.
    """
    has_changed, (table, options) = changes != "", _what_models_read(models, tables)
    if not most or not has_changed.any() or not table.names:
        return ()
    # For values the tree learns how far each row moves, since nearly every row may move a little.
    moves = None if task == "classification" or shifts is None else _scaled(np.where(has_changed, shifts, 0))
    target = _commonest(changes) if moves is None else Column("<change>", "numbers", moves)
    learner = Cart(max_leaf_nodes=_LEAVES_PER_SEGMENT * most, max_depth=_MOST_CONDITIONS)
    tree = round_thresholds(fit(table, target, learner, task=task, **options), table)
    leaves, found = route(tree, table), []
    for leaf, rule in enumerate(rules(tree)):
        inside = leaves == leaf
        directions = Counter(changes[inside & has_changed].tolist())
        support, changed = int(inside.sum()), directions.total()
        if changed and (moves is not None or changed / support >= has_changed.mean()):
            [(change, _)] = directions.most_common(1)
            shift = None if shifts is None else float(shifts[inside].mean())
            # rows * mean² is large where many rows change and few of their neighbours stay.
            interest = support * (has_changed if moves is None else moves)[inside].mean() ** 2
            found.append((interest, Segment(rule.conditions, rule.features, change, support, changed, shift)))
    return tuple(segment for _, segment in sorted(found, key=lambda pair: -pair[0])[:most])


def _what_models_read(models: Sequence[Model], tables: Sequence[Table]) -> tuple[Table, dict[str, Any]]:
    """The columns that either model needs, and the options with which `fit` sees them as the models do."""
    read = [(each, table) for model, table in zip(models, tables) for each in needed_columns(model)]
    columns = {each.name: table.column(each.name) for each, table in read}
    in_order = {each.name for each, _ in read if each.kind != "categorical"}
    tested = [each for model in models for each in tested_features(model)]
    formulas = {(each.name, each.formula) for each in tested if each.formula and each.name not in columns}
    meanings = Counter(name for name, _ in formulas)
    options = {
        "categorical": [name for name in columns if name not in in_order],
        "derived": {name: formula for name, formula in sorted(formulas) if meanings[name] == 1},
    }
    return Table(tuple(columns), tables[0].n_rows, list(columns.values()).__getitem__), options


def _commonest(changes: Array) -> Column:
    kept = dict(Counter(changes.tolist()).most_common(_MOST_DIRECTIONS))
    return from_values("<change>", [change if change in kept else "other" for change in changes.tolist()])


def _scaled(moves: Array) -> Array:
    """Between -1 and 1, so that no square overflows."""
    finite = np.nan_to_num(moves)
    return np.asarray(finite / np.abs(finite).max())
