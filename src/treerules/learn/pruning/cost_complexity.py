"""Cost-complexity pruning, from the nodes' statistics alone."""

import heapq
import math

import attrs
import numpy as np

from treerules.arrays import Array
from treerules.data.tables import Columns
from treerules.errors import check_amount, warn
from treerules.learn.growth.start import given_positions
from treerules.learn.pruning.isotonic import made_monotone
from treerules.model.impurity import TOLERANCE, decreases, impurities, node_answers
from treerules.model.nodes import Leaf
from treerules.model.stats import RateStats, ValueStats
from treerules.model.traversal import cut_at
from treerules.model.tree import Tree, leaves, outline


def effective_alphas(tree: Tree, given: Tree | None = None) -> Array:
    """For each split, the alpha at which it is pruned away; 0 for a leaf, and infinity for a `given` test.

    That is (R(t) - R(T_t)) / (leaves of T_t - 1), where R is the mean impurity and T_t is what is then left
    of the subtree at t (Breiman et al. 1984, section 3.3).
    """
    shape, saved = outline(tree), decreases(tree).tolist()
    alphas = [0.0] * len(saved)
    # Each subtree hands up a heap of its pruning steps: (-alpha, impurity saved, leaves added).
    steps: dict[int, list[tuple[float, float, int]]] = {}
    for node in reversed(range(len(saved))):
        if not shape.children[node]:
            continue
        heap, *smaller = sorted(
            (steps.pop(child, []) for child in shape.children[node]), key=len, reverse=True
        )
        for step in (step for other in smaller for step in other):
            heapq.heappush(heap, step)
        gain, leaves = saved[node], len(shape.children[node]) - 1
        while heap and -heap[0][0] >= gain / leaves:  # what would outlast this split goes with it
            _, its_gain, its_leaves = heapq.heappop(heap)
            gain, leaves = gain + its_gain, leaves + its_leaves
        alphas[node] = gain / leaves
        heapq.heappush(heap, (-alphas[node], gain, leaves))
        steps[node] = heap
    for place, children in zip(given_positions(given, tree), outline(given).children) if given else ():
        alphas[place] = np.inf if children else alphas[place]
    for node in range(1, len(alphas)):
        alphas[node] = min(alphas[node], alphas[shape.parents[node]])
    return np.array(alphas)


def strongest_pruned(alpha: Array | float) -> Array:
    """The greatest effective alpha that `alpha` prunes, ties included. An alpha of 0 prunes nothing."""
    return np.where(np.asarray(alpha) > 0, alpha * (1 + TOLERANCE), -1.0)


def prune(tree: Tree, alpha: float) -> Tree:
    """The smallest subtree with the least mean impurity plus `alpha` for each leaf.

    A tree with `constraints` still obeys them afterwards.
    """
    check_amount("alpha", alpha)
    smaller = pruned(tree, effective_alphas(tree), alpha)
    if smaller.n_leaves < tree.n_leaves and not tree.constraints and any(map(_is_stated, leaves(tree))):
        warn(
            "Merged leaves answer by their rows, which the old ones did not. To shrink a distilled tree, "
            "distil again."
        )
    return made_monotone(smaller)


def _is_stated(leaf: Leaf) -> bool:
    """Whether its answer comes from elsewhere than its rows, as from a teacher."""
    if isinstance(leaf.stats, RateStats) and not leaf.stats.mean:  # with no events, it borrows a small rate
        return False
    if isinstance(leaf.stats, ValueStats) and leaf.stats.weight:
        return not math.isclose(float(leaf.value), leaf.stats.mean, rel_tol=1e-6, abs_tol=1e-12)
    return leaf.probabilities is not None


def pruned(tree: Tree, effective: Array, alpha: float) -> Tree:
    shape, values = outline(tree), node_answers(tree)
    survives = (effective > strongest_pruned(alpha)).tolist()
    ends = (
        at for at, parent in enumerate(shape.parents) if not survives[at] and (not at or survives[parent])
    )
    grafts = {at: Leaf(values[at], shape.nodes[at].stats) for at in ends if shape.children[at]}
    return attrs.evolve(tree, root=cut_at(tree, grafts))


def path_alphas(effective: Array) -> Array:
    """0, and each alpha at which the pruned tree changes."""
    alphas = [0.0]
    for alpha in np.unique(effective[effective < np.inf]).tolist():
        if alpha > alphas[-1] * (1 + TOLERANCE):
            alphas.append(alpha)
    return np.array(alphas)


def remaining(effective: Array, amounts: Array, alphas: Array) -> Array:
    """For each alpha, the total of the splits' `amounts` over the splits that survive it."""
    order = effective.argsort()
    totals = np.append(amounts[order][::-1].cumsum()[::-1], 0)
    return np.asarray(totals[effective[order].searchsorted(strongest_pruned(alphas), "right")])


def leaves_at(tree: Tree, alphas: Array) -> Array:
    added = np.array([max(0, len(children) - 1) for children in outline(tree).children])
    return 1 + remaining(effective_alphas(tree), added, alphas)


def pruning_path(tree: Tree) -> Columns:
    """A row for each tree that `prune` can give: its least `alpha`, its `leaves` and its mean `impurity`."""
    effective = effective_alphas(tree)
    alphas = path_alphas(effective)
    weights, impurity = impurities(tree)
    leaves = list(outline(tree).leaves)
    saved = remaining(effective, decreases(tree), alphas)
    unpruned = weights[leaves] @ impurity[leaves] / weights[0]
    return {
        "alpha": alphas.tolist(),
        "leaves": leaves_at(tree, alphas).tolist(),
        "impurity": (unpruned + (saved[0] - saved)).tolist(),
    }
