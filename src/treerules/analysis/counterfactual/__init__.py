"""The least change to a row that gets it another label.

`values` and `moves` reduce the question to a finite choice, and `search` makes it, with `solver` if need be.
"""

import math
from collections.abc import Iterable, Mapping
from typing import Any, get_args

from attrs import field, frozen

from treerules.analysis.counterfactual.moves import question_for
from treerules.analysis.counterfactual.search import least_change
from treerules.analysis.counterfactual.solver import is_linear
from treerules.analysis.monotonicity import CannotTell
from treerules.data.tables import Table
from treerules.errors import Option, TreeRulesError, check_amount, check_choice, listing, suggestion
from treerules.model.constraints import Direction
from treerules.model.ensemble import Model
from treerules.model.inputs import columns_of, needed_columns, without_computed
from treerules.model.scalars import Label, as_tuple, following, previous
from treerules.model.schema import Feature
from treerules.model.tree import check_model
from treerules.scoring.predict import users_table
from treerules.scoring.rows import Row, as_rows, plain_rows
from treerules.words.markup import html_table
from treerules.words.numbers import show_rounded, show_text, show_value

__all__ = ["Counterfactual", "counterfactual"]


@frozen(repr=False)
class Counterfactual:
    """A `row` that gets the `label`. `changes` maps each column that moved to its old and its new value.

    `proved` says that no change with a lower `cost` gets the label.
    """

    row: Row = field(hash=False)
    changes: dict[str, tuple[Any, Any]] = field(hash=False)
    cost: float
    label: Label
    proved: bool

    def _heading(self) -> str:
        if not self.changes:
            return f"The row gets {show_value(self.label)} as it is."
        change = f"change that gives {show_value(self.label)}"
        if self.proved:
            return f"The least {change}, at a cost of {show_rounded(self.cost)}:"
        return f"A {change}, at a cost of {show_rounded(self.cost)}. It is not proved to be the least:"

    def _cells(self) -> list[tuple[str, str, str]]:
        return [
            (show_text(name), show_value(old), _show_new(new)) for name, (old, new) in self.changes.items()
        ]

    def __str__(self) -> str:
        return "\n".join([self._heading(), *("  {}: {} -> {}".format(*each) for each in self._cells())])

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return html_table(self._heading(), ("column", "from", "to"), self._cells(), len(self.changes))


def _show_new(value: Any) -> str:
    """43.35000000000001 is only there to pass a threshold, and reads better as just above 43.35."""
    if isinstance(value, float):
        for side, beside in (("above", previous(value)), ("below", following(value))):
            if len(show_value(beside)) * 2 < len(show_value(value)):
                return f"just {side} {show_value(beside)}"
    return show_value(value)


def counterfactual(
    model: Model,
    row: Any,
    *,
    label: Label,
    change: Iterable[str] | Mapping[str, Direction | None],
    data: Any,
    time_limit: float = 30,
) -> Counterfactual | None:
    """The least change to the row that makes the model answer `label`, or None if no allowed change does.

    `change` lists the columns that may move, or maps each to "increasing", "decreasing" or None for either.
    A number costs |change| over its standard deviation in `data`, and a category costs 1. New values stay
    within those of `data`, and are whole if those are. After `time_limit` seconds the solver stops: the best
    change so far is then returned with `proved` false, and `CannotTell` is raised if there is none.
    """
    check_model(model)
    label = _checked_label(model, label)
    if time_limit != math.inf:
        check_amount("time_limit", time_limit)
    given, table = users_table(as_rows(row), model.features), users_table(data, model.features)
    if given.n_rows != 1:
        raise TreeRulesError(f"Expected one row, but the table has {given.n_rows}. Pick one.")
    if not table.n_rows:
        raise TreeRulesError(Option("data", bare=True), " is empty. Give the rows whose values are typical.")
    directions = _directions(model, change, table)
    [needed] = plain_rows(given, needed_columns(model))
    question = question_for(model, needed, label, directions, table)
    choice, is_proved = least_change(question, time_limit)
    if choice is None:
        if is_proved:
            return None
        raise _cannot_tell(model, label)
    values = _as_given(model, given)
    moved = {
        name: own[move] for part, move in zip(question.parts, choice) for name, own in part.values.items()
    }
    changes = {
        name: (values[name], moved[name]) for name in values if name in moved and moved[name] != needed[name]
    }
    values |= {name: new for name, (_, new) in changes.items()}
    return Counterfactual(values, changes, float(question.cost(choice)), label, is_proved)


def _as_given(model: Model, given: Table) -> Row:
    """The row's values in the model's columns, tested or not. Whole numbers and dates stay what they are."""
    features = [each for each in without_computed(model.features) if each.name in given.names]
    [dates] = plain_rows(given, [each for each in features if each.kind == "date"])
    return {each.name: given.column(each.name).to_list()[0] for each in features} | dates


def _checked_label(model: Model, label: Label) -> Label:
    if not model.classes:
        raise TreeRulesError(
            f"A counterfactual needs classes, but the model predicts {model.target.name!r} by regression. "
            "Fit a model of the decision, such as whether the value is above a limit."
        )
    if label not in model.classes:
        raise TreeRulesError(
            Option("label", label), f" is not a class. Choose from {listing(model.classes)}."
        )
    return model.classes[model.classes.index(label)]


def _directions(model: Model, change: Any, data: Table) -> dict[str, Direction | None]:
    """Of the columns that may change and that the model reads."""
    names = (change,) if isinstance(change, str) else change
    directions = dict(names) if isinstance(names, Mapping) else dict.fromkeys(as_tuple(names, "change"))
    features = {each.name: each for each in model.features}
    for name, direction in directions.items():
        if name in features:
            _check_may_change(features[name], direction)
        elif name not in data.names:
            known = [each.name for each in without_computed(model.features)]
            raise TreeRulesError(
                Option("change", bare=True), f" names {name!r}, which is no column. {suggestion(name, known)}"
            )
    return {each.name: directions[each.name] for each in needed_columns(model) if each.name in directions}


def _check_may_change(feature: Feature, direction: Any) -> None:
    if feature.is_computed:
        raise TreeRulesError(
            f"The model computes {feature.name!r}, so it cannot change on its own. Name its columns "
            f"instead: {listing(each.name for each in columns_of([feature]))}."
        )
    if direction is not None:
        check_choice(f"The direction of {feature.name!r}", direction, get_args(Direction))
        if feature.kind == "categorical" and feature.value_type != "boolean":
            raise TreeRulesError(
                f"The categories of {feature.name!r} have no order. Give None as its direction."
            )


def _cannot_tell(model: Model, label: Label) -> CannotTell:
    doubt = f"No change that gives {label!r} was found, but there may be one. "
    if is_linear(model):
        return CannotTell(doubt, "Raise ", Option("time_limit", bare=True), ", or let fewer columns change.")
    return CannotTell(
        doubt,
        "The model decides on calibrated probabilities and not on a raw score, so the solver cannot search "
        "it. Let fewer columns change, so that every change can be tried.",
    )
