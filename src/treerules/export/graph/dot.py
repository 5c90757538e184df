"""A tree in Graphviz's DOT language."""

import unicodedata
from collections.abc import Iterable

from treerules.errors import check_whole
from treerules.export.colours import node_colours
from treerules.export.graph.labels import edge_lines, node_lines, title_lines
from treerules.export.graph.layout import places
from treerules.export.rendering import render
from treerules.export.visible import visible_nodes
from treerules.model.nodes import Leaf
from treerules.model.tree import Tree, outline
from treerules.regions.wording import MOST_CATEGORIES

_MOST_LAID_OUT = 1000
"""A graph with more nodes than this brings its own layout."""
_LONGEST_LINE = 200
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n"})
_LONGEST_STRING = 1000  # Graphviz refuses long strings, but joins short ones


def to_dot(tree: Tree, *, max_depth: int | None = None, max_categories: int | None = MOST_CATEGORIES) -> str:
    """A graph with each node's test and statistics.

    It says what it hides: the nodes below `max_depth`, and an edge's categories past `max_categories`.
    """
    if max_categories is not None:
        check_whole("max_categories", max_categories, 1)
    plan = outline(tree)
    edges: dict[int, list[str]] = {}  # by the child that they lead to
    nodes, styles = {}, {}
    for position, _, note in visible_nodes(tree, max_depth):
        node = plan.nodes[position]
        nodes[position] = _legible([*node_lines(tree, position), *([note] if note else [])])
        if isinstance(node, Leaf):
            styles[position] = "filled,rounded"
        elif note:
            styles[position] = "filled,dashed"
        else:
            styles[position] = "filled"
            edges.update(zip(plan.children[position], map(_legible, edge_lines(node.test, max_categories))))
    colours = node_colours(tree)
    return render(
        "dot.jinja",
        title=_quoted(_legible(title_lines(tree))),
        nodes=[(node, _quoted(lines), colours[node], styles[node]) for node, lines in nodes.items()],
        edges=[(plan.parents[child], child, _quoted(lines)) for child, lines in edges.items()],
        places=places(plan, nodes, edges) if len(nodes) > _MOST_LAID_OUT else None,
    )


def printable(text: str) -> str:
    """The text, with the characters that have no picture spelt out as escapes."""
    if text.replace("\n", "").isprintable():
        return text
    return "".join(
        letter
        if letter.isprintable() or letter == "\n" or unicodedata.category(letter) == "Zs"
        else ascii(letter)[1:-1]
        for letter in text
    )


def _legible(lines: Iterable[str]) -> list[str]:
    """The lines as they are drawn. Graphviz cannot lay out very wide ones."""
    return [
        line[start : start + _LONGEST_LINE]
        for line in printable("\n".join(lines)).split("\n")
        for start in range(0, len(line) or 1, _LONGEST_LINE)
    ]


def _quoted(lines: Iterable[str]) -> str:
    text = "\n".join(lines)
    pieces = (text[start : start + _LONGEST_STRING] for start in range(0, len(text) or 1, _LONGEST_STRING))
    return " + ".join(f'"{piece.translate(_ESCAPES)}"' for piece in pieces)
