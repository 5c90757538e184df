"""Trees as tables, which one small loop walks. They compile quickly, and at any size.

The loop sees a row as an array `x` of numbers, with NaN for missing. Each input has a slot in it:

    number, boolean    itself
    category           its position in `Slot.levels`, or their count if it is unseen
    date               days since 1970
    timestamp          that and, in the next slot, microseconds since midnight; one float64 cannot hold both
    look-up            the leaf that the same loop reaches in its tree, once the columns have their slots
"""

import datetime as dt
import functools
import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from attrs import frozen

from treerules.export.code.text import c_bytes, day_number, microseconds
from treerules.model.impurity import leaf_values
from treerules.model.inputs import lookup_tree
from treerules.model.nodes import Groups, Split, Test, missing_branch
from treerules.model.scalars import Cut
from treerules.model.schema import Feature
from treerules.model.tree import Tree, outline
from treerules.regions.conditions import Condition, Levels

_WORD = 16  # bits; so no language meets a sign
_DAY = 86_400_000_000

Conjunction = tuple[Condition, ...]


@frozen
class Slot:
    feature: Feature
    position: int
    kind: str  # its type; "level" for a number that is a category; "day" and "time"; or "lookup"

    @functools.cached_property
    def levels(self) -> list[Any]:
        """In the order in which C searches them."""
        if self.kind == "text":
            return sorted(self.feature.levels, key=lambda level: c_bytes(str(level)))
        return (
            sorted(float(each) + 0.0 for each in self.feature.levels)
            if self.kind == "level"
            else [False, True]
        )

    @functools.cached_property
    def codes(self) -> dict[Any, int]:
        return {level: code for code, level in enumerate(self.levels)}


def slots_of(features: Iterable[Feature]) -> list[Slot]:
    def kinds(feature: Feature) -> list[str]:
        if feature.lookup is not None:
            return ["lookup"]
        if feature.has_levels and feature.value_type == "number":
            return ["level"]
        return ["day", "time"] if feature.kind == "timestamp" else [feature.value_type]

    pairs = ((feature, kind) for feature in features for kind in kinds(feature))
    return [Slot(feature, position, kind) for position, (feature, kind) in enumerate(pairs)]


class TableNode(NamedTuple):
    """Asks if `x[slot] <= threshold` or, if `members` is not -1, if bit `x[slot]` of the set there is on.

    The three ways lead to another node or, if negative, to leaf `~way`. Leaves are counted through all trees.
    """

    slot: int
    members: int
    threshold: float
    yes: int
    no: int
    missing: int


@frozen
class Tables:
    roots: list[int]
    nodes: list[TableNode]
    sets: list[tuple[int, ...]]  # to be laid end to end
    lookups: dict[int, int]  # the root for each slot that is looked up
    conjunctions: dict[Conjunction, int]  # for each, a root that leads to leaf 1 if it holds and else to 0


def tables_of(
    trees: Sequence[Tree], slots: Sequence[Slot], conjunctions: Iterable[Conjunction] = ()
) -> Tables:
    inputs = {slot.feature.name: slot for slot in slots if slot.kind != "time"}
    nodes: list[TableNode] = []
    starts: dict[tuple[int, ...], int] = {}
    n_words = 0

    def add(*fields: float) -> int:
        nodes.append(TableNode._make(fields))
        return len(nodes) - 1

    def start_of(words: tuple[int, ...]) -> int:
        nonlocal n_words
        if words not in starts:
            starts[words], n_words = n_words, n_words + len(words)
        return starts[words]

    def lowered(test: Test, children: Sequence[int]) -> int:
        source, missing = inputs[test.feature], children[missing_branch(test)]
        if isinstance(test, Groups):
            rest = children[test.default]
            for branch, (child, group) in enumerate(zip(children, test.groups)):
                if branch != test.default:
                    words = _bits((source.codes[each] for each in group if each is not None), source)
                    rest = add(source.position, start_of(words), 0.0, child, rest, missing)
            return rest
        return at_most(source, test.at, children[0], children[1], missing)

    def at_most(source: Slot, at: Cut, yes: int, no: int, missing: int) -> int:
        if not isinstance(at, dt.date):
            return add(source.position, -1, at, yes, no, missing)
        day = float(day_number(at))
        if source.feature.kind == "timestamp":
            same_day = add(source.position + 1, -1, float(microseconds(at) % _DAY), yes, no, missing)
            yes = add(source.position, -1, day - 1, yes, same_day, missing)
        return add(source.position, -1, day, yes, no, missing)

    def root_of(tree: Tree, leaf_numbers: Iterable[int]) -> int:
        shape = outline(tree)
        way = {position: ~number for position, number in zip(shape.leaves, leaf_numbers)}
        for position in reversed(range(len(shape.nodes))):
            if isinstance(node := shape.nodes[position], Split):
                way[position] = lowered(node.test, [way[child] for child in shape.children[position]])
        return way[0]

    def test_of(holds: int, condition: Condition) -> int:
        """Leads to `holds`, or to leaf 0."""
        source, fails = inputs[condition.feature], ~0
        missing = holds if condition.missing else fails
        if condition.has_none or condition.has_all:
            way = holds if condition.has_all else fails
            return at_most(source, math.inf, way, way, missing)
        if isinstance(condition, Levels):
            words = _bits((source.codes[each] for each in condition.values), source)
            listed, unlisted = (fails, holds) if condition.others else (holds, fails)
            return add(source.position, start_of(words), 0.0, listed, unlisted, missing)
        [(low, high)] = condition.spans
        way = holds if high is None else at_most(source, high, holds, fails, missing)
        return way if low is None else at_most(source, low, fails, way, missing)

    counter = itertools.count()
    roots = [root_of(tree, counter) for tree in trees]
    looked_up = {slot.position: lookup_tree(slot.feature) for slot in slots if slot.kind == "lookup"}
    lookups = {at: root_of(tree, map(int, leaf_values(tree))) for at, tree in looked_up.items()}
    tests = {each: functools.reduce(test_of, each, ~1) for each in dict.fromkeys(conjunctions)}
    # C has no empty array.
    return Tables(
        roots, nodes or [TableNode(0, -1, math.inf, 0, 0, 0)], list(starts) or [(0,)], lookups, tests
    )


def _bits(codes: Iterable[int], source: Slot) -> tuple[int, ...]:
    """With room for the code of unseen values."""
    words = [0] * (len(source.levels) // _WORD + 1)
    for code in codes:
        words[code // _WORD] |= 1 << code % _WORD
    return tuple(words)
