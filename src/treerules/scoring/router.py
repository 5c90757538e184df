"""Sends rows to their leaves, all rows of a block one level at a time."""

import datetime as dt
import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from attrs import frozen

from treerules.arrays import Array, look_up
from treerules.data.features import values_for
from treerules.data.tables import Table
from treerules.model.nodes import Groups, Split, Threshold, missing_branch
from treerules.model.schema import Feature, codes_of
from treerules.model.tree import Tree, once_per_tree, outline, tested_features

_BLOCK_VALUES = 2**17  # keeps a block of rows in the processor's cache
_STEPS_BETWEEN_SWEEPS = 4


@frozen(eq=False)
class _Routes:
    """A tree as arrays over its nodes, with siblings side by side. A leaf leads to itself."""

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

    @functools.cached_property
    def has_groups(self) -> bool:
        return bool((self.if_unlisted >= 0).any())


@once_per_tree
def _routes(tree: Tree) -> _Routes:
    plan, features = outline(tree), tested_features(tree)
    columns = {feature.name: column for column, feature in enumerate(features)}
    codes = {each.name: codes_of(each) for each in features}
    moments = _moments(tree)
    leaf_of = {position: leaf for leaf, position in enumerate(plan.leaves)}
    queue, records, listed, n_keys = [0], [], {}, 0
    for number, position in enumerate(queue):
        node = plan.nodes[position]
        if not isinstance(node, Split):
            records.append((0, np.inf, number, 0, -1, leaf_of[position], 0))
            continue
        test, at, unlisted, first_key = node.test, np.inf, -1, n_keys
        if isinstance(test, Groups):
            unlisted, own = test.default, codes[test.feature]
            n_keys += len(own) + 1  # and one for unseen categories
            listed |= {
                first_key + own[level]: branch
                for branch, group in enumerate(test.groups)
                for level in group
                if level is not None
            }
        elif isinstance(test.at, dt.date):
            at = float(moments[test.feature].searchsorted(np.datetime64(test.at, "us")))
        else:
            at = test.at
        records.append((columns[test.feature], at, len(queue), missing_branch(test), unlisted, -1, first_key))
        queue += plan.children[position]
    column, at_, first_child, if_missing, if_unlisted, leaf, first_keys = map(np.array, zip(*records))
    branch_of = look_up(np.array([*listed], np.intp), np.array([*listed.values()], np.intp), n_keys)
    return _Routes(
        column, at_, first_child, if_missing, if_unlisted, leaf, first_keys, branch_of, moments, tree.depth
    )


def _moments(tree: Tree) -> dict[str, Array]:
    found: dict[str, list[Any]] = {
        each.name: [] for each in tree.features if each.kind in ("date", "timestamp")
    }
    for node in outline(tree).nodes:
        if isinstance(node, Split) and isinstance(node.test, Threshold) and isinstance(node.test.at, dt.date):
            found[node.test.feature].append(node.test.at)
    return {name: np.unique(np.array(cuts, dtype="datetime64[us]")) for name, cuts in found.items()}


@frozen(eq=False)
class Rows:
    """A table, prepared once for any number of trees that share its features."""

    count: int
    columns: dict[str, Array]  # numbers or positions in levels, with NaN for missing; or datetime64

    def take(self, rows: Array | slice) -> "Rows":
        count = len(range(self.count)[rows]) if isinstance(rows, slice) else len(rows)
        return Rows(count, {name: values[rows] for name, values in self.columns.items()})


def prepare(features: Iterable[Feature], table: Table) -> Rows:
    def read(feature: Feature) -> Array:
        values = values_for(feature, table.column(feature.name))
        return np.where(values < 0, np.nan, values) if feature.has_levels else values

    return Rows(table.n_rows, {feature.name: read(feature) for feature in features})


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
    routes, names = _routes(tree), (feature.name for feature in tested_features(tree))
    columns = [_comparable(rows.columns[name], routes.moments.get(name)) for name in names]
    leaves = np.zeros(rows.count, np.intp)
    if not columns:
        return leaves
    width = max(1, min(rows.count, max(2048, _BLOCK_VALUES // max(16, len(columns)))))
    starts = range(0, rows.count, width)
    if shared := _shared_memory(columns):
        memory, offsets, step = shared
        blocks: Iterable[Array] = (memory[start * step :] for start in starts)
    else:
        offsets, step, blocks = np.arange(len(columns)) * width, 1, _copied(columns, starts)
    offsets = offsets.take(routes.column)
    for start, block in zip(starts, blocks):
        _descend_block(routes, block, offsets, step, leaves[start : start + width])
    return leaves


def _shared_memory(columns: list[Array]) -> tuple[Array, Array, int] | None:
    """If the columns are views of one array, which saves a copy: that array, their offsets and their step."""
    base, (stride,) = columns[0].base, columns[0].strides
    if not isinstance(base, np.ndarray) or not base.flags.forc or base.dtype != np.float64 or stride <= 0:
        return None
    if any(
        each.base is not base or each.strides != (stride,) or each.dtype != base.dtype for each in columns
    ):
        return None
    steps, rest = np.divmod(
        [stride, *(each.ctypes.data - base.ctypes.data for each in columns)], base.itemsize
    )
    return None if rest.any() else (np.asarray(base).ravel("K"), steps[1:], int(steps[0]))


def _copied(columns: list[Array], starts: range) -> Iterator[Array]:
    block = np.zeros((len(columns), starts.step))
    for start in starts:
        for into, values in zip(block, columns):
            into[: starts.stop - start] = values[start : start + starts.step]
        yield block.ravel()


def _descend_block(routes: _Routes, block: Array, offsets: Array, step: int, leaves: Array) -> None:
    """Fills in `leaves`. The value that a node tests in a row is `block[offsets[node] + step * row]`."""
    places = np.arange(0, len(leaves) * step, step)
    rows: Array | slice = slice(None)
    nodes = np.zeros(1, np.intp)  # the root, for all rows
    for depth in range(1, routes.depth + 1):
        # No index is out of range, but clipping is quicker than checking that.
        values = block.take(offsets.take(nodes, mode="clip") + places, mode="clip")
        branches = values > routes.at.take(nodes, mode="clip")
        if routes.has_groups or np.isnan(values.min()):
            each = np.broadcast_to(nodes, values.shape) if depth == 1 else nodes
            branches = _other_branches(routes, each, values, branches.astype(np.intp))
        nodes = routes.first_child.take(nodes, mode="clip") + branches
        if depth % _STEPS_BETWEEN_SWEEPS == 0 and 2 * _STEPS_BETWEEN_SWEEPS <= depth < routes.depth:
            leaves[rows] = reached = routes.leaf.take(nodes)
            places, nodes = places[reached < 0], nodes[reached < 0]
            rows = places // step
            if not len(nodes):
                break
    leaves[rows] = routes.leaf.take(nodes, mode="clip")


def _other_branches(routes: _Routes, nodes: Array, values: Array, branches: Array) -> Array:
    """Corrects the branches of categories and missing values."""
    missing = np.isnan(values)
    if routes.has_groups:
        unlisted = routes.if_unlisted.take(nodes)
        rows = np.flatnonzero((unlisted >= 0) & ~missing)
        found = routes.branch_of(routes.first_key.take(nodes.take(rows)) + values.take(rows).astype(np.intp))
        branches[rows] = np.where(found < 0, unlisted.take(rows), found)
    rows = np.flatnonzero(missing)
    branches[rows] = routes.if_missing[nodes[rows]]
    return branches
