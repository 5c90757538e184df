"""One level of a growing tree, for rows in a database.

Dividing a level sends the one query of the next. The parents' cells say what it must find, so a table that
changes on the way is noticed.
"""

import numpy as np
from attrs import evolve, frozen

from treerules.arrays import Array, first_best, ranges, starts_of
from treerules.database.training.cells import Cells, Counter, CounterFor, most_cells
from treerules.database.training.examples import Examples, table_changed
from treerules.database.training.schema import Schema
from treerules.database.training.totals import Move, Routing, Totals, recentred
from treerules.errors import TreeRulesError
from treerules.learn.growth.assembly import tests_of
from treerules.learn.growth.partition import branches_of
from treerules.learn.splits.proposals import Splits
from treerules.learn.splits.selector import Nodes, Selector
from treerules.model.impurity import TOLERANCE
from treerules.model.nodes import Leaf, Split, Test
from treerules.model.traversal import cut_at
from treerules.model.tree import Tree, outline

MOST_LEAVES = 10_000
MOST_CELLS = 10_000_000
_BLANK = Leaf(0)


@frozen(eq=False)
class Counted:
    """The tree so far, without answers; the totals of its leaves; and the cells of those that may split."""

    schema: Schema
    counter: Counter
    routing: Routing
    totals: Totals
    cells: Cells

    @property
    def tree(self) -> Tree:
        return self.routing.tree

    @property
    def examples(self) -> Examples:
        return self.routing.examples

    @classmethod
    def of(
        cls, schema: Schema, counter: Counter, routing: Routing, centres: Array, leaves: Array, bounds: Array
    ) -> "Counted":
        def count(centres: Array) -> tuple[Totals, Cells]:
            centred = evolve(routing, centres=None if routing.classes else centres)
            return counter.count(centred, schema.coders, leaves, bounds)

        return cls(schema, counter, routing, *recentred(count(centres), count))

    @classmethod
    def root(cls, schema: Schema, examples: Examples, counter_for: CounterFor) -> "Counted":
        """The leaves of the given tree, or else all rows as one."""
        tree = schema.given or Tree(_BLANK, [coding.feature for coding in schema.codings])
        classes, centres = schema.target.classes, np.full(tree.n_leaves, schema.audit.mean)
        routing = Routing(examples, tree, classes, None if classes else centres)
        bounds = most_cells(
            schema.coders, np.full((tree.n_leaves, max(1, len(classes))), schema.audit.n_rows)
        )
        counter = counter_for(routing, schema.coders)
        return cls.of(schema, counter, routing, centres, np.arange(tree.n_leaves), bounds)


@frozen(eq=False)
class SqlLevel:
    counted: Counted
    selector: Selector
    min_rows: int
    leaves: Array  # each node's position among the leaves of the tree so far

    @property
    def sizes(self) -> Array:
        return np.asarray(self.counted.totals.rows[self.leaves].sum(1))

    @property
    def stats(self) -> Array:
        totals = self.counted.totals
        if not self.selector.objective.is_regression:
            return np.asarray(totals.weights[self.leaves])
        columns = [totals.weight, totals.mean, totals.squared_error]
        columns += [totals.deviance] if self.counted.examples.counts_events else []
        return np.asarray(np.column_stack(columns)[self.leaves])

    def propose_splits(self, is_open: Array, nodes: Nodes) -> tuple[Splits, "SqlLevel"]:
        selector, proposals = self.selector, []
        for found in self.counted.cells.histograms(
            self.leaves[is_open], selector.cut_features, selector.objective
        ):
            histogram = evolve(found, node=self.leaves.searchsorted(found.node))
            if (selector.objective.rows(histogram.whole) != self.sizes[histogram.node]).any():
                raise table_changed()
            proposals.append(selector.propose(histogram, nodes))
        return Splits.join(proposals), self

    def divide(self, splits: Splits, *, is_last: bool) -> "SqlLevel":
        before = self.counted
        parents, n_branches = self.leaves[splits.node], self.selector.n_branches(splits)
        n_heirs = np.ones(before.tree.n_leaves, np.intp)
        n_heirs[parents] = n_branches
        origins = np.arange(len(n_heirs)).repeat(n_heirs)  # for each new leaf, the old one that held its rows
        children = ranges(starts_of(n_heirs)[parents], n_branches)

        (rows, weights, deviations), move = self._foresee(splits, n_branches, starts_of(n_heirs))
        expected, centres = before.totals.rows[origins], before.totals.mean[origins]
        expected[children] = rows
        if not before.schema.target.classes:
            zero = 0 if before.examples.counts_events else before.totals.centre[origins[children]]
            centres[children] = zero + deviations[:, 0] / weights[:, 0]
        is_wanted = (rows.sum(1) >= self.min_rows) & (not is_last)
        if before.schema.target.classes:
            is_wanted &= np.count_nonzero(rows, axis=1) > 1
        bounds = most_cells(before.schema.coders, rows)
        _check_size(len(origins), bounds[is_wanted].sum(), before.tree.depth + 1)

        # Plain counts subtract exactly, so a parent's largest child is what remains after its siblings.
        largest = first_best(rows.sum(1), starts_of(n_branches), n_branches, np.zeros(len(splits)))[1]
        subtracts = is_wanted[largest] & bool(before.schema.target.classes and not before.examples.weight)
        is_subtracted = subtracts.repeat(n_branches)
        is_counted = is_wanted | is_subtracted
        is_counted[largest[subtracts]] = is_subtracted[largest[subtracts]] = False

        as_queried = evolve(self.selector, codings=before.schema.codings)
        tests = tests_of(splits, as_queried, np.maximum(splits.missing, 0))
        tree = _extended(before.tree, dict(zip(parents.tolist(), tests)))
        routing = evolve(before.routing, tree=tree, moves=(*before.routing.moves, move))
        after = Counted.of(
            before.schema, before.counter, routing, centres, children[is_counted], bounds[is_counted]
        )
        if (after.totals.rows != expected).any() or not _add_up(after.totals, before.totals, origins):
            raise table_changed()
        if subtracts.any():
            heirs = children[largest]
            whole = before.cells.moved(parents[subtracts], heirs[subtracts])
            taken = after.cells.moved(children[is_subtracted], heirs.repeat(n_branches)[is_subtracted])
            keys = np.concatenate([after.cells.keys, whole[0], taken[0]])
            sums = np.hstack([after.cells.sums, whole[1], -taken[1]])
            after = evolve(after, cells=Cells.of(after.cells.shape, keys, sums))
        return evolve(self, counted=after, leaves=children)

    def _foresee(self, splits: Splits, n_branches: Array, first_heirs: Array) -> tuple[Array, Move]:
        """What the parents' cells say: the sums by children by classes, and where each code goes."""
        cells = self.counted.cells
        _, n_features, width, n_classes = cells.shape
        first_keys = (self.leaves[splits.node] * n_features + splits.feature) * width * n_classes
        tested, sizes = cells.spans(first_keys, width * n_classes)
        node, feature, code, label = np.unravel_index(tested.keys, cells.shape)
        branch = branches_of(code, sizes, splits, self.selector)
        places = (starts_of(n_branches).repeat(sizes) + branch) * n_classes + label
        sums = np.array([np.bincount(places, each, n_branches.sum() * n_classes) for each in tested.sums])

        features = np.zeros_like(first_heirs)
        heirs = first_heirs.astype(np.int16)[:, None].repeat(width, axis=1)
        features[node], heirs[node, code] = feature, first_heirs[node] + branch
        return sums.reshape(3, -1, n_classes), (features, heirs)


def _extended(tree: Tree, tests: dict[int, Test]) -> Tree:
    """With splits in place of the leaves at these positions."""
    grafts = {
        outline(tree).leaves[leaf]: Split(test, [_BLANK] * test.n_branches) for leaf, test in tests.items()
    }
    return Tree(cut_at(tree, grafts), tree.features)


def _add_up(after: Totals, before: Totals, origins: Array) -> bool:
    """Whether the new leaves' weights and targets are those of the old, but for the rounding of long sums."""
    starts = origins.searchsorted(np.arange(len(before.rows)))
    slack = TOLERANCE + before.rows.sum(1) * np.finfo(np.float64).eps
    shift = after.centre - before.centre[origins]
    first = np.add.reduceat(after.first + shift * after.weight, starts)
    second = np.add.reduceat(after.second + shift * (2 * after.first + shift * after.weight), starts)
    reach = np.add.reduceat(after.second + shift * shift * after.weight, starts) + before.second
    return bool(
        (
            np.abs(np.add.reduceat(after.weights, starts) - before.weights) <= before.weights * slack[:, None]
        ).all()
        and (np.abs(first - before.first) <= slack * np.sqrt(reach * before.weight)).all()
        and (np.abs(second - before.second) <= slack * reach).all()
    )


def _check_size(n_leaves: int, n_cells: float, depth: int) -> None:
    if n_leaves > MOST_LEAVES or n_cells > MOST_CELLS:
        raise TreeRulesError(
            f"At depth {depth} the tree has {n_leaves:,} leaves and needs up to {n_cells:,.0f} sums. The "
            f"limits in a database are {MOST_LEAVES:,} and {MOST_CELLS:,}. Set max_depth below {depth}, or "
            "set max_leaf_nodes or a lower max_bins."
        )
