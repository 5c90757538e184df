"""Totals of a table's rows in each leaf. Every score and recount is a function of these."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from attrs import evolve, frozen

from treerules.arrays import Array
from treerules.data.dataset import Dataset, classes_in, complete, read_weights
from treerules.data.features import numbers_in
from treerules.data.sources import stored_rows
from treerules.data.tables import Table, prediction_table
from treerules.errors import TreeRulesError, listing, suggestion
from treerules.files.options import ReadOptions
from treerules.files.source import open_examples, with_target
from treerules.model.outputs import leaf_values
from treerules.model.scalars import Label
from treerules.model.tree import Tree
from treerules.scoring.router import route


@frozen(eq=False)
class Tally:
    """The row weight in each leaf, in the order of rule ids."""

    weight: Array


@frozen(eq=False)
class ClassTally(Tally):
    labels: tuple[Label, ...]  # the tree's classes, then any that only the table has
    weights: Array  # leaves by labels


@frozen(eq=False)
class ValueTally(Tally):
    mean: Array  # 0 for a leaf without rows
    squared_error: Array  # around that mean
    absolute_error: Array  # around the leaf's value


def opened(data: Any, tree: Tree, target: Any = None, columns: Mapping[str, str] | None = None) -> Any:
    """A table to judge the tree on, which can be tallied many times although a file is read only once.

    `columns` maps the tree's features, and its target, to columns with other names.
    """
    answers = target if isinstance(target, str) else tree.target.name
    columns = _checked_mapping(columns, [*(each.name for each in tree.features), tree.target.name])
    if stored := stored_rows(data):
        return stored.mapped(columns) if columns else stored
    features = [evolve(each, name=columns.get(each.name, each.name)) for each in with_target(tree, answers)]
    if isinstance(data, str | os.PathLike):
        data = open_examples(data, ReadOptions(), features).table()
    table = prediction_table(data, features[1:] if columns else tree.features)
    if not columns:
        return table
    places = {name: at for at, name in enumerate(table.names)}
    places |= {name: table.position(column) for name, column in columns.items()}
    return Table(tuple(places), table.n_rows, lambda at: table.read([*places.values()][at]))


def _checked_mapping(columns: Mapping[str, str] | None, known: list[str]) -> Mapping[str, str]:
    if columns is not None and not isinstance(columns, Mapping):
        raise TreeRulesError(f"columns must map feature names to column names, not be {columns!r}.")
    for name in (name for name in columns or () if name not in known):
        raise TreeRulesError(f"columns names {name!r}, which is not a feature. {suggestion(name, known)}")
    return columns or {}


def column_names(rows: Any, tree: Tree) -> Sequence[str]:
    """Of what `opened` gave."""
    stored = stored_rows(rows)
    return stored.names_for(tree) if stored else tuple(rows.names)


def tally(data: Any, tree: Tree, target: Any, weights: Any) -> Tally:
    """Totals per leaf: of weight alone if `target` is None."""
    table = opened(data, tree, target)
    if stored := stored_rows(table):
        found: Tally = stored.tally(tree, target, weights)
        return found
    if table.n_rows == 0:
        raise TreeRulesError("The table is empty. Give it at least one row.")
    leaves, row_weights = route(tree, table), read_weights(table, weights)
    if target is None:
        return Tally(np.bincount(leaves, row_weights, tree.n_leaves).astype(np.float64))
    column = complete(table.column_or_values(target, "target"))
    if tree.task == "regression":
        return tally_values(tree, leaves, numbers_in(column).astype(np.float64), row_weights)
    return tally_classes(tree, leaves, *classes_in(column), row_weights)


def tally_dataset(tree: Tree, dataset: Dataset) -> Tally:
    leaves = route(tree, dataset.table)
    if tree.task == "regression":
        return tally_values(tree, leaves, dataset.outcomes, dataset.weights)
    return tally_classes(tree, leaves, dataset.target.classes, dataset.outcomes, dataset.weights)


def tally_classes(
    tree: Tree, leaves: Array, found: tuple[Label, ...], positions: Array, weights: Array | None
) -> ClassTally:
    """`positions` says which of the labels in `found` each row has."""
    if isinstance(found[0], str) != isinstance(tree.classes[0], str):
        raise TreeRulesError(
            f"The target holds {listing(found, 3)} but the tree's classes are {listing(tree.classes, 3)}. "
            "Convert the target to their type."
        )
    labels = tuple(dict.fromkeys([*tree.classes, *found]))
    column = {label: position for position, label in enumerate(labels)}
    keys = leaves * len(labels) + np.array([column[label] for label in found])[positions]
    cells = (
        np.bincount(keys, weights, tree.n_leaves * len(labels)).reshape(-1, len(labels)).astype(np.float64)
    )
    return ClassTally(cells.sum(1), labels, cells)


def tally_values(tree: Tree, leaves: Array, values: Array, weights: Array | None) -> ValueTally:
    def total(amounts: Array) -> Array:
        return np.bincount(leaves, amounts if weights is None else amounts * weights, tree.n_leaves)

    weight = total(np.ones(len(leaves)))
    # Measured from one of the leaf's own values, the mean of equal values is exact.
    origin = np.zeros(tree.n_leaves)
    counted = slice(None) if weights is None else weights > 0
    origin[leaves[counted]] = values[counted]
    mean = origin + total(values - origin[leaves]) / np.where(weight > 0, weight, 1)
    return ValueTally(
        weight, mean, total((values - mean[leaves]) ** 2), total(np.abs(values - leaf_values(tree)[leaves]))
    )
