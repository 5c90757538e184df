"""The colours of classes and nodes, in graphs and plots alike."""

import colorsys
import functools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from treerules.model.impurity import node_answers, probabilities
from treerules.model.rates import class_position, class_rates
from treerules.model.scalars import Label
from treerules.model.tree import Tree

# Okabe and Ito's palette, which readers with colour blindness can tell apart.
_PALETTE = ("#e69f00", "#56b4e9", "#009e73", "#cc79a7", "#f0e442", "#0072b2", "#d55e00")
_DEEPEST = 0.7  # black text stays legible on this much of a colour
_STEPS = 100  # from white to the deepest tint


def class_colour(position: int) -> str:
    if position < len(_PALETTE):
        return _PALETTE[position]
    return _hex(colorsys.hsv_to_rgb(position * 0.618 % 1, 0.6, 0.85))


def tint(colour: str, strength: float) -> str:
    """From white, at a strength of 0, most of the way to the colour, at 1."""
    return _hex(1 - _DEEPEST * strength * (1 - channel / 255) for channel in bytes.fromhex(colour[1:]))


def _hex(channels: Iterable[float]) -> str:
    return "#" + "".join(f"{round(255 * channel):02x}" for channel in channels)


def node_colours(tree: Tree, label: Label | None = None) -> list[str]:
    """The hue is the node's class, deeper the surer it is. For a rate or a value, deeper is higher."""
    if label is not None:
        column = class_position(tree, label)
        rates = zip(class_rates(tree, label), probabilities(tree)[:, column].tolist())
        return _shades(
            class_colour(column), [stated if each.rate is None else each.rate for each, stated in rates]
        )
    if not tree.classes:
        return _shades(_PALETTE[1], node_answers(tree))
    columns = {label: column for column, label in enumerate(tree.classes)}
    chosen = [0 if value is None else columns[value] for value in node_answers(tree)]
    shares, even = probabilities(tree)[np.arange(len(chosen)), chosen], 1 / max(2, len(tree.classes))
    steps = np.rint(np.maximum(0, shares - even) / (1 - even) * _STEPS).astype(int)
    return [_tints(class_colour(column))[step] for column, step in zip(chosen, steps.tolist())]


def _shades(colour: str, values: Sequence[Any]) -> list[str]:
    """White for the lowest value, and for None."""
    known = np.array(values, dtype=np.float64) / 2  # so that the widest range cannot overflow
    heights = (known - np.nanmin(known)) / (np.nanmax(known) - np.nanmin(known) or 1)
    return list(
        map(_tints(colour).__getitem__, np.rint(np.nan_to_num(heights) * _STEPS).astype(int).tolist())
    )


@functools.cache
def _tints(colour: str) -> list[str]:
    return [tint(colour, step / _STEPS) for step in range(_STEPS + 1)]
