"""More rows for a small table of classes, on which the best of many rules is often best by chance.

Two larger models average much of that chance away: a forest, which finds interactions, and boosted stumps,
which find many weak effects. Their mean labels made-up rows, which join the real ones in the search.
"""

import numpy as np

from treerules.arrays import Array
from treerules.learn.cart import Cart
from treerules.learn.forest import Forest
from treerules.learn.in_memory import InMemory
from treerules.learn.scorecard.bins import BinnedTable
from treerules.learn.scorecard.points import LOGISTIC
from treerules.learn.synthetic import recipes
from treerules.scoring.router import Rows, prepare, route
from treerules.scoring.sums import raw_scores

SMALL_TABLE = range(100, 2_000)
"""In rows. With fewer, a forest knows too little; with more, the real rows are enough."""
_ALL_ROWS = 4_000
_MADE_WEIGHT = 4  # of all made-up rows, against that of all real ones
_FOREST = Forest(n_trees=60, max_leaf_nodes=250, min_samples_leaf=3)
_NEIGHBOURHOODS = Cart(max_leaf_nodes=24, min_samples_leaf=10)
_STUMPS, _LEARNING_RATE, _STUMP_RIDGE = 150, 0.15, 10.0


def with_made_rows(real: InMemory, table: BinnedTable) -> tuple[Array, Array, Array]:
    """For the real rows and then the made-up ones: the last class's probability, weights, and donors."""
    dataset, n_rows = real.dataset, len(real.dataset.outcomes)
    neighbourhoods = route(real.grow(_NEIGHBOURHOODS.plan(real.summary)).tree, dataset.table)
    made = recipes(neighbourhoods, len(dataset.features), _ALL_ROWS - n_rows, np.random.default_rng(0))
    columns = prepare(dataset.features, dataset.table).columns
    rows = Rows(_ALL_ROWS, {name: columns[name][own] for name, own in zip(columns, made.donors)})
    weights = np.ones(_ALL_ROWS) if dataset.weights is None else dataset.weights[made.base]
    effects = _boosted_stumps(table, dataset.outcomes, weights[:n_rows] / weights[:n_rows].mean())
    by_stumps = LOGISTIC.mean(np.take_along_axis(effects, table.take(made.donors).bins, 1).sum(0))
    shares = (raw_scores(_FOREST._grown(real), rows)[:, -1] + by_stumps) / 2
    weights[n_rows:] *= _MADE_WEIGHT * n_rows / (_ALL_ROWS - n_rows)
    shares[:n_rows] = (shares[:n_rows] + dataset.outcomes) / 2  # a real row keeps half of its own label
    return shares, weights, made.donors


def _boosted_stumps(table: BinnedTable, outcomes: Array, weights: Array) -> Array:
    """What each bin of each feature adds to the log of the odds.

    A stump takes Newton's step G / (H + ridge) on each side of the cut with the largest sum of G² / (H +
    ridge).
    """
    rows, share = np.arange(len(outcomes)), np.average(outcomes, weights=weights)
    effects, raw = np.zeros(table.prices.shape), np.full(len(outcomes), np.log(share / (1 - share)))
    effects[0] = raw[0]
    for _ in range(_STUMPS):
        means = LOGISTIC.mean(raw)
        residuals, variances = weights * (outcomes - means), weights * LOGISTIC.variance(means)
        order, below = table.running_sums(rows, residuals, variances, _STUMP_RIDGE)
        pulls, curvatures = np.stack([below, below[..., -1:] - below], 1)
        steps = pulls / (curvatures + _STUMP_RIDGE)
        feature, place = divmod(int((pulls * steps).sum(0).argmax()), order.shape[1])
        added = _LEARNING_RATE * np.where(order[feature].argsort() <= place, *steps[:, feature, place])
        effects[feature] += added
        raw += added[table.bins[feature]]
    return effects
