"""Contributions for whole tables, by the formula in `paths.py`.

What a path gives depends only on which of its legs a row passes. Where there are more rows than such
patterns, the formula is worked out for each pattern, and the rows look theirs up.
"""

import weakref
from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from attrs import frozen
from toolz import concat, groupby

from treerules.analysis.explanation.paths import Path, Paths, explained_labels, paths_of, quadrature
from treerules.arrays import Array, batches
from treerules.model.ensemble import Ensemble, Model
from treerules.model.outputs import PREDICTION
from treerules.model.scalars import Label
from treerules.model.schema import Feature, codes_of
from treerules.model.tree import tested_features
from treerules.progress import Advance, progress_bar
from treerules.regions.conditions import Condition, Levels, Ranges
from treerules.scoring.predict import answers, users_table
from treerules.scoring.router import Rows, prepare
from treerules.scoring.sums import leaf_sums

_BATCH_LEGS = 2**10
_BLOCK_ROWS = 2**15
_MOST_CELLS = 2**22  # in any array of floats, which bounds the memory
_CACHED_CELLS = 2**16  # fit the processor's cache


def contributions(
    model: Model, data: Any, *, label: Label | None = None, progress: bool | None = None
) -> Array:
    """Takes a model and a table, and returns each feature's part in each row's raw score: its SHAP value.

    The array has a column for each of `model.features`, and a last one for the base. A row adds up to the raw
    score of `label`. The default is a scorecard's own label, the second class if two share one score, and
    else the row's predicted class. A long run shows a bar at a terminal, unless `progress` says otherwise.
    """
    labels = explained_labels(model, label)
    table = users_table(data, model.features).remembering()
    rows = prepare(tested_features(model), table)
    if isinstance(model, Ensemble) and model.offset:
        leaf_sums(model, rows)  # refuses a row without its offset
    predicted = answers(model, table, PREDICTION).tolist() if len(labels) > 1 else [*labels] * rows.count
    blocks = [
        (paths, positions[start : start + size])
        for each, positions in groupby(predicted.__getitem__, range(rows.count)).items()
        for paths in [paths_of(model, each)]
        for size in [min(_BLOCK_ROWS, _MOST_CELLS // (paths.longest + 1) + 1)]
        for start in range(0, len(positions), size)
    ]
    columns = {each.name: column for column, each in enumerate(model.features)}
    found = np.zeros((rows.count, len(columns) + 1))
    n_batches = sum(len(_batches(paths)) for paths, _ in blocks)
    with progress_bar(progress, "Explaining", n_batches, "batch") as advance:
        for paths, positions in blocks:
            block = np.array(positions)
            found[block, -1] = paths.base
            for names, parts in zip(paths.credited.values(), _of_players(paths, rows.take(block), advance)):
                found[block[:, None], [columns[name] for name in names]] += parts[:, None] / len(names)
    return found


def _of_players(paths: Paths, rows: Rows, advance: Advance) -> Array:
    """Players by rows."""
    totals = np.zeros((len(paths.credited), rows.count))
    for batch in _batches(paths):
        passes = batch.passed_by(rows)
        for alike in batch.paths:
            (_add_by_pattern if 2**alike.n_legs <= rows.count else _add_by_row)(totals, alike, passes)
        advance()
    if paths.offset is not None:
        totals[list(paths.credited).index(paths.offset)] += paths.sign * rows.columns[paths.offset]
    return totals


@frozen(eq=False)
class _Alike:
    """Paths with the same number of legs. All arrays but `values` are paths by legs."""

    values: Array
    shares: Array
    tests: Array  # positions among those of the batch
    players: Array

    @property
    def n_legs(self) -> int:
        return int(self.shares.shape[1])

    def in_parts(self, n_rows: int) -> list["_Alike"]:
        size = _CACHED_CELLS // (self.n_legs * n_rows) + 1
        parts = (slice(start, start + size) for start in range(0, len(self.values), size))
        return [_Alike(self.values[at], self.shares[at], self.tests[at], self.players[at]) for at in parts]

    def parts(self, passes: Array) -> Array:
        """What each leg gives its player. Both arrays are paths by legs by rows."""
        t, weights = quadrature(self.n_legs)
        z = self.shares[:, :, None]
        if_failed = z * (1 - t)
        products = self.values[:, None, None] * weights[:, None]  # paths by points by rows
        for leg in range(self.n_legs):
            products = products * (if_failed[:, leg, :, None] + t[:, None] * passes[:, leg, None, :])
        if_passed: Array = ((1 - z) / (if_failed + t)) @ products
        return np.asarray(np.where(passes, if_passed, (1 / (t[None] - 1)) @ products))


def _add_by_row(totals: Array, paths: _Alike, passes: Array) -> None:
    n_rows = totals.shape[1]
    for some in paths.in_parts(n_rows):
        cells = some.players[:, :, None] * n_rows + np.arange(n_rows)
        np.add.at(totals.ravel(), cells.ravel(), some.parts(passes[some.tests]).ravel())


def _add_by_pattern(totals: Array, paths: _Alike, passes: Array) -> None:
    n_patterns = 2**paths.n_legs
    bits = (2 ** np.arange(paths.n_legs)).astype(np.min_scalar_type(n_patterns - 1))[:, None]
    every_pattern = (np.arange(n_patterns) & bits > 0)[None]
    for some in paths.in_parts(n_patterns):
        for tables, tests, players in zip(some.parts(every_pattern), some.tests, some.players):
            patterns = (passes[tests].view(np.uint8) * bits).sum(0, bits.dtype).astype(np.intp)
            for table, position in zip(tables, players):
                totals[position] += table.take(patterns, mode="wrap")  # the quickest mode


@frozen(eq=False)
class _Spans:
    """Conditions on one number or date, as columns. An open end is NaN, which fails every comparison."""

    feature: str
    low: Array
    high: Array
    has_any: Array
    missing: Array

    def passed_by(self, rows: Rows) -> Array:
        values = rows.columns[self.feature].astype(self.low.dtype, copy=False)
        is_missing = np.isnan(values)
        is_out = (values <= self.low) | (values > self.high) | is_missing
        return np.asarray(~is_out & self.has_any | is_missing & self.missing)


@frozen(eq=False)
class _Sets:
    """Conditions on one categorical feature. `holds` has a column for each level, unseen, and missing."""

    feature: str
    holds: Array

    def passed_by(self, rows: Rows) -> Array:
        codes = rows.columns[self.feature]
        return self.holds.take(np.where(np.isnan(codes), -1, codes).astype(np.intp), axis=1)


def _as_arrays(feature: Feature, conditions: Sequence[Condition]) -> _Spans | _Sets:
    missing = np.array([[each.missing] for each in conditions])
    if feature.has_levels:
        holds = np.zeros((len(conditions), len(feature.levels) + 1), bool)
        for row, each in zip(holds, cast(Sequence[Levels], conditions)):
            # A condition may list the one boolean that training did not see.
            row[[codes_of(feature).get(level, -1) for level in each.values]] = True
            row ^= each.others
        return _Sets(feature.name, np.hstack([holds, missing]))
    spans = [each.spans[0] if each.spans else (None, None) for each in cast(Sequence[Ranges], conditions)]
    ends = np.array(spans, "f8" if feature.kind == "numeric" else "M8[us]")
    has_any = np.array([[not each.has_none] for each in conditions])
    return _Spans(feature.name, ends[:, :1], ends[:, 1:], has_any, missing)


@frozen(eq=False)
class _Batch:
    """Consecutive paths, which share many conditions."""

    conditions: list[_Spans | _Sets]
    conjunctions: list[list[int]]  # for each leg with several conditions, their positions
    paths: list[_Alike]

    def passed_by(self, rows: Rows) -> Array:
        """Tests by rows. The tests are the conditions, and then the conjunctions."""
        passes = np.vstack([each.passed_by(rows) for each in self.conditions])
        return np.vstack([passes, *(passes[each].all(0) for each in self.conjunctions)])


_KNOWN_BATCHES = weakref.WeakKeyDictionary[Paths, list[_Batch]]()


def _batches(paths: Paths) -> list[_Batch]:
    if paths not in _KNOWN_BATCHES:
        sizes = np.array([len(path.legs) for path in paths.paths])
        _KNOWN_BATCHES[paths] = [_batch(paths.paths[at], paths) for at in batches(sizes, _BATCH_LEGS)]
    return _KNOWN_BATCHES[paths]


def _batch(paths: Sequence[Path], table: Paths) -> _Batch:
    # Paths share the very objects, and hashing a condition would take longer than testing it twice.
    legs = {id(leg): leg for path in paths for leg in path.legs}
    by_input = groupby(lambda each: each.feature, (each for leg in legs.values() for each in leg.conditions))
    positions = {id(condition): at for at, condition in enumerate(concat(by_input.values()))}
    n_conditions, tests, conjunctions = sum(map(len, by_input.values())), {}, list[list[int]]()
    for key, leg in legs.items():
        own = [positions[id(each)] for each in leg.conditions]
        tests[key] = own[0] if len(own) == 1 else n_conditions + len(conjunctions)
        conjunctions += [own] * (len(own) > 1)
    inputs = {each.name: each for each in table.inputs}
    players = {name: at for at, name in enumerate(table.credited)}
    return _Batch(
        [_as_arrays(inputs[name], conditions) for name, conditions in by_input.items()],
        conjunctions,
        [
            _Alike(
                np.array([path.value for path in alike]),
                np.array([[leg.share for leg in path.legs] for path in alike]),
                np.array([[tests[id(leg)] for leg in path.legs] for path in alike]),
                np.array([[players[leg.player] for leg in path.legs] for path in alike]),
            )
            for alike in groupby(lambda path: len(path.legs), paths).values()
        ],
    )
