"""Places the nodes of a large graph in linear time. Graphviz's own layout would take minutes."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from string import ascii_uppercase

from treerules.model.tree import Outline

Point = tuple[int, int]
Labels = Mapping[int, Sequence[str]]

# In points, and generous for the template's fonts.
_LETTER, _WIDE_LETTER, _LINE, _GAP = 7, 12, 14, 40


def places(plan: Outline, nodes: Labels, edges: Labels) -> dict[int, Point]:
    """The centre of each node in `nodes`. `edges` has the label of the edge that leads to each.

    Each subtree has a column to itself, and each depth a band for edge labels above a band for nodes.
    """
    children = {node: [child for child in plan.children[node] if child in nodes] for node in nodes}
    widths: dict[int, int] = {}
    for node in reversed(children):
        # Labels sit halfway along their edges, where siblings are half as far apart.
        own = max([*map(_width, nodes[node]), *(2 * _width(line) for line in edges.get(node, ()))])
        widths[node] = max(own + _GAP, sum(widths[child] for child in children[node]))
    centres = {0: widths[0] // 2}
    for node, below in children.items():
        left = centres[node] - sum(widths[child] for child in below) // 2
        for child in below:
            centres[child] = left + widths[child] // 2
            left += widths[child]
    bands = [0] * (2 * max(plan.depths[node] for node in nodes) + 2)
    for node in nodes:
        for band, lines in enumerate((edges.get(node, ()), nodes[node]), 2 * plan.depths[node]):
            bands[band] = max(bands[band], len(lines) * _LINE + _GAP)
    heights = [band // 2 - bottom for band, bottom in zip(bands, accumulate(bands))]
    return {node: (centre, heights[2 * plan.depths[node] + 1]) for node, centre in centres.items()}


def _width(line: str) -> int:
    narrow = len(line.encode("ascii", "ignore").translate(None, ascii_uppercase.encode()))
    return narrow * _LETTER + (len(line) - narrow) * _WIDE_LETTER
