"""The learner that `fit` uses if it is given none: a small CART whose limits follow the table's size."""

import math
from collections.abc import Iterator
from functools import partial

from attrs import evolve, frozen

from treerules.errors import Option, Part
from treerules.learn.cart import Cart, finish, selector
from treerules.learn.plan import Grown, Learner, Needs, Plan, Summary
from treerules.learn.pruning.tuning import Tuning, positive_rates
from treerules.model.criteria import CRITERIA
from treerules.model.impurity import impurities
from treerules.model.nodes import Leaf
from treerules.model.traversal import cut_at
from treerules.model.tree import Tree, outline

FEWEST_TO_PRUNE = 20
"""With fewer rows, cross-validation cannot tell a real split from chance, and would prune them all."""
RARE = 0.08
"""If all classes but one have less than this share, a tree is wanted for ranking rows, not for its labels."""
CREDIBLE_CASES = 20
"""In pruning such a tree, a node's own share counts for half once chance would give it so many rare rows."""
CREDIBLE_ROWS = 700
"""Or once it has so many rows. Otherwise small leaves of a very rare class would cost nothing, and stay."""


def recipe(table: Summary) -> tuple[Cart, Tuning]:
    """How to grow the tree, and how to choose its size."""
    base = Cart()
    if table.n_rows < FEWEST_TO_PRUNE:
        return base, Tuning()
    base = evolve(base, ccp_alpha="cv", max_leaf_nodes=64)
    if not table.target.classes:
        least = min(max(4, table.n_rows // 8), 30)
        cart = evolve(base, min_samples_split=least, min_samples_leaf=least // 4, max_leaf_nodes=90)
        # A few dozen events make even a real difference in rates only two standard errors wide.
        return cart, Tuning(paired_errors=0.5) if table.target.exposure else Tuning()
    weight = float(table.totals.sum())
    if 0 < (rare_share := 1 - float(table.totals.max()) / weight) < RARE:
        least = min(max(1, table.n_rows // 100), 5)
        # Cross-validation on few rare rows is too noisy to undo all the splits that a large tree makes by
        # chance.
        most = min(max(8, round(1.5 * math.sqrt(rare_share * table.n_rows))), 64)
        prior_rows = min(CREDIBLE_CASES / rare_share, CREDIBLE_ROWS)
        tuning = Tuning(paired_errors=0.5, prior_weight=prior_rows * weight / table.n_rows)
        return evolve(base, criterion="entropy", min_samples_leaf=least, max_leaf_nodes=most), tuning
    return evolve(base, min_samples_split=6, min_samples_leaf=2), Tuning(mistakes=1)


@frozen
class Default(Learner):
    @property
    def needs(self) -> Needs:
        return Needs(leaves_out_ids=True)

    def plan(self, table: Summary) -> Plan:
        cart, tuning = recipe(table)
        plan = cart.plan(table)
        search = plan.selector.search
        assert search is not None
        # Rows with no events at all can be the plainest finding, so they may have a leaf of their own.
        search = evolve(search, min_leaf=evolve(search.min_leaf, needs_events=False))
        return evolve(
            plan,
            origin=evolve(table.origin, learner="the default tree"),
            selector=selector(table.codings, search),
            finish=partial(_finish, tuning=tuning),
            warnings=_why_one_leaf,
        )


def _finish(grown: Grown, tuning: Tuning) -> Tree:
    tree = finish(grown, tuning, constraints=None)
    if not CRITERIA[tree.criterion].counts_events:
        return tree
    rates, shape = positive_rates(tree).tolist(), outline(tree)
    return evolve(
        tree, root=cut_at(tree, {at: Leaf(rates[at], shape.nodes[at].stats) for at in shape.leaves})
    )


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
