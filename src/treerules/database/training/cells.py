"""Sums per node, feature, code and class: the answer to a level's query, and its histograms."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from attrs import evolve, frozen
from toolz import concat, groupby

from treerules.arrays import Array, batches, changes, ranges
from treerules.database.training.coders import Coder
from treerules.database.training.examples import table_changed
from treerules.database.training.totals import Answer, Routing, Select, Totals, ask
from treerules.learn.splits.histogram import Histogram
from treerules.learn.splits.objective import Objective

ROWS_PER_QUERY = 1_000_000
"""A level that may return more is counted a few nodes at a time, which bounds what the driver holds."""
_SUMS_PER_HISTOGRAM = 2**21

Dimensions = tuple[int, int, int, int]


@frozen(eq=False)
class Cells:
    """`keys` ascend. Each is a flat position in `shape`: nodes by features by codes by classes."""

    shape: Dimensions
    keys: Array
    sums: Array  # by cells: rows, weight, and events or else the weighted deviation from the node's centre

    @classmethod
    def of(cls, shape: Dimensions, keys: Array, sums: Array) -> "Cells":
        """Adds up the sums of equal keys, and drops the cells that have no rows."""
        distinct, positions = np.unique(keys, return_inverse=True)
        sums = np.array([np.bincount(positions, each, len(distinct)) for each in sums], np.float64)
        if (sums[0] < 0).any() or not np.isfinite(sums).all():
            raise table_changed()
        return cls(shape, distinct[sums[0] > 0], sums[:, sums[0] > 0])

    @property
    def per_node(self) -> int:
        return self.shape[1] * self.shape[2] * self.shape[3]

    def spans(self, first_keys: Array, length: int) -> tuple["Cells", Array]:
        """The cells within `length` of each first key, and how many each span has."""
        starts, stops = self.keys.searchsorted([first_keys, first_keys + length])
        kept = ranges(starts, stops - starts)
        return evolve(self, keys=self.keys[kept], sums=self.sums[:, kept]), stops - starts

    def moved(self, nodes: Array, to: Array) -> tuple[Array, Array]:
        """The keys and sums of some nodes' cells, as if they belonged to other nodes."""
        cells, sizes = self.spans(nodes * self.per_node, self.per_node)
        return cells.keys + ((to - nodes) * self.per_node).repeat(sizes), cells.sums

    def histograms(self, nodes: Array, is_cut: Array, objective: Objective) -> Iterator[Histogram]:
        """Of these nodes, with the features that are cut apart from those that are grouped."""
        _, sizes = self.spans(nodes * self.per_node, self.per_node)
        for batch in batches(sizes * self.shape[3], _SUMS_PER_HISTOGRAM):
            cells, _ = self.spans(nodes[batch] * self.per_node, self.per_node)
            are_cut = is_cut[np.unravel_index(cells.keys, self.shape)[1]]
            for kept in (are_cut, ~are_cut):
                if kept.any():
                    yield evolve(cells, keys=cells.keys[kept], sums=cells.sums[:, kept])._histogram(objective)

    def _histogram(self, objective: Objective) -> Histogram:
        node, feature, code, label = np.unravel_index(self.keys, self.shape)
        rows, weight, deviation = self.sums
        is_first = changes(self.keys // self.shape[3])
        cell, firsts = is_first.cumsum() - 1, is_first.nonzero()[0]
        by_class = np.zeros((self.shape[3], len(firsts)))
        by_class[label, cell] = weight * np.array(objective.class_weight or [1] * self.shape[3])[label]
        parts = deviation if objective.is_regression else by_class[-objective.n_parts :]
        sums = np.vstack([by_class.sum(0), parts, np.bincount(cell, rows)])
        node, feature = node[firsts], feature[firsts]
        starts = (changes(node) | changes(feature)).nonzero()[0]
        return Histogram.of(node[starts], feature[starts], starts, code[firsts], sums)


def most_cells(coders: Sequence[Coder], rows: Array) -> Array:
    """An upper bound for each node, given its rows per class."""
    sizes, counts = np.unique([coder.coding.size + 1 for coder in coders], return_counts=True)
    return np.asarray(sum(np.minimum(rows, size).sum(1) * count for size, count in zip(sizes, counts)))


class Extents(NamedTuple):
    """The lowest and highest value in some bins of a feature."""

    bins: Array
    lows: Array
    highs: Array


@frozen
class Counter:
    count: Callable[[Routing, Sequence[Coder], Array, Array], tuple[Totals, Cells]]  # as `count_level` does
    extents: Callable[[], dict[int, Extents]] | None = None  # of each binned feature, if they need no scan


CounterFor = Callable[[Routing, Sequence[Coder]], Counter]
"""Makes a counter for the rows at the root of a tree."""


def by_query(root: Routing, coders: Sequence[Coder]) -> Counter:
    return Counter(count_level)


def shape_of(routing: Routing, coders: Sequence[Coder]) -> Dimensions:
    width = max(coder.coding.size for coder in coders) + 1
    return routing.tree.n_leaves, len(coders), width, max(1, len(routing.classes))


def count_level(
    routing: Routing, coders: Sequence[Coder], leaves: Array, bounds: Array
) -> tuple[Totals, Cells]:
    """The totals of every leaf, and the cells of some, whose numbers are below `bounds`."""
    shape = shape_of(routing, coders)
    groups = groupby(
        lambda at: coders[at].grouped_by, (at for at, coder in enumerate(coders) if coder.coding.size)
    )
    order = np.array(list(concat(groups.values())), np.intp)
    keys, sums = [np.zeros(0, np.intp)], [np.zeros((3, 0))]
    totals = None
    for batch in batches(bounds, ROWS_PER_QUERY) if groups else ():
        parts = [
            _select(
                routing, [coders[at] for at in group], order.tolist().index(group[0]), leaves[batch], shape
            )
            for group in groups.values()
        ]
        answer = ask(routing.examples, parts if totals else [*parts, routing.select_totals()])
        if totals is None:
            is_total = np.not_equal(answer["node"], np.array(None))
            totals = routing.read_totals({name: each[is_total] for name, each in answer.items()})
            answer = {name: each[~is_total] for name, each in answer.items()}
        keys.append(_keys(answer, coders, order, shape))
        sums.append(sums_in(answer))
    return totals or routing.totals(), Cells.of(shape, np.concatenate(keys), np.hstack(sums))


def _select(
    routing: Routing, coders: Sequence[Coder], first: int, leaves: Array, shape: Dimensions
) -> Select:
    """The cells of features that are grouped alike, which are numbered on from `first`.

    An engine groups by one whole number fastest. So `cell` is a flat position in nodes by classes by those
    numbers by bins, where a feature without bins has bin 0.
    """
    examples, grouped_by, (_, n_features, width, n_classes) = routing.examples, coders[0].grouped_by, shape
    columns = {f"v{at}": coder.value for at, coder in enumerate(coders)}
    source = examples.source(routing.columns(leaves) | columns)
    if len(leaves) < routing.tree.n_leaves:
        source = examples.only(source, "node >= 0")
    place = f"CAST(node AS {'INTEGER' if math.prod(shape) < 2**31 else 'BIGINT'}) * {n_classes}"
    place += " + NULLIF(label, -1)" * bool(routing.classes)
    source = f"(SELECT r.*, ({place}) * {n_features * width} + {first * width} AS place FROM {source}) AS r"
    kept = [*(() if routing.centres is None else ("y", "centre")), *examples.factors]
    values = [coder.key(name) for name, coder in zip(columns, coders)]
    if grouped_by == "bin":
        cells = [f"place + {at * width} + {value}" for at, value in enumerate(values)]
        # The remainder changes nothing, but tells the engine how small the keys are.
        keys, rows = {"cell": f"v % {math.prod(shape)}"}, examples.engine.stack(kept, cells, source)
    else:
        keys = {"cell": f"place + feature * {width}", grouped_by: "v"}
        rows = examples.engine.unpivot(["place", *kept], values, source)
    return Select(keys, routing.sums, f"({rows}) AS u")


def _keys(answer: Answer, coders: Sequence[Coder], order: Array, shape: Dimensions) -> Array:
    """Each cell's flat position, with the features in their own order and a code for each value."""
    cells = answer["cell"].astype(np.float64)
    if np.isnan(cells).any():  # a class that was not there before
        raise table_changed()
    n_nodes, n_features, width, n_classes = shape
    node, label, number, code = np.unravel_index(
        cells.astype(np.intp), (n_nodes, n_classes, n_features, width)
    )
    feature = order[number]
    for at, coder in enumerate(coders):
        if coder.grouped_by != "bin" and len(own := (feature == at).nonzero()[0]):
            code[own] = coder.coded(answer[coder.grouped_by][own])
    return np.asarray(np.ravel_multi_index((node, feature, code, label), shape))


def sums_in(answer: Answer) -> Array:
    rows = answer["rows"]
    return np.array([rows, answer.get("weight", rows), answer.get("first", np.zeros(len(rows)))], np.float64)
