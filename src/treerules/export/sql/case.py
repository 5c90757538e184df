"""A tree as one SQL CASE expression, and a rule as a predicate."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from treerules.errors import TreeRulesError, warn
from treerules.export.ladder import ladder
from treerules.export.rendering import render
from treerules.export.sql.dialect import Dialect
from treerules.export.sql.dialects import dialect_named
from treerules.export.sql.embedding import escaped
from treerules.export.sql.predicates import Writer, all_of, feature_columns
from treerules.model.outputs import OUTPUTS as OUTPUTS
from treerules.model.outputs import leaf_outputs as leaf_outputs
from treerules.model.scalars import Label
from treerules.model.tree import Tree, check_tree, tested_features
from treerules.regions.boxes import Region
from treerules.regions.conditions import Condition


def to_sql(
    tree: Tree,
    dialect: str,
    *,
    output: str = "prediction",
    label: Label | None = None,
    alias: str | None = None,
    columns: Mapping[str, str] | None = None,
    readable: bool = False,
    escape: str | None = None,
) -> str:
    """An expression for each row's "prediction", its "rule_id", or the "probability" of `label`.

    `alias` is the table's name in your query, and `columns` maps features to columns with other names.
    `readable` drops the casts, collations and NaN tests that make the answer exact on any column. `escape`
    protects the text from a layer that reads placeholders: "pyformat", "sqlalchemy" or "jinja".
    """
    check_tree(tree)
    spelling = spelling_of(dialect, readable)
    writer = Writer.of(spelling, tested_features(tree), feature_columns(tree.features, columns), alias)
    sql = expression(tree, leaf_outputs(tree, output, label), writer)
    check_size(sql, spelling, tree)
    return escaped(sql, escape)


def to_where(
    rule: Region,
    dialect: str,
    *,
    alias: str | None = None,
    columns: Mapping[str, str] | None = None,
    readable: bool = False,
    escape: str | None = None,
) -> str:
    """A predicate for exactly the rule's rows. It is never NULL, so `NOT (...)` selects exactly the others.

    The options are those of `to_sql`. `columns` may name features that this rule does not test.
    """
    if not isinstance(rule, Region):
        raise TreeRulesError(f"Expected a Rule, not a {type(rule).__name__}. Pick one from rules(tree).")
    if isinstance(columns, Mapping):
        columns = {each.name: columns[each.name] for each in rule.features if each.name in columns}
    writer = Writer.of(
        spelling_of(dialect, readable), rule.features, feature_columns(rule.features, columns), alias
    )
    parts = (writer.predicate(condition, never_null=True) for condition in rule.conditions)
    return escaped(all_of(parts).enclosed, escape)


def spelling_of(dialect: str, readable: bool) -> Dialect:
    return dialect_named(dialect).readable() if readable else dialect_named(dialect)


def expression(tree: Tree, answers: Sequence[Any], writer: Writer, margin: str = "") -> str:
    """The CASE that gives each row its leaf's answer. `margin` indents all lines but the first."""
    arms = [
        (margin + "  " * depth, predicate, None if leaf is None else writer.dialect.literal(answers[leaf]))
        for depth, predicate, leaf in _arms(tree, writer)
    ]
    sql = render("sql.jinja", arms=arms).removesuffix("\n")
    return writer.dialect.double_result.format(sql) if isinstance(answers[0], float) else sql


def _arms(tree: Tree, writer: Writer) -> Iterator[tuple[int, str | None, int | None]]:
    """The depth, predicate and leaf of each arm. Where no CASE may open, arms repeat what leads to them."""
    deepest = writer.dialect.nesting - 1
    repeated: list[Condition] = []
    for rung in ladder(tree):
        del repeated[max(rung.depth - deepest, 0) :]
        conditions = repeated if rung.condition is None else [*repeated, rung.condition]
        if rung.leaf is None and rung.depth >= deepest:
            repeated = conditions
        else:
            predicate = all_of(map(writer.predicate, conditions)).sql if conditions else None
            yield min(rung.depth, deepest), predicate, rung.leaf


def check_size(sql: str, dialect: Dialect, tree: Tree) -> None:
    size, limit = len(sql.encode()), dialect.text_limit
    if limit is None or size <= limit.bytes:
        return
    problem = f"The SQL has {size:,} bytes, and {dialect.name} is safe up to {limit.bytes:,}."
    leaves = max(int(0.9 * tree.n_leaves * limit.bytes / size), 1)
    pruning = f"Cut the tree to about {leaves:,} leaves with prune() or max_leaf_nodes"
    if limit.cure is None:
        raise TreeRulesError(f"{problem} {pruning}.")
    warn(f"{problem} {pruning}, or {limit.cure}.")
