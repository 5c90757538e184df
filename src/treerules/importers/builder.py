"""Lays out the tests of an imported tree on the raw features, from the source's node arrays.

`comparisons.py` finds what each split means for its raw column. The leaves get their values later, from the
source's `finish`.
"""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from attrs import field, frozen

from treerules.arrays import Array
from treerules.errors import TreeRulesError
from treerules.importers.comparisons import Comparison, routes_of
from treerules.importers.inputs import Inputs
from treerules.importers.routes import Route
from treerules.model.nodes import FlatNode, Leaf, Test
from treerules.model.schema import Feature
from treerules.model.stats import Stats

_MOST_COPIES = 200  # an imported tree may have this many times the nodes of the source's tree
_comparison = functools.lru_cache(maxsize=2**14, typed=True)(Comparison)  # boosted trees repeat a few


@frozen(eq=False, kw_only=True)
class NodeArrays:
    """One of a source's trees, by node number. The root is 0, and a leaf's `left` is negative."""

    left: Array
    right: Array
    column: Array
    threshold: Array  # `x <= threshold` goes left, in float64
    missing_goes_left: Array
    codes: Mapping[int, frozenset[int]] = field(factory=dict)  # at a split of categories, those that go left
    value: Array  # nodes by scores
    weight: Array

    def is_whole(self, n_columns: int) -> bool:
        """Whether the splits' columns and children exist, and no node has two parents."""
        splits = (self.left >= 0).nonzero()[0]
        children, columns = [*self.left[splits].tolist(), *self.right[splits].tolist()], self.column[splits]
        return (
            len(set(children).intersection(range(1, len(self.left)))) == len(children)
            and len(self.value) == len(self.weight) == len(self.left)
            and min(len(self.threshold), len(self.missing_goes_left)) > splits.max(initial=-1)
            and bool(((columns >= 0) & (columns < n_columns)).all())
        )

    @functools.cached_property
    def comparisons(self) -> dict[int, Comparison]:
        nodes = (self.left >= 0).nonzero()[0]
        fields = self.column[nodes], self.threshold[nodes], self.missing_goes_left[nodes].astype(bool)
        found = dict(zip(nodes.tolist(), map(_comparison, *(each.tolist() for each in fields))))
        return found | {
            node: found[node]._replace(threshold=0.0, codes=codes)
            for node, codes in self.codes.items()
            if node in found
        }


class Place(NamedTuple):
    """A node of the imported tree: its test unless it is a leaf, and the source's node that it stands for.

    Where one split takes several tests, the later ones have no node, and subtrees are copied. `share` is the
    part of the node's training rows that is put down to this copy.
    """

    test: Test | None
    node: int | None
    share: float


Skeleton = Sequence[Place]
"""A tree's shape: its places in preorder, without the branches that no row can reach."""


def shapes_of(trees: Sequence[NodeArrays], inputs: Inputs, features: Sequence[Feature]) -> Iterator[Skeleton]:
    splits = [tree.comparisons for tree in trees]
    routes = routes_of(inputs, features, {each: None for found in splits for each in found.values()})
    return shapes_along(trees, splits, routes)


def shapes_along(
    trees: Sequence[NodeArrays],
    splits: Sequence[Mapping[int, Comparison]],
    routes: Mapping[Comparison, Route],
) -> Iterator[Skeleton]:
    """`splits` has each tree's comparisons."""
    for tree, found in zip(trees, splits):
        limit = _MOST_COPIES * len(tree.left)
        shape = list(itertools.islice(places_of(tree, found, routes), limit + 1))
        if len(shape) > limit:
            raise _too_many_copies(routes[each] for each in found.values())
        yield shape


def places_of(
    tree: NodeArrays, splits: Mapping[int, Comparison], routes: Mapping[Comparison, Route]
) -> Iterator[Place]:
    children = tree.right.tolist(), tree.left.tolist()  # by whether a way goes left
    # With each node go the values of each feature that can reach it.
    stack: list[Any] = [(0, {}, 1.0)]
    while stack:
        waiting = stack.pop()
        if isinstance(waiting, Place):
            yield waiting
            continue
        node, reaching, share = waiting
        if node not in splits:
            yield Place(None, node, share)
            continue
        route = routes[splits[node]]
        tests, branches = route.divide(reaching.get(route.name))
        for number in range(len(branches) - 1, -1, -1):
            goes_left, values, part = branches[number]
            child = children[goes_left][node]
            stack.append((child, {**reaching, route.name: values} if child in splits else None, share * part))
            if number < len(tests):
                stack.append(Place(tests[number], None if number else node, share))


def _too_many_copies(routes: Iterable[Route]) -> TreeRulesError:
    name = max(routes, key=lambda route: len(getattr(route, "cuts", ()))).name
    return TreeRulesError(
        f"Cannot import the model: a tree would grow more than {_MOST_COPIES} times. Its splits of "
        f"{name!r} send a range in the middle one way and both ends the other, which takes copies of "
        "subtrees. Fit it again with less depth, with ordinal bins, or with NaN for missing values."
    )


def nodes_of(
    shape: Skeleton,
    leaf: Callable[[Any, float], Leaf],
    stats: Callable[[int, float], Stats | None] = lambda node, share: None,
) -> list[FlatNode]:
    """`leaf` and `stats` fill in a place, from its node and its share."""
    return [
        leaf(node, share) if test is None else (test, None if node is None else stats(node, share))
        for test, node, share in shape
    ]
