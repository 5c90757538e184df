"""Finds what each of a source's splits means for a raw column, by running values through the steps."""

import contextlib
import itertools
import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from attrs import evolve
from toolz import groupby

from treerules.arrays import Array
from treerules.importers.inputs import Block, Inputs, dense
from treerules.importers.routes import Cases, Intervals, Route
from treerules.importers.thresholds import LARGEST, float32_at_most, last_true
from treerules.model.schema import Feature


class Comparison(NamedTuple):
    """A source's split of one of its columns. The `codes` go left or, without them, `x <= threshold`."""

    column: int
    threshold: float
    missing_goes_left: bool = False
    codes: frozenset[int] | None = None

    def goes_left(self, values: Array) -> Array:
        passes = values <= self.threshold if self.codes is None else np.isin(values, list(self.codes))
        return np.where(np.isnan(values), self.missing_goes_left, passes)


def routes_of(
    inputs: Inputs, features: Sequence[Feature], comparisons: Iterable[Comparison]
) -> dict[Comparison, Route]:
    categorical = {feature.name: feature for feature in features if feature.has_levels}
    groups = groupby(lambda each: inputs.columns[each.column].name in categorical, comparisons)
    return {**_intervals(inputs, groups.get(False, [])), **_cases(inputs, groups.get(True, []), categorical)}


def _cases(
    inputs: Inputs, comparisons: Sequence[Comparison], features: Mapping[str, Feature]
) -> dict[Comparison, Cases]:
    """The one way to read a step that maps categories to numbers: run every case through it."""
    if not comparisons:
        return {}
    cases = {
        name: [*each.levels, None if name in inputs.missing_as_none else np.nan, unseen_category(each)]
        for name, each in features.items()
    }
    block = inputs.blank_rows(max(map(len, cases.values())), object)
    for position, name in enumerate(inputs.names):
        block[: len(cases.get(name, ())), position] = cases.get(name, ())
    columns = list({each.column for each in comparisons})
    seen = dict(zip(columns, inputs.values(block, columns).T))

    def route(comparison: Comparison) -> Cases:
        name = inputs.columns[comparison.column].name
        goes_left = comparison.goes_left(seen[comparison.column][: len(cases[name])])
        bits = int.from_bytes(np.packbits(goes_left, bitorder="little").tobytes(), "little")
        return Cases(name, features[name].levels, bits)

    return {each: route(each) for each in comparisons}


def unseen_category(feature: Feature) -> Any:
    """A value of the feature's type that is none of its levels. As 2, it equals no boolean."""
    levels: set[Any] = set(feature.levels)
    strangers = map(str if feature.value_type == "text" else int, itertools.count(2))
    return next(each for each in strangers if each not in levels)


def _intervals(inputs: Inputs, comparisons: Sequence[Comparison]) -> dict[Comparison, Intervals]:
    """The one way to read a step that is monotone between breaks: bisect each piece whose ends part."""
    if not comparisons:
        return {}
    columns = list({each.column for each in comparisons})
    filled = dict(zip(columns, inputs.values(inputs.blank_rows(1), columns)[0].tolist()))
    is_plain = [each.form == "raw" and not each.markers for each in inputs.columns]
    pieces = _bisected(inputs, [each for each in comparisons if not is_plain[each.column]])

    def route(comparison: Comparison) -> Intervals:
        column, threshold, missing_goes_left, _ = comparison
        name = inputs.columns[column].name
        if not math.isnan(filled[column]):
            missing_goes_left = bool(comparison.goes_left(np.array(filled[column])))
        if not is_plain[column]:
            cuts, first_goes_left = pieces[comparison]
        else:
            cuts, first_goes_left = ((threshold,), True) if math.isfinite(threshold) else ((), threshold > 0)
        return Intervals(name, cuts, first_goes_left, missing_goes_left, inputs.floors.get(name, -math.inf))

    return {each: route(each) for each in comparisons}


def _bisected(
    inputs: Inputs, comparisons: Sequence[Comparison]
) -> dict[Comparison, tuple[tuple[float, ...], bool]]:
    """The raw values after which each comparison changes sides, and whether the lowest values go left."""
    if not comparisons:
        return {}
    ends = {name: _ends(inputs.breaks.get(name, ())) for name in inputs.names}
    trials = [(each, end) for each in comparisons for end in ends[inputs.columns[each.column].name]]
    tried, values = [each for each, _ in trials], np.array([end for _, end in trials])
    lefts = _tester(inputs, tried)(values)
    parting = [at for at in np.flatnonzero(lefts[:-1] != lefts[1:]).tolist() if tried[at] is tried[at + 1]]
    cuts: dict[Comparison, list[float]] = {each: [] for each in comparisons}
    if parting:
        goes_left, before = _tester(inputs, [tried[at] for at in parting]), lefts[parting]
        found = last_true(lambda middle: goes_left(middle) == before, values[parting], values[1:][parting])
        for at, cut in zip(parting, found.tolist()):
            cuts[tried[at]].append(cut)
    firsts = dict(zip(tried[::-1], lefts.tolist()[::-1]))
    return {each: (tuple(cuts[each]), firsts[each]) for each in comparisons}


def _ends(breaks: Sequence[float]) -> list[float]:
    """The first and last value of each piece. An infinity goes the way of the largest number of its sign."""
    return sorted({-LARGEST, *breaks, *(math.nextafter(each, math.inf) for each in breaks), LARGEST})


def _reader(inputs: Inputs, comparisons: Sequence[Comparison]) -> Callable[[Array], Array]:
    """What each comparison sees for its own raw value. One row tries a value of every raw column."""
    position = {name: at for at, name in enumerate(inputs.names)}
    sources = [position[inputs.columns[each.column].name] for each in comparisons]
    counters = {source: itertools.count() for source in sources}
    rows = np.array([next(counters[source]) for source in sources])
    columns, outputs = np.unique([each.column for each in comparisons], return_inverse=True)

    def read(values: Array) -> Array:
        block = inputs.blank_rows(rows.max() + 1, values.dtype.type)
        block[rows, sources] = values
        return np.asarray(inputs.values(block, columns.tolist())[rows, outputs])

    return read


def _tester(inputs: Inputs, comparisons: Sequence[Comparison]) -> Callable[[Array], Array]:
    """Whether each comparison sends its own raw value left."""
    read = _reader(inputs, comparisons)
    thresholds = np.array([each.threshold for each in comparisons])
    missing_goes_left = np.array([each.missing_goes_left for each in comparisons])
    of_codes = [at for at, each in enumerate(comparisons) if each.codes is not None]

    def goes_left(values: Array) -> Array:
        seen = read(values)
        passes = seen <= thresholds
        passes[of_codes] = [comparisons[at].goes_left(seen[at]) for at in of_codes]
        return np.where(np.isnan(seen), missing_goes_left, passes)

    return goes_left


def with_breaks(inputs: Inputs, edges: Mapping[int, Iterable[float]], *, floor: bool = False) -> Inputs:
    """Notes that the next step may jump or turn just above some values of the columns at those positions.

    With `floor`, it is undefined up to them.
    """
    comparisons = [
        Comparison(at, float(edge))
        for at, found in edges.items()
        if inputs.columns[at].form in ("raw", "scaled")
        for edge in found
    ]
    breaks, floors = dict(inputs.breaks), dict(inputs.floors)
    for route in _intervals(inputs, comparisons).values():
        if route.cuts:
            breaks[route.name] = sorted({*breaks.get(route.name, ()), *route.cuts})
            if floor and route.first_goes_left:
                floors[route.name] = route.cuts[0]
    return evolve(inputs, breaks=breaks, floors=floors)


def as_missing(inputs: Inputs, positions: Collection[int], low: float, high: float) -> Inputs:
    """A step that takes the values from `low` to `high` for missing, in the columns at those positions."""
    chosen = np.isin(np.arange(len(inputs.columns)), list(positions))

    def blank(block: Block) -> Block:
        numbers = np.asarray(dense(block), np.float64)
        return np.where(chosen & (low <= numbers) & (numbers <= high), np.nan, numbers)

    columns = [
        evolve(column, form="scaled") if is_chosen and column.form == "raw" else column
        for column, is_chosen in zip(inputs.columns, chosen)
    ]
    edges = dict.fromkeys(positions, (math.nextafter(low, -math.inf), high))
    return with_breaks(inputs, edges).then(blank, columns)


def unstored_as_missing(inputs: Inputs) -> Inputs:
    """A step that takes what a sparse matrix does not store for missing. A zero that is stored stays one."""

    def filled(block: Block) -> Block:
        stored, numbers = block.tocoo(), np.full(block.shape, np.nan)
        numbers[stored.row, stored.col] = stored.data
        return numbers

    columns = [evolve(each, form="scaled") if each.form == "raw" else each for each in inputs.columns]
    return inputs.then(filled, columns)


def may_be_trained_narrow(inputs: Inputs, comparisons: Sequence[Comparison]) -> bool:
    """Whether the type matters to some threshold, and nothing proves that the steps worked in float64.

    A threshold is a training value, or midway between two, and most tables hold short decimals. So the steps
    are run in each type on the decimals around each cut, and the type that gives back more thresholds wins.
    """
    routes = [(each, route.cuts[0]) for each, route in _intervals(inputs, comparisons).items() if route.cuts]
    if not routes:
        return False
    tried, cuts = [each for each, _ in routes], np.array([cut for _, cut in routes])
    read, thresholds = _reader(inputs, tried), np.array([each.threshold for each in tried])
    rough_thresholds = float32_at_most(thresholds)

    def given_back(kind: type) -> tuple[Array, Array]:
        """Which thresholds come back to the digits of float32, and which to those of float64."""
        roughly, exactly = np.zeros((2, len(cuts)), bool)
        for scale in (1, 10, 100, 1000):
            with np.errstate(over="ignore"):
                steps = np.floor(cuts * scale)
                ends = np.array([read((each / scale).astype(kind)) for each in (steps, steps + 1)], float)
                exactly |= np.isclose((ends / 2).sum(0), thresholds, rtol=1e-13, atol=0)
                low, high = ends.astype(np.float32).astype(float)
                for candidate in (low, high, low / 2 + high / 2):
                    roughly |= float32_at_most(candidate) == rough_thresholds
        return roughly, exactly

    wide, wide_exactly = given_back(np.float64)
    for kind in (np.float32, np.float16):
        with contextlib.suppress(ValueError, TypeError):  # not every step takes every type
            narrow, narrow_exactly = given_back(kind)
            wins = int((narrow & ~wide).sum())
            losses = int((wide & ~narrow | wide_exactly & ~narrow_exactly).sum())
            # float64 must win by more than chance gives, as in a sign test.
            if wins and losses - wins <= 1.5 * math.sqrt(wins + losses):
                return True
    return False


def untouched(inputs: Inputs) -> set[int]:
    """The positions of columns that no step changes, and that are their raw column's only use."""
    uses = Counter(column.name for column in inputs.columns)
    filled = inputs.values(inputs.blank_rows(1), list(range(len(inputs.columns))))[0]
    return {
        at
        for at, column in enumerate(inputs.columns)
        if column.form == "raw" and not column.markers and uses[column.name] == 1 and np.isnan(filled[at])
    }
