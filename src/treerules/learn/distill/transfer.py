"""The transfer set: real and synthetic rows with a teacher's answers, and what any tree loses on them."""

import functools

import numpy as np
from attrs import evolve, frozen

from treerules.arrays import Array
from treerules.learn.forest import agreement
from treerules.learn.in_memory import InMemory, Sample
from treerules.learn.synthetic import Recipes
from treerules.model.impurity import TOLERANCE, heaviest, leaf_probabilities, leaf_values
from treerules.model.schema import Target
from treerules.model.traversal import fold_up
from treerules.model.tree import Tree, outline
from treerules.scoring.router import Rows, descend, prepare

_LEAST_LEAD = 1e-6  # a row on which the teacher is undecided still needs a weight


@frozen(eq=False)
class TransferSet:
    """In `training`, a row has the teacher's value; or its class, weighted by its lead over the second."""

    training: InMemory
    scores: Array  # the teacher's probabilities, or its value in one column
    weights: Array
    used: Array  # the rows that count

    @classmethod
    def of(cls, real: InMemory, made: Recipes, scores: Array, target: Target) -> "TransferSet":
        dataset, table = real.dataset, real.table
        weights = np.ones(len(made.base)) if dataset.weights is None else dataset.weights[made.base]
        if target.classes:
            ranked = np.sort(np.pad(scores, ((0, 0), (1, 0))))
            outcomes, leads = heaviest(scores).astype(np.uint8), ranked[:, -1] - ranked[:, -2] + _LEAST_LEAD
            taught = evolve(dataset, target=target, outcomes=outcomes, weights=weights * leads)
        else:
            taught = evolve(
                dataset,
                target=target,
                outcomes=scores[:, 0],
                weights=None if dataset.weights is None else weights,
            )
        taught = evolve(
            taught, columns=tuple(column.take(rows) for column, rows in zip(dataset.columns, made.donors))
        )
        codes, bins = (np.take_along_axis(each, made.donors, 1) for each in (table.codes, table.bins))
        training = evolve(real, dataset=taught, table=evolve(table, codes=codes, bins=bins))
        return cls(training, scores, weights, np.arange(len(weights)))

    @property
    def has_classes(self) -> bool:
        return bool(self.training.dataset.target.classes)

    @property
    def sample(self) -> Sample:
        return self.training.sample(self.used)

    @functools.cached_property
    def rows(self) -> Rows:
        dataset = self.training.dataset
        return prepare(dataset.features, dataset.table)

    def leaves(self, tree: Tree, rows: Array) -> Array:
        return descend(tree, self.rows.take(rows))

    def means(self, tree: Tree) -> tuple[Array, Array]:
        """Each node's weight, and its mean scores: those of the root if it has no rows."""
        leaves, weights = self.leaves(tree, self.used), self.weights[self.used]
        sums = [np.bincount(leaves, weights * each, tree.n_leaves) for each in (1, *self.scores[self.used].T)]
        own = dict(zip(outline(tree).leaves, np.transpose(sums)))
        totals = np.array(fold_up(tree, lambda node, below: sum(below) if below else own[node]))
        filled = np.where(totals[:, :1] > 0, totals, totals[0])
        return totals[:, 0], filled[:, 1:] / filled[:, :1]

    def losses(self, rows: Array, answers: Array) -> Array:
        """Of answering the rows with these mean scores: the probability forgone, or the squared error."""
        scores = self.scores[rows]
        if self.has_classes:
            return np.asarray(
                self.weights[rows] * (scores.max(1) - scores[np.arange(len(rows)), answers.argmax(1)])
            )
        return np.asarray(self.weights[rows] * (scores - answers)[:, 0] ** 2)

    def loss(self, tree: Tree, rows: Array) -> float:
        return float(self.losses(rows, self._answers(tree, rows)).sum())

    def agreement(self, tree: Tree, rows: Array) -> float:
        taught = self.training.dataset.outcomes[rows]
        return agreement(self._answers(tree, rows), taught, self.weights[rows], self.has_classes)

    def _answers(self, tree: Tree, rows: Array) -> Array:
        answers = leaf_probabilities(tree) if tree.classes else leaf_values(tree)[:, None]
        return np.asarray(answers[self.leaves(tree, rows)])

    def losses_as_leaves(self, tree: Tree) -> Array:
        """Each node's loss if it were a leaf, less a constant for each row."""
        weights, means = self.means(tree)
        if self.has_classes:
            return np.asarray(weights * (1 - means.max(1)))
        return np.asarray(-weights * (means - means[0])[:, 0] ** 2)


@frozen(eq=False)
class Subtrees:
    """For each node of a two-way tree, `losses[k - 1]` is its least loss with at most k leaves."""

    tree: Tree
    losses: list[Array]

    @classmethod
    def of(cls, tree: Tree, as_leaf: Array, most: int) -> "Subtrees":
        """By loss(t, k) = min(loss as a leaf, min_j loss(left, j) + loss(right, k - j))."""

        def least(node: int, below: list[Array]) -> Array:
            losses = np.full(min(most, sum(map(len, below)) or 1), as_leaf[node])
            for n_left, loss in enumerate(below[0][: len(losses) - 1] if below else (), 1):
                span = losses[n_left : n_left + len(below[1])]
                np.minimum(span, loss + below[1][: len(span)], out=span)
            return np.minimum.accumulate(losses)

        return cls(tree, fold_up(tree, least))

    def ends(self, size: int) -> list[int]:
        """The nodes that are the leaves of the best subtree of at most `size`. It has no useless test."""
        children, slack = outline(self.tree).children, TOLERANCE * np.ptp(self.losses[0])
        found, stack = [], [(0, size)]
        while stack:
            node, size = stack.pop()
            losses = self.losses[node][:size]
            size = 1 + int((losses <= losses[-1] + slack).argmax())
            if size == 1:
                found.append(node)
                continue
            left, right = (self.losses[child] for child in children[node])
            choices = range(max(1, size - len(right)), min(len(left), size - 1) + 1)
            n_left = min(choices, key=lambda n_left: left[n_left - 1] + right[size - n_left - 1])
            stack += zip(children[node], (n_left, size - n_left))
        return found
