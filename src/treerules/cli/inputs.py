"""The models and tables that a command line names."""

import contextlib
import os
from collections.abc import Iterator
from typing import Any

import treerules as tr
from treerules.cli.messages import naming_lines
from treerules.cli.options import given
from treerules.data.tables import Table
from treerules.errors import TreeRulesError, parts_of
from treerules.files.opened import OpenFile, open_examples
from treerules.files.options import ReadOptions
from treerules.files.reading import like_model
from treerules.model.ensemble import Model
from treerules.verification.sql.saved import sql_in


def load_model(path: str, member: int | None = None) -> Model:
    """The model, or the one of an ensemble's trees that `member` counts to from 1."""
    try:
        model: Model = tr.load(path)
    except TreeRulesError as error:
        if not os.path.isfile(path):
            raise
        hint = " A model that another library saved needs `treerules import` first."
        raise TreeRulesError(*parts_of(error), hint) from error
    if member is None:
        return model
    if not isinstance(model, tr.Ensemble):
        raise TreeRulesError(f"{path!r} is a single tree. Leave out --tree.")
    if member > len(model.trees):
        raise TreeRulesError(f"--tree cannot be {member}: {path!r} has {len(model.trees)} trees.")
    return model.trees[member - 1]


def load_tree(path: str) -> tr.Tree:
    return as_tree(load_model(path), path, can_pick=False)


def as_ruled(model: Model, path: str) -> Model:
    """A tree or a scorecard."""
    return model if isinstance(model, tr.Ensemble) and model.is_scorecard else as_tree(model, path)


def as_tree(model: Model, path: str, *, can_pick: bool = True) -> tr.Tree:
    if isinstance(model, tr.Ensemble) and model.is_scorecard:
        raise TreeRulesError(
            f"{path!r} is a scorecard, and this needs a single tree. `treerules rules` lists its rules, and "
            "`treerules export --to html` shows the card."
        )
    if isinstance(model, tr.Ensemble):
        raise TreeRulesError(
            f"{path!r} is an ensemble of {len(model.trees)} trees, and this needs a single tree. "
            f"{'Pick one with --tree, or make' if can_pick else 'Make'} one that imitates it with `treerules "
            "distill`."
        )
    return model


def read_sql(path: str, dialect: str | None, like: Model | list[tr.Feature] | None) -> tr.Tree:
    if dialect is None:
        raise TreeRulesError(f"Name the dialect of {path!r} with --dialect.")
    return tr.from_sql(sql_in(path), dialect, like=like)


@contextlib.contextmanager
def rows_of(file: OpenFile | None) -> Iterator[Table | None]:
    """Its table, with messages that name its lines."""
    if file is None:
        yield None
        return
    with naming_lines(file):
        yield file.table()


@contextlib.contextmanager
def judged_on(
    path: str | None, reading: ReadOptions, model: Model, flags: dict[str, Any]
) -> Iterator[dict[str, Any]]:
    """The flags as arguments, with the file's examples as `data`."""
    options = given(**flags)
    if path is None:
        for name in sorted(options.keys() & {"target", "weights", "exposure", "quantiles"}):
            raise TreeRulesError(f"--{name} is about the rows of a file. Give it with --data.")
        yield options
        return
    file = open_examples(path, reading, like_model(model, options.get("target")))
    if options.get("weights") == "none" and "none" not in file.names:
        options["weights"] = False
    with rows_of(file) as rows:
        yield options | {"data": rows}
