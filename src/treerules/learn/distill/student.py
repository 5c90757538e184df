"""The student. A tree is grown past its size, cut back to the best subtree, refitted, and grown on again."""

import math
from collections.abc import Callable

import numpy as np
from attrs import evolve, frozen

from treerules.arrays import Array
from treerules.data.dataset import Dataset
from treerules.errors import Option, TreeRulesError, check_whole
from treerules.learn.cart import Cart
from treerules.learn.constraints import constraints_for
from treerules.learn.distill.refitting import refitted
from treerules.learn.distill.transfer import Subtrees, TransferSet
from treerules.learn.forest import agreement
from treerules.learn.growth.start import skeleton
from treerules.learn.in_memory import InMemory
from treerules.learn.pruning.isotonic import made_monotone
from treerules.learn.scorecard import Scorecard
from treerules.learn.splits.level_penalty import level_prices
from treerules.learn.synthetic import Recipes, recipes
from treerules.model.ensemble import Ensemble
from treerules.model.impurity import heaviest
from treerules.model.nodes import Leaf
from treerules.model.pooling import summed_up
from treerules.model.schema import Cutoff, Target
from treerules.model.stats import ClassStats, Stats
from treerules.model.traversal import cut_at
from treerules.model.tree import Tree, leaves, outline
from treerules.scoring.predict import predict
from treerules.scoring.router import route
from treerules.scoring.tally import ClassTally, ValueTally, tally_dataset

OVERGROWTH = 4
ROUNDS = 2
LEAST_ROWS = 15_000
"""Real and synthetic together. A larger table gets a synthetic row for each real one."""
SIZES = (2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)
_ROWS_PER_LEAF = 20
"""A size above 8 is picked only with this many real rows for each leaf, since a rule needs some support."""
_GOOD_ENOUGH = 0.02
"""Of the sizes, the smallest is picked whose loss is within this share of a single leaf's of the best."""
_NEIGHBOURHOODS = Cart(max_leaf_nodes=24, min_samples_leaf=10)


@frozen(eq=False)
class Answers:
    """What the teacher says of each row: its value, or its probability of each class.

    A teacher with a cut-off does not answer its likeliest class. Its `scores` are then 1 for the class that
    it answers, and its `probabilities` stand apart.
    """

    target: Target
    scores: Array
    probabilities: Array | None = None

    def as_probabilities(self) -> tuple[Array, float]:
        """Those of the last of two classes, and the cut-off on them that gives the teacher's answers."""
        if self.probabilities is not None:
            shares, is_last = self.probabilities[:, -1], self.scores[:, -1] == 1
            low, high = shares[~is_last].max(initial=0), shares[is_last].min(initial=1)
            if low < high:
                return shares, (low + high) / 2
        return self.scores[:, -1], 0.5


Ask = Callable[[Recipes], Answers]


def _made_rows(real: InMemory, seed: int) -> tuple[Recipes, Array]:
    """The rows to learn from, and whether each is, or is made of, a held-out fifth of the real ones."""
    check_whole("seed", seed, 0)
    dataset, random = real.dataset, np.random.default_rng([seed, 2])
    if dataset.start or dataset.target.exposure:
        raise TreeRulesError(
            "A distilled model takes no ", Option("start"), " or ", Option("exposure"), ". Use fit()."
        )
    n_rows = len(dataset.outcomes)
    neighbourhoods = route(real.grow(_NEIGHBOURHOODS.plan(real.summary)).tree, dataset.table)
    made = recipes(neighbourhoods, len(dataset.features), max(LEAST_ROWS - n_rows, n_rows), random)
    return made, (random.permutation(n_rows) % 5 == 0)[made.base]


def distilled_card(real: InMemory, ask: Ask, learner: Scorecard, seed: int, *, of_rates: bool) -> Ensemble:
    """A scorecard fitted to the teacher's scores. A first one is judged on the held-out rows."""
    made, is_held_out = _made_rows(real, seed)
    answers = ask(made)
    target, scores, (values, cutoff) = answers.target, answers.scores, answers.as_probabilities()
    real = evolve(real, dataset=evolve(real.dataset, target=target))
    dataset, agreed = real.dataset, None

    def learned(rows: Array) -> Ensemble:
        weights = None if dataset.weights is None else dataset.weights[made.base[rows]]
        card = learner.fitted_to(real, values[rows], weights, made.donors[:, rows], are_rates=of_rates)
        log_odds = math.log(cutoff / (1 - cutoff))
        return evolve(card, cutoff=Cutoff(target.classes[-1], log_odds)) if log_odds else card

    if len(dataset.outcomes) >= 5:
        rows = is_held_out[: len(dataset.outcomes)].nonzero()[0]
        first, unseen = learned(~is_held_out), dataset.take(rows)
        if target.classes:
            chosen = predict(first, unseen.table)[:, None] == np.array(target.classes, object)
            agreed = agreement(chosen, heaviest(scores[rows]), unseen.weights, True)
        else:
            agreed = agreement(predict(first, unseen.table)[:, None], scores[rows, 0], unseen.weights, False)
    return evolve(learned(np.arange(len(scores))), origin=evolve(real.summary.origin, agreement=agreed))


def distilled(real: InMemory, ask: Ask, cart: Cart, seed: int, *, measures: bool) -> Tree:
    """If it `measures`, a first student learns without a fifth of the real rows, and is judged on those."""
    dataset, n_rows = real.dataset, len(real.dataset.outcomes)
    made, is_held_out = _made_rows(real, seed)
    answers = ask(made)
    target, scores = answers.target, answers.scores
    student = Student(TransferSet.of(real, made, scores, target), cart, len(scores) / n_rows)
    sizes = [size for size in SIZES if size <= max(8, n_rows // _ROWS_PER_LEAF)]
    size, agreed = cart.max_leaf_nodes or sizes[-1], None
    if measures and n_rows >= 5:
        first = evolve(student, transfer=evolve(student.transfer, used=(~is_held_out).nonzero()[0]))
        size = cart.max_leaf_nodes or first.good_size(sizes, is_held_out.nonzero()[0])
        agreed = first.transfer.agreement(first.learned(size), is_held_out[:n_rows].nonzero()[0])
    tree = _recounted(student.learned(size), evolve(dataset, target=target))
    return evolve(tree, origin=evolve(real.summary.origin, agreement=agreed))


def _recounted(tree: Tree, dataset: Dataset) -> Tree:
    """With the statistics of the real rows."""
    found = tally_dataset(tree, dataset)
    if isinstance(found, ClassTally):
        stats: list[Stats] = list(map(ClassStats, found.weights.tolist()))
    else:
        assert isinstance(found, ValueTally)
        stats = found.stats(tree)
    fresh = {at: evolve(leaf, stats=own) for at, leaf, own in zip(outline(tree).leaves, leaves(tree), stats)}
    return evolve(tree, root=summed_up(cut_at(tree, fresh)))


@frozen(eq=False)
class Student:
    transfer: TransferSet
    cart: Cart  # whose constraints hold
    copies: float  # how many rows stand for each real one, and so widen what levels can gain by chance

    def overgrown(self, size: int, start: Tree | None = None) -> Subtrees:
        training = self.transfer.training
        training = evolve(training, given=start and skeleton(start, training.dataset.features))
        cart = evolve(self.cart, max_leaf_nodes=OVERGROWTH * size, level_penalty=self.copies)
        [tree] = training.trees(cart.plan(training.summary), iter([self.transfer.sample]), 1)
        return Subtrees.of(tree, self.transfer.losses_as_leaves(tree), size)

    def learned(self, size: int) -> Tree:
        tree = None
        table = self.transfer.training.summary
        prices = level_prices(table.codings, table.n_rows, self.copies)
        # A refitted test does not know the directions, so could go against them.
        for _ in range(0 if self.cart.monotone else ROUNDS):
            tree = refitted(self.cut_back(self.overgrown(size, tree), size), self.transfer, prices)
        tree = self.cut_back(self.overgrown(size, tree), size)
        constraints = constraints_for(self.cart.monotone, self.cart.label, self.transfer.training.summary)
        return made_monotone(evolve(tree, constraints=constraints))

    def good_size(self, sizes: list[int], held_out: Array) -> int:
        subtrees = self.overgrown(sizes[-1])
        losses = np.array(
            [self.transfer.loss(self.cut_back(subtrees, size), held_out) for size in (1, *sizes)]
        )
        return sizes[int((losses[1:] <= losses[1:].min() + _GOOD_ENOUGH * losses[0]).argmax())]

    def cut_back(self, subtrees: Subtrees, size: int) -> Tree:
        """The best subtree, whose leaves answer with the teacher's mean."""
        tree, means = subtrees.tree, self.transfer.means(subtrees.tree)[1]
        nodes = outline(tree).nodes
        ends = {
            at: Leaf(
                tree.classes[int(heaviest(means[at]))],
                nodes[at].stats,
                (means[at] / means[at].sum()).tolist(),
            )
            if tree.classes
            else Leaf(float(means[at, 0]), nodes[at].stats)
            for at in subtrees.ends(size)
        }
        return evolve(tree, root=cut_at(tree, ends))
