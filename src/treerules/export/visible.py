"""What the text and the picture of a tree both show."""

from treerules.errors import check_whole
from treerules.model.nodes import Split
from treerules.model.tree import Tree, leaves_below, outline
from treerules.regions.conditions import Condition, branch_conditions


def visible_nodes(tree: Tree, max_depth: int | None) -> list[tuple[int, Condition | None, str | None]]:
    """In preorder: each node's position, the condition that leads to it, and a note on its rule or rules.

    A split has a note only if `max_depth` hides its children.
    """
    if max_depth is not None:
        check_whole("max_depth", max_depth, 0)
    plan = outline(tree)
    conditions: dict[int, Condition] = {}
    shown: list[tuple[int, Condition | None, str | None]] = []
    next_rule = 1
    for position, (node, depth) in enumerate(zip(plan.nodes, plan.depths)):
        if max_depth is not None and depth > max_depth:
            continue
        note = None
        if isinstance(node, Split) and depth != max_depth:
            conditions.update(zip(plan.children[position], branch_conditions(node.test)))
        else:
            count = leaves_below(tree)[position]
            hidden = f"{count} leaves hidden: rules {next_rule} to {next_rule + count - 1}"
            note = hidden if isinstance(node, Split) else f"rule {next_rule}"
            next_rule += count
        shown.append((position, conditions.pop(position, None), note))
    return shown
