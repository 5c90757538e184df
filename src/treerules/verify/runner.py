"""What `verify` asks of the runner of a target, and what comes back."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from attrs import frozen

from treerules.data.features import values_for
from treerules.data.tables import Table
from treerules.model.outputs import leaf_outputs
from treerules.model.scalars import Label
from treerules.model.schema import Feature
from treerules.model.tree import Tree, tested_features
from treerules.regions.boundaries import Nearest, boundary_rows
from treerules.regions.rows import Row

BATCH = 10_000


@frozen
class Question:
    """One output of a model."""

    model: Tree
    output: str
    label: Label | None

    @property
    def features(self) -> tuple[Feature, ...]:
        return tested_features(self.model)

    @property
    def leaf_answers(self) -> list[Any]:
        return leaf_outputs(self.model, self.output, self.label)

    def probes(self, nearest: Mapping[Feature, Nearest], code: str | None = None) -> Iterator[Row]:
        """Boundary rows for a fresh export, or for `code` that someone else may have changed."""
        return boundary_rows(self.model, self.leaf_answers, nearest, code=code)


@frozen
class Run:
    """An engine's answers for a batch of rows: to the question that was asked, unless it names another."""

    engine: str
    source: str  # "probe" or "data"
    rows: Sequence[Row]
    answers: Sequence[Any]
    positions: Sequence[int] | None = None
    question: Question | None = None


def plain_rows(table: Table, features: Sequence[Feature]) -> Iterator[Row]:
    """The rows as prediction reads them."""
    columns = [table.column(feature.name) for feature in features]
    compared = [values_for(feature, column) for feature, column in zip(features, columns)]
    converters = {"number": float, "boolean": bool}
    for start in range(0, table.n_rows, BATCH):
        part = slice(start, start + BATCH)
        rows: list[Row] = [{} for _ in range(table.n_rows)[part]]
        for feature, column, values in zip(features, columns, compared):
            convert = converters.get(feature.value_type, lambda value: value)
            cells = column.take(part).to_list() if feature.has_levels else values[part].tolist()  # type: ignore[arg-type]
            for row, cell in zip(rows, cells):
                row[feature.name] = None if cell is None or cell != cell else convert(cell)
        yield from rows
