"""The learner that `fit` uses if it is given none: a small CART whose limits follow the table's size."""

from collections.abc import Iterator
from functools import partial

from attrs import evolve, frozen

from treerules.errors import Option, Part
from treerules.learn.cart import Cart, finish
from treerules.learn.plan import Grown, Learner, Needs, Plan, Summary
from treerules.learn.pruning.tuning import Tuning
from treerules.model.criteria import CRITERIA
from treerules.model.impurity import impurities
from treerules.model.tree import Tree

FEWEST_TO_PRUNE = 20
"""With fewer rows, cross-validation cannot tell a real split from chance, and would prune them all."""
RARE = 0.08
"""If all classes but one have less than this share, a tree is wanted for ranking rows, not for its labels."""


def recipe(table: Summary) -> tuple[Cart, Tuning]:
    """How to grow the tree, and how to choose its size."""
    base = Cart()
    if table.n_rows < FEWEST_TO_PRUNE:
        return base, Tuning()
    base = evolve(base, ccp_alpha="cv", max_leaf_nodes=64)
    if not table.target.classes:
        least = min(max(4, table.n_rows // 8), 30)
        return evolve(base, min_samples_split=least, min_samples_leaf=least // 4, max_leaf_nodes=90), Tuning()
    if table.totals.max() > (1 - RARE) * table.totals.sum():
        least = min(max(1, table.n_rows // 100), 20)
        return evolve(base, criterion="entropy", min_samples_leaf=least), Tuning(standard_errors=0)
    return evolve(base, min_samples_split=6, min_samples_leaf=2), Tuning(mistakes=1)


@frozen
class Default(Learner):
    @property
    def needs(self) -> Needs:
        return Needs(leaves_out_ids=True)

    def plan(self, table: Summary) -> Plan:
        cart, tuning = recipe(table)
        finishing = partial(finish, alpha=tuning, constraints=None)
        origin = evolve(table.origin, learner="the default tree")
        return evolve(cart.plan(table), origin=origin, finish=finishing, warnings=_why_one_leaf)


def _why_one_leaf(tree: Tree, grown: Grown) -> Iterator[list[Part]]:
    if tree.n_leaves > 1:
        return
    origin = tree.origin
    if not impurities(tree)[1][0]:
        why: list[Part] = [f"every row has the same {tree.target.name!r}. Check the target."]
    elif grown.tree.n_leaves == 1:
        events = " that both have events" * CRITERIA[tree.criterion].counts_events
        why = [f"no column parts the rows into large enough groups{events}, or better than chance would."]
    else:
        why = ["no split did better than none on held-out rows."]
    if impurities(tree)[1][0]:
        weighted = f" It counts the {origin.rows:,} rows, whatever their weights." * bool(origin.weights)
        why += [f"{weighted} To see the best splits anyway, use Cart with ", Option("max_depth", 3), "."]
    yield ["The default tree is one leaf, because ", *why]
