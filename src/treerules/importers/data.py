"""The real rows that a user gives as `data`: as the source gets them, and as we read them."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from attrs import evolve, frozen

from treerules.arrays import Array
from treerules.data.columns import as_categories, as_column, is_frame_or_series
from treerules.data.tables import Table, as_table
from treerules.errors import Option, Part, TreeRulesError
from treerules.files.reading import training_file
from treerules.model.schema import Feature
from treerules.scoring.rows import prediction_table

ASK_FOR_DATA: tuple[Part, ...] = ("Give the table on which it was trained as ", Option("data"), ".")


def is_sparse(rows: Any) -> bool:
    return hasattr(rows, "toarray")


def table_of(data: Any) -> Table:
    """Any table, or a sparse matrix."""
    if not is_sparse(data):
        return as_table(training_file(data))
    columns, names = data.tocsc(), tuple(f"x{at}" for at in range(data.shape[1]))
    return Table(names, data.shape[0], lambda at: as_column(names[at], columns[:, [at]].toarray()), False)


@frozen(eq=False)
class Data:
    table: Table  # under the names of the model's features
    native: (
        Any  # the model's columns in the user's own frame or array; None if `data` has no types of its own
    )
    declared: Mapping[
        str, list[Any]
    ]  # the levels of columns of a categorical type, in the order of their codes
    is_file: bool

    @classmethod
    def of(cls, data: Any, names: Sequence[str], own: Sequence[str] | None) -> "Data | None":
        """The features have `names`, and the source was fitted on columns with its `own`."""
        if data is None:
            return None
        table = table_of(data)
        is_file = isinstance(data, str | os.PathLike | Table)
        if not table.n_rows:
            raise TreeRulesError(Option("data", bare=True), " has no rows. ", *ASK_FOR_DATA)
        if not table.has_names:
            is_typed = is_sparse(data) or isinstance(data, np.ndarray)
            return cls(
                prediction_table(table, list(map(Feature, names))), data if is_typed else None, {}, is_file
            )
        renamed = {old: new for old, new in zip(own or (), names) if new not in table.names}
        table = prediction_table(
            table.renamed([renamed.get(name, name) for name in table.names]), list(map(Feature, names))
        )
        if not is_frame_or_series(data):
            return cls(table, None, {}, is_file)
        kinds = ("CategoricalDtype", "Enum")
        dtypes = zip(table.names, getattr(data, "dtypes", ()))
        declared = {name: each.categories.to_list() for name, each in dtypes if type(each).__name__ in kinds}
        is_whole = set(names) <= set(table.names)
        return cls(
            table, columns_at(data, list(map(table.position, names))) if is_whole else None, declared, is_file
        )

    def categories(self, name: str) -> list[Any]:
        """In the order in which pandas would number them."""
        return self.declared.get(name) or list(as_categories(self.table.column(name)).levels or ())

    def columns_with_none(self, names: Sequence[str]) -> frozenset[str]:
        """Those that hand a missing value to the source as None, which its steps tell from NaN."""
        if self.native is None or is_sparse(self.native):
            return frozenset()
        as_objects = (np.asarray(columns_at(self.native, [at])) for at in range(len(names)))
        return frozenset(
            name
            for name, cells in zip(names, as_objects)
            if cells.dtype == object and any(cell is None for cell in cells.flat)
        )

    def with_numbers(self, columns: Mapping[str, Array], names: Sequence[str]) -> "Data":
        """The same rows, with other values in some numeric columns. Types and gaps stay as they are."""
        positions = {name: at for at, name in enumerate(names)}
        if is_frame_or_series(self.native):
            import narwhals as nw

            frame = nw.from_native(self.native, eager_only=True)
            for name, values in columns.items():
                old = frame.get_column(frame.columns[positions[name]])
                known = np.flatnonzero(~self.table.column(name).missing)
                new = nw.new_series("new", values[known], backend=frame.implementation).cast(old.dtype)
                frame = frame.with_columns(old.scatter(known.tolist(), new))
            native = frame.to_native()
        else:
            native = self.native.toarray() if is_sparse(self.native) else self.native.copy()
            for name, values in columns.items():
                known = np.flatnonzero(~self.table.column(name).missing)
                native[known, positions[name]] = values[known]
            native = type(self.native)(native) if is_sparse(self.native) else native
        return evolve(self, table=table_of(native).renamed(names), native=native)


def columns_at(rows: Any, positions: Sequence[int]) -> Any:
    """Some columns of a frame, an array or a sparse matrix, in the same form."""
    if hasattr(rows, "iloc"):
        return rows.iloc[:, list(positions)]
    if hasattr(rows, "select"):
        labels = getattr(rows, "column_names", None) or rows.columns
        return rows.select([labels[at] for at in positions])
    return (rows.tocsr() if is_sparse(rows) else rows)[:, list(positions)]


def float_types(rows: Any) -> list[np.dtype[Any]]:
    """Each column's type if that is a float, and else float64."""
    if hasattr(rows, "dtype"):
        found = [rows.dtype] * rows.shape[1]
    else:
        found = [np.asarray(columns_at(rows, [at])).dtype for at in range(rows.shape[1])]
    return [each if each.kind == "f" else np.dtype(np.float64) for each in found]
