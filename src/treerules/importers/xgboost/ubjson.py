"""The part of Universal Binary JSON that XGBoost writes: big-endian numbers, text, and nested containers."""

import io
import struct
from typing import Any

import numpy as np

_NUMBERS = {b"i": ">b", b"U": ">B", b"I": ">h", b"l": ">i", b"L": ">q", b"d": ">f", b"D": ">d"}
_CONSTANTS = {b"Z": None, b"T": True, b"F": False}


def loads(content: bytes) -> Any:
    """An array with a stated type comes as a NumPy array."""
    stream = io.BytesIO(content)

    def value(marker: bytes) -> Any:
        if marker in _NUMBERS:
            return struct.unpack(_NUMBERS[marker], stream.read(struct.calcsize(_NUMBERS[marker])))[0]
        if marker == b"S":
            return text(stream.read(1))
        if marker == b"{":
            return {text(first): value(stream.read(1)) for first in iter(lambda: stream.read(1), b"}")}
        return array(stream.read(1)) if marker == b"[" else _CONSTANTS[marker]

    def text(marker: bytes) -> str:
        return stream.read(value(marker)).decode()

    def array(marker: bytes) -> Any:
        if marker == b"$":  # then the type, "#" and the count
            kind = np.dtype(_NUMBERS[stream.read(2)[:1]].replace("q", "i8"))
            return np.frombuffer(stream.read(value(stream.read(1)) * kind.itemsize), kind)
        if marker == b"#":
            return [value(stream.read(1)) for _ in range(value(stream.read(1)))]
        raise ValueError("XGBoost states the length of every array.")

    return value(stream.read(1))
