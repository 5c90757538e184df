"""A model's answers over one or two features, drawn from the exact edges of its leaves."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from treerules.data.features import numbers_in
from treerules.errors import TreeRulesError
from treerules.export.colours import class_colour, tint
from treerules.model.ensemble import Model
from treerules.model.tree import Tree, check_model
from treerules.plot.canvas import add_legend, axes_for, text_properties
from treerules.plot.sections import Section, chosen_features

_CROWD = 400  # more points than this shrink, so that the regions show between them
_MARKERS = "os^Dv<>"  # so that classes differ without colour too


def decision_regions(
    tree: Model,
    data: Any = None,
    target: Any = None,
    *,
    features: Sequence[str] | None = None,
    at: Mapping[str, Any] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Each leaf's rectangle over two `features`, coloured by its answer, with the rows of `data` on top.

    An ensemble is drawn on the grid that its thresholds make.

    `features` defaults to the two tested nearest the root. Any other is held at its value in `at`, or else
    at its median or most frequent level in `data`. `target` defaults to the tree's, if `data` has it.
    """
    check_model(tree)
    section = Section.of(tree, data, target, chosen_features(tree, features, 2, "features"), at)
    ax = axes_for(ax)
    colours = (_add_classes if tree.classes else _add_values)(ax, tree, section)
    sides = [cell for cell, _ in section.cells]
    if isinstance(tree, Tree):
        for ((left, right), (bottom, top)), colour in zip(sides, colours):
            size = right - left, top - bottom
            ax.add_artist(
                Rectangle((left, bottom), *size, facecolor=colour, edgecolor="white", linewidth=0.6)
            )
    else:
        across, up = (np.unique(side) for side in zip(*sides))
        grid = to_rgba_array(colours).reshape(len(across) - 1, len(up) - 1, 4)
        ax.pcolormesh(across, up, grid.swapaxes(0, 1), zorder=0)
    _mark(ax, section)
    return ax


def regression_curve(
    tree: Model,
    data: Any = None,
    target: Any = None,
    *,
    feature: str | None = None,
    at: Mapping[str, Any] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A regression model's prediction along one `feature`, as steps over the rows of `data`.

    `feature` defaults to the root's. The other options are those of `decision_regions`.
    """
    check_model(tree)
    if tree.task != "regression":
        raise TreeRulesError("A regression curve needs a regression tree. For classes, use decision_regions.")
    section = Section.of(tree, data, target, chosen_features(tree, feature, 1, "feature"), at)
    ax = axes_for(ax)
    if section.outcomes is not None:
        x, y = section.scales[0].scattered(0), numbers_in(section.outcomes)
        ax.scatter(x[section.drawn], y[section.drawn], s=12, color=class_colour(1), alpha=0.6, linewidths=0)
    steps = sorted((stretch, float(value)) for (stretch,), value in section.cells)
    edges = [edge for stretch, _ in steps for edge in stretch]
    ax.plot(edges, np.repeat([value for _, value in steps], 2), color=class_colour(6), linewidth=2)
    ax.yaxis.label.set(**text_properties(tree.target.name))
    _mark(ax, section)
    return ax


def _mark(ax: Axes, section: Section) -> None:
    for scale, axis in zip(section.scales, (ax.xaxis, ax.yaxis)):
        scale.mark(axis)
    if section.notes:
        ax.set_title(".", loc="left").set(fontsize="small", **text_properties(section.notes))


def _add_points(ax: Axes, section: Section, rows: Any = True, **style: Any) -> None:
    x, y = (scale.scattered(seed)[section.drawn & rows] for seed, scale in enumerate(section.scales))
    if len(x):
        size = max(0.1, min(1, _CROWD / section.drawn.sum()))
        ax.scatter(x, y, s=18 * size, edgecolors="#333333", linewidths=0.4 * size, zorder=2, **style)


def _add_classes(ax: Axes, tree: Model, section: Section) -> list[Any]:
    """Adds the points and the legend, and gives the colour of each cell."""
    found = [] if section.outcomes is None else section.outcomes.to_list()
    positions = {label: position for position, label in enumerate(dict.fromkeys([*tree.classes, *found]))}
    codes = np.array([positions[label] for label in found])
    if section.outcomes is None:
        _add_points(ax, section, color="white")
    entries: list[tuple[Artist, str]] = []
    for label, position in positions.items():
        style: dict[str, Any] = {
            "color": class_colour(position),
            "marker": _MARKERS[position % len(_MARKERS)],
        }
        if found:
            _add_points(ax, section, codes == position, **style)
        entries.append((Line2D([], [], linestyle="", **style), str(label)))
    add_legend(ax, tree.target.name, entries)
    tints = {label: tint(class_colour(position), 0.5) for label, position in positions.items()}
    return [tints[value] for _, value in section.cells]


def _add_values(ax: Axes, tree: Model, section: Section) -> list[Any]:
    """Adds the points and the colour bar, and gives the colour of each cell."""
    answers = np.array([value for _, value in section.cells], np.float64)
    actual = np.zeros(0) if section.outcomes is None else numbers_in(section.outcomes)[section.drawn]
    shades = ScalarMappable(Normalize(), "viridis")
    shades.set_array(np.concatenate([answers, actual]))
    ax.figure.colorbar(shades, ax=ax).ax.yaxis.label.set(**text_properties(tree.target.name))
    _add_points(ax, section, color=shades.to_rgba(actual) if len(actual) else "white")
    return list(shades.to_rgba(answers, alpha=0.6))
