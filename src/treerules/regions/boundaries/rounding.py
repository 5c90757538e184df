"""Rows that show a small change to one leaf of an ensemble.

A leaf is often far smaller than the sum, so on most rows rounding swallows a change in its last digits. But
addition is monotone: a row whose raw score shows one change also shows every larger one in that direction.
So, of many rows in the leaf, two are enough: those that show the least rise and the least fall.
"""

from collections.abc import Callable, Iterator

import numpy as np

from treerules.arrays import Array
from treerules.data.tables import prediction_table
from treerules.model.ensemble import Ensemble, Term, terms
from treerules.model.tree import outline
from treerules.regions.boundaries.columns import Columns
from treerules.regions.boundaries.scattered import numbers_in
from treerules.regions.boundaries.values import as_read
from treerules.regions.boxes import Box, branches, reach
from treerules.regions.examples import anything
from treerules.regions.rows import Row
from treerules.scoring.router import descend, prepare

_DESCENTS = 2_000_000  # of one row through one tree, shared among the leaves that are searched
_FEWEST_ROWS = 500


def sensitive_rows(model: Ensemble, code: str, columns: Columns) -> Iterator[Row]:
    """For the leaves whose values do not stand in the code."""
    written = np.abs(list(numbers_in(code)))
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
        yield from _most_sensitive(model, terms(model)[index], score, _drawn(box, count, columns), columns)


def _drawn(box: Box, count: int, columns: Columns) -> dict[str, Array]:
    """Columns of random rows in the box."""
    generator, drawn = np.random.default_rng(0), {}
    for name, feature in columns.features.items():
        condition = box.get(name) or anything(feature)
        inside = (value for value in columns.pools.get(name, ()) if condition.holds(as_read(value, feature)))
        pool = np.array([*inside, *columns.held(condition)], dtype=object)
        drawn[name] = generator.choice(pool, count) if len(pool) else pool
    return drawn


def _most_sensitive(
    model: Ensemble, changed: Term, score: int, drawn: dict[str, Array], columns: Columns
) -> Iterator[Row]:
    if not drawn or not all(map(len, drawn.values())):
        return
    features = list(columns.nearest)
    table = {name: cells.tolist() for name, cells in drawn.items()}
    rows = prepare(features, prediction_table(table, features))
    adding = [term for term in terms(model) if score in term.scores]
    parts = np.array([term.values[descend(term.tree, rows), term.scores.index(score)] for term in adding])
    at = adding.index(changed)

    def raw(value: float, chosen: Array) -> Array:
        total = np.full(len(chosen), model.start[score], model.precision)
        for number, part in enumerate(parts[:, chosen].astype(model.precision)):
            total += total.dtype.type(value) if number == at else part
        return np.asarray(total.astype(float) / model.divisor * model.scale + model.bias[score])

    for direction in (1.0, -1.0):
        row = _last_to_show(raw, parts[at, 0], direction, parts.shape[1])
        yield {name: cells[row] for name, cells in table.items()}


def _last_to_show(raw: Callable[[float, Array], Array], value: float, direction: float, count: int) -> int:
    """Bisects the change, and keeps only the rows that still show it."""
    rows = np.arange(count)
    before = raw(value, rows)
    hidden, shown = value, value + direction * 1e-6 * max(float(np.abs(before).max()), abs(value))
    while len(rows) > 1 and (middle := hidden / 2 + shown / 2) not in (hidden, shown):
        differs = raw(middle, rows) != before[rows]
        hidden, shown, rows = (hidden, middle, rows[differs]) if differs.any() else (middle, shown, rows)
    return int(rows[0])
