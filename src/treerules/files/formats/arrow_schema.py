"""Durations in Parquet.

Parquet has no type for them. pandas, Polars and PyArrow write bare integers, and note the type in an Arrow
schema, which DuckDB does not read. That note is a FlatBuffers message (Arrow's Message.fbs, Schema.fbs).
"""

import struct
from collections.abc import Iterator

_MESSAGE_HEADER, _SCHEMA_FIELDS, _FIELD_NAME, _FIELD_TYPE = 2, 1, 0, 2  # slots in their tables
_DURATION = 18  # in the union Type


def duration_fields(message: bytes) -> Iterator[str]:
    def number(code: str, at: int) -> int:
        return int(struct.unpack_from(f"<{code}", message, at)[0])

    def follow(at: int) -> int:
        return at + number("I", at)

    def slot(table: int, index: int) -> int:
        """A table starts with the distance back to its vtable: two sizes, then each slot's offset."""
        return table + number("H", table - number("i", table) + 4 + 2 * index)

    root = follow(8 if message.startswith(b"\xff" * 4) else 4)  # after a marker and the length
    fields = follow(slot(follow(slot(root, _MESSAGE_HEADER)), _SCHEMA_FIELDS))
    for position in range(number("I", fields)):
        field = follow(fields + 4 + 4 * position)
        if number("B", slot(field, _FIELD_TYPE)) == _DURATION:
            name = follow(slot(field, _FIELD_NAME))
            yield message[name + 4 : name + 4 + number("I", name)].decode()
