"""Growing a learner's plan on a table in a database."""

from collections.abc import Iterator

import numpy as np
from attrs import evolve, frozen

from treerules.data.targets import check_scale
from treerules.database.training.examples import SLOTS, table_changed
from treerules.database.training.extents import measured_codings
from treerules.database.training.levels import Counted, SqlLevel
from treerules.database.training.schema import Schema
from treerules.database.training.tallying import tally_of
from treerules.database.training.totals import Routing
from treerules.learn.growth.assembly import trees_of
from treerules.learn.growth.grow import Draft, grow
from treerules.learn.growth.start import grafted, roots_at
from treerules.learn.plan import Grown, Plan, Summary
from treerules.learn.splits.coding import MISSING
from treerules.learn.splits.selector import Selector
from treerules.model.origin import Origin
from treerules.model.outputs import leaf_values
from treerules.model.tree import Tree
from treerules.progress import Advance
from treerules.scoring.tally import Tally

_HELD_OUT = SLOTS // 5


@frozen(eq=False)
class InDatabase:
    schema: Schema
    root: Counted  # of the table, or of a stored copy
    advance: Advance

    @classmethod
    def of(cls, schema: Schema, counted: Schema, advance: Advance) -> "InDatabase":
        root = Counted.root(counted, counted.examples)
        if root.totals.rows.sum() != schema.audit.n_rows:
            raise table_changed()
        check_scale(float(root.totals.weight.sum()), "The weight")
        check_scale(
            float(np.abs([root.totals.low, root.totals.high]).max()), f"The target {schema.target.name!r}"
        )
        _, feature, code, _ = np.unravel_index(root.cells.keys, root.cells.shape)
        coders = tuple(
            coder.noting_gaps(at in feature[code == MISSING]) for at, coder in enumerate(schema.coders)
        )
        return cls(evolve(schema, coders=coders), root, advance)

    @property
    def summary(self) -> Summary:
        schema = self.schema
        audit, examples, totals = schema.audit, schema.examples, self.root.totals.weights.sum(0)
        origin = Origin(rows=audit.n_rows, weights=schema.target.weights, exposure=schema.target.exposure)
        effect = max(1.0, audit.n_rows * audit.squared_weight / totals.sum() ** 2) if examples.weight else 1.0
        return Summary(schema.target, schema.codings, totals, origin, effect, schema.given)

    def grow(self, plan: Plan) -> Grown:
        schema, draft = self.schema, _grown(self.root, plan, self.advance)
        codings = measured_codings(schema, draft.splits)
        tree = _assembled(schema, self.root, draft, evolve(plan.selector, codings=codings), plan.origin)
        is_tried = plan.wants_trials and tree.n_leaves > 1
        return Grown(
            tree,
            list(_trials(schema, self.root.schema, plan, self.advance)) if is_tried else (),
            given=schema.given,
        )


def _grown(root: Counted, plan: Plan, advance: Advance) -> Draft:
    leaves = root.totals.occupied
    roots = roots_at(root.tree, np.zeros_like(leaves), leaves)
    return grow(SqlLevel(root, plan.selector, plan.limits.min_rows, leaves), plan.limits, advance, roots)


def _assembled(schema: Schema, root: Counted, draft: Draft, selector: Selector, origin: Origin) -> Tree:
    trees, given = trees_of(draft, selector, schema.target, origin), schema.given
    return grafted(given, dict(zip(root.totals.occupied.tolist(), trees))) if given else trees[0]


def _trials(schema: Schema, counted: Schema, plan: Plan, advance: Advance) -> Iterator[tuple[Tree, Tally]]:
    """A tree grown without a fifth of the rows, with the tally of each slot in that fifth.

    The slots' losses differ by chance alone, which tells how small a difference to ignore. A table too small
    to have rows on both sides gives none.
    """
    has_copies, classes = counted.examples.has_copies(), schema.target.classes
    root = Counted.root(counted, counted.examples.within(range(_HELD_OUT, SLOTS), has_copies))
    n_rows = root.totals.rows.sum()
    if n_rows in (0, schema.audit.n_rows):
        return
    tree = _assembled(schema, root, _grown(root, plan, advance), plan.selector, plan.origin)
    for slot in range(_HELD_OUT):
        held_out = schema.examples.within(range(slot, slot + 1), has_copies)
        routing = Routing(held_out, tree, classes, None if classes else leaf_values(tree))
        totals = routing.totals()
        n_rows += totals.rows.sum()
        yield tree, tally_of(routing, totals)
    if n_rows != schema.audit.n_rows:
        raise table_changed()
