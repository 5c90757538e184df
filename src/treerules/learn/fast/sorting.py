"""Searching small nodes: by counting codes where they are few, and else by sorting them."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from treerules.arrays import Array, accumulate, batches, changes, sizes_of, starts_of
from treerules.learn.fast.counting import BUDGET, NodeRows, feature_blocks, gather
from treerules.learn.fast.outcomes import Outcomes
from treerules.learn.fast.scanning import SortedRows
from treerules.learn.splits.histogram import Histogram

_LINES_PER_JOB = 32  # features that are sorted together share the work that depends only on position
_CELLS_PER_ROW = 1


def sorting_jobs(
    source: NodeRows, features: Array, allowed: Array | None
) -> Iterator[tuple[NodeRows, Array]]:
    """The work of sorting these features in these nodes, in pieces: some nodes, and lines of features.

    A line has one feature for all the nodes or, where each has its own `allowed` ones, a feature for each.
    """
    if not len(features):
        return
    if allowed is None:
        groups = [(source, features[:, None])]
    else:
        own = allowed[source.nodes]
        is_wanted = np.isin(own, features, kind="table")
        counts = is_wanted.sum(1)
        groups = [
            (source.take(counts == count), own[is_wanted & (counts == count)[:, None]].reshape(-1, count).T)
            for count in set(counts.tolist()) - {0}
        ]
    for nodes, lines in groups:  # narrow keys allow twice the budget
        for batch in batches(nodes.sizes, 2 * BUDGET // min(len(lines), _LINES_PER_JOB)):
            piece = nodes.take(batch)
            for block in feature_blocks(lines if allowed is None else lines[:, batch], len(piece.rows) // 2):
                yield piece, block


def _lines(source: NodeRows, features: Array) -> tuple[Array, int]:
    """The rows' codes on each line, and the highest possible one."""
    matrix = source.table.codes
    if features.shape[1] == 1:
        codes = gather(matrix, features[:, 0], source.rows)
    else:
        codes = matrix.take((features * matrix.shape[1]).repeat(source.sizes, axis=1) + source.rows)
    return codes, int(source.table.highest[features].max())


def sorted_rows(source: NodeRows, features: Array) -> SortedRows:
    """For features without missing values."""
    sizes, starts = source.sizes, starts_of(source.sizes)
    codes, outcomes = sort_in_nodes(*_lines(source, features), sizes, source.outcomes)
    owners = np.arange(len(sizes)).repeat(sizes)
    totals = source.outcomes.add_up(source.outcomes.keys(owners, len(sizes)), len(sizes))[:, None]
    n_left = np.arange(1.0, len(owners) + 1) - starts.repeat(sizes)
    is_cut = np.empty(codes.shape, bool)
    np.not_equal(codes.ravel()[:-1], codes.ravel()[1:], out=is_cut.ravel()[:-1])
    return SortedRows(
        source.nodes,
        sizes,
        np.broadcast_to(features, (len(features), len(sizes))),
        codes,
        is_cut,
        n_left,
        parts=accumulate(outcomes.parts(), starts, sizes, outcomes.objective.parts(totals)),
        weight=n_left if outcomes.weights is None else accumulate(outcomes.weights, starts, sizes, totals[0]),
        whole=totals.repeat(sizes, axis=-1),
    )


def has_few_codes(source: NodeRows, features: Array) -> Array:
    """For which features the nodes have so few possible cells that counting them all beats sorting."""
    n_cells = (source.table.highest[features] + 1) * (len(source.nodes) * source.outcomes.objective.n_classes)
    return np.asarray(n_cells <= _CELLS_PER_ROW * len(source.rows))


def histogram_of(source: NodeRows, features: Array) -> Histogram:
    widths = source.table.highest[features].max(axis=1) + 1
    n_cells = int(widths.sum()) * len(source.nodes)
    if n_cells * source.outcomes.objective.n_classes > 2 * _CELLS_PER_ROW * len(features) * len(source.rows):
        return _sorted_histogram(source, features)
    per_node, offsets = n_cells // len(source.nodes), starts_of(widths)
    keys = _lines(source, features)[0] + offsets[:, None]
    keys += source.outcomes.keys(np.arange(0, n_cells, per_node).repeat(source.sizes), n_cells)
    sums = source.outcomes.add_up(keys.ravel(), n_cells)
    cells = source.outcomes.objective.rows(sums).nonzero()[0]
    firsts = (np.arange(0, n_cells, per_node)[:, None] + offsets).ravel()
    starts = cells.searchsorted(firsts)
    feature = np.broadcast_to(features.T, (len(source.nodes), len(features))).ravel()
    code = cells - firsts.repeat(sizes_of(starts, len(cells)))
    return Histogram.of(source.nodes.repeat(len(features)), feature, starts, code, sums.take(cells, axis=1))


def _sorted_histogram(source: NodeRows, features: Array) -> Histogram:
    n_rows, n_nodes = len(source.rows), len(source.nodes)
    begins, cell_code, sums = sort_cells(*_lines(source, features), source.sizes, source.outcomes)
    first_rows = (np.arange(0, len(features) * n_rows, n_rows)[:, None] + starts_of(source.sizes)).ravel()
    starts = first_rows if len(begins) == len(features) * n_rows else begins.searchsorted(first_rows)
    feature = features.repeat(n_nodes // features.shape[1])
    return Histogram.of(np.tile(source.nodes, len(features)), feature, starts, cell_code, sums)


def sort_cells(codes: Array, highest: int, sizes: Array, outcomes: Outcomes) -> tuple[Array, Array, Array]:
    """Sorts each line of `codes` within runs of these `sizes`, and adds up the rows of equal codes.

    Returns where each cell begins in the flattened lines, its code and its sums.
    """
    codes, outcomes = sort_in_nodes(codes, highest, sizes, outcomes)
    is_first = changes(codes.ravel())
    is_first.reshape(codes.shape)[:, starts_of(sizes)] = True
    begins = is_first.nonzero()[0]
    cells = np.arange(len(begins)).repeat(sizes_of(begins, codes.size))
    outcomes = outcomes.flat()
    sums = outcomes.add_up(outcomes.keys(cells, len(begins)), len(begins))
    return begins, codes.take(begins).astype(np.intp), sums


def sort_in_nodes(codes: Array, highest: int, sizes: Array, outcomes: Outcomes) -> tuple[Array, Outcomes]:
    """Sorts each line of `codes` within runs of these `sizes`, and the rows' outcomes with it.

    One plain sort does it, of the keys `base of the run + (code << bits) + rider`. The rider is the row's
    class where that says all about it, and else its place in its run. It gets no more bits than its run
    needs, as keys of 32 bits sort twice as fast.
    """
    if outcomes.are_counts:
        bits = (outcomes.objective.n_classes - 1).bit_length()
        spans = np.full(len(sizes), (highest + 1) << bits)
        codes, classes = _sort_with_riders(codes, spans, sizes, np.uint8(bits), outcomes.values)
        return codes, Outcomes(outcomes.objective, classes.astype(np.uint8), None)
    widths, starts = np.frexp(sizes - 1)[1], starts_of(sizes).repeat(sizes)
    spans, places = np.left_shift(highest + 1, widths, dtype=np.int64), np.arange(len(starts)) - starts
    codes, places = _sort_with_riders(codes, spans, sizes, widths.astype(np.uint8).repeat(sizes), places)
    return codes, outcomes.take(np.add(places, starts, dtype=np.intp))


def _sort_with_riders(
    codes: Array, spans: Array, sizes: Array, bits: Any, riders: Array
) -> tuple[Array, Array]:
    """Each run has `spans` possible keys, which begin where those of the run before end."""
    ends = spans.cumsum()
    kind = np.uint32 if ends[-1] <= 2**32 else np.uint64
    bases, bits = (ends - spans).astype(kind).repeat(sizes), bits.astype(kind)
    keys = np.left_shift(codes, bits, dtype=kind)
    keys += bases + riders.astype(kind)
    keys.sort()
    keys -= bases
    riders = keys & ((1 << bits) - 1)
    keys >>= bits
    return keys, riders
