"""Rows that stay where they are stored, and answer questions there."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from treerules.model.tree import Tree


class StoredRows(Protocol):
    """A source offers these through a method `_stored_rows()`. All other tables are read into memory."""

    def names_for(self, tree: Tree) -> Sequence[str]:
        """The columns, in the tree's own spelling where the store takes that for theirs."""

    def mapped(self, columns: Mapping[str, str]) -> "StoredRows":
        """The same rows, with each of a tree's names standing for another column."""

    def tally(self, tree: Tree, target: Any, weights: Any, exposure: Any = None) -> Any:
        """What `scoring.tally.tally` gives for a table in memory."""

    def training(
        self, target: Any, learner: Any, options: Any, threads: int | None, advance: Any
    ) -> AbstractContextManager[Any]:
        """Yields a `learn.plan.Training`."""


def stored_rows(data: object) -> StoredRows | None:
    offer = getattr(type(data), "_stored_rows", None)
    return offer(data) if offer else None
