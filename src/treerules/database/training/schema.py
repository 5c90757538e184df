"""Finds a table's features and target, by the rules that hold in memory."""

from collections.abc import Sequence

from attrs import evolve, frozen

from treerules.data.columns import Column, from_values
from treerules.data.dataset import (
    MOST_CLASSES,
    TableOptions,
    feature_names_of,
    has_few_whole_numbers,
    named_columns,
    read_target,
)
from treerules.data.tables import Table
from treerules.database.tables import table_columns
from treerules.database.training.audit import Audit, audit_of
from treerules.database.training.census import Census, Question, take_census
from treerules.database.training.coders import Coder, category_coder, quantity_coder
from treerules.database.training.examples import Examples
from treerules.database.training.operands import Operand
from treerules.errors import Option, TreeRulesError
from treerules.learn.plan import Needs
from treerules.model.scalars import Label, as_label, as_tuple
from treerules.model.schema import Target, Task

DEFAULT_BINS = 255
MOST_VALUES = 10_000
"""For a column whose values each need a code: categories, and numbers without bins."""


@frozen(eq=False)
class Schema:
    examples: Examples
    audit: Audit
    coders: tuple[Coder, ...]
    target: Target


def read_schema(examples: Examples, needs: Needs, options: TableOptions) -> Schema:
    assert examples.target is not None
    columns = {column.name: column for column in table_columns(examples.table)}
    header = Table(tuple(each.name for each in table_columns(examples.table)), 0, _no_values)
    taken = [each.name for each in (examples.target, examples.weights) if each]
    names = feature_names_of(header, taken, options)
    operands = tuple(Operand(columns[name], examples.database.dialect) for name in names)
    orders = {
        name: tuple(map(as_label, as_tuple(order, f"The order of {name!r}")))
        for name, order in (options.get("ordered") or {}).items()
    }
    categories = {*named_columns(header, options.get("categorical"), "categorical"), *orders}
    categories |= {each.name for each in operands if each.column.content in ("text", "booleans")}
    max_bins = needs.max_bins
    n_bins = DEFAULT_BINS if max_bins in ("auto", None) else int(max_bins or 0)

    answers = Question(examples.target, MOST_CLASSES)
    questions = [
        Question(each, MOST_VALUES if each.name in categories or max_bins is None else n_bins)
        for each in operands
    ]
    examples = evolve(examples, features=operands)
    audit = audit_of(examples)
    found = take_census(examples, [answers, *questions], n_bins, audit.n_rows)
    target = _target(answers.operand, found[answers], options.get("task"))
    coders = []
    for question in questions:
        operand, census = question.operand, found[question]
        if operand.name in categories or (
            needs.few_whole_numbers_are_categories and _has_few_whole(operand, census)
        ):
            coders.append(_categories(operand, census, orders.get(operand.name)))
        else:
            coders.append(_quantity(operand, census, audit, is_exact=max_bins is None))
    return Schema(examples, audit, tuple(coders), target)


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


def _categories(operand: Operand, census: Census, order: Sequence[Label] | None) -> Coder:
    if not census.is_exact:
        raise TreeRulesError(
            f"Column {operand.name!r} has more than {MOST_VALUES:,} categories, the limit in a database. "
            "Merge rare ones or, if it is an id, leave it out with ",
            Option("ignore", [operand.name]),
            ".",
        )
    return category_coder(operand, census, order)


def _quantity(operand: Operand, census: Census, audit: Audit, *, is_exact: bool) -> Coder:
    if is_exact and not census.is_exact:
        raise TreeRulesError(
            f"max_bins=None cannot be exact in a database: column {operand.name!r} has more than "
            f"{MOST_VALUES:,} distinct values. Give max_bins a number, or round the column."
        )
    if operand.column.content != "dates":
        return quantity_coder(operand, census, "numeric")
    return quantity_coder(operand, census, "timestamp" if operand.name in audit.with_times else "date")
