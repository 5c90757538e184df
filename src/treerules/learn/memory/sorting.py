"""Sorting rows. Sorting plain integers is several times faster than argsort, so rows ride in the low bits."""

import numpy as np

from treerules.arrays import Array
from treerules.learn.memory.outcomes import Outcomes


def sort_in_nodes(codes: Array, highest: int, owners: Array, outcomes: Outcomes) -> tuple[Array, Outcomes]:
    """Sorts each line of `codes` within runs of equal `owners`, and the rows' outcomes with it.

    The sorted codes keep their owner in the bits above `highest`.
    """
    # Where a row's class says all about it, the class rides instead, and the keys are often half as wide.
    if outcomes.are_counts:
        riders, rider_bits = outcomes.values, (outcomes.criterion.n_classes - 1).bit_length()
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
    return keys, Outcomes(outcomes.criterion, riders, None) if outcomes.are_counts else outcomes.take(riders)
