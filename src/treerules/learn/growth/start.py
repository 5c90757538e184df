"""Growing on from a given tree: its leaves are the roots, and what grows there is grafted on."""

from collections.abc import Mapping, Sequence

import attrs
import numpy as np

from treerules.arrays import Array
from treerules.errors import Option, TreeRulesError, listing, suggestion, warn
from treerules.learn.growth.grow import Roots
from treerules.model.impurity import node_answers
from treerules.model.nodes import Groups, Leaf, Node, Split
from treerules.model.pooling import summed_up
from treerules.model.schema import Feature
from treerules.model.stats import ClassStats
from treerules.model.traversal import cut_at, map_nodes
from treerules.model.tree import Tree, outline, tested_features


def skeleton(start: Tree, features: Sequence[Feature]) -> Tree:
    """The tests of `start` on a table's features, which gain the categories that only those tests list."""
    own = {each.name: each for each in features}
    for name in (each.name for each in tested_features(start) if each.name not in own):
        raise TreeRulesError(
            Option("start", bare=True), f" tests {name!r}, which is not a feature. {suggestion(name, own)}"
        )
    for test in (node.test for node in outline(start).nodes if isinstance(node, Split)):
        if isinstance(test, Groups) and (feature := own[test.feature]).kind == "categorical":
            if not set(test.categories) & set(feature.levels):
                cause = f" lists {listing(test.categories, 3)} for {feature.name!r}, whose levels are"
                warn(
                    Option("start", bare=True), f"{cause} {listing(feature.levels, 3)}. Check their spelling."
                )
            own[test.feature] = attrs.evolve(
                feature, levels=[*dict.fromkeys(feature.levels + test.categories)]
            )
    blank = map_nodes(start, lambda _, node: Leaf(0) if isinstance(node, Leaf) else (node.test, None))
    return Tree(blank, own.values())


def roots_at(given: Tree, trees: Array, leaves: Array) -> Roots:
    """Roots at some leaves of some copies of the given tree."""
    shape = outline(given)
    return Roots(trees, np.array(shape.depths)[list(shape.leaves)][leaves], given.n_leaves)


def grafted(given: Tree, grown: Mapping[int, Tree]) -> Tree:
    """The given tests, with a grown tree at each leaf that has rows. Other leaves answer as their parent."""
    if given.n_leaves == 1:
        return grown[0]
    like, shape = next(iter(grown.values())), outline(given)
    empty = Leaf(like.classes[0], ClassStats([0] * len(like.classes))) if like.classes else _no_rows(like, 0)
    grafts: dict[int, Node] = {
        at: grown[leaf].root if leaf in grown else empty for leaf, at in enumerate(shape.leaves)
    }
    tree = attrs.evolve(like, root=summed_up(cut_at(given, grafts)), features=given.features)
    places, filled = given_positions(given, tree), {}
    for at in (at for leaf, at in enumerate(shape.leaves) if leaf not in grown):
        ancestor = places[at]
        while not (stats := outline(tree).nodes[ancestor].stats) or not stats.weight:
            ancestor = outline(tree).parents[ancestor]
        answer = node_answers(tree)[ancestor]
        filled[places[at]] = attrs.evolve(empty, value=answer) if like.classes else _no_rows(like, answer)
    return attrs.evolve(tree, root=cut_at(tree, filled))


def _no_rows(like: Tree, value: object) -> Leaf:
    zeros = dict.fromkeys(attrs.fields_dict(type(like.root.stats)), 0)  # type: ignore[arg-type]
    return Leaf(value, type(like.root.stats)(**zeros | {"mean": value}))  # type: ignore[arg-type]


def given_positions(given: Tree, tree: Tree) -> list[int]:
    """Where each node of the given tree is, in a tree that was grown on from it."""
    places = [0] * len(outline(given).nodes)
    for at, children in enumerate(outline(given).children):
        for child, place in zip(children, outline(tree).children[places[at]]):
            places[child] = place
    return places
