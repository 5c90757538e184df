"""A table in memory, coded once for any number of trees."""

import contextlib
import zlib
from collections.abc import Iterator, Sequence

import numpy as np
from attrs import evolve, frozen

from treerules.arrays import Array, batches
from treerules.data.dataset import Dataset
from treerules.learn.fast.frontier import Frontier
from treerules.learn.growth.assembly import trees_of
from treerules.learn.growth.grow import Roots, grow
from treerules.learn.growth.start import grafted, roots_at, skeleton
from treerules.learn.plan import Grown, Learner, Needs, Plan, Summary
from treerules.learn.splits.coding import CodedTable, encode
from treerules.learn.splits.selector import Selector
from treerules.model.tree import Tree
from treerules.progress import Advance
from treerules.scoring.router import route
from treerules.scoring.tally import tally_dataset
from treerules.scoring.workers import Map, workers

FOLDS = 10
_ROWS_TOGETHER = 200_000
"""Trees are grown together, to share the fixed cost of each level, while they have about this many rows."""


@frozen(eq=False)
class Sample:
    """The rows of one root, and their weights."""

    rows: Array
    weights: Array | None

    def take(self, positions: Array) -> "Sample":
        return Sample(self.rows[positions], None if self.weights is None else self.weights[positions])


@frozen(eq=False)
class InMemory:
    dataset: Dataset
    table: CodedTable
    run: Map
    advance: Advance
    given: Tree | None

    @classmethod
    def of(cls, dataset: Dataset, needs: Needs, run: Map, advance: Advance) -> "InMemory":
        max_bins = None if needs.max_bins == "auto" else needs.max_bins
        table = encode(dataset.features, dataset.columns, max_bins, needs.thresholds, run)
        given = dataset.start and skeleton(dataset.start, dataset.features)
        return cls(dataset, table, run, advance, given)

    @property
    def summary(self) -> Summary:
        outcomes, target = self.dataset.outcomes, self.dataset.target
        classes = outcomes if target.classes else np.zeros(len(outcomes), np.intp)
        totals = np.bincount(classes, self.dataset.weights, len(target.classes))
        shares = None if self.dataset.weights is None else self.dataset.weights / totals.sum()
        effect = 1.0 if shares is None else len(shares) * float(np.square(shares).sum())
        return Summary(
            target,
            self.table.codings,
            totals,
            evolve(self.dataset.origin, rows=len(outcomes)),
            effect,
            self.given,
        )

    def sample(self, rows: Array | None = None) -> Sample:
        """Some or all of the rows, at their own weights."""
        weights = self.dataset.weights
        if rows is None:
            return Sample(np.arange(len(self.dataset.outcomes)), weights)
        return Sample(rows, None if weights is None else weights[rows])

    def roots(self, selector: Selector, samples: Sequence[Sample]) -> Frontier:
        rows, sizes = np.concatenate([each.rows for each in samples]), [len(each.rows) for each in samples]
        given = [each.weights for each in samples if each.weights is not None]
        weights = np.concatenate(given) if given else None
        outcomes = self.dataset.outcomes[rows]
        return Frontier.roots(self.table, selector, self.run, rows, outcomes, weights, np.array(sizes))

    def trees(self, plan: Plan, samples: Iterator[Sample], count: int) -> Iterator[Tree]:
        """A tree for each of `count` samples, which are drawn only as they are needed."""
        for batch in batches(np.full(count, len(self.dataset.outcomes)), _ROWS_TOGETHER):
            some = [next(samples) for _ in range(count)[batch]]
            yield from self._grown_on(self.given, plan, some) if self.given else self._grown(plan, some)

    def _grown(self, plan: Plan, samples: Sequence[Sample], roots: Roots | None = None) -> Sequence[Tree]:
        draft = grow(self.roots(plan.selector, samples), plan.limits, self.advance, roots)
        return trees_of(draft, plan.selector, self.dataset.target, plan.origin)

    def _grown_on(self, given: Tree, plan: Plan, samples: Sequence[Sample]) -> list[Tree]:
        leaf_of_row = route(given, self.dataset.table)
        parts: dict[tuple[int, int], Sample] = {}
        for number, sample in enumerate(samples):
            leaves = leaf_of_row[sample.rows]
            by_leaf = np.split(leaves.argsort(kind="stable"), np.bincount(leaves).cumsum()[:-1])
            parts |= {(number, leaf): sample.take(own) for leaf, own in enumerate(by_leaf) if len(own)}
        grown = dict(
            zip(parts, self._grown(plan, list(parts.values()), roots_at(given, *np.array([*parts]).T)))
        )
        return [
            grafted(given, {leaf: tree for (owner, leaf), tree in grown.items() if owner == number})
            for number in range(len(samples))
        ]

    def grow(self, plan: Plan) -> Grown:
        n_rows = len(self.dataset.outcomes)
        n_folds = min(FOLDS, n_rows) if plan.wants_trials and n_rows > 1 else 0
        folds = self._hashed_folds() if n_folds else np.zeros(0)
        samples = (
            self.sample(None if fold < 0 else (folds != fold).nonzero()[0]) for fold in range(-1, n_folds)
        )
        tree, *others = self.trees(plan, samples, 1 + n_folds)
        held_out = (self.dataset.take((folds == fold).nonzero()[0]) for fold in range(n_folds))
        trials = [(other, tally_dataset(other, rows)) for other, rows in zip(others, held_out)]
        return Grown(tree, trials, self.dataset, self.given)

    def _hashed_folds(self) -> Array:
        """Each row's fold, whatever the order of rows and columns.

        Rows are sorted by class and by a hash of their values, and then dealt out in turn. So folds are even,
        and equal rows spread over all of them.
        """
        dataset = self.dataset
        hashes = _mix((dataset.outcomes + 0.0).astype(np.float64).view(np.uint64))
        if dataset.weights is not None:
            hashes = _mix(hashes + dataset.weights.view(np.uint64))
        for coding, codes in zip(self.table.codings, self.table.codes):
            hashes += _mix(codes + np.uint64(zlib.crc32(coding.feature.name.encode()) << 32))
        order = hashes.argsort()
        if dataset.target.classes:
            order = order[dataset.outcomes[order].argsort(kind="stable")]
        folds = np.empty(len(order), np.intp)
        folds[order] = np.arange(len(order)) % FOLDS
        return folds


def _mix(bits: Array) -> Array:
    """The finaliser of SplitMix64."""
    bits = (bits ^ (bits >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> 27)) * np.uint64(0x94D049BB133111EB)
    return np.asarray(bits ^ (bits >> 31))


@contextlib.contextmanager
def in_memory(
    dataset: Dataset, learner: Learner, threads: int | None, advance: Advance
) -> Iterator[InMemory]:
    with workers(threads, len(dataset.outcomes) * len(dataset.columns)) as run:
        yield InMemory.of(dataset, learner.needs, run, advance)
