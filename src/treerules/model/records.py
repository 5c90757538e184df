"""A tree's nodes as lines of JSON, and back. There may be very many, so they are read a column at a time."""

import datetime as dt
import functools
import json
import math
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, compress, repeat
from operator import attrgetter, itemgetter
from typing import Any

import attrs

from treerules.model.criteria import CRITERIA
from treerules.model.nodes import Groups, Leaf, Node, Split, Test, Threshold
from treerules.model.scalars import Cut, as_cut
from treerules.model.stats import ClassStats, Stats, as_amounts
from treerules.model.tree import Tree
from treerules.model.unchecked import blanks, filled

Record = dict[str, Any]
Columns = dict[str, Sequence[Any]]

dump = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode
_BLOCK = 1024  # so many records stay in the processor's cache
_STATS = {each.stats: attrs.fields_dict(each.stats).keys() for each in CRITERIA.values()}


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
        block = records[: -_BLOCK - 1 : -1]
        del records[-_BLOCK:]
        for node, record in zip(_by_shape(block, functools.partial(_read_alike, unknown=unknown)), block):
            depth = record["depth"]
            if type(node) is Split:
                count = node.test.n_branches
                if depths[-count:] != [depth + 1] * count:
                    raise ValueError("the depths of its nodes do not match their order")
                object.__setattr__(node, "children", tuple(done[: -count - 1 : -1]))
                del done[-count:], depths[-count:]
            done.append(node)
            depths.append(depth)
    if depths != [0]:
        raise ValueError("its nodes do not form one tree")
    return done[0]


def _by_shape(records: Sequence[Any], read: Callable[[list[Record]], Sequence[Any]]) -> list[Any]:
    """Reads together the records that have the same keys."""
    if set(map(type, records)) - {dict}:
        raise ValueError("each node, and its statistics, should be an object")
    shapes = list(map(tuple, records))
    found = {
        shape: iter(read(list(compress(records, map(shape.__eq__, shapes)))))
        for shape in dict.fromkeys(shapes)
    }
    return list(map(next, map(found.__getitem__, shapes)))


def _columns(
    records: list[Record], required: Iterable[str], optional: Iterable[str], unknown: set[str]
) -> Columns:
    return {key: list(map(itemgetter(key), records)) for key in pick(records[0], required, optional, unknown)}


def _read_alike(records: list[Record], unknown: set[str]) -> Sequence[Node]:
    """The splits do not have their children yet."""
    kinds = records[0].keys() & {"value", "groups", "at"}
    if len(kinds) != 1:
        raise ValueError("each node needs just one of 'value', 'at' and 'groups'")
    keys = (("value",), ("probabilities",)) if "value" in kinds else (("feature", "default", *kinds), ())
    columns = _columns(records, ("depth", *keys[0]), ("stats", *keys[1]), unknown)
    stats = columns.pop("stats", None)
    stats = (
        _by_shape(stats, functools.partial(_read_stats, unknown=unknown)) if stats else [None] * len(records)
    )
    del columns["depth"]
    if "value" in kinds:
        return filled(blanks(Leaf, len(records)), stats=stats, **_converted(Leaf, columns))
    tests = _read_tests(columns)
    return filled(blanks(Split, len(records)), test=tests, children=[()] * len(records), stats=stats)


def _read_tests(columns: Columns) -> Sequence[Test]:
    if "groups" in columns:
        return list(map(Groups, columns["feature"], columns["groups"], columns["default"]))
    cuts = columns["at"]
    columns = _converted(
        Threshold, columns | {"at": cuts if _are_finite(cuts) else list(map(_read_cut, cuts))}
    )
    Threshold(columns["feature"][0], 0, max(columns["default"]))  # refuses a third branch
    return filled(blanks(Threshold, len(cuts)), **columns)


def _read_cut(at: float | str) -> Cut:
    if at in ("inf", "-inf"):
        return float(at)
    if isinstance(at, str):
        return dt.datetime.fromisoformat(at) if "T" in at else dt.date.fromisoformat(at)
    if at in (math.inf, -math.inf):
        raise ValueError('a threshold is too large for float64 (infinity is spelt "inf")')
    return at


def _read_stats(records: list[Record], unknown: set[str]) -> Sequence[Stats]:
    """Each class of statistics is known by the names of its fields."""
    kind = min(_STATS, key=lambda kind: len(_STATS[kind] ^ records[0].keys()))
    return filled(
        blanks(kind, len(records)), **_converted(kind, _columns(records, _STATS[kind], (), unknown))
    )


def _converted(kind: Any, columns: Columns) -> Columns:
    """What the constructor would make of each column, with as few calls of its converters as settle that."""
    return {name: _each(attrs.fields_dict(kind)[name].converter, values) for name, values in columns.items()}


def _each(convert: Any, values: Sequence[Any]) -> Sequence[Any]:
    types = set(map(type, values))
    if types in ({str}, {int}, {bool}):
        return list(map({value: convert(value) for value in set(values)}.__getitem__, values))
    if _are_finite(values):  # a float is kept as it is, if it lies in some range
        convert(min(values)), convert(max(values))
        return values if convert is not as_cut or 0 not in values else list(map(convert, values))  # -0.0
    if (
        convert is as_amounts
        and types == {list}
        and _are_finite(amounts := list(chain.from_iterable(values)))
    ):
        convert([min(amounts)])
        return list(map(tuple, values))
    return list(map(convert, values))


def _are_finite(values: Sequence[Any]) -> bool:
    return set(map(type, values)) == {float} and math.isfinite(sum(values))
