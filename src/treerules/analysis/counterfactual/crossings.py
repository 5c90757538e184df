"""The values of one column at which a derived feature passes a threshold, while its other columns stay.

While no part of a formula changes its sign, each operation is monotone in each operand, in floating point
too. So over a stretch of the column, the results at the operands' ends bound all results. A stretch whose
bounds lie between the same two thresholds is dropped, and any other is halved, down to neighbouring floats.
"""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from treerules.arrays import Array
from treerules.errors import Option, TreeRulesError
from treerules.model.formula import Atom, ColumnValue, Formula, applied, fold

_MOST_STRETCHES = 50_000

Bounds = tuple[Array, Array, Array]
"""For each stretch: the least value, the greatest, and whether a change of sign makes those unsure."""


def crossings(
    formula: Formula, cuts: Sequence[float], column: str, span: tuple[float, float], row: Mapping[str, Any]
) -> list[float]:
    """Each value in `span` after which the formula may pass one of the sorted `cuts`, or become missing."""
    lows, highs = np.array(span[:1], np.float64), np.array(span[1:], np.float64)
    found: list[float] = []
    while len(lows):
        if len(lows) > _MOST_STRETCHES:
            raise TreeRulesError(
                f"A derived feature uses {column!r} in a way that is too intricate to search exactly. "
                "Leave that column out of ",
                Option("change", bare=True),
                ".",
            )
        least, greatest, is_unsure = _bounds(formula, column, lows, highs, row)
        is_open = is_unsure | (np.searchsorted(cuts, least) != np.searchsorted(cuts, greatest))
        lows, highs = lows[is_open], highs[is_open]
        middles = _halfway(lows, highs)
        is_wide = (lows < middles) & (middles < highs)
        found += lows[~is_wide].tolist()
        lows, highs = np.r_[lows[is_wide], middles[is_wide]], np.r_[middles[is_wide], highs[is_wide]]
    return found


def _halfway(lows: Array, highs: Array) -> Array:
    """By count of floats, so that 64 halvings reach neighbours even near 0. Floats sort as their bits do."""
    low, high = (np.abs(each).view(np.int64) * np.where(each < 0, -1, 1) for each in (lows, highs))
    middle = (low >> 1) + (high >> 1) + (low & high & 1)
    return np.asarray(np.copysign(np.abs(middle).view(np.float64), middle))


def _bounds(formula: Formula, column: str, lows: Array, highs: Array, row: Mapping[str, Any]) -> Bounds:
    def of_atom(atom: Atom) -> Bounds:
        if atom == ColumnValue(column):
            return _around(np.array([lows, highs]))
        value = row[atom.name] if isinstance(atom, ColumnValue) else atom
        return _around(np.full((1, len(lows)), np.nan if value is None else value, np.float64))

    def of_call(operation: str, operands: Sequence[Bounds]) -> Bounds:
        corners = itertools.product(*(operand[:2] for operand in operands))
        least, greatest, is_unsure = _around(np.array([applied(operation, corner) for corner in corners]))
        return least, greatest, is_unsure | np.any([operand[2] for operand in operands], axis=0)

    return fold(formula, of_atom, of_call)


def _around(values: Array) -> Bounds:
    signs = np.nan_to_num(np.sign(values), nan=2)  # missing is a sign of its own
    return values.min(0), values.max(0), (signs != signs[0]).any(0)
