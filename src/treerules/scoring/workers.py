"""Threads. NumPy releases the GIL, and jobs are cut the same way at any thread count."""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from treerules.errors import check_whole

Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]
_MOST_BY_DEFAULT = 4
_FEWEST_VALUES = 500_000  # below this, jobs are too short to outweigh handing over the GIL


@contextlib.contextmanager
def workers(threads: int | None, n_values: int) -> Iterator[Map]:
    """Yields a `map` for work on a table of `n_values` cells."""
    if threads is None:
        threads = min(os.cpu_count() or 1, _MOST_BY_DEFAULT)
    check_whole("threads", threads, 1)
    if threads == 1 or n_values < _FEWEST_VALUES:
        yield map
        return
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(threads)
    try:
        yield pool.map
    finally:
        pool.shutdown(cancel_futures=True)  # so that Ctrl-C does not wait for the queue
