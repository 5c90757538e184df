"""Chooses how hard to prune, from rows that the trees did not see."""

from collections.abc import Iterable

import numpy as np
from attrs import frozen

from treerules.arrays import Array
from treerules.learn.pruning.cost_complexity import effective_alphas, path_alphas, remaining
from treerules.model.criteria import CRITERIA
from treerules.model.impurity import TOLERANCE, heaviest, node_answers, probabilities
from treerules.model.traversal import fold_up
from treerules.model.tree import Tree, outline
from treerules.scoring.tally import ClassTally, Tally, ValueTally


@frozen
class Tuning:
    standard_errors: float = 0.25  # a smaller tree wins if its loss is within so many of the best
    mistakes: float = 0.0  # what a wrong class costs, on top of the Brier score


def best_alpha(tree: Tree, trials: Iterable[tuple[Tree, Tally]], given: Tree | None, tuning: Tuning) -> float:
    """The alpha for `tree`, given other trees and the tallies of the rows held out from each."""
    alphas = path_alphas(effective_alphas(tree, given))
    # Each alpha holds for a range, whose geometric middle stands for it in the other trees.
    typical = np.append(np.sqrt(alphas[:-1]) * np.sqrt(alphas[1:]), 1e300)
    losses = np.array(
        [_losses(trial, held_out, typical, given, tuning.mistakes) for trial, held_out in trials]
    )
    total = losses.sum(0)
    best = int((total <= total.min() * (1 + TOLERANCE)).nonzero()[0][-1])
    margin = tuning.standard_errors * losses[:, best].std() * np.sqrt(len(losses))
    return float(alphas[(total <= total[best] * (1 + TOLERANCE) + margin).nonzero()[0][-1]])


def _losses(tree: Tree, held_out: Tally, alphas: Array, given: Tree | None, mistakes: float) -> Array:
    """The held-out deviance of the tree pruned at each alpha.

    For classes it is the Brier score, the probabilities' squared error, which is steadier than accuracy.
    """
    shape = outline(tree)
    if isinstance(held_out, ClassTally):
        weights = _add_upward(tree, held_out.weights * (tree.class_weight or 1))
        shares = probabilities(tree)
        loss = (weights * (1 - 2 * shares + (shares**2).sum(1, keepdims=True))).sum(1)
        loss += mistakes * (weights.sum(1) - weights[np.arange(len(weights)), heaviest(shares)])
    else:
        assert isinstance(held_out, ValueTally)
        loss = _deviances(tree, held_out)
    saved = loss - np.bincount(np.array(shape.parents[1:], dtype=np.intp), loss[1:], len(loss))
    saved[list(shape.leaves)] = 0
    return np.asarray(np.maximum(loss[0] - remaining(effective_alphas(tree, given), saved, alphas), 0))


def _deviances(tree: Tree, held_out: ValueTally) -> Array:
    """Of each node's held-out rows from its answer a.

    For rows of weight W and mean m, and any c, it is sum_i d(y_i, c) - W d(m, c) + W d(m, a).
    """
    criterion, values = CRITERIA[tree.criterion], np.array(node_answers(tree))
    assert criterion.deviance
    if criterion.counts_events:  # a given test can leave a rate of 0
        values = np.maximum(values, values[0] * TOLERANCE or 1.0)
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
