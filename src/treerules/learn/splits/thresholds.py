"""Where to put a threshold between two neighbouring values."""

import datetime as dt
import math
import sys

import numpy as np

from treerules.arrays import Array
from treerules.learn.splits.allowed import between
from treerules.learn.splits.coding import Coding
from treerules.model.scalars import Cut

_DIGITS = 15  # a decimal of this many digits survives float64
_POWERS_OF_TEN = np.array([float(10**power) for power in range(23)])  # all that float64 holds exactly


def midway(coding: Coding, low: Array, high: Array) -> list[Cut]:
    """The thresholds between pairs of a feature's codes."""
    below, above = coding.top(low), coding.bottom(high)
    return between(coding.allowed, below, above) if coding.allowed else midpoints(below, above)


def midpoints(low: Array, high: Array) -> list[Cut]:
    """Cuts with `low <= cut < high`: halfway, as a person would write it (0.15 between 0.1 and 0.2)."""
    if low.dtype.kind == "M":
        return list(map(_between_moments, low.tolist(), high.tolist()))
    with np.errstate(all="ignore"):
        places = _DIGITS - 1 - np.floor(np.log10(np.maximum(np.abs(low), np.abs(high))))
        scale = _POWERS_OF_TEN.take(places.astype(np.intp), mode="clip")
        low_digits, high_digits = np.rint(low * scale), np.rint(high * scale)
        is_short = (low_digits / scale == low) & (high_digits / scale == high) & (places >= 0)
        middle = np.where(is_short, (low_digits + high_digits) / (2 * scale), low / 2 + high / 2)
    for at in np.flatnonzero(~is_short & (places >= len(_POWERS_OF_TEN)) | (places < 0)).tolist():
        rounded = float(f"{middle[at]:.{_DIGITS}g}")
        middle[at] = rounded if low[at] < rounded < high[at] else middle[at]
    cuts = np.where((low <= middle) & (middle < high), middle, low) + 0.0
    cuts[low == -math.inf] = list(map(_below, high[low == -math.inf].tolist()))
    found: list[Cut] = cuts.tolist()
    return found


def _between_moments(low: dt.date, high: dt.date) -> dt.date:
    cut = low + (high - low) // 2
    whole = cut.replace(microsecond=0) if isinstance(cut, dt.datetime) else cut
    return whole if whole >= low else cut


def _below(high: float) -> float:
    if high == math.inf:
        return 0.0
    if high == -sys.float_info.max:
        return -math.inf  # there is no float in between
    return min(float(math.ceil(high) - 1), math.nextafter(high, -math.inf))
