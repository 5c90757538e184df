"""Brute force: a row for every combination of values that some trees can tell apart."""

import datetime as dt
import itertools
import math
import os

from hypothesis import settings
from hypothesis import strategies as st

import treerules as tr
from treerules.model.nodes import preorder
from treerules.testing import trees

FEWER = settings(max_examples=settings().max_examples // (1 if os.environ.get("TREERULES_NO_SKIPS") else 4))
"""For properties that try a whole grid in each example. CI tries them all."""


def small_trees(**options):
    """Trees whose grid is small, with unreachable branches or without."""
    return trees(**{"features": st.integers(1, 3), "max_leaves": 8, "unreachable": st.booleans(), **options})


def splits(tree):
    return [node for node in preorder(tree.root) if isinstance(node, tr.Split)]


def values_of(feature, *models):
    """Each threshold with the next value, or each category with an unseen one. Missing comes last."""
    if feature.has_levels:
        kind = type(feature.levels[0])
        unseen = {bool: [False, True], str: ["never seen"], int: [424242], float: [42.4242]}[kind]
        return list(dict.fromkeys([*feature.levels, *unseen, None]))
    tests = [node.test for tree in models for node in splits(tree) if node.test.feature == feature.name]
    cuts = {test.at for test in tests if not test.is_unbounded}
    if feature.kind == "numeric":
        return [*sorted(cuts | {math.nextafter(cut, math.inf) for cut in cuts} | {math.inf}), None]
    is_date = feature.kind == "date"
    step = dt.timedelta(days=1) if is_date else dt.timedelta(microseconds=1)
    last = dt.date.max if is_date else dt.datetime.max
    return [*sorted(cuts | {cut + step for cut in cuts} | {last}), None]


def every_row(columns):
    return [dict(zip(columns, values)) for values in itertools.product(*columns.values())]


def grid(*models):
    """For trees on the same features."""
    return every_row({feature.name: values_of(feature, *models) for feature in models[0].features})


def holds(region, row):
    """As `region.matches`, for a row that needs no reading."""
    return all(condition.holds(row[condition.feature]) for condition in region.conditions)
