"""The columns of rows that are written into a query: their types, and the values that these can hold."""

import datetime as dt
import functools
import math
import re
import sys
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
from attrs import frozen

from treerules.database.columns import SqlColumn
from treerules.export.sql.dialect import Dialect
from treerules.model.scalars import following
from treerules.model.schema import Feature
from treerules.probes import Nearest, plain_values

_BITS = {"tiny": 8, "small": 16, "medium": 24, "big": 64, "huge": 128, "signed": 64}


@frozen
class Slot:
    """The column `name`, which holds a feature."""

    feature: Feature
    name: str
    column: SqlColumn  # whose `cast` is known
    nearest: Nearest
    is_borrowed: bool = False  # whether it is like the column of that name in the user's table

    def cast(self, sql: str) -> str:
        return str(self.column.cast).format(sql)


def _held_values(feature: Feature, dialect: Dialect) -> Nearest:
    """For the widest type of an engine."""
    plain = plain_values(feature)

    def nearest(value: Any) -> list[Any]:
        if isinstance(value, float) and math.isfinite(value) and not dialect.holds(value):  # a subnormal
            return [0.0, math.copysign(sys.float_info.min, value)]
        return list(filter(dialect.holds, plain(value)))

    return nearest


def slot_for(feature: Feature, name: str, dialect: Dialect, like: SqlColumn | None = None) -> Slot:
    """Of the type of the column `like` where probes can have it, and else of the widest type."""
    plain = _held_values(feature, dialect)
    nearest = None if like is None else _typed_values(feature.value_type, like, plain)
    if like is None or nearest is None:
        widest = getattr(dialect.types, feature.value_type)
        return Slot(feature, name, SqlColumn(name, widest, f"CAST({{0}} AS {widest})"), plain)
    cast = like.cast or slot_for(feature, name, dialect).column.cast
    return Slot(feature, name, SqlColumn(name, like.type, cast), nearest, is_borrowed=True)


def _typed_values(kind: str, like: SqlColumn, plain: Nearest) -> Nearest | None:
    name = like.type.lower()
    if kind == "text":  # enums and fixed widths refuse unseen values
        return plain if like.family == "text" and (name == "bpchar" or not like.is_padded) else None
    if like.cast is None:
        return None
    near: Nearest
    match kind, like.family:
        case "number", "float32":
            return lambda value: [each for form in plain(value) for each in _singles(form)]
        case "number" | "boolean", "whole":
            near = functools.partial(_steps, scale=0, bounds=_whole_bounds(name))
        case "number", "decimal":
            digits, scale = map(int, re.findall(r"(\d+), ?(\d+)\)", name + "(60,30)")[0])
            near = functools.partial(_steps, scale=scale, bounds=(1 - 10**digits, 10**digits - 1))
        case "date" | "timestamp", "date" | "timestamp":
            near = functools.partial(_moments, column=like)
        case _:
            return None
    return lambda value: [None] if value is None else near(value)


def _singles(value: float | None) -> list[float | None]:
    if value is None or not math.isfinite(value):
        return [value]
    largest = float(np.finfo(np.float32).max)
    rounded = np.float32(min(max(value, -largest), largest))
    if float(rounded) == value:
        return [value]
    return [
        float(rounded),
        float(np.nextafter(rounded, np.float32(math.copysign(largest, value - float(rounded))))),
    ]


def _whole_bounds(name: str) -> tuple[int, int]:
    stated = re.search(r"\d+", name)
    bits = int(stated[0]) if stated else next((_BITS[size] for size in _BITS if size in name), 32)
    return (0, 2**bits - 1) if name.startswith("u") else (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)


def _steps(value: float, scale: int, bounds: tuple[int, int]) -> list[Decimal]:
    """The neighbours in a fixed-point type, with those that differ from the value only beyond float64."""
    if isinstance(value, bool):
        return [Decimal(value)]
    if math.isinf(value):
        counts = [bounds[value > 0]]
    else:
        printed, exact = (Fraction(form) * 10**scale for form in (repr(float(value)), Decimal(value)))
        counts = [round(printed), math.floor(exact), math.ceil(exact), round(printed) - 1, round(printed) + 1]
    return [Decimal(f"{min(max(count, bounds[0]), bounds[1])}e{-scale}") for count in counts]


def _moments(value: dt.date, column: SqlColumn) -> list[Any]:
    has_nanoseconds = re.search(r"_ns|\([789]", column.type.lower())
    if has_nanoseconds and not 1677 < value.year < 2262:
        return []
    day = value.date() if isinstance(value, dt.datetime) else value
    if column.family == "date":
        return [day] if day == value else [day, following(day) or day]
    if day == value:
        return [dt.datetime.combine(day, time) for time in (dt.time.min, dt.time(23, 59, 59), dt.time.max)]
    second = value.replace(microsecond=0)  # type: ignore[call-arg]
    return [value, second, second + dt.timedelta(seconds=second.year < dt.MAXYEAR)]
