"""Finds what each of a source's splits means for a raw column, by running values through the steps."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from attrs import frozen
from toolz import groupby

from treerules.arrays import Array
from treerules.importers.inputs import Stage, dense
from treerules.model.nodes import Threshold
from treerules.model.schema import Feature


@frozen
class Comparison:
    """A source's test, on one of the columns that the steps put out."""

    column: int
    threshold: float
    missing_goes_left: bool


def _goes_left(values: Array, threshold: Any, missing_goes_left: Any) -> Array:
    return np.asarray(np.where(np.isnan(values), missing_goes_left, values <= threshold))


@frozen(eq=False)
class Probe:
    """Runs raw values through the fitted steps. Columns are independent, so a row tries one value of each."""

    names: Sequence[str]
    stage: Stage

    def seen_by_tree(self, rows: Array, columns: Sequence[int]) -> Array:
        """Those output columns, narrowed to float32 as the tree does. What overflows is infinite."""
        with np.errstate(all="ignore"):
            outputs = dense(self.stage.run(rows)[:, columns])
            return np.asarray(outputs.astype(np.float32).astype(np.float64))

    def blank_rows(self, count: int, dtype: type = np.float64) -> Array:
        return np.full((count, len(self.names)), np.nan, dtype)

    def name_of(self, comparison: Comparison) -> str:
        return self.stage.outputs[comparison.column].name

    def positions(self) -> Mapping[str, int]:
        return {name: position for position, name in enumerate(self.names)}


def thresholds(probe: Probe, comparisons: Sequence[Comparison]) -> dict[Comparison, tuple[Threshold, bool]]:
    """For each comparison of a numeric column, the same test on the raw one, and if the children swap."""
    if not comparisons:
        return {}
    by_name, positions = groupby(probe.name_of, comparisons), probe.positions()
    ordered = [comparison for group in by_name.values() for comparison in group]
    rows = np.concatenate([np.arange(len(group)) for group in by_name.values()])
    inputs = np.array([positions[probe.name_of(comparison)] for comparison in ordered])
    columns, outputs = np.unique([comparison.column for comparison in ordered], return_inverse=True)
    cuts = np.array([comparison.threshold for comparison in ordered])
    missing_goes_left = np.array([comparison.missing_goes_left for comparison in ordered])

    def goes_left(values: Array | float) -> Array:
        block = probe.blank_rows(rows.max() + 1)
        block[rows, inputs] = values
        seen = probe.seen_by_tree(block, columns.tolist())
        return _goes_left(seen[rows, outputs], cuts, missing_goes_left)

    # Where no number goes left, all go to the first child once the two are swapped.
    swaps = ~goes_left(-np.inf)
    ats = np.where(swaps, np.inf, _last_true(goes_left, len(ordered)))
    defaults = goes_left(np.nan) == swaps
    return {
        comparison: (Threshold(probe.name_of(comparison), at, int(default)), swap)
        for comparison, at, default, swap in zip(ordered, ats.tolist(), defaults.tolist(), swaps.tolist())
    }


_RANK_OF_INFINITY = int(np.float64(np.inf).view(np.int64))


def _float_of(ranks: Array) -> Array:
    """The float64 that is so many steps from zero."""
    return np.asarray(np.copysign(np.abs(ranks).view(np.float64), ranks))


def _last_true(holds: Callable[[Array], Array], count: int) -> Array:
    """The greatest float64 at which each of `count` conditions holds, if it holds for all below too."""
    low, high = np.full(count, -_RANK_OF_INFINITY), np.full(count, _RANK_OF_INFINITY + 1)
    while (low + 1 < high).any():
        middle = (low >> 1) + (high >> 1) + (low & high & 1)  # low + high would overflow
        passed = holds(_float_of(middle))
        low, high = np.where(passed, middle, low), np.where(passed, high, middle)
    return _float_of(low)


def sides(
    probe: Probe, comparisons: Sequence[Comparison], features: Mapping[str, Feature]
) -> dict[Comparison, Array]:
    """For each comparison of a categorical column, whether each of its cases goes left.

    The cases are the feature's levels, then a missing value, then a category that the model never saw.
    """
    if not comparisons:
        return {}
    cases = {name: _cases(features[name]) for name in set(map(probe.name_of, comparisons))}
    block, positions = probe.blank_rows(max(map(len, cases.values())), object), probe.positions()
    for name, values in cases.items():
        block[: len(values), positions[name]] = values
    columns = list({comparison.column for comparison in comparisons})
    seen = dict(zip(columns, probe.seen_by_tree(block, columns).T))
    return {
        each: _goes_left(
            seen[each.column][: len(cases[probe.name_of(each)])], each.threshold, each.missing_goes_left
        )
        for each in comparisons
    }


def _cases(feature: Feature) -> list[Any]:
    levels = set(feature.levels)
    # As numbers, these also pass an imputer that takes means; and no boolean equals them.
    strangers = (number + 0.5 for number in itertools.count())
    is_text = any(isinstance(level, str) for level in levels)
    unseen = next(each for each in (map(str, strangers) if is_text else strangers) if each not in levels)
    return [*feature.levels, np.nan, unseen]
