"""An open file, as a table whose columns are read on demand."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from attrs import evolve, field, frozen

from treerules.data.columns import Column, SpelledList, as_column, from_values
from treerules.data.tables import Columns, IndexedColumns, Table
from treerules.errors import Option, TreeRulesError, suggestion, warn
from treerules.files.formats.loading import load_raw
from treerules.files.names import column_positions
from treerules.files.odd_rows import check_has_one_header, empty_rows, totals_row
from treerules.files.options import Expected, ReadOptions
from treerules.files.raw import RawTable
from treerules.files.types.converter import Converter
from treerules.model.files import FilePath
from treerules.progress import progress_bar

BATCH_ROWS = 4 * 122_880  # whole row groups of DuckDB's
_BATCH_CELLS = 20_000_000
_ROWS_WORTH_CODING = 20_000


@frozen(eq=False)
class OpenFile:
    converter: Converter
    kept: str = "true"  # SQL for whether a row belongs to the table
    _levels: dict[str, tuple[str, ...]] = field(factory=dict, alias="_levels")  # shared by the batches

    @property
    def raw(self) -> RawTable:
        return self.converter.raw

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.converter.positions)

    @property
    def index(self) -> tuple[str, ...]:
        """The columns of a saved index that nothing has asked for."""
        asked_for = {*self.converter.expected, *self.converter.options.text, *self.converter.categorical}
        positions = self.converter.positions
        return tuple(
            name for name in positions if positions[name] in self.raw.index and name not in asked_for
        )

    def table(self) -> Table:
        names, columns = self.names, dict[str, Column]()

        def read(position: int) -> Column:
            if (name := names[position]) not in columns:
                columns.update(self._columns(name))
                if columns[name].content == "text":
                    columns[name] = evolve(columns[name], spellings=self.converter.spellings(name))
            return columns[name]

        return Table(names, self.raw.count(self.kept), read, index=self.index)

    def batches(self) -> Iterator["OpenFile"]:
        """The rows in parts, of which there is at least one. Types are those of the whole file."""
        size = min(BATCH_ROWS, max(BATCH_ROWS // 4, _BATCH_CELLS // len(self.raw.header)))
        for start in range(0, max(1, self.raw.n_rows), size):
            yield evolve(self, kept=f"rowid >= {start} AND rowid < {start + size} AND {self.kept}")

    def place(self, row: int) -> str:
        """Where in the file a row of `table` is."""
        found = self.raw.workspace.run(f"SELECT rowid FROM cells WHERE {self.kept} LIMIT 1 OFFSET {row}")
        return self.raw.place(found[0][0] if found else row)

    def to_columns(self) -> Columns:
        columns, blocks = Columns(), self.converter.blocks
        self.converter.profile_all()
        with progress_bar(self.raw.workspace.progress, "Converting", len(blocks), "block") as advance:
            for names in blocks:
                if self._is_worth_coding(names[0]) and not names[1:]:
                    columns[names[0]] = self._coded(names[0]).to_list()
                else:
                    columns.update(zip(names, (values.tolist() for values in self._converted(names))))
                advance()
        for name, values in columns.items():
            is_text = isinstance(next((each for each in values if each is not None), None), str)
            if is_text and (spellings := self.converter.spellings(name)):
                columns[name] = spelled = SpelledList(values)
                spelled.spellings = spellings
        if not (index := {name: columns.pop(name) for name in self.index}):
            return columns
        return IndexedColumns(columns, index)

    def _converted(self, names: Sequence[str]) -> list[Any]:
        return self._fetch(list(map(self.converter.conversion, names)))

    def _fetch(self, columns: Sequence[str]) -> list[Any]:
        """An array for each SQL expression, which DuckDB masks if it has missing values."""
        selected = ", ".join(f"{sql} AS value{at}" for at, sql in enumerate(columns))
        with self.raw.workspace.reporting():
            result = self.raw.workspace.connection.execute(f"SELECT {selected} FROM cells WHERE {self.kept}")
            are_days = [sql_type == "DATE" for _, sql_type, *_ in result.description]
            arrays = result.fetchnumpy().values()
        return [each.astype("datetime64[D]") if is_day else each for each, is_day in zip(arrays, are_days)]

    def _columns(self, name: str) -> dict[str, Column]:
        """The column, and others that cost little more to fetch with it."""
        if self._is_worth_coding(name):
            return {name: self._coded(name)}
        names = self.converter.with_plain_neighbours(name)
        return dict(zip(names, map(_as_column, names, self._converted(names))))

    def _is_worth_coding(self, name: str) -> bool:
        """Whether it is a long column of text that repeats."""
        if self.raw.n_rows < _ROWS_WORTH_CODING or self.converter.is_plain(name):
            return False
        [(is_worth,)] = self.raw.workspace.run(
            f"""SELECT typeof(any_value(cell)) = 'VARCHAR' AND 2 * count(DISTINCT cell) < count(*)
            FROM (SELECT {self.converter.conversion(name)} AS cell
            FROM cells LIMIT {_ROWS_WORTH_CODING // 4})"""
        )
        return bool(is_worth)

    def _coded(self, name: str) -> Column:
        """Text as positions among its levels, so that no Python string is made for a cell."""
        sql, enum = self.converter.conversion(name), f"levels{self.converter.positions[name]}"
        if name not in self._levels:
            [(levels,)] = self.raw.workspace.run(
                f"""CREATE TYPE {enum} AS ENUM (
                    SELECT DISTINCT {sql} AS level FROM cells WHERE level IS NOT NULL ORDER BY level
                ); SELECT enum_range(NULL::{enum})"""
            )
            self._levels[name] = tuple(levels)
        [codes] = self._fetch([f"coalesce(enum_code(({sql})::{enum})::INTEGER, -1)"])
        if not self._levels[name]:
            return Column(name, "nothing", np.full(len(codes), np.nan))
        return Column(name, "text", codes, self._levels[name])


def _as_column(name: str, values: Any) -> Column:
    if np.ma.count(values) == 0 or values.dtype.kind == "O":
        return from_values(name, values.tolist())
    if values.dtype.kind == "b":
        return Column(name, "booleans", np.ma.filled(values.astype(np.int32), -1), (False, True))
    if np.ma.is_masked(values):
        is_date = values.dtype.kind == "M"
        values = (
            values.filled(np.datetime64("NaT", "D")) if is_date else values.astype(np.float64).filled(np.nan)
        )
    return as_column(name, np.asarray(values))


def open_rows(
    path: FilePath, options: ReadOptions, expected: Mapping[str, Expected], *, progress: bool | None = None
) -> OpenFile:
    """A file to predict. Every row stays, even one whose values are all missing."""
    converter = _converter(path, options, expected, (), progress)
    if len(converter.positions) > 1 and (empty := empty_rows(converter.raw)):
        warn(f"Kept {empty}, as missing values.")
    if totals := totals_row(converter):
        warn(f"{totals.description}, and is kept like any other.")
    return OpenFile(converter)


def open_examples(
    path: FilePath,
    options: ReadOptions,
    expected: Mapping[str, Expected] | None = None,
    *,
    categorical: Collection[str] = (),
    progress: bool | None = None,
) -> OpenFile:
    """A file to learn from or to judge by, in which an empty row or a row of totals is no example."""
    converter = _converter(path, options, expected or {}, categorical, progress)
    if totals := totals_row(converter):
        cure = Option("text", [totals.column])
        raise TreeRulesError(
            f"{totals.description}. Delete it or, if it is data, read the file with ", cure, "."
        )
    if empty := empty_rows(converter.raw):
        warn(f"Left out {empty}.")
        return OpenFile(converter, f"NOT {converter.raw.is_empty_row}")
    return OpenFile(converter)


def _converter(
    path: FilePath,
    options: ReadOptions,
    expected: Mapping[str, Expected],
    categorical: Collection[str],
    progress: bool | None,
) -> Converter:
    raw = load_raw(path, options, expected, progress)
    positions = column_positions(raw, expected, has_header=options.header)
    check_has_one_header(raw)
    for name in options.text:
        if name not in positions:
            raise TreeRulesError(
                f"{raw.name} has no column {name!r} for ", Option("text"), f". {suggestion(name, positions)}"
            )
    return Converter(raw, positions, options, expected, frozenset(categorical))
