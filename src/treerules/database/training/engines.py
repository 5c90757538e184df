"""What training needs and standard SQL lacks, chiefly turning columns into rows, and a hash."""

from collections.abc import Callable, Sequence

from attrs import evolve, frozen

from treerules.errors import TreeRulesError, listing

HASH_RANGE = 1_000_000_007
_MOST_UNIONS = 100  # an engine nests them, and limits how deep


@frozen
class Engine:
    unpivot: Callable[[Sequence[str], Sequence[str], str], str]
    """From the columns to keep, some expressions of one type and a FROM item: a SELECT with a row for each
    expression, which has its position as `feature` and its value as `v`."""
    stack: Callable[[Sequence[str], Sequence[str], str], str]
    """The same, where `feature` is not needed."""
    hash: Callable[[Sequence[str]], str]
    """A 64-bit integer for each row, which depends only on these values."""
    where: str = "WHERE {0}"
    """For a condition on a computed column."""


def _unnested(kept: Sequence[str], values: Sequence[str], source: str) -> str:
    positions = ", ".join(map(str, range(len(values))))
    pair = [f"UNNEST(ARRAY[{positions}]) AS feature", f"UNNEST(ARRAY[{', '.join(values)}]) AS v"]
    return f"SELECT {', '.join([*kept, *pair])} FROM {source}"


def _stacked(kept: Sequence[str], values: Sequence[str], source: str) -> str:
    listed = f"UNNEST(ARRAY[{', '.join(values)}]) AS v"
    return f"SELECT {', '.join([*kept, listed])} FROM {source}"


def _stacked_in_storage(kept: Sequence[str], values: Sequence[str], source: str) -> str:
    """Reads one stored column after another, which takes half the time of building an array for each row."""
    if len(values) > _MOST_UNIONS:
        return _stacked(kept, values, source)
    columns = [f"{value} AS v{at}" for at, value in enumerate(values)]
    parts = (f"SELECT {', '.join([*kept, f'v{at} AS v'])} FROM s" for at in range(len(values)))
    stored = f"WITH s AS MATERIALIZED (SELECT {', '.join([*kept, *columns])} FROM {source})"
    return f"{stored} {' UNION ALL '.join(parts)}"


def _exploded(kept: Sequence[str], values: Sequence[str], source: str) -> str:
    """The hint merges no partitions. It ends a stage, so that the loop over cells is compiled on its own.

    Without `outer`, Spark would compute each array twice, once to see that it is not empty.
    """
    listed = f"array({', '.join(values)}) AS vs"
    arrays = f"(SELECT /*+ COALESCE({2**31 - 1}) */ {', '.join([*kept, listed])} FROM {source}) AS a"
    return f"SELECT {', '.join([*kept, 'posexplode_outer(vs) AS (feature, v)'])} FROM {arrays}"


def _joined(kept: Sequence[str], values: Sequence[str], source: str) -> str:
    positions = ", ".join(f"({position})" for position in range(len(values)))
    arms = " ".join(f"WHEN {position} THEN {value}" for position, value in enumerate(values))
    pair = ["column1 AS feature", f"CASE column1 {arms} END AS v"]
    # A LIMIT keeps the source from being merged in, and so from being computed once for each feature.
    once = f"(SELECT * FROM {source} LIMIT -1)"
    return f"SELECT {', '.join([*kept, *pair])} FROM {once} CROSS JOIN (VALUES {positions})"


def _spark_hash(values: Sequence[str]) -> str:
    """The function skips NULL, so where one stands is hashed too."""
    return f"xxhash64({', '.join(f'{value}, isnull({value})' for value in values)})"


# Spark's planner restates a condition for every subset of the named columns in it, which never ends with 20.
# It leaves alone a condition that may differ between runs.
_SPARK_WHERE = "WHERE {0} OR spark_partition_id() < 0"


def _scrambled_rank(values: Sequence[str]) -> str:
    """For an engine without a hash function. Only equal rows can trade ranks."""
    spread = f"(ROW_NUMBER() OVER (ORDER BY {', '.join(values)}) * 618033989 % {HASH_RANGE})"
    return f"({spread} * {spread})"


_ENGINES = {
    "duckdb": Engine(_unnested, _stacked, lambda values: f"hash(hash({', '.join(values)}))"),
    "postgres": Engine(
        _unnested, _stacked, lambda values: f"hash_record_extended(ROW({', '.join(values)}), 0)"
    ),
    "spark": Engine(_exploded, _exploded, _spark_hash, _SPARK_WHERE),
    "sqlite": Engine(_joined, _joined, _scrambled_rank),
}
_WITH_SCRATCH = _ENGINES | {"duckdb": evolve(_ENGINES["duckdb"], stack=_stacked_in_storage)}


def engine_for(dialect: str, *, has_scratch: bool = False) -> Engine:
    if dialect not in _ENGINES:
        raise TreeRulesError(
            f"Training inside {dialect} is not supported, only inside {listing(_ENGINES)}. Fetch the rows, "
            "or export them to a Parquet file for DuckDB."
        )
    return (_WITH_SCRATCH if has_scratch else _ENGINES)[dialect]
