"""Sorts a column. Plain integers sort several times faster than argsort, so rows ride in the low bits."""

import numpy as np

from treerules.arrays import Array, changes, ranges

_ALL_BUT_SIGN = 2**63 - 1
_FEWEST_PACKED = 2_000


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
