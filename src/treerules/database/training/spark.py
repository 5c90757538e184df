"""Training on Spark: its workers count cached blocks of codes, as arrays beat SQL's hash tables."""

import contextlib
import functools
import pickle
import uuid
from collections.abc import Iterator, Sequence
from types import ModuleType
from typing import Any

import numpy as np
from toolz import merge_with

from treerules.arrays import Array
from treerules.database.connections import Database, reporting
from treerules.database.drivers import spark_frame
from treerules.database.training.cells import Cells, Counter, CounterFor, Extents, by_query, shape_of, sums_in
from treerules.database.training.coders import Coder
from treerules.database.training.totals import Routing, Totals
from treerules.errors import Option, warn

_BLOCKS, _ANSWERS = "block binary, extents binary", "feature long, sums binary"


def session_of(database: Database) -> Any:
    return getattr(database.connection, "sparkSession", database.connection)


@contextlib.contextmanager
def counting_on_workers(database: Database) -> Iterator[CounterFor]:
    """Gives the counter for some rows. Their blocks stay cached while the context lasts."""
    with contextlib.ExitStack() as cached:

        def counter_for(root: Routing, coders: Sequence[Coder]) -> Counter:
            blocks = cached.enter_context(_cached_blocks(root, coders))
            return Counter(functools.partial(_count_blocks, blocks), functools.partial(_extents, blocks))

        yield counter_for if _has_workers(database) else by_query


def _for_workers() -> ModuleType:
    from pyspark import cloudpickle

    from treerules.database.training import blocks

    # So that a worker does not need treerules.
    cloudpickle.register_pickle_by_value(blocks)  # type: ignore[no-untyped-call, unused-ignore]
    return blocks


def _has_workers(database: Database) -> bool:
    try:
        code = functools.partial(_for_workers().code_blocks, edges={0: np.array([np.inf])}, codes=[{}])
        session_of(database).range(0, 1, 1, 1).mapInArrow(code, _BLOCKS).collect()
    except Exception:
        warn(
            "Spark could not run Python with NumPy and PyArrow, so it counts in SQL, which is slower. "
            "Install both on the driver and the workers and set PYSPARK_PYTHON or, to keep to SQL, use ",
            Option("scratch", False),
            ".",
        )
        return False
    return True


@contextlib.contextmanager
def _cached_blocks(root: Routing, coders: Sequence[Coder]) -> Iterator[Any]:
    values = {f"v{at}": coder.value for at, coder in enumerate(coders)}
    names = [*values, "node", "label" if root.classes else "y", *root.examples.factors]
    query = f"SELECT {', '.join(names)} FROM {root.examples.source(values | root.columns())}"
    edges = {at: np.array(coder.grid.edges) for at, coder in enumerate(coders) if coder.grid}
    code = functools.partial(_for_workers().code_blocks, edges=edges, codes=[coder.codes for coder in coders])
    with reporting("spark"):
        blocks = spark_frame(root.examples.database.connection, query).mapInArrow(code, _BLOCKS)
    with contextlib.suppress(Exception):  # a service that has no cache is only slower
        blocks.persist()
    try:
        yield blocks
    finally:
        with contextlib.suppress(Exception):
            blocks.unpersist(blocking=True)


def _count_blocks(
    blocks: Any, routing: Routing, coders: Sequence[Coder], leaves: Array, bounds: Array
) -> tuple[Totals, Cells]:
    """What `count_level` gives. Spark adds up the blocks' sums, so the driver gets each only once."""
    workers, shape = _for_workers(), shape_of(routing, coders)
    count = functools.partial(
        workers.count_blocks,
        moves=routing.moves,
        is_counted=np.isin(np.arange(shape[0]), leaves),
        shape=shape,
        centres=routing.centres,
        counts_events=routing.examples.counts_events,
    )
    with reporting("spark"):
        answers = blocks.select("block").mapInArrow(count, _ANSWERS).repartition("feature")
        rows = answers.mapInArrow(workers.add_up, _ANSWERS).collect()
    found = {feature: pickle.loads(sums) for feature, sums in rows}
    totals = found.pop(workers.TOTALS, {"keys": np.zeros(0, np.intp)})
    totals["node"], totals["label"] = np.divmod(totals["keys"], shape[3])
    cells = list(found.values()) or [{"keys": np.zeros(0, np.intp), "rows": np.zeros(0)}]
    keys, sums = np.concatenate([each["keys"] for each in cells]), np.hstack(list(map(sums_in, cells)))
    return routing.read_totals(totals), Cells.of(shape, keys, sums)


def _extents(blocks: Any) -> dict[int, Extents]:
    with reporting("spark"):
        parts = [pickle.loads(each) for [each] in blocks.select("extents").collect()]
    found = {}
    for feature, own in merge_with(np.array, parts).items():
        lows, highs = own[:, 0].min(0), own[:, 1].max(0)
        bins = 1 + (lows <= highs)[1:].nonzero()[0]
        found[feature] = Extents(bins, lows[bins], highs[bins])
    return found


@contextlib.contextmanager
def cancelled_on_interrupt(context: Any) -> Iterator[None]:
    """After Ctrl-C, PySpark stops waiting for a job but leaves it running."""
    tag = f"treerules-{uuid.uuid4().hex}"
    try:
        with contextlib.suppress(Exception):  # if the session is lost, the next query says so
            context.addJobTag(tag)
        yield
    except KeyboardInterrupt:
        context.cancelJobsWithTag(tag)
        raise
    finally:
        with contextlib.suppress(Exception):
            context.removeJobTag(tag)
