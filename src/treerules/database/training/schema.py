"""Finds a table's features and target, by the rules that hold in memory."""

from collections.abc import Sequence

import numpy as np
from attrs import evolve, frozen

from treerules.data.columns import Column, from_values
from treerules.data.dataset import TableOptions, feature_names_of, named_columns
from treerules.data.tables import Table
from treerules.data.targets import MOST_CLASSES, has_few_whole_numbers, read_target, warn_about_unclear_task
from treerules.database.tables import table_columns
from treerules.database.training.audit import Audit, audit_of
from treerules.database.training.census import Census, Inquiry, take_census
from treerules.database.training.coders import Coder, category_coder, quantity_coder
from treerules.database.training.examples import Examples
from treerules.database.training.operands import Operand
from treerules.errors import Option, TreeRulesError, warn
from treerules.learn.growth.start import skeleton
from treerules.learn.plan import Needs
from treerules.learn.splits.allowed import allowed_for, check_names
from treerules.learn.splits.coding import Coding
from treerules.model.scalars import Label, as_label, as_tuple
from treerules.model.schema import Feature, Kind, Target, Task
from treerules.model.tree import Tree

DEFAULT_BINS = 255
MOST_VALUES = 10_000
"""For a column whose values each need a code: categories, and numbers without bins."""


@frozen(eq=False)
class Schema:
    examples: Examples
    audit: Audit
    coders: tuple[Coder, ...]
    target: Target
    start: Tree | None

    @property
    def codings(self) -> tuple[Coding, ...]:
        return tuple(coder.coding for coder in self.coders)

    @property
    def given(self) -> Tree | None:
        return self.start and skeleton(self.start, [coding.feature for coding in self.codings])


def read_schema(examples: Examples, needs: Needs, options: TableOptions) -> Schema:
    """Text with too many categories counts as an id, unless an option asks for it."""
    answered = examples.target
    assert answered is not None
    columns = {column.name: column for column in table_columns(examples.table)}
    header = Table(tuple(each.name for each in table_columns(examples.table)), 0, _no_values)
    names = feature_names_of(header, [each.name for each in examples.roles], options)
    operands = tuple(Operand(columns[name], examples.database.dialect) for name in names)
    orders = {
        name: tuple(map(as_label, as_tuple(order, f"The order of {name!r}")))
        for name, order in (options.get("ordered") or {}).items()
    }
    asked_for = {*named_columns(header, options.get("categorical"), "categorical"), *orders}
    categories = asked_for | {each.name for each in operands if each.column.content in ("text", "booleans")}
    max_bins = needs.max_bins
    n_bins = DEFAULT_BINS if max_bins in ("auto", None) else int(max_bins or 0)

    examples = evolve(examples, features=operands)
    audit = audit_of(examples)
    features = {each.name: _feature(each, audit, each.name in categories) for each in operands}
    check_names(needs.thresholds, features.values())
    allowed = {name: allowed_for(features[name], each) for name, each in needs.thresholds.items()}
    answers = Inquiry(answered, MOST_CLASSES)
    questions = [
        Inquiry(
            evolve(each, allowed=allowed.get(each.name)),
            MOST_VALUES if each.name in categories or max_bins is None else n_bins,
        )
        for each in operands
    ]
    found = take_census(examples, [answers, *questions], n_bins, audit.n_rows)
    target = _target(answers.operand, found[answers], options.get("task"))
    if options.get("task") is None and found[answers].is_exact and answered.column.content == "numbers":
        warn_about_unclear_task(answered.name, np.array(found[answers].lows, np.float64), audit.n_rows)
    weights, exposure = (each and each.name for each in (examples.weights, examples.exposure))
    target = evolve(target, weights=weights, exposure=exposure)
    ids = [
        each for each in questions if each.operand.name in categories - asked_for and not found[each].is_exact
    ]
    if needs.leaves_out_ids and len(ids) < len(questions):
        questions = [each for each in questions if each not in ids]
        for name in (each.operand.name for each in ids):
            warn(f"{_too_many(name)} It was left out. To say so, use ", Option("ignore", [name]), ".")
    coders = []
    for question in questions:
        operand, census = question.operand, found[question]
        if operand.name in categories or (
            needs.few_whole_numbers_are_categories and _has_few_whole(operand, census)
        ):
            coders.append(_categories(operand, census, orders.get(operand.name)))
        else:
            coders.append(_quantity(operand, census, features[operand.name].kind, is_exact=max_bins is None))
    return Schema(examples, audit, tuple(coders), target, options.get("start"))


def _feature(operand: Operand, audit: Audit, has_categories: bool) -> Feature:
    """As far as it is known before the census."""
    if has_categories:
        return Feature(operand.name, "categorical")
    if operand.column.content != "dates":
        return Feature(operand.name, "numeric")
    return Feature(operand.name, "timestamp" if operand.name in audit.with_times else "date")


def _no_values(position: int) -> Column:
    return from_values(str(position), [])


def _has_few_whole(operand: Operand, census: Census) -> bool:
    is_listed = census.is_exact and operand.column.content == "numbers"
    return is_listed and has_few_whole_numbers(from_values(operand.name, census.lows))


def _target(operand: Operand, census: Census, task: Task | None) -> Target:
    is_quantity = not (
        operand.is_text or operand.column.content == "booleans" or _has_few_whole(operand, census)
    )
    if not operand.is_text and (task == "regression" or (task is None and is_quantity)):
        return Target(operand.name, "regression")
    if not census.is_exact and task != "regression":
        raise TreeRulesError(
            f"The target {operand.name!r} has more than {MOST_CLASSES} classes, which is the limit. "
            "Merge rare classes or, for a quantity, use regression."
        )
    return read_target(operand.as_labels(census.lows), task)[0]


def _too_many(name: str) -> str:
    return f"Column {name!r} has more than {MOST_VALUES:,} categories, the limit in a database."


def _categories(operand: Operand, census: Census, order: Sequence[Label] | None) -> Coder:
    if not census.is_exact:
        raise TreeRulesError(
            f"{_too_many(operand.name)} Merge rare ones or, if it is an id, leave it out with ",
            Option("ignore", [operand.name]),
            ".",
        )
    return category_coder(operand, census, order)


def _quantity(operand: Operand, census: Census, kind: Kind, *, is_exact: bool) -> Coder:
    if is_exact and not census.is_exact:
        raise TreeRulesError(
            f"max_bins=None cannot be exact in a database: column {operand.name!r} has more than "
            f"{MOST_VALUES:,} distinct values. Give max_bins a number, or round the column."
        )
    return quantity_coder(operand, census, kind)
