"""`fit` on a `SqlTable`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from attrs import evolve

from treerules.data.dataset import TableOptions
from treerules.database.tables import SqlTable, database_for
from treerules.database.training.engines import engine_for
from treerules.database.training.examples import SLOTS, Examples, table_changed
from treerules.database.training.extents import measured_codings
from treerules.database.training.levels import Counted, SqlLevel
from treerules.database.training.schema import Schema, read_schema
from treerules.database.training.sessions import prepared
from treerules.database.training.tallying import tally_of
from treerules.database.training.totals import Routing
from treerules.errors import TreeRulesError
from treerules.learn.fit import fit_source
from treerules.learn.growth.assembly import tree_of
from treerules.learn.growth.grow import Draft, Limits, grow
from treerules.learn.learners import C45, Cart, Id3, Learner
from treerules.learn.pruning.cost_complexity import prune
from treerules.learn.pruning.tuning import best_alpha
from treerules.learn.recipes import selector_and_limits
from treerules.learn.splits.proposals import Selector
from treerules.model.tree import Tree
from treerules.progress import Advance, progress_bar
from treerules.scoring.predict import leaf_values
from treerules.scoring.tally import Tally

_HELD_OUT = SLOTS // 5


@fit_source.register
def _fit_table(
    data: SqlTable,
    target: Any,
    learner: Learner,
    options: TableOptions,
    threads: int | None,
    progress: bool | None,
) -> Tree:
    engine_for(data.dialect)
    if isinstance(learner, C45):
        raise TreeRulesError(
            "C45 is not supported in a database, as it shares rows out between branches and prunes by "
            "rereading them. Use Cart or Id3, or fetch the rows."
        )
    if options.get("feature_names") is not None:
        raise TreeRulesError("feature_names is for rows without names, and this table has its own. Omit it.")
    if threads is not None:
        raise TreeRulesError("threads is for tables in memory. Omit it, and set the engine's own limit.")
    if target is None:
        raise TreeRulesError("target must be the name of a column, not None.")
    n_levels = None if isinstance(learner, Cart) and learner.ccp_alpha == "cv" else learner.max_depth
    with prepared(database_for(data)), progress_bar(progress, "Growing", n_levels, "level") as advance:
        schema = read_schema(Examples.of(data, target, options.get("weights")), learner, options)
        return _fit(schema, learner, advance)


def _fit(schema: Schema, learner: Cart | Id3, advance: Advance) -> Tree:
    root, codings = Counted.root(schema, schema.examples), tuple(each.coding for each in schema.coders)
    if root.totals.rows.sum() != schema.audit.n_rows:
        raise table_changed()
    selector, limits = selector_and_limits(
        learner, schema.target, codings, root.totals.weights[0], schema.audit.n_rows
    )
    draft = _grown(root, selector, limits, advance)
    codings = measured_codings(schema, set(draft.splits.feature.tolist()))
    tree = tree_of(draft, evolve(selector, codings=codings), schema.target)
    if isinstance(learner, Id3) or learner.ccp_alpha == 0 or tree.n_leaves == 1:
        return tree
    if learner.ccp_alpha != "cv":
        return prune(tree, learner.ccp_alpha)
    trials = list(_trials(schema, selector, limits, advance))
    return prune(tree, best_alpha(tree, trials)) if trials else tree


def _grown(root: Counted, selector: Selector, limits: Limits, advance: Advance) -> Draft:
    return grow(SqlLevel(root, selector, limits.min_rows, np.zeros(1, np.intp)), limits, advance)


def _trials(
    schema: Schema, selector: Selector, limits: Limits, advance: Advance
) -> Iterator[tuple[Tree, Tally]]:
    """A tree grown without a fifth of the rows, with the tally of each slot in that fifth.

    The slots' losses differ by chance alone, which tells how small a difference to ignore. A table too small
    to have rows on both sides gives none.
    """
    has_copies, classes = schema.examples.has_copies(), schema.target.classes
    root = Counted.root(schema, schema.examples.within(range(_HELD_OUT, SLOTS), has_copies))
    n_rows = root.totals.rows.sum()
    if n_rows in (0, schema.audit.n_rows):
        return
    tree = tree_of(_grown(root, selector, limits, advance), selector, schema.target)
    for slot in range(_HELD_OUT):
        held_out = schema.examples.within(range(slot, slot + 1), has_copies)
        routing = Routing(held_out, tree, classes, None if classes else leaf_values(tree))
        totals = routing.totals()
        n_rows += totals.rows.sum()
        yield tree, tally_of(routing, totals)
    if n_rows != schema.audit.n_rows:
        raise table_changed()
