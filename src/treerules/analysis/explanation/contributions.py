"""Each feature's part in an ensemble's raw score: its Shapley value, as in TreeSHAP (Lundberg et al. 2020).

Where a feature is unknown, a row spreads over the branches as the training weight did. For one leaf, let z_j
be the share of weight that passes the tests of feature j on its path, and o_j be 1 if the row passes them and
else 0. Then the leaf gives feature i

    value * (o_i - z_i) * integral from 0 to 1 of prod over j != i of (z_j + t (o_j - z_j)) dt

and adds value * prod z_j to the base. The integrand is a polynomial, so Gauss's quadrature is exact.
"""

import functools
from typing import Any

import numpy as np
from attrs import field, frozen

from treerules.arrays import Array
from treerules.model.ensemble import Ensemble, terms
from treerules.model.impurity import impurities
from treerules.model.outputs import PREDICTION, RAW_SCORE
from treerules.model.rates import class_position
from treerules.model.scalars import Label
from treerules.model.tree import Tree, outline, tested_features
from treerules.regions.boxes import branches
from treerules.scoring.predict import answers
from treerules.scoring.rows import Row
from treerules.words.markup import html_table
from treerules.words.numbers import show_answer, show_rounded, show_text, show_value

_MOST_PRINTED = 12


@frozen(repr=False)
class Contributions:
    """`base`, the mean raw score, and the `contributions` of the features add up to the row's `raw_score`.

    The largest in size comes first. The score is that of the class `label`, and `values` are the row's.
    """

    prediction: Label
    label: Label | None
    raw_score: float
    base: float
    contributions: dict[str, float] = field(hash=False)
    values: Row = field(hash=False)

    def _heading(self) -> str:
        answer = show_answer(self.prediction, is_class=self.label is not None)
        whose = "" if self.label is None else f" for {show_value(self.label)}"
        return f"{answer}, by a raw score of {show_rounded(self.raw_score)}{whose}"

    def _lines(self) -> list[tuple[str, str]]:
        parts = [
            (part, f"{show_text(name)} is {show_value(self.values[name])}")
            for name, part in self.contributions.items()
        ]
        if len(rest := parts[_MOST_PRINTED:]) > 1:
            parts[_MOST_PRINTED:] = [(sum(part for part, _ in rest), f"{len(rest)} other features")]
        signed = (("+" * (part >= 0) + show_rounded(part), cause) for part, cause in parts)
        return [(show_rounded(self.base), "on average"), *signed]

    def __str__(self) -> str:
        width = max(len(amount) for amount, _ in self._lines())
        return "\n".join(
            [self._heading(), *(f"  {amount:>{width}}  {cause}" for amount, cause in self._lines())]
        )

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return html_table(self._heading(), ("contribution", "cause"), self._lines(), len(self._lines()))


def explain_ensemble(model: Ensemble, values: Row, label: Label | None) -> Contributions:
    """Of several scores, the default is the predicted class's. One score for two classes is the second's."""
    [prediction] = answers(model, [values], PREDICTION).tolist()
    if label is None and model.classes:
        label = prediction if model.n_scores > 1 else model.classes[-1]
    column = 0 if label is None else class_position(model, label)
    score, sign = (column, 1) if model.n_scores > 1 or label is None else (0, 1 if column else -1)
    base, parts = model.start[score], dict.fromkeys(values, 0.0)
    for term in terms(model):
        if score in term.scores:
            mean, own = shapley_values(term.tree, term.values[:, term.scores.index(score)], values)
            base += mean
            parts |= {name: parts[name] + part for name, part in own.items()}
    factor = sign * model.scale / model.divisor
    return Contributions(
        prediction,
        label,
        sign * float(answers(model, [values], RAW_SCORE).ravel()[score]),
        base * factor + sign * model.bias[score],
        {name: parts[name] * factor + 0.0 for name in sorted(parts, key=lambda name: -abs(parts[name]))},
        values,
    )


def shapley_values(tree: Tree, leaf_values: Array, row: Row) -> tuple[float, dict[str, float]]:
    """The mean of a number that each leaf holds, and each tested feature's part in the row's own."""
    names = [feature.name for feature in tested_features(tree)]
    shares, passes = _paths(tree, names, row)
    parts = np.zeros(len(names))
    for point, weight in zip(*_quadrature(min(len(names), tree.depth) // 2 + 1)):
        factors = shares + point * (passes - shares)  # 0 only where passes - shares is
        others = factors.prod(1, keepdims=True) / np.where(factors > 0, factors, 1)
        parts += weight * (leaf_values @ ((passes - shares) * others))
    return float(leaf_values @ shares.prod(1)), dict(zip(names, parts.tolist()))


def _paths(tree: Tree, names: list[str], row: Row) -> Array:
    """z and o, each as leaves by features. Branches without any weight share alike."""
    shape, weights = outline(tree), impurities(tree)[0].tolist()
    columns = {name: column for column, name in enumerate(names)}
    found = np.ones((len(shape.nodes), 2, len(names)))
    for position, fork in enumerate(branches(tree)):
        total = sum(weights[child] for _, child in fork)
        for condition, child in fork:
            found[child], column = found[position], columns[condition.feature]
            found[child, 0, column] *= weights[child] / total if total else 1 / len(fork)
            found[child, 1, column] *= condition.holds(row[condition.feature])
    return found[list(shape.leaves)].swapaxes(0, 1)


@functools.cache
def _quadrature(count: int) -> tuple[Any, Any]:
    """Points in (0, 1) and their weights, exact up to degree 2 count - 1."""
    points, weights = np.polynomial.legendre.leggauss(count)
    return (points + 1) / 2, weights / 2
