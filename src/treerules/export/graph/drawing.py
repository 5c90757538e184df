"""A tree as a picture, laid out by Graphviz."""

import functools
import os
import shutil
from pathlib import Path

from attrs import frozen

from treerules.errors import Option, TreeRulesError, warn
from treerules.export.graph.dot import to_dot
from treerules.model.files import FilePath, replacing
from treerules.model.scalars import Label
from treerules.model.tree import Tree
from treerules.words.branches import MOST_CATEGORIES

_DEPTH = Option("max_depth")


@frozen(repr=False)
class Picture:
    """A drawing of the graph in `dot`. A notebook shows it."""

    dot: str

    @functools.cached_property
    def svg(self) -> str:
        return _rendered(self.dot, "svg").decode()

    @functools.cached_property
    def png(self) -> bytes:
        return _rendered(self.dot, "png")

    def save(self, path: FilePath) -> None:
        """Writes SVG or PNG, by the name's ending."""
        suffix = Path(path).suffix.lower()
        if suffix not in (".svg", ".png"):
            raise TreeRulesError(f"Cannot tell the format of {os.fspath(path)!r}. End it in .svg or .png.")
        content = self.svg.encode() if suffix == ".svg" else self.png
        with replacing(path) as draft:
            draft.write_bytes(content)

    def _repr_svg_(self) -> str:
        return self.svg

    def __repr__(self) -> str:
        return "<Picture of a tree: use .save(path), .svg or .png>"


def draw(
    tree: Tree,
    *,
    max_depth: int | None = None,
    label: Label | None = None,
    plain: bool = False,
    percentages: bool | None = None,
    max_categories: int | None = MOST_CATEGORIES,
) -> Picture:
    """The graph of `to_dot` as a picture. Needs Graphviz."""
    picture = Picture(
        to_dot(
            tree,
            max_depth=max_depth,
            label=label,
            plain=plain,
            percentages=percentages,
            max_categories=max_categories,
        )
    )
    _graphviz()
    return picture


def _graphviz() -> str:
    program = shutil.which("dot")
    if program is None:
        raise TreeRulesError(
            "Drawing needs Graphviz, and its `dot` program is not on the PATH. Install it with "
            "`apt-get install graphviz`, `brew install graphviz` or `winget install graphviz`. "
            "to_dot() and to_text() work without it."
        )
    return program


def _rendered(dot: str, form: str) -> bytes:
    import subprocess

    done = subprocess.run([_graphviz(), f"-T{form}"], input=dot.encode(), capture_output=True)
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip() or f"exit code {done.returncode}"
        raise TreeRulesError(f"Graphviz could not draw the tree: {cause}. Draw less of it with ", _DEPTH, ".")
    if b"too large" in done.stderr:
        warn(
            "The tree is too large for a PNG, so Graphviz shrank it. Use SVG, or draw less with ", _DEPTH, "."
        )
    return done.stdout
