"""Bins the rows once, and keeps them in the engine for the length of a fit."""

import contextlib
import uuid
from collections.abc import Iterator

import numpy as np
from attrs import evolve

from treerules.database.columns import SqlColumn
from treerules.database.connections import Database
from treerules.database.drivers import is_from
from treerules.database.tables import Relation, database_for, from_item
from treerules.database.training.cells import CounterFor, by_query
from treerules.database.training.coders import Coder
from treerules.database.training.operands import Operand
from treerules.database.training.schema import Schema
from treerules.database.training.spark import cancelled_on_interrupt, counting_on_workers, session_of
from treerules.errors import Option, TreeRulesError
from treerules.learn.splits.coding import MISSING, Coding
from treerules.model.schema import Feature
from treerules.model.tree import tested_features

_READ_SETTING = {"spark": "SET {0}", "duckdb": "SELECT current_setting('{0}')"}
_SPARK_SETTINGS = (
    ("spark.sql.codegen.hugeMethodLimit", "65535", "8000"),  # Java only interprets longer methods
    ("spark.sql.codegen.aggregate.fastHashMap.capacityBit", "16", "18"),  # holds the cells of a wide level
)


def check_scratch(table: Relation) -> None:
    if table.scratch and not is_from(table.connection, "duckdb", "_duckdb", "pyspark"):
        raise TreeRulesError(
            Option("scratch", True), " needs a connection of DuckDB's own, or a Spark session. Leave it out."
        )


@contextlib.contextmanager
def counting(schema: Schema, *, with_digest: bool) -> Iterator[tuple[Schema, CounterFor]]:
    """The rows to count at each level, and how."""
    table = schema.examples.table
    if not (is_from(table.connection, "pyspark") if table.scratch is None else table.scratch):
        yield schema, by_query
    elif table.dialect == "spark":
        with counting_on_workers(schema.examples.database) as counter_for:
            yield schema, counter_for
    else:
        with _stored(schema, with_digest=with_digest) as copy:
            yield copy, by_query


@contextlib.contextmanager
def _stored(schema: Schema, *, with_digest: bool) -> Iterator[Schema]:
    """The same rows and codes, in a copy where each binned column holds its bins.

    A column that a given tree tests stays as it is, since that test may fall inside a bin. The
    digest of the original rows is needed only to hold some out.
    """
    examples, quote = schema.examples, schema.examples.database.dialect.identifier
    kept = {each.name for each in tested_features(schema.start)} if schema.start else set()
    binned = [each for each in schema.coders if each.grid and each.operand.name not in kept]
    digest = f"hash_{uuid.uuid4().hex}"
    operands = (*examples.roles, *(coder.operand for coder in schema.coders))
    columns = {each.name: each.path for each in operands} | ({digest: examples.digest} if with_digest else {})
    names = {name: f"v{at}" for at, name in enumerate(columns)}
    columns |= {each.operand.name: each.operand.sql for each in binned}
    values = ", ".join(f"{expression} AS {names[name]}" for name, expression in columns.items())
    results = names | {
        each.operand.name: f"CAST(NULLIF({each.key(names[each.operand.name])}, {MISSING}) AS {_type(each)})"
        for each in binned
    }
    listed = ", ".join(f"{result} AS {quote(name)}" for name, result in results.items())
    query = f"SELECT {listed} FROM (SELECT {values} FROM {from_item(examples.table)}) AS r"
    with _temporary(examples.table, query) as table:
        coders = tuple(_as_stored(each) if each in binned else each for each in schema.coders)
        examples = evolve(examples, table=table, stored_digest=quote("t", digest) if with_digest else None)
        yield evolve(schema, examples=examples, coders=coders)


def _type(coder: Coder) -> str:
    return "SMALLINT" if coder.coding.size < 2**15 else "INTEGER"


def _as_stored(coder: Coder) -> Coder:
    """A column of numbers whose values are their own codes."""
    name, size = coder.operand.name, coder.coding.size
    positions = np.arange(size)
    coding = Coding(Feature(name, "numeric"), size, positions + 1.0, positions, positions)
    return Coder(Operand(SqlColumn(name, _type(coder)), coder.operand.dialect), coding, {}, holds_bins=True)


@contextlib.contextmanager
def _temporary(table: Relation, query: str) -> Iterator[Relation]:
    database, name = database_for(table), f"treerules_{uuid.uuid4().hex}"
    try:
        # In an open transaction a statement is rehearsed, which runs it.
        database.rows(f"CREATE TEMPORARY TABLE IF NOT EXISTS {name} AS {query}")
        # DuckDB counts into an array, not a hash table, where the keys have at most so many bits.
        with setting(database, "perfect_ht_threshold", usual="12", wanted="21"):
            yield Relation(table.connection, name, table.dialect, scratch=True)
    finally:
        with contextlib.suppress(TreeRulesError):  # a lost connection or transaction takes the table with it
            database.rows(f"DROP TABLE IF EXISTS {name}")


@contextlib.contextmanager
def prepared(database: Database) -> Iterator[None]:
    with contextlib.ExitStack() as undoing:
        if database.dialect.name == "spark":
            for name, usual, wanted in _SPARK_SETTINGS:
                undoing.enter_context(setting(database, name, usual=usual, wanted=wanted))
            if context := getattr(session_of(database), "sparkContext", None):
                undoing.enter_context(cancelled_on_interrupt(context))
        yield


@contextlib.contextmanager
def setting(database: Database, name: str, *, usual: str, wanted: str) -> Iterator[None]:
    """Changes a setting for a while, unless the user has changed it."""
    with contextlib.ExitStack() as undoing:
        with contextlib.suppress(TreeRulesError):  # an account that may not set it is only slower
            [(*_, found)] = database.rows(_READ_SETTING[database.dialect.name].format(name))
            if str(found) == usual:
                database.rows(f"SET {name} = {wanted}")
                undoing.callback(_reset, database, name)
        yield


def _reset(database: Database, name: str) -> None:
    with contextlib.suppress(TreeRulesError):  # the failure that came first says more
        database.rows(f"RESET {name}")
