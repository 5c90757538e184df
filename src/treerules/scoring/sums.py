"""An ensemble's raw scores: its trees' leaves, added in order and in its precision."""

import numpy as np

from treerules.arrays import Array
from treerules.data.tables import Table
from treerules.model.ensemble import Ensemble, terms
from treerules.model.tree import tested_features
from treerules.scoring.router import descend, prepare


def raw_scores(model: Ensemble, table: Table) -> Array:
    """Rows by scores."""
    rows = prepare(tested_features(model), table)
    sums = np.tile(np.array(model.start, model.precision), (rows.count, 1))
    for term in terms(model):
        first = term.scores[0]
        values = term.values.astype(model.precision)
        sums[:, first : first + len(term.scores)] += values.take(descend(term.tree, rows), axis=0)
    raw = sums.astype(np.float64) / model.divisor * model.scale
    return np.asarray(np.where(model.bias, raw + model.bias, raw))  # adding 0 would lose the sign of -0.0
