"""Avoids copies of subtrees where a split sends a range in the middle one way, and both ends the other.

Such a range is mostly one that the source takes for missing: a marker, a sparse zero, or what lies below the
domain of a log. The feature can then count it as missing too, which leaves one threshold for each split.

That fails after an imputer, since the range and the missing value then part. If the copies would be many, a
look-up ranks the column's values as the source sees them, and the splits test the rank.
"""

import itertools
import math
from bisect import bisect_left
from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np
from attrs import evolve
from toolz import groupby, partition_all

from treerules.importers.builder import NodeArrays, Skeleton, places_of, shapes_along
from treerules.importers.comparisons import Comparison, routes_of
from treerules.importers.inputs import Inputs
from treerules.importers.routes import Intervals, Route
from treerules.importers.thresholds import LARGEST
from treerules.model.nodes import Leaf, Node, Split, Threshold
from treerules.model.schema import Feature

_MOST_GROWTH = 3  # of the number of leaves

Span = tuple[float, float]
"""`(low, high]`"""


def features_and_shapes(
    trees: Sequence[NodeArrays], inputs: Inputs, features: Sequence[Feature], prepared: Collection[str] = ()
) -> tuple[tuple[Feature, ...], Iterator[Skeleton]]:
    """The trees' shapes, and the features that they need. The `prepared` ones will get a formula later."""
    splits = [tree.comparisons for tree in trees]
    plain = routes_of(inputs, features, {each: None for found in splits for each in found.values()})
    numeric = {each: route for each, route in plain.items() if isinstance(route, Intervals)}
    by_name = groupby(lambda each: numeric[each].name, numeric)
    routes, spans = dict(plain), {}
    for name, own in by_name.items():
        spans[name] = _missing_spans(inputs, name, [numeric[each] for each in own])
        routes |= {each: _without(numeric[each], spans[name]) for each in own if spans[name]}
    lookups: dict[str, Feature] = {}
    # A look-up reads a raw column as it is, so that column can be neither computed nor masked.
    copying = {route.name for route in routes.values() if _copies(route)} - {*prepared, *inputs.derived}
    if copying and _grows_too_much(trees, splits, routes):
        for name in (name for name in by_name if name in copying):
            spans[name] = []
            routes |= {each: numeric[each] for each in by_name[name]}
            of_numbers = (each for each in by_name[name] if each.codes is None)
            for own in groupby(lambda each: (each.column, each.missing_goes_left), of_numbers).values():
                if any(_copies(numeric[each]) for each in own):
                    label = _free_name(f"rank of {name}", [*inputs.names, *lookups])
                    lookups[label], ranked = _ranked(label, inputs, {each: numeric[each] for each in own})
                    routes |= ranked
    masked = (_masked(each, spans.get(each.name, ())) for each in features)
    return (*masked, *lookups.values()), shapes_along(trees, splits, routes)


def _copies(route: Route) -> bool:
    return isinstance(route, Intervals) and len(route.cuts) > 1


def _missing_spans(inputs: Inputs, name: str, routes: Sequence[Intervals]) -> list[Span]:
    """The pieces that every split sends the way of a missing value, and that cause copies."""
    ends = {cut for route in routes if _copies(route) for cut in route.cuts}
    if not ends or any(each.name == name and each.form == "binned" for each in inputs.columns):
        return []

    def is_like_missing(route: Intervals, low: float, high: float) -> bool:
        piece = bisect_left(route.cuts, high)
        is_whole = not piece or route.cuts[piece - 1] <= low
        return is_whole and (route.first_goes_left != piece % 2) == route.missing_goes_left

    spans: list[Span] = []
    for low, high in itertools.pairwise([-math.inf, *inputs.breaks.get(name, ())]):
        if all(is_like_missing(route, low, high) for route in routes):
            spans.append((spans.pop()[0] if spans and spans[-1][1] == low else low, high))
    return [span for span in spans if not ends.isdisjoint(span)]


def _without(route: Intervals, spans: Sequence[Span]) -> Intervals:
    """No value of the spans reaches a test, so the cuts that only fence them in can go."""
    cuts, first_goes_left = set(route.cuts), route.first_goes_left
    for low, high in spans:
        if high in cuts and (low in cuts or low == -math.inf):
            cuts -= {low, high}
            first_goes_left ^= low == -math.inf
    return evolve(route, cuts=tuple(sorted(cuts)), first_goes_left=first_goes_left)


def _masked(feature: Feature, spans: Sequence[Span]) -> Feature:
    closed = [(low if low == -math.inf else math.nextafter(low, math.inf) + 0.0, high) for low, high in spans]
    return evolve(feature, missing_between=closed) if closed else feature


def _grows_too_much(
    trees: Sequence[NodeArrays],
    splits: Sequence[Mapping[int, Comparison]],
    routes: Mapping[Comparison, Route],
) -> bool:
    limit = _MOST_GROWTH * sum(len(found) + 1 for found in splits)
    places = (place for tree, found in zip(trees, splits) for place in places_of(tree, found, routes))
    return (
        next(itertools.islice((each for each in places if each.test is None), limit, None), None) is not None
    )


def _free_name(wanted: str, taken: Collection[str]) -> str:
    names = itertools.chain([wanted], (f"{wanted} ({number})" for number in itertools.count(2)))
    return next(name for name in names if name not in taken)


def _ranked(
    label: str, inputs: Inputs, routes: Mapping[Comparison, Intervals]
) -> tuple[Feature, dict[Comparison, Route]]:
    """A feature that holds the rank of one of the source's columns, and the splits' routes on that feature.

    The rank is the number of thresholds below the column's value. All these splits send NaN the same way.
    """
    column, _, missing_goes_left, _ = next(iter(routes))
    name, thresholds = inputs.columns[column].name, sorted({each.threshold for each in routes})
    cuts = sorted({cut for route in routes.values() for cut in route.cuts})
    rows = inputs.blank_rows(len(cuts) + 2)
    rows[:-1, inputs.names.index(name)] = [*cuts, LARGEST]
    seen = inputs.values(rows, [column]).ravel()
    of_nan = 0 if missing_goes_left else len(thresholds)
    *ranks, of_missing = np.where(np.isnan(seen), of_nan, np.searchsorted(thresholds, seen)).tolist()
    # A balanced tree, from its leaves up. With each node goes the last value that it takes.
    level: list[tuple[Node, float]] = list(zip(map(Leaf, ranks), [*cuts, math.inf]))
    while len(level) > 1:
        level = [
            (Split(Threshold(name, left[1], 1), [left[0], right[0][0]]), right[0][1]) if right else left
            for left, *right in partition_all(2, level)
        ]
    root = Split(Threshold(name, math.inf, 1), [level[0][0], Leaf(of_missing)])
    return Feature(label, lookup=root), {
        each: Intervals(label, (bisect_left(thresholds, each.threshold) + 0.5,), True, False, -math.inf)
        for each in routes
    }
