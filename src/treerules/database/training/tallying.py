"""`score`, `confusion`, `recount` and `rule_table` on a `SqlTable`: all are functions of a tally."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from attrs import evolve

from treerules.data.targets import MOST_CLASSES, classes_in
from treerules.database.tables import Relation, database_for, table_column
from treerules.database.training.audit import audit_of
from treerules.database.training.examples import Examples, table_changed
from treerules.database.training.operands import Operand
from treerules.database.training.totals import Routing, Totals, recentred
from treerules.errors import TreeRulesError
from treerules.model.impurity import leaf_values
from treerules.model.scalars import Label
from treerules.model.schema import SUITABLE_CONTENTS
from treerules.model.tree import Tree, tested_features
from treerules.scoring.tally import Tally, ValueTally, is_poisson, tally_classes


def tally_table(
    table: Relation, tree: Tree, target: Any, weights: Any, exposure: Any, columns: Mapping[str, str]
) -> Tally:
    if names := [each.name for each in tested_features(tree) if each.is_computed]:
        raise TreeRulesError(
            f"A tree that computes {names[0]!r} from other columns cannot be judged inside a database. "
            "Fetch the rows, or score them there with to_select()."
        )
    features = tuple(_tested_operands(table, tree, columns))
    target = columns.get(target, target) if isinstance(target, str) else target
    examples = Examples.of(table, target, weights, exposure, is_poisson=is_poisson(tree))
    examples = evolve(examples, columns=columns)
    n_rows = audit_of(evolve(examples, features=features)).n_rows
    if examples.target is None:
        routing = Routing(examples, tree)
    elif tree.task == "classification":
        routing = Routing(examples, tree, _labels(examples))
    elif examples.target.is_text:
        raise TreeRulesError(f"The target {examples.target.name!r} holds text. Cast it to numbers.")
    else:
        routing = Routing(examples, tree, centres=leaf_values(tree))
    totals = routing.totals()
    if totals.rows.sum() != n_rows:
        raise table_changed()
    return tally_of(routing, totals)


def tally_of(routing: Routing, totals: Totals) -> Tally:
    """In regression, the routing's centres must be the leaves' values."""
    if routing.classes:
        leaves, labels = np.indices(totals.weights.shape).reshape(2, -1)
        return tally_classes(routing.tree, leaves, routing.classes, labels, totals.weights.ravel())
    if routing.centres is None:
        return Tally(totals.weight)
    precise, _ = recentred((totals, None), lambda means: (evolve(routing, centres=means).totals(), None))
    if (precise.rows != totals.rows).any():
        raise table_changed()
    poisson = precise.deviance if routing.examples.counts_events else None
    deviance = precise.deviance if is_poisson(routing.tree) else precise.squared_error
    return ValueTally(precise.weight, precise.mean, precise.squared_error, totals.absolute, deviance, poisson)


def _labels(examples: Examples) -> tuple[Label, ...]:
    assert examples.target is not None
    query = f"SELECT DISTINCT label FROM {examples.source({'label': examples.target.sql})}"
    with contextlib.closing(examples.database.batches(query, MOST_CLASSES + 1)) as batches:  # type: ignore[type-var]
        values = [value for [value] in next(batches, [])]
    if not values or None in values:
        raise table_changed()
    if len(values) > MOST_CLASSES:
        raise TreeRulesError(
            f"The target {examples.target.name!r} has more than {MOST_CLASSES} classes, which is the limit. "
            "Check that it is the column that the tree predicts."
        )
    return classes_in(examples.target.as_labels(values))[0]


def _tested_operands(table: Relation, tree: Tree, columns: Mapping[str, str]) -> Iterator[Operand]:
    """Checks their types, as some engines would compare text with numbers without a word."""
    for feature in tested_features(tree):
        column, wanted = (
            table_column(table, columns.get(feature.name, feature.name)),
            SUITABLE_CONTENTS[feature.value_type],
        )
        if column.content not in (*wanted, "nothing") and (feature.levels or not feature.has_levels):
            raise TreeRulesError(
                f"Column {column.name!r} must hold {wanted[0]}, but has the type {column.type}. Cast it with "
                "query=."
            )
        yield Operand(column, database_for(table).dialect)
