"""ID3 (Quinlan, "Induction of decision trees", 1986).

A node tests the feature of highest information gain, even if that is 0, with a branch for each category.
Numbers are cut in two, and rows without a value follow the heaviest branch. Nothing is pruned.
"""

from functools import partial

import numpy as np
from attrs import evolve, frozen

from treerules.arrays import first_best
from treerules.errors import check_whole
from treerules.learn.growth.grow import Limits
from treerules.learn.plan import Learner, Needs, Plan, Summary
from treerules.learn.splits.histogram import Histogram
from treerules.learn.splits.multiway import check_branches, known_part, split_after, split_by_level
from treerules.learn.splits.objective import Objective
from treerules.learn.splits.proposals import Splits
from treerules.learn.splits.selector import Nodes, Selector
from treerules.learn.suspects import many_level_splits
from treerules.model.criteria import ENTROPY
from treerules.model.impurity import TOLERANCE


@frozen(kw_only=True)
class Id3(Learner):
    """A branch for each category, chosen by information gain, with no pruning."""

    max_depth: int | None = None

    def __attrs_post_init__(self) -> None:
        if self.max_depth is not None:
            check_whole("max_depth", self.max_depth, 1)

    @property
    def _needs(self) -> Needs:
        return Needs(criterion=ENTROPY, few_whole_numbers_are_categories=True, n_levels=self.max_depth)

    def _plan(self, table: Summary) -> Plan:
        check_branches(table.codings, "Id3")
        objective = Objective(ENTROPY, len(table.target.classes))
        selector = Selector(
            objective=objective,
            codings=table.codings,
            multiway=True,
            cuts=partial(best_cuts, objective=objective),
            groups=partial(branch_per_level, objective=objective),
        )
        return Plan(self._origin(table), selector, Limits(max_depth=self.max_depth), doubts=many_level_splits)


def branch_per_level(histogram: Histogram, nodes: Nodes, objective: Objective) -> Splits:
    known, unknown = known_part(histogram)
    slack = np.maximum.reduceat(known.sums[0], known.starts) * TOLERANCE
    _, heaviest = first_best(known.sums[0], known.starts, known.sizes, slack)
    return evolve(split_by_level(known, unknown, objective), missing=known.code[heaviest] - 1)


def best_cuts(histogram: Histogram, nodes: Nodes, objective: Objective) -> Splits:
    known, unknown = known_part(histogram)
    left = known.running()
    gains = objective.gains(left, known.spread(known.whole))
    gains[known.starts + known.sizes - 1] = -np.inf  # nothing is right of the last value
    top, best = first_best(gains, known.starts, known.sizes, nodes.tolerance[known.node])
    weight = left[0][best]
    right_is_heavier = weight < (known.whole[0] - weight) * (1 - TOLERANCE)
    return evolve(split_after(known, unknown, best, weight, top), missing=right_is_heavier.astype(np.intp))
