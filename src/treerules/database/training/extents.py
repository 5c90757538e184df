"""The lowest and highest value in each bin, so that a threshold lies halfway between two real values.

While a tree grows, its thresholds are the bins' edges, which divide the rows alike but have arbitrary digits.
"""

import math

import numpy as np

from treerules.arrays import Array, changes
from treerules.database.training.coders import Coder
from treerules.database.training.schema import Schema
from treerules.learn.splits.coding import MISSING, Coding
from treerules.learn.splits.proposals import Splits

_MOST_RANGES = 24
"""Testing a value against more costs as much as finding its bin."""


def measured_codings(schema: Schema, splits: Splits) -> tuple[Coding, ...]:
    """The schema's codings, with true extents for the bins on either side of these splits."""
    codings = [coder.coding for coder in schema.coders]
    cuts = splits.take((splits.high != MISSING).nonzero()[0])
    binned = {at: coder for at, coder in enumerate(schema.coders) if coder.grid and at in cuts.feature}
    if not binned:
        return tuple(codings)
    examples = schema.examples
    columns = {f"v{at}": coder.operand.sql for at, coder in binned.items()}
    wanted = [
        _within(f"v{at}", coder, np.union1d(cuts.low[cuts.feature == at], cuts.high[cuts.feature == at]))
        for at, coder in binned.items()
    ]
    values = examples.engine.unpivot([], wanted, examples.source(columns))
    arms = " ".join(f"WHEN {number} THEN {coder.key('v')}" for number, coder in enumerate(binned.values()))
    query = f"""SELECT feature, bin, MIN(v) AS low, MAX(v) AS high
FROM (SELECT feature, v, CASE feature {arms} END AS bin FROM ({values}) AS u WHERE v IS NOT NULL) AS b
GROUP BY feature, bin"""
    rows = np.array(examples.database.rows(query), np.float64).reshape(-1, 4)
    for number, (at, coder) in enumerate(binned.items()):
        _, bins, lows, highs = rows[rows[:, 0] == number].T
        codings[at] = coder.measured(bins.astype(np.intp), lows, highs)
    return tuple(codings)


def _within(value: str, coder: Coder, bins: Array) -> str:
    """The value if it is in, or on the edge of, these ascending bins. Other values cost less as NULL."""
    assert coder.grid is not None
    edges, literal = [-math.inf, *coder.grid.edges], coder.operand.dialect.literal
    runs = np.split(bins, changes(bins - np.arange(len(bins))).nonzero()[0][1:])
    ranges = [f"{value} BETWEEN {literal(edges[run[0] - 1])} AND {literal(edges[run[-1]])}" for run in runs]
    return f"CASE WHEN {' OR '.join(ranges)} THEN {value} END" if len(runs) <= _MOST_RANGES else value
