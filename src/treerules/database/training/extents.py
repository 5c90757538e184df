"""The lowest and highest value in each bin, so that a threshold lies halfway between two real values.

While a tree grows, its thresholds are the bins' edges, which divide the rows alike but have arbitrary digits.
"""

from collections.abc import Collection

import numpy as np

from treerules.database.training.schema import Schema
from treerules.learn.splits.coding import Coding


def measured_codings(schema: Schema, tested: Collection[int]) -> tuple[Coding, ...]:
    """The schema's codings, with true extents for the binned features at these positions."""
    codings = [coder.coding for coder in schema.coders]
    binned = {at: coder for at, coder in enumerate(schema.coders) if coder.grid and at in tested}
    if not binned:
        return tuple(codings)
    examples = schema.examples
    columns = {f"v{at}": coder.operand.sql for at, coder in binned.items()}
    values = examples.engine.unpivot([], list(columns), examples.source(columns))
    arms = " ".join(f"WHEN {number} THEN {coder.key('v')}" for number, coder in enumerate(binned.values()))
    query = f"""SELECT feature, bin, MIN(v) AS low, MAX(v) AS high
FROM (SELECT feature, v, CASE feature {arms} END AS bin FROM ({values}) AS u WHERE v IS NOT NULL) AS b
GROUP BY feature, bin"""
    rows = np.array(examples.database.rows(query), np.float64).reshape(-1, 4)
    for number, (at, coder) in enumerate(binned.items()):
        _, bins, lows, highs = rows[rows[:, 0] == number].T
        codings[at] = coder.measured(bins.astype(np.intp), lows, highs)
    return tuple(codings)
