"""A model's answers for the rows of a table."""

import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from attrs import evolve, frozen

from treerules.arrays import Array
from treerules.data.columns import Column
from treerules.data.features import warn_about_look_alikes
from treerules.data.tables import Table
from treerules.errors import check_whole
from treerules.model.ensemble import Ensemble, Model
from treerules.model.impurity import decreases, impurities
from treerules.model.nodes import Split
from treerules.model.outputs import PREDICTION, PROBABILITY, RAW_SCORE, RULE_ID, Output
from treerules.model.program import lower
from treerules.model.schema import Feature
from treerules.model.tree import Tree, check_model, outline, tested_features
from treerules.scoring.router import descend, prepare
from treerules.scoring.rows import prediction_table
from treerules.scoring.sums import leaf_sums, walked_sums
from treerules.scoring.walk import FEW_ROWS, coded_rows, read_directly, walk


@frozen(eq=False)
class Grouped:
    """Rows in groups that get one answer: a tree's leaves or, in an ensemble, each row alone."""

    of_row: Array
    count: int
    answers: Callable[[Output], Array]  # a row for each group


def by_leaf(tree: Tree, leaves: Array) -> Grouped:
    return Grouped(leaves, tree.n_leaves, lambda output: output.of_leaves(tree))


def grouped(model: Model, table: Table) -> Grouped:
    rows = prepare(tested_features(model), table)
    if isinstance(model, Tree):
        return by_leaf(model, descend(model, rows))
    sums = leaf_sums(model, rows)
    return Grouped(np.arange(len(sums)), len(sums), lambda output: lower(model).evaluate(output.name, sums))


def users_table(data: Any, features: Sequence[Feature]) -> Table:
    """`prediction_table`, which warns of look-alike text as it is read. A file's reader does so itself."""
    table = prediction_table(data, features)
    if isinstance(data, Table | str | os.PathLike):
        return table
    unread = {each.name: each for each in features if each.levels}

    def read(position: int) -> Column:
        column = table.column(table.names[position])
        if feature := unread.pop(column.name, None):
            warn_about_look_alikes(feature, column)
        return column

    return evolve(table, read=read) if unread else table


def answers(
    model: Model,
    data: Any,
    output: Output,
    read: Callable[[Any, Sequence[Feature]], Table] = prediction_table,
    threads: int | None = 1,
) -> Array:
    """Any output, for each row. By default it takes look-alike text to be meant, as it is in probes."""
    check_model(model)
    output.check(model)
    if threads is not None:
        check_whole("threads", threads, 1)
    may_walk = lower(model).offset is None
    few = read_directly(model, data) if may_walk else None
    if few is None:
        rows = prepare(tested_features(model), read(data, model.features))
        few = coded_rows(rows) if may_walk and 0 < rows.count <= FEW_ROWS else None
    if isinstance(model, Ensemble):
        reached = walked_sums(model, few) if few else leaf_sums(model, rows, threads)
    else:
        reached = np.array([walk(model, row) for row in few]) if few else descend(model, rows)
    return lower(model).evaluate(output.name, reached)


def predict(tree: Model, data: Any, *, threads: int | None = None) -> Array:
    """The answer of a tree or an ensemble for each row.

    An ensemble shares a large table among `threads`. They default to the machine's cores, up to 4, and never
    change an answer.
    """
    return answers(tree, data, PREDICTION, users_table, threads)


def predict_proba(tree: Model, data: Any, *, threads: int | None = None) -> Array:
    """Each row's class probabilities, with columns in the order of `tree.classes`."""
    return answers(tree, data, PROBABILITY, users_table, threads)


def raw_score(model: Model, data: Any, *, threads: int | None = None) -> Array:
    """Each row's score before the link, with a column for each class if the model has a score for each.

    That of a tree or a forest is its value, or its probabilities.
    """
    return answers(model, data, RAW_SCORE, users_table, threads)


def rule_id(tree: Tree, data: Any) -> Array:
    """The number of each row's leaf, counted from 1, left to right."""
    return answers(tree, data, RULE_ID, users_table)


def importances(tree: Model) -> dict[str, float]:
    """Each feature's share of the impurity that the model removes, largest first.

    A forest's trees count alike. Boosted trees count by how much they remove, which is their gain.
    """
    check_model(model := tree)
    totals = {feature.name: 0.0 for feature in model.features}
    for member in model.members:
        if member.n_leaves == 1 and member is not model:
            continue  # boosting pads with such trees, which may have no rows
        saved = decreases(member)
        if isinstance(model, Ensemble) and saved.any():
            saved = saved / saved.sum() if model.is_forest else saved * impurities(member)[0][0]
        for node, decrease in zip(outline(member).nodes, saved.tolist()):
            if isinstance(node, Split):
                totals[node.test.feature] += decrease
    whole = sum(totals.values()) or 1.0
    return {name: total / whole for name, total in sorted(totals.items(), key=lambda item: -item[1])}
