"""`Distilled`: a learner that grows a forest, and distils it."""

from attrs import evolve, field, frozen
from attrs.converters import optional

from treerules.errors import check_whole
from treerules.learn.cart import Cart
from treerules.learn.constraints import Monotone, ThresholdsByFeature, as_monotone, as_thresholds
from treerules.learn.distill.student import Answers, distilled
from treerules.learn.forest import Forest
from treerules.learn.in_memory import InMemory
from treerules.learn.plan import Learned, Learner, Needs, Plan, Summary, Training
from treerules.learn.synthetic import Recipes
from treerules.model.scalars import Label, as_label
from treerules.scoring.router import Rows, prepare
from treerules.scoring.sums import raw_scores

_TEACHERS_ROWS = 200_000
"""The teacher has from 50 to 120 trees: as many as hold this many rows in all, so a small table gets more."""


@frozen(kw_only=True)
class Distilled(Learner):
    """A small tree that imitates a random forest. With no `max_leaf_nodes` it picks a size.

    `monotone`, `label` and `thresholds` are those of `Cart`.
    """

    max_leaf_nodes: int | None = None
    seed: int = 0
    monotone: Monotone = field(default=None, converter=as_monotone)
    label: Label | None = field(default=None, converter=optional(as_label))
    thresholds: ThresholdsByFeature = field(default=None, converter=as_thresholds)

    def __attrs_post_init__(self) -> None:
        check_whole("seed", self.seed, 0)
        self._student()

    def _student(self) -> Cart:
        return Cart(
            max_leaf_nodes=self.max_leaf_nodes,
            monotone=self.monotone,
            label=self.label,
            thresholds=self.thresholds,
        )

    @property
    def needs(self) -> Needs:
        return evolve(self._student().needs, memory_because="it makes rows of its own")

    def plan(self, table: Summary) -> Plan:
        return self._student().plan(table)

    def learn(self, training: Training) -> Learned:
        assert isinstance(training, InMemory)
        dataset = training.dataset
        self.plan(training.summary)  # checks the constraints before the long work
        n_trees = min(max(50, _TEACHERS_ROWS // len(dataset.outcomes)), 120)
        forest = Forest(n_trees=n_trees, max_leaf_nodes=250, seed=self.seed)._grown(training)
        real = prepare(dataset.features, dataset.table).columns

        def ask(made: Recipes) -> Answers:
            rows = Rows(len(made.base), {name: real[name][own] for name, own in zip(real, made.donors)})
            return Answers(dataset.target, raw_scores(forest, rows).reshape(rows.count, -1))

        tree = distilled(training, ask, self._student(), self.seed, measures=self.max_leaf_nodes is None)
        return evolve(tree, origin=evolve(self.origin(training.summary), agreement=tree.origin.agreement)), ()
