"""The measures that ID3 and C4.5 share. Both judge a split by the rows that have a value."""

import numpy as np

from treerules.arrays import Array
from treerules.errors import Option, TreeRulesError
from treerules.learn.splits.coding import MISSING, Coding
from treerules.learn.splits.histogram import Histogram
from treerules.learn.splits.objective import Objective
from treerules.learn.splits.proposals import Splits

MOST_BRANCHES = 1000


def check_branches(codings: tuple[Coding, ...], learner: str) -> None:
    for feature in (coding.feature for coding in codings if len(coding.feature.levels) > MOST_BRANCHES):
        raise TreeRulesError(
            f"Column {feature.name!r} has {len(feature.levels)} levels, and {learner} makes a branch for "
            f"each, up to a limit of {MOST_BRANCHES}. Leave it out with ",
            Option("ignore", [feature.name]),
            ", or use Cart.",
        )


def known_part(histogram: Histogram) -> tuple[Histogram, Array]:
    """The cells of rows that have a value, and the weight of the other rows in each of their segments."""
    has_values = histogram.sizes > histogram.has_missing
    return histogram.cells(histogram.code != MISSING), histogram.missing[0][has_values]


def split_by_level(known: Histogram, unknown: Array, objective: Objective) -> Splits:
    """A branch for each level v. The gain is W H(node) - sum_v W_v H(v), in bits times weight."""

    def cost(sums: Array) -> Array:
        return objective.weigh(objective.parts(sums).T)[1]

    gain = np.maximum(cost(known.whole) - np.add.reduceat(cost(known.sums), known.starts), 0)
    weight = known.whole[0] + unknown
    bits = np.add.reduceat(_bits(known.sums[0], known.spread(weight)), known.starts) + _bits(unknown, weight)
    return Splits.of(known, np.where(known.sizes > 1, gain, -np.inf), split_information=bits)


def split_after(known: Histogram, unknown: Array, cells: Array, left: Array, gain: Array) -> Splits:
    """A cut after each of the `cells`, which has the weight `left` on its left."""
    weight = known.whole[0] + unknown
    bits = _bits(left, weight) + _bits(known.whole[0] - left, weight) + _bits(unknown, weight)
    high = known.code.take(cells + 1, mode="clip")
    return Splits.of(known, gain, split_information=bits, low=known.code[cells], high=high)


def _bits(weight: Array, whole: Array) -> Array:
    """-p log2 p for a branch's share p. Over all branches and the missing rows, it adds up to the split
    information."""
    share = weight / whole
    return np.asarray(0.0 - share * np.log2(np.where(share > 0, share, 1)))
