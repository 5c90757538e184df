"""The one generator of boundary rows: those on which a faulty copy of a model gives another answer."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from toolz import unique

from treerules.model.schema import Feature
from treerules.model.tree import Tree
from treerules.regions.boundaries.aimed import aimed_rows
from treerules.regions.boundaries.scattered import scattered_rows
from treerules.regions.boundaries.values import Nearest, plain_values
from treerules.regions.rows import Row

__all__ = ["Nearest", "boundary_rows", "plain_values"]


def boundary_rows(
    model: Tree,
    answers: Sequence[Any] | None = None,
    nearest: Mapping[Feature, Nearest] | None = None,
    *,
    code: str | None = None,
    limit: int | None = None,
) -> Iterator[Row]:
    """Distinct rows, the same on every run, of the features in `nearest` or else of all.

    `answers` has what the copy should give in each leaf; without it, all leaves count as different. `code`
    is the text of a copy that someone else wrote, which may have tests of its own.
    """
    if nearest is None:
        nearest = dict.fromkeys(model.features, lambda value: [value])
    rows = aimed_rows(model, range(model.n_leaves) if answers is None else answers, nearest)
    if code is not None:
        rows = itertools.chain(rows, scattered_rows(model, code, nearest))
    return itertools.islice(unique(rows, key=lambda row: tuple(row.values())), limit)
