"""One scan that counts the rows, and refuses those that `fit` refuses in memory."""

from collections.abc import Iterator

from attrs import frozen

from treerules.data.targets import LARGEST_AMOUNT
from treerules.database.tables import from_item
from treerules.database.training.examples import Examples, numbered
from treerules.errors import Option, Part, TreeRulesError, warn

_DAY = 86_400_000_000


@frozen
class Audit:
    n_rows: int  # of positive weight
    mean: float  # of a target of numbers
    squared_weight: float  # summed
    with_times: frozenset[str]  # the columns of dates that have a time of day somewhere


@frozen
class _Demand:
    condition: str  # true for every good row
    fault: str
    cure: tuple[Part, ...] | None = ("Correct those rows, or leave them out with ", Option("query"), ".")
    """None if such rows are left out with a warning."""


def audit_of(examples: Examples) -> Audit:
    target, weight, demands = examples.target, examples.weight, list(_demands(examples))
    counted, mean, squares = examples.condition or "1 = 1", "0", "0"
    if weight:  # some engines fail where a product underflows
        is_safe = f"{weight} BETWEEN {examples.database.dialect.literal(1e-150)} AND {_largest(examples)}"
        squares = f"SUM(CASE WHEN {counted} AND {is_safe} THEN {weight} * {weight} END)"
    if target and not target.is_text:
        outcome = examples.outcome
        mean = f"AVG(CASE WHEN {counted} AND ABS({outcome}) <= {_largest(examples)} THEN {outcome} END)"
    dates = [each for each in examples.features if each.column.content == "dates"]
    conditions = [
        counted,
        *(demand.condition for demand in demands),
        *(
            f"{counted} AND {examples.database.dialect.remainder.format(each.microseconds, _DAY)} <> 0"
            for each in dates
        ),
    ]
    counts = (f"COUNT(CASE WHEN {condition} THEN 1 END)" for condition in conditions)
    query = f"SELECT {numbered(['COUNT(*)', mean, squares, *counts])} FROM {from_item(examples.table)}"
    [(n_all, average, squared, n_rows, *found)] = examples.database.rows(query)
    if n_all == 0:
        raise TreeRulesError("The table is empty. Give it at least one row.")
    for demand, n_good in zip(demands, found):
        if n_good < n_all:
            fault = f"{demand.fault} in {n_all - n_good:,} of {n_all:,} rows. "
            if demand.cure is not None or not n_good:
                raise TreeRulesError(fault, *demand.cure or ["Give at least one row that has it."])
            warn(fault, "Left them out.")
    if n_rows == 0:
        what = "exposure" if examples.exposure and not examples.weights else "weight"
        raise TreeRulesError(f"All {what}s are zero. Give at least one row a positive {what}.")
    with_times = frozenset(each.name for each, count in zip(dates, found[len(demands) :]) if count)
    return Audit(int(n_rows), float(average), float(squared or 0), with_times)


def _demands(examples: Examples) -> Iterator[_Demand]:
    target, exposure, largest = examples.target, examples.exposure, _largest(examples)
    for each in (*examples.roles, *examples.features):
        # DuckDB answers isnan, but not isfinite, from a Parquet file's statistics, which may leave NaN out.
        if examples.table.dialect == "duckdb" and each.column.family in ("float32", "float64"):
            yield _Demand(
                f"{each.path} IS NULL OR isfinite({each.path}) OR isinf({each.path}) OR isnan({each.path})",
                f"Column {each.name!r} has NaN that DuckDB takes for a number",
                ("Read the file with read_parquet(..., can_have_nan = true).",),
            )
    if target:
        cure = (
            "Fill them in, or leave them out with ",
            Option("query"),
            " or, in a fit, ",
            Option("drop_missing_target", True),
            ".",
        )
        fault = f"The target {target.name!r} is missing"
        yield _Demand(f"{target.sql} IS NOT NULL", fault, None if examples.drops_unanswered else cure)
    if target and not target.is_text:
        fault = f"The target {target.name!r} is infinite or above {LARGEST_AMOUNT} in size"
        yield _Demand(f"{target.sql} IS NULL OR ABS({target.sql}) <= {largest}", fault)
    for role, amounts in {"weight": examples.weights, "exposure": exposure}.items():
        if amounts:
            fault = f"The {role} {amounts.name!r} is missing, negative or above {LARGEST_AMOUNT}"
            yield _Demand(f"{amounts.sql} BETWEEN 0 AND {largest}", fault)
    if target and not target.is_text and examples.counts_events:
        events = f"COALESCE({target.sql}, 0)"
        yield _Demand(f"{events} >= 0", f"The target {target.name!r} counts events, but is negative")
        if exposure:
            fault = f"The target {target.name!r} has events with no exposure, or with next to none,"
            yield _Demand(f"{events} = 0 OR {examples.outcome} <= {largest}", fault)


def _largest(examples: Examples) -> str:
    return examples.database.dialect.literal(LARGEST_AMOUNT)
