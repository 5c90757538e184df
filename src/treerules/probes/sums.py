"""Rows that show a small change to one leaf of an ensemble.

A leaf is often far smaller than the sum, so on most rows rounding swallows a change in its last digits. But
addition is monotone: a row whose raw score shows one change also shows every larger one in that direction.
So, of many rows in the leaf, two are enough: those that show the least rise and the least fall.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from treerules.arrays import Array
from treerules.model.ensemble import Ensemble, Term, terms
from treerules.model.program import lower
from treerules.model.schema import Feature
from treerules.model.tree import outline
from treerules.probes.drawn import number_literals
from treerules.probes.values import ProbeColumns, as_read
from treerules.regions.boxes import Box, branches, reach
from treerules.regions.examples import anything
from treerules.scoring.router import Rows, descend, prepare
from treerules.scoring.rows import Row, prediction_table
from treerules.scoring.sums import raw_scores

_DESCENTS = 2_000_000  # of one row through one tree, shared among the leaves that are searched
_FEWEST_ROWS = 500
_ROUNDS, _TRIED, _KEPT = 6, 2000, 25


def sensitive_rows(model: Ensemble, code: str, columns: ProbeColumns) -> Iterator[Row]:
    """For the leaves whose values do not stand in the code."""
    written = np.abs(list(number_literals(code)))
    with np.errstate(over="ignore"):
        written = written.astype(model.precision)
    suspects = []
    for index, term in enumerate(terms(model)):
        absent = ~np.isin(np.abs(term.values), written)
        if absent.any():
            boxes, leaves = dict(reach(branches(term.tree), {})), outline(term.tree).leaves
            found = ((boxes.get(leaves[leaf]), term.scores[at]) for leaf, at in np.argwhere(absent))
            suspects += [(index, box, score) for box, score in found if box is not None]
    suspects = suspects[: _DESCENTS // (_FEWEST_ROWS * len(model.trees))]
    for index, box, score in suspects:
        count = _DESCENTS // (len(suspects) * max(len(model.trees), 20))
        yield from _most_sensitive(model, terms(model)[index], score, _pools(box, columns), count)


def _pools(box: Box, columns: ProbeColumns) -> dict[Feature, list[Any]]:
    """For each feature, values that lie in the box."""
    pools = {}
    for name, feature in columns.features.items():
        condition = box.get(name) or anything(feature)
        inside = (value for value in columns.pools.get(name, ()) if condition.holds(as_read(value, feature)))
        pools[feature] = [*inside, *columns.held(condition)]
    return pools


def _most_sensitive(
    model: Ensemble, changed: Term, score: int, pools: dict[Feature, list[Any]], count: int
) -> Iterator[Row]:
    if not all(pools.values()):
        return
    generator = np.random.default_rng(0)
    picks = {feature: generator.integers(len(pool), size=count) for feature, pool in pools.items()}

    def column(feature: Feature) -> Array:
        table = prediction_table({feature.name: pools[feature]}, [feature])
        return np.asarray(prepare([feature], table).columns[feature.name][picks[feature]])

    rows = Rows(count, {feature.name: column(feature) for feature in pools})
    adding = [term for term in terms(model) if score in term.scores]
    parts = np.array([term.values[descend(term.tree, rows), term.scores.index(score)] for term in adding])
    at = adding.index(changed)

    def raw(value: float, chosen: Array) -> Array:
        total = np.full(len(chosen), model.start[score], model.precision)
        for number, part in enumerate(parts[:, chosen].astype(model.precision)):
            total += total.dtype.type(value) if number == at else part
        sums = np.tile(total.astype(np.float64)[:, None], len(model.start))
        return np.asarray(
            lower(model).evaluate("raw_score", sums).reshape(len(sums), -1)[:, score % model.n_scores]
        )

    for direction in (1.0, -1.0):
        row = _last_to_show(raw, parts[at, 0], direction, count)
        yield {feature.name: pool[picks[feature][row]] for feature, pool in pools.items()}


def _last_to_show(raw: Callable[[float, Array], Array], value: float, direction: float, count: int) -> int:
    """Bisects the change, and keeps only the rows that still show it."""
    rows = np.arange(count)
    before = raw(value, rows)
    hidden, shown = value, value + direction * 1e-6 * max(float(np.abs(before).max()), abs(value))
    while len(rows) > 1 and (middle := hidden / 2 + shown / 2) not in (hidden, shown):
        differs = raw(middle, rows) != before[rows]
        hidden, shown, rows = (hidden, middle, rows[differs]) if differs.any() else (middle, shown, rows)
    return int(rows[0])


def close_calls(model: Ensemble, columns: ProbeColumns) -> Iterator[Row]:
    """Keeps the nearest rows on each side of the cutoff, changes one value of each, and tries again."""
    pools = {
        feature: list(columns.pools.get(name) or columns.held(anything(feature)))
        for name, feature in columns.features.items()
    }
    if model.cutoff is None or model.has_folds or not pools or not all(pools.values()):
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
