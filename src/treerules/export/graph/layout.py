"""Places the nodes of a large graph in linear time. Graphviz's own layout would take minutes."""

from collections.abc import Iterable, Mapping
from string import ascii_uppercase

import numpy as np

from treerules.arrays import Array
from treerules.model.tree import Outline

# In points, and generous for the template's fonts.
_LETTER, _WIDE_LETTER, _LINE, _GAP = 7, 12, 14, 40
_WIDE = ascii_uppercase + "?"
_WIDTH_OF_CODE = np.array([_WIDE_LETTER if chr(code) in _WIDE else _LETTER for code in range(128)], np.uint8)


def node_centres(shape: Outline, nodes: Mapping[int, str], edges: Mapping[int, str]) -> dict[int, str]:
    """For the nodes that have a label, in preorder, "x,y". `edges` has the label of the edge to each.

    Each subtree has a column to itself, and each depth a band for edge labels above a band for nodes.
    """
    node_widths, node_heights = _sizes(nodes.values())
    edge_widths, edge_heights = _sizes(edges.get(node, "") for node in nodes)
    # Labels sit halfway along their edges, where siblings are half as far apart.
    least = (np.maximum(node_widths, 2 * edge_widths) + _GAP).tolist()
    depths = np.array(shape.depths)[list(nodes)]
    bands = np.zeros((depths.max() + 1, 2), np.int64)
    np.maximum.at(bands[:, 0], depths, edge_heights + _GAP)
    np.maximum.at(bands[:, 1], depths, node_heights + _GAP)
    heights = bands[:, 1] // 2 - bands.sum(1).cumsum()
    columns = _column_centres(shape.parents, list(nodes), least)
    return {node: f"{x},{y}" for node, x, y in zip(nodes, columns, heights[depths].tolist())}


def _column_centres(parents: tuple[int, ...], nodes: list[int], least_widths: list[int]) -> list[int]:
    # The root's parent is -1, and so the spare last place.
    widths, of_children, next_left = ([0] * (len(parents) + 1) for _ in range(3))
    for node, least in zip(reversed(nodes), reversed(least_widths)):
        widths[node] = max(least, of_children[node])
        of_children[parents[node]] += widths[node]
    centres = []
    for node in nodes:
        centres.append(centre := next_left[parents[node]] + widths[node] // 2)
        next_left[parents[node]] += widths[node]
        next_left[node] = centre - of_children[node] // 2
    return centres


def _sizes(labels: Iterable[str]) -> tuple[Array, Array]:
    """The width and height of each label. None holds a NUL, so that can end them."""
    text = "\0".join(labels) + "\0"
    codes = np.frombuffer(text.encode("ascii", "replace"), np.uint8)  # "?" stands for all that is not ASCII
    line_ends = np.flatnonzero((codes == ord("\n")) | (codes == 0))
    line_widths = np.add.reduceat(_WIDTH_OF_CODE[codes], np.r_[0, line_ends[:-1] + 1], dtype=np.int64)
    first_lines = np.r_[0, np.flatnonzero(codes[line_ends] == 0) + 1]
    return np.maximum.reduceat(line_widths, first_lines[:-1]) - _LETTER, np.diff(first_lines) * _LINE
