"""A tree in Graphviz's DOT language."""

import textwrap
import unicodedata

from treerules.analysis.footnotes import footnotes
from treerules.export.colours import node_colours
from treerules.export.graph.labels import Labels
from treerules.export.graph.layout import node_centres
from treerules.export.rendering import render
from treerules.export.visible import visible_nodes
from treerules.model.nodes import Leaf
from treerules.model.scalars import Label
from treerules.model.tree import Tree, outline
from treerules.words.branches import MOST_CATEGORIES, check_most
from treerules.words.figures import NodeFigures

_MOST_LAID_OUT = 1000
"""A graph with more nodes than this brings its own layout."""
_LONGEST_LINE = 200  # Graphviz cannot lay out very wide ones
_LONGEST_STRING = 1000  # Graphviz refuses long strings, but joins short ones
_NOTE_WIDTH = 110


def to_dot(
    tree: Tree,
    *,
    max_depth: int | None = None,
    label: Label | None = None,
    plain: bool = False,
    percentages: bool | None = None,
    max_categories: int | None = MOST_CATEGORIES,
) -> str:
    """A graph with each node's feature and statistics, and on each edge the values that take it.

    The options are those of `to_text`. `percentages` shows shares of rows in place of impurity and counts, as
    `plain` and `label` do unless it is False.
    """
    shape = outline(tree)
    check_most(max_categories)
    percentages = (plain or label is not None) if percentages is None else percentages
    labels = Labels(NodeFigures(tree, label, plain), percentages, max_categories)
    edges: dict[int, str] = {}  # by the child that they lead to
    nodes, styles = {}, []
    for position, node, note in visible_nodes(tree, max_depth):
        text = labels.node(position, node)
        nodes[position] = _legible(f"{text}\n{note}" if note else text)
        if isinstance(node, Leaf):
            styles.append("filled,rounded")
        elif note:
            styles.append("filled,dashed")
        else:
            styles.append("filled")
            edges.update(zip(shape.children[position], map(_legible, labels.edges(position, node))))
    colours = node_colours(tree, label)
    centres = node_centres(shape, nodes, edges) if len(nodes) > _MOST_LAID_OUT else {}
    notes = [textwrap.fill(note, _NOTE_WIDTH) for note in footnotes(tree, label=label, plain=plain)]
    # A footnote needs a frame around the rest, and only Graphviz's own layout can place one.
    title, footnote = ([labels.title(), *notes], []) if centres else ([labels.title()], notes)
    node_statements = (
        f'n{node} [label={_quoted(text)}, fillcolor="{colours[node]}", style="{style}"'
        + (f', pos="{centres[node]}"]' if centres else "]")
        for (node, text), style in zip(nodes.items(), styles)
    )
    edge_statements = (
        f"n{shape.parents[end]} -> n{end} [label={_quoted(text)}]" for end, text in edges.items()
    )
    return render(
        "dot.jinja",
        title=_quoted(_legible("\n".join(title))),
        footnote=footnote and _quoted(_legible("\n".join(footnote))),
        has_layout=bool(centres),
        statements=[*node_statements, *edge_statements],
    )


def printable(text: str) -> str:
    """The text, with the characters that have no picture spelt out as escapes."""
    return "".join(
        letter
        if letter.isprintable() or letter == "\n" or unicodedata.category(letter) == "Zs"
        else ascii(letter)[1:-1]
        for letter in text
    )


def _legible(text: str) -> str:
    """The text as it is drawn."""
    if len(text) <= _LONGEST_LINE and text.replace("\n", "").isprintable():
        return text
    return "\n".join(piece for line in printable(text).split("\n") for piece in _pieces(line, _LONGEST_LINE))


def _quoted(text: str) -> str:
    if len(text) > _LONGEST_STRING:
        return " + ".join(map(_quoted, _pieces(text, _LONGEST_STRING)))
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;").replace("\n", "\\n")
    return f'"{escaped}"'


def _pieces(text: str, length: int) -> list[str]:
    return [text[start : start + length] for start in range(0, len(text) or 1, length)]
