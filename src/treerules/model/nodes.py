"""Tests and nodes. Nothing here recurses, so a tree may be of any depth."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any

from attrs import field, frozen

from treerules.errors import TreeRulesError, check_whole
from treerules.model.scalars import (
    Cut,
    Label,
    as_cut,
    as_finite,
    as_label,
    as_name,
    as_tuple,
    check_distinct_and_alike,
    typed,
)
from treerules.model.stats import Stats


def _as_position(value: int) -> int:
    check_whole("default", value, 0)
    return int(value)


def _as_groups(groups: Iterable[Iterable[Label | None]]) -> tuple[tuple[Label | None, ...], ...]:
    return tuple(
        tuple(None if value is None else as_label(value) for value in as_tuple(group, "Each group"))
        for group in as_tuple(groups, "groups")
    )


def _check_default(test: Test) -> None:
    if test.default >= test.n_branches:
        raise TreeRulesError(
            f"The test on {test.feature!r} has {test.n_branches} branches, so its default must be "
            f"0 to {test.n_branches - 1}, not {test.default}."
        )


def _check_stats(stats: object) -> None:
    if stats is not None and not isinstance(stats, Stats):
        raise TreeRulesError(f"stats must be a ClassStats, a ValueStats or None, not {stats!r}.")


@frozen
class Threshold:
    """Child 0 if `value <= at`, else child 1. A missing value takes child `default`."""

    feature: str = field(converter=as_name)
    at: Cut = field(converter=as_cut)
    default: int = field(default=0, converter=_as_position)

    def __attrs_post_init__(self) -> None:
        _check_default(self)

    @property
    def n_branches(self) -> int:
        return 2

    @property
    def is_unbounded(self) -> bool:
        """Whether every value passes, so that the test can only ask if one is missing."""
        return self.at == math.inf


@frozen
class Groups:
    """One tuple of categories per child. None stands for missing; whatever is unlisted takes `default`."""

    feature: str = field(converter=as_name)
    groups: tuple[tuple[Label | None, ...], ...] = field(
        converter=_as_groups, eq=lambda groups: tuple(map(typed, groups))
    )
    default: int = field(default=0, converter=_as_position)

    def __attrs_post_init__(self) -> None:
        what = f"The groups of {self.feature!r}"
        if len(self.groups) < 2:
            raise TreeRulesError(f"{what} must be at least two: one tuple of categories per child.")
        _check_default(self)
        check_distinct_and_alike(self.categories, what)
        if sum(group.count(None) for group in self.groups) > 1:
            raise TreeRulesError(f"{what} list None twice. Missing values can take only one branch.")

    @property
    def n_branches(self) -> int:
        return len(self.groups)

    @property
    def categories(self) -> tuple[Label, ...]:
        """All that the groups list, but for None."""
        return tuple(value for group in self.groups for value in group if value is not None)


Test = Threshold | Groups


def missing_branch(test: Test) -> int:
    """The child that a missing value takes."""
    groups = test.groups if isinstance(test, Groups) else ()
    return next((branch for branch, group in enumerate(groups) if None in group), test.default)


def _as_probabilities(values: Iterable[float] | None) -> tuple[float, ...] | None:
    if values is None:
        return None
    shares = tuple(map(as_finite, as_tuple(values, "probabilities")))
    if not shares or min(shares) < 0 or abs(sum(shares) - 1) > 1e-6:  # float32 shares add up no better
        raise TreeRulesError(f"Probabilities must be at least 0 and add up to 1, not be {shares}.")
    return shares


@frozen(repr=False)
class Leaf:
    """An answer. `value` alone decides the prediction. Stated `probabilities` win over those of `stats`."""

    value: Label = field(converter=as_label, eq=lambda value: (type(value), value))
    stats: Stats | None = None
    probabilities: tuple[float, ...] | None = field(default=None, converter=_as_probabilities)

    def __attrs_post_init__(self) -> None:
        _check_stats(self.stats)

    def __repr__(self) -> str:
        stated = "" if self.probabilities is None else f", probabilities={self.probabilities}"
        return f"Leaf(value={self.value!r}, stats={self.stats!r}{stated})"


def _as_children(children: Iterable[Node]) -> tuple[Node, ...]:
    return as_tuple(children, "children")


@frozen(eq=False, repr=False, getstate_setstate=False)
class Split:
    """A test, and one child for each of its branches."""

    test: Test
    children: tuple[Node, ...] = field(converter=_as_children)
    stats: Stats | None = None

    def __attrs_post_init__(self) -> None:
        if not isinstance(self.test, Test):
            raise TreeRulesError(f"A split's test must be a Threshold or a Groups, not {self.test!r}.")
        if len(self.children) != self.test.n_branches:
            raise TreeRulesError(
                f"The test on {self.test.feature!r} has {self.test.n_branches} branches but "
                f"{len(self.children)} children. Give one child per branch."
            )
        for child in self.children:
            if not isinstance(child, Node):
                raise TreeRulesError(f"A child must be a Leaf or a Split, not {child!r}. Wrap it in Leaf().")
        _check_stats(self.stats)

    def __eq__(self, other: object) -> bool:
        return flatten(self) == flatten(other) if isinstance(other, Split) else NotImplemented

    def __hash__(self) -> int:
        return hash(flatten(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return assemble, (flatten(self),)

    def __repr__(self) -> str:
        return f"Split({self.test!r}, <{len(self.children)} children>, {self.stats!r})"


Node = Leaf | Split
FlatNode = Leaf | tuple[Test, Stats | None]
"""A leaf, or a split without its children."""


def preorder(root: Node) -> list[Node]:
    """Each node before its children, left to right."""
    nodes, stack = [], [root]
    while stack:
        nodes.append(node := stack.pop())
        if isinstance(node, Split):
            stack += node.children[::-1]
    return nodes


def flatten(root: Node) -> tuple[FlatNode, ...]:
    return tuple(node if isinstance(node, Leaf) else (node.test, node.stats) for node in preorder(root))


def assemble(flat: Sequence[FlatNode]) -> Node:
    """The inverse of `flatten`."""
    done: list[Node] = []
    for node in reversed(flat):
        if isinstance(node, Leaf):
            done.append(node)
        else:
            test, stats = node
            children = done[: -test.n_branches - 1 : -1]
            del done[-test.n_branches :]
            done.append(Split(test, children, stats))
    if len(done) != 1:
        raise TreeRulesError(f"The nodes form {len(done)} trees, not one.")
    return done[0]
