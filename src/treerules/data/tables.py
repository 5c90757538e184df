"""Any table that users have, behind one small interface."""

import functools
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from itertools import zip_longest
from typing import Any

import numpy as np
from attrs import evolve, frozen

from treerules.arrays import Array
from treerules.data.columns import (
    Column,
    as_column,
    from_pandas,
    from_series,
    from_values,
    is_frame_or_series,
)
from treerules.data.sources import stored_rows
from treerules.errors import TreeRulesError, listing, suggestion, warn
from treerules.model.scalars import as_tuple

Columns = dict[str, list[Any]]
"""How tables go out: a dict of equally long lists."""


@frozen(eq=False)
class Table:
    """Columns are read on demand, so one that is not needed may hold anything."""

    names: tuple[str, ...]
    n_rows: int
    read: Callable[[int], Column]
    has_names: bool = True
    index: tuple[str, ...] = ()  # the columns that are a saved index, and so no features unless asked for
    fields: tuple[str, ...] = ()  # the names that rows such as named tuples carry
    source: Any = None  # the user's own data frame or dict of columns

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
        given = _only_column(given)
        column = as_column(self._name_of(given) or role, given)
        if len(column.values) != self.n_rows:
            raise TreeRulesError(
                f"The table has {self.n_rows} rows but {role} has {len(column.values)} values. "
                "Give one per row."
            )
        if _are_reordered(getattr(self.source, "index", None), getattr(given, "index", None)):
            warn(
                f"The table and {role} have the same index in different orders, and rows are paired by "
                f"position. To pair them by index, pass {role}.loc[table.index]."
            )
        return column

    def own_name(self, given: Any) -> str | None:
        """The column that `given` names or is, as in `fit(loans, loans["Status"])`."""
        if given is None or isinstance(given, str | int):
            return None if given is None else str(given)
        given = _only_column(given)
        name = self._name_of(given) or str(getattr(given, "name", None))  # pandas may label by number
        if name not in self._positions:
            return None
        return name if self.column(name).to_list() == as_column(name, given).to_list() else None

    def _name_of(self, values: Any) -> str | None:
        if isinstance(self.source, Mapping) and len(self.names) > 1:
            for name in (name for name, column in self.source.items() if column is values):
                return str(name)
        name = getattr(values, "name", None) or getattr(values, "_name", None)  # the second is PyArrow's
        return name if isinstance(name, str) and name else None

    def remembering(self) -> "Table":
        """The same table, which reads each column only once."""
        return evolve(self, read=functools.cache(lambda position: self.column(self.names[position])))

    def take(self, rows: Array) -> "Table":
        return evolve(
            self, n_rows=len(rows), read=lambda at: self.column(self.names[at]).take(rows), source=None
        )

    def with_columns(self, columns: Sequence[Column]) -> "Table":
        count = len(self.names)
        names = (*self.names, *(each.name for each in columns))
        return evolve(self, names=names, read=lambda at: self.read(at) if at < count else columns[at - count])

    def renamed(self, names: Sequence[str]) -> "Table":
        return evolve(self, names=tuple(names), has_names=True)


class IndexedColumns(dict[str, list[Any]]):
    """A file's columns. Its saved `index` is not among them, yet can still be asked for by name."""

    def __init__(self, columns: Columns, index: Columns) -> None:
        super().__init__(columns)
        self.index = index

    def __missing__(self, name: str) -> list[Any]:
        return self.index[name]


def _only_column(values: Any) -> Any:
    """A table of one column stands for that column, and so has its name."""
    if isinstance(values, Mapping) or (is_frame_or_series(values) and hasattr(values, "columns")):
        table = as_table(values)
        if len(table.names) != 1:
            raise TreeRulesError(f"Expected one column, but got {listing(table.names)}. Pick one.")
        return values[values.columns[0]] if hasattr(values, "iloc") else table.column(table.names[0])
    return values


def _are_reordered(one: Any, other: Any) -> bool:
    """Whether both are pandas indexes, with the same labels in different orders."""
    if not (hasattr(one, "is_unique") and hasattr(other, "is_unique")):
        return False
    return one.nlevels == other.nlevels and not one.equals(other) and bool(one.isin(other).all())


def training_table(
    data: Any,
    feature_names: Sequence[str] | None = None,
    roles: Iterable[Any] = (),
) -> Table:
    """Named rows are read by position, unless the target or another of the `roles` names a field."""
    table = as_table(data)
    if feature_names is None:
        is_named = any(isinstance(role, str) and role in table.fields for role in roles)
        return (
            table.renamed(table.fields if is_named else matched_names(table.fields, table.names))
            if table.fields
            else table
        )
    names = as_tuple(feature_names, "feature_names")
    if table.has_names and names != table.names:
        raise TreeRulesError("feature_names is for rows without names, and this table has its own. Omit it.")
    if table.n_rows and len(names) != len(table.names):
        raise TreeRulesError(
            f"feature_names has {len(names)} names but the rows have {len(table.names)} values. "
            "Give one name per column."
        )
    if set(matched := matched_names(table.fields, names)) != set(names):
        raise TreeRulesError(
            f"The rows name their fields {listing(table.fields)}. Use those as feature_names."
        )
    return table.renamed(matched)


def as_table(data: Any) -> Table:
    """Reads a table that is in memory."""
    if isinstance(data, Table):
        return data
    if stored_rows(data):
        raise TreeRulesError(
            "This needs a table in memory, and a SqlTable stays in its database. Fetch the rows, or score "
            "them there with to_sql() or to_select()."
        )
    if is_frame_or_series(data):
        return _from_frame(data)
    if isinstance(data, IndexedColumns):
        return evolve(_from_columns(data.index | data), index=tuple(data.index.keys() - data.keys()))
    if isinstance(data, Mapping):
        return _from_columns(data)
    if isinstance(data, list | tuple):
        return _from_dict_rows(data) if data and isinstance(data[0], Mapping) else _from_rows(data)
    if type(data).__module__.startswith("pyspark"):
        raise TreeRulesError("A Spark frame stays on its cluster. Give it as SqlTable(frame).")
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

    native, is_pandas = frame.to_native(), frame.implementation.is_pandas()

    def read(at: int) -> Column:
        quick = from_pandas(names[at], native[labels[at]]) if is_pandas else None
        return quick or from_series(names[at], frame.get_column(labels[at]))

    return Table(names, len(frame), read, source=data)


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
    n_rows = len(columns[0]) if columns else 0
    return Table(names, n_rows, lambda at: as_column(names[at], columns[at]), source=data)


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
    names, fields = numbered(len(rows[0]) if rows else 0), fields_of(rows[0]) if rows else ()
    if fields:
        rows = [in_order_of(fields, row, number) for number, row in enumerate(rows)]
    return Table(
        names, len(rows), lambda at: from_values(names[at], [row[at] for row in rows]), False, (), fields
    )


def _from_array(array: Any) -> Table:
    if array.dtype.names:
        return _from_columns({name: array[name] for name in array.dtype.names})
    if array.ndim != 2:
        raise TreeRulesError(
            f"An array of rows must be 2-D, not of shape {array.shape}. "
            "Use reshape(-1, 1) for one feature or reshape(1, -1) for one row."
        )
    names = numbered(array.shape[1])
    return Table(names, len(array), lambda at: as_column(names[at], array[:, at]), False)


def fields_of(row: Any) -> tuple[str, ...]:
    """The names in a named tuple, a database driver's row or a pandas row."""
    if type(row) in (list, tuple):
        return ()
    names = getattr(row, "_fields", None) or getattr(row, "__fields__", None)
    return tuple(map(str, names or (row.keys() if callable(getattr(row, "keys", None)) else ())))


def in_order_of(fields: tuple[str, ...], row: Any, number: int) -> list[Any]:
    own = fields_of(row)
    if own in (fields, ()):
        return list(row)
    if set(own) != set(fields):
        raise TreeRulesError(f"Row {number} has other fields than row 0: {listing(own)}. Give all the same.")
    return list(map(dict(zip(own, row)).__getitem__, fields))


def matched_names(own: Sequence[str], names: Sequence[str]) -> Sequence[str]:
    """The name of each value of a row: by its field if any field is among the names, else by position."""
    spellings = {name.casefold(): name for name in names} | {name: name for name in names}
    fields = [spellings.get(field) or spellings.get(field.casefold(), field) for field in own]
    if set(names).isdisjoint(fields) or (tuple(names) == numbered(len(fields)) and set(fields) != set(names)):
        return names
    # A named tuple calls a field `_3` where its name is no identifier.
    pairs = enumerate(zip_longest(fields, names))
    return (
        names
        if all(name is not None and field in (name, f"_{at}") for at, (field, name) in pairs)
        else fields
    )


def numbered(count: int) -> tuple[str, ...]:
    return tuple(f"x{position}" for position in range(count))
