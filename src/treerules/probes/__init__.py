"""The one generator of boundary rows: those on which a faulty copy of a model gives another answer."""

import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from toolz import unique

from treerules.model.ensemble import Model, terms
from treerules.model.inputs import as_column, on_inputs, without_computed
from treerules.model.program import lower
from treerules.model.schema import Feature
from treerules.model.tree import Tree, tested_features
from treerules.probes.aimed import aimed_rows
from treerules.probes.computed import on_raw_columns
from treerules.probes.drawn import random_rows, sampled_rows, scattered_rows, with_pools
from treerules.probes.sums import close_calls, sensitive_rows
from treerules.probes.values import Nearest, ProbeColumns, plain_values
from treerules.scoring.rows import Row

__all__ = ["Nearest", "boundary_rows", "plain_values"]

_ROWS_PER_LEAF = 5  # about how many it takes to aim at every split
_RANDOM_ROWS = 1000


def boundary_rows(
    model: Model,
    answers: Sequence[Any] | None = None,
    nearest: Mapping[Feature, Nearest] | None = None,
    *,
    code: str | None = None,
    limit: int | None = None,
) -> Iterator[Row]:
    """Distinct rows, the same on every run, of the features in `nearest` or else of all.

    `answers` has what a copy of a tree should give in each leaf; without it, all leaves count as different.
    `code` is the text of a copy that someone else wrote, which may have tests of its own. Where a `limit`
    is too low to aim at every split, the rows are a sample.
    """
    nearest = dict.fromkeys(without_computed(model.features), _itself) if nearest is None else nearest
    computed = [each for each in tested_features(model) if each.is_computed]
    if computed or lower(model).offset:
        # First as if a table held the computed features. Then raw columns are found that give those values.
        held = {**nearest, **dict.fromkeys(map(as_column, computed), _itself)}
        wanted = boundary_rows(on_inputs(model), answers, held, code=code, limit=limit)
        return _distinct(on_raw_columns(wanted, model, ProbeColumns(nearest)), limit)
    columns = ProbeColumns(nearest)
    trees = model.members
    aimed = functools.partial(aimed_rows, is_edited=code is not None)
    if limit is not None and limit < _ROWS_PER_LEAF * model.n_leaves:
        rows = sampled_rows(trees, with_pools(trees, columns), limit)
    elif isinstance(model, Tree):
        rows = aimed(model, range(model.n_leaves) if answers is None else answers, columns)
        if code is not None:
            rows = itertools.chain(rows, scattered_rows(model, code, columns))
    else:
        columns = with_pools(trees, columns)
        parts = [aimed(each.tree, list(map(tuple, each.values.tolist())), columns) for each in terms(model)]
        if code is not None:
            parts += [sensitive_rows(model, code, columns), random_rows([{}], _RANDOM_ROWS, code, columns)]
            parts.append(close_calls(model, columns))
        rows = itertools.chain(*parts)
    return _distinct(rows, limit)


def _itself(value: Any) -> list[Any]:
    return [value]


def _distinct(rows: Iterator[Row], limit: int | None) -> Iterator[Row]:
    return itertools.islice(unique(rows, key=lambda row: tuple(row.values())), limit)
