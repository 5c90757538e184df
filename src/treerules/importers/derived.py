"""The formulas that a user gives as `derived`, and their check against the columns that they stand for."""

import difflib
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from treerules.arrays import Array
from treerules.data.columns import Column, as_column, is_frame_or_series
from treerules.data.tables import Table
from treerules.errors import Option, RowNumber, TreeRulesError, suggestion, warn
from treerules.importers.data import Data, table_of
from treerules.model.derived import columns_in
from treerules.model.ensemble import Model
from treerules.model.inputs import as_derived, with_derived
from treerules.model.outputs import OUTPUTS
from treerules.model.schema import Feature
from treerules.scoring.predict import answers
from treerules.scoring.router import prepare

Formulas = Mapping[str, str]

_ROUNDINGS = 16  # how many last digits a column may lose, as on its way through a text file


def formulas_of(derived: Formulas | None) -> dict[str, str]:
    """Each is known to be arithmetic. Which columns exist is settled later."""
    return as_derived(derived, operands_of(derived) if isinstance(derived, Mapping) else ())


def operands_of(formulas: Formulas) -> list[str]:
    return list(dict.fromkeys(name for text in formulas.values() for name in columns_in(text)))


def computed(name: str, formula: str, table: Table) -> Array:
    return prepare([Feature(name, formula=formula)], table).columns[name].astype(np.float64)


def disagreement(name: str, formula: str, values: Array, column: Column) -> TreeRulesError | None:
    """Why the formula, which gives these `values`, cannot stand for the column."""
    if column.levels is not None or column.content == "dates":
        return TreeRulesError(f"A formula gives numbers, but {name!r} holds categories or dates.")
    theirs = column.values.astype(np.float64)
    kind = column.values.dtype if column.values.dtype.kind == "f" else theirs.dtype
    agrees = np.isclose(values, theirs, rtol=_ROUNDINGS * np.finfo(kind).eps, atol=0, equal_nan=True)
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
        values = computed(name, formula, table)
        if name not in table.names:
            added[name] = values
        elif error := disagreement(name, formula, values, table.column(name)):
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
        before, after = (answers(each, data.table, OUTPUTS["raw_score"]) for each in (model, derived))
        for row, *_ in np.argwhere(before != after).tolist():
            raise TreeRulesError(
                *("The formulas change the score of ", RowNumber(row), " of ", Option("data", bare=True)),
                ", as they round otherwise than its columns. Write the operations in their original order.",
            )
    return derived
