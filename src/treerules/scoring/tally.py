"""Totals of a table's rows in each leaf. Every score and recount is a function of these."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from attrs import Factory, evolve, field, fields_dict, frozen

from treerules.arrays import Array
from treerules.data.dataset import Dataset
from treerules.data.features import numbers_in
from treerules.data.sources import stored_rows
from treerules.data.tables import Table
from treerules.data.targets import classes_in, complete, per_exposure, read_weights
from treerules.errors import Option, TreeRulesError, listing, suggestion
from treerules.files.reading import labelled_file
from treerules.model.criteria import CRITERIA, poisson_deviance
from treerules.model.ensemble import Model
from treerules.model.outputs import PREDICTION, Output
from treerules.model.scalars import Label, folded
from treerules.model.schema import UNNAMED
from treerules.model.stats import Stats
from treerules.model.tree import Tree
from treerules.scoring.predict import Grouped, grouped, users_table


@frozen(eq=False)
class Tally:
    """The row weight in each group of rows with one answer: a tree's leaves, or an ensemble's single rows."""

    weight: Array
    groups: Grouped | None = field(default=None, kw_only=True)  # kept for an ensemble

    def answers(self, model: Model, output: Output) -> Array:
        """The model's output for each group."""
        if isinstance(model, Tree):
            return output.of_leaves(model)
        assert self.groups is not None
        return self.groups.answers(output)


@frozen(eq=False)
class ClassTally(Tally):
    labels: tuple[Label, ...]  # the tree's classes, then any that only the table has
    weights: Array  # leaves by labels


@frozen(eq=False)
class ValueTally(Tally):
    mean: Array  # 0 for a leaf without rows
    squared_error: Array  # around that mean
    absolute_error: Array  # around the prediction
    deviance: Array = Factory(lambda self: self.squared_error, takes_self=True)  # by the tree's criterion
    poisson_deviance: Array | None = None  # None if unknown, or if a value is negative

    def stats(self, tree: Tree) -> list[Stats]:
        """Of each leaf, in the class that the tree holds."""
        kind = CRITERIA[tree.criterion].stats
        return list(map(kind, *(getattr(self, name).tolist() for name in fields_dict(kind))))


def opened(data: Any, tree: Model, target: Any = None, columns: Mapping[str, str] | None = None) -> Any:
    """A table to judge the tree on, which can be tallied many times although a file is read only once.

    `columns` maps the tree's features, and its target, to columns with other names.
    """
    columns = _checked_mapping(columns, [*(each.name for each in tree.features), tree.target.name])
    if stored := stored_rows(data):
        if not isinstance(tree, Tree):
            raise TreeRulesError(
                "An Ensemble cannot be judged inside a database. Fetch the rows, or score them there with "
                "to_select()."
            )
        return stored.mapped(columns) if columns else stored
    if isinstance(data, str | os.PathLike):
        data = labelled_file(data, tree, target, columns)
    renamed = [
        evolve(each, name=columns[each.name]) if each.name in columns else each for each in tree.features
    ]
    table = users_table(data, renamed)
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


def column_names(rows: Any, tree: Model) -> Sequence[str]:
    """Of what `opened` gave."""
    stored = stored_rows(rows)
    return stored.names_for(tree) if stored and isinstance(tree, Tree) else tuple(rows.names)


def tally(data: Any, model: Model, target: Any, weights: Any, exposure: Any = None) -> Tally:
    """Totals per group: of weight alone if `target` is None.

    With `exposure`, the values are the target's events per unit of it, and it multiplies the weights.
    """
    table = opened(data, model, target)
    exposure = _exposure(model, table, exposure)
    if (stored := stored_rows(table)) and isinstance(model, Tree):
        found: Tally = stored.tally(model, target, weights, exposure)
        return found
    if table.n_rows == 0:
        raise TreeRulesError("The table is empty. Give it at least one row.")
    row_weights = read_weights(table, weights)
    if target is None:
        return _weighed(model, table, _times(row_weights, read_weights(table, exposure, "exposure")))[1]
    column = complete(table.column_or_values(target, "target"))
    if model.task == "classification":
        return _classes(model, table, *classes_in(column), row_weights)
    if exposure is not None or is_poisson(model):
        return _values(model, table, *per_exposure(table, column, row_weights, exposure))
    return _values(model, table, numbers_in(column).astype(np.float64), row_weights)


def is_poisson(model: Model | None) -> bool:
    if isinstance(model, Tree):
        return CRITERIA[model.criterion].counts_events
    return model is not None and bool(model.target.exposure)


def _exposure(model: Model, rows: Any, given: Any) -> Any:
    """By default, the column that the model was trained with."""
    if given is not None and model.task == "classification":
        raise TreeRulesError(Option("exposure"), " is for counts of events, not classes. Leave it out.")
    trained = model.target.exposure
    if given is None and trained is not None and trained not in column_names(rows, model):
        lack = "" if trained == UNNAMED else f", and the table has no column {trained!r}"
        raise TreeRulesError(
            f"The model gives events per unit of exposure{lack}. Give ", Option("exposure"), "."
        )
    return trained if given is None else given


def _times(one: Array | None, other: Array | None) -> Array | None:
    return other if one is None else one if other is None else one * other


def tally_dataset(model: Model, dataset: Dataset) -> Tally:
    if model.task == "regression":
        return _values(model, dataset.table, dataset.outcomes, dataset.weights)
    return _classes(model, dataset.table, dataset.target.classes, dataset.outcomes, dataset.weights)


def _weighed(model: Model, table: Table, weights: Array | None) -> tuple[Array, Tally]:
    """Each row's group, and the groups' weights."""
    groups = grouped(model, table)
    weight = np.bincount(groups.of_row, weights, groups.count).astype(np.float64)
    return groups.of_row, Tally(weight, groups=None if isinstance(model, Tree) else groups)


def _classes(
    model: Model, table: Table, found: tuple[Label, ...], positions: Array, weights: Array | None
) -> ClassTally:
    groups, weighed = _weighed(model, table, weights)
    return evolve(tally_classes(model, groups, found, positions, weights), groups=weighed.groups)


def tally_classes(
    model: Model, groups: Array, found: tuple[Label, ...], positions: Array, weights: Array | None
) -> ClassTally:
    """`positions` says which of the labels in `found` each row has."""
    if isinstance(found[0], str) != isinstance(model.classes[0], str):
        raise TreeRulesError(
            f"The target holds {listing(found, 3)} but the tree's classes are {listing(model.classes, 3)}. "
            "Convert the target to their type."
        )
    _check_spelling(found, model.classes)
    labels = tuple(dict.fromkeys([*model.classes, *found]))
    column = {label: position for position, label in enumerate(labels)}
    keys = groups * len(labels) + np.array([column[label] for label in found])[positions]
    count = model.n_leaves if isinstance(model, Tree) else len(groups)
    cells = np.bincount(keys, weights, count * len(labels)).reshape(-1, len(labels)).astype(np.float64)
    return ClassTally(cells.sum(1), labels, cells)


def _check_spelling(found: Sequence[Label], classes: Sequence[Label]) -> None:
    """Labels that are the model's classes under other names would give scores of 0 without a word."""
    known = {folded(label) for label in classes if isinstance(label, str)}
    strangers = [label for label in found if label not in classes]
    look_alikes = [label for label in strangers if isinstance(label, str) and folded(label) in known]
    if look_alikes or len(strangers) == len(found) > 1:
        raise TreeRulesError(
            f"The target holds {listing(look_alikes or strangers, 3)} but the model's classes are "
            f"{listing(classes, 3)}. Spell them alike."
        )


def _values(model: Model, table: Table, values: Array, weights: Array | None) -> ValueTally:
    groups, weighed = _weighed(model, table, weights)
    weight = weighed.weight

    def total(amounts: Array) -> Array:
        weighted = amounts if weights is None else np.where(weights > 0, amounts, 0) * weights
        return np.bincount(groups, weighted, len(weight))

    # Measured from one of the group's own values, the mean of equal values is exact.
    origin = np.zeros(len(weight))
    counted = slice(None) if weights is None else weights > 0
    origin[groups[counted]] = values[counted]
    mean = origin + total(values - origin[groups]) / np.where(weight > 0, weight, 1)
    squared_error = total((values - mean[groups]) ** 2)
    absolute_error = total(np.abs(values - weighed.answers(model, PREDICTION)[groups]))
    poisson = total(poisson_deviance(values, mean[groups])) if values.min(initial=0) >= 0 else None
    deviance = poisson if poisson is not None and is_poisson(model) else squared_error
    return ValueTally(weight, mean, squared_error, absolute_error, deviance, poisson, groups=weighed.groups)
