"""Chooses a scorecard's rules. `Search.best_card` has the outline, and `Search.candidates` finds one rule."""

import functools
import math
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
from attrs import evolve, frozen

from treerules.arrays import Array
from treerules.learn.scorecard.bins import BinnedTable
from treerules.learn.scorecard.points import Fit, Outcomes, fit_points
from treerules.learn.splits.coding import MISSING
from treerules.progress import Advance

_BEAM = 3  # rules of each sign that get a further condition
_FEATURES_TRIED = 5  # for that condition
_FINALISTS = 2  # rules for which all points are fitted anew
_MISSING_PRICE = 1.0
_FULL_PRICE_ROWS = 100  # a smaller table pays less, or it could afford no rule at all
_SHUFFLES = 9  # so about one in ten tables of pure noise passes for more
_SLACK = 1e-9  # for rounding errors
_LEAST_GAIN = 1e-6


@frozen(eq=False)
class Condition:
    feature: int
    passes: Array  # for each bin
    price: float


@frozen(eq=False)
class Conjunction:
    """A rule without its points, of which only the sign is settled."""

    conditions: tuple[Condition, ...]
    sign: int
    holds: Array  # for each row

    @property
    def price(self) -> float:
        return sum(each.price for each in self.conditions)


@frozen(eq=False)
class Card:
    rules: tuple[Conjunction, ...]
    fit: Fit

    @property
    def cost(self) -> float:
        """In units of the noise."""
        return self.fit.cost / self.fit.noise + sum(rule.price for rule in self.rules)


@frozen(eq=False)
class Search:
    table: BinnedTable
    outcomes: Outcomes
    max_conditions: int
    signs: tuple[int, ...]  # that points may have
    directions: Array  # for each feature, 1 if the total must rise with it, -1 if fall, and else 0
    advance: Advance

    def best_card(self, n_rules: int) -> Card:
        """Starts with rules of one condition, and lets them grow, so that separate effects stay separate."""
        card = self.remeasured(self.card((), self.first_noise))
        for most in sorted({1, min(2, self.max_conditions), self.max_conditions}):
            search = evolve(self, max_conditions=most)
            card = search.filled(search.revisited(card), n_rules)
        for _ in range(n_rules):
            if (swapped := self.swapped(card)) is card:
                break
            card = self.filled(self.revisited(swapped), n_rules)
        return card

    def beats_chance(self) -> bool:
        """Whether there is one strong rule, or there are more weak effects than shuffled outcomes show.

        By chance, the best of m conditions gains up to about 2 log(m).
        """
        fit = self.remeasured(self.card((), self.first_noise)).fit
        chance = 2 * math.log(sum(each.size for each in self.table.binnings) + 1)
        for rule in self.candidates(fit, self.roots()):
            if rule.sign * fit.gain(rule.holds) / fit.noise > chance * len(rule.conditions):
                return True
        rows, random = np.arange(len(fit.residuals)), np.random.default_rng(0)

        def effects(order: Array) -> float:
            """The sum, over the features, of the square of their best cut's gain."""
            shuffled = fit.residuals[order], fit.curvatures[order]
            _, (pulls, curvatures) = self.table.running_sums(rows, *shuffled, fit.ridge)
            gains = pulls**2 / (curvatures * (1 - curvatures / fit.curvatures.sum()) + fit.ridge)
            return float(np.square(gains.max(1)).sum())

        found = effects(rows)
        return all(found > effects(random.permutation(rows)) for _ in range(_SHUFFLES))

    @functools.cached_property
    def _without_rules(self) -> Fit:
        return fit_points(self.outcomes, (), 1.0)

    @property
    def first_noise(self) -> float:
        return self._without_rules.measured_noise or 1.0  # it is 0 if all outcomes are alike

    @property
    def condition_price(self) -> float:
        """As in Schwarz's criterion, it grows with the logarithm of the evidence, such as the rare rows."""
        return math.log(2 + self._without_rules.curvatures.sum() / self.first_noise / 4)

    def remeasured(self, card: Card) -> Card:
        """The card, fitted for the noise that its rules leave."""
        noise = max(card.fit.measured_noise, self.outcomes.loss.least_noise * self.first_noise)
        return self.card(card.rules, noise * min(1, len(self.outcomes.values) / _FULL_PRICE_ROWS))

    def filled(self, card: Card, n_rules: int) -> Card:
        """Adds rules while there is room, and one is worth its price."""
        for _ in range(2 * n_rules):  # a new rule can put an old one out
            if len(card.rules) == n_rules or (longer := self.extended(card, self.roots())) is card:
                break
            card = self.remeasured(longer)
        return card

    def revisited(self, card: Card) -> Card:
        """Each rule in turn is kept or dropped, or it gains, loses or changes conditions."""
        for rule in card.rules:
            if rule in card.rules:
                parts = combinations(rule.conditions, len(rule.conditions) - 1)
                starts = [rule, *(self.rule(part, rule.sign) for part in parts)]
                changed = self.extended(self.without(card, rule), starts)
                card = changed if changed.cost < card.cost - _LEAST_GAIN else card
        return self.remeasured(card)

    def swapped(self, card: Card) -> Card:
        """The card with a new rule in place of the one least missed, if that is clearly better."""
        longer = self.extended(card, self.roots())
        shorter = (self.without(longer, rule) for rule in longer.rules)
        best = min(shorter, key=lambda each: round(each.cost - card.cost, 6), default=card)
        return best if best.cost < card.cost - self.condition_price else card

    def without(self, card: Card, rule: Conjunction) -> Card:
        return self.card([each for each in card.rules if each is not rule], card.fit.noise)

    def extended(self, card: Card, starts: Sequence[Conjunction]) -> Card:
        """The card with one more rule, which grows from one of the `starts`, if that lowers its cost."""
        self.advance()
        finalists = self.candidates(card.fit, starts)[:_FINALISTS]
        longer = (self.card([*card.rules, rule], card.fit.noise) for rule in finalists)
        return min([card, *longer], key=lambda each: round(each.cost - card.cost, 6))

    def card(self, rules: Sequence[Conjunction], noise: float) -> Card:
        """With the best points. A rule whose points would have the wrong sign is left out."""
        rules = list(rules)
        while True:
            fit = fit_points(self.outcomes, [rule.holds for rule in rules], noise)
            sizes = fit.points * [rule.sign for rule in rules]
            if (sizes > 0).all():
                return Card(tuple(rules), fit)
            del rules[sizes.argmin()]

    def roots(self) -> list[Conjunction]:
        return [self.rule((), sign) for sign in self.signs]

    def rule(self, conditions: tuple[Condition, ...], sign: int) -> Conjunction:
        holds = np.ones(self.table.bins.shape[1], bool)
        for each in conditions:
            holds &= each.passes.take(self.table.bins[each.feature])
        return Conjunction(conditions, sign, holds)

    def candidates(self, fit: Fit, starts: Sequence[Conjunction]) -> list[Conjunction]:
        """New rules that are worth their price, best first.

        It is a beam search: the best few of each round get one more condition.
        """
        worth: dict[Conjunction, float] = {}
        seen: set[tuple[int, bytes]] = set()

        def ranked(rules: Sequence[Conjunction]) -> list[Conjunction]:
            """Of the rules that have the same rows, only the cheapest counts."""
            new = []
            for rule in sorted(rules, key=lambda rule: rule.price):
                if (key := (rule.sign, np.packbits(rule.holds).tobytes())) not in seen:
                    seen.add(key)
                    worth[rule] = round(rule.sign * fit.gain(rule.holds) / fit.noise - rule.price, 6)
                    new.append(rule)
            return sorted(new, key=lambda rule: -worth[rule])

        beam = ranked(starts)
        while beam:
            open_rules = (rule for rule in beam if len(rule.conditions) < self.max_conditions)
            longer = ranked([each for rule in open_rules for each in self.narrowed(fit, rule)])
            longer = [rule for rule in longer if len(rule.conditions) < self.max_conditions]
            beam = [rule for sign in self.signs for rule in [r for r in longer if r.sign == sign][:_BEAM]]
        return sorted(
            (rule for rule in worth if rule.conditions and worth[rule] > 0), key=lambda rule: -worth[rule]
        )

    def narrowed(self, fit: Fit, rule: Conjunction) -> Iterator[Conjunction]:
        """The rule with one more condition: the best one of each of the most promising features."""
        table, rows = self.table, rule.holds.nonzero()[0]
        residuals = rule.sign * fit.residuals[rows]
        order, below = table.running_sums(rows, residuals, fit.curvatures[rows], fit.ridge)

        # A condition takes the bins up to some place in that order, or those after it; and missing or not.
        missing, whole = below[..., :1], below[..., -1:]
        pulls, curvatures = np.stack([below - missing, whole - below, below, whole - below + missing], 1)
        is_above, takes_missing = np.array([[0, 1, 0, 1], [0, 0, 1, 1]], bool)

        # This is `Fit.gain` as if only the bias could change, which is quick enough for every condition.
        own = curvatures * (1 - curvatures / fit.curvatures.sum())
        gains = pulls * np.abs(pulls) / (np.abs(own) + fit.ridge) / fit.noise
        prices = self.condition_price + table.prices + _MISSING_PRICE * takes_missing[:, None, None]
        worth = gains - prices
        worth[(curvatures <= _SLACK * whole[1]) | (curvatures >= (1 - _SLACK) * whole[1])] = -np.inf
        for feature in self.directions.nonzero()[0]:
            goes_against = is_above != (self.directions[feature] == rule.sign)
            worth[goes_against, feature, 1 : table.binnings[feature].size] = -np.inf

        best = worth.max((0, 2))
        for feature in np.argsort(-best, kind="stable")[:_FEATURES_TRIED].tolist():
            if best[feature] > -np.inf:
                form, place = divmod(int(worth[:, feature].argmax()), order.shape[1])
                passes = (order[feature].argsort() > place) == is_above[form]
                passes[MISSING] = takes_missing[form]
                conditions = (*rule.conditions, Condition(feature, passes, prices[form, feature, place]))
                yield Conjunction(conditions, rule.sign, rule.holds & passes.take(table.bins[feature]))
