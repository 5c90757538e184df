"""More rows for a small table of classes, on which the best of many rules is often best by chance.

A forest averages much of that chance away. It labels made-up rows, which join the real ones in the search.
"""

import numpy as np

from treerules.arrays import Array
from treerules.learn.cart import Cart
from treerules.learn.forest import Forest
from treerules.learn.in_memory import InMemory
from treerules.learn.synthetic import recipes
from treerules.scoring.router import Rows, prepare, route
from treerules.scoring.sums import raw_scores

SMALL_TABLE = range(100, 2_000)
"""In rows. With fewer, a forest knows too little; with more, the real rows are enough."""
_ALL_ROWS = 4_000
_MADE_WEIGHT = 2  # of all made-up rows, against that of all real ones
_TEACHER = Forest(n_trees=60, max_leaf_nodes=250, min_samples_leaf=3)
_NEIGHBOURHOODS = Cart(max_leaf_nodes=24, min_samples_leaf=10)


def with_made_rows(real: InMemory) -> tuple[Array, Array, Array]:
    """For the real rows and then the made-up ones: the last class's probability, weights, and donors."""
    dataset, n_rows = real.dataset, len(real.dataset.outcomes)
    neighbourhoods = route(real.grow(_NEIGHBOURHOODS.plan(real.summary)).tree, dataset.table)
    made = recipes(neighbourhoods, len(dataset.features), _ALL_ROWS - n_rows, np.random.default_rng(0))
    columns = prepare(dataset.features, dataset.table).columns
    rows = Rows(_ALL_ROWS, {name: columns[name][own] for name, own in zip(columns, made.donors)})
    shares = raw_scores(_TEACHER._grown(real), rows)[:, -1]
    weights = np.ones(_ALL_ROWS) if dataset.weights is None else dataset.weights[made.base]
    weights[n_rows:] *= _MADE_WEIGHT * n_rows / (_ALL_ROWS - n_rows)
    return np.append(dataset.outcomes, shares[n_rows:]), weights, made.donors
