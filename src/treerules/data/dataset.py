"""A table made ready for training: features, a target and weights."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypedDict

import numpy as np
from attrs import evolve, frozen

from treerules.arrays import Array, distinct_values
from treerules.data.columns import Column, Spellings, as_categories, in_order
from treerules.data.features import feature_of
from treerules.data.tables import Table, training_table
from treerules.data.targets import (
    complete,
    has_few_whole_numbers,
    per_exposure,
    read_target,
    read_weights,
    warn_about_unclear_task,
)
from treerules.errors import Option, TreeRulesError, suggestion, warn
from treerules.model.origin import UNKNOWN, Origin
from treerules.model.scalars import LARGEST_WHOLE, Label, as_tuple
from treerules.model.schema import MOST_WHOLE_CLASSES, UNNAMED, Feature, Target, Task
from treerules.model.tree import Tree, tested_features

_FEWEST_FOR_A_COPY = 8


class TableOptions(TypedDict, total=False):
    """The options of `fit` that say how to read the table."""

    weights: Any
    ignore: Sequence[str] | None
    categorical: Sequence[str] | None
    ordered: Mapping[str, Sequence[Label]] | None
    feature_names: Sequence[str] | None
    task: Task | None
    drop_missing_target: bool
    exposure: Any
    start: Tree | None
    derived: Mapping[str, str] | None


@frozen(eq=False)
class Dataset:
    """Training rows, all of positive weight."""

    features: tuple[Feature, ...]
    columns: tuple[Column, ...]
    target: Target
    outcomes: Array  # each row's position in target.classes, or its float64 value
    weights: Array | None
    origin: Origin = UNKNOWN
    copies: tuple[str, ...] = ()  # the features with the target's name or values
    start: Tree | None = None
    kept: Array | None = None  # which of the table's rows these are, if not all

    def take(self, rows: Array) -> "Dataset":
        """Some of the rows, with the features and classes of the whole."""
        return evolve(
            self,
            columns=tuple(column.take(rows) for column in self.columns),
            outcomes=self.outcomes[rows],
            weights=None if self.weights is None else self.weights[rows],
        )

    @property
    def spellings(self) -> dict[str, Spellings]:
        return {column.name: column.spellings for column in self.columns}

    @property
    def table(self) -> Table:
        """The features' columns."""
        names = tuple(feature.name for feature in self.features)
        return Table(names, len(self.outcomes), self.columns.__getitem__)


def read_dataset(data: Any, target: Any, options: TableOptions) -> Dataset:
    given = {"target": target, "weights": options.get("weights"), "exposure": options.get("exposure")}
    table = training_table(data, options.get("feature_names"), given.values())
    if table.n_rows == 0:
        raise TreeRulesError("The table is empty. Give it at least one row.")
    answers = table.column_or_values(target, "target")
    kept = _answered(answers, options)
    weights = read_weights(table, given["weights"], needed=kept)
    if given["exposure"] is not None:
        rates, weights = per_exposure(table, answers, weights, given["exposure"])
        answers = Column(answers.name, "numbers", rates)
    kept = kept if weights is None else kept & (weights > 0)
    if not kept.any():
        raise TreeRulesError(f"No row has both a target {answers.name!r} and a weight. Give at least one.")
    own = {role: table.own_name(each) for role, each in given.items() if each is not None}
    columns = list(_feature_columns(table, own.values(), options))
    if not kept.all():
        rows, had_gaps = kept.nonzero()[0], answers.missing.any()
        answers, columns = answers.take(rows), [each.take(rows) for each in columns]
        weights = None if weights is None else weights[rows]
        if had_gaps and answers.levels is None and has_few_whole_numbers(answers):
            answers = evolve(answers, values=answers.values.astype(np.int64))  # floats only for the gaps
    columns = [column if column.levels is None else as_categories(column) for column in columns]
    copies = tuple(_warn_about_copies(columns, answers))
    named = {role: name or UNNAMED for role, name in own.items()}
    origin = Origin(rows=len(answers.values), weights=named.get("weights"), exposure=named.get("exposure"))
    features = tuple(map(feature_of, columns))
    described, outcomes = read_target(answers, options.get("task"))
    if options.get("task") is None and answers.levels is None:
        warn_about_unclear_task(answers.name, distinct_values(answers.values), len(outcomes))
    are_rows = origin.weights == UNNAMED and weights is not None and bool((weights == 1).all())
    described = evolve(described, weights=None if are_rows else origin.weights, exposure=origin.exposure)
    places = None if kept.all() else kept.nonzero()[0]
    return Dataset(
        features, tuple(columns), described, outcomes, weights, origin, copies, options.get("start"), places
    )


def _answered(answers: Column, options: TableOptions) -> Array:
    """Which rows have a target."""
    missing = answers.missing
    if options.get("drop_missing_target") and missing.any():
        warn(
            f"Left out {missing.sum():,} of {len(missing):,} rows, whose target {answers.name!r} is missing."
        )
        complete(answers, allows_missing=True)
        known = distinct_values(answers.values[~missing])
        if (
            options.get("task") != "regression"
            and len(known) <= MOST_WHOLE_CLASSES
            and np.abs(known).max(initial=0) >= LARGEST_WHOLE
        ):
            raise TreeRulesError(
                f"The labels in {answers.name!r} are too long to stay exact as numbers with gaps. "
                "Make them text."
            )
    else:
        complete(answers, ", or leave them out with ", Option("drop_missing_target", True))
    return np.asarray(~missing)


def _feature_columns(table: Table, taken: Iterable[str | None], options: TableOptions) -> Iterator[Column]:
    ordered, categorical = options.get("ordered") or {}, names_in(options.get("categorical"), "categorical")
    for name in feature_names_of(table, taken, options):
        column = table.column(name)
        if name in ordered:
            column = in_order(column, as_tuple(ordered[name], f"The order of {name!r}"))
        yield as_categories(column) if name in categorical else column


def feature_names_of(table: Table, taken: Iterable[str | None], options: TableOptions) -> list[str]:
    """The columns that training may use, if those in `taken` are the target and the like."""
    ordered = options.get("ordered") or {}
    if not isinstance(ordered, Mapping):
        raise TreeRulesError("ordered must map each column to its levels, as in {'size': ['S', 'M', 'L']}.")
    start = options.get("start")
    for name in (
        each.name for each in (tested_features(start) if start else ()) if each.name not in table.names
    ):
        raise TreeRulesError(
            Option("start", bare=True),
            f" tests {name!r}, which is no column. {suggestion(name, table.names)}",
        )
    asked_for = named_columns(table, list(ordered), "ordered")
    asked_for |= named_columns(table, options.get("categorical"), "categorical")
    left_out = {*named_columns(table, options.get("ignore"), "ignore"), *taken, *set(table.index) - asked_for}
    names = [name for name in table.names if name not in left_out]
    if not names:
        raise TreeRulesError("No column is left to learn from. Give at least one besides the target.")
    return names


def _warn_about_copies(columns: Sequence[Column], answers: Column) -> Iterator[str]:
    for column in columns:
        if column.name == answers.name or _is_copy(column, answers):
            what = "name" if column.name == answers.name else "very values"
            cause = f"Column {column.name!r} has the target's {what}, so it may leak the target."
            warn(f"{cause} If so, leave it out with ", Option("ignore", [column.name]), ".")
            yield column.name


def _is_copy(column: Column, answers: Column) -> bool:
    """Whether they have the same values, on enough rows and in enough variety for that to be no accident."""
    if len(answers.values) < _FEWEST_FOR_A_COPY or column.content != answers.content:
        return False
    first = np.arange(_FEWEST_FOR_A_COPY)
    if column.take(first).to_list() != answers.take(first).to_list():
        return False
    return column.to_list() == answers.to_list() and bool((answers.values != answers.values[0]).any())


def names_in(names: Sequence[str] | None, option: str) -> list[str]:
    return (
        [names] if isinstance(names, str) else [*map(str, as_tuple(() if names is None else names, option))]
    )


def named_columns(table: Table, names: Sequence[str] | None, option: str) -> set[str]:
    found = set(names_in(names, option))
    for name in sorted(found):
        if name not in table.names:
            cure = suggestion(name, table.names)
            raise TreeRulesError("The table has no column for ", Option(option), f" {name!r}. {cure}")
    return found
