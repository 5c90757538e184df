"""A `SqlTable` as a source of rows for `fit`, `score` and their kin."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from attrs import evolve, field, frozen

from treerules.data.dataset import TableOptions
from treerules.database.tables import Relation, database_for, table_columns
from treerules.database.training.engines import engine_for
from treerules.database.training.examples import Examples
from treerules.database.training.growing import InDatabase
from treerules.database.training.schema import read_schema
from treerules.database.training.scratch import check_scratch, counting, prepared
from treerules.database.training.tallying import tally_table
from treerules.errors import Option, TreeRulesError
from treerules.learn.plan import Learner
from treerules.model.tree import Tree
from treerules.progress import Advance
from treerules.scoring.tally import Tally


class SqlTable(Relation):
    """A table, view or `query` behind a connection, or a Spark DataFrame on its own.

    A `name` is one identifier, and a tuple is a qualified name. The dialect is inferred from known
    connections. Nothing is read until the table is used. `scratch=True` lets `fit` keep the binned rows in
    a temporary table while it runs; on Spark it caches them unless `scratch=False`.
    """

    def _stored_rows(self) -> "SqlRows":
        return SqlRows(self)


@frozen(eq=False)
class SqlRows:
    table: Relation
    columns: Mapping[str, str] = field(factory=dict)

    def _stored_rows(self) -> "SqlRows":
        return self

    def names_for(self, tree: Tree) -> Sequence[str]:
        key, target = database_for(self.table).dialect.name_key, tree.target.name
        wanted = key(self.columns.get(target, target))
        return [target if key(each.name) == wanted else each.name for each in table_columns(self.table)]

    def mapped(self, columns: Mapping[str, str]) -> "SqlRows":
        return evolve(self, columns=columns)

    def tally(self, tree: Tree, target: Any, weights: Any, exposure: Any = None) -> Tally:
        with prepared(database_for(self.table)):
            return tally_table(self.table, tree, target, weights, exposure, self.columns)

    @contextlib.contextmanager
    def training(
        self, target: Any, learner: Learner, options: TableOptions, threads: int | None, advance: Advance
    ) -> Iterator[InDatabase]:
        engine_for(self.table.dialect)
        check_scratch(self.table)
        needs = learner.needs
        if reason := needs.memory_because:
            raise TreeRulesError(
                f"{type(learner).__name__} is not supported in a database, as {reason}. Use Cart or Id3 on "
                "the SqlTable, or fetch the rows."
            )
        if options.get("feature_names") is not None:
            raise TreeRulesError(
                "feature_names is for rows without names, and this table has its own. Omit it."
            )
        if threads is not None:
            cause = " is for tables in memory. Omit it, and set the engine's own limit."
            raise TreeRulesError(Option("threads", bare=True), cause)
        if target is None:
            raise TreeRulesError("target must be the name of a column, not None.")
        with prepared(database_for(self.table)):
            roles = (target, options.get("weights"), options.get("exposure"))
            is_poisson = bool(needs.criterion and needs.criterion.counts_events)
            examples = Examples.of(self.table, *roles, is_poisson=is_poisson)
            examples = evolve(examples, drops_unanswered=bool(options.get("drop_missing_target")))
            schema = read_schema(examples, needs, options)
            with counting(schema, with_digest=needs.may_want_trials) as (counted, counter_for):
                yield InDatabase.of(schema, counted, counter_for, advance)
