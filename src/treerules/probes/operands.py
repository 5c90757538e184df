"""Operands that give a formula the value that a probe wants.

A probe is first made as if a formula and its operands were independent, so its values seldom fit together.
Several ways to mend it are tried, each of which moves other operands. For each value that lies at a cut, one
try is kept: of those that still have that value, the one that reaches most of the probe's leaves.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from treerules.arrays import Array
from treerules.model.derived import columns_in, parsed
from treerules.model.ensemble import Model
from treerules.model.formula import Atom, ColumnValue, applied, fold
from treerules.model.inputs import on_inputs
from treerules.model.schema import Feature
from treerules.model.tree import tested_features
from treerules.scoring.router import Rows, descend_all, prepare, routes_of
from treerules.scoring.rows import Row, prediction_table

ORDINARY = (1.0, 2.0, 3.0, 7.0, 1000.0, -4.0)
_TINY = 1e-300  # stands for the floats next to 0, as engines that refuse an underflow may give 0 for those
_TRIES = 40
_FEWEST_TRIES, _TREES_TRIED = 6, 400  # a large ensemble gets fewer, as each try runs all its trees
_SIZES = 10.0 ** np.array([-300, *range(-9, 16, 3), 300])
_GRID = np.array([*-_SIZES[::-1], 0.0, *_SIZES])

Values = dict[str, Array]


def mended(wanted: Sequence[Row], model: Model, cuts: Mapping[str, set[float]]) -> Iterator[tuple[Row, Row]]:
    """Pairs of a wanted row, and the new values of those of its operands that change."""
    derived = [each for each in tested_features(model) if each.formula]
    operands = list(dict.fromkeys(name for each in derived for name in columns_in(each.formula)))
    names = [*operands, *(each.name for each in derived)]
    aims = {name: np.array([row[name] for row in wanted], np.float64) for name in names}
    is_at_cut = {
        name: np.isin([aims[name], np.nextafter(aims[name], -np.inf)], list(cuts[name])).any(0)
        for name in names
    }
    for name in (each.name for each in derived):
        aims[name] = np.where(np.abs(aims[name]) < _TINY, np.sign(aims[name]) * _TINY, aims[name])
    n_tries = np.clip(_TREES_TRIED // len(model.members), _FEWEST_TRIES, _TRIES)
    random = np.random.default_rng(0)
    with np.errstate(all="ignore"):
        tries = [_tried(aims, derived, operands, cuts, number, random) for number in range(n_tries)]
        room = dict.fromkeys(names, 1e-9) | dict.fromkeys(operands, 0.0)
        kept = {
            name: np.isclose(
                [each[name] for each in tries], aims[name], rtol=room[name], atol=0, equal_nan=True
            )
            for name in names
        }
        merit = len(names) * _same_leaves(wanted, model, tries) + sum(kept.values())
        picks = [merit.argmax(0)]
        for name in names:
            best = (merit + kept[name] * (merit.max() + 1)).argmax(0)
            picks.append(np.where(is_at_cut[name] | np.isnan(aims[name]), best, picks[0]))
    for at, (row, own) in enumerate(zip(wanted, np.transpose(picks).tolist())):
        for pick in dict.fromkeys(own):
            new = {name: float(tries[pick][name][at]) for name in operands if not kept[name][pick, at]}
            yield row, {name: None if value != value else value for name, value in new.items()}


def _tried(
    aims: Values,
    derived: Sequence[Feature],
    operands: Sequence[str],
    cuts: Mapping[str, set[float]],
    number: int,
    random: np.random.Generator,
) -> Values:
    """The first try moves nothing. The next two only solve the formulas, and later ones draw values first."""
    values, count = dict(aims), len(aims[operands[0]])
    for name in operands if number > 2 else ():
        usual = random.choice([*sorted(cuts[name]), *ORDINARY], count)
        start = np.where(
            np.isfinite(aims[name]) & (aims[name] != 0) & (random.random(count) < 0.5), aims[name], usual
        )
        nearby = start * 2 ** (random.normal(size=count) * 10 ** random.uniform(-2, 0.5, count))
        values[name] = np.where(random.random(count) < 0.6, nearby, aims[name])
    used: set[str] = set()
    for feature in derived if number else ():
        own = columns_in(feature.formula)
        free = [name for name in own if name not in used] or own
        operand = free[number % len(free)]
        values[operand] = _solved(values, feature, operand, list(cuts[feature.name]))
        used.update(own)
    return values | {each.name: _value(each, values) for each in derived}


def _value(feature: Feature, values: Values) -> Any:
    def atom(part: Atom) -> Any:
        return values[part.name] if isinstance(part, ColumnValue) else part

    return fold(parsed(feature.formula), atom, applied)


def _solved(values: Values, feature: Feature, operand: str, cuts: Sequence[float]) -> Array:
    """The operand, moved until the formula is next to its wanted value, and on that side of any cut."""
    known = {name: each[:, None] for name, each in values.items()}
    wanted = known[feature.name]
    stays_below = np.isin(wanted, cuts)
    pivot = np.where(stays_below, wanted, np.nextafter(wanted, -np.inf))
    on_grid = np.broadcast_to(_value(feature, known | {operand: _GRID[None]}), (len(wanted), len(_GRID)))
    is_above, is_known = on_grid > pivot, ~np.isnan(on_grid)
    crosses = (is_above[:, 1:] != is_above[:, :-1]) & is_known[:, 1:] & is_known[:, :-1]
    last = len(_GRID) - 2 - crosses[:, ::-1].argmax(1)[:, None]
    # No step of the grid holds both signs, and floats of one sign are in the order of their bits.
    signs = np.where(_GRID[last] < 0, -1.0, 1.0)
    one, other = (np.abs(_GRID[at]).view(np.int64) for at in (last, last + 1))
    side = np.take_along_axis(is_above, last, 1)
    for _ in range(63):
        middle = one + (other - one) // 2
        is_like_one = (_value(feature, known | {operand: signs * middle.view(np.float64)}) > pivot) == side
        one, other = np.where(is_like_one, middle, one), np.where(is_like_one, other, middle)
    found = (signs * np.where(side != stays_below, one, other).view(np.float64) + 0.0).ravel()
    return np.where(np.isnan(wanted.ravel()), np.nan, np.where(crosses.any(1), found, values[operand]))


def _same_leaves(wanted: Sequence[Row], model: Model, tries: Sequence[Values]) -> Array:
    """Tries by rows: in how many trees the row still reaches the wanted leaf."""
    plain = on_inputs(model)
    aimed = prepare(tested_features(plain), prediction_table(wanted, plain.features))
    routes = routes_of(plain.members)
    leaves = descend_all(routes, aimed)
    tried = (Rows(aimed.count, {**aimed.columns, **each}) for each in tries)
    return np.array([(descend_all(routes, each) == leaves).sum(0) for each in tried])
