"""Makes a tree monotone by pooling the answers of leaves that are out of order. Their counts stay true.

The leaves are partly ordered by the constrained features, and their answers are fitted to that order by
isotonic regression (van de Kamp, Feelders and Barile, "Isotonic classification trees", 2009).
"""

import heapq

import attrs
import numpy as np

from treerules.arrays import Array
from treerules.model.impurity import decided, impurities, leaf_probabilities, leaf_values
from treerules.model.nodes import Leaf
from treerules.model.traversal import cut_at
from treerules.model.tree import Tree, leaves, outline, tested_features
from treerules.regions.order import leaf_ends, leaves_above


def made_monotone(tree: Tree) -> Tree:
    """The tree, obeying its own `constraints`. It is the same object if it already does."""
    if tree.constraints is None or len(tree.classes) == 1:
        return tree
    label = tree.classes.index(tree.constraints.label) if tree.classes else 0
    answers = leaf_probabilities(tree)[:, label] if tree.classes else leaf_values(tree)
    positions = outline(tree).leaves
    pooled = isotonic(answers, impurities(tree)[0][list(positions)], *_order(tree))
    grafts = {}
    for at in (pooled != answers).nonzero()[0].tolist():
        leaf, answer = leaves(tree)[at], float(pooled[at])
        if tree.classes:
            shares = np.full(2, 1 - answer)
            shares[label] = answer
            grafts[positions[at]] = Leaf(
                tree.classes[int(decided(tree, shares))], leaf.stats, shares.tolist()
            )
        else:
            grafts[positions[at]] = attrs.evolve(leaf, value=answer)
    return attrs.evolve(tree, root=cut_at(tree, grafts)) if grafts else tree


def _order(tree: Tree) -> tuple[Array, Array]:
    """Pairs of leaves, of which the first must not answer more than the second."""
    directions = dict(tree.constraints.monotone if tree.constraints else ())
    pairs = [np.zeros((2, 0), np.int32)]
    for feature in (each for each in tested_features(tree) if each.name in directions):
        step = 1 if directions[feature.name] == "increasing" else -1
        for low, highs in leaves_above(tree, feature, *leaf_ends(tree, feature)):
            pairs.append(np.array([np.full(len(highs), low), highs][::step], np.int32))
    lower, upper = np.hstack(pairs)
    return lower, upper


def isotonic(values: Array, weights: Array, lower: Array, upper: Array) -> Array:
    """Values near the given ones with `values[lower] <= values[upper]`, each a weighted mean of some.

    This is the generalised pool-adjacent-violators algorithm (Burdakov, Grimvall and Hussian 2004): from
    the bottom up, a block absorbs the highest block below it for as long as that one is higher.
    """
    values, weights, block = values.copy(), weights.copy(), np.arange(len(values))
    while (values[block[lower]] > values[block[upper]]).any():  # once, unless the order has a cycle
        below = _grouped(block[lower], block[upper], len(block))
        for start in _bottom_up(values, lower, upper):
            own = block[start]
            while len(others := np.setdiff1d(block[below[own]], own)):
                top = others[values[others].argmax()]
                if values[top] <= values[own]:
                    break
                weight = weights[own] + weights[top]
                share = weights[top] / weight if weight else 0.5
                values[own] = min(values[own] + share * (values[top] - values[own]), values[top])
                weights[own], below[own] = weight, np.concatenate([others, below[top]])
                block[block == top] = own
    return np.asarray(values[block])


def _bottom_up(values: Array, lower: Array, upper: Array) -> list[int]:
    """Each position after those below it, and otherwise the lowest value first. Any in cycles come last."""
    above, waiting = _grouped(upper, lower, len(values)), np.bincount(upper, minlength=len(values))
    ready = sorted((values[at], at) for at in (waiting == 0).nonzero()[0].tolist())
    order = []
    while ready:
        order.append(heapq.heappop(ready)[1])
        np.subtract.at(waiting, above[order[-1]], 1)
        for at in {at for at in above[order[-1]].tolist() if not waiting[at]}:
            heapq.heappush(ready, (values[at], at))
    return [*order, *waiting.nonzero()[0].tolist()]


def _grouped(items: Array, keys: Array, n_keys: int) -> list[Array]:
    return np.split(items[keys.argsort(kind="stable")], np.bincount(keys, minlength=n_keys).cumsum()[:-1])
