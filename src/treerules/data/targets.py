"""Reading and checking what a table's rows are judged by: the target, weights and exposure."""

from typing import Any, get_args

import numpy as np
from attrs import evolve

from treerules.arrays import Array, distinct_values
from treerules.data.columns import Column, as_categories, is_whole
from treerules.data.features import numbers_in
from treerules.data.tables import Table
from treerules.errors import Option, Part, RowNumber, TreeRulesError, check_choice, warn
from treerules.model.scalars import LARGEST_WHOLE, Label
from treerules.model.schema import MOST_WHOLE_CLASSES, Target, Task

MOST_CLASSES = 256
_FEWEST_UNCLEAR = 11
_MOST_GRADES, _ROWS_PER_GRADE = 50, 5  # more whole numbers, or ones that seldom repeat, are surely amounts
LARGEST_AMOUNT = 1e50
"""Targets and weights stay below this, so that no sum of squares can overflow."""
SMALLEST_SCALE = 1e-100
"""The largest of them is at least this, so that their squares do not vanish."""


def complete(target: Column, *other_cure: Part, allows_missing: bool = False) -> Column:
    """Checks that every row has an answer."""
    if target.content == "dates":
        raise TreeRulesError(f"The target {target.name!r} holds dates. Convert it to numbers or text.")
    missing = target.missing
    if missing.any() and not allows_missing:
        cause = f"The target {target.name!r} is missing in {missing.sum()} of {len(missing)} rows, first in "
        raise TreeRulesError(
            cause, RowNumber(int(missing.argmax())), ". Drop those rows or fill them in", *other_cure, "."
        )
    if target.is_rounded and len(distinct_values(target.values[~missing])) <= MOST_WHOLE_CLASSES:
        raise TreeRulesError(
            f"The labels in {target.name!r} are too long to stay exact as numbers. Make them text."
        )
    if target.levels is None:
        _check_amounts(target.values, f"The target {target.name!r}")
    return target


def read_weights(
    table: Table, given: Any, role: str = "weights", needed: Array | None = None
) -> Array | None:
    """Rows that are not `needed` get 0, whatever they hold."""
    if given is None:
        return None
    column, one = table.column_or_values(given, role), role.removesuffix("s")
    weights = numbers_in(column).astype(np.float64)
    if needed is not None:
        weights[~needed] = 0
    for row in np.flatnonzero(~(weights >= 0))[:1]:
        found = "negative" if weights[row] < 0 else "missing"
        raise TreeRulesError(
            f"The {one} of ", RowNumber(row), f" ({column.name!r}) is {found}. Make it 0 or more."
        )
    _check_amounts(weights, f"The {one} {column.name!r}")
    if not weights.any():
        raise TreeRulesError(f"All {one}s are zero. Give at least one row a positive {one}.")
    check_scale(weights.max(), f"The {one} {column.name!r}")
    return weights


def per_exposure(table: Table, events: Column, weights: Array | None, exposure: Any) -> tuple[Array, Array]:
    """Each row's events per unit of exposure, and its weight times its exposure. None stands for 1."""
    counts, spans = (
        numbers_in(events).astype(np.float64),
        read_weights(table, exposure, "exposure", ~events.missing),
    )
    spans = np.ones(len(counts)) if spans is None else spans
    for row in np.flatnonzero((counts < 0) | (counts > 0) & (spans == 0))[:1]:
        cause = "that row has no exposure" if counts[row] > 0 else "events cannot be negative"
        raise TreeRulesError(
            f"The target {events.name!r} is {counts[row]:g} in ",
            RowNumber(row),
            f", but {cause}. Correct it.",
        )
    rates = counts / np.where(spans > 0, spans, 1)
    _check_amounts(rates, f"The rate of {events.name!r}")
    return rates, spans if weights is None else spans * weights


def _check_amounts(values: Array, what: str) -> None:
    if values.dtype.kind == "f":
        for row in np.flatnonzero(np.abs(values) > np.float64(LARGEST_AMOUNT))[:1]:
            limit = f", but must be finite and at most {LARGEST_AMOUNT} in size."
            raise TreeRulesError(
                f"{what} is {values[row]} in ", RowNumber(row), f"{limit} Drop the row or rescale the column."
            )


def check_scale(largest: float, what: str) -> None:
    if 0 < largest < SMALLEST_SCALE:
        raise TreeRulesError(
            f"{what} never reaches {SMALLEST_SCALE} in size, which is the limit. Scale it up."
        )


def read_target(column: Column, task: Task | None) -> tuple[Target, Array]:
    if task is None:
        task = "classification" if _looks_like_classes(column) else "regression"
    check_choice("task", task, get_args(Task))
    if task == "regression":
        if column.content == "text":
            raise TreeRulesError(
                f"Regression needs numbers, but the target {column.name!r} holds text. "
                "Convert it, or classify."
            )
        values = numbers_in(column).astype(np.float64)
        check_scale(np.abs(values).max(initial=0), f"The target {column.name!r}")
        return Target(column.name, task), values
    classes, outcomes = classes_in(column)
    if len(classes) > MOST_CLASSES:
        raise TreeRulesError(
            f"The target {column.name!r} has {len(classes)} classes, and the limit is {MOST_CLASSES}. "
            "Merge rare classes or, for a quantity, use regression."
        )
    return Target(column.name, task, classes), outcomes.astype(np.uint8)


def classes_in(column: Column) -> tuple[tuple[Label, ...], Array]:
    """The sorted distinct labels of a complete column, and each row's position among them."""
    if column.levels is None:
        distinct = distinct_values(column.values)
        return tuple(distinct.tolist()), distinct.searchsorted(column.values)
    column = as_categories(evolve(column, ordered=False))
    levels: Any = column.levels
    order = sorted(range(len(levels)), key=levels.__getitem__)
    return tuple(levels[position] for position in order), np.argsort(order)[column.values]


def _looks_like_classes(column: Column) -> bool:
    return column.levels is not None or has_few_whole_numbers(column)


def has_few_whole_numbers(column: Column) -> bool:
    if column.content != "numbers" or column.levels is not None:
        return False
    known = column.values[~column.missing]
    if known.dtype.kind == "f" and np.abs(known).max(initial=0) >= np.float64(LARGEST_WHOLE):
        return False  # such floats are whole only for want of digits
    return is_whole(known) and len(distinct_values(known)) <= MOST_WHOLE_CLASSES


def warn_about_unclear_task(name: str, values: Array, n_rows: int) -> None:
    """Says which task was taken, where a target's distinct numbers could be classes as well as amounts."""
    as_classes = len(values) <= MOST_WHOLE_CLASSES
    are_grades = len(values) <= _MOST_GRADES and n_rows >= _ROWS_PER_GRADE * len(values)
    if len(values) >= _FEWEST_UNCLEAR and (as_classes or are_grades) and is_whole(values):
        taken, other = ("classification", "regression")[:: 1 if as_classes else -1]
        warn(
            f"The target {name!r} has {len(values)} different whole numbers, so the task is {taken}. Give ",
            *(Option("task", other), " if that is wrong, or ", Option("task", taken), " to confirm it."),
        )
