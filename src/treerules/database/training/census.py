"""What values each column has: all of them if they are few, and else their quantiles."""

from collections.abc import Sequence
from typing import Any

from attrs import frozen

from treerules.database.training.examples import Examples
from treerules.database.training.operands import Operand

_SAMPLE = 25_000
_SAMPLE_PER_BIN = 100


@frozen
class Inquiry:
    operand: Operand
    most: int  # values to list


@frozen
class Census:
    """The ends of runs of values, ascending. In an exact census, each run is one value and none is absent."""

    lows: list[Any]
    highs: list[Any]
    rows: list[int]
    is_exact: bool


def take_census(
    examples: Examples, questions: Sequence[Inquiry], n_bins: int, n_rows: int
) -> dict[Inquiry, Census]:
    """A sample settles the columns with many values, so that the engine never has to sort those in full."""
    one_in = max(1, n_rows // max(_SAMPLE, _SAMPLE_PER_BIN * n_bins))
    found = _ask(examples, questions, n_bins, one_in)
    if one_in > 1:
        found |= _ask(examples, [each for each in questions if found[each].is_exact], n_bins, 1)
    return found


def _ask(examples: Examples, questions: Sequence[Inquiry], n_bins: int, one_in: int) -> dict[Inquiry, Census]:
    found = {}
    for is_text in (False, True):
        alike = [each for each in questions if each.operand.is_text == is_text]
        runs: list[list[tuple[Any, Any, int, int]]] = [[] for _ in alike]
        for feature, *run in examples.database.rows(_query(examples, alike, n_bins, one_in)) if alike else ():
            runs[feature].append(tuple(run))
        for question, its in zip(alike, map(sorted, runs)):
            is_exact = not its or its[0][2] <= question.most
            found[question] = Census(
                [run[0] for run in its], [run[1] for run in its], [int(run[3]) for run in its], is_exact
            )
    return found


def _query(examples: Examples, questions: Sequence[Inquiry], n_bins: int, one_in: int) -> str:
    """A value joins the run that holds its middle row, so a frequent value has a run to itself."""
    columns = {f"v{at}": each.operand.sql for at, each in enumerate(questions)}
    values = examples.engine.unpivot([], list(columns), examples.source(columns, one_in=one_in))
    most = " ".join(f"WHEN {at} THEN {each.most}" for at, each in enumerate(questions))
    return f"""SELECT feature, MIN(v) AS low, MAX(v) AS high, MAX(n_values) AS n_values,
  SUM(n) AS n_in_run FROM (
  SELECT feature, v, n, n_values,
    CASE WHEN n_values <= CASE feature {most} END THEN upto
    ELSE FLOOR((upto - n * 5e-1) * {n_bins} / n_rows) END AS run
  FROM (
    SELECT feature, v, n,
      SUM(n) OVER (PARTITION BY feature ORDER BY v) AS upto,
      SUM(n) OVER (PARTITION BY feature) AS n_rows,
      COUNT(*) OVER (PARTITION BY feature) AS n_values
    FROM (SELECT feature, v, COUNT(*) AS n FROM ({values}) AS u WHERE v IS NOT NULL GROUP BY feature, v) AS c
  ) AS w
) AS b GROUP BY feature, run"""
