"""Chooses how hard to prune, from rows that the trees did not see."""

from collections.abc import Iterable

import numpy as np
from attrs import frozen

from treerules.arrays import Array
from treerules.learn.pruning.cost_complexity import effective_alphas, path_alphas, remaining
from treerules.model.criteria import CRITERIA
from treerules.model.impurity import TOLERANCE, heaviest, impurities, node_answers, probabilities
from treerules.model.traversal import fold_up
from treerules.model.tree import Tree, outline
from treerules.scoring.tally import ClassTally, Tally, ValueTally

_PRIOR_EVENTS = 0.5


@frozen
class Tuning:
    """A smaller tree wins over the best if its loss is within both margins.

    The first follows the noise of the loss itself. That grows with the table, and can hide a real gain on a
    few rows. The second follows the noise of the two trees' difference, which rows that they treat alike do
    not add to.
    """

    standard_errors: float = 0.25  # of the best tree's loss
    paired_errors: float = 2.0  # standard errors of the difference, fold by fold
    mistakes: float = 0.0  # what a wrong class costs, on top of the Brier score
    prior_weight: float = 0.0  # a node's class shares are judged with this much weight at its parent's


def best_alpha(tree: Tree, trials: Iterable[tuple[Tree, Tally]], given: Tree | None, tuning: Tuning) -> float:
    """The alpha for `tree`, given other trees and the tallies of the rows held out from each."""
    alphas = path_alphas(effective_alphas(tree, given))
    # Each alpha holds for a range, whose geometric middle stands for it in the other trees.
    typical = np.append(np.sqrt(alphas[:-1]) * np.sqrt(alphas[1:]), 1e300)
    losses = np.array([_losses(trial, held_out, typical, given, tuning) for trial, held_out in trials])
    total = losses.sum(0)
    best = int((total <= total.min() * (1 + TOLERANCE)).nonzero()[0][-1])
    margin = np.sqrt(len(losses)) * np.minimum(
        tuning.standard_errors * losses[:, best].std(),
        tuning.paired_errors * (losses - losses[:, [best]]).std(0),
    )
    return float(alphas[(total <= total[best] * (1 + TOLERANCE) + margin).nonzero()[0][-1]])


def _losses(tree: Tree, held_out: Tally, alphas: Array, given: Tree | None, tuning: Tuning) -> Array:
    """The held-out deviance of the tree pruned at each alpha.

    For classes it is the Brier score, the probabilities' squared error, which is steadier than accuracy.
    """
    shape = outline(tree)
    if isinstance(held_out, ClassTally):
        weights = _add_upward(tree, held_out.weights * (tree.class_weight or 1))
        shares = _shrunk_shares(tree, tuning.prior_weight)
        loss = (weights * (1 - 2 * shares + (shares**2).sum(1, keepdims=True))).sum(1)
        loss += tuning.mistakes * (weights.sum(1) - weights[np.arange(len(weights)), heaviest(shares)])
    else:
        assert isinstance(held_out, ValueTally)
        loss = _deviances(tree, held_out)
    saved = loss - np.bincount(np.array(shape.parents[1:], dtype=np.intp), loss[1:], len(loss))
    saved[list(shape.leaves)] = 0
    return np.asarray(np.maximum(loss[0] - remaining(effective_alphas(tree, given), saved, alphas), 0))


def _shrunk_shares(tree: Tree, prior_weight: float) -> Array:
    """(W p + prior_weight * q) / (W + prior_weight), for a node of weight W and shares p under a parent's q.

    A small leaf overstates how far it is from its parent, and the Brier score punishes that even where the
    leaf ranks rows rightly. Shrunk shares keep the direction and lose the overstatement.
    """
    shares = probabilities(tree)
    if not prior_weight:
        return shares
    shares, pull = shares.copy(), prior_weight / (impurities(tree)[0] + prior_weight)
    for node, parent in enumerate(outline(tree).parents[1:], 1):
        shares[node] += pull[node] * (shares[parent] - shares[node])
    return shares


def positive_rates(tree: Tree) -> Array:
    """Each node's rate. A rate of 0 would make any later event impossible, so it gives way to a small one.

    That is 0.5 / (exposure + 0.5 / the parent's rate): the mean after a gamma prior of half an event.
    """
    rates, exposures = np.array(node_answers(tree), float), impurities(tree)[0]
    for node, parent in enumerate(outline(tree).parents[1:], 1):
        if not rates[node]:
            rates[node] = rates[parent] / (1 + rates[parent] * exposures[node] / _PRIOR_EVENTS)
    return rates


def _deviances(tree: Tree, held_out: ValueTally) -> Array:
    """Of each node's held-out rows from its answer a.

    For rows of weight W and mean m, and any c, it is sum_i d(y_i, c) - W d(m, c) + W d(m, a).
    """
    criterion, values = CRITERIA[tree.criterion], np.array(node_answers(tree))
    assert criterion.deviance
    if criterion.counts_events:  # if only the held-out rows have events, any one rate will do
        values = positive_rates(tree) if values[0] else np.ones(len(values))
    centre, weights = values[0], held_out.weight
    from_centre = held_out.deviance + weights * criterion.deviance(held_out.mean, centre)
    weight, offset, total = _add_upward(
        tree, np.column_stack([weights, weights * (held_out.mean - centre), from_centre])
    ).T
    means = centre + offset / np.where(weight > 0, weight, 1)
    apart = criterion.deviance(means, values) - criterion.deviance(means, centre)
    return np.asarray(np.maximum(total + weight * apart, 0))


def _add_upward(tree: Tree, per_leaf: Array) -> Array:
    own = dict(zip(outline(tree).leaves, per_leaf))
    return np.array(fold_up(tree, lambda node, below: sum(below[1:], below[0]) if below else own[node]))
