"""Sends a level's rows to the children of their nodes."""

import numpy as np

from treerules.arrays import Array, look_up, ranges, starts_of
from treerules.errors import Option, TreeRulesError
from treerules.learn.splits.coding import MISSING
from treerules.learn.splits.proposals import EVERY_BRANCH, UNSEEN, Splits
from treerules.learn.splits.selector import Selector

MOST_COPIES = 10_000_000
"""Of the rows that one level shares out between branches, unless that is under ten for each row."""
MOST_CHILDREN = 5_000_000


def branches_of(codes: Array, sizes: Array, splits: Splits, selector: Selector) -> Array:
    """The branch of each row. `codes` holds the split feature for `sizes` rows of each split in turn."""
    branches: Array = (codes > splits.low.astype(codes.dtype).repeat(sizes)).view(np.int8)
    if selector.multiway:
        by_level = ~selector.cut_features[splits.feature]
        branches = np.where(by_level.repeat(sizes), codes.astype(np.intp) - 1, branches)
    elif len(splits.listed):
        rows = (splits.n_listed > 0).repeat(sizes).nonzero()[0]
        first_keys = (splits.n_listed > 0).cumsum() * (int(splits.listed.max()) + 1)
        listed = first_keys.repeat(splits.n_listed) + splits.listed
        keys = first_keys.repeat(sizes)[rows] + codes[rows]
        branches[rows] = look_up(listed, splits.goes_right, int(listed[-1]) + 1)(keys)
    if (splits.missing != UNSEEN).any():
        rows = (codes == MISSING).nonzero()[0]
        branches[rows] = splits.missing[sizes.cumsum().searchsorted(rows, "right")]
    return branches


def partition(
    branches: Array, weights: Array | None, sizes: Array, n_branches: Array
) -> tuple[Array, Array | None, Array]:
    """The rows' positions, child after child; their weights; and how many each child has."""
    first_child, n_children = starts_of(n_branches), int(n_branches.sum())
    if n_children > max(MOST_CHILDREN, len(branches)):
        raise _too_wide(f"have {n_children:,} branches", MOST_CHILDREN)
    if (branches == EVERY_BRANCH).any():
        positions, children, weights = _shared_out(branches, weights, sizes, first_child, n_branches)
        order = children.argsort(kind="stable")
        return positions[order], weights[order], np.bincount(children, None, n_children)
    children = first_child.astype(np.min_scalar_type(n_children)).repeat(sizes)
    np.add(children, branches, out=children, casting="unsafe")
    order = children.argsort(kind="stable")  # a radix sort, while children fit in 16 bits
    return order, None if weights is None else weights[order], np.bincount(children, None, n_children)


def _too_wide(what: str, limit: int) -> TreeRulesError:
    return TreeRulesError(
        f"One level of the tree would {what}, and the limit is {limit:,}. Leave out the columns that have "
        "many levels with ",
        Option("ignore"),
        ", or use Cart.",
    )


def _shared_out(
    branches: Array, weights: Array | None, sizes: Array, first_child: Array, n_branches: Array
) -> tuple[Array, Array, Array]:
    """Copies each undecided row to every child, at that child's share of the other rows' weight."""
    weights = np.ones(len(branches)) if weights is None else weights
    nodes = np.arange(len(sizes)).repeat(sizes)
    known, unknown = (branches != EVERY_BRANCH).nonzero()[0], (branches == EVERY_BRANCH).nonzero()[0]
    children = first_child[nodes[known]] + branches[known]
    shares = np.bincount(children, weights[known], int(n_branches.sum())).astype(np.float64)
    shares[(np.add.reduceat(shares, first_child) == 0).repeat(n_branches)] = 1
    shares /= np.add.reduceat(shares, first_child).repeat(n_branches)
    receivers = shares.nonzero()[0]
    n_receivers = np.add.reduceat(shares > 0, first_child, dtype=np.intp)
    n_copies = n_receivers[nodes[unknown]]
    if n_copies.sum() > max(MOST_COPIES, 10 * len(unknown)):
        raise _too_wide(f"share its rows with missing values out as {n_copies.sum():,} copies", MOST_COPIES)
    copies = unknown.repeat(n_copies)
    copy_children = receivers[ranges(starts_of(n_receivers)[nodes[unknown]], n_copies)]
    return (
        np.concatenate([known, copies]),
        np.concatenate([children, copy_children]),
        np.concatenate([weights[known], weights[copies] * shares[copy_children]]),
    )
