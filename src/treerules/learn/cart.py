"""CART (Breiman, Friedman, Olshen and Stone, "Classification and regression trees", 1984).

1. Each feature proposes its two-way split of highest gain: `best_cuts` if its values have an order, and else
   `best_groups`. Missing values are tried on both sides.
2. A node takes the highest of these gains, until a limit stops it.
3. `finish` prunes by cost-complexity, at a strength that cross-validation may choose.
"""

from functools import partial
from typing import Literal

import numpy as np
from attrs import evolve, field, frozen

from treerules.arrays import Array, first_best
from treerules.errors import check_amount, check_choice, check_whole
from treerules.learn.growth.grow import Limits
from treerules.learn.options import (
    ClassWeight,
    as_class_weight,
    check_penalty,
    check_sizes,
    class_factors,
    row_count,
)
from treerules.learn.plan import Grown, Learner, Needs, Plan, Summary
from treerules.learn.pruning.cost_complexity import prune
from treerules.learn.pruning.tuning import best_alpha
from treerules.learn.splits.coding import MISSING
from treerules.learn.splits.histogram import Histogram
from treerules.learn.splits.leaf_size import LeafSize, admissible_gains
from treerules.learn.splits.level_penalty import level_prices, penalised
from treerules.learn.splits.objective import Objective, Scatter
from treerules.learn.splits.proposals import UNSEEN, Splits
from treerules.learn.splits.selector import Nodes, Selector
from treerules.learn.splits.sorted_rows import SortedRows
from treerules.learn.splits.subsets import best_subsets
from treerules.learn.suspects import many_level_splits
from treerules.model.completion import complete_criterion
from treerules.model.criteria import CRITERIA, ENTROPY
from treerules.model.impurity import TOLERANCE
from treerules.model.tree import Tree

_CRITERIA = CRITERIA | {"log_loss": ENTROPY}


@frozen(kw_only=True)
class Cart(Learner):
    """Two-way splits, for classes or numbers. The options mean what they do in scikit-learn.

    `criterion=None` is "gini" or "squared_error", by task. `ccp_alpha="cv"` picks the pruning by
    cross-validation. `max_bins="auto"` is exact in memory and 255 in a database; None is always exact.
    `level_penalty=True` keeps columns with many levels from winning by chance, and a number scales it.
    """

    criterion: str | None = None
    max_depth: int | None = None
    min_samples_split: int | float = 2
    min_samples_leaf: int | float = 1
    min_weight_fraction_leaf: float = 0.0
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    class_weight: ClassWeight = field(default=None, converter=as_class_weight)
    ccp_alpha: float | Literal["cv"] = 0.0
    max_bins: int | Literal["auto"] | None = "auto"
    level_penalty: float = 0.0

    def __attrs_post_init__(self) -> None:
        if self.criterion is not None:
            check_choice("criterion", self.criterion, _CRITERIA)
        check_sizes(self)
        check_penalty(self.level_penalty)
        if self.ccp_alpha != "cv":
            check_amount("ccp_alpha, if not 'cv',", self.ccp_alpha)
        if self.max_bins not in ("auto", None):
            check_whole("max_bins, if not 'auto' or None,", self.max_bins, 2)

    @property
    def _needs(self) -> Needs:
        n_levels = None if self.ccp_alpha == "cv" else self.max_depth
        return Needs(criterion=_CRITERIA.get(self.criterion or ""), max_bins=self.max_bins, n_levels=n_levels)

    def _plan(self, table: Summary) -> Plan:
        criterion = self._needs.criterion or CRITERIA[complete_criterion(None, table.target.task)]
        factors = class_factors(self.class_weight, table.target, table.totals)
        objective = Objective(criterion, len(table.totals), factors)
        least_weight = self.min_weight_fraction_leaf * float((table.totals * (factors or 1)).sum())
        min_leaf = LeafSize(row_count(self.min_samples_leaf, table.n_rows), least_weight * (1 - TOLERANCE))
        design_effect = 1.0 if criterion.counts_events else table.design_effect  # exposure adds no noise
        prices = level_prices(table.codings, self.level_penalty * design_effect)
        selector = Selector(
            objective=objective,
            codings=table.codings,
            cuts=partial(best_cuts, objective=objective, min_leaf=min_leaf),
            groups=partial(best_groups, objective=objective, min_leaf=min_leaf, prices=prices),
            cuts_of_rows=partial(best_cuts_of_rows, objective=objective, min_leaf=min_leaf),
            ceilings=partial(cut_ceilings, objective=objective),
        )
        limits = Limits(
            max_depth=self.max_depth,
            min_rows=max(row_count(self.min_samples_split, table.n_rows), 2 * min_leaf.rows),
            min_decrease=self.min_impurity_decrease,
            max_leaves=self.max_leaf_nodes,
        )
        plan = Plan(
            self._origin(table),
            selector,
            limits,
            partial(finish, alpha=self.ccp_alpha),
            self.ccp_alpha == "cv",
        )
        return plan if self.level_penalty else evolve(plan, doubts=many_level_splits)


def best_cuts(histogram: Histogram, nodes: Nodes, objective: Objective, min_leaf: LeafSize) -> Splits:
    """The best cut after any value, with the missing rows on the left or the right, or alone on the right."""
    # The missing cell comes first, so the running sums have the missing rows on the left.
    left, whole = histogram.running(), histogram.spread(histogram.whole)
    gains = missing_left = admissible_gains(objective, left, whole, min_leaf)
    has_missing, tolerance = histogram.has_missing, nodes.tolerance[histogram.node]
    if has_missing.any():
        left -= histogram.spread(histogram.missing)
        gains = np.maximum(gains, admissible_gains(objective, left, whole, min_leaf))
        gains[histogram.starts[has_missing]] = -np.inf  # the last cell makes that split, mirrored
    top, best = first_best(gains, histogram.starts, histogram.sizes, tolerance)
    is_last = best == histogram.starts + histogram.sizes - 1
    return Splits.of(
        histogram,
        top,
        low=histogram.code[best],
        high=np.where(is_last, MISSING, histogram.code.take(best + 1, mode="clip")),
        missing=np.where(has_missing, missing_left[best] < top - tolerance, UNSEEN),
    )


def best_cuts_of_rows(rows: SortedRows, nodes: Nodes, objective: Objective, min_leaf: LeafSize) -> Splits:
    """The same for small nodes without missing values, which need no histogram."""
    allowed = rows.is_cut & min_leaf.allows_rows(rows.n_left, objective.rows(rows.whole))
    allowed &= min_leaf.allows_weight(rows.weight, rows.whole[0])
    return rows.best(objective.gains_of(rows.parts, rows.weight, rows.whole), allowed, nodes.tolerance)


def cut_ceilings(histogram: Histogram, scatter: Scatter | None, objective: Objective) -> Array:
    """For each bin of a large node, the most that a cut inside or beside it can gain."""
    before, whole = histogram.running() - histogram.sums, histogram.spread(histogram.whole)
    ceilings = objective.ceilings(before, histogram.sums, whole, scatter)
    if histogram.has_missing.any():
        before -= histogram.spread(histogram.missing)
        ceilings = np.maximum(ceilings, objective.ceilings(before, histogram.sums, whole, scatter))
        ceilings[histogram.starts[histogram.has_missing]] = -np.inf
    return ceilings


def best_groups(
    histogram: Histogram, nodes: Nodes, objective: Objective, min_leaf: LeafSize, prices: Array | None = None
) -> Splits:
    """The best two subsets of the node's categories, with missing as one more. Levels may have a price."""
    gain, goes_right = best_subsets(histogram, objective, min_leaf, nodes.tolerance[histogram.node])
    if prices is not None:
        gain = penalised(gain, histogram, objective, prices[histogram.feature] * nodes.chance[histogram.node])
    missing = np.where(histogram.has_missing, 0, UNSEEN)
    return Splits.of(
        histogram,
        gain,
        missing=missing,
        n_listed=histogram.sizes,
        listed=histogram.code,
        goes_right=goes_right,
    )


def finish(grown: Grown, alpha: float | Literal["cv"]) -> Tree:
    if alpha == "cv":
        alpha = best_alpha(grown.tree, grown.trials) if grown.trials else 0.0
    return prune(grown.tree, alpha) if alpha else grown.tree
