"""The three ways to go over a tree. Nodes are known by their position in `outline(tree).nodes`."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from treerules.model.nodes import FlatNode, Leaf, Node, assemble, flatten, preorder
from treerules.model.tree import Tree, outline

T = TypeVar("T")


def map_nodes(tree: Tree | Node, change: Callable[[int, Any], FlatNode]) -> Node:
    """The root of a tree of the same shape. `change` gives a leaf, or a split's `(test, stats)`."""
    nodes = outline(tree).nodes if isinstance(tree, Tree) else preorder(tree)
    return assemble([change(position, node) for position, node in enumerate(nodes)])


def fold_up(tree: Tree, combine: Callable[[int, list[T]], T]) -> list[T]:
    """A result for each node, made from its position and its children's results."""
    children = outline(tree).children
    results: list[Any] = [None] * len(children)
    for position in reversed(range(len(children))):
        results[position] = combine(position, [results[child] for child in children[position]])
    return results


def cut_at(tree: Tree, grafts: Mapping[int, Node]) -> Node:
    """The root of the tree with other nodes at some positions. A graft below another is never reached."""
    shape = outline(tree)
    flat: list[FlatNode] = []
    stack = [0]
    while stack:
        position = stack.pop()
        node = shape.nodes[position]
        if position in grafts or isinstance(node, Leaf):
            flat += flatten(grafts.get(position, node))
        else:
            flat.append((node.test, node.stats))
            stack += reversed(shape.children[position])
    return assemble(flat)
