"""A model as one SQL expression, and a rule as a predicate."""

from collections.abc import Mapping, Sequence
from typing import Any

from treerules.errors import Option, TreeRulesError
from treerules.export.sql.arms import all_of, case_of
from treerules.export.sql.dialect import Dialect
from treerules.export.sql.dialects import dialect_named
from treerules.export.sql.formulas import Adder, Speller
from treerules.export.sql.literals import escaped
from treerules.export.sql.predicates import Writer, feature_columns
from treerules.export.sql.sizes import check_select_list, check_size
from treerules.model.ensemble import Ensemble, Model
from treerules.model.formula import Formula, Sum
from treerules.model.inputs import columns_of, lookup_tree
from treerules.model.outputs import choose_output, leaf_outputs
from treerules.model.scalars import Label
from treerules.model.tree import Tree, split_tests, tested_features
from treerules.regions.boxes import Region

_MOST_LOOKED_UP = 20_000  # entries in one expression
_MOST_COPIES, _MOST_REPEATED = 4, 1_000_000  # of the sums in one expression, and their characters in all


class NeedsStages(TreeRulesError):
    """One expression cannot hold the model."""

    @property
    def cause(self) -> str:
        return str(self._parts[0])


def to_sql(
    tree: Model,
    dialect: str,
    *,
    output: str = "prediction",
    label: Label | None = None,
    alias: str | None = None,
    columns: Mapping[str, str] | None = None,
    readable: bool = False,
    escape: str | None = None,
) -> str:
    """An expression for each row's "prediction", "rule_id" or "raw_score", or the "probability" of `label`.

    `alias` is the table's name in your query, and `columns` maps features to columns with other names.
    `readable` drops the casts, collations and NaN tests that make the answer exact on any column. `escape`
    protects the text from a layer that reads placeholders: "pyformat", "sqlalchemy" or "jinja".
    """
    chosen, column = choose_output(tree, output, label)
    spelling = spelling_of(dialect, readable)
    writer = Writer.of(spelling, tested_features(tree), feature_columns(tree.features, columns), alias)
    if isinstance(tree, Ensemble):
        sql = summed(tree, dialect_named(dialect), chosen.name, column, writer)
    else:
        sql = expression(tree, leaf_outputs(tree, output, label), writer)
    check_select_list(sql, spelling, tree, is_whole=True)
    check_size(sql, spelling, tree)
    return escaped(sql, escape)


def expression(
    tree: Tree, answers: Sequence[Any], writer: Writer, margin: str = "", notes: Sequence[str] = ()
) -> str:
    """The CASE that gives each row its leaf's answer. `margin` indents all lines but the first."""
    spelled = {answer: writer.dialect.result(answer) for answer in set(answers)}
    literals = [spelled[answer] for answer in answers]
    for leaf, note in enumerate(notes):
        literals[leaf] += f" /* {note} */" if note else ""
    inner, enclosed = writer.bound()
    sql = enclosed(case_of(tree, inner, margin).filled(literals))
    return writer.dialect.double_result.format(sql) if isinstance(answers[0], float) else sql


def summed(model: Ensemble, dialect: Dialect, output: str, column: int | None, writer: Writer) -> str:
    """An output of an ensemble. `dialect` spells the sums exactly, even if the writer's is readable."""
    adder = Adder.of(model, dialect)
    for path in (path for path in writer.paths.values() if path[0].lower().startswith("treerules_")):
        raise TreeRulesError(
            f"The SQL's own names begin with treerules_, and would hide {path[0]!r}. Give the table another ",
            Option("alias", bare=True),
            ", or use to_select().",
        )
    sizes = {each.name: lookup_tree(each).n_leaves for each in adder.program.inputs if each.lookup}
    tests = (test for tree in adder.program.trees for test in split_tests(tree)) if sizes else ()
    if sum(sizes.get(test.feature, 0) for test in tests) > _MOST_LOOKED_UP:
        raise NeedsStages(
            "One expression would have to repeat a look-up at each of its tests.",
            " Use to_select(), which looks each up once.",
        )
    inner, enclosed = writer.bound()
    cases = adder.addends(inner, adder.sums_behind([(output, column)]))
    if (count := max(map(len, cases.values()))) > adder.most_terms:
        raise NeedsStages(
            f"One expression in {adder.dialect.name} can add up {adder.most_terms:,} trees, and this one has "
            f"{count:,}.",
            " Use to_select(), which adds them in stages.",
        )
    sums: dict[Formula, str] = {Sum(at): adder.total(adder.start(at), each) for at, each in cases.items()}
    marked = Speller(adder.program, adder.dialect, dict.fromkeys(sums, "\0"), column).output(output)
    copies = marked.count("\0") / len(sums) if sums else 0
    if copies > _MOST_COPIES and copies * sum(map(len, sums.values())) > _MOST_REPEATED:
        raise NeedsStages(
            f"One expression would have to repeat the trees {copies:.0f} times for its steps.",
            " Use to_select(), which adds them up once.",
        )
    offset = inner.value(adder.program.offset.feature) if adder.program.offset else None
    return enclosed(Speller(adder.program, adder.dialect, sums, column).output(output, offset))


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
        columns = {
            each.name: columns[each.name] for each in columns_of(rule.features) if each.name in columns
        }
    writer = Writer.of(
        spelling_of(dialect, readable), rule.features, feature_columns(rule.features, columns), alias
    )
    parts = (writer.predicate(condition, never_null=True) for condition in rule.conditions)
    return escaped(writer.guarded(all_of(parts).enclosed, writer.features), escape)


def spelling_of(dialect: str, readable: bool) -> Dialect:
    return dialect_named(dialect).readable() if readable else dialect_named(dialect)
