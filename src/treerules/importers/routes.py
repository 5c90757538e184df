"""Which way a source's split sends each value of a raw feature, and the tests that say so."""

import functools
import math
from bisect import bisect_left, bisect_right
from typing import Any

from attrs import field, frozen

from treerules.model.nodes import Groups, Test, Threshold
from treerules.model.scalars import Label

Way = tuple[bool, Any, float]
"""Whether it leads to the source's left child; the values that take it; its share of that child's rows."""

Division = tuple[list[Test], list[Way]]
"""A chain: each test parts one branch from all that follow. Of values that all go one way, there is none."""

_threshold = functools.lru_cache(maxsize=2**14)(Threshold)


@frozen(eq=False)
class Cases:
    """Sets of cases are bits: one for each level, then a missing value, then an unseen category."""

    name: str
    levels: tuple[Label, ...]
    left: int
    _tests: dict[int, Groups] = field(factory=dict, init=False)  # a forest repeats a few, many times

    def divide(self, reaching: int | None) -> Division:
        unseen = 2 << len(self.levels)
        reaching = 2 * unseen - 1 if reaching is None else reaching
        left, right = reaching & self.left, reaching & ~self.left
        if not (left and right):
            return [], [(bool(left), reaching, 1.0)]
        # Listed are only the cases that reach the node and part from the unseen category.
        default = 0 if self.left & unseen else 1
        if (parting := left if default else right) not in self._tests:
            listed = [case for case, bit in zip((*self.levels, None), reversed(f"{parting:b}")) if bit == "1"]
            self._tests[parting] = Groups(self.name, (listed, ()) if default else ((), listed), default)
        return [self._tests[parting]], [(True, left, 1.0), (False, right, 1.0)]


@frozen(eq=False)
class Intervals:
    """The side changes just above each of the `cuts`. A region is `(low, high]`, and if missing is in it."""

    name: str
    cuts: tuple[float, ...]
    first_goes_left: bool
    missing_goes_left: bool
    floor: float  # no training row is expected at or below it

    def divide(self, reaching: tuple[float, float, bool] | None) -> Division:
        low, high, missing = reaching = reaching or (-math.inf, math.inf, True)
        if low == high:
            return [], [(self.missing_goes_left, reaching, 1.0)]
        first = bisect_right(self.cuts, low)
        cuts, side = self.cuts[first : bisect_left(self.cuts, high)], self.first_goes_left != first % 2
        default = int(side != self.missing_goes_left)
        if len(cuts) > 1:
            return self._chain([low, *cuts, high], side, missing)
        if not cuts and not (missing and default):
            return [], [(side, reaching, 1.0)]
        at = cuts[0] if cuts else high
        below, above = (low, at, missing and not default), (at, high, missing and bool(default))
        test = _threshold(self.name, at if cuts else math.inf, default)
        return [test], [(side, below, 1.0), (not side, above, 1.0)]

    def _chain(self, ends: list[float], first_side: bool, missing: bool) -> Division:
        """Several pieces lead to one child, so each gets a copy, and those above the floor share its rows."""
        sides = [first_side != piece % 2 for piece in range(len(ends) - 1)]
        holders = {}
        for side in (True, False):
            pieces = [piece for piece, found in enumerate(sides) if found == side]
            holders[side] = [piece for piece in pieces if ends[piece + 1] > self.floor] or pieces
        home = holders[self.missing_goes_left][0]
        return [_threshold(self.name, at, int(piece != home)) for piece, at in enumerate(ends[1:-1])], [
            (side, (low, high, missing and piece == home), (piece in holders[side]) / len(holders[side]))
            for piece, (side, low, high) in enumerate(zip(sides, ends, ends[1:]))
        ]


Route = Cases | Intervals
