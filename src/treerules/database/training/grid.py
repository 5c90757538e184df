"""Bins of nearly equal frequency that an engine finds by arithmetic.

A CASE with an arm for each bin is several times slower than a division, and bins of one width fail on skewed
columns. So a short CASE picks one of a few pieces, which end at quantiles, and a division picks its bin.
"""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
from attrs import frozen
from toolz import concat, partition_all

from treerules.learn.splits.coding import MISSING

_FEW = 32
"""So many edges are kept as they are."""
_STRAY = 1 / 64
"""How far a piece's even bins may stray from the quantiles, as a share of all bins."""
_ARMS = 12
"""Up to so many, a flat CASE is faster than nested ones."""
_STEP_BITS = 6
"""A step has so few digits that its multiples are exact. So `CEIL(x / step) <= i` just if `x <= i * step`."""


@frozen
class _Piece:
    """The values above `low`, up to `high`, cut at the multiples of `step` if there is one."""

    low: float
    high: float
    step: float | None = None

    @property
    def multiples(self) -> range:
        if self.step is None:
            return range(0)
        return range(int(self.low // self.step) + 1, -int(-self.high // self.step))

    @property
    def edges(self) -> list[float]:
        """The top of each bin."""
        return [*(multiple * (self.step or 0) for multiple in self.multiples), self.high]


@frozen
class Grid:
    pieces: tuple[_Piece, ...]

    @classmethod
    def near(cls, quantiles: Sequence[float]) -> "Grid":
        """At most as many bins as these ascending edges make."""
        knots = sorted({0, len(quantiles) - 1})
        while len(knots) > 1:
            stray, worst = max(_worst(quantiles, first, last) for first, last in pairwise(knots))
            if stray <= _STRAY * len(quantiles) * (len(quantiles) > _FEW):
                break
            knots = sorted([*knots, worst])
        pieces = (_piece(quantiles[first], quantiles[last], last - first) for first, last in pairwise(knots))
        inner = concat(map(_clear_of_zero, pieces))
        return cls((_Piece(-math.inf, quantiles[0]), *inner, _Piece(quantiles[-1], math.inf)))

    @classmethod
    def at(cls, edges: Sequence[float]) -> "Grid":
        """With exactly these ascending edges."""
        return cls(tuple(_Piece(low, high) for low, high in pairwise([-math.inf, *edges, math.inf])))

    @property
    def edges(self) -> list[float]:
        """Bin `i`, counted from 1, holds the values up to `edges[i - 1]`."""
        return [edge for piece in self.pieces for edge in piece.edges]

    def sql(self, value: str, literal: Callable[[float], str]) -> str:
        """The bin of a double."""
        spans, first_bin = [], 1
        for piece in self.pieces:
            code = str(first_bin)
            if piece.step and piece.multiples:
                code = f"CEIL({value} / {literal(piece.step)}) + {first_bin - piece.multiples[0]}"
            spans.append((code, piece.high))
            first_bin += len(piece.multiples) + 1
        while len(spans) > 1:
            spans = [_choice(value, some, literal) for some in partition_all(_ARMS, spans)]
        return f"CASE WHEN {value} IS NULL THEN {MISSING} ELSE {spans[0][0]} END"


def _choice(
    value: str, spans: Sequence[tuple[str, float]], literal: Callable[[float], str]
) -> tuple[str, float]:
    """One span from neighbouring ones. Each is an expression, and the highest value that it is for."""
    *lower, (last, top) = spans
    arms = " ".join(f"WHEN {value} <= {literal(high)} THEN {code}" for code, high in lower)
    return f"CASE {arms} ELSE {last} END" if arms else last, top


def _piece(low: float, high: float, n_bins: int) -> _Piece:
    """With at most `n_bins`. It stays whole where float64 has no suitable step."""
    width = (high - low) / max(1, n_bins - 1)
    if n_bins == 1 or not max(abs(low), abs(high), 1e-280) * 2.0 ** (_STEP_BITS - 50) < width < math.inf:
        return _Piece(low, high)
    fraction, power = math.frexp(width)
    return _Piece(low, high, math.ceil(fraction * 2**_STEP_BITS) * 2.0 ** (power - _STEP_BITS))


def _clear_of_zero(piece: _Piece) -> list[_Piece]:
    """The same bins, with no division in the two around 0, where a step above 1 could make it underflow."""
    near = [-piece.step, 0.0, piece.step] if piece.step and piece.step > 1 else []
    ends = [piece.low, *(end for end in near if piece.low < end < piece.high), piece.high]
    return [_Piece(low, high, piece.step) for low, high in pairwise(ends)]


def _worst(quantiles: Sequence[float], first: int, last: int) -> tuple[float, int]:
    """By how many bins one piece between these two quantiles can miss another, and which it misses most."""
    low, high, n_bins = quantiles[first], quantiles[last], last - first
    if n_bins == 1:
        return 0, first
    if _piece(low, high, n_bins).step is None:
        return n_bins, first + n_bins // 2
    inside = np.array(quantiles[first + 1 : last])
    strays = np.abs((inside - low) / (high - low) * n_bins - np.arange(1, n_bins))
    return float(strays.max()) + 1, first + 1 + int(strays.argmax())
