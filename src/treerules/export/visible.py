"""What the text and the picture of a tree both show."""

from collections.abc import Iterator

from treerules.errors import check_whole
from treerules.model.nodes import Leaf, Node
from treerules.model.tree import Tree, leaves_below, outline


def visible_nodes(tree: Tree, max_depth: int | None) -> Iterator[tuple[int, Node, str]]:
    """In preorder, each node with its position and a note on its rule or rules.

    A split has a note only if `max_depth` hides its children. A whole tree is walked without its outline,
    which takes as long to make as the text does.
    """
    if max_depth is not None:
        check_whole("max_depth", max_depth, 0)
    stack, position, next_rule = [(tree.root, 0)], 0, 1
    while stack:
        node, depth = stack.pop()
        if isinstance(node, Leaf):
            yield position, node, f"rule {next_rule}"
            next_rule += 1
        elif depth == max_depth:
            count = leaves_below(tree)[position]
            last_rule = next_rule + count - 1
            yield position, node, f"{count} leaves hidden: rules {next_rule} to {last_rule}"
            position, next_rule = outline(tree).leaves[last_rule - 1], last_rule + 1
        else:
            yield position, node, ""
            stack += [(child, depth + 1) for child in reversed(node.children)]
        position += 1
