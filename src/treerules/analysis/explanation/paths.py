"""A model as a table of paths, from which NumPy, generated code and SQL all work out contributions.

A contribution is a Shapley value, as in TreeSHAP (Lundberg et al. 2020). A player is an input, or all the
look-ups that stand for the same columns. Where a player is unknown, a row spreads over the branches as the
training weight did. For one leaf, let z_j be the share of weight that passes the tests of player j on its
path, and let o_j be 1 if the row passes them and else 0. The leaf gives player i

    value * (o_i - z_i) * integral from 0 to 1 of P(t) / f_i(t) dt

where f_j(t) = z_j (1 - t) + o_j t, and P(t) is the product of all f_j(t). If the row fails the tests of i,
(o_i - z_i) / f_i(t) is -1 / (1 - t), so nothing is divided by 0. The integrand is a polynomial, for which
Gauss's quadrature is exact.

>>> import treerules as tr
>>> stump = tr.Tree(tr.Split(tr.Threshold("debt", 5, default=1), [tr.Leaf(2.0), tr.Leaf(-1.0)]))
>>> paths = paths_of(stump, None)
>>> paths.base, [(value, str(*leg.conditions), leg.share) for value, [leg] in paths.paths]
(0.5, [(2.0, 'debt <= 5', 0.5), (-1.0, 'debt > 5 or missing', 0.5)])
"""

import functools
import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from attrs import frozen
from toolz import groupby

from treerules.arrays import Array
from treerules.errors import Option, TreeRulesError, listing
from treerules.model.ensemble import Ensemble, Model, terms
from treerules.model.impurity import impurities, leaf_probabilities, leaf_values
from treerules.model.inputs import lookup_tree
from treerules.model.rates import class_position
from treerules.model.scalars import Label
from treerules.model.schema import Feature
from treerules.model.tree import Tree, check_model, once_per_model, outline, tested_features
from treerules.regions.boxes import branches
from treerules.regions.conditions import Condition

TOLERANCE = 1e-9
"""An export's contribution may be off by this share of `Paths.reach`, or of itself if that is larger."""


class Leg(NamedTuple):
    """All that a path asks of one player, and the share z of the weight that passes it.

    There is a condition for each of the player's inputs that the path tests. It may hold for no value or for
    all, and a `Ranges` has at most one span. The share may be 0.
    """

    player: str  # the name of its first input
    conditions: tuple[Condition, ...]
    share: float


class Path(NamedTuple):
    """What a leaf adds to the raw score, and a leg for each player that is tested on the way to it."""

    value: float
    legs: tuple[Leg, ...]


@frozen(eq=False, slots=False)
class Paths:
    """The raw score of one label is `base` plus the contributions of the players."""

    base: float
    paths: tuple[Path, ...]  # tree after tree, without those that have no leg or a value of 0
    inputs: tuple[Feature, ...]
    credited: Mapping[str, tuple[str, ...]]  # for each player, the features that share its part equally
    offset: str | None  # a player that also contributes its own value, times `sign`
    sign: float
    reach: float  # the sum of each tree's largest value, in size

    @functools.cached_property
    def longest(self) -> int:
        """The most legs that a path has."""
        return max((len(path.legs) for path in self.paths), default=0)

    @property
    def grain(self) -> float:
        """Reasons are ranked by `floor(contribution / grain + 0.5)`, and only where that is above 0.

        So rounding errors neither break a tie nor make a reason. It is a power of 2, near 1e-11 of `reach`.
        """
        return math.ldexp(1, max(math.frexp(self.reach)[1] - 37, -1000))


def explained_labels(model: Model, label: Label | None) -> tuple[Label | None, ...]:
    """Whose raw score is explained. If that gives several classes, each row takes its predicted one."""
    check_model(model)
    if label is not None:
        return (model.classes[class_position(model, label)],)
    if isinstance(model, Ensemble) and model.n_scores == 1:
        return (model.favoured_class,)
    return model.classes or (None,)


def one_label(model: Model, label: Label | None) -> Label | None:
    """For an export that explains the same label on every row."""
    [first, *others] = explained_labels(model, label)
    if others:
        raise TreeRulesError(
            "The model has a score for each class. Say which to explain, with a ",
            Option("label", bare=True),
            f" from {listing(model.classes)}.",
        )
    return first


def paths_of(model: Model, label: Label | None) -> Paths:
    """The table for one label. A model with a single raw score needs none."""
    label, known = one_label(model, label), _known_paths(model)
    if label not in known:
        known[label] = _table(model, 0 if label is None else model.classes.index(label))
    return known[label]


@once_per_model
def _known_paths(model: Model) -> dict[Label | None, Paths]:
    return {}


def _table(model: Model, column: int) -> Paths:
    sign, base, addends = _raw_score(model, column)
    inputs = tested_features(model)
    teams = groupby(lambda each: frozenset(credited_features(each)), inputs).values()
    players = {each.name: team[0].name for team in teams for each in team}
    paths = [
        Path(value, legs)
        for tree, values in addends
        for value, legs in zip(values.tolist(), _legs(tree, players))
        if value
    ]
    return Paths(
        base=base + sum(value * math.prod(leg.share for leg in legs) for value, legs in paths),
        paths=tuple(path for path in paths if path.legs),
        inputs=inputs,
        credited={first.name: credited_features(first) for first, *_ in teams},
        offset=model.offset.feature if isinstance(model, Ensemble) and model.offset else None,
        sign=sign,
        reach=sum(float(np.abs(values).max()) for _, values in addends),
    )


def credited_features(feature: Feature) -> tuple[str, ...]:
    """A look-up hands its part to the columns that it stands for. Any other input keeps it."""
    read = () if feature.lookup is None else tested_features(lookup_tree(feature))
    return feature.stands_for or tuple(each.name for each in read) or (feature.name,)


def _raw_score(model: Model, column: int) -> tuple[float, float, list[tuple[Tree, Array]]]:
    """A class's score as its sign, a constant, and what the leaves of each tree add to that."""
    if isinstance(model, Tree):
        values = leaf_probabilities(model)[:, column] if model.classes else leaf_values(model)
        return 1.0, 0.0, [(model, values)]
    sums = [column] if model.n_scores > 1 else range(len(model.start))  # folds are averaged
    sign = -1.0 if model.classes and model.n_scores == 1 and column == 0 else 1.0
    factor = sign * model.scale / model.divisor / len(sums)
    constant = sum(model.start[at] * factor + sign * model.bias[at] / len(sums) for at in sums)
    addends = [
        (term.tree, term.values[:, position] * factor)
        for term in terms(model)
        for position, score in enumerate(term.scores)
        if score in sums
    ]
    return sign, constant, addends


def _legs(tree: Tree, players: Mapping[str, str]) -> Iterator[tuple[Leg, ...]]:
    """For each leaf. Branches without any weight share alike."""
    weights = impurities(tree)[0].tolist()
    waiting: dict[int, dict[str, Leg]] = {0: {}}
    for position, fork in enumerate(branches(tree)):
        legs, total = waiting.pop(position), sum(weights[child] for child in outline(tree).children[position])
        if not fork:
            yield tuple(legs.values())
        for condition, child in fork:
            player, share = players[condition.feature], weights[child] / total if total else 1 / len(fork)
            leg = Leg(player, (condition,), share)
            if earlier := legs.get(player):
                leg = Leg(player, _narrowed(earlier.conditions, condition), earlier.share * share)
            waiting[child] = legs | {player: leg}


def _narrowed(conditions: tuple[Condition, ...], added: Condition) -> tuple[Condition, ...]:
    own = {each.feature: each for each in conditions}
    own[added.feature] = own[added.feature] & added if added.feature in own else added
    return tuple(own.values())


@functools.cache
def quadrature(n_legs: int) -> tuple[Array, Array]:
    """Points in (0, 1) and their weights, which are exact for paths of up to `n_legs` legs."""
    points, weights = np.polynomial.legendre.leggauss(max(1, (n_legs + 1) // 2))
    return (points + 1) / 2, weights / 2
