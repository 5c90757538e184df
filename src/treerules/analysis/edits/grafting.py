"""Puts other nodes into a tree."""

import itertools
from collections.abc import Sequence
from typing import Any

from attrs import evolve

from treerules.analysis.edits.constraints import upheld
from treerules.analysis.rules import Path, Rule, rule_numbered
from treerules.errors import TreeRulesError, check_whole, listing
from treerules.model.completion import complete_features
from treerules.model.nodes import FlatNode, Leaf, Node, preorder
from treerules.model.scalars import Label
from treerules.model.schema import Feature
from treerules.model.stats import ClassStats
from treerules.model.traversal import cut_at, map_nodes
from treerules.model.tree import Tree, check_tree, outline, tested_features
from treerules.scoring.cutoffs import with_cutoff


def replace(tree: Tree, at: int | Rule | Sequence[int], node: Node | Tree) -> Tree:
    """The tree with another node at a rule id, a rule, or a path of branches counted from 0.

    `node` is a leaf, a split or a whole tree. Classes, features and categories that it brings are added
    after the tree's own. A fitted tree takes on the tree's cut-off, whereas a node keeps its answers.
    """
    check_tree(tree)
    position = _position_of(tree, _path_to(tree, at))
    if not isinstance(node, Node | Tree):
        raise TreeRulesError(
            f"The new node must be a Leaf, a Split or a Tree, not {node!r}. Wrap it in Leaf()."
        )
    if tree.cutoff and isinstance(node, Tree) and node.root.stats and set(node.classes) == set(tree.classes):
        node = with_cutoff(node, tree.cutoff.label, tree.cutoff.at)
    root = node.root if isinstance(node, Tree) else node
    host = with_classes(tree, _classes_with(tree, root, node.classes if isinstance(node, Tree) else ()))
    graft = _for_classes(root, node.classes if isinstance(node, Tree) else tree.classes, host.classes)
    features = _features_with(tree, _brought_by(node, tree))
    return upheld(evolve(host, root=cut_at(host, {position: graft}), features=features), "The new node")


def with_classes(tree: Tree, classes: tuple[Label, ...]) -> Tree:
    """The same answers, with more classes after the tree's own."""
    if classes == tree.classes:
        return tree
    if tree.cutoff:
        raise TreeRulesError(
            f"The tree's cutoff decides between {listing(tree.classes)}, so it cannot take the class "
            f"{classes[2]!r}. Use one of those two, or edit the tree that has no cutoff."
        )
    return evolve(
        tree,
        root=_for_classes(tree.root, tree.classes, classes),
        target=evolve(tree.target, classes=classes),
        class_weight=None if tree.class_weight is None else dict(zip(tree.classes, tree.class_weight)),
    )


def _path_to(tree: Tree, at: Any) -> Path:
    if isinstance(at, Rule):
        if at.id > tree.n_leaves or rule_numbered(tree, at.id).conditions != at.conditions:
            raise TreeRulesError(f"{at!r} is not a rule of this tree. Edits renumber: call rules() again.")
        at = at.id
    if not isinstance(at, tuple | list):
        return rule_numbered(tree, at).path
    for branch in at:
        check_whole("Each step of a path", branch, 0)
    return tuple(at)


def _position_of(tree: Tree, path: Path) -> int:
    position = 0
    for depth, branch in enumerate(path):
        children = outline(tree).children[position]
        if branch >= len(children):
            found = f"has branches 0 to {len(children) - 1}" if children else "is a leaf"
            raise TreeRulesError(
                f"The path {path} leaves the tree: the node at {path[:depth]} {found}. "
                "Take a path from a rule's `path`."
            )
        position = children[branch]
    return position


def _classes_with(tree: Tree, root: Node, declared: tuple[Label, ...]) -> tuple[Label, ...]:
    if tree.task == "regression":
        return ()
    values = (each.value for each in preorder(root) if isinstance(each, Leaf))
    return tuple(dict.fromkeys([*tree.classes, *declared, *values]))


def _for_classes(root: Node, old: tuple[Label, ...], new: tuple[Label, ...]) -> Node:
    """The same nodes, with the figures that followed `old` classes following `new` ones."""

    def moved(figures: Any) -> Any:
        if figures is None or len(figures) != len(old):
            return figures
        by_class = dict(zip(old, figures))
        return [by_class.get(label, 0.0) for label in new]

    def change(position: int, node: Node) -> FlatNode:
        stats = ClassStats(moved(node.stats.weights)) if isinstance(node.stats, ClassStats) else node.stats
        return (
            Leaf(node.value, stats, moved(node.probabilities))
            if isinstance(node, Leaf)
            else (node.test, stats)
        )

    return root if old == new or not new else map_nodes(root, change)


def _brought_by(node: Node | Tree, tree: Tree) -> Sequence[Feature]:
    """What a graft tests, and then its other features, unless the tree has its own by that name."""
    if not isinstance(node, Tree):
        return complete_features(list(preorder(node)), None)
    for own, each in itertools.product(tree.features, tested_features(node)):
        if own.name == each.name and (own.missing_spans, own.formula, own.lookup) != (
            each.missing_spans,
            each.formula,
            each.lookup,
        ):
            raise TreeRulesError(
                f"The trees compute {own.name!r} differently, or only one counts 0 as missing in it. Graft "
                "another."
            )
    known = {each.name for each in (*tree.features, *tested_features(node))}
    return [*tested_features(node), *(each for each in node.features if each.name not in known)]


def _features_with(tree: Tree, brought: Sequence[Feature]) -> list[Feature]:
    """A new level has no place in an ordered feature, so that is left for `Tree` to refuse."""
    features = {each.name: each for each in tree.features}
    for each in brought:
        own = features.get(each.name, each)
        if own.kind != each.kind and own.had_unlisted and not own.levels:  # fit kept nothing of this column
            own = each
        if own.kind == "categorical":
            own = evolve(own, levels=dict.fromkeys(own.levels + each.levels).keys())
        own = evolve(own, had_missing=True) if each.had_missing else own
        features[own.name] = evolve(own, had_unlisted=True) if each.had_unlisted else own
    return list(features.values())
