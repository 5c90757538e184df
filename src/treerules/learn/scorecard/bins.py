"""The conditions that a rule may have: each feature is cut into a few bins, at round thresholds.

The best of many conditions gains something by chance alone. So each has a price, in units of the noise,
which its gain must exceed. A long list of categories, a threshold with many digits and "or missing" cost
more, and so appear only where the rows call for them.
"""

import math
from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np
from attrs import evolve, frozen

from treerules.arrays import Array, changes
from treerules.learn.splits.coding import BINS, MISSING, CodedTable, Coding
from treerules.learn.splits.level_penalty import FEWEST_ROWS, FREE_LEVELS
from treerules.learn.splits.thresholds import midpoints, midway
from treerules.model.nodes import Groups, Test, Threshold
from treerules.model.scalars import Cut, Label
from treerules.model.schema import Feature

MOST_CUTS = BINS - 2
_FEWEST_CUTS = 100
_ROWS_PER_CUT = 100
_DIGIT_PRICE = 2.0
_LIST_PRICE = 1.5  # times the logarithm of the number of such lists
_SHORT_LIST = 4  # so many categories read better than "not in" any number of others


@frozen(eq=False)
class Binning:
    """One feature's bins. Bin 0 holds the missing values."""

    feature: Feature
    bin_of_code: Array
    prices: Array  # of parting 0, 1, 2, ... or all of the bins from the others
    cuts: Sequence[Cut] = ()  # of numbers and dates: the top of each bin but the last
    rare_bin: int | None = None  # of categories: the bin that the rare ones share with unseen ones

    @property
    def size(self) -> int:
        return len(self.prices) - 1

    def test(self, passes: Array) -> tuple[Test, int]:
        """The test that parts the bins that pass from the others, and the branch that they take."""
        if self.feature.has_levels:
            return self._groups(passes), 0
        known = passes[1 : self.size + 1]
        n_low, inside = int((known == known[0]).sum()), int(not known[0])
        cut = self.cuts[n_low - 1] if n_low < self.size else math.inf
        return Threshold(self.feature.name, cut, inside if passes[MISSING] else 1 - inside), inside

    def _groups(self, passes: Array) -> Groups:
        bins, levels = self.bin_of_code[1:], self.feature.levels
        inside, outside = (
            list[Label | None](compress(levels, (passes[bins] == side) & (bins != self.rare_bin)))
            for side in (True, False)
        )
        if self.rare_bin is not None:
            takes_unseen = bool(passes[self.rare_bin])
        else:
            is_long = self.feature.kind == "categorical" and len(inside) > max(len(outside), _SHORT_LIST)
            takes_unseen = is_long or not outside
        (inside if passes[MISSING] else outside).append(None)
        return Groups(self.feature.name, (inside, outside), 0 if takes_unseen else 1)


@frozen(eq=False)
class BinnedTable:
    binnings: tuple[Binning, ...]
    bins: Array  # features by rows
    prices: Array  # features by bins, and infinite beyond a feature's last

    @classmethod
    def of(cls, table: CodedTable) -> "BinnedTable":
        binnings = tuple(map(_binning, table.codings, table.codes))
        bins = np.array([each.bin_of_code[codes] for each, codes in zip(binnings, table.codes)])
        prices = np.full((len(binnings), 1 + max(each.size for each in binnings)), np.inf)
        for own, each in zip(prices, binnings):
            own[: each.size + 1] = each.prices
        return cls(binnings, bins, prices)

    def take(self, donors: Array) -> "BinnedTable":
        """Other rows. `donors` has, for each feature, the rows that its values come from."""
        return evolve(self, bins=np.take_along_axis(self.bins, donors, 1))

    def running_sums(self, rows: Array, pulls: Array, curvatures: Array, ridge: float) -> tuple[Array, Array]:
        """An order of each feature's bins, and the sums of these rows' two values up to each place in it.

        Missing comes first. Categories come by how much they want more points.
        """
        sums = np.empty((2, *self.prices.shape))
        for feature, all_bins in enumerate(self.bins):
            bins = all_bins.take(rows).astype(np.intp)
            sums[:, feature] = [np.bincount(bins, each, sums.shape[2]) for each in (pulls, curvatures)]
        order = np.tile(np.arange(sums.shape[2]), (sums.shape[1], 1))
        for feature, binning in enumerate(self.binnings):
            if binning.feature.kind == "categorical":
                known = slice(1, binning.size + 1)
                steps = sums[0, feature, known] / (sums[1, feature, known] + ridge)
                order[feature, known] = 1 + (-steps).argsort(kind="stable")
        return order, np.take_along_axis(sums, order[None], 2).cumsum(2)


def _binning(coding: Coding, codes: Array) -> Binning:
    rows = np.bincount(codes, minlength=coding.size + 1)[1:]
    if coding.feature.kind == "categorical":
        return _of_categories(coding.feature, rows)
    if coding.size < 2:
        return Binning(coding.feature, np.arange(coding.size + 1, dtype=np.uint8), np.zeros(2))
    is_given = coding.allowed or coding.feature.has_levels
    count = MOST_CUTS if is_given else min(max(_FEWEST_CUTS, len(codes) // _ROWS_PER_CUT), MOST_CUTS)
    low, high = _windows(rows, count)
    cuts: list[Cut] = []
    prices, last_codes = np.zeros(len(low)), low
    if coding.allowed:
        cuts = midway(coding, low, low + 1)
    elif not coding.feature.has_levels:
        roundest = _round_numbers if coding.feature.kind == "numeric" else _round_moments
        found, digits = roundest(coding.top(low), coding.bottom(high))
        cuts, prices = found.tolist(), _DIGIT_PRICE * (digits - digits.min())
        last_codes = coding.top(np.arange(1, coding.size + 1)).searchsorted(found, "right")
    bin_of_code = np.append(MISSING, last_codes).searchsorted(np.arange(coding.size + 1))
    return Binning(coding.feature, bin_of_code.astype(np.uint8), np.pad(prices, 1), cuts)


def _of_categories(feature: Feature, rows: Array) -> Binning:
    """A bin for each common category. The rare ones of a long list share one, so an id offers no choice."""
    is_common = (rows >= FEWEST_ROWS) | (len(rows) <= FREE_LEVELS and rows.max(initial=0) > 1)
    is_common[np.argsort(-rows, kind="stable")[MOST_CUTS:]] = False
    rare_bin = None if is_common.all() else int(is_common.sum()) + 1
    size = rare_bin or max(len(rows), 1)
    bin_of_code = np.append(MISSING, np.where(is_common, is_common.cumsum(), size)).astype(np.uint8)
    prices = _LIST_PRICE * np.array([math.log(math.comb(size, count)) for count in range(size + 1)])
    return Binning(feature, bin_of_code, prices, rare_bin=rare_bin)


def _windows(rows: Array, count: int) -> tuple[Array, Array]:
    """The first and last code of up to `count` ranges, each of which gets one cut.

    `rows` counts the rows of each code. Ranges are narrower in the tails, where rare events often lie, and a
    value that most rows share does not use them up.
    """
    codes = np.arange(1, len(rows))
    if len(codes) <= count:
        return codes, codes + 1
    shares = (rows.cumsum()[:-1] / rows.sum() + codes / len(rows)) / 2
    low = codes[changes(np.floor(count * np.arccos(1 - 2 * shares) / np.pi))]
    return low, np.append(low[1:], len(rows))


def _round_numbers(low: Array, high: Array) -> tuple[Array, Array]:
    """The roundest numbers with `low <= number < high`, and their digits. A last 5 counts as half a digit."""
    cuts = np.array(midpoints(low, high))
    with np.errstate(all="ignore"):
        power = np.floor(np.log10(high - low))
        up, down = 10 ** np.maximum(power, 0), 10 ** np.maximum(-power, 0)  # as 3 * 0.1 is not 0.3
        for step in (1, 5, 10):
            below_middle = np.floor((low + high) / 2 * down / up / step)
            for multiple in (below_middle + 1, below_middle):
                rounder = multiple * step * up / down + 0.0
                cuts = np.where((low <= rounder) & (rounder < high), rounder, cuts)
    digits = [f"{abs(cut):.14e}".partition("e")[0].replace(".", "").rstrip("0") for cut in cuts.tolist()]
    return cuts, np.array([max(1, len(each) - each.endswith("5") / 2) for each in digits])


def _round_moments(low: Array, high: Array) -> tuple[Array, Array]:
    """Likewise the turn of a year, or else of a month, a day and so on; and the place of that unit."""
    finest: Any = np.datetime_data(low.dtype)[0]
    is_date, tick = finest == "D", np.timedelta64(1, finest)
    cuts, digits = low, np.full(len(low), 6)
    for place, unit in reversed(list(enumerate("YMD" if is_date else "YMDhms"))):
        # A period of dates ends on its last day, and one of timestamps at the next one's first moment.
        start = (high if is_date else high - tick).astype(f"datetime64[{unit}]").astype(low.dtype)
        rounder = start - tick if is_date else start
        cuts, digits = np.where(low <= rounder, rounder, cuts), np.where(low <= rounder, place, digits)
    return cuts, digits
