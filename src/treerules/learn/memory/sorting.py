"""Searching small nodes: by counting codes where they are few, and else by sorting them."""

from collections.abc import Iterator

import numpy as np

from treerules.arrays import Array, accumulate, batches, changes, sizes_of, starts_of
from treerules.learn.memory.counting import BUDGET, NodeRows, feature_blocks, gather
from treerules.learn.memory.outcomes import Outcomes
from treerules.learn.splits.histogram import Histogram
from treerules.learn.splits.sorted_rows import SortedRows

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


def _lines(source: NodeRows, features: Array) -> tuple[Array, int, Array]:
    """The rows' codes on each line, the highest possible one, and each row's place among the nodes."""
    matrix, owners = source.table.codes, np.arange(len(source.nodes)).repeat(source.sizes)
    if features.shape[1] == 1:
        codes = gather(matrix, features[:, 0], source.rows)
    else:
        codes = matrix.take((features * matrix.shape[1]).repeat(source.sizes, axis=1) + source.rows)
    return codes, int(source.table.highest[features].max()), owners


def sorted_rows(source: NodeRows, features: Array) -> SortedRows:
    """For features without missing values."""
    sizes, starts = source.sizes, starts_of(source.sizes)
    codes, highest, owners = _lines(source, features)
    keys, outcomes = sort_in_nodes(codes, highest, owners, source.outcomes)
    totals = source.outcomes.add_up(source.outcomes.keys(owners, len(sizes)), len(sizes))[:, None]
    n_left = np.arange(1.0, len(owners) + 1) - starts.repeat(sizes)
    is_cut = np.empty(keys.shape, bool)
    np.not_equal(keys.ravel()[:-1], keys.ravel()[1:], out=is_cut.ravel()[:-1])
    return SortedRows(
        source.nodes,
        sizes,
        np.broadcast_to(features, (len(features), len(sizes))),
        keys,
        2 ** highest.bit_length() - 1,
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
    codes, _, owners = _lines(source, features)
    per_node, offsets = n_cells // len(source.nodes), starts_of(widths)
    keys = codes + offsets[:, None]
    keys += source.outcomes.keys(owners * per_node, n_cells)
    sums = source.outcomes.add_up(keys.ravel(), n_cells)
    cells = source.outcomes.objective.rows(sums).nonzero()[0]
    firsts = (np.arange(0, n_cells, per_node)[:, None] + offsets).ravel()
    starts = cells.searchsorted(firsts)
    feature = np.broadcast_to(features.T, (len(source.nodes), len(features))).ravel()
    code = cells - firsts.repeat(sizes_of(starts, len(cells)))
    return Histogram.of(source.nodes.repeat(len(features)), feature, starts, code, sums.take(cells, axis=1))


def _sorted_histogram(source: NodeRows, features: Array) -> Histogram:
    n_rows, n_nodes = len(source.rows), len(source.nodes)
    begins, cell_code, sums = sort_cells(*_lines(source, features), source.outcomes)
    first_rows = (np.arange(0, len(features) * n_rows, n_rows)[:, None] + starts_of(source.sizes)).ravel()
    starts = first_rows if len(begins) == len(features) * n_rows else begins.searchsorted(first_rows)
    feature = features.repeat(n_nodes // features.shape[1])
    return Histogram.of(np.tile(source.nodes, len(features)), feature, starts, cell_code, sums)


def sort_cells(codes: Array, highest: int, owners: Array, outcomes: Outcomes) -> tuple[Array, Array, Array]:
    """Sorts each line of `codes` within runs of equal `owners`, and adds up the rows of equal codes.

    Returns where each cell begins in the flattened lines, its code and its sums.
    """
    keys, outcomes = sort_in_nodes(codes, highest, owners, outcomes)
    is_first = changes(keys.ravel())
    is_first[:: len(owners)] = True
    begins = is_first.nonzero()[0]
    cells = np.arange(len(begins)).repeat(sizes_of(begins, keys.size))
    outcomes = outcomes.flat()
    sums = outcomes.add_up(outcomes.keys(cells, len(begins)), len(begins))
    return begins, keys.take(begins).astype(np.intp) & (2 ** highest.bit_length() - 1), sums


def sort_in_nodes(codes: Array, highest: int, owners: Array, outcomes: Outcomes) -> tuple[Array, Outcomes]:
    """Sorts each line of `codes` within runs of equal `owners`, and the rows' outcomes with it.

    The sorted codes keep their owner in the bits above `highest`.
    """
    # Where a row's class says all about it, the class rides instead, and the keys are often half as wide.
    if outcomes.are_counts:
        riders, rider_bits = outcomes.values, (outcomes.objective.n_classes - 1).bit_length()
    else:
        riders, rider_bits = np.arange(len(owners)), len(owners).bit_length()
    owner_shift = highest.bit_length() + rider_bits
    kind = np.uint32 if int(owners[-1]).bit_length() + owner_shift <= 32 else np.uint64
    keys = np.left_shift(codes, rider_bits, dtype=kind)
    keys += ((owners << owner_shift) + riders).astype(kind)
    keys.sort()
    riders = keys.astype(np.uint8 if outcomes.are_counts else np.intp)
    riders &= 2**rider_bits - 1
    keys >>= kind(rider_bits)
    return keys, Outcomes(outcomes.objective, riders, None) if outcomes.are_counts else outcomes.take(riders)
