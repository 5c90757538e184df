"""What the text and the picture of a tree both show."""

from collections.abc import Iterator

from treerules.errors import check_whole
from treerules.model.tree import Tree, leaves_below, outline


def visible_nodes(tree: Tree, max_depth: int | None) -> Iterator[tuple[int, str]]:
    """In preorder, each node's position and a note on its rule or rules.

    A split has a note only if `max_depth` hides its children.
    """
    if max_depth is not None:
        check_whole("max_depth", max_depth, 0)
    plan, next_rule = outline(tree), 1
    for position, (children, depth) in enumerate(zip(plan.children, plan.depths)):
        if max_depth is not None and depth > max_depth:
            continue
        if not children:
            yield position, f"rule {next_rule}"
            next_rule += 1
        elif depth == max_depth:
            count = leaves_below(tree)[position]
            yield position, f"{count} leaves hidden: rules {next_rule} to {next_rule + count - 1}"
            next_rule += count
        else:
            yield position, ""
