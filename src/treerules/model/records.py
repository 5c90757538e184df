"""A tree's nodes as lines of JSON, and back."""

import datetime as dt
import functools
import json
import math
from collections.abc import Callable, Iterable
from itertools import repeat
from operator import attrgetter
from typing import Any

import attrs

from treerules.model.criteria import CRITERIA
from treerules.model.nodes import Groups, Leaf, Node, Split, Test, Threshold
from treerules.model.scalars import Cut
from treerules.model.stats import ClassStats, Stats
from treerules.model.tree import Tree

Record = dict[str, Any]

dump = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode
_STATS = {each.stats: attrs.fields_dict(each.stats).keys() for each in CRITERIA.values()}
_KEYS = {
    "value": {"depth", "stats", "value", "probabilities"},
    "at": {"depth", "stats", "feature", "default", "at"},
    "groups": {"depth", "stats", "feature", "default", "groups"},
}
"""Of each kind of node, by the key that tells its kind."""


def write_nodes(tree: Tree) -> list[str]:
    """Python spells finite floats, and lists of them, as JSON does."""
    text = functools.cache(dump)
    value, stats, lines = text if tree.classes else repr, _stats_writer(CRITERIA[tree.criterion].stats), []
    stack = [(tree.root, 0)]
    while stack:
        node, depth = stack.pop()
        end = "" if node.stats is None else stats(node.stats)
        if isinstance(node, Leaf):
            end = f', "probabilities": {list(node.probabilities)}{end}' if node.probabilities else end
            lines.append(f'{{"depth": {depth}, "value": {value(node.value)}{end}}}')
            continue
        test = node.test
        stack += zip(node.children[::-1], repeat(depth + 1))
        sides = (
            f'"groups": {dump(test.groups)}' if isinstance(test, Groups) else f'"at": {_write_cut(test.at)}'
        )
        lines.append(
            f'{{"depth": {depth}, "feature": {text(test.feature)}, {sides}, "default": {test.default}{end}}}'
        )
    return lines


def _stats_writer(kind: type[Stats]) -> Callable[[Any], str]:
    if kind is ClassStats:
        return lambda stats: f', "stats": {{"weights": {list(stats.weights)}}}'
    template = ', "stats": {' + ", ".join(f'"{name}": %r' for name in _STATS[kind]) + "}"
    fields = attrgetter(*_STATS[kind])
    return lambda stats: template % fields(stats)


def _write_cut(at: Cut) -> str:
    if isinstance(at, float):
        return repr(at) if math.isfinite(at) else f'"{at}"'
    return f'"{at.isoformat()}"'


def pick(record: Any, required: Iterable[str], optional: Iterable[str], unknown: set[str]) -> Record:
    """The entries with these keys. Any other key is added to `unknown`."""
    if not isinstance(record, dict):
        raise ValueError(f"{record!r:.40} should be an object")
    known = {key: record[key] for key in required} | {key: record[key] for key in optional if key in record}
    unknown |= record.keys() - known.keys()
    return known


def read_nodes(records: list[Any], unknown: set[str]) -> Node:
    """The root. It uses up `records`, from the end, so that children come before their parents."""
    if not isinstance(records, list):
        raise ValueError("the nodes should be a list")
    done: list[Node] = []
    depths: list[int] = []
    while records:
        if not isinstance(record := records.pop(), dict):
            raise ValueError("each node should be an object")
        kinds, depth = record.keys() & _KEYS.keys(), record["depth"]
        if len(kinds) != 1:
            raise ValueError("each node needs just one of 'value', 'at' and 'groups'")
        unknown |= record.keys() - _KEYS[kind := kinds.pop()]
        stats = _read_stats(record["stats"], unknown) if "stats" in record else None
        if kind == "value":
            node: Node = Leaf(record["value"], stats, record.get("probabilities"))
        else:
            count = (test := _read_test(record)).n_branches
            if depths[-count:] != [depth + 1] * count:
                raise ValueError("the depths of its nodes do not match their order")
            node = Split(test, done[: -count - 1 : -1], stats)
            del done[-count:], depths[-count:]
        done.append(node)
        depths.append(depth)
    if depths != [0]:
        raise ValueError("its nodes do not form one tree")
    return done[0]


def _read_test(record: Record) -> Test:
    if "groups" in record:
        return Groups(record["feature"], record["groups"], record["default"])
    return Threshold(record["feature"], _read_cut(record["at"]), record["default"])


def _read_cut(at: float | str) -> Cut:
    if at in ("inf", "-inf"):
        return float(at)
    if isinstance(at, str):
        return dt.datetime.fromisoformat(at) if "T" in at else dt.date.fromisoformat(at)
    if at in (math.inf, -math.inf):
        raise ValueError('a threshold is too large for float64 (infinity is spelt "inf")')
    return at


def _read_stats(record: Any, unknown: set[str]) -> Stats:
    """Each class of statistics is known by the names of its fields."""
    if not isinstance(record, dict):
        raise ValueError("a node's statistics should be an object")
    kind = _stats_with(tuple(record))
    return kind(**(record if record.keys() == _STATS[kind] else pick(record, _STATS[kind], (), unknown)))


@functools.lru_cache
def _stats_with(keys: tuple[str, ...]) -> type[Stats]:
    return min(_STATS, key=lambda kind: len(_STATS[kind] ^ set(keys)))
