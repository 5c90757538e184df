"""C4.5 (Quinlan, "C4.5: programs for machine learning", 1993), as J48 in Weka 3.6.14 applies it.

1. Each feature proposes a split: `branch_per_level` for categories, and `best_cuts` for numbers. The gain is
   in bits per unit of the node's weight W, and a row without a value gains nothing.
2. `highest_gain_ratio` chooses among the proposals of at least average gain.
3. A row without a value goes down every branch, at that branch's share of the known weight.
4. `observed_thresholds` moves each cut to a value of the training table.
5. `finish` collapses and prunes the grown tree.

The gain ratio is ID3's gain divided by the split information: the entropy of the sizes of the branches. It
holds back a feature that gains by having many branches. Take 16 days, eight with play:

    feature    branches                      gain     split information    gain ratio
    month      4 of four days, each pure     1 bit    2 bits               0.5
    outlook    2 of eight days, each pure    1 bit    1 bit                1

>>> import treerules as tr
>>> days = {"month": sorted(["Apr", "Aug", "Dec", "Feb"] * 4), "outlook": ["sunny"] * 8 + ["rainy"] * 8}
>>> play = ["yes"] * 8 + ["no"] * 8
>>> tr.best_split(days, play, tr.Id3()).feature, tr.best_split(days, play, tr.C45()).feature
('month', 'outlook')
"""

import numbers
from collections.abc import Iterator
from functools import partial

import numpy as np
from attrs import evolve, frozen

from treerules.arrays import Array, changes, first_best, sizes_of
from treerules.data.tables import Columns
from treerules.errors import Option, Part, TreeRulesError, check_whole
from treerules.learn.growth.grow import Limits
from treerules.learn.id3 import check_branches, known_part, split_after, split_by_level
from treerules.learn.options import refusal
from treerules.learn.plan import GainGuard, Grown, Learner, Needs, Plan, Summary
from treerules.learn.pruning.error_based import SLACK, collapse, prune_by_errors
from treerules.learn.splits.coding import Coding
from treerules.learn.splits.histogram import Histogram
from treerules.learn.splits.objective import WEIGHT, Objective
from treerules.learn.splits.proposals import EVERY_BRANCH, Splits
from treerules.learn.splits.selector import Nodes, Selector
from treerules.learn.splits.thresholds import midway
from treerules.learn.suspects import many_level_splits
from treerules.model.criteria import ENTROPY
from treerules.model.scalars import Cut
from treerules.model.tree import Tree

# Weka's allowances, like SLACK, decide near ties and so are part of giving its tree.
_GAIN_SLACK = 1e-3
_SMALLEST_GAP = 1e-5
_LARGEST_MINIMUM = 25


def branch_per_level(histogram: Histogram, nodes: Nodes, objective: Objective, min_leaf: int) -> Splits:
    """A branch for each level, if at least two of them hold `min_leaf`."""
    known, unknown = known_part(histogram)
    splits = split_by_level(known, unknown, objective)
    n_full = np.add.reduceat(known.sums[WEIGHT] > min_leaf - SLACK, known.starts, dtype=np.intp)
    return _shared_out(
        evolve(splits, gain=np.where(n_full >= 2, splits.gain / (known.whole[WEIGHT] + unknown), -np.inf))
    )


def best_cuts(
    histogram: Histogram, nodes: Nodes, objective: Objective, min_leaf: int, codings: tuple[Coding, ...]
) -> Splits:
    """The cut of highest gain, less log2(cuts tried) / W for naming it (the MDL correction, Quinlan 1996)."""
    known, unknown = known_part(histogram)
    left, whole, weight = known.running(), known.spread(known.whole), known.whole[WEIGHT] + unknown
    least = _least_side(known.whole[WEIGHT], objective.n_classes, min_leaf)
    allowed = np.minimum(left[WEIGHT], whole[WEIGHT] - left[WEIGHT]) > known.spread(least) - SLACK
    allowed &= known.spread(objective.rows(known.whole) > 2 * least - SLACK) & _is_apart(known, codings)
    gains = np.where(allowed, objective.gains(left, whole) / known.spread(weight), -np.inf)
    best = _clear_best(gains, known.starts, known.sizes)
    correction = np.log2(np.maximum(np.add.reduceat(allowed, known.starts, dtype=np.intp), 1)) / weight
    return _shared_out(split_after(known, unknown, best, left[WEIGHT][best], gains[best] - correction))


def _least_side(weight: Array, n_classes: int, min_leaf: int) -> Array:
    """A tenth of the known weight per class: at least `min_leaf`, and above that at most 25."""
    least = 0.1 * weight / n_classes
    return np.where(least < min_leaf + SLACK, min_leaf, np.minimum(least, _LARGEST_MINIMUM))


def _shared_out(splits: Splits) -> Splits:
    return evolve(splits, missing=np.full(len(splits), EVERY_BRANCH))


def _is_apart(known: Histogram, codings: tuple[Coding, ...]) -> Array:
    """Whether each cell's value is far enough from the next one's."""
    apart = np.ones(len(known.code), bool)
    features = known.spread(known.feature)
    for feature in set(known.feature.tolist()):
        if codings[feature].feature.kind == "numeric":
            cells = (features == feature).nonzero()[0]
            values = codings[feature].top(known.code[cells])
            apart[cells[:-1]] = values[:-1] + _SMALLEST_GAP < values[1:]
    return apart


def highest_gain_ratio(proposals: Splits, nodes: Nodes, table: Summary) -> Splits:
    """Each node's proposal of highest gain / split information, among those of at least average gain."""
    splits = _candidates(proposals, table)
    ratios = splits.gain / np.where(splits.split_information > 0, splits.split_information, np.inf)
    ratios[splits.gain < _average_gain(splits, table) - _GAIN_SLACK] = 0
    starts = changes(splits.node).nonzero()[0]
    best = _clear_best(ratios, starts, sizes_of(starts, len(splits)))
    return splits.take(best[ratios[best] > SLACK])


def _candidates(proposals: Splits, table: Summary) -> Splits:
    """The proposals by node and feature, without the cuts that cost more to name than they gain."""
    splits = proposals.take(proposals.in_order())
    has_levels = np.array([coding.feature.has_levels for coding in table.codings])
    return splits.take((has_levels[splits.feature] | (splits.gain >= SLACK)).nonzero()[0])


def _average_gain(candidates: Splits, table: Summary) -> Array:
    """For each candidate, its node's average; or infinity if there is nothing to average.

    A feature with 0.3 levels for each training row is left out, unless all features are like that.
    """
    is_many_valued = np.array(
        [len(each.feature.levels) > 0.3 * table.n_rows - SLACK for each in table.codings]
    )
    averaged = (~is_many_valued | is_many_valued.all())[candidates.feature]
    count = np.bincount(candidates.node, averaged)[candidates.node]
    total = np.bincount(candidates.node, candidates.gain * averaged)[candidates.node]
    return np.where(count > 0, total / np.maximum(count, 1), np.inf)


def _clear_best(scores: Array, starts: Array, sizes: Array) -> Array:
    """For each run, the last score that beat the best before it by more than the slack."""
    _, best = first_best(scores, starts, sizes, np.full(len(starts), SLACK))
    close = (scores >= (scores[best] - SLACK).repeat(sizes)) & (np.arange(len(scores)) < best.repeat(sizes))
    for run in np.logical_or.reduceat(close, starts).nonzero()[0]:  # rare: a chain of near ties
        best[run] = starts[run]
        for position in range(starts[run], starts[run] + sizes[run]):
            if scores[position] > scores[best[run]] + SLACK:
                best[run] = position
    return best


def observed_thresholds(coding: Coding, low: Array, high: Array) -> list[Cut]:
    """The largest value in the whole table that does not exceed the midpoint by the slack."""
    values = coding.top(np.arange(1, coding.size + 1))
    below, above = values[low - 1], values[high - 1]

    def largest_up_to(limits: Array) -> Array:
        return np.asarray(np.clip(values.searchsorted(limits, "right"), low, high - 1) - 1)

    if coding.feature.kind == "numeric":
        with np.errstate(invalid="ignore", over="ignore"):
            largest = largest_up_to(below / 2 + above / 2 + SLACK)
            # Two values within the slack are equal, and the lower one wins.
            largest -= (largest >= low) & (values[largest] - values[largest - 1] <= SLACK)
        snapped = (values[largest] + 0.0).tolist()  # no threshold is -0.0
    else:
        snapped = values[largest_up_to(below + (above - below) // 2)].tolist()
    return [cut if value == -np.inf else value for value, cut in zip(snapped, midway(coding, low, high))]


def finish(grown: Grown, learner: "C45") -> Tree:
    assert grown.dataset is not None
    tree = collapse(grown.tree)
    return prune_by_errors(tree, grown.dataset, learner.confidence) if learner.prune else tree


def _warnings(tree: Tree, grown: Grown, table: Summary, min_leaf: int) -> Iterator[list[Part]]:
    """Where following J48 leaves numbers unused without a word."""
    yield from many_level_splits(tree, grown)
    numbers = [each for each in table.codings if each.feature.kind == "numeric" and each.size > 1]
    for coding in numbers:
        values = coding.top(np.arange(1, coding.size + 1))
        if (values[:-1] + _SMALLEST_GAP >= values[1:]).all():
            yield [
                f"C4.5, like J48, cuts only between values more than {_SMALLEST_GAP} apart, and column "
                f"{coding.feature.name!r} has none. Scale it up, or use Cart."
            ]
    least = 2 * float(_least_side(table.totals.sum(), len(table.totals), min_leaf))
    if numbers and 2 * min_leaf <= table.n_rows <= least - SLACK:
        yield [
            f"C4.5, like J48, needs {least:g} rows to cut numbers at this total weight, and the table has "
            f"{table.n_rows}. Repeat the rows in place of weighting them, or use Cart."
        ]


def review(proposals: Splits, table: Summary) -> Columns:
    """For `split_table`: whether each feature's proposal for one node has at least the average gain."""
    splits = _candidates(proposals, table)
    averages, features = _average_gain(splits, table), range(len(table.codings))
    passed = splits.feature[splits.gain >= averages - _GAIN_SLACK].tolist()
    average = next((each for each in averages.tolist() if each < np.inf), None)
    return {"passed_guard": [each in passed for each in features], "average_gain": [average] * len(features)}


def selector(table: Summary, min_leaf: int) -> Selector:
    objective = Objective(ENTROPY, len(table.target.classes))
    return Selector(
        objective=objective,
        codings=table.codings,
        multiway=True,
        groups=partial(branch_per_level, objective=objective, min_leaf=min_leaf),
        cuts=partial(best_cuts, objective=objective, min_leaf=min_leaf, codings=table.codings),
        choose=partial(highest_gain_ratio, table=table),
        thresholds=observed_thresholds,
    )


@frozen(kw_only=True)
class C45(Learner):
    """C4.5 as Weka's J48 applies it. A lower `confidence` prunes more."""

    min_samples_leaf: int = 2
    confidence: float = 0.25
    prune: bool = True

    def __attrs_post_init__(self) -> None:
        check_whole("min_samples_leaf", self.min_samples_leaf, 1)
        if not isinstance(self.confidence, numbers.Real) or not 0 < self.confidence <= 0.5:
            raise refusal("confidence", "above 0 and at most 0.5", self.confidence)
        if self.prune not in (True, False):
            raise refusal("prune", "True or False", self.prune)

    @property
    def needs(self) -> Needs:
        reason = "it shares rows out between branches and prunes by rereading them"
        return Needs(criterion=ENTROPY, memory_because=reason)

    def plan(self, table: Summary) -> Plan:
        check_branches(table.codings, "C45")
        if table.start:
            cause = " is for Cart and Id3, as the pruning of C45 would move the given tests."
            raise TreeRulesError(Option("start", bare=True), cause)
        limits = Limits(min_weight=2 * self.min_samples_leaf - SLACK)
        guard = GainGuard(partial(review, table=table), selector(table, min_leaf=1))
        search, finishing = selector(table, self.min_samples_leaf), partial(finish, learner=self)
        warnings = partial(_warnings, table=table, min_leaf=self.min_samples_leaf)
        return Plan(
            self.origin(table), search, limits, finishing, shares_missing=True, guard=guard, warnings=warnings
        )
