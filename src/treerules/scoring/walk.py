"""Follows a few rows down a tree in plain Python, which takes less time than setting up arrays."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from treerules.model.ensemble import Model
from treerules.model.formula import ColumnValue
from treerules.model.inputs import input_of
from treerules.model.nodes import Groups, Split, missing_branch
from treerules.model.scalars import LARGEST_WHOLE
from treerules.model.schema import Feature, codes_of
from treerules.model.traversal import fold_up
from treerules.model.tree import Tree, once_per_model, once_per_tree, outline, tested_features
from treerules.scoring.router import Rows

FEW_ROWS = 8
CodedRow = Mapping[str, Any]
"""For each tested feature a number, a level's position, a datetime64, or None for a missing value."""


@once_per_tree
def _steps(tree: Tree) -> Any:
    """The root. A leaf is its rule id less one, and a split is (feature, at, low, high, missing).

    For categories, `at` is None, `low` maps the listed ones to their children, and `high` takes the others.
    """
    shape, features = outline(tree), {each.name: each for each in tree.features}
    leaf_at = {position: leaf for leaf, position in enumerate(shape.leaves)}

    def step(position: int, children: list[Any]) -> Any:
        node = shape.nodes[position]
        if not isinstance(node, Split):
            return leaf_at[position]
        test, feature = node.test, features[node.test.feature]
        missing = children[missing_branch(test)]
        if isinstance(test, Groups):
            pairs = ((each, child) for group, child in zip(test.groups, children) for each in group)
            listed = {codes_of(feature)[each]: child for each, child in pairs if each is not None}
            return test.feature, None, listed, children[test.default], missing
        if test.is_unbounded:
            return test.feature, None, {}, children[0], missing
        at: Any = test.at
        return test.feature, at if feature.kind == "numeric" else np.datetime64(at), *children, missing

    return fold_up(tree, step)[0]


def walk(tree: Tree, row: CodedRow) -> int:
    """The rule id of the row's leaf, less one."""
    step = _steps(tree)
    while type(step) is tuple:
        name, at, low, high, missing = step
        value = row[name]
        if value is None:
            step = missing
        elif at is None:
            step = low.get(value, high)
        else:
            step = low if value <= at else high
    return int(step)


def coded_rows(rows: Rows) -> list[CodedRow]:
    columns = {
        name: list(values) if values.dtype.kind == "M" else values.astype(np.float64).tolist()
        for name, values in rows.columns.items()
    }
    return [
        {name: values[row] if values[row] == values[row] else None for name, values in columns.items()}
        for row in range(rows.count)
    ]


def read_directly(model: Model, data: Any) -> list[CodedRow] | None:
    """A few dicts or rows of numbers, if their values need no converting. None leaves them to `prepare`."""
    if type(data) is np.ndarray and data.ndim == 2 and len(data) <= FEW_ROWS and data.dtype.kind in "fi":
        data = data.tolist()
    if type(data) is not list or not 0 < len(data) <= FEW_ROWS or len(set(map(type, data))) > 1:
        return None
    names, readers = _inputs(model)
    if len(names) < len(model.features):  # some are computed
        return None
    if type(data[0]) is list and all(len(row) == len(names) for row in data):
        data = [dict(zip(names, row)) for row in data]
    if type(data[0]) is not dict:
        return None
    try:
        return [{name: read(row[name]) for name, read in readers} for row in data]
    except KeyError:
        return None


@once_per_model
def _inputs(model: Model) -> tuple[list[str], list[tuple[str, Callable[[Any], Any]]]]:
    """The names of all columns, and a reader for each tested one. It raises KeyError where it gives up."""

    def reader(feature: Feature) -> Callable[[Any], Any]:
        is_plain_number = feature.kind == "numeric" and isinstance(input_of(feature), ColumnValue)
        return _number if is_plain_number else functools.partial(_level, feature)

    return [each.name for each in model.features if not each.is_computed], [
        (each.name, reader(each)) for each in tested_features(model)
    ]


def _number(value: Any) -> Any:
    if type(value) is float:
        return value if value == value else None
    if value is None or (type(value) is int and abs(value) <= LARGEST_WHOLE):
        return value
    raise KeyError


def _level(feature: Feature, value: Any) -> int | None:
    """Dates and masked numbers are left to `prepare`. So is an unseen value, as it may earn a warning."""
    if value is None:
        return None
    if not feature.levels or type(value) is not type(feature.levels[0]):
        raise KeyError
    return codes_of(feature)[value]
