"""The least change for an ensemble, by branch and bound on a linear program that HiGHS solves.

    minimise    the cost of the chosen moves
    such that   each part of the row makes one move,
                each tree's leaves have weights that add up to 1,
                a leaf has weight only if the chosen moves meet its conditions, and
                the leaves' weighted values put the label ahead of each rival.

A part's z[j] is 1 if its move is one of the first j + 1. The moves are in the order of their values, so a
threshold is a single z. The program lets z be a fraction, so its cost is a lower bound. The search takes the
case with the lowest bound, and divides it in two at a fractional z.

HiGHS could do the dividing, but takes several times as long, and cannot ask `predict`. That matters, as the
two round differently. So the program lets near misses through, and `predict` judges each solution.
"""

import heapq
import itertools
import time
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from attrs import frozen

from treerules.analysis.counterfactual.moves import Question
from treerules.arrays import Array
from treerules.errors import TreeRulesError
from treerules.model.ensemble import Ensemble, Model, terms
from treerules.model.outputs import RAW_SCORE
from treerules.scoring.predict import answers

_TOLERANCE = 1e-7
_GRID = 2.0**-8
"""Multiples of this, such as a forest's votes or a scorecard's points, add up without rounding."""
_WHOLE = 1e-6
"""A z this near to 0 or 1 counts as that."""
_LEAST_STAKE = 1e-3
"""Two categories cost the same, yet the choice between them must be made."""

_Case = tuple[tuple[int, int], ...]
"""The positions of some z, each with the value that it must have."""


@frozen(eq=False)
class _Lead:
    """The label is ahead of the `rival` class once the leaves' `gains` pass the `bar`."""

    rival: int
    gains: Array  # of each leaf that the row can reach, tree after tree
    bar: float
    rounding: float  # the most by which the model's own sum can be off
    is_exact: bool  # whether equal totals of gains always give the same winner


def is_linear(model: Model) -> bool:
    """Whether the label follows from comparing raw scores, with a cutoff or with each other."""
    return isinstance(model, Ensemble) and not model.has_folds and bool(model.cutoff or not model.after_link)


def solve(question: Question, best: Array | None, deadline: float) -> tuple[Array | None, bool]:
    """The cheapest choice of moves, and whether it is proved so. `best` is a choice that is known to work."""
    least = np.inf if best is None else question.cost(best)
    program = _Program(question, least)
    leads = {lead.rival: lead for lead in _leads(question)}
    for lead in leads.values():
        program.require(lead.gains, lead.bar - lead.rounding)
    numbers = itertools.count(0, -1)  # of cases with equal bounds, the newest comes first
    cases: list[tuple[float, int, _Case]] = [(0.0, next(numbers), ())]
    while cases and cases[0][0] < least - _TOLERANCE:
        case = heapq.heappop(cases)[2]
        bound, z = program.relaxed(case, deadline - time.monotonic())
        if np.isnan(bound):
            return best, False
        if bound >= least - _TOLERANCE:
            continue
        guesses = program.rounded(z)
        for guess in guesses[question.works(guesses)]:
            best, least = (guess, question.cost(guess)) if question.cost(guess) < least else (best, least)
        if (variable := program.fractional(z)) is not None:
            for value in (0, 1):
                heapq.heappush(cases, (bound, next(numbers), (*case, (variable, value))))
        elif rival := leads.get(question.model.classes.index(question.predict(guesses[:1])[0])):
            _rule_out(program, question.reached(guesses[0]), rival)
            heapq.heappush(cases, (bound, next(numbers), case))
    return best, True


def _rule_out(program: "_Program", is_reached: Array, lead: _Lead) -> None:
    """Forbids these leaves together, as the rival wins with them. With exact sums, all such ties go."""
    if lead.is_exact:
        program.require(lead.gains, lead.gains[is_reached].sum() + _GRID / 2)
    program.require(-1.0 * is_reached, 1 - is_reached.sum())


def _leads(question: Question) -> Iterator[_Lead]:
    """raw score = the row's own + (sum - the row's own sum) * slope, whatever else is added to it."""
    model = question.model
    assert isinstance(model, Ensemble)
    blocks = [np.zeros((len(leaves), model.n_scores)) for leaves in question.leaves]
    for block, term, leaves in zip(blocks, terms(model), question.leaves):
        block[:, term.scores] = term.values[[leaf.position for leaf in leaves]]
    values, slope = np.vstack(blocks), model.scale / model.divisor
    own_sums = values[question.reached(question.staying)].sum(0)
    own_scores = answers(model, question.table(question.staying[None]), RAW_SCORE).ravel()
    size = np.abs(model.start).sum() + sum(np.abs(block).sum(1).max() for block in blocks)
    size += abs(own_scores[0] - model.bias[0] - own_sums[0]) if model.offset else 0
    is_exact = (
        not (np.vstack([values, model.start]) % _GRID).any()
        and size < 2**16
        and model.offset is None
        and (model.cutoff is not None or len(set(model.bias)) == 1)
    )
    # Each addition rounds by half an epsilon of the sum at most, for the row as it is and as it will be.
    rounding = 0 if is_exact else len(blocks) * size * float(np.finfo(model.precision).eps)
    wanted, one_hot = model.classes.index(question.label), np.eye(model.n_scores)
    for rival in set(range(len(model.classes))) - {wanted}:
        if model.cutoff:
            sign = 1 if model.cutoff.label == question.label else -1
            weights, at = sign * one_hot[model.cutoff_score], sign * model.cutoff.at
        else:
            weights, at = one_hot[wanted] - one_hot[rival], 0.0
        lacking = (at - float(weights @ own_scores)) / (abs(slope) or 1)
        weights = weights * np.sign(slope)
        bar = min(float(weights @ own_sums) + lacking, 2 * size + 1)  # a higher one is no more out of reach
        yield _Lead(rival, values @ weights, bar, rounding + _TOLERANCE * size, is_exact)


class _Program:
    """Its variables are the leaves' weights, and then each part's z."""

    def __init__(self, question: Question, most_cost: float) -> None:
        self._highspy = _import_highspy()
        self._highs = self._highspy.Highs()
        self._highs.setOptionValue("output_flag", False)
        self._highs.setOptionValue("presolve", "off")  # each case starts from the last one's solution
        # Moves that cost more than a known solution are left out, and leaves that do get no weight.
        self._kept = [np.flatnonzero(part.costs <= most_cost) for part in question.parts]
        costs = [question.cost(question.nearest(leaf)) for leaves in question.leaves for leaf in leaves]
        self._n_leaves = len(costs)
        self._highs.addVars(len(costs), np.zeros(len(costs)), 1.0 * (np.array(costs) <= most_cost))
        self._costs = [part.costs[kept] for part, kept in zip(question.parts, self._kept)]
        self._z = list(map(self._add_part, self._costs))
        first = 0
        for leaves in question.leaves:
            self._add_tree([leaf.allowed for leaf in leaves], np.arange(first, first := first + len(leaves)))

    def _add_part(self, costs: Array) -> Array:
        """Adds the z of moves with these costs, and gives their positions. The last z is always 1."""
        z = self._highs.getNumCol() + np.arange(len(costs))
        self._highs.addVars(len(z), 1.0 * (z == z[-1]), np.ones(len(z)))
        self._highs.changeColsCost(len(z), z, _on_z(costs))
        for pair in np.c_[z[:-1], z[1:]]:
            self._add_row(pair, np.array([-1.0, 1.0]), 0)
        return np.asarray(z)

    def _add_tree(self, allowed: Sequence[Sequence[Array]], weights: Array) -> None:
        """The leaves that need a move from some set have weight only if such a move is chosen."""
        self._add_row(weights, np.ones(len(weights)), 1, 1)
        for masks, kept, z in zip(zip(*allowed), self._kept, self._z):
            needs = np.array(masks)[:, kept]
            sets = np.array(list({mask.tobytes(): mask for mask in needs if not mask.all()}.values()))
            sets = sets.reshape(-1, len(kept)).astype(np.float32)
            for moves, is_inside in zip(sets, (1 - sets) @ needs.T == 0):
                self._add_row(np.r_[weights, z], np.r_[-1.0 * is_inside, _on_z(moves)], 0)

    def _add_row(self, variables: Array, factors: Array, least: float, most: float = np.inf) -> None:
        used = np.flatnonzero(factors)
        self._highs.addRow(least, most, len(used), variables[used], factors[used])

    def require(self, gains: Array, least: float) -> None:
        """The leaves' weighted `gains` must add up to at least so much."""
        unit = np.abs(gains).max() or 1.0  # the solver's tolerances suit numbers near 1
        self._add_row(np.arange(self._n_leaves), gains / unit, least / unit)

    def relaxed(self, case: _Case, seconds: float) -> tuple[float, Array]:
        """The least cost in the case, and the variables. The cost is inf if there is none, NaN if unknown."""
        if seconds <= 0:
            return np.nan, np.zeros(0)
        highs, statuses = self._highs, self._highspy.HighsModelStatus
        for variable, value in case:
            highs.changeColBounds(variable, value, value)
        highs.setOptionValue("time_limit", highs.getRunTime() + seconds)
        highs.run()
        bounds = {statuses.kOptimal: highs.getObjectiveValue(), statuses.kInfeasible: np.inf}
        found = bounds.get(highs.getModelStatus(), np.nan), np.array(highs.getSolution().col_value)
        for variable, _ in case:
            highs.changeColBounds(variable, 0, 1)
        return found

    def rounded(self, values: Array) -> Array:
        """Two choices near a solution: each part's heaviest move, and its dearest one that has any weight."""
        weights = [np.diff(values[z], prepend=0) for z in self._z]
        heaviest = [kept[own.argmax()] for kept, own in zip(self._kept, weights)]
        dearest = [
            kept[np.where(own > _WHOLE, costs, -1).argmax()]
            for kept, own, costs in zip(self._kept, weights, self._costs)
        ]
        return np.array([heaviest, dearest])

    def fractional(self, values: Array) -> int | None:
        """A z to divide at, or None if all are whole. It is in the middle of the most undecided part.

        A z is undecided by its distance from 0 or 1, times the difference in cost between its two sides.
        """
        doubts = []
        for z, costs in zip(self._z, self._costs):
            distances = np.minimum(values[z], 1 - values[z])
            stakes = np.abs(_on_z(costs)) + _LEAST_STAKE
            doubts.append(np.where(distances > _WHOLE, distances * stakes, 0).cumsum())
        z, running = max(zip(self._z, doubts), key=lambda pair: pair[1][-1])
        return int(z[running.searchsorted(running[-1] / 2)]) if running[-1] else None


def _on_z(of_moves: Array) -> Array:
    """The factors of z that give the chosen move's amount: move j is chosen where z[j] - z[j - 1] is 1."""
    return -np.diff(of_moves.astype(np.float64), append=0)


def _import_highspy() -> Any:
    try:
        import highspy
    except ImportError as error:
        raise TreeRulesError(
            "There are too many possible changes to try each one, so this needs a solver: "
            "pip install 'treerules[highs]'. Or let fewer columns change."
        ) from error
    return highspy
