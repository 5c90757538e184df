"""Random forests (Breiman, "Random forests", 2001).

Each tree is an unpruned CART on a bootstrap sample of the rows, and each of its nodes may test only a few
features, drawn at random. The forest answers with the mean of the trees' values or probabilities.
"""

import math
import numbers
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Literal

import attrs
import numpy as np
from attrs import evolve, field, frozen

from treerules.arrays import Array
from treerules.data.dataset import Dataset
from treerules.errors import Option, TreeRulesError, check_whole
from treerules.learn.cart import Cart
from treerules.learn.in_memory import InMemory, Sample
from treerules.learn.options import ClassWeight, as_class_weight, refusal
from treerules.learn.plan import Learned, Learner, Needs, Plan, Summary, Training
from treerules.model.ensemble import Ensemble
from treerules.model.impurity import heaviest, leaf_probabilities, leaf_values
from treerules.model.origin import UNKNOWN
from treerules.model.tree import Tree
from treerules.scoring.router import descend, prepare

MOST_LEAVES = 30_000
"""In all the trees of a default forest, so that its exports still run everywhere."""
_BOOTSTRAP_EFFECT = 2 * (1 - 1 / math.e)  # n sum(w^2) / sum(w)^2 over the rows that are drawn

MaxFeatures = int | float | Literal["auto", "sqrt", "log2"] | None


@frozen(kw_only=True)
class Forest(Learner):
    """A random forest, for which `fit` returns an `Ensemble`. The options that `Cart` has hold for each tree.

    A node may test `max_features` features: a number, a share, "sqrt", "log2" or None for all. "auto" is
    "sqrt" for classes and a third in regression. `max_leaf_nodes="auto"` shares out 30,000 leaves.
    """

    n_trees: int = 100
    max_features: MaxFeatures = "auto"
    seed: int = 0
    criterion: str | None = None
    max_depth: int | None = None
    min_samples_split: int | float = 2
    min_samples_leaf: int | float = 1
    min_weight_fraction_leaf: float = 0.0
    max_leaf_nodes: int | Literal["auto"] | None = "auto"
    min_impurity_decrease: float = 0.0
    class_weight: ClassWeight = field(default=None, converter=as_class_weight)
    max_bins: int | Literal["auto"] | None = "auto"
    level_penalty: float = 1.0

    def __attrs_post_init__(self) -> None:
        check_whole("n_trees", self.n_trees, 1)
        check_whole("seed", self.seed, 0)
        features_per_node(self.max_features, 1, is_regression=False)
        self._member()

    def _member(self) -> Cart:
        shared = {name: getattr(self, name) for name in attrs.fields_dict(Cart) if hasattr(self, name)}
        if self.max_leaf_nodes == "auto":
            shared["max_leaf_nodes"] = max(2, MOST_LEAVES // self.n_trees)
        return Cart(**shared)

    @property
    def needs(self) -> Needs:
        return evolve(self._member().needs, n_levels=None, memory_because="each tree draws rows of its own")

    def plan(self, table: Summary) -> Plan:
        if table.start:
            raise TreeRulesError(
                Option("start", bare=True), " is for a single tree. Use Cart, or leave it out."
            )
        plan = self._member().plan(evolve(table, design_effect=table.design_effect * _BOOTSTRAP_EFFECT))
        return evolve(plan, origin=self.origin(table))

    def learn(self, training: Training) -> Learned:
        assert isinstance(training, InMemory)
        forest, dataset = self._grown(training), training.dataset
        score = out_of_bag_score(forest.trees, self._draws(len(dataset.outcomes)), dataset)
        return evolve(forest, origin=evolve(forest.origin, out_of_bag_score=score)), ()

    def _grown(self, training: InMemory) -> Ensemble:
        dataset, plan, n_features = (
            training.dataset,
            self.plan(training.summary),
            len(training.dataset.features),
        )
        count = features_per_node(self.max_features, n_features, is_regression=not dataset.target.classes)
        if count < n_features:
            draw = partial(drawn_features, np.random.default_rng([self.seed, 1]), n_features, count)
            plan = evolve(plan, limits=evolve(plan.limits, draw_features=draw))
        samples = (
            Sample(
                rows,
                counts[rows].astype(np.int32) * (1 if dataset.weights is None else dataset.weights[rows]),
            )
            for counts in self._draws(len(dataset.outcomes))
            for rows in counts.nonzero()
        )
        trees = list(training.trees(evolve(plan, origin=UNKNOWN), samples, self.n_trees))
        return Ensemble(trees, trees[0].features, dataset.target, divisor=len(trees), origin=plan.origin)

    def _draws(self, n_rows: int) -> Iterator[Array]:
        """For each tree, how often each row is drawn."""
        random = np.random.default_rng([self.seed, 0])
        return (
            np.bincount(random.integers(n_rows, size=n_rows), minlength=n_rows) for _ in range(self.n_trees)
        )


def features_per_node(max_features: MaxFeatures, n_features: int, *, is_regression: bool) -> int:
    named = {None: n_features, "sqrt": math.sqrt(n_features), "log2": math.log2(n_features)}
    named["auto"] = math.ceil(n_features / 3) if is_regression else named["sqrt"]
    if max_features is None or isinstance(max_features, str):
        count = named.get(max_features)
    elif isinstance(max_features, numbers.Integral):
        count = int(max_features) if max_features >= 1 and not isinstance(max_features, bool) else None
    else:
        count = (
            max_features * n_features if isinstance(max_features, float) and 0 < max_features <= 1 else None
        )
    if count is None:
        raise refusal("max_features", "a whole number, a share, 'sqrt', 'log2', 'auto' or None", max_features)
    return min(max(1, int(count)), n_features)


def drawn_features(random: np.random.Generator, n_features: int, count: int, n_nodes: int) -> Array:
    """`count` different features for each node, ascending, by Floyd's algorithm."""
    drawn = np.empty((count, n_nodes), np.intp)
    for step, top in enumerate(range(n_features - count, n_features)):
        picks = random.integers(top + 1, size=n_nodes)
        drawn[step] = np.where((drawn[:step] == picks).any(0), top, picks)
    return np.sort(drawn.T)


def out_of_bag_score(trees: Sequence[Tree], draws: Iterator[Array], dataset: Dataset) -> float | None:
    """The accuracy or R² if each row is answered by the trees that did not draw it; None if all did."""
    rows, classes = prepare(dataset.features, dataset.table), dataset.target.classes
    sums, votes = np.zeros((rows.count, len(classes) or 1)), np.zeros(rows.count)
    for tree, counts in zip(trees, draws):
        out = (counts == 0).nonzero()[0]
        answers = leaf_probabilities(tree) if classes else leaf_values(tree)[:, None]
        sums[out] += answers[descend(tree, rows.take(out))]
        votes[out] += 1
    judged = dataset.take(votes.nonzero()[0])
    if not len(judged.outcomes):
        return None
    return agreement(sums[votes > 0] / votes[votes > 0, None], judged.outcomes, judged.weights, bool(classes))


def agreement(scores: Array, answers: Array, weights: Array | None, has_classes: bool) -> float:
    """How often the highest score is that of the answer; or in regression, R²."""
    if has_classes:
        return float(np.average(heaviest(scores) == answers, weights=weights))
    residual, spread = (
        float(np.average((answers - guess) ** 2, weights=weights))
        for guess in (scores[:, 0], np.average(answers, weights=weights))
    )
    return 1 - residual / spread if spread else float(residual == 0)
