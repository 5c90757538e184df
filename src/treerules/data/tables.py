"""Any table that users have, behind one small interface."""

import functools
from collections import Counter
from collections.abc import Callable, Mapping, Sequence, Sized
from typing import Any

import numpy as np
from attrs import evolve, frozen

from treerules.data.columns import (
    Column,
    as_column,
    from_pandas,
    from_series,
    from_values,
    is_frame_or_series,
)
from treerules.data.sources import stored_rows
from treerules.errors import TreeRulesError, listing, suggestion
from treerules.model.scalars import as_tuple
from treerules.model.schema import Feature

Columns = dict[str, list[Any]]
"""How tables go out: a dict of equally long lists."""


@frozen(eq=False)
class Table:
    """Columns are read on demand, so one that is not needed may hold anything."""

    names: tuple[str, ...]
    n_rows: int
    read: Callable[[int], Column]
    has_names: bool = True

    def __attrs_post_init__(self) -> None:
        repeated = [name for name, count in Counter(self.names).items() if count > 1]
        if repeated:
            raise TreeRulesError(f"The table has duplicate column names: {listing(repeated)}. Rename them.")

    @functools.cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    def position(self, name: str, role: str = "column") -> int:
        if name not in self._positions:
            raise TreeRulesError(f"The table has no {role} {name!r}. {suggestion(name, self.names)}")
        return self._positions[name]

    def column(self, name: str, role: str = "column") -> Column:
        return as_column(name, self.read(self.position(name, role)))

    def column_or_values(self, given: Any, role: str) -> Column:
        """`target` and `weights` are either a column's name or one value per row."""
        if isinstance(given, str | int):
            return self.column(str(given), f"{role} column")
        name = getattr(given, "name", None)
        column = as_column(name if isinstance(name, str) and name else role, given)
        if len(column.values) != self.n_rows:
            raise TreeRulesError(
                f"The table has {self.n_rows} rows but {role} has {len(column.values)} values. "
                "Give one per row."
            )
        return column

    def renamed(self, names: Sequence[str]) -> "Table":
        return evolve(self, names=tuple(names), has_names=True)


def training_table(data: Any, feature_names: Sequence[str] | None = None) -> Table:
    table = as_table(data, ())
    if feature_names is None:
        return table
    names = as_tuple(feature_names, "feature_names")
    if table.has_names and names != table.names:
        raise TreeRulesError("feature_names is for rows without names, and this table has its own. Omit it.")
    if table.n_rows and len(names) != len(table.names):
        raise TreeRulesError(
            f"feature_names has {len(names)} names but the rows have {len(table.names)} values. "
            "Give one name per column."
        )
    return table.renamed(names)


def prediction_table(data: Any, features: Sequence[Feature]) -> Table:
    """Rows without names must hold exactly the features, in their order."""
    table = as_table(data, features)
    names = [feature.name for feature in features]
    if table.has_names:
        return table
    if table.n_rows == 0:
        return Table(tuple(names), 0, lambda position: from_values(names[position], []))
    if len(table.names) != len(names):
        raise TreeRulesError(
            f"Rows without names must have the tree's {len(names)} features in order ({listing(names)}), "
            f"but these have {len(table.names)} values. Add or drop columns, or pass a table with names."
        )
    return table.renamed(names)


@functools.singledispatch
def as_table(data: Any, features: Sequence[Feature]) -> Table:
    """Reads a table. A source that has no types of its own can take them from `features`."""
    if isinstance(data, Table):
        return data
    if stored_rows(data):
        raise TreeRulesError(
            "This needs a table in memory, and a SqlTable stays in its database. Fetch the rows, or score "
            "them there with to_sql() or to_select()."
        )
    if is_frame_or_series(data):
        return _from_frame(data)
    if isinstance(data, Mapping):
        return _from_columns(data)
    if isinstance(data, list | tuple):
        return _from_dict_rows(data) if data and isinstance(data[0], Mapping) else _from_rows(data)
    if hasattr(data, "__array__"):
        return _from_array(np.asanyarray(data))
    raise _not_a_table(data)


def _not_a_table(data: object) -> TreeRulesError:
    return TreeRulesError(
        f"A {type(data).__name__} is not a table. Give a pandas, Polars or PyArrow table (collect a lazy "
        "one), a dict of columns, a list of rows or a dense 2-D array."
    )


def _from_frame(data: Any) -> Table:
    import narwhals as nw

    try:
        frame = nw.from_native(data, eager_only=True)
        labels = frame.columns
    except nw.exceptions.DuplicateError as error:
        cause = " ".join(str(error).split())
        raise TreeRulesError(f"The table has duplicate column names. Rename them. {cause}") from error
    except TypeError as error:
        raise _not_a_table(data) from error
    names = tuple(map(str, labels))

    def read(at: int) -> Column:
        quick = (
            from_pandas(names[at], frame.to_native()[labels[at]])
            if frame.implementation.is_pandas()
            else None
        )
        return quick or from_series(names[at], frame.get_column(labels[at]))

    return Table(names, len(frame), read)


def _from_columns(data: Mapping[Any, Any]) -> Table:
    names, columns = tuple(map(str, data)), list(data.values())
    for name, values in zip(names, columns):
        if isinstance(values, str | bytes) or not isinstance(values, Sized):
            raise TreeRulesError(
                f"Column {name!r} is the single value {values!r}. A dict holds columns; give a row as [row]."
            )
        if len(values) != len(columns[0]):
            raise TreeRulesError(
                f"Column {name!r} has {len(values)} values but {names[0]!r} has {len(columns[0])}. "
                "Make them equally long, with None for missing values."
            )
    return Table(names, len(columns[0]) if columns else 0, lambda at: as_column(names[at], columns[at]))


def _from_dict_rows(rows: Sequence[Any]) -> Table:
    for number, row in enumerate(rows):
        if not isinstance(row, Mapping):
            raise TreeRulesError(f"Row {number} is not a dict, as row 0 is. Give all rows the same form.")
    keys = list({key: None for row in rows for key in row})

    def read(position: int) -> Column:
        key = keys[position]
        for number, row in enumerate(rows):
            if key not in row:
                raise TreeRulesError(f"Row {number} has no key {key!r}. If the value is missing, give None.")
        return from_values(str(key), [row[key] for row in rows])

    return Table(tuple(map(str, keys)), len(rows), read)


def _from_rows(rows: Sequence[Any]) -> Table:
    for number, row in enumerate(rows):
        if isinstance(row, str | bytes) or not (isinstance(row, Sequence) or np.ndim(row) == 1):
            raise TreeRulesError(f"Row {number} is {row!r}, not a list of values. Pass one row as [row].")
        if len(row) != len(rows[0]):
            raise TreeRulesError(
                f"Row {number} has {len(row)} values but row 0 has {len(rows[0])}. "
                "Make them equally long, with None for missing values."
            )
    names = _numbered(len(rows[0]) if rows else 0)
    return Table(names, len(rows), lambda at: from_values(names[at], [row[at] for row in rows]), False)


def _from_array(array: Any) -> Table:
    if array.dtype.names:
        return _from_columns({name: array[name] for name in array.dtype.names})
    if array.ndim != 2:
        raise TreeRulesError(
            f"An array of rows must be 2-D, not of shape {array.shape}. "
            "Use reshape(-1, 1) for one feature or reshape(1, -1) for one row."
        )
    names = _numbered(array.shape[1])
    return Table(names, len(array), lambda at: as_column(names[at], array[:, at]), False)


def _numbered(count: int) -> tuple[str, ...]:
    return tuple(f"x{position}" for position in range(count))
