"""CART (Breiman, Friedman, Olshen and Stone, "Classification and regression trees", 1984).

How a node's split is chosen:

1. For each feature, the node's rows are added up by value, in a `Histogram`. Each value gets one cell, with
   sums such as its rows' weight and their weight in a class. A value is known by its code, a small integer
   that keeps the values' order. Missing has the lowest code.
2. Each feature proposes its two-way split of highest gain. `best_cuts` tries a cut after every value, and
   `best_groups` tries subsets of categories. Missing values are tried on both sides.
3. The node takes the proposal of highest gain (`highest_gain`), unless a limit such as `max_depth` stops it.

`selector` bundles these three functions, and `growth/grow.py` calls them for one level of the tree at a time.
For rows in memory, `fast/` has shortcuts that find the same splits.

    gain = W * impurity(node) - W_left * impurity(left) - W_right * impurity(right)

W is the weight of the rows: their number, if they have no weights. For classes the impurity is by default
Gini's, 1 - sum of p^2 over the shares p of the classes. `model/criteria.py` has the others.

Take five people. Three buy, so the impurity is 1 - 0.6^2 - 0.4^2 = 0.48, and W times that is 2.4.

    age     23    23    35    41    50
    buys    no    no    yes   yes   yes

    cut after    left             right            gain
    23           no no            yes yes yes      2.4 - 2 * 0     - 3 * 0 = 2.4
    35           no no yes        yes yes          2.4 - 3 * 0.444 - 2 * 0 = 1.07
    41           no no yes yes    yes              2.4 - 4 * 0.5   - 1 * 0 = 0.4

So the cut goes after 23, midway to the next value:

>>> import treerules as tr
>>> people = {"age": [23, 23, 35, 41, 50], "buys": ["no", "no", "yes", "yes", "yes"]}
>>> tr.fit(people, "buys", tr.Cart()).root.test
Threshold(feature='age', at=29.0, default=1)

`default=1` sends missing values to the right child. None was seen here, so they follow the most rows.

When the tree is grown, `finish` prunes it by cost-complexity, if `ccp_alpha` asks for that. Leaves that break
a `monotone` constraint then get the weighted mean of their answers.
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
from treerules.learn.splits.admissible import LeafSize, Search, admissible_gains, goes_against
from treerules.learn.splits.coding import MISSING, Coding
from treerules.learn.splits.histogram import Histogram
from treerules.learn.splits.level_penalty import level_prices, penalised, rare_codes, with_rare_levels_pooled
from treerules.learn.splits.objective import WEIGHT, Objective
from treerules.learn.splits.proposals import UNSEEN, Splits
from treerules.learn.splits.selector import Nodes, Selector, highest_gain
from treerules.learn.splits.subsets import best_subsets
from treerules.learn.suspects import many_level_splits
from treerules.model.completion import complete_criterion
from treerules.model.constraints import Constraints
from treerules.model.criteria import CRITERIA, ENTROPY, POISSON
from treerules.model.impurity import TOLERANCE
from treerules.model.scalars import Label, as_label
from treerules.model.tree import Tree

_CRITERIA = CRITERIA | {"log_loss": ENTROPY}


def best_cuts(histogram: Histogram, nodes: Nodes, search: Search) -> Splits:
    """The best cut of each segment of the histogram. A segment holds the cells of one feature in one node.

    All segments lie end to end in the same arrays, so one line of NumPy scores every cut of many features and
    nodes. `histogram.spread` repeats a segment's entry for each of its cells. `search` has the criterion, the
    least size of a leaf, and any monotone directions.

    In the result, `low` and `high` are the codes on either side of the cut. `missing` is the child that takes
    missing values: 0 for left, 1 for right, or UNSEEN if the node has none.
    """
    whole = histogram.spread(histogram.whole)  # for each cell, the sums of its node's rows
    last_cells = histogram.starts + histogram.sizes - 1

    def gains_of(left: Array) -> Array:
        """The gain of the cut after each cell, given the sums on its left. A forbidden cut gains -inf."""
        gains = admissible_gains(search.objective, left, whole, search.min_leaf)
        if search.directions is not None:
            directions = histogram.spread(search.directions[histogram.feature])
            # The cut after the last value only separates the missing rows, so no direction applies to it.
            directions[last_cells] = 0
            gains[goes_against(directions, search.objective.parts(left), left[WEIGHT], whole)] = -np.inf
        return gains

    # Scan. A segment's first cell holds its missing rows, if it has any, so these sums have them on the left.
    left = histogram.running()
    gains = with_missing_left = gains_of(left)

    # Scan again with the missing rows on the right. The cut after the last value then separates them from all
    # other rows. The cut after the first cell would make that same split, so it is ruled out.
    if histogram.has_missing.any():
        with_missing_right = gains_of(left - histogram.spread(histogram.missing))
        gains = np.maximum(with_missing_left, with_missing_right)
        gains[histogram.starts[histogram.has_missing]] = -np.inf

    # Choose. `top` is each segment's highest gain, and `best` is the cell after which to cut. If gains tie,
    # the lowest cut wins. If both sides suit the missing rows equally, they go left.
    tolerance = nodes.tolerance[histogram.node]
    top, best = first_best(gains, histogram.starts, histogram.sizes, tolerance)
    is_missing_right = with_missing_left[best] < top - tolerance
    return Splits.of(
        histogram,
        top,
        low=histogram.code[best],
        high=np.where(best == last_cells, MISSING, histogram.code.take(best + 1, mode="clip")),
        missing=np.where(histogram.has_missing, is_missing_right, UNSEEN),
    )


def best_groups(
    histogram: Histogram, nodes: Nodes, search: Search, rare: Mapping[int, Array] | None = None
) -> Splits:
    """The best way to divide each segment's categories in two. Missing counts as one more category.

    For two classes or regression, `best_subsets` sorts the categories by their mean target and tries each cut
    in that order. For more classes it tries every subset of up to 10 categories, and a heuristic beyond that.

    A column with many categories (levels) can gain much by chance, so a penalty is taken off its gain. Its
    rare categories are also treated as one. `splits/level_penalty.py` explains both.
    """
    pooled, places = with_rare_levels_pooled(histogram, rare or {})
    gain, goes_right = best_subsets(
        pooled, search.objective, search.min_leaf, nodes.tolerance[histogram.node]
    )
    if search.level_prices is not None:
        prices = (
            search.level_prices[histogram.feature]
            * search.objective.chance(nodes.stats, nodes.sizes)[histogram.node]
        )
        gain = penalised(gain, pooled, search.objective, prices)
    # Missing rows are in the first cell, and `best_subsets` always puts the first cell on the left.
    missing = np.where(histogram.has_missing, 0, UNSEEN)
    return Splits.of(
        histogram,
        gain,
        missing=missing,
        n_listed=histogram.sizes,
        listed=histogram.code,
        goes_right=goes_right[places],
    )


def selector(codings: tuple[Coding, ...], search: Search) -> Selector:
    rare = rare_codes(codings, search.level_prices)
    return Selector(
        objective=search.objective,
        codings=codings,
        cuts=partial(best_cuts, search=search),
        groups=partial(best_groups, search=search, rare=rare),
        choose=highest_gain,
        rare_codes=rare,
        search=search,
    )


def finish(grown: Grown, alpha: float | Tuning, constraints: Constraints | None) -> Tree:
    tree = grown.tree
    if isinstance(alpha, Tuning):
        alpha = best_alpha(tree, grown.trials, grown.given, alpha) if grown.trials else 0.0
    if alpha:
        tree = pruned(tree, effective_alphas(tree, grown.given), alpha)
    return made_monotone(evolve(tree, constraints=constraints)) if constraints else tree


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
    def needs(self) -> Needs:
        return Needs(
            criterion=_CRITERIA.get(self.criterion or ""),
            max_bins=self.max_bins,
            thresholds=dict(self.thresholds or ()),
            n_levels=None if self.ccp_alpha == "cv" else self.max_depth,
            may_want_trials=self.ccp_alpha == "cv",
            leaves_out_ids=bool(self.level_penalty),
            monotone=dict(self.monotone or ()),
        )

    def plan(self, table: Summary) -> Plan:
        usual = POISSON if table.target.exposure else CRITERIA[complete_criterion(None, table.target.task)]
        criterion = self.needs.criterion or usual
        factors = class_factors(self.class_weight, table.target, table.totals)
        least_weight = self.min_weight_fraction_leaf * float((table.totals * (factors or 1)).sum())
        least_rows = row_count(self.min_samples_leaf, table.n_rows)
        # Uneven row weights raise what a split can gain by chance, so they raise the level penalty too.
        # Uneven exposures do not.
        design_effect = 1.0 if criterion.counts_events else table.design_effect
        constraints = constraints_for(self.monotone, self.label, table)
        search = Search(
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
        return Plan(
            self.origin(table),
            selector(table.codings, search),
            limits,
            finishing,
            self.ccp_alpha == "cv",
            warnings=self._warnings,
        )

    def _warnings(self, tree: Tree, grown: Grown) -> Iterator[list[Part]]:
        yield from () if self.level_penalty else many_level_splits(tree, grown)
        yield from opposed_start(tree, grown)
