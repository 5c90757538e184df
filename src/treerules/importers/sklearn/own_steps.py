"""A step of the user's own. We cannot read it, so formulas stand for it, and are checked against it."""

import functools
from typing import Any

import numpy as np
from attrs import evolve
from toolz import compose_left

from treerules.data.columns import Column
from treerules.data.tables import Table
from treerules.errors import Option, Part, TreeRulesError
from treerules.importers.data import table_of
from treerules.importers.derived import Formulas, check_reproducible, computed, disagreement
from treerules.importers.inputs import Block, DerivedColumn, Inputs, Lineage, as_singles, dense
from treerules.importers.sklearn.unwrapping import on_real_rows
from treerules.importers.source import refusal
from treerules.model.inputs import as_derived

ASK_FOR_FORMULAS: tuple[Part, ...] = (
    "If it does arithmetic on columns, give its formulas, as in ",
    Option("derived", {"ltv": "Amount / Price"}),
    ".",
)


def with_formulas(inputs: Inputs, formulas: Formulas, table: Table) -> Inputs:
    """Each formula counts as one more raw column, which stays unused until a step of the user's makes it."""
    count = len(inputs.names)
    derived = {
        name: DerivedColumn(formula, table, computed(formula, table))
        for name, formula in as_derived(formulas, inputs.names).items()
    }
    run = compose_left(lambda rows: rows[:, :count], inputs.run)
    return evolve(inputs, names=(*inputs.names, *derived), run=run, derived=derived)


def own_step(step: Any, inputs: Inputs) -> Inputs:
    """On the real rows, each column that it puts out must be one that it got, or that of a formula."""
    given, made = table_of(inputs.real), table_of(on_real_rows(step, inputs))
    if made.n_rows != given.n_rows:
        raise refusal(step, "it adds or removes rows. Filter the rows before the pipeline.")
    values_of = functools.cache(lambda name: given.column(name).to_list())

    def origin(column: Column) -> int | str:
        """The position of an input, or the name of a formula."""
        if column.name in inputs.derived:
            if error := _disagreement(inputs, column.name, column):
                raise error
            return column.name
        for name in inputs.derived:
            if name not in made.names and not _disagreement(inputs, name, column):
                return name
        values = column.to_list()
        for name in sorted(given.names, key=lambda name: name != column.name):
            if values_of(name) == values:
                return given.position(name)
        raise refusal(
            step,
            f"its output {column.name!r} is neither one of its inputs, nor what a formula in ",
            *(Option("derived", bare=True), " gives on ", Option("data", bare=True)),
            ". Add or correct its formula. A formula reads the raw columns, so the step must come before any "
            "imputer or scaler of those.",
        )

    origins = [origin(made.column(name)) for name in made.names]
    width = len(inputs.columns)
    positions = [width + inputs.names.index(each) if isinstance(each, str) else each for each in origins]

    def run(rows: Block) -> Block:
        return np.hstack([dense(inputs.run(rows)), rows])[:, positions]

    columns = [Lineage(each) if isinstance(each, str) else inputs.columns[each] for each in origins]
    own = {at: made.column(made.names[at]).values for at, each in enumerate(origins) if isinstance(each, str)}
    for at, values in own.items():
        derived = inputs.derived[name := str(origins[at])]
        check_reproducible(name, derived.formula, values, derived.table)
    singles = [at for at, values in own.items() if values.dtype == np.float32]
    return as_singles(evolve(inputs, run=run, columns=columns), singles)


def _disagreement(inputs: Inputs, name: str, column: Column) -> TreeRulesError | None:
    return disagreement(name, inputs.derived[name].formula, inputs.derived[name].table, column)
