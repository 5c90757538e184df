"""An ensemble's raw scores as a chain of common table expressions.

The first reads each column once, as `x1`, `x2`, ..., and names the kept ones `k1`, `k2`, .... Each of the
others adds some trees to the running sums `s1`, `s2`, .... So no expression is deep, and all outputs share
one sum.
"""

import math
from collections.abc import Sequence

from attrs import frozen

from treerules.errors import TreeRulesError
from treerules.export.sql.predicates import Writer
from treerules.export.sql.scores import Arithmetic, addends

ALIAS = "t"
STAGE = "treerules_stage"


@frozen
class Staged:
    stages: list[list[str]]  # the select list of each
    kept: list[str]  # as a SELECT from the last one reads them
    raw: dict[int, str]


def staged(steps: Arithmetic, reader: Writer, kept: Sequence[str], scores: Sequence[int]) -> Staged:
    """`reader` reads the table's columns, and `kept` are expressions on it."""
    quote = steps.dialect.quote
    keys = [quote(f"k{number}") for number in range(1, len(kept) + 1)]
    names = {name: f"x{number}" for number, name in enumerate(reader.features, 1)}
    operands = list(map(quote, names.values()))
    # Unqualified, a sum would mean its own new value in ClickHouse.
    sums = {score: (quote(ALIAS, f"s{score + 1}"), quote(f"s{score + 1}")) for score in scores}
    writer = reader.prepared(names)
    cases = addends(steps.model, writer, steps.dialect, scores)

    first = zip(
        [*kept, *map(reader.value, names), *map(steps.start, scores)],
        [*keys, *operands, *(name for _, name in sums.values())],
    )
    stages = [[f"{value} AS {name}" for value, name in first]]
    n_stages = _n_stages(steps, [len(each) for each in cases.values()])
    for stage in range(n_stages):
        is_last = stage == n_stages - 1
        carried = keys if is_last else keys + operands
        items = [", ".join(carried)] if carried else []
        for score, (so_far, name) in sums.items():
            first_case, stop = (len(cases[score]) * each // n_stages for each in (stage, stage + 1))
            total = steps.total(so_far, cases[score][first_case:stop])
            items.append(f"{steps.raw_score(total, score) if is_last else total} AS {name}")
        stages.append(items)
    return Staged(
        stages,
        [f"{quote(ALIAS)}.{key}" for key in keys],
        {score: so_far for score, (so_far, _) in sums.items()},
    )


def _n_stages(steps: Arithmetic, counts: Sequence[int]) -> int:
    way, most = steps.dialect.sums, steps.most_terms * steps.dialect.sums.most_stages
    if max(counts) > most:
        raise TreeRulesError(
            f"{steps.dialect.name} can add up {most:,} trees for each score, and this model has "
            f"{max(counts):,}. Train fewer, shrink the model with distill(), or use to_code()."
        )
    return min(max(math.ceil(sum(counts) / way.stage_terms), 1), max(*counts, 1), way.most_stages)
