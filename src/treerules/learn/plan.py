"""What a learner asks of a source of rows, and what it gets back. Memory and databases run the same plan."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal, Protocol

import numpy as np
from attrs import evolve, field, fields, frozen

from treerules.arrays import Array
from treerules.data.dataset import Dataset
from treerules.data.tables import Columns
from treerules.errors import Part
from treerules.learn.growth.grow import Limits
from treerules.learn.splits.allowed import Thresholds
from treerules.learn.splits.coding import Coding
from treerules.learn.splits.proposals import Splits
from treerules.learn.splits.selector import Selector
from treerules.model.constraints import Direction
from treerules.model.criteria import Criterion
from treerules.model.ensemble import Model
from treerules.model.origin import Origin
from treerules.model.schema import Target
from treerules.model.tree import Tree
from treerules.scoring.tally import Tally


@frozen(kw_only=True)
class Needs:
    """What a learner says before the table is read."""

    criterion: Criterion | None = None  # which settles the task
    max_bins: int | Literal["auto"] | None = "auto"
    thresholds: Mapping[str, Thresholds] = field(factory=dict)
    monotone: Mapping[str, Direction] = field(factory=dict)
    few_whole_numbers_are_categories: bool = False
    leaves_out_ids: bool = False
    memory_because: str | None = None  # why it cannot learn in a database
    n_levels: int | None = None  # to grow in all, if that is known
    may_want_trials: bool = True  # as its plan will say


@frozen(eq=False)
class Summary:
    """What a learner knows of the whole table."""

    target: Target
    codings: tuple[Coding, ...]
    totals: Array  # the weight of each class or, in regression, one number for all rows
    origin: Origin
    design_effect: float = 1.0  # n sum(w^2) / sum(w)^2: how much unequal weights widen chance (Kish 1965)
    start: Tree | None = None  # to grow on from

    @property
    def n_rows(self) -> int:
        return self.origin.rows or 0


@frozen(eq=False)
class Grown:
    tree: Tree
    trials: Sequence[tuple[Tree, Tally]] = ()  # trees grown without some rows, each with their tally
    dataset: Dataset | None = None  # the rows, if they are in memory
    given: Tree | None = None  # the tests at the top of every tree, if growth had a start


@frozen(eq=False)
class GainGuard:
    """For `split_table`, of a learner that sets some features aside before it chooses by gain ratio."""

    review: Callable[[Splits], Columns]  # from one node's proposals to columns with a row for each feature
    lenient: Selector  # which proposes splits whose branches are too small


@frozen(eq=False)
class Plan:
    origin: Origin
    selector: Selector
    limits: Limits
    finish: Callable[[Grown], Tree] = lambda grown: grown.tree
    wants_trials: bool = False
    shares_missing: bool = False  # whether a row without a value goes down every branch
    guard: GainGuard | None = None
    warnings: Callable[[Tree, Grown], Iterable[list[Part]]] = lambda tree, grown: ()  # for `fit` to warn of


class Training(Protocol):
    """A table that is ready to grow trees."""

    @property
    def summary(self) -> Summary: ...

    def grow(self, plan: Plan) -> Grown: ...


Learned = tuple[Model, Iterable[list[Part]]]
"""A model, and what `fit` should warn of."""


# A learner is a frozen set of options. `fit` talks to it in three steps:
#
#   needs    Before the table is read: how to read it, and whether it can stay in a database.
#   plan     Given a summary of the table: how to choose splits, when to stop, and how to finish the tree.
#   learn    Given the table, ready to grow trees: the model, and what to warn of.
#
# A learner of one tree gives `needs` and `plan`. One that grows many trees, such as Forest, has its own
# `learn`.


@frozen
class Learner:
    @property
    def needs(self) -> Needs:
        raise NotImplementedError

    def plan(self, table: Summary) -> Plan:
        raise NotImplementedError

    def learn(self, training: Training) -> Learned:
        plan = self.plan(training.summary)
        grown = training.grow(plan)
        tree = plan.finish(grown)
        return tree, plan.warnings(tree, grown)

    def origin(self, table: Summary) -> Origin:
        """With the options that differ from their defaults."""
        options = ((each.name, getattr(self, each.name), each.default) for each in fields(type(self)))
        given = ", ".join(
            f"{name}={_as_typed(value)!r}" for name, value, default in options if value != default
        )
        return evolve(table.origin, learner=f"{type(self).__name__}({given})")


def _as_typed(value: object) -> object:
    """Options hold a dict as pairs."""
    if isinstance(value, tuple):
        return {key: list(each) if isinstance(each, tuple) else each for key, each in value}
    return value.item() if isinstance(value, np.generic) else value
