"""Rows that carry names: named tuples, and the rows of database drivers and of pandas."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from treerules.errors import TreeRulesError, listing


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
