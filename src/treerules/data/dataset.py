"""A table made ready for training: features, a target and weights."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypedDict, get_args

import numpy as np
from attrs import evolve, frozen

from treerules.arrays import Array, distinct_values
from treerules.data.columns import Column, as_categories, in_order, is_whole
from treerules.data.features import feature_of, numbers_in
from treerules.data.tables import Table, training_table
from treerules.errors import Option, Part, Row, TreeRulesError, check_choice, suggestion, warn
from treerules.model.origin import UNNAMED, Origin
from treerules.model.scalars import LARGEST_WHOLE, Label, as_tuple
from treerules.model.schema import MOST_WHOLE_CLASSES, Feature, Target, Task
from treerules.model.tree import Tree, tested_features

MOST_CLASSES = 256
_FEWEST_FOR_A_COPY = 8
LARGEST_AMOUNT = 1e50
"""Targets and weights stay below this, so that no sum of squares can overflow."""
SMALLEST_SCALE = 1e-100
"""The largest of them is at least this, so that their squares do not vanish."""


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


@frozen(eq=False)
class Dataset:
    """Training rows, all of positive weight."""

    features: tuple[Feature, ...]
    columns: tuple[Column, ...]
    target: Target
    outcomes: Array  # each row's position in target.classes, or its float64 value
    weights: Array | None
    origin: Origin = Origin()  # noqa: RUF009 (it is frozen)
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
    def table(self) -> Table:
        """The features' columns."""
        names = tuple(feature.name for feature in self.features)
        return Table(names, len(self.outcomes), self.columns.__getitem__)


def read_dataset(data: Any, target: Any, options: TableOptions) -> Dataset:
    as_text = [*names_in(options.get("categorical"), "categorical"), *(options.get("ordered") or ())]
    given = {"target": target, "weights": options.get("weights"), "exposure": options.get("exposure")}
    table = training_table(data, options.get("feature_names"), given.values(), as_text)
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


def complete(target: Column, *other_cure: Part, allows_missing: bool = False) -> Column:
    """Checks that every row has an answer."""
    if target.content == "dates":
        raise TreeRulesError(f"The target {target.name!r} holds dates. Convert it to numbers or text.")
    missing = target.missing
    if missing.any() and not allows_missing:
        cause = f"The target {target.name!r} is missing in {missing.sum()} of {len(missing)} rows, first in "
        raise TreeRulesError(
            cause, Row(int(missing.argmax())), ". Drop those rows or fill them in", *other_cure, "."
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
        raise TreeRulesError(f"The {one} of ", Row(row), f" ({column.name!r}) is {found}. Make it 0 or more.")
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
            f"The target {events.name!r} is {counts[row]:g} in ", Row(row), f", but {cause}. Correct it."
        )
    rates = counts / np.where(spans > 0, spans, 1)
    _check_amounts(rates, f"The rate of {events.name!r}")
    return rates, spans if weights is None else spans * weights


def _check_amounts(values: Array, what: str) -> None:
    if values.dtype.kind == "f":
        for row in np.flatnonzero(np.abs(values) > np.float64(LARGEST_AMOUNT))[:1]:
            limit = f", but must be finite and at most {LARGEST_AMOUNT} in size."
            raise TreeRulesError(
                f"{what} is {values[row]} in ", Row(row), f"{limit} Drop the row or rescale the column."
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
