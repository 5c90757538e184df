"""Rows on which a faulty copy of a tree is likely to give another answer.

A wrong test hides unless the branches that it confuses answer differently. So a row puts one feature at a
critical value of one test, and sets the other features so that the answer depends on the branch.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from attrs import frozen
from toolz import unique

from treerules.model.nodes import Groups, Split, Test, Threshold, missing_branch, preorder
from treerules.model.scalars import following, previous
from treerules.model.schema import Feature
from treerules.model.traversal import fold_up
from treerules.model.tree import Tree, outline
from treerules.probes.values import ProbeColumns, as_read, critical_values, laxly_compared
from treerules.regions.boxes import Box, branches, is_reachable, node_boxes, reach
from treerules.regions.conditions import Condition, Levels, Ranges
from treerules.regions.examples import anything
from treerules.regions.ladder import fallback_child
from treerules.scoring.rows import Row

_MIXED = object()


def aimed_rows(
    tree: Tree, answers: Sequence[Any], columns: ProbeColumns, *, is_edited: bool
) -> Iterator[Row]:
    """A row in each leaf, and rows around each split. `answers` has each leaf's, in the order of rule ids.

    If the copy `is_edited`, its thresholds may have moved far.
    """
    shape = outline(tree)
    own = dict(zip(shape.leaves, answers))

    def agreed(position: int, below: list[Any]) -> Any:
        return below[0] if len(set(below)) == 1 else own.get(position, _MIXED)

    search = _Search(tree, columns, fold_up(tree, agreed), is_edited)
    for position, (node, box) in enumerate(zip(shape.nodes, node_boxes(tree))):
        if is_reachable(box):
            yield from search.around(position, node.test) if isinstance(node, Split) else columns.row_in(box)


@frozen
class _Search:
    tree: Tree
    columns: ProbeColumns
    agreed: Sequence[Any]  # for each node, the answer of all the leaves below it, or _MIXED
    is_edited: bool

    def around(self, position: int, test: Test) -> Iterator[Row]:
        """Rows that reach a split with each of its critical values."""
        feature, box = self.columns.features[test.feature], node_boxes(self.tree)[position]
        arriving = box.get(feature.name) or anything(feature)
        children_for = self._children(position, test)

        def telling(stored: Any) -> list[Row]:
            value = as_read(stored, feature)
            own, *rivals = children_for(value)
            pinned = {**box, feature.name: _only(value, feature)}
            found = (row for rival in rivals for row in self._telling(pinned, own, rival))
            return [{**row, feature.name: stored} for row in found]

        for stored in unique(self.columns.held(arriving, critical_values(test, feature, arriving))):
            if rows := telling(stored):
                yield from rows
                continue
            value = as_read(stored, feature)
            plain = self.columns.row_in({**box, feature.name: _only(value, feature)})
            yield from ({**row, feature.name: stored} for row in plain)
            if self.is_edited:
                further = self.columns.held(arriving, self._further(position, test, value))
                yield from next(filter(None, map(telling, further)), ())

    def _children(self, position: int, test: Test) -> Callable[[Any], list[int]]:
        """A value's child, then those to which a fault could send it. A wide split has too many to try."""
        children = outline(self.tree).children[position]
        usual = [children[0], children[-1], children[test.default], fallback_child(self.tree, position)]
        listed: dict[Any, int] = {}
        alike: dict[Any, list[int]] = {}
        for child, group in zip(children, test.groups if isinstance(test, Groups) else ()):
            for category in group:
                listed[category] = child
                alike.setdefault(laxly_compared(category), []).append(child)

        def children_for(value: Any) -> list[int]:
            if value is None:
                return list(unique([children[missing_branch(test)], *children]))
            if isinstance(test, Groups):
                own = listed.get(value, children[test.default])
            else:
                own = children[not test.is_unbounded and value > test.at]
            return list(unique([own, *sorted({*usual, *alike.get(laxly_compared(value), ())})]))

        return children_for

    def _further(self, position: int, test: Test, value: Any) -> list[Any]:
        """If both sides agree next to a threshold, a move shows only once it passes a cut below it."""
        if isinstance(test, Groups) or value is None or self.agreed[position] is not _MIXED:
            return []
        below = (
            node.test for node in preorder(outline(self.tree).nodes[position]) if isinstance(node, Split)
        )
        same = (each for each in below if isinstance(each, Threshold) and each.feature == test.feature)
        cuts: list[Any] = sorted({each.at for each in same if not each.is_unbounded})
        if not test.is_unbounded and value > test.at:
            return [above for cut in cuts if cut >= value and (above := following(cut)) is not None]
        return [cut for cut in reversed(cuts) if cut < value]

    def _telling(self, box: Box, own: int, rival: int) -> list[Row]:
        """One row in the box that two subtrees answer differently, if there is any."""
        shape = branches(self.tree)
        if self.agreed[own] is not _MIXED and self.agreed[own] == self.agreed[rival]:
            return []
        for leaf, part in reach(shape, box, own):
            if self.agreed[leaf] == self.agreed[rival]:
                continue
            for other, overlap in reach(shape, part, rival):
                if self.agreed[leaf] != self.agreed[other] and (rows := self.columns.row_in(overlap)):
                    return rows
        return []


def _only(value: Any, feature: Feature) -> Condition:
    if feature.has_levels:
        return Levels(feature.name, () if value is None else (value,), others=False, missing=value is None)
    return Ranges(feature.name, () if value is None else ((previous(value), value),), missing=value is None)
