"""What Spark's workers run: they code the rows once into blocks, and count the blocks at each level.

These functions travel to the workers whole, so they may use nothing but NumPy and PyArrow.
"""

from __future__ import annotations

import pickle
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

if TYPE_CHECKING:
    from treerules.arrays import Array
    from treerules.database.training.totals import Move

    Batches = Iterator[pa.RecordBatch]
    Block = dict[str, Array]
    """The `codes` as features by rows, and each other column of the query."""
    Sums = dict[str, Array]
    """Some `keys`, and each amount's sum for them. For "low" and "high" it is the least and the greatest."""

TOTALS = -1
"""The `feature` of the sums whose keys are leaves by classes. Those of a real feature have cells as keys."""
_CODES_PER_BLOCK = 2**25


def code_blocks(batches: Batches, *, edges: dict[int, Array], codes: Sequence[dict[object, int]]) -> Batches:
    """The features come first. Those in `edges` are binned, and the values of the others have `codes`.

    With each `block` come `extents`: for each binned feature, the lowest and highest value so far in each
    bin.
    """
    extents = {at: np.full((2, len(own) + 1), [[np.inf], [-np.inf]]) for at, own in edges.items()}
    parts: list[Block] = []
    n_codes = 0
    for batch in batches:
        columns = [
            _bins(column, edges[at], extents[at]) if at in edges else _looked_up(column, codes[at])
            for at, column in enumerate(batch.columns[: len(codes)])
        ]
        parts.append(_block(batch, np.array(columns)))
        n_codes += batch.num_rows * batch.num_columns
        if n_codes >= _CODES_PER_BLOCK:
            yield _packed(parts, extents)
            parts, n_codes = [], 0
    if parts:
        yield _packed(parts, extents)


def _block(batch: pa.RecordBatch, codes: Array) -> Block:
    """Leaves out a row with a value or a class that is new. The totals then show that the table changed."""
    block = {name: batch[name].to_numpy(zero_copy_only=False) for name in batch.schema.names[len(codes) :]}
    is_known = (codes.min(0) >= 0) & (block.get("label", 0) >= 0)
    block["codes"] = codes.astype(np.min_scalar_type(codes.max(initial=0)))
    return block if is_known.all() else {name: values[..., is_known] for name, values in block.items()}


def _bins(column: pa.Array, edges: Array, extents: Array) -> Array:
    """From 1, with 0 for a missing value. Bisecting all values at once takes half the time of NumPy's."""
    values = column.to_numpy(zero_copy_only=False).astype(np.float64, copy=False)
    bins = np.zeros(len(values), np.intp)
    for step in 2 ** np.arange(len(edges).bit_length())[::-1]:
        bins += step * (edges[step - 1 :].take(bins, mode="clip") < values)  # the last edge is infinite
    bins += ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        np.minimum.at(extents[0], bins, values)
        np.maximum.at(extents[1], bins, values)
    return np.asarray(bins, np.int32)


def _looked_up(column: pa.Array, codes: dict[object, int]) -> Array:
    column = pc.add(column, 0.0) if pa.types.is_floating(column.type) else column  # -0.0 becomes 0.0
    positions = pc.index_in(column, pa.array([None, *codes], column.type)).fill_null(-1)
    return np.asarray(np.array([0, *codes.values(), -1], np.int32)[positions.to_numpy()])


def _packed(parts: Sequence[Block], extents: dict[int, Array]) -> pa.RecordBatch:
    block = {name: np.concatenate([part[name] for part in parts], axis=-1) for name in parts[0]}
    return pa.RecordBatch.from_pydict({"block": [pickle.dumps(block)], "extents": [pickle.dumps(extents)]})


def count_blocks(
    batches: Batches,
    *,
    moves: Sequence[Move],
    is_counted: Array,
    shape: tuple[int, int, int, int],
    centres: Array | None,
    counts_events: bool,
) -> Batches:
    """For each block, the totals of every leaf and the cells of the leaves that are counted."""
    for packed in (each for batch in batches for each in batch["block"]):
        block = pickle.loads(packed.as_buffer())
        codes, node = block["codes"], block["node"]
        for features, heirs in moves:
            node = heirs[node, codes[features[node], np.arange(len(node))]]
        group = node.astype(np.intp) * shape[3] + block.get("label", 0)
        # None stands for 1 in every row, which is counted faster.
        amounts = {"rows": block.get("copies")}
        if "w" in block:
            amounts["weight"] = block["w"] * block.get("copies", 1)
        if centres is None:
            yield _totals(group, amounts, shape)
        else:
            weight, y = block.get("w", 1) * block.get("copies", 1), block["y"]
            terms = _terms(y, centres[node], counts_events)
            yield _totals(group, amounts | {name: weight * term for name, term in terms.items()}, shape, y)
            amounts["first"] = weight * (y if counts_events else terms["first"])
        rows = is_counted[node].nonzero()[0]
        amounts = {name: None if each is None else each[rows] for name, each in amounts.items()}
        yield from _cells(group[rows], codes.take(rows, axis=1), amounts, shape)


def _terms(y: Array, centre: Array, counts_events: bool) -> dict[str, Array]:
    """Each row's part in the sums of `Totals`. The divergence is 2 (y ln(y / c) - y + c)."""
    terms = {"first": y - centre, "second": (y - centre) ** 2, "absolute": np.abs(y - centre)}
    if counts_events:
        rate, c = np.where(y > 0, y, 1), np.where(centre > 0, centre, 1)
        terms["divergence"] = 2 * (y * np.log(rate / c) - y + c)
    return terms


def _totals(
    group: Array, amounts: dict[str, Array | None], shape: Sequence[int], y: Array | None = None
) -> pa.RecordBatch:
    groups, sums = _summed(group, amounts, shape[0] * shape[3])
    if y is not None:
        low, high = np.full(shape[0], np.inf), np.full(shape[0], -np.inf)
        np.minimum.at(low, group, y)
        np.maximum.at(high, group, y)
        sums |= {"low": low[groups], "high": high[groups]}
    return _answer(TOTALS, {"keys": groups} | sums)


def _cells(group: Array, codes: Array, amounts: dict[str, Array | None], shape: Sequence[int]) -> Batches:
    n_nodes, _, width, n_classes = shape
    first_keys = group * width
    for feature, its_codes in enumerate(codes):
        keys, sums = _summed(first_keys + its_codes, amounts, n_nodes * n_classes * width)
        node, label, code = np.unravel_index(keys, (n_nodes, n_classes, width))
        yield _answer(feature, {"keys": np.ravel_multi_index((node, feature, code, label), shape)} | sums)


def _summed(keys: Array, amounts: dict[str, Array | None], n_keys: int) -> tuple[Array, dict[str, Array]]:
    """The keys that occur, and the sum of each amount for each of them."""
    is_sparse = n_keys > 8 * len(keys)
    distinct, positions = np.unique(keys, return_inverse=True) if is_sparse else (np.arange(n_keys), keys)
    sums = {name: np.bincount(positions, each, len(distinct)) for name, each in amounts.items()}
    occurs = sums["rows"] > 0
    return distinct[occurs], {name: each[occurs] for name, each in sums.items()}


def _answer(feature: int, sums: Sums) -> pa.RecordBatch:
    """As one value, since Spark would take longer over a row for each key than the counting does."""
    return pa.RecordBatch.from_pydict({"feature": [feature], "sums": [pickle.dumps(sums)]})


def add_up(batches: Batches) -> Batches:
    """One answer for each feature, from those of all blocks."""
    found: dict[int, Sums] = {}
    for answer in (each for batch in batches for each in batch.to_pylist()):
        feature, sums = answer["feature"], pickle.loads(answer["sums"])
        found[feature] = _added(found[feature], sums) if feature in found else sums
    for feature, sums in found.items():
        yield _answer(feature, sums)


def _added(one: Sums, other: Sums) -> Sums:
    keys = np.concatenate([one["keys"], other["keys"]])
    order = keys.argsort(kind="stable")
    starts = np.diff(keys[order], prepend=-1).nonzero()[0]
    ways: dict[str, np.ufunc] = {"keys": np.minimum, "low": np.minimum, "high": np.maximum}
    return {
        name: ways.get(name, np.add).reduceat(np.concatenate([one[name], other[name]])[order], starts)
        for name in one
    }
