"""Sets of rows, with one condition per feature, and the leaves that such a set reaches."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from attrs import frozen

from treerules.model.nodes import Split
from treerules.model.scalars import Label
from treerules.model.schema import Feature
from treerules.model.tree import Tree, once_per_tree, outline
from treerules.regions.conditions import FEW, Condition, Levels, branch_conditions, is_empty, is_everything
from treerules.scoring.rows import read_row
from treerules.words.branches import describe_all

Box = Mapping[str, Condition]
"""The rows that meet every condition. A feature that it does not name may have any value."""

Branch = tuple[Condition, int]
"""The values that take it, and the position of its child."""


class Fork(tuple[Branch, ...]):
    """A node's branches, in order. A leaf has none."""

    def near(self, condition: Condition | None) -> Sequence[Branch]:
        """In order, the branches that values of the condition take, and perhaps others."""
        if len(self) < FEW or not isinstance(condition, Levels) or condition.others:
            return self
        listing, rest = self._index
        return [self[at] for at in sorted({*rest, *(listing[v] for v in condition.values if v in listing)})]

    @functools.cached_property
    def _index(self) -> tuple[dict[Label, int], list[int]]:
        """The branch that lists each category, and the branches that take more than they list."""
        conditions: list[Any] = [condition for condition, _ in self]
        listing = {
            value: at for at, each in enumerate(conditions) if not each.others for value in each.values
        }
        return listing, [at for at, each in enumerate(conditions) if each.others or each.missing]


Branches = Sequence[Fork]
"""For each node of an outline."""


@frozen(repr=False)
class Region:
    """The rows that meet all `conditions`. `features` holds the feature of each."""

    conditions: tuple[Condition, ...]
    features: tuple[Feature, ...]

    def matches(self, row: Any) -> bool:
        """Whether a row, given with the names of its columns, lies in the region."""
        values = read_row(row, self.features, needs_names=True)
        return all(condition.holds(values[condition.feature]) for condition in self.conditions)

    def __str__(self) -> str:
        return describe_all(self.conditions)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self}>"


def box_of(region: Region) -> Box:
    return {condition.feature: condition for condition in region.conditions}


def is_reachable(box: Box) -> bool:
    return not any(map(is_empty, box.values()))


def narrowed(box: Box, condition: Condition) -> Box:
    """The box's rows that also meet the condition."""
    name = condition.feature
    if is_everything(condition):
        return box
    return {**box, name: box[name] & condition if name in box else condition}


def intersection(one: Box, other: Box) -> Box:
    both = {**one, **other, **{name: one[name] & other[name] for name in one if name in other}}
    return {name: condition for name, condition in both.items() if not is_everything(condition)}


@once_per_tree
def branches(tree: Tree) -> Branches:
    shape = outline(tree)
    return tuple(
        Fork(zip(branch_conditions(node.test), children) if isinstance(node, Split) else ())
        for node, children in zip(shape.nodes, shape.children)
    )


@once_per_tree
def node_boxes(tree: Tree) -> tuple[Box, ...]:
    """For each node of the outline, exactly the rows that reach it, with features in path order."""
    boxes: list[Box] = [{}] * len(branches(tree))
    for position, children in enumerate(branches(tree)):
        for condition, child in children:
            boxes[child] = narrowed(boxes[position], condition)
    return tuple(boxes)


def reach(shape: Branches, box: Box, start: int = 0) -> Iterator[tuple[int, Box]]:
    """Sends a box down from a node. Gives each leaf that part of it reaches, left to right, and the part."""
    stack = [(start, box)]
    while stack:
        position, box = stack.pop()
        if not (fork := shape[position]):
            yield position, box
            continue
        for condition, child in reversed(fork.near(box.get(fork[0][0].feature))):
            part = narrowed(box, condition)
            if not is_empty(part.get(condition.feature, condition)):
                stack.append((child, part))
