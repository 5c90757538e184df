"""Rows on which a faulty copy of a tree is likely to give another answer.

A wrong test hides unless the branches that it confuses answer differently. So a probe puts one feature at a
critical value of one test, and sets the other features so that the answer depends on the branch.
"""

import datetime as dt
import itertools
import math
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from attrs import field, frozen
from toolz import unique

from treerules.export.ladder import last_child
from treerules.model.nodes import Groups, Split, Test
from treerules.model.schema import Feature
from treerules.model.tree import Tree, outline
from treerules.regions.boxes import Box, branches, is_reachable, node_boxes, reach
from treerules.regions.conditions import Condition, Levels, Ranges, following, previous
from treerules.regions.examples import anything, values_in
from treerules.regions.rows import Row

Nearest = Callable[[Any], Sequence[Any]]
"""From a value to those next to it that a column can hold. For None, they are the forms of missing."""


def probe_rows(tree: Tree, answers: Sequence[Any], nearest: Mapping[Feature, Nearest]) -> Iterator[Row]:
    """Distinct rows of the features in `nearest`. `answers` has each leaf's, in the order of rule ids."""
    search = _Search(tree, {feature.name: feature for feature in nearest}, nearest, _agreed(tree, answers))
    rows = (
        row
        for position, (node, box) in enumerate(zip(outline(tree).nodes, node_boxes(tree)))
        if is_reachable(box)
        for row in (search.around(position, node.test) if isinstance(node, Split) else [search.row_in(box)])
    )
    return distinct_rows(row for row in rows if row is not None)


def distinct_rows(rows: Iterable[Row]) -> Iterator[Row]:
    yield from unique(rows, key=lambda row: tuple(row.values()))


_MIXED = object()


def _agreed(tree: Tree, answers: Sequence[Any]) -> list[Any]:
    """For each node, the answer of all the leaves below it, or _MIXED."""
    plan = outline(tree)
    agreed = [_MIXED] * len(plan.nodes)
    for position, answer in zip(plan.leaves, answers):
        agreed[position] = answer
    for position, children in reversed(list(enumerate(plan.children))):
        if len({agreed[child] for child in children}) == 1:
            agreed[position] = agreed[children[0]]
    return agreed


@frozen
class _Search:
    tree: Tree
    features: Mapping[str, Feature]
    nearest: Mapping[Feature, Nearest]
    agreed: Sequence[Any]
    _plain: dict[Condition, list[Any]] = field(factory=dict, init=False)

    def around(self, position: int, test: Test) -> Iterator[Row | None]:
        """Rows that reach a split with each of its critical values."""
        feature, box = self.features[test.feature], node_boxes(self.tree)[position]
        arriving = box.get(feature.name) or anything(feature)
        children = branches(self.tree)[position]
        rivals_of = self._rivals(position, test)
        for stored in unique(
            itertools.chain(*map(self.nearest[feature], _critical(test, feature, arriving)))
        ):
            value = as_read(stored, feature)
            if not arriving.holds(value):
                continue
            pinned = {**box, feature.name: _only(value, feature)}
            own = next(child for condition, child in children if condition.holds(value))
            found = (self._telling(pinned, own, rival) for rival in rivals_of(value) if rival != own)
            rows: list[Row | None] = [row for row in found if row is not None]
            yield from (
                None if row is None else {**row, feature.name: stored}
                for row in rows or [self.row_in(pinned)]
            )

    def _rivals(self, position: int, test: Test) -> Callable[[Any], Sequence[int]]:
        """The children to which a fault could send a value. Trying all would be quadratic in a wide split."""
        children = outline(self.tree).children[position]
        usual = [children[0], children[-1], children[test.default], last_child(self.tree, position)]
        alike: dict[Any, list[int]] = {}
        for child, group in zip(children, test.groups if isinstance(test, Groups) else ()):
            for category in group:
                alike.setdefault(_folded(category), []).append(child)
        return lambda value: children if value is None else sorted({*usual, *alike.get(_folded(value), ())})

    def _telling(self, box: Box, own: int, rival: int) -> Row | None:
        """A row in the box that two subtrees answer differently, if there is one."""
        plan = branches(self.tree)
        if self.agreed[own] is not _MIXED and self.agreed[own] == self.agreed[rival]:
            return None
        for leaf, part in reach(plan, box, own):
            if self.agreed[leaf] == self.agreed[rival]:
                continue
            for other, overlap in reach(plan, part, rival):
                if self.agreed[leaf] != self.agreed[other] and (row := self.row_in(overlap)) is not None:
                    return row
        return None

    def row_in(self, box: Box) -> Row | None:
        """A plain row in the box, if the columns can hold one."""
        row = {}
        for name, feature in self.features.items():
            condition = box.get(name) or anything(feature)
            if condition not in self._plain:
                stored = (
                    near for value in values_in(condition, feature) for near in self.nearest[feature](value)
                )
                inside = (value for value in stored if condition.holds(as_read(value, feature)))
                self._plain[condition] = list(itertools.islice(inside, 1))
            if not self._plain[condition]:
                return None
            [row[name]] = self._plain[condition]
        return row


def _critical(test: Test, feature: Feature, arriving: Condition) -> Iterator[Any]:
    yield None
    if isinstance(test, Groups):
        yield from values_in(arriving, feature)
        known = set(feature.levels)
        yield from (twin for category in test.categories for twin in _look_alikes(category, known))
    elif not test.is_unbounded or feature.kind == "numeric":
        yield from (test.at, following(test.at))
    if feature.kind == "numeric":
        yield from (-math.inf, math.inf)
    if not isinstance(test, Groups) and test.is_unbounded:
        yield from values_in(arriving, feature)


def _look_alikes(category: Any, known: set[Any]) -> Iterator[Any]:
    """Unseen values that a lax comparison takes for the category."""
    if not isinstance(category, str):
        yield from () if isinstance(category, bool) else [following(float(category))]
        return
    decomposed = unicodedata.normalize("NFD", category)
    kinds = [
        _recased(category, str.isascii),  # SQLite ignores the case of ASCII letters only
        _recased(category, lambda letter: not letter.isascii()),
        (category + " " * count for count in itertools.count(1)),
        [category.rstrip(" ")],
        [decomposed, unicodedata.normalize("NFC", category)],
        [_unaccented(category), unicodedata.normalize("NFC", category[:1] + "\u0301") + category[1:]],
    ]
    for variants in kinds:
        yield from itertools.islice((variant for variant in variants if variant not in known), 1)


def _recased(text: str, is_eligible: Callable[[str], bool]) -> Iterator[str]:
    cases = (dict.fromkeys([each, each.swapcase()] if is_eligible(each) else [each]) for each in text)
    return map("".join, itertools.product(*cases))


def _unaccented(text: str) -> str:
    return "".join(each for each in unicodedata.normalize("NFD", text) if not unicodedata.combining(each))


def _folded(value: Any) -> Any:
    return _unaccented(value.upper().casefold()).rstrip(" ") if isinstance(value, str) else value


def as_read(stored: Any, feature: Feature) -> Any:
    """A column's value as the feature's conditions take it."""
    if stored is None or stored != stored:
        return None
    if isinstance(stored, dt.date):
        moment = stored if isinstance(stored, dt.datetime) else dt.datetime.combine(stored, dt.time())
        return moment.date() if feature.kind == "date" else moment
    if isinstance(stored, str):
        return stored
    return bool(stored) if feature.levels and isinstance(feature.levels[0], bool) else float(stored)


def _only(value: Any, feature: Feature) -> Condition:
    if feature.has_levels:
        return Levels(feature.name, () if value is None else (value,), others=False, missing=value is None)
    return Ranges(feature.name, () if value is None else ((previous(value), value),), missing=value is None)
