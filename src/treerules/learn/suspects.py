"""Warnings about columns that a tree should probably not learn from."""

import re
from collections.abc import Collection, Iterator

import numpy as np
from attrs import evolve

from treerules.arrays import Array, distinct_values
from treerules.data.columns import Column, is_whole
from treerules.data.dataset import Dataset
from treerules.errors import Option, Part, warn
from treerules.learn.plan import Grown
from treerules.learn.splits.coding import CodedTable
from treerules.model.tree import Tree, tested_features

_FEWEST_ROWS = 15
_FEWEST_FOR_A_LEAK = 30
_ROWS_PER_LEVEL = 10  # with fewer, levels could be pure by chance
_NUMBERED = "row|record|cust|customer|client|user|member|patient|employee|account|loan|order|policy|case"
_ID_NAME = re.compile(
    rf"(?i:(^|[\W_])(id|uuid)($|[\W_])|({_NUMBERED})[\W_]?(id|no|nr|num|number)$)|[a-z](Id|ID)$|编号|序号"
)
_LEAST_DISTINCT = 0.95  # as a share of the rows, since real ids have gaps and repeats
_MAYBE_ID_NAME = re.compile(r"(^|[\W_])(?i:key|index)$")


def many_level_splits(tree: Tree, grown: Grown) -> Iterator[list[Part]]:
    """The tested columns that offer so many subsets of so few rows that they can win by chance."""
    n_rows = tree.origin.rows or 0
    most = max(8, n_rows / 2) if n_rows < 40 else np.clip(n_rows / 25, 20, 100)
    many = [each for each in tree.features if each.kind == "categorical" and len(each.levels) > most]
    for feature in (each for each in many if each in tested_features(tree)):
        yield [
            f"The tree splits on {feature.name!r}, whose {len(feature.levels):,} levels in {n_rows:,} rows "
            "can fit them by chance. Use Cart with ",
            Option("level_penalty", True),
            ", or leave the column out with ",
            Option("ignore", [feature.name]),
            ".",
        ]


def without_numbered_ids(dataset: Dataset, wanted: Collection[str]) -> Dataset:
    """Blanks the columns that are named as ids and give nearly each row a whole number of its own.

    Rows are often numbered in the order of their answers, and then no penalty can tell an id from a cause.
    """
    wanted = {*wanted, *(each.name for each in (tested_features(dataset.start) if dataset.start else ()))}

    def blanked(column: Column) -> Column:
        values = column.values
        is_named = column.levels is None and column.content == "numbers" and _ID_NAME.search(column.name)
        if not is_named or column.name in wanted or len(values) < _FEWEST_ROWS:
            return column
        distinct = distinct_values(values[~column.missing])
        if len(distinct) < _LEAST_DISTINCT * len(values) or not is_whole(distinct):
            return column
        warn(
            f"Column {column.name!r} looks like a row id, so the tree does not split on it. To say so, use ",
            *(Option("ignore", [column.name]), ". To learn from it, give it another name."),
        )
        return evolve(column, values=np.zeros_like(values))

    return evolve(dataset, columns=tuple(map(blanked, dataset.columns)))


def warn_about_suspects(dataset: Dataset, table: CodedTable) -> None:
    for column, coding, codes in zip(dataset.columns, table.codings, table.codes):
        if _is_row_id(column, coding.size):
            problem = "looks like a row id: every row has its own value"
        elif column.name not in dataset.copies and _is_leak(dataset, column, codes, coding.size):
            problem = f"may leak the target: it alone gives {dataset.target.name!r} away"
        else:
            continue
        warn(
            f"Column {column.name!r} {problem}. If so, leave it out with ",
            Option("ignore", [column.name]),
            ".",
        )


def _is_row_id(column: Column, n_distinct: int) -> bool:
    n_rows = len(column.values)
    if n_distinct < n_rows or n_rows < _FEWEST_ROWS or column.ordered or column.content == "dates":
        return False
    if column.levels is not None:
        return True
    if not is_whole(column.values):
        return False
    return (
        bool(_MAYBE_ID_NAME.search(column.name))
        or float(column.values.max()) - float(column.values.min()) < 1.5 * n_rows
    )


def _is_leak(dataset: Dataset, column: Column, codes: Array, n_codes: int) -> bool:
    """Whether the column is the target under other names, or a rising or falling function of it."""
    outcomes = dataset.outcomes
    if len(outcomes) < _FEWEST_FOR_A_LEAK:
        return False
    by_code = np.zeros(n_codes + 1, outcomes.dtype)
    by_code[codes] = outcomes
    if (by_code[codes] != outcomes).any() or outcomes.min() == outcomes.max():
        return False
    if column.levels is not None:
        return n_codes * _ROWS_PER_LEVEL <= len(outcomes)
    steps = np.diff(by_code[1:].astype(np.float64))
    if dataset.target.classes:
        return bool(np.count_nonzero(steps) < len(dataset.target.classes))
    return bool((steps >= 0).all() or (steps <= 0).all())
