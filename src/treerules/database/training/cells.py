"""Sums per node, feature, code and class: the answer to a level's query, and its histograms."""

from collections.abc import Iterator, Sequence

import numpy as np
from attrs import evolve, frozen

from treerules.arrays import Array, batches, changes, ranges
from treerules.database.training.coders import Coder
from treerules.database.training.examples import table_changed
from treerules.database.training.totals import Answer, Routing, Select, Totals, ask, labels_in
from treerules.learn.splits.histogram import Histogram
from treerules.learn.splits.objective import Objective

ROWS_PER_QUERY = 1_000_000
"""A level that may return more is counted a few nodes at a time, which bounds what the driver holds."""
_SUMS_PER_HISTOGRAM = 2**21


@frozen(eq=False)
class Cells:
    """`keys` ascend. Each is a flat position in `shape`: nodes by features by codes by classes."""

    shape: tuple[int, int, int, int]
    keys: Array
    sums: Array  # by cells: rows, weight, and events or else the weighted deviation from the node's centre

    @classmethod
    def of(cls, shape: tuple[int, int, int, int], keys: Array, sums: Array) -> "Cells":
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


def count_level(
    routing: Routing, coders: Sequence[Coder], leaves: Array, bounds: Array
) -> tuple[Totals, Cells]:
    """The totals of every leaf, and the cells of some, whose numbers are below `bounds`."""
    width = max(coder.coding.size for coder in coders) + 1
    shape = (routing.tree.n_leaves, len(coders), width, max(1, len(routing.classes)))
    groups = [
        [at for at, coder in enumerate(coders) if coder.operand.is_text == is_text and coder.coding.size]
        for is_text in (False, True)
    ]
    keys, sums = [np.zeros(0, np.intp)], [np.zeros((3, 0))]
    totals = None
    for batch in batches(bounds, ROWS_PER_QUERY) if any(groups) else ():
        parts = [_select(routing, coders, group, leaves[batch]) for group in groups if group]
        answer = ask(routing.examples, parts if totals else [*parts, routing.select_totals()])
        is_cell = np.not_equal(answer["feature"], np.array(None))
        totals = totals or routing.read_totals({name: each[~is_cell] for name, each in answer.items()})
        answer = {name: each[is_cell] for name, each in answer.items()}
        keys.append(np.ravel_multi_index(_places(answer, coders, groups), shape))
        sums.append(_sums(answer))
    return totals or routing.totals(), Cells.of(shape, np.concatenate(keys), np.hstack(sums))


def _select(routing: Routing, coders: Sequence[Coder], group: Sequence[int], leaves: Array) -> Select:
    """The cells of features that are all doubles, numbered from 0, or all text, numbered down from -1."""
    examples, placing, is_text = routing.examples, routing.columns, coders[group[0]].operand.is_text
    source = examples.source(placing | {f"v{at}": coders[at].operand.sql for at in group})
    if len(leaves) < routing.tree.n_leaves:
        source = examples.only(source, f"node IN ({', '.join(map(str, leaves.tolist()))})")
    values = [coders[at].key(f"v{at}") for at in group]
    source = f"({examples.engine.unpivot([*placing, *examples.factors], values, source)}) AS u"
    keys = {"feature": "-1 - feature", "text": "v"} if is_text else {"feature": "feature", "number": "v"}
    return Select(routing.keys | keys, routing.sums, source)


def _places(answer: Answer, coders: Sequence[Coder], groups: Sequence[Sequence[int]]) -> tuple[Array, ...]:
    """Each cell's node, feature, code and class."""
    numbers, texts = groups
    feature = np.array([*numbers, *reversed(texts)])[answer["feature"].astype(np.intp)]
    code = np.empty_like(feature)
    for at in (*numbers, *texts):
        cells = (feature == at).nonzero()[0]
        code[cells] = coders[at].coded(answer["text" if coders[at].operand.is_text else "number"][cells])
    return answer["node"].astype(np.intp), feature, code, labels_in(answer)


def _sums(answer: Answer) -> Array:
    rows = answer["rows"]
    return np.array([rows, answer.get("weight", rows), answer.get("first", np.zeros(len(rows)))], np.float64)
