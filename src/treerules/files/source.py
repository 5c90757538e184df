"""The reader's entry points under the names that `scoring.tally` imports."""

from collections.abc import Sequence
from typing import Any

from treerules.files import opened
from treerules.files.like import like_features
from treerules.files.options import ReadOptions
from treerules.model.files import FilePath
from treerules.model.schema import Feature
from treerules.model.tree import Tree


def open_examples(path: FilePath, options: ReadOptions, features: Sequence[Feature]) -> opened.OpenFile:
    return opened.open_examples(path, options, like_features(features))


def with_target(tree: Tree, name: str | None = None) -> tuple[Feature, ...]:
    kind: Any = "categorical" if tree.classes else "numeric"
    levels = tuple(label if isinstance(label, str | bool) else 0 for label in tree.classes)
    return (Feature(name or tree.target.name, kind, tuple(dict.fromkeys(levels))), *tree.features)
