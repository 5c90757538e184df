"""The table as a learner sees it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from attrs import evolve

from treerules.arrays import Array
from treerules.data.columns import Column, as_categories
from treerules.data.dataset import Dataset, TableOptions, names_in, read_dataset
from treerules.data.features import feature_of, numbers_in
from treerules.data.tables import Table, training_table
from treerules.data.targets import has_few_whole_numbers
from treerules.errors import Option, Part, TreeRulesError, check_choice, suggestion
from treerules.files.reading import training_file
from treerules.learn.plan import Learner
from treerules.learn.suspects import without_numbered_ids
from treerules.model.criteria import POISSON
from treerules.model.derived import columns_in, parsed
from treerules.model.ensemble import Model
from treerules.model.inputs import as_derived
from treerules.model.tree import check_tree, tested_features
from treerules.scoring.router import computed


def prepared(learner: Learner, data: Any, target: Any, options: TableOptions) -> tuple[Learner, Dataset]:
    """The learner, with any constraints that derived columns call for, and the table as it sees it."""
    options = settled(learner, options)
    as_text = [*names_in(options.get("categorical"), "categorical"), *(options.get("ordered") or ())]
    data = training_file(data, as_text)
    if options.get("derived") is not None:
        roles = (target, options.get("weights"), options.get("exposure"))
        table = training_table(data, options.pop("feature_names", None), roles)
        data = _with_derived_columns(table, options["derived"], {table.own_name(each) for each in roles[:1]})
        for name, formula in as_derived(options["derived"], table.names).items():
            if name not in names_in(options.get("ignore"), "ignore"):
                learner = _constrained_through(learner, name, formula, table)
    dataset = read_dataset(data, target, options)
    if (criterion := learner.needs.criterion) and criterion.counts_events and dataset.outcomes.min() < 0:
        cause = (
            f"counts events, but {dataset.target.name!r} is negative in {(dataset.outcomes < 0).sum()} rows."
        )
        raise TreeRulesError(Option("criterion", criterion.name), f" {cause} Correct them.")
    if learner.needs.leaves_out_ids:
        dataset = without_numbered_ids(dataset, (*learner.needs.monotone, *learner.needs.thresholds))
    if not learner.needs.few_whole_numbers_are_categories:
        return learner, dataset
    columns = tuple(as_categories(each) if has_few_whole_numbers(each) else each for each in dataset.columns)
    return learner, evolve(dataset, features=tuple(map(feature_of, columns)), columns=columns)


def _with_derived_columns(table: Table, derived: Mapping[str, str] | None, answers: set[str | None]) -> Table:
    formulas = as_derived(derived, table.names)
    for name, formula in formulas.items():
        if name in table.names:
            raise TreeRulesError(
                f"The table has a column {name!r} already. Give the derived one another name."
            )
        if answers & set(columns_in(formula)):
            raise TreeRulesError(
                f"The formula of {name!r} names the target, which new rows lack. Take it out."
            )
    return table.with_columns(
        [Column(name, "numbers", computed(parsed(text), table)) for name, text in formulas.items()]
    )


def _constrained_through(learner: Any, name: str, formula: str, table: Table) -> Any:
    """A constrained column also moves the answer through a derived one, so that needs a direction too."""
    if learner.needs.monotone.keys().isdisjoint(columns_in(formula)):
        return learner
    operands = {each: numbers_in(table.column(each)).astype(np.float64) for each in columns_in(formula)}

    def derived(values: Mapping[str, Array]) -> Array:
        return computed(parsed(formula), training_table(values, None))

    monotone, before = dict(learner.needs.monotone), derived(operands)
    for raw in sorted(monotone.keys() & operands.keys()):
        step = 1e-6 * (1 + np.abs(operands[raw])) * (1 if monotone[raw] == "increasing" else -1)
        after = derived(operands | {raw: operands[raw] + step})
        for direction, is_needed in (("increasing", after > before), ("decreasing", after < before)):
            if is_needed.any() and monotone.setdefault(name, direction) != direction:
                raise TreeRulesError(
                    f"The answer is to be {monotone[raw]} in {raw!r}. On some rows it must then be "
                    f"{direction} in the derived column {name!r}, but other rows or constraints need the "
                    "opposite. Leave out that column, or a constraint."
                )
    return learner if monotone == learner.needs.monotone else evolve(learner, monotone=monotone)


def settled(learner: Learner, options: TableOptions) -> TableOptions:
    """The options, with the task that the learner implies. A misspelt one would do nothing, so is refused."""
    known = list(TableOptions.__annotations__)
    for name in sorted(options.keys() - set(known)):
        raise TreeRulesError(f"There is no option {name!r}. {suggestion(name, known)}")
    task, criterion = options.get("task"), learner.needs.criterion
    if options.get("exposure") is not None and not (criterion := criterion or POISSON).counts_events:
        raise TreeRulesError(
            Option("exposure", bare=True), " is for Cart with ", Option("criterion", "poisson"), "."
        )
    if (start := options.get("start")) is not None:
        check_tree(start)
        options = options | read_like(start, options)
    if task is not None:
        check_choice("task", task, ("classification", "regression"))
    if criterion and task not in (None, criterion.task):
        what: Part = (
            Option("criterion", criterion.name) if hasattr(learner, "criterion") else type(learner).__name__
        )
        what = what if options.get("exposure") is None else Option("exposure", bare=True)
        cause = f" is for {criterion.task}, but "
        raise TreeRulesError(what, cause, Option("task", task), ". Leave one of them out.")
    return options | {"task": criterion.task if criterion else task}


def read_like(model: Model, options: TableOptions) -> TableOptions:
    """The columns that a model takes for categories are read so, and in its order."""
    tested = tested_features(model)
    orders = {each.name: each.levels for each in tested if each.kind == "ordered"}
    named = names_in(options.get("categorical"), "categorical")
    categorical = [*named, *(each.name for each in tested if each.kind == "categorical")]
    formulas = {each.name: each.formula for each in tested if each.formula and model is options.get("start")}
    derived: TableOptions = {"derived": {**formulas, **(options.get("derived") or {})}} if formulas else {}
    return derived | {"categorical": categorical, "ordered": {**orders, **(options.get("ordered") or {})}}
