"""Finds the cheapest choice of moves that gives the label. A choice has a move for each part of the row."""

import math
import time
from collections.abc import Sequence

import numpy as np

from treerules.analysis.counterfactual.moves import Question
from treerules.analysis.counterfactual.solver import is_linear, solve
from treerules.arrays import Array
from treerules.model.outputs import PREDICTION, PROBABILITY
from treerules.model.tree import Tree
from treerules.scoring.predict import answers

MOST_TRIED = 20_000
"""So many of the cheapest choices are simply predicted, which settles most questions without a solver."""


def least_change(question: Question, time_limit: float) -> tuple[Array | None, bool]:
    """The best choice found, if any; and whether it is proved that none is cheaper, or that there is none."""
    if question.works(question.staying[None])[0]:
        return question.staying, True
    if isinstance(question.model, Tree):
        return _nearest_leaf(question, question.model), True
    deadline = time.monotonic() + time_limit
    everything = [np.argsort(part.costs, kind="stable") for part in question.parts]
    best = _first_that_works(question, everything, MOST_TRIED)
    if best is not None or math.prod(map(len, everything)) <= MOST_TRIED:
        return _without_needless_moves(question, best), True
    best, is_proved = _climbed(question), False
    if is_linear(question.model):
        best, is_proved = solve(question, best, deadline)
    return _without_needless_moves(question, best), is_proved


def _nearest_leaf(question: Question, tree: Tree) -> Array | None:
    labels = PREDICTION.of_leaves(tree).tolist()
    leaves = (leaf for leaf in question.leaves[0] if labels[leaf.position] == question.label)
    return min(map(question.nearest, leaves), key=question.cost, default=None)


def _first_that_works(question: Question, moves: Sequence[Array], most: int) -> Array | None:
    """Of the `most` cheapest choices among these moves, which are sorted by cost in each part."""
    choices, costs = np.zeros((1, 0), np.intp), np.zeros(1)
    for part, own in zip(question.parts, moves):
        # The i-th cheapest choice with the j-th cheapest move has i * j - 1 pairs before it.
        counts = np.minimum(len(costs), most // np.arange(1, len(own) + 1))
        earlier, added = np.concatenate([np.arange(count) for count in counts]), own.repeat(counts)
        totals = costs[earlier] + part.costs[added]
        kept = np.argsort(totals, kind="stable")[:most]
        choices, costs = np.c_[choices[earlier[kept]], added[kept]], totals[kept]
    working = choices[question.works(choices)]
    return working[0] if len(working) else None


def _neighbours(question: Question, choice: Array) -> Array:
    """The choice itself, and then all that differ from it in one part."""
    found = [choice[None]]
    for position, part in enumerate(question.parts):
        found.append(np.tile(choice, (len(part.costs), 1)))
        found[-1][:, position] = np.arange(len(part.costs))
    return np.vstack(found)


def _climbed(question: Question) -> Array | None:
    """A quick guess, one part at a time: raise the label's probability until it wins, then lower the cost."""
    column, choice = question.model.classes.index(question.label), question.staying
    while True:
        near = _neighbours(question, choice)
        works = question.works(near)
        if works.any():
            best = np.where(works, question.cost(near), np.inf).argmin()
        else:
            best = answers(question.model, question.table(near), PROBABILITY)[:, column].argmax()
        if best == 0:
            return choice if works[0] else None
        choice = near[best]


def _without_needless_moves(question: Question, choice: Array | None) -> Array | None:
    """A step across a threshold can be so small that a sum of costs does not notice it."""
    if choice is None:
        return None
    for position, stay in enumerate(question.staying):
        fewer = np.where(np.arange(len(choice)) == position, stay, choice)
        choice = fewer if choice[position] != stay and question.works(fewer[None])[0] else choice
    return choice
