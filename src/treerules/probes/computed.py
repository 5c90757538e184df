"""Raw columns that put a computed feature where a probe wants it, as on either side of a threshold."""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from toolz import compose_left, concat, merge_with, partition_all

from treerules.arrays import Array
from treerules.model.derived import columns_in, is_shallow, parsed
from treerules.model.ensemble import Model
from treerules.model.formula import Atom, ColumnValue, applied, fold
from treerules.model.inputs import as_column, lookup_tree, on_inputs
from treerules.model.program import lower
from treerules.model.schema import Feature
from treerules.model.tree import split_tests, tested_features
from treerules.probes.drawn import sampled_rows
from treerules.probes.operands import ORDINARY, mended
from treerules.probes.values import ProbeColumns
from treerules.regions.bins import thresholds
from treerules.scoring.router import prepare
from treerules.scoring.rows import Row, prediction_table

_EXTREME = (None, 0.0, 1.0, -1.0, 1e200, -1e200, 1e-200, 1e308, -1e308, math.inf, -math.inf)
_EXTREME_ROWS = 200  # for each formula
_NEARLY_INFINITE = 1.79e308


def on_raw_columns(wanted: Iterator[Row], model: Model, columns: ProbeColumns) -> Iterator[Row]:
    """`wanted` has the values of all inputs. The rows that come back have only the `columns`."""
    features, offset = tested_features(model), lower(model).offset
    derived = [each for each in features if each.formula]
    tested = {test.feature for tree in model.members for test in split_tests(tree)}
    read = {name for each in derived for name in columns_in(each.formula)} | {offset and offset.feature}
    free = [name for name in columns.features if name in read - tested]
    lookups: list[Any] = [on_inputs(lookup_tree(each)) for each in features if each.lookup is not None]
    held = ProbeColumns({**columns.nearest, **{as_column(each): lambda value: [value] for each in derived}})
    cuts = merge_with(compose_left(concat, set), map(thresholds, [model, *lookups]))
    # Each of these reaches one entry of one look-up.
    entries = itertools.cycle(sampled_rows(lookups, held, 2000, per_split=8) if lookups else ())
    looked_up = {each.name for tree in lookups for each in tested_features(tree)}
    for number, batch in enumerate(partition_all(2000, wanted)):
        rows = [row | {name: _drawn(columns, name, ORDINARY) for name in free} for row in batch]
        for at, entry in zip(range(len(rows)), entries):  # every other row keeps the columns that trees test
            rows[at] |= {
                name: entry[name] for name in looked_up & entry.keys() if at % 2 or name not in tested
            }
        if derived:
            rows = [
                row | {name: _drawn(columns, name, [value]) for name, value in moved.items()}
                for row, moved in mended(rows, model, cuts)
            ]
        if not number:
            rows = [*_extreme_rows(rows, derived, columns), *rows]
        rows = [{name: row[name] for name in columns.features} for row in rows]
        yield from itertools.compress(rows, _within_limits(rows, model))


def _drawn(columns: ProbeColumns, name: str, values: Sequence[Any]) -> Any:
    nearest = columns.nearest[columns.features[name]]
    return columns.draw.choice(nearest(columns.draw.choice(values)) or nearest(None) or nearest(1.0))


def _extreme_rows(rows: Sequence[Row], derived: Sequence[Feature], columns: ProbeColumns) -> Iterator[Row]:
    """Gaps, division by zero and overflow."""
    for feature, _ in itertools.product(derived, range(_EXTREME_ROWS)):
        operands = columns_in(feature.formula)
        yield columns.draw.choice(rows) | {name: _drawn(columns, name, _EXTREME) for name in operands}


def _within_limits(rows: list[Row], model: Model) -> Array:
    """Whether each row stays within what every engine can compute, as docs/deployed.md states it."""
    table, program, kept = prediction_table(rows, model.features), lower(model), np.ones(len(rows), bool)

    def atom(part: Atom) -> Any:
        return (
            np.array([row[part.name] for row in rows], np.float64) if isinstance(part, ColumnValue) else part
        )

    def checked(operation: str, operands: Sequence[Any], *, is_guarded: bool) -> Any:
        result, a, b = applied(operation, operands), operands[0], operands[-1]
        kept[np.isfinite(result) & (np.abs(result) > _NEARLY_INFINITE)] = False
        if not is_guarded:
            is_lost = np.isinf(result) | ((result == 0) & (operation in ("times", "ratio")))
            kept[is_lost & np.isfinite(a) & np.isfinite(b) & (a != 0) & (b != 0)] = False
        return result

    for feature in program.inputs:
        if feature.formula:
            formula = parsed(feature.formula)
            fold(formula, atom, functools.partial(checked, is_guarded=is_shallow(formula)))
        if program.offset and feature.name == program.offset.feature:
            sizes = np.abs(prepare([feature], table).columns[feature.name])
            kept &= (sizes < 100) & ((sizes > 1e-30) | (sizes == 0))  # and so it is not missing
    return kept
