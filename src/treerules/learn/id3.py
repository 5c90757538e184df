"""ID3 (Quinlan, "Induction of decision trees", 1986).

A node tests the feature of highest information gain, even if that is 0, with a branch for each category.

    gain = H(node) - sum over the branches v of (W_v / W) * H(v)

H is the entropy, -sum of p * log2(p) over the shares p of the classes, and W is the weight of the rows.

Take four days, two with play. So H(node) is 1 bit.

    outlook    sunny   sunny   rainy   rainy         each branch is pure:    gain = 1 - 0 = 1
    wind       weak    strong  weak    strong        each branch is 1 to 1:  gain = 1 - 1 = 0
    play       yes     yes     no      no

>>> import treerules as tr
>>> days = {"wind": ["weak", "strong"] * 2, "outlook": ["sunny"] * 2 + ["rainy"] * 2}
>>> tr.fit(days, ["yes", "yes", "no", "no"], tr.Id3()).root.test.feature
'outlook'

Numbers are cut in two. Only the rows that have a value count towards the gain, and the others then follow
the heaviest branch. Nothing is pruned. C4.5 builds on the measures here.
"""

from functools import partial

import numpy as np
from attrs import evolve, frozen

from treerules.arrays import Array, first_best
from treerules.errors import Option, TreeRulesError, check_whole
from treerules.learn.growth.grow import Limits
from treerules.learn.plan import Learner, Needs, Plan, Summary
from treerules.learn.splits.coding import MISSING, Coding
from treerules.learn.splits.histogram import Histogram
from treerules.learn.splits.objective import WEIGHT, Objective
from treerules.learn.splits.proposals import Splits
from treerules.learn.splits.selector import Nodes, Selector
from treerules.learn.suspects import many_level_splits
from treerules.model.criteria import ENTROPY
from treerules.model.impurity import TOLERANCE

MOST_BRANCHES = 1000


def split_by_level(known: Histogram, unknown: Array, objective: Objective) -> Splits:
    """The gain of a branch for each level, times W: W H(node) - sum_v W_v H(v)."""

    def cost(sums: Array) -> Array:
        return objective.weigh(objective.parts(sums).T)[1]

    gain = np.maximum(cost(known.whole) - np.add.reduceat(cost(known.sums), known.starts), 0)
    weight = known.whole[WEIGHT] + unknown
    bits = np.add.reduceat(_bits(known.sums[WEIGHT], known.spread(weight)), known.starts) + _bits(
        unknown, weight
    )
    return Splits.of(known, np.where(known.sizes > 1, gain, -np.inf), split_information=bits)


def branch_per_level(histogram: Histogram, nodes: Nodes, objective: Objective) -> Splits:
    """What a feature with categories proposes."""
    known, unknown = known_part(histogram)
    slack = np.maximum.reduceat(known.sums[WEIGHT], known.starts) * TOLERANCE
    _, heaviest = first_best(known.sums[WEIGHT], known.starts, known.sizes, slack)
    return evolve(split_by_level(known, unknown, objective), missing=known.code[heaviest] - 1)


def best_cuts(histogram: Histogram, nodes: Nodes, objective: Objective) -> Splits:
    """What a number proposes: of the cuts after each of its values, that of highest gain."""
    known, unknown = known_part(histogram)
    left = known.running()
    gains = objective.gains(left, known.spread(known.whole))
    gains[known.starts + known.sizes - 1] = -np.inf  # nothing is right of the last value
    top, best = first_best(gains, known.starts, known.sizes, nodes.tolerance[known.node])
    weight = left[WEIGHT][best]
    right_is_heavier = weight < (known.whole[WEIGHT] - weight) * (1 - TOLERANCE)
    return evolve(split_after(known, unknown, best, weight, top), missing=right_is_heavier.astype(np.intp))


def known_part(histogram: Histogram) -> tuple[Histogram, Array]:
    """The cells of rows that have a value, and the weight of the other rows in each of their segments."""
    has_values = histogram.sizes > histogram.has_missing
    return histogram.cells(histogram.code != MISSING), histogram.missing[WEIGHT][has_values]


def split_after(known: Histogram, unknown: Array, cells: Array, left: Array, gain: Array) -> Splits:
    """A cut after each of the `cells`, which has the weight `left` on its left."""
    weight = known.whole[WEIGHT] + unknown
    bits = _bits(left, weight) + _bits(known.whole[WEIGHT] - left, weight) + _bits(unknown, weight)
    high = known.code.take(cells + 1, mode="clip")
    return Splits.of(known, gain, split_information=bits, low=known.code[cells], high=high)


def _bits(weight: Array, whole: Array) -> Array:
    """-p log2 p for a branch's share p. Over all branches and the missing rows, it adds up to the split
    information."""
    share = weight / whole
    return np.asarray(0.0 - share * np.log2(np.where(share > 0, share, 1)))


def check_branches(codings: tuple[Coding, ...], learner: str) -> None:
    for feature in (coding.feature for coding in codings if len(coding.feature.levels) > MOST_BRANCHES):
        raise TreeRulesError(
            f"Column {feature.name!r} has {len(feature.levels)} levels, and {learner} makes a branch for "
            f"each, up to a limit of {MOST_BRANCHES}. Leave it out with ",
            Option("ignore", [feature.name]),
            ", or use Cart.",
        )


@frozen(kw_only=True)
class Id3(Learner):
    """A branch for each category, chosen by information gain, with no pruning."""

    max_depth: int | None = None

    def __attrs_post_init__(self) -> None:
        if self.max_depth is not None:
            check_whole("max_depth", self.max_depth, 1)

    @property
    def needs(self) -> Needs:
        return Needs(criterion=ENTROPY, few_whole_numbers_are_categories=True, n_levels=self.max_depth)

    def plan(self, table: Summary) -> Plan:
        check_branches(table.codings, "Id3")
        objective = Objective(ENTROPY, len(table.target.classes))
        selector = Selector(
            objective=objective,
            codings=table.codings,
            multiway=True,
            cuts=partial(best_cuts, objective=objective),
            groups=partial(branch_per_level, objective=objective),
        )
        return Plan(
            self.origin(table), selector, Limits(max_depth=self.max_depth), warnings=many_level_splits
        )
