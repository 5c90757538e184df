"""Trees as tables, which one small loop walks. They compile quickly, and at any size."""

import datetime as dt
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from attrs import frozen

from treerules.export.code.program import Input, day_number, microseconds
from treerules.model.nodes import Groups, Split, Test, missing_branch
from treerules.model.tree import Tree, outline

_WORD = 16  # bits; so no language meets a sign
_DAY = 86_400_000_000


class Node(NamedTuple):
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
    nodes: list[Node]
    sets: list[tuple[int, ...]]  # to be laid end to end


def tables_of(trees: Sequence[Tree], inputs: Mapping[str, Input]) -> Tables:
    roots: list[int] = []
    nodes: list[Node] = []
    starts: dict[tuple[int, ...], int] = {}
    n_leaves = n_words = 0

    def add(*fields: float) -> int:
        nodes.append(Node._make(fields))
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
                    rest = add(source.slot, start_of(words), 0.0, child, rest, missing)
            return rest
        yes, no = children
        if not isinstance(test.at, dt.date):
            return add(source.slot, -1, test.at, yes, no, missing)
        day = float(day_number(test.at))
        if source.feature.kind == "timestamp":
            same_day = add(source.slot + 1, -1, float(microseconds(test.at) % _DAY), yes, no, missing)
            yes = add(source.slot, -1, day - 1, yes, same_day, missing)
        return add(source.slot, -1, day, yes, no, missing)

    for tree in trees:
        plan = outline(tree)
        way = {position: ~leaf for leaf, position in enumerate(plan.leaves, n_leaves)}
        for position in reversed(range(len(plan.nodes))):
            if isinstance(node := plan.nodes[position], Split):
                way[position] = lowered(node.test, [way[child] for child in plan.children[position]])
        roots.append(way[0])
        n_leaves += len(plan.leaves)
    return Tables(roots, nodes or [Node(0, -1, math.inf, 0, 0, 0)], list(starts))  # C has no empty array


def _bits(codes: Iterable[int], source: Input) -> tuple[int, ...]:
    """With room for the code of unseen values."""
    words = [0] * (len(source.levels) // _WORD + 1)
    for code in codes:
        words[code // _WORD] |= 1 << code % _WORD
    return tuple(words)
