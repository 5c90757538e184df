"""The learner that `fit` uses if it is given none: a small CART whose limits follow the table's size."""

from collections.abc import Iterator

from attrs import evolve, frozen

from treerules.errors import Option, Part
from treerules.learn.cart import Cart
from treerules.learn.plan import Grown, Learner, Needs, Plan, Summary
from treerules.model.impurity import impurities
from treerules.model.tree import Tree

FEWEST_TO_PRUNE = 20
"""With fewer rows, cross-validation cannot tell a real split from chance, and would prune them all."""


def recipe(n_rows: int) -> Cart:
    if n_rows < FEWEST_TO_PRUNE:
        return Cart(level_penalty=True)
    return Cart(
        ccp_alpha="cv", min_samples_split=20, min_samples_leaf=3, max_leaf_nodes=64, level_penalty=True
    )


@frozen
class Default(Learner):
    @property
    def _needs(self) -> Needs:
        return Needs()

    def _plan(self, table: Summary) -> Plan:
        return evolve(recipe(table.n_rows)._plan(table), doubts=_why_one_leaf)


def _why_one_leaf(tree: Tree, grown: Grown) -> Iterator[list[Part]]:
    if tree.n_leaves > 1:
        return
    origin = tree.origin
    if not impurities(tree)[1][0]:
        why: list[Part] = [f"every row has the same {tree.target.name!r}. Check the target."]
    elif grown.tree.n_leaves == 1:
        why = ["no column parts the rows into large enough groups, or better than chance would."]
    else:
        why = ["no split did better than none on held-out rows."]
    if impurities(tree)[1][0]:
        weighted = f" It counts the {origin.rows:,} rows, whatever their weights." * bool(origin.weights)
        why += [f"{weighted} To see the best splits anyway, use Cart with ", Option("max_depth", 3), "."]
    yield ["The default tree is one leaf, because ", *why]
