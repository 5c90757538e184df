"""Chooses how hard to prune, from rows that the trees did not see."""

from collections.abc import Iterable

import numpy as np

from treerules.arrays import Array
from treerules.learn.pruning.cost_complexity import path_alphas, remaining
from treerules.model.impurity import TOLERANCE, answers, probabilities
from treerules.model.traversal import fold_up
from treerules.model.tree import Tree, outline
from treerules.scoring.tally import ClassTally, Tally, ValueTally

STANDARD_ERRORS = 0.25
"""A smaller tree wins if its loss is within this many standard errors of the best."""


def best_alpha(tree: Tree, trials: Iterable[tuple[Tree, Tally]]) -> float:
    """The alpha for `tree`, given other trees and the tallies of the rows held out from each."""
    alphas = path_alphas(tree)
    # Each alpha holds for a range, whose geometric middle stands for it in the other trees.
    typical = np.append(np.sqrt(alphas[:-1]) * np.sqrt(alphas[1:]), np.inf)
    losses = np.array([_losses(trial, held_out, typical) for trial, held_out in trials])
    total = losses.sum(0)
    best = int((total <= total.min() * (1 + TOLERANCE)).nonzero()[0][-1])
    margin = STANDARD_ERRORS * losses[:, best].std() * np.sqrt(len(losses))
    return float(alphas[(total <= total[best] * (1 + TOLERANCE) + margin).nonzero()[0][-1]])


def _losses(tree: Tree, held_out: Tally, alphas: Array) -> Array:
    """The held-out squared error of the tree pruned at each alpha.

    For classes it is that of the probabilities, the Brier score, which is steadier than a count of mistakes.
    """
    plan = outline(tree)
    if isinstance(held_out, ClassTally):
        weights = _add_upward(tree, held_out.weights * (tree.class_weight or 1))
        shares = probabilities(tree)
        loss = (weights * (1 - 2 * shares + (shares**2).sum(1, keepdims=True))).sum(1)
    else:
        assert isinstance(held_out, ValueTally)
        means = np.array(answers(tree))
        offsets, means = held_out.mean - means[0], means - means[0]
        moments = held_out.weight * np.array([np.ones_like(offsets), offsets, offsets**2])
        moments[2] += held_out.squared_error
        weight, first, second = _add_upward(tree, moments.T).T
        loss = np.maximum(second - 2 * means * first + weight * means**2, 0)
    saved = loss - np.bincount(np.array(plan.parents[1:], dtype=np.intp), loss[1:], len(loss))
    saved[list(plan.leaves)] = 0
    return np.asarray(np.maximum(loss[0] - remaining(tree, saved, alphas), 0))


def _add_upward(tree: Tree, per_leaf: Array) -> Array:
    own = dict(zip(outline(tree).leaves, per_leaf))
    return np.array(fold_up(tree, lambda node, below: sum(below[1:], below[0]) if below else own[node]))
