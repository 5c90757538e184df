"""An open file, as a table whose columns are read on demand."""

import functools
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from attrs import evolve, frozen

from treerules.data.columns import Column, as_column, from_values
from treerules.data.tables import Columns, Table
from treerules.errors import TreeRulesError, listing, suggestion, warn
from treerules.files.formats.loading import load_raw
from treerules.files.odd_rows import check_has_one_header, empty_rows, totals_row
from treerules.files.options import ReadOptions
from treerules.files.raw import RawTable, tidy
from treerules.files.types.converter import Converter
from treerules.model.files import FilePath
from treerules.model.schema import Feature
from treerules.model.tree import Tree

BATCH_ROWS = 122_880  # one of DuckDB's row groups


@frozen(eq=False)
class Source:
    converter: Converter
    kept: str = "true"  # SQL for whether a row belongs to the table

    @property
    def raw(self) -> RawTable:
        return self.converter.raw

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.converter.positions)

    def table(self) -> Table:
        read = functools.cache(lambda position: self._column(self.names[position]))
        return Table(self.names, self.raw.count(self.kept), read)

    def batches(self) -> Iterator["Source"]:
        """The rows in parts, of which there is at least one. Types are those of the whole file."""
        for start in range(0, max(1, self.raw.count()), BATCH_ROWS):
            yield evolve(self, kept=f"rowid >= {start} AND rowid < {start + BATCH_ROWS} AND {self.kept}")

    def place(self, row: int) -> str:
        """Where in the file a row of `table` is."""
        found = self.raw.workspace.run(f"SELECT rowid FROM cells WHERE {self.kept} LIMIT 1 OFFSET {row}")
        return self.raw.place(found[0][0] if found else row)

    def to_columns(self) -> Columns:
        run = self.raw.workspace.run
        return {name: [value for (value,) in run(self._query(name))] for name in self.names}

    def _query(self, name: str) -> str:
        return f"SELECT {self.converter.conversion(name)} AS value FROM cells WHERE {self.kept}"

    def _column(self, name: str) -> Column:
        query, workspace = self._query(name), self.raw.workspace
        with workspace.reporting():
            return _as_column(name, workspace.connection.execute(query).fetchnumpy()["value"])


def _as_column(name: str, values: Any) -> Column:
    """DuckDB masks the missing values of its arrays."""
    if np.ma.count(values) == 0 or values.dtype.kind in "Ob":
        return from_values(name, values.tolist())
    if np.ma.is_masked(values):
        is_date = values.dtype.kind == "M"
        values = values.filled(np.datetime64("NaT")) if is_date else values.astype(np.float64).filled(np.nan)
    return as_column(name, np.asarray(values))


def open_rows(path: FilePath, options: ReadOptions, features: Sequence[Feature]) -> Source:
    """A file to predict. Every row stays, even one whose values are all missing."""
    source = _open(path, options, features)
    if len(source.names) > 1 and (empty := empty_rows(source.raw)):
        warn(f"Kept {empty}, as missing values.")
    if totals := totals_row(source.converter):
        warn(f"{totals.description}, and is kept like any other.")
    return source


def open_examples(path: FilePath, options: ReadOptions, features: Sequence[Feature] = ()) -> Source:
    """A file to learn from or to judge by, in which an empty row or a row of totals is no example."""
    source = _open(path, options, features)
    if totals := totals_row(source.converter):
        raise TreeRulesError(
            f"{totals.description}. Delete it or, if it is data, read the file with text={[totals.column]}."
        )
    if empty := empty_rows(source.raw):
        warn(f"Left out {empty}.")
        return evolve(source, kept=f"NOT ({source.raw.is_empty_row})")
    return source


def _open(path: FilePath, options: ReadOptions, features: Sequence[Feature]) -> Source:
    raw = load_raw(path, options)
    positions = _positions(raw, features)
    check_has_one_header(raw)
    for name in options.text:
        if name not in positions:
            raise TreeRulesError(
                f"{raw.name} has no column {name!r} for text=. {suggestion(name, positions)}"
            )
    return Source(Converter(raw, positions, options, {feature.name: feature for feature in features}))


def with_target(tree: Tree, name: str | None = None) -> tuple[Feature, ...]:
    """The tree's features and its target, which says how to read the column of answers."""
    kind: Any = "categorical" if tree.classes else "numeric"
    # Labels need not meet the limits of a feature's levels, and only text labels matter to the reader.
    levels = tuple(label if isinstance(label, str | bool) else 0 for label in tree.classes)
    return (Feature(name or tree.target.name, kind, tuple(dict.fromkeys(levels))), *tree.features)


def _positions(raw: RawTable, features: Sequence[Feature]) -> dict[str, int]:
    """Each column's place in the file, by its tidied name or by the name that the tree knows it under."""
    if raw.format != "csv":
        return {name: position for position, name in enumerate(raw.header)}
    known = {tidy(each.name): each.name for each in features} | {each.name: each.name for each in features}
    names = {}
    for position, spelling in enumerate(raw.header):
        if name := known.get(spelling) or known.get(tidy(spelling)) or tidy(spelling):
            names[position] = name
        elif raw.count(f"{raw.tidied(position)} IS NOT NULL"):
            names[position] = f"column_{position + 1}"
    if repeated := [name for name, count in Counter(names.values()).items() if count > 1]:
        raise TreeRulesError(
            f"The header of {raw.name} names {listing(repeated)} more than once. Rename them or, if other "
            "lines stand above the header, give their number as skip=."
        )
    respelled = _by_lower_case({*known.values()})
    renames = {
        name: respelled[key] for key, name in _by_lower_case({*names.values()}).items() if key in respelled
    }
    return {renames.get(name, name): position for position, name in names.items()}


def _by_lower_case(names: set[str]) -> dict[str, str]:
    """The names that letter case alone does not make ambiguous."""
    counts = Counter(map(str.lower, names))
    return {name.lower(): name for name in names if counts[name.lower()] == 1}
