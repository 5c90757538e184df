"""A whole SELECT or CREATE VIEW around a tree's expressions."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from treerules.errors import TreeRulesError, check_choice
from treerules.export.rendering import render
from treerules.export.sql.case import check_size, expression, spelling_of
from treerules.export.sql.dialect import Dialect
from treerules.export.sql.embedding import escaped
from treerules.export.sql.predicates import Writer, check_apart, feature_columns
from treerules.model.outputs import OUTPUTS, leaf_outputs
from treerules.model.scalars import as_tuple
from treerules.model.tree import Tree, check_tree, tested_features

Name = str | Sequence[str]
"""One identifier, or the parts of a qualified name."""


def to_select(
    tree: Tree,
    dialect: str,
    table: Name,
    *,
    keep: str | Sequence[str] = (),
    outputs: str | Sequence[str] | Mapping[str, str] = "prediction",
    view: Name | None = None,
    columns: Mapping[str, str] | None = None,
    readable: bool = False,
    escape: str | None = None,
) -> str:
    """A SELECT of the `keep` columns of `table` and the tree's `outputs`; with `view`, a CREATE VIEW of it.

    The outputs are "prediction", "rule_id" and "probability", which gives a column `probability_<class>` for
    each class. A mapping renames them. The other options are those of `to_sql`.
    """
    check_tree(tree)
    spelling = spelling_of(dialect, readable)
    kept = [keep] if isinstance(keep, str) else list(as_tuple(keep, "keep"))
    results = list(_results(tree, outputs))
    items = [f"{spelling.identifier('t', name)} AS {spelling.identifier(name)}" for name in kept]
    # Unqualified, a column that is named like an output would mean that output in ClickHouse.
    writer = Writer.of(spelling, tested_features(tree), feature_columns(tree.features, columns), "t")
    items += [
        f"{expression(tree, answers, writer, margin='  ')} AS {spelling.identifier(name)}"
        for name, answers in results
    ]
    _check_distinct([*kept, *(name for name, _ in results)], spelling)
    sql = render(
        "select.jinja",
        view=None if view is None else spelling.quote(*name_parts(view, spelling)),
        items=items,
        table=spelling.quote(*name_parts(table, spelling)),
        alias=spelling.quote("t"),
    ).removesuffix("\n")
    check_size(sql, spelling, tree)
    return escaped(sql, escape)


def name_parts(name: Name, dialect: Dialect) -> tuple[str, ...]:
    if not isinstance(name, str | tuple | list) or not name:
        raise TreeRulesError(
            f"A table's name must be text, or a tuple such as (schema, table), not {name!r}."
        )
    parts = (name,) if isinstance(name, str) else tuple(name)
    dialect.identifier(*parts)
    return parts


def _results(tree: Tree, outputs: str | Sequence[str] | Mapping[str, str]) -> Iterator[tuple[str, list[Any]]]:
    """The name of each output column, with each leaf's value in it."""
    outputs = [outputs] if isinstance(outputs, str) else outputs
    if not outputs:
        raise TreeRulesError("outputs is empty. Ask for 'prediction', 'probability' or 'rule_id'.")
    for output in outputs:
        check_choice("An output", output, OUTPUTS)
        name = outputs[output] if isinstance(outputs, Mapping) else output
        for label in OUTPUTS[output].classes(tree) or [None]:
            yield name if label is None else f"{name}_{label}", leaf_outputs(tree, output, label)


def _check_distinct(names: Sequence[str], dialect: Dialect) -> None:
    cure = "Rename an output, as in outputs={'prediction': 'answer'}, or build the SELECT from to_sql()."
    for name, count in Counter(names).items():
        if count > 1:
            raise TreeRulesError(f"The result would have two columns named {name!r}. {cure}")
    check_apart(names, dialect, cure)
