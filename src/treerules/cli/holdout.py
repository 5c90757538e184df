"""`fit --holdout`: rows that the model does not learn from, and is judged on."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from attrs import frozen

from treerules.arrays import Array
from treerules.cli.messages import naming_lines
from treerules.cli.options import as_scalar
from treerules.errors import TreeRulesError
from treerules.files.formats.loading import options_for
from treerules.files.opened import OpenFile, open_examples
from treerules.files.options import ReadOptions
from treerules.files.reading import like_model
from treerules.model.ensemble import Model


@frozen(eq=False)
class Holdout:
    """Another file, or else some `rows` of the training file."""

    path: str | None
    rows: Array | None = None
    training_rows: Array | None = None

    @classmethod
    def of(cls, flag: str, file: OpenFile | None, target: str) -> "Holdout":
        share = as_scalar(flag.removesuffix("%"))
        if isinstance(share, str | bool):
            return cls(flag)
        if file is None:
            raise TreeRulesError("A share can be held out only of a table in memory. Give --holdout a file.")
        share = share / 100 if flag.endswith("%") else share
        answers = file.table().column(target, "target column")
        # Evenly spaced rows in the order of the answers, so both parts get the same mix of them.
        shuffled = np.random.default_rng(0).permutation(np.flatnonzero(~answers.missing))
        ranked = shuffled[answers.values[shuffled].argsort(kind="stable")]
        held = ranked[np.diff(np.round(np.arange(len(ranked) + 1) * share)) > 0] if 0 < share < 1 else ranked
        if not 0 < len(held) < len(ranked):
            raise TreeRulesError(
                f"--holdout takes a file, or a share such as 0.25 that leaves rows on both sides, not {flag}."
            )
        return cls(None, np.sort(held), np.setdiff1d(np.arange(len(answers.values)), held))

    @contextlib.contextmanager
    def opened(
        self, training: OpenFile | None, reading: ReadOptions, model: Model, drops_missing: bool
    ) -> Iterator[Any]:
        file, rows = training, self.rows
        if self.path is not None:
            file = open_examples(self.path, options_for(self.path, reading), like_model(model))
            if drops_missing:
                rows = np.flatnonzero(~file.table().column(model.target.name, "target column").missing)
        assert file is not None
        with naming_lines(file, rows):
            yield file.table() if rows is None else file.table().take(rows)
