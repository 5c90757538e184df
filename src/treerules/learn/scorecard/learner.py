"""`Scorecard`: its options, and the way from the rules that it finds to an `Ensemble`."""

import math
from collections.abc import Sequence

import numpy as np
from attrs import evolve, field, frozen
from attrs.converters import optional

from treerules.arrays import Array
from treerules.errors import Option, Part, TreeRulesError, check_whole, listing
from treerules.learn.constraints import (
    Monotone,
    ThresholdsByFeature,
    as_monotone,
    as_thresholds,
    constraints_for,
    directions_of,
)
from treerules.learn.in_memory import InMemory
from treerules.learn.options import refusal
from treerules.learn.plan import Learned, Learner, Needs, Plan, Summary, Training
from treerules.learn.scorecard.bins import BinnedTable
from treerules.learn.scorecard.made_rows import SMALL_TABLE, with_made_rows
from treerules.learn.scorecard.points import LOGISTIC, POISSON, SQUARED, Outcomes, best_bias
from treerules.learn.scorecard.search import Condition, Search
from treerules.learn.splits.coding import MISSING
from treerules.model.ensemble import Ensemble
from treerules.model.nodes import Leaf, Node, Split
from treerules.model.pooling import summed_up
from treerules.model.scalars import Label, as_label
from treerules.model.schema import Target
from treerules.model.stats import ValueStats
from treerules.model.tree import Tree

_POINTS_TO_DOUBLE = (10, 20, 50, 100, 200, 500, 1000)
_LEAST_TOP_POINTS = 15
"""The first of those is taken at which the strongest rule has this many points, so rounding loses little."""


@frozen(kw_only=True)
class Scorecard(Learner):
    """Up to `n_rules` rules of up to `max_conditions` conditions, whose points add up to the answer.

    It learns two classes, a quantity or, with `exposure`, a rate, and `fit` returns an `Ensemble`. Points
    count towards the class `label`, which is by default the last one. With `one_sided`, no rule has negative
    points. `monotone` and `thresholds` are those of `Cart`.
    """

    n_rules: int = 8
    max_conditions: int = 3
    label: Label | None = field(default=None, converter=optional(as_label))
    one_sided: bool = False
    monotone: Monotone = field(default=None, converter=as_monotone)
    thresholds: ThresholdsByFeature = field(default=None, converter=as_thresholds)

    def __attrs_post_init__(self) -> None:
        check_whole("n_rules", self.n_rules, 1)
        check_whole("max_conditions", self.max_conditions, 1)
        if not isinstance(self.one_sided, bool | np.bool_):
            raise refusal("one_sided", "True or False", self.one_sided)

    @property
    def needs(self) -> Needs:
        return Needs(
            thresholds=dict(self.thresholds or ()),
            leaves_out_ids=True,
            monotone=dict(self.monotone or ()),
            memory_because="its search for rules reads the rows hundreds of times",
        )

    def plan(self, table: Summary) -> Plan:
        raise TreeRulesError("A Scorecard has rules, and no splits to review. Use Cart.")

    def learn(self, training: Training) -> Learned:
        assert isinstance(training, InMemory)
        self._check(training.summary)
        dataset, own = training.dataset, np.arange(len(training.dataset.outcomes))
        table, donors = BinnedTable.of(training.table), np.broadcast_to(own, training.table.codes.shape)
        given = _outcomes(dataset.target, dataset.outcomes, dataset.weights, bool(dataset.target.exposure))
        real_search, _, _ = self._search(training, table, given)
        n_rules = self.n_rules if real_search.beats_chance() else 0
        if n_rules and dataset.target.classes and len(own) in SMALL_TABLE:
            values, weights, donors = with_made_rows(training, table)
            given = _outcomes(dataset.target, values, weights, are_rates=False)
        model = self._fitted(training, table, given, donors, n_rules)
        why: list[Part] = [
            "The scorecard has no rule, because none that is allowed does better than chance would. It gives "
            "every row the same answer."
        ]
        return model, [] if model.depth else [why]

    def fitted_to(
        self, real: InMemory, values: Array, weights: Array | None, donors: Array, *, are_rates: bool
    ) -> Ensemble:
        """The scorecard for rows made of the `real` ones, which its statistics count.

        `donors` has, for each feature, the real row that each value comes from. With classes, the `values`
        are probabilities of the last class.
        """
        self._check(real.summary)
        given = _outcomes(real.summary.target, values, weights, are_rates)
        return self._fitted(real, BinnedTable.of(real.table), given, donors, self.n_rules)

    def _fitted(
        self, real: InMemory, table: BinnedTable, given: Outcomes, donors: Array, n_rules: int
    ) -> Ensemble:
        """`table` has the bins of the real rows."""
        summary, towards = real.summary, self._towards(real.summary)
        search, centre, unit = self._search(real, table.take(donors), given)
        card, outcomes = search.best_card(n_rules), search.outcomes
        points, scale = _rounded(card.fit.points * unit, is_whole=outcomes.loss is not SQUARED)
        bias = centre + unit * best_bias(card.fit, points * scale / unit)
        roots = [
            _chain(card.rules[at].conditions, points[at], table, real.dataset.weights)
            for at in np.argsort(-points, kind="stable")
            if points[at]
        ]
        features = real.dataset.features
        return Ensemble(
            [
                Tree(root, features, Target("points", "regression"))
                for root in roots or [_chain((), 0.0, table, real.dataset.weights)]
            ],
            features,
            summary.target,
            scale=towards * scale,
            bias=[towards * round(bias, 4 - math.floor(math.log10(unit)))],
            link=outcomes.loss.link,
            origin=self.origin(summary),
            is_scorecard=True,
        )

    def _towards(self, table: Summary) -> int:
        """-1 if the points count towards the first class."""
        return -1 if self.label is not None and self.label == table.target.classes[0] else 1

    def _search(self, real: InMemory, table: BinnedTable, given: Outcomes) -> tuple[Search, float, float]:
        """With the centre and the unit of its outcomes."""
        summary, towards = real.summary, self._towards(real.summary)
        given = given if towards > 0 else evolve(given, values=1 - given.values)
        outcomes, centre, unit = _standardised(given, summary.target)
        directions = directions_of(constraints_for(self.monotone, self.label, summary), summary)
        search = Search(
            table,
            outcomes,
            self.max_conditions,
            signs=(1,) if self.one_sided else (1, -1),
            directions=np.zeros(len(table.bins)) if directions is None else towards * directions,
            advance=real.advance,
        )
        return search, centre, unit

    def _check(self, table: Summary) -> None:
        name, classes = table.target.name, table.target.classes
        if table.start:
            raise TreeRulesError(
                Option("start", bare=True), " is for a single tree. Use Cart, or leave it out."
            )
        if len(classes) == 1:
            raise TreeRulesError(
                f"A Scorecard tells two classes apart, but {name!r} has only one class, {classes[0]!r}. Give "
                "it rows of both."
            )
        if len(classes) > 2:
            raise TreeRulesError(
                f"A Scorecard is for two classes, regression or rates, but {name!r} has {len(classes)} "
                "classes. Fit one class against the rest, use a tree or, for a quantity, give ",
                *(Option("task", "regression"), "."),
            )
        constraints_for(None, self.label, table)  # checks the label
        if self.one_sided and self.label is None and classes and isinstance(classes[0], str):
            cause = f" needs to know which class the rules point to. Name one of {listing(classes)} with "
            raise TreeRulesError(Option("one_sided", bare=True), cause, Option("label"), ".")


def _outcomes(target: Target, values: Array, weights: Array | None, are_rates: bool) -> Outcomes:
    loss = LOGISTIC if target.classes else POISSON if are_rates else SQUARED
    weights = np.ones(len(values)) if weights is None else weights / weights.mean()
    return Outcomes(loss, values.astype(np.float64), weights)


def _standardised(given: Outcomes, target: Target) -> tuple[Outcomes, float, float]:
    """The outcomes on a standard scale. The model's raw score is `centre + unit *` the one fitted to them."""
    if given.loss is LOGISTIC:
        return given, 0.0, 1.0
    values, weights = given.values, given.weights
    mean = float(np.average(values, weights=weights) if np.ptp(values) else values[0])
    if given.loss is SQUARED:
        spread = math.sqrt(np.average((values - mean) ** 2, weights=weights)) or 1.0
        return evolve(given, values=(values - mean) / spread), mean, spread
    if not mean:
        raise TreeRulesError(f"{target.name!r} has no events, so there is no rate to learn. Use more rows.")
    return evolve(given, values=values / mean), math.log(mean), 1.0


def _rounded(effects: Array, *, is_whole: bool) -> tuple[Array, float]:
    """The points for these effects on the raw score, and the effect of one point."""
    if not is_whole:
        return np.array([float(f"{each:.3g}") for each in effects]), 1.0
    scales = [math.log(2) / points for points in _POINTS_TO_DOUBLE]
    top = np.abs(effects).max(initial=0)
    scale = next((each for each in scales if top >= _LEAST_TOP_POINTS * each), scales[-1])
    return np.rint(effects / scale), scale


def _chain(conditions: Sequence[Condition], points: float, table: BinnedTable, weights: Array | None) -> Node:
    """The nodes that give `points` where all the conditions hold, and else 0."""
    reaching = [np.ones(table.bins.shape[1], bool)]  # the rows that meet no condition yet, the first, ...
    for each in conditions:
        reaching.append(reaching[-1] & each.passes[table.bins[each.feature]])
    tests, reaching, caught = [], reaching[:1], reaching[-1]
    for each in conditions:
        passes, bins = each.passes.copy(), table.bins[each.feature]
        passes[MISSING] &= not caught.any() or (bins[caught] == MISSING).any()  # or no row calls for it
        tests.append(table.binnings[each.feature].test(passes))
        reaching.append(reaching[-1] & passes[bins])

    def leaf(value: float, rows: Array) -> Leaf:
        return Leaf(value, ValueStats(rows.sum() if weights is None else weights[rows].sum(), value, 0))

    node: Node = leaf(float(points), caught)
    for at, (test, inside) in reversed(list(enumerate(tests))):
        failed = leaf(0.0, reaching[at] & ~reaching[at + 1])
        node = Split(test, (failed, node) if inside else (node, failed))
    return summed_up(node)
