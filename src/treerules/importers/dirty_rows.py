"""Real rows, in their own types, with values of the kinds that a user's own step may clean away."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from attrs import evolve

from treerules.data.columns import Column, is_frame_or_series
from treerules.importers.data import Data, table_of

Dirt = Callable[[Column], list[Any] | None]
"""Gives a column's dirty values, or None if it cannot hold them."""

_ROWS_PER_GROUP = 40


def _number(value: float) -> Dirt:
    def dirt(column: Column) -> list[Any] | None:
        # With narrow or unsigned integers, the user's arithmetic would wrap round on values it never meets.
        kind = column.values.dtype
        fits = kind.kind == "f" or (kind.kind == "i" and abs(value) < 2 ** (4 * kind.itemsize - 4))
        return [value] * len(column.values) if column.content == "numbers" and fits else None

    return dirt


def _respelled(change: Callable[[str], str]) -> Dirt:
    def dirt(column: Column) -> list[Any] | None:
        if column.content != "text" or not column.levels:
            return None
        return [change(each or str(column.levels[0])) for each in column.to_list()]

    return dirt


DIRT = (*map(_number, (math.nan, 0, -1, -999, 99_999_999)), *map(_respelled, (str.swapcase, " {} ".format)))


def dirty_rows(data: Data, names: Sequence[str], groups: Sequence[Sequence[str]], dirt: Dirt) -> Data:
    """Each row has the dirt in the columns of one of the `groups`. `names` are those of all its columns."""
    import narwhals as nw

    rows = np.linspace(0, data.table.n_rows - 1, _ROWS_PER_GROUP).astype(int).repeat(len(groups))
    changes = [
        (names.index(name), places.tolist(), values)
        for group, places in zip(groups, np.arange(len(rows)).reshape(-1, len(groups)).T)
        for name in group
        if (values := dirt(data.table.column(name).take(rows[places])))
    ]
    if is_frame_or_series(data.native):
        frame = nw.maybe_reset_index(nw.from_native(data.native, eager_only=True)[rows])
        for position, places, values in changes:
            old = frame.get_column(frame.columns[position])
            if old.dtype.is_numeric() or old.dtype == nw.String:
                new = nw.new_series("new", values, backend=frame.implementation).cast(old.dtype)
                frame = frame.with_columns(old.scatter(places, new))
        native = frame.to_native()
    else:
        native = data.native[rows]
        for position, places, values in changes:
            native[places, position] = values
    return evolve(data, table=table_of(native).renamed(names), native=native)
