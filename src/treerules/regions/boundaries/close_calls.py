"""Rows on which an ensemble only just decides its label, so that a moved cutoff shows."""

from collections.abc import Iterator

import numpy as np

from treerules.arrays import Array
from treerules.data.tables import prediction_table
from treerules.model.ensemble import Ensemble
from treerules.model.schema import Feature
from treerules.regions.boundaries.columns import Columns
from treerules.regions.examples import anything
from treerules.regions.rows import Row
from treerules.scoring.router import Rows, prepare
from treerules.scoring.sums import raw_scores

_ROUNDS, _TRIED, _KEPT = 6, 2000, 25


def close_calls(model: Ensemble, columns: Columns) -> Iterator[Row]:
    """Keeps the nearest rows on each side of the cutoff, changes one value of each, and tries again."""
    pools = {
        feature: list(columns.pools.get(name) or columns.held(anything(feature)))
        for name, feature in columns.features.items()
    }
    if model.cutoff is None or not pools or not all(pools.values()):
        return
    random, sizes = np.random.default_rng(0), np.array([len(pool) for pool in pools.values()])

    def prepared(feature: Feature) -> Array:
        return prepare([feature], prediction_table({feature.name: pools[feature]}, [feature])).columns[
            feature.name
        ]

    values = {feature.name: prepared(feature) for feature in pools}
    picks = nearest = random.integers(sizes, size=(_TRIED, len(sizes)))  # positions in the pools
    for _ in range(_ROUNDS):
        rows = Rows(len(picks), {name: own[picked] for (name, own), picked in zip(values.items(), picks.T)})
        scores, firsts = np.unique(raw_scores(model, rows)[:, model.cutoff_score], return_index=True)
        border = int(np.count_nonzero(~model.cutoff.passes(scores)))
        nearest = picks[firsts[max(0, border - _KEPT) : border + _KEPT]]
        changed, moved = (
            nearest[random.integers(len(nearest), size=_TRIED)],
            random.integers(len(sizes), size=_TRIED),
        )
        changed[np.arange(_TRIED), moved] = random.integers(sizes[moved])
        picks = np.vstack([nearest, changed])
    for row in nearest.tolist():
        yield {feature.name: pool[at] for (feature, pool), at in zip(pools.items(), row)}
