"""Sends rows to their leaves, all rows of a block and all given trees one level at a time."""

import datetime as dt
import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, cast

import numpy as np
from attrs import frozen
from toolz import mapcat, unique

from treerules.arrays import Array, look_up, starts_of
from treerules.data.features import numbers_in, values_for
from treerules.data.tables import Table
from treerules.model.formula import Atom, ColumnValue, Formula, LookUp, applied, fold
from treerules.model.impurity import leaf_values
from treerules.model.inputs import input_of
from treerules.model.nodes import Groups, Test, missing_branch
from treerules.model.schema import Feature, codes_of
from treerules.model.tree import Tree, once_per_tree, outline, split_tests, tested_features

_BLOCK_VALUES = 2**17  # keeps a block of rows in the processor's cache
_BLOCK_PATHS = 2**14  # likewise for rows times trees
_STEPS_BETWEEN_SWEEPS = 4


@frozen(eq=False)
class Routes:
    """Trees as arrays over their nodes: the roots, then siblings side by side. A leaf leads to itself."""

    names: Sequence[str]  # of the features, by column
    n_trees: int
    column: Array
    at: Array
    first_child: Array
    if_missing: Array
    if_unlisted: Array  # -1 unless the node tests categories
    leaf: Array  # the rule id less one, or -1 for a split
    first_key: Array  # a category's key is this plus its position in the feature's levels
    branch_of: Callable[[Array], Array]  # of each key, or -1 if it is unlisted
    moments: dict[str, Array]  # the sorted thresholds of each date or timestamp feature
    depth: int
    usual_depth: int  # down to which few rows arrive

    @functools.cached_property
    def has_groups(self) -> bool:
        return bool((self.if_unlisted >= 0).any())


def routes_of(trees: Sequence[Tree]) -> Routes:
    """The trees share their features."""
    shapes, tests = list(map(outline, trees)), list(mapcat(split_tests, trees))
    features = list(unique(mapcat(tested_features, trees), key=lambda each: each.name))
    columns = {feature.name: column for column, feature in enumerate(features)}
    column = np.array([columns[test.feature] for test in tests], np.intp)
    at, moments = _cuts(tests, features)
    if_missing = np.array([test.default for test in tests], np.intp)
    if_unlisted, first_key = np.full(len(tests), -1), np.zeros(len(tests), np.intp)
    listed, n_keys = {}, 0
    for number in np.array([each.has_levels for each in features], bool)[column].nonzero()[0].tolist():
        test, codes = cast(Groups, tests[number]), codes_of(features[column[number]])
        if_unlisted[number], if_missing[number], first_key[number] = (
            test.default,
            missing_branch(test),
            n_keys,
        )
        for branch, group in enumerate(test.groups):
            listed.update({n_keys + codes[level]: branch for level in group if level is not None})
        n_keys += len(codes) + 1  # and one for unseen categories
    branch_of = look_up(np.array([*listed], np.intp), np.array([*listed.values()], np.intp), n_keys)

    # Ordered by depth, the nodes after the roots are the children of each split in turn.
    order = np.concatenate([shape.depths for shape in shapes]).argsort(kind="stable")
    n_children = np.array([len(children) for shape in shapes for children in shape.children])
    is_leaf = n_children == 0

    def spread(of_splits: Array, of_leaves: Any) -> Array:
        values = np.empty(len(order), of_splits.dtype)
        values[~is_leaf], values[is_leaf] = of_splits, of_leaves
        return np.asarray(values[order])

    return Routes(
        names=[feature.name for feature in features],
        n_trees=len(trees),
        column=spread(column, 0),
        at=spread(at, np.inf),
        first_child=np.where(
            is_leaf[order], np.arange(len(order)), len(trees) + starts_of(n_children[order])
        ),
        if_missing=spread(if_missing, 0),
        if_unlisted=spread(if_unlisted, -1),
        leaf=spread(np.full(len(tests), -1), np.concatenate([np.arange(tree.n_leaves) for tree in trees])),
        first_key=spread(first_key, 0),
        branch_of=branch_of,
        moments=moments,
        depth=max(tree.depth for tree in trees),
        usual_depth=max(2 * _STEPS_BETWEEN_SWEEPS, min(tree.n_leaves for tree in trees).bit_length()),
    )


@once_per_tree
def _routes(tree: Tree) -> Routes:
    return routes_of([tree])


def _cuts(tests: Sequence[Test], features: Sequence[Feature]) -> tuple[Array, dict[str, Array]]:
    """Each test's threshold, which for a date is its rank; and the sorted thresholds of each date feature."""
    cuts: list[Any] = [getattr(test, "at", np.inf) for test in tests]
    dated: dict[str, list[int]] = {each.name: [] for each in features if each.kind in ("date", "timestamp")}
    for number, cut in enumerate(cuts if dated else ()):
        if isinstance(cut, dt.date):
            dated[tests[number].feature].append(number)
    moments = {}
    for name, numbers in dated.items():
        moments[name], ranks = np.unique(
            np.array([cuts[at] for at in numbers], "datetime64[us]"), return_inverse=True
        )
        for number, rank in zip(numbers, ranks.tolist()):
            cuts[number] = rank
    return np.array(cuts, np.float64), moments


@frozen(eq=False)
class Rows:
    """A table, prepared once for any number of trees that share its features."""

    count: int
    columns: dict[str, Array]  # numbers or positions in levels, with NaN for missing; or datetime64

    def take(self, rows: Array | slice) -> "Rows":
        count = len(range(self.count)[rows]) if isinstance(rows, slice) else len(rows)
        return Rows(count, {name: values[rows] for name, values in self.columns.items()})


def prepare(features: Iterable[Feature], table: Table) -> Rows:
    """The value of each feature's input."""
    features = tuple(features)
    if any(each.is_computed for each in features):  # many may come from one column
        table = table.remembering()

    def read(feature: Feature) -> Array:
        if not isinstance(formula := input_of(feature), ColumnValue):
            return computed(formula, table)
        values = values_for(feature, table.column(feature.name))
        return np.where(values < 0, np.nan, values) if feature.has_levels else values

    return Rows(table.n_rows, {feature.name: read(feature) for feature in features})


def computed(formula: Formula, table: Table) -> Array:
    def number(atom: Atom) -> Any:
        if isinstance(atom, LookUp):
            values = leaf_values(atom.tree)  # in a narrow type, as a model may have hundreds of look-ups
            return values.astype(np.min_scalar_type(int(values.max())))[route(atom.tree, table)]
        return (
            numbers_in(table.column(atom.name)).astype(np.float64) if isinstance(atom, ColumnValue) else atom
        )

    return np.asarray(fold(formula, number, applied))


def _comparable(values: Array, moments: Array | None) -> Array:
    """float64 cannot hold every microsecond, but it can hold a moment's rank among the thresholds."""
    if moments is None:
        return values
    return np.where(np.isnat(values), np.nan, moments.searchsorted(values.astype("datetime64[us]")))


def route(tree: Tree, table: Table) -> Array:
    """For each row, the rule id of its leaf, less one."""
    return descend(tree, prepare(tested_features(tree), table))


def descend(tree: Tree, rows: Rows) -> Array:
    """`route`, for prepared rows."""
    return np.asarray(descend_all(_routes(tree), rows)[0])


def descend_all(routes: Routes, rows: Rows) -> Array:
    """Trees by rows."""
    columns = [_comparable(rows.columns[name], routes.moments.get(name)) for name in routes.names]
    leaves = np.zeros((routes.n_trees, rows.count), np.intp)
    if not columns:
        return leaves
    most = min(max(2048, _BLOCK_VALUES // max(16, len(columns))), _BLOCK_PATHS // routes.n_trees)
    width = max(1, min(rows.count, most))
    block, offsets = np.zeros((len(columns), width)), routes.column * width
    for start in range(0, rows.count, width):
        for into, values in zip(block, columns):
            into[: rows.count - start] = values[start : start + width]
        part = leaves[:, start : start + width]
        part[:] = _descend_block(routes, block.ravel(), offsets, part.shape[1])
    return leaves


def _descend_block(routes: Routes, block: Array, offsets: Array, n_rows: int) -> Array:
    """The value that a node tests in a row is `block[offsets[node] + row]`."""
    is_plain = not routes.has_groups and not np.isnan(block.min())

    def children(nodes: Array, rows: Array) -> Array:
        # No index is out of range, but clipping is quicker than checking that.
        values = block.take(offsets.take(nodes, mode="clip") + rows, mode="clip")
        branches = values > routes.at.take(nodes, mode="clip")
        if not is_plain:
            branches = _other_branches(routes, np.broadcast_to(nodes, values.shape), values, branches)
        return np.asarray(routes.first_child.take(nodes, mode="clip") + branches)

    nodes, rows = np.arange(routes.n_trees)[:, None], np.arange(n_rows)
    for _ in range(min(routes.depth, routes.usual_depth)):
        nodes = children(nodes, rows)
    leaves = routes.leaf.take(nodes, mode="clip")
    # From here on, the paths that have arrived are swept out every few steps.
    paths = np.flatnonzero(leaves < 0)
    nodes, rows = nodes.take(paths), paths % n_rows
    while len(paths):
        for _ in range(_STEPS_BETWEEN_SWEEPS):
            nodes = children(nodes, rows)
        leaves.ravel()[paths] = reached = routes.leaf.take(nodes, mode="clip")
        going = np.flatnonzero(reached < 0)
        paths, nodes, rows = paths.take(going), nodes.take(going), rows.take(going)
    return leaves


def _other_branches(routes: Routes, nodes: Array, values: Array, branches: Array) -> Array:
    """Corrects the branches of categories and missing values."""
    missing, branches = np.isnan(values), branches.astype(np.intp)
    if routes.has_groups:
        unlisted = routes.if_unlisted.take(nodes)
        rows = np.flatnonzero((unlisted >= 0) & ~missing)
        found = routes.branch_of(routes.first_key.take(nodes.take(rows)) + values.take(rows).astype(np.intp))
        branches.ravel()[rows] = np.where(found < 0, unlisted.take(rows), found)
    rows = np.flatnonzero(missing)
    branches.ravel()[rows] = routes.if_missing.take(nodes.take(rows))
    return branches
