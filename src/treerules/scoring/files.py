"""Judging a tree on a file, whose answers are read as the type of the tree's own."""

import os
from typing import Any

from treerules.files.options import ReadOptions
from treerules.files.source import open_examples, with_target
from treerules.model.files import FilePath
from treerules.model.tree import Tree
from treerules.scoring.tally import Tally, tally


@tally.register(str)
@tally.register(os.PathLike)
def _tally_file(path: FilePath, tree: Tree, target: Any, weights: Any) -> Tally:
    features = with_target(tree, target) if isinstance(target, str) else tree.features
    return tally(open_examples(path, ReadOptions(), features).table(), tree, target, weights)
