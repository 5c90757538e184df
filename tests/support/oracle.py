"""CART's choice of split, by trying every one on plain lists. It shares no code with the library."""

import itertools
import math
from collections import Counter

from treerules import Leaf, Threshold


def cost(pairs, criterion):
    """Weight times impurity, of (target, weight) pairs."""
    total = sum(weight for _, weight in pairs)
    if criterion == "squared_error":
        mean = pairs[0][0] + sum((value - pairs[0][0]) * weight for value, weight in pairs) / total
        return sum(weight * (value - mean) ** 2 for value, weight in pairs)
    if criterion == "poisson":
        mean = sum(value * weight for value, weight in pairs) / total
        return 2 * sum(weight * value * math.log(value / mean) for value, weight in pairs if value)
    classes = Counter()
    for label, weight in pairs:
        classes[label] += weight
    if criterion == "gini":
        return sum(weight * (1 - weight / total) for weight in classes.values())
    return -sum(weight * math.log2(weight / total) for weight in classes.values())


def left_sides(values, is_ordered):
    """Every set of values that may go left, in the order in which ties are settled."""
    known, missing = sorted(set(values) - {None}), [None] * (None in values)
    if is_ordered:
        for stop in range(1, len(known)):
            yield {*known[:stop], *missing}
            if missing:
                yield set(known[:stop])
        if known and missing:
            yield set(known)
        return
    levels = missing + known
    others = range(1, len(levels))
    subsets = (chosen for size in range(len(others)) for chosen in itertools.combinations(others, size))
    for chosen in sorted(subsets):
        yield {levels[0], *(levels[position] for position in chosen)}


def best_split(columns, ordered, pairs, rows, criterion, min_leaf, min_share=0):
    """The feature, the rows that go left and the gain; or None."""
    whole = cost([pairs[row] for row in rows], criterion)
    least = min_share * sum(weight for _, weight in pairs) * (1 - 1e-9)
    found = []
    for name, column in columns.items():
        for side in left_sides([column[row] for row in rows], name in ordered):
            left = [row for row in rows if column[row] in side]
            right = [row for row in rows if column[row] not in side]
            lighter = min(sum(pairs[row][1] for row in part) for part in (left, right))
            if min(len(left), len(right)) >= min_leaf and lighter >= least:
                costs = [cost([pairs[row] for row in part], criterion) for part in (left, right)]
                found.append((name, left, whole - sum(costs)))
    top = max((gain for _, _, gain in found), default=None)
    return next((split for split in found if split[2] >= top - 1e-9 * whole), None)


def branch(test, value):
    if isinstance(test, Threshold):
        return test.default if value is None else int(value > test.at)
    return next((number for number, group in enumerate(test.groups) if value in group), test.default)


def nodes_with_rows(tree, columns):
    """Each node, with its depth and the rows that reach it."""
    stack = [(tree.root, 0, list(range(len(next(iter(columns.values()))))))]
    while stack:
        node, depth, rows = stack.pop()
        yield node, depth, rows
        if not isinstance(node, Leaf):
            taken = [branch(node.test, columns[node.test.feature][row]) for row in rows]
            for number, child in enumerate(node.children):
                stack.append((child, depth + 1, [row for row, its in zip(rows, taken) if its == number]))
