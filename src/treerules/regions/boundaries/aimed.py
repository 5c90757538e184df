"""Rows on which a faulty copy of a tree is likely to give another answer.

A wrong test hides unless the branches that it confuses answer differently. So a probe puts one feature at a
critical value of one test, and sets the other features so that the answer depends on the branch.
"""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from attrs import field, frozen
from toolz import unique

from treerules.model.nodes import Groups, Split, Test
from treerules.model.schema import Feature
from treerules.model.traversal import fold_up
from treerules.model.tree import Tree, outline
from treerules.regions.boundaries.fallback import fallback_child
from treerules.regions.boundaries.values import Nearest, as_read, critical_values, folded, stored_in
from treerules.regions.boxes import Box, branches, is_reachable, node_boxes, reach
from treerules.regions.conditions import Condition, Levels, Ranges, previous
from treerules.regions.examples import anything, values_in
from treerules.regions.rows import Row

_MIXED = object()


def aimed_rows(tree: Tree, answers: Sequence[Any], nearest: Mapping[Feature, Nearest]) -> Iterator[Row]:
    """A row in each leaf, and rows around each split. `answers` has each leaf's, in the order of rule ids."""
    plan = outline(tree)
    own = dict(zip(plan.leaves, answers))
    agreed: list[Any] = fold_up(
        tree, lambda at, below: below[0] if len({*below}) == 1 else own.get(at, _MIXED)
    )
    search = _Search(tree, {feature.name: feature for feature in nearest}, nearest, agreed)
    for position, (node, box) in enumerate(zip(plan.nodes, node_boxes(tree))):
        if is_reachable(box):
            rows = search.around(position, node.test) if isinstance(node, Split) else [search.row_in(box)]
            yield from (row for row in rows if row is not None)


@frozen
class _Search:
    tree: Tree
    features: Mapping[str, Feature]
    nearest: Mapping[Feature, Nearest]
    agreed: Sequence[Any]  # for each node, the answer of all the leaves below it, or _MIXED
    _plain: dict[Condition, list[Any]] = field(factory=dict, init=False)

    def around(self, position: int, test: Test) -> Iterator[Row | None]:
        """Rows that reach a split with each of its critical values."""
        feature, box = self.features[test.feature], node_boxes(self.tree)[position]
        arriving = box.get(feature.name) or anything(feature)
        children = branches(self.tree)[position]
        rivals_of = self._rivals(position, test)
        critical = critical_values(test, feature, arriving)
        for stored in unique(stored_in(arriving, critical, feature, self.nearest[feature])):
            value = as_read(stored, feature)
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
        usual = [children[0], children[-1], children[test.default], fallback_child(self.tree, position)]
        alike: dict[Any, list[int]] = {}
        for child, group in zip(children, test.groups if isinstance(test, Groups) else ()):
            for category in group:
                alike.setdefault(folded(category), []).append(child)
        return lambda value: children if value is None else sorted({*usual, *alike.get(folded(value), ())})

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
                inside = stored_in(condition, values_in(condition, feature), feature, self.nearest[feature])
                self._plain[condition] = list(itertools.islice(inside, 1))
            if not self._plain[condition]:
                return None
            [row[name]] = self._plain[condition]
        return row


def _only(value: Any, feature: Feature) -> Condition:
    if feature.has_levels:
        return Levels(feature.name, () if value is None else (value,), others=False, missing=value is None)
    return Ranges(feature.name, () if value is None else ((previous(value), value),), missing=value is None)
