"""How SQL engines add up trees, left to right and to the last bit. Dialects choose a way.

A single is a float32, and a double is a float64.
"""

import math
from collections.abc import Callable, Sequence

from attrs import frozen

Fold = Callable[[str, Sequence[str]], str]
"""From a start and some terms, all doubles, to their sum as a double."""

TRINO_SUBROUTINE = "transform(ARRAY[0], treerules_unused -> {0})[1]"
"""An expression becomes one Java method, of at most 64 KiB, and so does each lambda."""
SUBROUTINE_SIZE = 8_000
"""In characters. Trino failed to compile 49,000."""


def added(start: str, terms: Sequence[str]) -> str:
    return "\n+ ".join([start, *terms])


def added_as(single: str, double: str = "DOUBLE") -> Fold:
    """For engines in which the sum of two singles is a single."""
    return lambda start, terms: "CAST({} AS {})".format(
        "\n+ ".join(f"CAST({term} AS {single})" for term in (start, *terms)), double
    )


def narrowed(opening: str, closing: str, widened: str) -> Fold:
    """For engines that add singles as doubles, so that each partial sum needs a cast.

    Rounding the double sum of two singles gives their single sum, as 53 >= 2 * 24 + 2 bits.
    """
    return lambda start, terms: widened.format(
        opening * len(terms) + start + "".join(f"\n+ {term}{closing}" for term in terms)
    )


def standard_singles(start: str, terms: Sequence[str]) -> str:
    """The standard lets REAL be a double, as in HSQLDB. There the query divides by zero."""
    rounds = "CASE WHEN CAST(16777216 AS REAL) + CAST(1 AS REAL) = 16777216 THEN 1 ELSE 0 END"
    return f"{added_as('REAL', 'DOUBLE PRECISION')(start, terms)} * (1 / {rounds})"


def trino_reduced(step: str) -> Fold:
    """Trino parses its own plan again, in which a long chain of + is nested so deep that it never ends.

    Naming the start twice is a fence: the planner merges two stages only if each name is used once.
    """

    def fold(start: str, terms: Sequence[str]) -> str:
        parts: list[list[str]] = [[]]
        for term in terms:
            if parts[-1] and sum(len(each) + 40 for each in [*parts[-1], term]) > SUBROUTINE_SIZE:
                parts.append([])
            parts[-1].append(term)
        arrays = (TRINO_SUBROUTINE.format("ARRAY[\n" + ",\n".join(part) + "]") for part in parts)
        total = f"reduce(flatten(ARRAY[{', '.join(arrays)}]), {start}, (s, v) -> {step}, s -> s)"
        return f"IF({start} IS NOT NULL, {total})"

    return fold


def _to_single(name: str) -> str:
    """Veltkamp's splitting rounds to 24 bits, ties to even: c - (c - s), where c = s * (2**29 + 1).

    It names s three times, so engines without singles need some way to give each partial sum a name.
    """
    return f"({name} * 536870913 - ({name} * 536870913 - {name}))"


def sqlite_singles(start: str, terms: Sequence[str]) -> str:
    arms = "".join(f"\nWHEN {step} THEN {term}" for step, term in enumerate(terms))
    rounded = _to_single("treerules_sum")
    return (
        f"(WITH RECURSIVE treerules_sums (treerules_step, treerules_sum) AS (SELECT 0, {start} UNION ALL\n"
        f"SELECT treerules_step + 1, {rounded} + CASE treerules_step{arms}\n"
        f"END FROM treerules_sums WHERE treerules_step < {len(terms)})\n"
        f"SELECT {rounded} FROM treerules_sums WHERE treerules_step = {len(terms)})"
    )


def bigquery_singles(start: str, terms: Sequence[str]) -> str:
    sums = [start, *(_to_single(f"treerules_sum{step}") for step in range(len(terms)))]
    steps = "".join(f"\ntreerules_sum{step} AS {sums[step]} + {term}," for step, term in enumerate(terms))
    return f"WITH({steps}\n{sums[-1]})"


def snowflake_singles(start: str, terms: Sequence[str]) -> str:
    step = (
        f"(treerules_sum DOUBLE, treerules_term DOUBLE) -> {_to_single('(treerules_sum + treerules_term)')}"
    )
    return "CAST(REDUCE(ARRAY_CONSTRUCT(\n{}\n), {}, {}) AS DOUBLE)".format(",\n".join(terms), start, step)


@frozen(kw_only=True)
class Sums:
    """How an engine adds up an ensemble. The limits are measured, except where no engine has run."""

    float64: Fold = added
    float32: Fold
    constant: str = "{0}"  # makes a literal a double, if its spelling does not
    greatest: Callable[[Sequence[str]], str] = lambda values: f"GREATEST({', '.join(values)})"
    least: Callable[[Sequence[str]], str] = lambda values: f"LEAST({', '.join(values)})"
    most_terms: tuple[int | None, int | None] = (None, None)  # in one sum of float64, and of float32
    stage_terms: int = 100  # of all scores together, unless that makes too many stages
    stage_characters: float = math.inf  # on average, so it is well below any limit on one stage
    most_stages: int = 200
    most_trees: float = math.inf  # for each score, if that is fewer than the stages could hold
    fence: str = ""  # keeps a stage from being merged into the next, and so computed once for each use
    opening: str = "SELECT"  # of a stage, for a fence that is a planner hint
    hint: str = ""  # for the comment above a statement
