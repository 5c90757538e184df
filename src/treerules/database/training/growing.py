"""Growing a learner's plan on a table in a database."""

import math
from collections.abc import Iterator

import numpy as np
from attrs import evolve, frozen

from treerules.arrays import Array, changes
from treerules.data.targets import check_scale
from treerules.database.training.cells import Counter, CounterFor, Extents
from treerules.database.training.coders import Coder
from treerules.database.training.examples import SLOTS, Examples, table_changed
from treerules.database.training.levels import Counted, SqlLevel
from treerules.database.training.schema import Schema
from treerules.database.training.tallying import tally_of
from treerules.database.training.totals import Routing
from treerules.learn.growth.assembly import trees_of
from treerules.learn.growth.grow import Draft, grow
from treerules.learn.growth.start import grafted, roots_at
from treerules.learn.plan import Grown, Plan, Summary
from treerules.learn.splits.coding import MISSING, Coding
from treerules.learn.splits.proposals import Splits
from treerules.learn.splits.selector import Selector
from treerules.model.impurity import leaf_values
from treerules.model.origin import Origin
from treerules.model.tree import Tree
from treerules.progress import Advance
from treerules.scoring.tally import Tally

_HELD_OUT = SLOTS // 5
_MOST_RANGES = 24
"""Testing a value against more costs as much as finding its bin."""


@frozen(eq=False)
class InDatabase:
    schema: Schema
    root: Counted  # of the table, or of a stored copy
    counter_for: CounterFor
    advance: Advance

    @classmethod
    def of(cls, schema: Schema, counted: Schema, counter_for: CounterFor, advance: Advance) -> "InDatabase":
        root = Counted.root(counted, counted.examples, counter_for)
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
        return cls(evolve(schema, coders=coders), root, counter_for, advance)

    @property
    def summary(self) -> Summary:
        schema = self.schema
        audit, examples, totals = schema.audit, schema.examples, self.root.totals.weights.sum(0)
        origin = Origin(rows=audit.n_rows, weights=schema.target.weights, exposure=schema.target.exposure)
        effect = max(1.0, audit.n_rows * audit.squared_weight / totals.sum() ** 2) if examples.weight else 1.0
        return Summary(schema.target, schema.codings, totals, origin, effect, schema.given)

    def grow(self, plan: Plan) -> Grown:
        schema, draft = self.schema, _grown(self.root, plan, self.advance)
        codings = measured_codings(schema, draft.splits, self.root.counter)
        tree = _assembled(schema, self.root, draft, evolve(plan.selector, codings=codings), plan.origin)
        is_tried = plan.wants_trials and tree.n_leaves > 1
        return Grown(
            tree,
            list(_trials(self, plan)) if is_tried else (),
            given=schema.given,
        )


def _grown(root: Counted, plan: Plan, advance: Advance) -> Draft:
    leaves = root.totals.occupied
    roots = roots_at(root.tree, np.zeros_like(leaves), leaves)
    return grow(SqlLevel(root, plan.selector, plan.limits.min_rows, leaves), plan.limits, advance, roots)


def _assembled(schema: Schema, root: Counted, draft: Draft, selector: Selector, origin: Origin) -> Tree:
    trees, given = trees_of(draft, selector, schema.target, origin), schema.given
    return grafted(given, dict(zip(root.totals.occupied.tolist(), trees))) if given else trees[0]


def _trials(rows: InDatabase, plan: Plan) -> Iterator[tuple[Tree, Tally]]:
    """A tree grown without a fifth of the rows, with the tally of each slot in that fifth.

    The slots' losses differ by chance alone, which tells how small a difference to ignore. A table too small
    to have rows on both sides gives none.
    """
    schema, counted = rows.schema, rows.root.schema
    has_copies, classes = counted.examples.has_copies(), schema.target.classes
    root = Counted.root(
        counted, counted.examples.within(range(_HELD_OUT, SLOTS), has_copies), rows.counter_for
    )
    n_rows = root.totals.rows.sum()
    if n_rows in (0, schema.audit.n_rows):
        return
    tree = _assembled(schema, root, _grown(root, plan, rows.advance), plan.selector, plan.origin)
    for slot in range(_HELD_OUT):
        held_out = schema.examples.within(range(slot, slot + 1), has_copies)
        routing = Routing(held_out, tree, classes, None if classes else leaf_values(tree))
        totals = routing.totals()
        n_rows += totals.rows.sum()
        yield tree, tally_of(routing, totals)
    if n_rows != schema.audit.n_rows:
        raise table_changed()


# The lowest and highest value in each bin, so that a threshold lies halfway between two real values.
#
# While a tree grows, its thresholds are the bins' edges, which divide the rows alike but have arbitrary
# digits.


def measured_codings(schema: Schema, splits: Splits, counter: Counter) -> tuple[Coding, ...]:
    """The schema's codings, with true extents for the bins on either side of these splits."""
    codings = [coder.coding for coder in schema.coders]
    cuts = splits.take((splits.high != MISSING).nonzero()[0])
    binned = {at: coder for at, coder in enumerate(schema.coders) if coder.grid and at in cuts.feature}
    if binned:
        extents = counter.extents() if counter.extents else _scanned(schema.examples, binned, cuts)
        for at, coder in binned.items():
            codings[at] = coder.measured(*extents[at])
    return tuple(codings)


def _scanned(examples: Examples, binned: dict[int, Coder], cuts: Splits) -> dict[int, Extents]:
    columns = {f"v{at}": coder.operand.sql for at, coder in binned.items()}
    wanted = [
        _within(f"v{at}", coder, np.union1d(cuts.low[cuts.feature == at], cuts.high[cuts.feature == at]))
        for at, coder in binned.items()
    ]
    values = examples.engine.unpivot([], wanted, examples.source(columns))
    arms = " ".join(f"WHEN {number} THEN {coder.key('v')}" for number, coder in enumerate(binned.values()))
    query = f"""SELECT feature, bin, MIN(v) AS low, MAX(v) AS high
FROM (SELECT feature, v, CASE feature {arms} END AS bin FROM ({values}) AS u WHERE v IS NOT NULL) AS b
GROUP BY feature, bin"""
    rows = np.array(examples.database.rows(query), np.float64).reshape(-1, 4)
    found = {}
    for number, at in enumerate(binned):
        _, bins, lows, highs = rows[rows[:, 0] == number].T
        found[at] = Extents(bins.astype(np.intp), lows, highs)
    return found


def _within(value: str, coder: Coder, bins: Array) -> str:
    """The value if it is in, or on the edge of, these ascending bins. Other values cost less as NULL."""
    assert coder.grid is not None
    edges, literal = [-math.inf, *coder.grid.edges], coder.operand.dialect.literal
    runs = np.split(bins, changes(bins - np.arange(len(bins))).nonzero()[0][1:])
    ranges = [f"{value} BETWEEN {literal(edges[run[0] - 1])} AND {literal(edges[run[-1]])}" for run in runs]
    return f"CASE WHEN {' OR '.join(ranges)} THEN {value} END" if len(runs) <= _MOST_RANGES else value
