"""Builds frozen values in bulk without their checks, for parts that are right by construction.

Checking each node of a large learned tree would take longer than learning it.
"""

import contextlib
import gc
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from typing import Any, TypeVar

import attrs

T = TypeVar("T")


def blanks(kind: type[T], count: int) -> list[T]:
    """Instances that others can refer to before they are `filled`."""
    return list(map(object.__new__, repeat(kind, count)))


def filled(instances: Sequence[T], **columns: Iterable[Any]) -> Sequence[T]:
    """Sets every field of the instances, which are of one class: from its column, or else to its default."""
    kind: Any = type(instances[0]) if instances else None
    for field in attrs.fields(kind) if kind else ():
        is_optional = field.name not in columns and field.default is not attrs.NOTHING
        values = repeat(field.default) if is_optional else columns[field.name]
        deque(map(getattr(kind, field.name).__set__, instances, values), maxlen=0)
    return instances


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """Nodes form no cycles, yet making many would have the garbage collector search them again and again.

    Only a call that found it running stops it, and that call restarts it, so threads cannot leave it off.
    """
    with contextlib.ExitStack() as restart:
        if gc.isenabled():
            restart.callback(gc.enable)
            gc.disable()
        yield
