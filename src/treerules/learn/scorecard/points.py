"""The best points for given rules: a generalised linear model with a ridge, by Newton's method.

With X for which rules hold on which rows, and raw = bias + X points, it minimises

    2 sum(weight * (cumulant(raw) - outcome * raw)) + noise * ridge * sum(points²)

The first term is the deviance, up to a constant. The noise is what a useless rule gains on average.
"""

import functools
import math
from collections.abc import Callable, Sequence

import numpy as np
from attrs import frozen

from treerules.arrays import Array

_MOST_STEPS = 100
_CLOSE_ENOUGH = 1e-5


@frozen
class Loss:
    link: str
    cumulant: Callable[[Array], Array]
    mean: Callable[[Array], Array]  # its derivative
    variance: Callable[[Array], Array]  # its second derivative, from the mean
    ridge: float
    least_noise: float  # as a share of the noise without any rule
    longest_step: float = 1.5  # a raw score may move this far at once, and the loss is sure to fall


LOGISTIC = Loss(
    "sigmoid",
    cumulant=lambda raw: np.logaddexp(0, raw),
    mean=lambda raw: (1 + np.tanh(raw / 2)) / 2,
    variance=lambda mean: mean * (1 - mean),
    ridge=3.5,
    least_noise=1.0,
)
POISSON = Loss("exp", cumulant=np.exp, mean=np.exp, variance=lambda mean: mean, ridge=1.0, least_noise=1e-4)
SQUARED = Loss(
    "identity",
    cumulant=lambda raw: raw**2 / 2,
    mean=lambda raw: raw,
    variance=np.ones_like,
    ridge=60.0,  # for outcomes with a variance of 1
    least_noise=1e-6,
    longest_step=math.inf,
)


@frozen(eq=False)
class Outcomes:
    """What the points are fitted to."""

    loss: Loss
    values: Array
    weights: Array


@frozen(eq=False)
class Fit:
    """Rows on which the same rules hold form a cell. There are few cells, so a fit works on their sums."""

    outcomes: Outcomes
    noise: float
    cell_of_row: Array
    design: Array  # cells by terms: 1 for the bias, and then whether each rule holds
    terms: Array  # the bias, and then each rule's points
    cost: float  # the formula above

    @property
    def points(self) -> Array:
        return self.terms[1:]

    @property
    def ridge(self) -> float:
        return self.noise * self.outcomes.loss.ridge

    @functools.cached_property
    def curvatures(self) -> Array:
        """Each row's second derivative of the loss."""
        loss = self.outcomes.loss
        variances = loss.variance(loss.mean(self.design @ self.terms))
        return np.asarray(self.outcomes.weights * variances[self.cell_of_row])

    @functools.cached_property
    def residuals(self) -> Array:
        """How much each row wants a higher score, apart from what the present rules could give it.

        The ridge holds those back, and a copy of one of them must not gain by making up for that.
        """
        means = self.outcomes.loss.mean(self.design @ self.terms)
        whole = self.outcomes.weights * (self.outcomes.values - means[self.cell_of_row])
        held_back = self.design @ (self._inverse @ self._by_term(whole))
        return np.asarray(whole - self.curvatures * held_back[self.cell_of_row])

    @property
    def measured_noise(self) -> float:
        """1 for classes and counts of events, and the variance left in regression; widened by weights."""
        return float(np.square(self.residuals).sum() / self.curvatures.sum())

    def gain(self, holds: Array) -> float:
        """About how far the cost falls with a rule on these rows. It is negative if its points would be.

        That is G |G| / (H - c' inverse(X' H X) c + ridge). G and H sum the rows' residuals and curvatures,
        and c sums the curvatures that they share with each term, which is then free to change.
        """
        rows = holds.nonzero()[0]
        pull, shared = self.residuals[rows].sum(), self._by_term(self.curvatures, rows)
        own = max(shared[0] - shared @ self._inverse @ shared, 0)
        return float(pull * abs(pull) / (own + self.ridge))

    def _by_term(self, values: Array, rows: Array | slice = slice(None)) -> Array:
        return np.asarray(np.bincount(self.cell_of_row[rows], values[rows], len(self.design)) @ self.design)

    @functools.cached_property
    def _inverse(self) -> Array:
        hessian = self.design.T * np.bincount(self.cell_of_row, self.curvatures) @ self.design
        return np.asarray(np.linalg.inv(hessian + 1e-6 * self.ridge * np.eye(len(hessian))))


def fit_points(outcomes: Outcomes, holds: Sequence[Array], noise: float) -> Fit:
    """`holds` has a row mask for each rule."""
    cell_of_row, design = _cells(holds, len(outcomes.values))
    ridges = np.append(0, np.full(len(holds), noise * outcomes.loss.ridge))
    terms, deviance = _newton(outcomes, cell_of_row, design, ridges, np.zeros(len(design)))
    return Fit(outcomes, noise, cell_of_row, design, terms, deviance + float(ridges @ terms**2))


def best_bias(fit: Fit, points: Array) -> float:
    """For the same rules with other points, such as rounded ones."""
    ones, totals = fit.design[:, :1], fit.design[:, 1:] @ points
    return float(_newton(fit.outcomes, fit.cell_of_row, ones, np.zeros(1), totals)[0][0])


def _cells(holds: Sequence[Array], n_rows: int) -> tuple[Array, Array]:
    """Each row's cell, and the design."""
    cell_of_row, example = np.zeros(n_rows, np.intp), np.zeros(1, np.intp)
    for mask in holds:
        halves = 2 * cell_of_row + mask
        example = np.full(2 * len(example), -1)
        example[halves] = np.arange(n_rows)
        cell_of_row, example = ((example >= 0).cumsum() - 1)[halves], example[example >= 0]
    return cell_of_row, np.column_stack([np.ones(len(example)), *(mask[example] for mask in holds)])


def _newton(
    outcomes: Outcomes, cell_of_row: Array, design: Array, ridges: Array, offsets: Array
) -> tuple[Array, float]:
    """The best terms, and their deviance."""
    loss, terms, raw = outcomes.loss, np.zeros(len(ridges)), offsets
    weights, sums = (np.bincount(cell_of_row, outcomes.weights * each) for each in (1, outcomes.values))
    for _ in range(_MOST_STEPS):
        means = loss.mean(raw)
        hessian = design.T * (weights * loss.variance(means)) @ design + np.diag(ridges + 1e-12)
        step = np.linalg.solve(hessian, (sums - weights * means) @ design - ridges * terms)
        length = np.abs(design @ step).max()
        terms = terms + step / max(1, length / loss.longest_step)
        raw = offsets + design @ terms
        if length < _CLOSE_ENOUGH:
            break
    return terms, 2 * float((weights * loss.cumulant(raw) - sums * raw).sum())
