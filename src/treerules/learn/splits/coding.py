"""Features as small integers that keep their order. This is the only full sort of a fit."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from attrs import evolve, frozen

from treerules.arrays import Array, changes, ranges, sizes_of
from treerules.data.columns import Column
from treerules.data.features import values_for
from treerules.learn.splits.allowed import Allowed, Thresholds, allowed_for, check_names
from treerules.model.schema import Feature
from treerules.scoring.workers import Map

MISSING = 0
"""The code, and the bin, of a missing value. All others count from 1."""
BINS = 256
_ALL_BUT_SIGN = 2**63 - 1
_FEWEST_PACKED = 2_000


@frozen(eq=False)
class Coding:
    """What a feature's codes mean: each is a level, a distinct value, or a bin of neighbouring values."""

    feature: Feature
    size: int  # the highest code
    values: Array | None = None
    bottoms: Array | None = None  # for each code, a position in `values` of its lowest value
    tops: Array | None = None  # and of its highest
    allowed: Allowed | None = (
        None  # if so, no code spans one of these thresholds, and one lies between any two
    )

    level_rows: Array | None = None  # how many rows of the table have each level

    def bottom(self, codes: Array) -> Array:
        return self._look_up(self.bottoms, codes)

    def top(self, codes: Array) -> Array:
        return self._look_up(self.tops, codes)

    def _look_up(self, positions: Any, codes: Array) -> Array:
        assert self.values is not None
        found: Array = self.values[positions[codes - 1]]
        return found.astype(np.float64) if self.feature.kind == "numeric" else found


@frozen(eq=False)
class CodedTable:
    codings: tuple[Coding, ...]
    codes: Array  # features by rows
    bins: Array  # the same in one byte: a feature with too many codes has them merged at quantiles
    highest: Array  # each feature's highest code
    is_complete: Array  # whether each feature has no missing value


def encode(
    features: Sequence[Feature],
    columns: Sequence[Column],
    max_bins: int | None,
    thresholds: Mapping[str, Thresholds],
    run: Map,
) -> CodedTable:
    check_names(thresholds, features)
    bins = np.empty((len(columns), len(columns[0].values)), np.uint8)
    highest = max(len(each.levels) if each.has_levels else max_bins or bins.shape[1] for each in features)
    codes = bins if highest < BINS else np.empty(bins.shape, np.min_scalar_type(highest))

    def fill(position: int) -> Coding:
        feature, column = features[position], columns[position]
        if feature.name in thresholds:
            allowed, values = allowed_for(feature, thresholds[feature.name]), values_for(feature, column)
            coding = _rank(feature, allowed.bins(values), max_bins, codes[position], bins[position])
            return evolve(coding, values=values, allowed=allowed)
        if not feature.has_levels:
            return _rank(feature, values_for(feature, column), max_bins, codes[position], bins[position])
        codes[position] = column.values + 1
        # Too many levels for a byte share bins by position, which keeps their order.
        levels_per_bin = max(1, math.ceil(len(feature.levels) / (BINS - 1)))
        bins[position] = column.values // levels_per_bin + 1
        rows = np.bincount(column.values + 1, minlength=len(feature.levels) + 1)[1:]
        return Coding(feature, len(feature.levels), level_rows=rows)

    codings = tuple(run(fill, range(len(columns))))
    return CodedTable(
        codings, codes, bins, np.array([each.size for each in codings]), bins.min(axis=1) != MISSING
    )


def _rank(feature: Feature, values: Array, max_bins: int | None, codes: Array, bins: Array) -> Coding:
    """Fills in `codes` and `bins` for numbers or dates."""
    order, ascending = sort_known(values)
    if len(order) < len(values):
        codes[:] = bins[:] = MISSING
    is_first = changes(ascending)
    size = int(np.count_nonzero(is_first))
    if size == len(order) and (max_bins is None or size <= max_bins):
        codes[order] = np.arange(1, size + 1, dtype=codes.dtype)
        bottoms = tops = order.astype(np.min_scalar_type(len(values)))
    else:
        is_exact = max_bins is None or size <= max_bins
        starts = is_first.nonzero()[0] if is_exact else quantile_starts(ascending, max_bins or size)
        sizes = sizes_of(starts, len(order))
        codes[order] = np.arange(1, len(starts) + 1, dtype=codes.dtype).repeat(sizes)
        bottoms = order[starts].astype(np.min_scalar_type(len(values)))
        tops = bottoms if is_exact else order[starts + sizes - 1]
    if len(bottoms) < BINS:
        bins[:] = codes
    else:
        first_codes = np.append(np.intp(MISSING), codes[order[quantile_starts(ascending, BINS - 1)]])
        bin_of_code = np.arange(len(first_codes), dtype=np.uint8).repeat(
            sizes_of(first_codes, len(bottoms) + 1)
        )
        bin_of_code.take(codes, out=bins, mode="clip")
    return Coding(feature, len(bottoms), values, bottoms, tops)


def quantile_starts(ascending: Array, n_bins: int) -> Array:
    """Where bins of about equal size begin. Equal values all go to the bin that holds their middle."""
    ideal = np.arange(n_bins) * len(ascending) / n_bins
    split = ascending[ideal.astype(np.intp)]
    first, stop = ascending.searchsorted(split), ascending.searchsorted(split, "right")
    starts = np.where(first + stop >= 2 * ideal, first, stop)
    return np.asarray(starts[changes(starts) & (starts < len(ascending))])


def sort_known(values: Array) -> tuple[Array, Array]:
    """The rows that have a value, from low to high, and those values as float64 or int64."""
    is_date = values.dtype.kind == "M"
    values = np.ascontiguousarray(values, None if is_date else np.float64)
    missing = np.isnan(values)
    if is_date:
        values = values.view(np.int64)
    if not missing.any():
        return _sort(values)
    known = (~missing).nonzero()[0]
    order, ascending = _sort(values.take(known))
    return known.take(order), ascending


def _sort(values: Array) -> tuple[Array, Array]:
    if len(values) < _FEWEST_PACKED:
        order = values.argsort()
        return order, values.take(order)
    low_bits = 2 ** len(values).bit_length() - 1
    keys = values.view(np.int64) >> 63
    keys &= _ALL_BUT_SIGN if values.dtype.kind == "f" else 0  # the bits of negative floats count down
    keys ^= values.view(np.int64)
    keys &= ~low_bits
    keys |= np.arange(len(values))
    keys.sort()
    order = keys & low_bits
    ascending = values.take(order)
    # Values that differ only in the bits that made room may still be out of order.
    mixed = keys[(ascending[1:] < ascending[:-1]).nonzero()[0]] & ~low_bits
    if len(mixed):
        mixed = mixed[changes(mixed)]
        first = keys.searchsorted(mixed)
        places = ranges(first, keys.searchsorted(mixed | low_bits, "right") - first)
        sources = places[ascending[places].argsort()]
        order[places], ascending[places] = order[sources], ascending[sources]
    return order, ascending
