"""Puts other nodes, or fresh statistics, into a tree."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from attrs import evolve

from treerules.analysis.rules import Path, Rule, rule_numbered
from treerules.errors import TreeRulesError, check_whole
from treerules.model.completion import complete_features
from treerules.model.impurity import heaviest
from treerules.model.nodes import FlatNode, Leaf, Node, assemble, flatten, preorder
from treerules.model.pooling import summed_up
from treerules.model.scalars import Label
from treerules.model.schema import Feature
from treerules.model.stats import ClassStats, Stats, ValueStats
from treerules.model.traversal import cut_at
from treerules.model.tree import Tree, check_tree, leaves, outline, tested_features
from treerules.scoring.tally import ClassTally, ValueTally, tally


def replace(tree: Tree, at: int | Rule | Sequence[int], node: Node | Tree) -> Tree:
    """The tree with another node at a rule id, a rule, or a path of branches counted from 0.

    `node` is a leaf, a split or a whole tree. Classes, features and categories that it brings are added
    after the tree's own.
    """
    check_tree(tree)
    position = _position_of(tree, _path_to(tree, at))
    if not isinstance(node, Node | Tree):
        raise TreeRulesError(
            f"The new node must be a Leaf, a Split or a Tree, not {node!r}. Wrap it in Leaf()."
        )
    root = node.root if isinstance(node, Tree) else node
    classes = _classes_with(tree, root, node.classes if isinstance(node, Tree) else ())
    graft = _for_classes(root, node.classes if isinstance(node, Tree) else tree.classes, classes)
    host = _rebuilt(tree, _for_classes(tree.root, tree.classes, classes), classes, tree.features)
    return _rebuilt(
        tree, cut_at(host, {position: graft}), classes, _features_with(tree, _brought_by(node, tree))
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
    """The same nodes, with the weights that followed `old` classes following `new` ones."""

    def moved(stats: Stats | None) -> Stats | None:
        if not (isinstance(stats, ClassStats) and new and len(stats.weights) == len(old)):
            return stats
        weights = dict(zip(old, stats.weights))
        return ClassStats(weights.get(label, 0.0) for label in new)

    if old == new:
        return root
    flat: list[FlatNode] = [
        Leaf(node.value, moved(node.stats)) if isinstance(node, Leaf) else (node[0], moved(node[1]))
        for node in flatten(root)
    ]
    return assemble(flat)


def _brought_by(node: Node | Tree, tree: Tree) -> Sequence[Feature]:
    """What a graft tests, and then its other features, unless the tree has its own by that name."""
    if not isinstance(node, Tree):
        return complete_features(list(preorder(node)), None)
    known = {each.name for each in (*tree.features, *tested_features(node))}
    return [*tested_features(node), *(each for each in node.features if each.name not in known)]


def _features_with(tree: Tree, brought: Sequence[Feature]) -> list[Feature]:
    """A new level has no place in an ordered feature, so that is left for `Tree` to refuse."""
    features = {each.name: each for each in tree.features}
    for each in brought:
        own = features.setdefault(each.name, each)
        if own.kind == "categorical":
            features[own.name] = evolve(own, levels=dict.fromkeys(own.levels + each.levels).keys())
    return list(features.values())


def _rebuilt(tree: Tree, root: Node, classes: tuple[Label, ...], features: Sequence[Feature]) -> Tree:
    class_weight = None if tree.class_weight is None else dict(zip(tree.classes, tree.class_weight))
    target = evolve(tree.target, classes=classes)
    return Tree(root, features, target, criterion=tree.criterion, class_weight=class_weight)


def recount(tree: Tree, data: Any, *, relabel: bool = False, target: Any = None, weights: Any = None) -> Tree:
    """The tree with every node's statistics taken from `data`.

    Leaves keep their values unless `relabel`; one without rows keeps its value anyway, with support 0.
    Labels that only the data has become classes. `target` defaults to the column the tree was trained on.
    """
    check_tree(tree)
    found = tally(data, tree, tree.target.name if target is None else target, weights)
    classes: tuple[Label, ...] = ()
    if isinstance(found, ClassTally):
        classes, fresh = _class_leaves(tree, found, relabel)
    else:
        assert isinstance(found, ValueTally)
        fresh = _value_leaves(tree, found, relabel)
    return _rebuilt(
        tree, summed_up(cut_at(tree, dict(zip(outline(tree).leaves, fresh)))), classes, tree.features
    )


def _class_leaves(tree: Tree, found: ClassTally, relabel: bool) -> tuple[tuple[Label, ...], list[Leaf]]:
    known = len(tree.classes)
    columns = [*range(known), *(known + np.flatnonzero(found.weights[:, known:].any(0))).tolist()]
    classes = tuple(_in_type_of(found.labels[column], tree.classes[0]) for column in columns)
    for stray in (label for label in classes if type(label) is not type(tree.classes[0])):
        raise TreeRulesError(
            f"The target holds {stray!r}, but the tree's leaves are classes such as {tree.classes[0]!r}. "
            "If they are quantities, build the tree with target=Target(name, 'regression')."
        )
    weights = found.weights[:, columns]
    votes = weights.copy()
    votes[:, :known] *= tree.class_weight or 1
    return classes, [
        Leaf(classes[winner] if relabel and any(cast) else leaf.value, ClassStats(counts))
        for leaf, counts, cast, winner in zip(leaves(tree), weights.tolist(), votes.tolist(), heaviest(votes))
    ]


def _in_type_of(label: Label, example: Label) -> Label:
    """A column of whole numbers may arrive as floats, and one of booleans as numbers."""
    converted = type(example)(label)
    return converted if converted == label else label


def _value_leaves(tree: Tree, found: ValueTally, relabel: bool) -> list[Leaf]:
    return [
        Leaf(mean if relabel else leaf.value, ValueStats(weight, mean, error))
        if weight
        else Leaf(leaf.value, ValueStats(0, leaf.value, 0))
        for leaf, weight, mean, error in zip(leaves(tree), found.weight, found.mean, found.squared_error)
    ]
