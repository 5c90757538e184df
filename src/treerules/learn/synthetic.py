"""Synthetic rows, each of whose cells is that of some real row.

So they hold only values that occur, and a tree that learns from them cuts between real values.
"""

import numpy as np
from attrs import frozen

from treerules.arrays import Array, starts_of

NEAR_SHARE = 0.15
"""This share of the cells comes from another row in the same neighbourhood."""
FAR_SHARE = 0.1
"""This share comes from any row."""


@frozen(eq=False)
class Recipes:
    base: Array  # the real row that each synthetic row begins as
    donors: Array  # features by synthetic rows: the real row of each cell


def recipes(neighbourhoods: Array, n_features: int, count: int, random: np.random.Generator) -> Recipes:
    """The real rows, followed by `count` synthetic ones. `neighbourhoods` numbers each real row's own."""
    n_rows, sizes = len(neighbourhoods), np.bincount(neighbourhoods)
    base = np.resize(random.permutation(n_rows), count)
    own, shape = neighbourhoods[base], (n_features, count)
    places = starts_of(sizes)[own] + (random.random(shape) * sizes[own]).astype(np.intp)
    near, far, draws = (
        neighbourhoods.argsort(kind="stable")[places],
        random.integers(n_rows, size=shape),
        random.random(shape),
    )
    donors = np.where(draws < NEAR_SHARE, near, np.where(draws < NEAR_SHARE + FAR_SHARE, far, base))
    real = np.arange(n_rows)
    return Recipes(np.append(real, base), np.hstack([np.tile(real, (n_features, 1)), donors]))
