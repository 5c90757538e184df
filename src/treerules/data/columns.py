"""One column of a user's table, in one of a few NumPy forms."""

import datetime as dt
import numbers
import sys
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
from attrs import evolve, frozen

from treerules.arrays import Array, distinct_values
from treerules.errors import Option, RowNumber, TreeRulesError
from treerules.model.scalars import LARGEST_WHOLE, Label, as_label, as_moment
from treerules.model.schema import Content

Spellings = tuple[tuple[str, str | None], ...]
"""Cells that were not read as a file spelled them, each with its category, or with None for missing."""


class SpelledList(list[Any]):
    """A file's column of text, which remembers its `spellings`."""

    spellings: Spellings = ()


@frozen(eq=False)
class Column:
    """Numbers (missing is NaN), datetime64 (NaT), or positions in `levels` (-1). Never written to."""

    name: str
    content: Content
    values: Array
    levels: tuple[Label, ...] | None = None
    ordered: bool = False
    is_rounded: bool = False  # whether float64 has merged whole numbers that differed
    spellings: Spellings = ()

    @property
    def missing(self) -> Array:
        return self.values < 0 if self.levels is not None else np.asarray(self.values != self.values)

    def take(self, rows: Array) -> "Column":
        return evolve(self, values=self.values[rows])

    def to_list(self) -> list[Any]:
        """Plain Python values, with None for missing."""
        if self.levels is not None:
            values: list[Any] = np.array([*self.levels, None], dtype=object)[self.values].tolist()
            return values
        return [None if value != value else value for value in self.values.tolist()]


def is_missing(value: Any) -> bool:
    """None, NaN, NaT, `pd.NA`, or a masked entry."""
    if value is None or value is np.ma.masked or type(value).__name__ == "NAType":
        return True
    return isinstance(value, float | np.generic | Decimal | dt.datetime) and bool(value != value)


def is_frame_or_series(value: object) -> bool:
    """Whether narwhals could know the value, asked without the cost of importing narwhals."""
    return hasattr(value, "__narwhals_series__") or any(
        base.__module__.partition(".")[0] in ("pandas", "polars", "pyarrow", "narwhals")
        for base in type(value).__mro__
    )


def as_column(name: str, values: Any) -> Column:
    """Reads a list, an array or a series."""
    if isinstance(values, Column):
        return values if values.name == name else evolve(values, name=name)
    if is_frame_or_series(values):
        import narwhals as nw

        if type(values).__module__.startswith("pyarrow") and hasattr(values, "buffers"):
            values = sys.modules["pyarrow"].chunked_array([values])
        if type(values).__name__ == "Categorical":
            values = sys.modules["pandas"].Series(values)
        series = nw.from_native(values, series_only=True, pass_through=True)
        if isinstance(series, nw.Series):
            quick = from_pandas(name, series.to_native()) if series.implementation.is_pandas() else None
            return quick or from_series(name, series)
    if isinstance(values, SpelledList):
        return evolve(from_values(name, values), spellings=values.spellings)
    if isinstance(values, Sequence) and not isinstance(values, str | bytes):
        return from_values(name, values)
    if hasattr(values, "__array__") and np.ndim(values) > 0:
        return _from_array(name, np.asanyarray(values))
    raise TreeRulesError(f"{name!r} must be a list, array or series with one value per row, not {values!r}.")


def _from_array(name: str, array: Array) -> Column:
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise TreeRulesError(f"{name!r} must have one value per row, not the shape {array.shape}.")
    if isinstance(array, np.ma.MaskedArray):
        return from_values(name, list(array))
    if array.dtype.kind in "iuf":
        return Column(name, "numbers", array)
    if array.dtype.kind == "b":
        return Column(name, "booleans", array.astype(np.int32), (False, True))
    if array.dtype.kind == "M":
        _check_years(name, array)
        return Column(name, "dates", array.astype("datetime64[us]"))
    return from_values(name, list(array) if array.dtype.kind == "m" else array.tolist())


def _check_years(name: str, moments: Array) -> None:
    """Thresholds are Python's dates, and no export holds others."""
    unit = np.datetime_data(moments.dtype)[0]
    if unit in ("Y", "M", "W", "D", "h", "m", "s", "ms", "us"):  # finer ones cannot reach so far
        first, beyond = np.array(["0001-01-01", "10000-01-01"], moments.dtype)
        for row in np.flatnonzero((moments < first) | (moments >= beyond))[:1]:
            cause = ", which is outside the years 1 to 9999. Correct it, or make it missing."
            raise TreeRulesError(f"Column {name!r} has {moments[row]} in ", RowNumber(row), cause)


def from_pandas(name: str, series: Any) -> Column | None:
    """A short cut for the commonest types of pandas column, or None for the others."""
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "iufb":
        return _from_array(name, series.to_numpy())
    is_arrow_text = dtype.name in ("str", "string") and dtype.storage == "pyarrow"
    if dtype.name == "category" and dtype.categories.dtype.name.startswith("interval"):  # as from pd.cut
        bands = Column(
            name, "text", series.cat.codes.to_numpy(np.int32), tuple(map(str, dtype.categories)), True
        )
        return bands if dtype.ordered else from_values(name, bands.to_list())
    if is_arrow_text or (dtype.name == "category" and not dtype.ordered):
        positions, distinct = series.array.factorize()
        column = from_values(name, distinct.tolist())
        if column.levels is not None:
            return evolve(column, values=np.append(column.values, np.int32(-1)).take(positions))
    return None


def from_series(name: str, series: Any) -> Column:
    """Reads a narwhals series."""
    import narwhals as nw

    dtype = series.dtype
    if dtype in (nw.Categorical, nw.Enum):
        column = as_categories(from_values(name, series.to_list()))
        order = dtype.categories if dtype == nw.Enum else _dictionary_order(series)
        return column if order is None else in_order(column, order)
    if dtype == nw.Datetime:
        if dtype.time_zone is not None:
            series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        return _from_array(name, series.to_numpy())
    is_number = dtype.is_float() or (dtype.is_integer() and dtype not in (nw.Int128, nw.UInt128))
    if dtype == nw.Duration:
        raise duration_refusal(name)
    if is_number or dtype in (nw.Boolean, nw.Date):
        return _from_array(name, series.to_numpy())
    return from_values(name, series.to_list())


def _dictionary_order(series: Any) -> list[Any] | None:
    """The levels of an ordered Arrow dictionary, which narwhals would list as they first appear."""
    native = series.to_native()
    if not (series.implementation.is_pyarrow() or hasattr(native.dtype, "pyarrow_dtype")):
        return None
    chunks = native if series.implementation.is_pyarrow() else native.array.__arrow_array__()
    return list(chunks.combine_chunks().dictionary.to_pylist()) if chunks.type.ordered else None


def _content_of(kind: type) -> Content | None:
    if issubclass(kind, str):
        return "text"
    if issubclass(kind, bool | np.bool_):
        return "booleans"
    if issubclass(kind, dt.date | np.datetime64):
        return "dates"
    if issubclass(kind, numbers.Real | Decimal) and not issubclass(kind, np.timedelta64):
        return "numbers"
    return None


def from_values(name: str, values: Sequence[Any]) -> Column:
    """Reads Python values, which must be alike but for missing ones."""
    kinds = set(map(type, values))
    if not (kinds <= {str, type(None)} or kinds <= {int, float}):
        values = [None if type(value) is not str and is_missing(value) else value for value in values]
        kinds = set(map(type, values))
    contents = {_content_of(kind) for kind in kinds - {type(None)}}
    if None in contents or len(contents) > 1:
        raise _unreadable(name, values)
    if not contents:
        return Column(name, "nothing", np.full(len(values), np.nan))
    if contents == {"dates"}:
        moments = [as_moment(value) if isinstance(value, dt.datetime) else value for value in values]
        if np.datetime64 in kinds:
            _check_years(name, np.array(moments, dtype="datetime64[s]"))
        return Column(name, "dates", np.array(moments, dtype="datetime64[us]"))
    if contents == {"numbers"}:
        found = _numbers(name, values, kinds)
        long = [values[row] for row in np.flatnonzero(np.abs(found) >= LARGEST_WHOLE).tolist()]
        is_rounded = found.dtype.kind == "f" and len(set(map(float, long))) < len(set(long))
        return Column(name, "numbers", found, is_rounded=is_rounded)
    levels = tuple(sorted(map(as_label, set(values) - {None})))
    position = {None: -1} | {level: code for code, level in enumerate(levels)}
    codes = np.fromiter(map(position.__getitem__, values), np.int32, len(values))
    return Column(name, "text" if contents == {"text"} else "booleans", codes, levels)


def _numbers(name: str, values: Sequence[Any], kinds: set[type]) -> Array:
    whole = all(issubclass(kind, numbers.Integral) for kind in kinds)
    if whole and min(values) >= -(2**63) and max(values) < 2**63:
        return np.array(values, dtype=np.int64)
    try:
        return np.array(values, dtype=np.float64)
    except OverflowError:
        raise TreeRulesError(f"Column {name!r} has a number too large for float64. Scale it down.") from None


def _unreadable(name: str, values: Sequence[Any]) -> TreeRulesError:
    first_rows: dict[Content, int] = {}
    for row, value in enumerate(values):
        if value is None or is_missing(value):
            continue
        content = _content_of(type(value))
        if isinstance(value, dt.timedelta | np.timedelta64):
            return duration_refusal(name)
        if content is None:
            return TreeRulesError(
                f"Column {name!r} holds a {type(value).__name__} in ",
                RowNumber(row),
                ", a type that is not supported. Convert it to numbers, text, booleans or dates, or leave "
                "the column out with ",
                Option("ignore"),
                ".",
            )
        first_rows.setdefault(content, row)
    found = " and ".join(f"{what} ({values[row]!r} in row {row})" for what, row in first_rows.items())
    return TreeRulesError(f"Column {name!r} mixes {found}. Give it one type, with None for missing values.")


def duration_refusal(name: str) -> TreeRulesError:
    return TreeRulesError(
        f"Column {name!r} holds durations, which no export could compare without a unit. Convert them to "
        "numbers, as with .dt.total_seconds() in pandas or Polars, or leave the column out with ",
        Option("ignore", [name]),
        ".",
    )


def as_categories(column: Column) -> Column:
    """The column with each distinct value as a level. Only levels that occur stay, unless it is ordered."""
    if column.ordered:
        return column
    if column.levels is not None:
        occurs = np.bincount(column.values + 1, minlength=len(column.levels) + 1)[1:] > 0
        if occurs.all():
            return column
        levels = tuple(level for level, kept in zip(column.levels, occurs) if kept)
        return evolve(column, values=np.append(occurs.cumsum() - 1, -1)[column.values], levels=levels)
    if column.content == "dates":
        raise TreeRulesError(
            f"Column {column.name!r} holds dates. To use them as categories, make them text."
        )
    if column.is_rounded:
        raise TreeRulesError(f"Column {column.name!r} has numbers too long to be categories. Make them text.")
    known = ~column.missing
    distinct = distinct_values(column.values[known])
    if np.isinf(distinct).any():
        raise TreeRulesError(f"Column {column.name!r} has an infinite value, which cannot be a category.")
    codes = np.where(known, distinct.searchsorted(column.values), -1).astype(np.int32)
    # pandas turns whole numbers into floats when one is missing, which must not change the tree.
    plain = map(int, distinct.tolist()) if is_whole(distinct) else distinct.tolist()
    return evolve(column, values=codes, levels=tuple(plain))


def is_whole(values: Array) -> bool:
    return values.dtype.kind in "iu" or bool((np.isfinite(values) & (values == np.rint(values))).all())


def positions_in(column: Column, levels: Sequence[Label] | Mapping[Any, int], unlisted: int) -> Array:
    """Each value's position among `levels`, which may map each to its own, and -1 where it is missing."""
    position = levels if isinstance(levels, Mapping) else {level: code for code, level in enumerate(levels)}
    if column.levels is None:
        numbers = np.where(column.missing, np.nan, column.values.astype(np.float64))  # NaT casts to a number
        distinct, codes = np.unique(numbers, return_inverse=True)
        found = [-1 if value != value else position.get(value, unlisted) for value in distinct.tolist()]
        return np.asarray(np.array(found, dtype=np.int32)[codes])
    found = [*(position.get(level, unlisted) for level in column.levels), -1]
    return np.asarray(np.array(found, dtype=np.int32)[column.values])


def in_order(column: Column, order: Sequence[Any]) -> Column:
    """The column as ordered categories."""
    levels = tuple(map(as_label, order))
    codes = positions_in(column, levels, len(levels))
    for row in np.flatnonzero(codes == len(levels))[:1]:
        raise TreeRulesError(
            f"Column {column.name!r} has {column.to_list()[row]!r} in ",
            RowNumber(row),
            ", which its order does not list. Add it to ",
            Option("ordered"),
            ".",
        )
    return evolve(column, values=codes, levels=levels, ordered=True)
