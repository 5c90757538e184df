"""A feature with allowed thresholds. Queries see each value as the number of the next threshold up."""

import math

import numpy as np

from treerules.arrays import Array
from treerules.database.training.grid import Grid
from treerules.export.sql.dialect import Dialect
from treerules.learn.splits.allowed import Allowed, Listed
from treerules.learn.splits.coding import MISSING


def threshold_number(allowed: Allowed, value: str, dialect: Dialect) -> str:
    """`allowed.bins` in SQL, as a double."""
    literal, double = dialect.literal, dialect.as_double.format
    if isinstance(allowed, Listed):
        cuts = allowed.ascending
        cuts = cuts.astype("datetime64[us]").astype(np.int64) if cuts.dtype.kind == "M" else cuts
        grid = Grid.at(cuts.astype(np.float64).tolist())
        return double(f"NULLIF({grid.sql(value, literal)}, {MISSING}) - 1")
    digits, scale = literal(allowed.digits), literal(allowed.scale)
    nearest = f"FLOOR({value} * {scale} / {digits} + 5e-1)"
    usual = f"{nearest} + CASE WHEN {value} > {nearest} * {digits} / {scale} THEN 1 ELSE 0 END"
    # Some engines fail on a result that overflows or underflows, so the ends and the middle need no division.
    first, last = allowed.bins(np.array([-math.inf, math.inf])).tolist()
    with np.errstate(over="ignore"):
        lowest, below, step, highest = allowed.cuts(np.array([first, -1, 1, last - 1])).tolist()
    arms = [(lowest, literal(first)), (below, usual), (0.0, "0"), (step, "1"), (highest, usual)]
    listed = " ".join(f"WHEN {value} <= {literal(top)} THEN {number}" for top, number in arms)
    return double(f"CASE {listed} WHEN {value} > {literal(highest)} THEN {literal(last)} END")


def values_at(allowed: Allowed, numbers: Array) -> Array:
    """For each number, a value that has it: the threshold itself or, past a list's end, the next value up."""
    if not isinstance(allowed, Listed):
        with np.errstate(over="ignore"):
            return allowed.cuts(numbers)
    cuts = allowed.ascending
    values = np.append(cuts, cuts[-1] + 1 if cuts.dtype.kind == "M" else math.inf)
    return np.asarray(values[numbers.clip(0, len(cuts)).astype(np.intp)])
