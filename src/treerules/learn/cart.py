"""CART (Breiman, Friedman, Olshen and Stone, "Classification and regression trees", 1984).

1. Each feature proposes its two-way split of highest gain: `best_cuts` if its values have an order, and else
   `best_groups`. Missing values are tried on both sides. `Rules` say which splits are allowed.
2. A node takes the highest of these gains, until a limit stops it.
3. `finish` prunes by cost-complexity, at a strength that cross-validation may choose, and pools the leaves
   that break a monotone constraint.
"""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Literal

import numpy as np
from attrs import evolve, field, frozen
from attrs.converters import optional

from treerules.arrays import Array, first_best
from treerules.errors import Part, check_amount, check_choice, check_whole
from treerules.learn.constraints import (
    Monotone,
    ThresholdsByFeature,
    as_monotone,
    as_thresholds,
    constraints_for,
    directions_of,
    opposed_start,
)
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
from treerules.learn.pruning.cost_complexity import effective_alphas, pruned
from treerules.learn.pruning.isotonic import made_monotone
from treerules.learn.pruning.tuning import Tuning, best_alpha
from treerules.learn.splits.coding import MISSING, Coding
from treerules.learn.splits.histogram import Histogram
from treerules.learn.splits.leaf_size import ANY_SIZE, LeafSize, admissible_gains
from treerules.learn.splits.level_penalty import level_prices, penalised, rare_codes, with_rare_levels_pooled
from treerules.learn.splits.objective import Objective, Scatter
from treerules.learn.splits.proposals import UNSEEN, Splits
from treerules.learn.splits.selector import Nodes, Selector
from treerules.learn.splits.sorted_rows import SortedRows
from treerules.learn.splits.subsets import best_subsets
from treerules.learn.suspects import many_level_splits
from treerules.model.completion import complete_criterion
from treerules.model.constraints import Constraints
from treerules.model.criteria import CRITERIA, ENTROPY, POISSON
from treerules.model.impurity import TOLERANCE
from treerules.model.scalars import Label, as_label
from treerules.model.tree import Tree

_CRITERIA = CRITERIA | {"log_loss": ENTROPY}


@frozen(kw_only=True)
class Cart(Learner):
    """Two-way splits, for classes or numbers. The options that scikit-learn has mean what they do there.

    `criterion=None` is "gini" or "squared_error", by task, and "poisson" with an exposure. `ccp_alpha="cv"`
    picks the pruning by cross-validation. `max_bins="auto"` is exact in memory and 255 in a database; None is
    always exact. `level_penalty` keeps ids and other columns with many levels from winning by chance; a
    number scales it, and False gives the textbook's tree. `monotone` maps features to the direction,
    "increasing" or "decreasing", in which the value or the probability of `label` moves with them.
    `thresholds` maps features to a step or a list of their cuts.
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
    level_penalty: float = True
    monotone: Monotone = field(default=None, converter=as_monotone)
    label: Label | None = field(default=None, converter=optional(as_label))
    thresholds: ThresholdsByFeature = field(default=None, converter=as_thresholds)

    def __attrs_post_init__(self) -> None:
        if self.criterion is not None:
            check_choice("criterion", self.criterion, _CRITERIA)
        check_sizes(self)
        check_penalty(self.level_penalty)
        if self.ccp_alpha != "cv":
            check_amount("ccp_alpha", self.ccp_alpha, ", if not 'cv',")
        if self.max_bins not in ("auto", None):
            check_whole("max_bins", self.max_bins, 2, ", if not 'auto' or None,")

    @property
    def _needs(self) -> Needs:
        return Needs(
            criterion=_CRITERIA.get(self.criterion or ""),
            max_bins=self.max_bins,
            thresholds=dict(self.thresholds or ()),
            n_levels=None if self.ccp_alpha == "cv" else self.max_depth,
            may_want_trials=self.ccp_alpha == "cv",
            leaves_out_ids=bool(self.level_penalty),
            steered=(*dict(self.monotone or ()), *dict(self.thresholds or ())),
        )

    def _plan(self, table: Summary) -> Plan:
        usual = POISSON if table.target.exposure else CRITERIA[complete_criterion(None, table.target.task)]
        criterion = self._needs.criterion or usual
        factors = class_factors(self.class_weight, table.target, table.totals)
        least_weight = self.min_weight_fraction_leaf * float((table.totals * (factors or 1)).sum())
        least_rows = row_count(self.min_samples_leaf, table.n_rows)
        design_effect = 1.0 if criterion.counts_events else table.design_effect  # exposure adds no noise
        constraints = constraints_for(self.monotone, self.label, table)
        rules = Rules(
            Objective(criterion, len(table.totals), factors),
            LeafSize(least_rows, least_weight * (1 - TOLERANCE), criterion.counts_events),
            level_prices(table.codings, table.n_rows, self.level_penalty * design_effect),
            directions_of(constraints, table),
        )
        limits = Limits(
            max_depth=self.max_depth,
            min_rows=max(row_count(self.min_samples_split, table.n_rows), 2 * least_rows),
            min_decrease=self.min_impurity_decrease,
            max_leaves=self.max_leaf_nodes,
        )
        finishing = partial(
            finish, alpha=Tuning() if self.ccp_alpha == "cv" else self.ccp_alpha, constraints=constraints
        )
        search, is_tuned = selector(table.codings, rules), self.ccp_alpha == "cv"
        return Plan(self._origin(table), search, limits, finishing, is_tuned, doubts=self._doubts)

    def _doubts(self, tree: Tree, grown: Grown) -> Iterator[list[Part]]:
        yield from () if self.level_penalty else many_level_splits(tree, grown)
        yield from opposed_start(tree, grown)


@frozen(eq=False)
class Rules:
    objective: Objective
    min_leaf: LeafSize = ANY_SIZE
    level_prices: Array | None = None  # by feature
    directions: Array | None = None  # by feature: 1 or -1 if the right side's mean must be higher or lower


def selector(codings: tuple[Coding, ...], rules: Rules) -> Selector:
    rare = rare_codes(codings, rules.level_prices)
    return Selector(
        objective=rules.objective,
        codings=codings,
        cuts=partial(best_cuts, rules=rules),
        groups=partial(best_groups, rules=rules, rare=rare),
        rare_codes=rare,
        cuts_of_rows=partial(best_cuts_of_rows, rules=rules),
        ceilings=partial(cut_ceilings, objective=rules.objective),
    )


def best_cuts(histogram: Histogram, nodes: Nodes, rules: Rules) -> Splits:
    """The best cut after any value, with the missing rows on the left or the right, or alone on the right."""
    whole, lasts = histogram.spread(histogram.whole), histogram.starts + histogram.sizes - 1

    def gains_of(left: Array) -> Array:
        gains = admissible_gains(rules.objective, left, whole, rules.min_leaf)
        if rules.directions is not None:
            directions = histogram.spread(rules.directions[histogram.feature])
            directions[lasts] = 0  # missing values have no place in the order
            gains[_goes_against(directions, rules.objective.parts(left), left[0], whole)] = -np.inf
        return gains

    left = histogram.running()  # the missing cell comes first, so these sums have its rows on the left
    gains = missing_left = gains_of(left)
    has_missing, tolerance = histogram.has_missing, nodes.tolerance[histogram.node]
    if has_missing.any():
        left -= histogram.spread(histogram.missing)
        gains = np.maximum(gains, gains_of(left))
        gains[histogram.starts[has_missing]] = -np.inf  # the last cell makes that split, mirrored
    top, best = first_best(gains, histogram.starts, histogram.sizes, tolerance)
    return Splits.of(
        histogram,
        top,
        low=histogram.code[best],
        high=np.where(best == lasts, MISSING, histogram.code.take(best + 1, mode="clip")),
        missing=np.where(has_missing, missing_left[best] < top - tolerance, UNSEEN),
    )


def best_cuts_of_rows(rows: SortedRows, nodes: Nodes, rules: Rules) -> Splits:
    """The same for small nodes without missing values, which need no histogram."""
    objective, min_leaf = rules.objective, rules.min_leaf
    allowed = rows.is_cut & min_leaf.allows_rows(rows.n_left, objective.rows(rows.whole))
    allowed &= min_leaf.allows_weight(rows.weight, rows.whole[0])
    if min_leaf.needs_events:
        allowed &= min_leaf.allows_events(rows.parts[0], rows.whole[1])
    if rules.directions is not None:
        directions = rules.directions[rows.features].repeat(rows.sizes, axis=1)
        allowed &= ~_goes_against(directions, rows.parts, rows.weight, rows.whole)
    return rows.best(objective.gains_of(rows.parts, rows.weight, rows.whole), allowed, nodes.tolerance)


def _goes_against(directions: Array, parts: Array, weight: Array, whole: Array) -> Array:
    """Whether the left side's mean, S_left / W_left, is beyond the node's in the wrong direction."""
    own, expected = parts[-1], whole[len(parts)] * (weight / whole[0])
    return np.asarray(directions * (own - expected) > TOLERANCE * np.abs(expected))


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
    histogram: Histogram, nodes: Nodes, rules: Rules, rare: Mapping[int, Array] | None = None
) -> Splits:
    """The best two subsets of the node's categories, with missing as one more. Levels may have a price."""
    pooled, places = with_rare_levels_pooled(histogram, rare or {})
    gain, goes_right = best_subsets(pooled, rules.objective, rules.min_leaf, nodes.tolerance[histogram.node])
    if rules.level_prices is not None:
        prices = (
            rules.level_prices[histogram.feature]
            * rules.objective.chance(nodes.stats, nodes.sizes)[histogram.node]
        )
        gain = penalised(gain, pooled, rules.objective, prices)
    missing = np.where(histogram.has_missing, 0, UNSEEN)
    return Splits.of(
        histogram,
        gain,
        missing=missing,
        n_listed=histogram.sizes,
        listed=histogram.code,
        goes_right=goes_right[places],
    )


def finish(grown: Grown, alpha: float | Tuning, constraints: Constraints | None) -> Tree:
    tree = grown.tree
    if isinstance(alpha, Tuning):
        alpha = best_alpha(tree, grown.trials, grown.given, alpha) if grown.trials else 0.0
    if alpha:
        tree = pruned(tree, effective_alphas(tree, grown.given), alpha)
    return made_monotone(evolve(tree, constraints=constraints)) if constraints else tree
