"""The formulas that a user gives as `derived`, and their check against the columns that they stand for."""

import difflib
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from treerules.arrays import Array
from treerules.data.columns import Column, as_column, is_frame_or_series
from treerules.data.features import numbers_in
from treerules.data.tables import Table
from treerules.errors import Option, Part, RowNumber, TreeRulesError, suggestion, warn
from treerules.importers.data import Data, table_of
from treerules.model.derived import columns_in, parsed
from treerules.model.ensemble import Model
from treerules.model.formula import Atom, ColumnValue, applied, fold
from treerules.model.inputs import as_derived, with_derived
from treerules.model.outputs import OUTPUTS
from treerules.scoring import router
from treerules.scoring.predict import answers

Formulas = Mapping[str, str]

_ROUNDINGS = 16  # how many last digits a column may lose, as on its way through a text file


def formulas_of(derived: Formulas | None) -> dict[str, str]:
    """Each is known to be arithmetic. Which columns exist is settled later."""
    return as_derived(derived, operands_of(derived) if isinstance(derived, Mapping) else ())


def operands_of(formulas: Formulas) -> list[str]:
    return list(dict.fromkeys(name for text in formulas.values() for name in columns_in(text)))


def computed(formula: str, table: Table) -> Array:
    return router.computed(parsed(formula), table).astype(np.float64)


def by_numpy(formula: str, table: Table) -> Array:
    """As the user's own code would give it. Unlike a model, that keeps float32, and tells -0.0 from 0.0."""

    def atom(part: Atom) -> Any:
        values = numbers_in(table.column(part.name)) if isinstance(part, ColumnValue) else part
        return (
            values.astype(np.float64)
            if isinstance(values, np.ndarray) and values.dtype.kind != "f"
            else values
        )

    def combine(operation: str, operands: Sequence[Any]) -> Any:
        return np.divide(*operands) if operation == "ratio" else applied(operation, operands)

    with np.errstate(all="ignore"):
        return np.asarray(fold(parsed(formula), atom, combine))


def has_other_infinity(ours: Array, theirs: Array) -> Array:
    """The rows on which the user's code divided by -0.0, which a formula takes for 0.0."""
    return np.asarray(np.isinf(ours) & (ours == -theirs))


def check_reproducible(name: str, formula: str, theirs: Array, table: Table) -> None:
    """Whether the model can compute `theirs`, which the formula gave in the user's code."""
    cure: tuple[Part, ...] = (
        " Then train again, and give the new column in ",
        Option("data", bare=True),
        ".",
    )
    ours = computed(formula, table)
    if (is_flipped := has_other_infinity(ours, theirs)).any():
        raise TreeRulesError(
            *(f"The formula of {name!r} divides by -0.0 on ", RowNumber(int(is_flipped.argmax()))),
            ", and databases cannot tell that from 0.0. In your own code, add 0.0 to the divisor.",
            *cure,
        )
    is_narrow = any(table.column(each).values.dtype == np.float32 for each in columns_in(formula))
    with np.errstate(over="ignore"):
        ours, theirs = ours.astype(np.float32), theirs.astype(np.float32)
    if is_narrow and not np.array_equal(ours, theirs, equal_nan=True):
        raise TreeRulesError(
            f"In float32, {name!r} is rounded after each operation, and its last digits can change an "
            "answer. Formulas are computed in float64, so convert the columns to that in your own code.",
            *cure,
        )


def disagreement(name: str, formula: str, table: Table, column: Column) -> TreeRulesError | None:
    """Why the formula, on the columns of `table`, cannot stand for the column."""
    if column.levels is not None or column.content == "dates":
        return TreeRulesError(f"A formula gives numbers, but {name!r} holds categories or dates.")
    theirs = column.values.astype(np.float64)
    kind = column.values.dtype if column.values.dtype.kind == "f" else theirs.dtype
    values, room = computed(formula, table), _ROUNDINGS * np.finfo(kind).eps
    agrees = np.isclose([values, by_numpy(formula, table)], theirs, rtol=room, atol=0, equal_nan=True).any(0)
    if agrees.all():
        return None
    row = int(agrees.argmin())
    return TreeRulesError(
        *(f"The formula of {name!r}, {formula}, gives {values[row]} on ", RowNumber(row), " of "),
        Option("data", bare=True),
        f", where the model gets {theirs[row]}. Correct the formula.",
    )


def with_prepared(data: Any, formulas: Formulas) -> Any:
    """`data` with a column for each formula. One that it has already must agree with its formula."""
    if data is None or not formulas or not (table := table_of(data)).has_names:
        return data
    added = {}
    for name, formula in formulas.items():
        if name in table.names and _lacks_operands(table, name, formula):
            continue
        as_derived({name: formula}, table.names)
        if name not in table.names:
            added[name] = by_numpy(formula, table)
        elif error := disagreement(name, formula, table, table.column(name)):
            raise error
    if not added:
        return data
    if not is_frame_or_series(data):
        return table.with_columns([as_column(name, values) for name, values in added.items()])
    import narwhals as nw

    frame = nw.from_native(data, eager_only=True)
    series = (nw.new_series(name, values, backend=frame.implementation) for name, values in added.items())
    return frame.with_columns(*series).to_native()


def _lacks_operands(table: Table, name: str, formula: str) -> bool:
    """A table of prepared columns may lack the raw ones. A name close to one that it has is a slip."""
    absent = [each for each in columns_in(formula) if each not in table.names]
    others = [each for each in table.names if each not in (name, *columns_in(formula))]
    if not absent or any(difflib.get_close_matches(each, others, cutoff=0.8) for each in absent):
        return False
    warn(f"The formula of {name!r} was not checked, as the table has no column {absent[0]!r}.")
    return True


def check_known(formulas: Formulas, columns: Sequence[str], offset: object) -> None:
    for name in (name for name in formulas if name not in columns and name != offset):
        raise TreeRulesError(f"The model has no column {name!r} to derive. {suggestion(name, columns)}")


def only(formulas: Formulas, names: Collection[str]) -> dict[str, str]:
    return {name: formula for name, formula in formulas.items() if name in names}


def on_raw_columns(model: Model, formulas: Formulas, data: Data | None) -> Model:
    """A model of prepared columns, as one that computes them. No row of `data` may change its score."""
    if not (formulas := only(formulas, [each.name for each in model.features])):
        return model
    derived: Model = with_derived(model, formulas)  # type: ignore[type-var]
    if data is not None and set(operands_of(formulas)) <= set(data.table.names):
        for name in (name for name in formulas if name in data.table.names):
            theirs = data.table.column(name).values
            check_reproducible(name, formulas[name], theirs, data.table)
        before, after = (answers(each, data.table, OUTPUTS["raw_score"]) for each in (model, derived))
        for row, *_ in np.argwhere(before != after).tolist():
            raise TreeRulesError(
                *("The formulas change the score of ", RowNumber(row), " of ", Option("data", bare=True)),
                ", as they round otherwise than its columns. Write the operations in their original order, "
                "and compute the columns in float64.",
            )
    return derived
