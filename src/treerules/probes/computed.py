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
from treerules.probes.values import ProbeColumns
from treerules.regions.bins import thresholds
from treerules.scoring.router import prepare
from treerules.scoring.rows import Row, prediction_table

_ORDINARY = (1.0, 2.0, 3.0, 7.0, 1000.0, -4.0)
_EXTREME = (None, 0.0, 1.0, -1.0, 1e200, -1e200, 1e-200, 1e308, -1e308, math.inf, -math.inf)
_EXTREME_ROWS = 200  # for each formula
_NEARLY_INFINITE = 1.79e308
_SIZES = 10.0 ** np.array([-300, *range(-9, 16, 3), 300])
_GRID = np.array([*-_SIZES[::-1], 0.0, *_SIZES])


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
        rows = [row | {name: _drawn(columns, name, _ORDINARY) for name in free} for row in batch]
        for at, entry in zip(range(len(rows)), entries):  # every other row keeps the columns that trees test
            rows[at] |= {
                name: entry[name] for name in looked_up & entry.keys() if at % 2 or name not in tested
            }
        used: set[str] = set()
        for feature in derived:
            operand = min(columns_in(feature.formula), key=lambda name: (name in used, name in tested))
            rows = _solved(rows, feature, operand, cuts[feature.name], columns)
            used.update(columns_in(feature.formula))
        if not number:
            rows = [*_extreme_rows(rows, derived, columns), *rows]
        rows = [{name: row[name] for name in columns.features} for row in rows]
        yield from itertools.compress(rows, _within_limits(rows, model))


def _drawn(columns: ProbeColumns, name: str, values: Sequence[Any]) -> Any:
    nearest = columns.nearest[columns.features[name]]
    return columns.draw.choice(nearest(columns.draw.choice(values)) or nearest(None))


def _extreme_rows(rows: Sequence[Row], derived: Sequence[Feature], columns: ProbeColumns) -> Iterator[Row]:
    """Gaps, division by zero and overflow."""
    for feature, _ in itertools.product(derived, range(_EXTREME_ROWS)):
        operands = columns_in(feature.formula)
        yield columns.draw.choice(rows) | {name: _drawn(columns, name, _EXTREME) for name in operands}


def _solved(
    rows: list[Row], feature: Feature, operand: str, cuts: set[float], columns: ProbeColumns
) -> list[Row]:
    """Moves one operand until the formula is next to each row's wanted value, on that side of any cut."""
    known = {
        name: np.array([row[name] for row in rows], np.float64)[:, None]
        for name in (feature.name, *columns_in(feature.formula))
    }
    stays_below = np.isin(known[feature.name], list(cuts))
    with np.errstate(all="ignore"):
        pivot = np.where(stays_below, known[feature.name], np.nextafter(known[feature.name], -np.inf))

    def value(x: Array) -> Any:
        def atom(part: Atom) -> Any:
            return (
                (x if part.name == operand else known[part.name]) if isinstance(part, ColumnValue) else part
            )

        return fold(parsed(feature.formula), atom, applied)

    on_grid = np.broadcast_to(value(_GRID[None]), (len(rows), len(_GRID)))
    is_above, is_known = on_grid > pivot, ~np.isnan(on_grid)
    crosses = (is_above[:, 1:] != is_above[:, :-1]) & is_known[:, 1:] & is_known[:, :-1]
    last = len(_GRID) - 2 - crosses[:, ::-1].argmax(1)[:, None]
    # No step of the grid holds both signs, and floats of one sign are in the order of their bits.
    signs = np.where(_GRID[last] < 0, -1.0, 1.0)
    one, other = (np.abs(_GRID[at]).view(np.int64) for at in (last, last + 1))
    side = np.take_along_axis(is_above, last, 1)
    for _ in range(63):
        middle = one + (other - one) // 2
        is_like_one = (value(signs * middle.view(np.float64)) > pivot) == side
        one, other = np.where(is_like_one, middle, one), np.where(is_like_one, other, middle)
    found = (signs * np.where(side != stays_below, one, other).view(np.float64) + 0.0).ravel().tolist()

    def moved(row: Row, x: float, is_solved: bool) -> Row:
        if row[feature.name] is None:
            return row | {operand: _drawn(columns, operand, [None])}
        return row | {operand: _drawn(columns, operand, [x])} if is_solved else row

    return list(map(moved, rows, found, crosses.any(1).tolist()))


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
