"""The Axes to draw on, and lettering that shows users' text as it is, in any script."""

import contextlib
import functools
from collections.abc import Sequence
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from treerules.errors import TreeRulesError
from treerules.export.graph.dot import printable


def axes_for(ax: Axes | None) -> Axes:
    if ax is None:
        import matplotlib.pyplot as plt

        return plt.subplots(layout="constrained")[1]
    if not isinstance(ax, Axes):
        raise TreeRulesError(f"ax must be one Matplotlib Axes or None, not a {type(ax).__name__}.")
    return ax


def text_properties(text: str) -> dict[str, Any]:
    """Properties for a Text to show exactly this: no `$` starts a formula, and each letter has a font."""
    families = list(matplotlib.rcParams["font.family"])
    usual = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    absent = {
        letter for letter in printable(text) if letter != "\n" and not usual.get_char_index(ord(letter))
    }
    fallbacks = sorted({family for letter in absent for family in _families_with(letter)})
    return {"text": printable(text), "fontfamily": families + fallbacks, "parse_math": False, "usetex": False}


def set_ticks(axis: Any, labels: Sequence[str]) -> None:
    """Labels the positions 0, 1, 2 and so on."""
    style = text_properties("".join(labels))
    del style["text"]
    axis.set_ticks(range(len(labels)), list(map(printable, labels)), **style)


def add_legend(ax: Axes, title: str, entries: Sequence[tuple[Artist, str]]) -> None:
    # The words are set afterwards, as Matplotlib leaves out an entry that begins with an underscore.
    legend = ax.legend(
        [handle for handle, _ in entries],
        ["."] * len(entries),
        title=".",
        loc="upper left",
        bbox_to_anchor=(1, 1),
        ncols=1 + len(entries) // 20,
        frameon=False,
    )
    for text, words in zip([legend.get_title(), *legend.get_texts()], [title, *(w for _, w in entries)]):
        text.set(**text_properties(words))


@functools.cache
def _installed_fonts() -> list[str]:
    """Asks the system, because Matplotlib's own list lacks any font installed since it was made."""
    return sorted(font_manager.findSystemFonts())


@functools.cache
def _families_with(letter: str) -> tuple[str, ...]:
    """The first installed family that has the letter, if any does."""
    for path in _installed_fonts():
        with contextlib.suppress(RuntimeError, OSError):  # a font that FreeType cannot read or scale
            font = font_manager.get_font(path)
            if font.get_char_index(ord(letter)):
                return (_registered(path),)
    return ()


@functools.cache
def _registered(path: str) -> str:
    font_manager.fontManager.addfont(path)
    return font_manager.get_font(path).family_name
