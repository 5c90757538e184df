"""Finds the leaves of many trees for many rows, 64 rows at a time.

A mask is a set of rows, with one bit for each. First comes the mask of the rows that pass each distinct
question. Then masks flow down the trees, all splits of one depth at once:

    yes = reaching & passing        no = reaching ^ yes

Last, bit b of the number of each row's leaf is the OR of the masks of the leaves whose number has that bit.
So the work for a row is a few bits for each node, however many features the trees test.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from attrs import frozen
from toolz import concat

from treerules.arrays import Array, ranges, starts_of
from treerules.model.nodes import Groups, Test, Threshold
from treerules.model.schema import Feature, codes_of
from treerules.model.tree import Tree, outline, split_tests
from treerules.scoring.router import Rows

_WORD = np.dtype("<u8")
_BITS = np.uint64(1) << np.arange(64, dtype=_WORD)
_NO_ROWS, _ALL_ROWS = 0, 1  # the first two of a stage's masks


def _n_words(n_rows: int) -> int:
    return -(-n_rows // 64)


def _masks_of(bins: Array, rows: Array, n_bins: int) -> Array:
    """For each bin, the mask of its rows. `rows` has all of them, in the order of `bins`."""
    masks = np.zeros((n_bins, _n_words(len(rows))), _WORD)
    np.add.at(masks.ravel(), bins * masks.shape[1] + (rows >> 6), _BITS.take(rows & 63))
    return masks


@frozen(eq=False)
class _Thresholds:
    """The questions on one feature of numbers or dates. Bin i has the values up to cut i."""

    cuts: Array
    last_bin: Array  # that passes each question
    takes_missing: Array  # the questions that a missing value passes

    @classmethod
    def of(cls, feature: Feature, tests: Sequence[Threshold]) -> "_Thresholds":
        bounded = [at for at, test in enumerate(tests) if not test.is_unbounded]
        kind = "f8" if feature.kind == "numeric" else "M8[us]"
        cuts, ranks = np.unique(np.array([tests[at].at for at in bounded], kind), return_inverse=True)
        last_bin = np.full(len(tests), len(cuts))
        last_bin[bounded] = ranks
        return cls(cuts, last_bin, np.flatnonzero([test.default == 0 for test in tests]))

    def fill(self, passing: Array, values: Array) -> None:
        """Sorting the values, and finding the cuts among them, is quicker than finding each value's bin."""
        is_missing = np.isnan(values)
        known, missing = np.flatnonzero(~is_missing), np.flatnonzero(is_missing)
        order = known[values[known].argsort()]
        ends = values[order].astype(self.cuts.dtype).searchsorted(self.cuts, "right")
        sizes = np.diff(np.concatenate([[0], ends, [len(known), len(values)]]))
        masks = _masks_of(np.arange(len(sizes)).repeat(sizes), np.concatenate([order, missing]), len(sizes))
        np.bitwise_or.accumulate(masks[:-1], out=masks[:-1])
        masks.take(self.last_bin, axis=0, out=passing, mode="clip")
        if len(missing):
            passing[self.takes_missing] |= masks[-1]


@frozen(eq=False)
class _Categories:
    """The questions on one feature of categories. Each listed one has a bin. Bin 0 has the others."""

    bin_of: Array  # each level, an unseen category, and a missing value
    listed: Array  # the bins that pass each question in turn
    starts: Array  # of each question in that

    @classmethod
    def of(cls, feature: Feature, tests: Sequence[Groups]) -> "_Categories":
        codes = codes_of(feature)
        groups = [test.groups[branch] for test in tests for branch in _in_turn(test)[:-1]]
        listed = [-1 if each is None else codes[each] for group in groups for each in group]
        used, bins = np.unique(np.array(listed, np.intp), return_inverse=True)
        bin_of = np.zeros(len(codes) + 2, np.intp)
        bin_of[used] = np.arange(len(used)) + 2
        # `reduceat` needs something in each group, so each begins with bin 1, which stays empty.
        sizes = np.array([*map(len, groups)])
        return cls(bin_of, np.insert(bins + 2, starts_of(sizes), 1), starts_of(sizes + 1))

    def fill(self, passing: Array, values: Array) -> None:
        bins = self.bin_of[np.where(np.isnan(values), -1, values).astype(np.intp)]
        masks = _masks_of(bins, np.arange(len(bins)), self.listed.max() + 1)
        np.bitwise_or.reduceat(masks.take(self.listed, axis=0), self.starts, out=passing)


def _in_turn(test: Test) -> Sequence[int]:
    """A split asks of each of its branches in turn if the row takes it. The last gets all other rows."""
    if isinstance(test, Threshold):
        return 0, 1
    return *range(test.default), *range(test.default + 1, test.n_branches), test.default


@frozen(eq=False)
class Questions:
    """All that some trees ask, numbered. A test of several branches is several questions."""

    by_feature: dict[str, tuple[slice, _Thresholds | _Categories]]  # with their numbers
    first: dict[Test, int]  # the number of each test's first question
    count: int

    @classmethod
    def of(cls, features: Iterable[Feature], trees: Iterable[Tree]) -> "Questions":
        tests: dict[str, list[Any]] = defaultdict(list)
        for test in dict.fromkeys(test for tree in trees for test in split_tests(tree)):
            tests[test.feature].append(test)
        by_feature, first, count = {}, {}, 0
        for feature in (each for each in features if each.name in tests):
            start, kind = count, _Categories if feature.has_levels else _Thresholds
            for test in tests[feature.name]:
                first[test], count = count, count + test.n_branches - 1
            by_feature[feature.name] = slice(start, count), kind.of(feature, tests[feature.name])
        return cls(by_feature, first, count)

    def passing(self, rows: Rows) -> Array:
        """The mask of each question."""
        passing = np.empty((self.count, _n_words(rows.count)), _WORD)
        for name, (numbers, questions) in self.by_feature.items():
            questions.fill(passing[numbers], rows.columns[name])
        return passing


@frozen(eq=False)
class Flow:
    """How masks flow down some trees. Each depth adds its yes masks to those so far, then its no masks."""

    depths: Sequence[tuple[Array, Array]]  # for each question there, the mask that reaches it, and its number
    leaves: Array  # the mask that reaches each leaf, by rule id and tree
    n_masks: int

    @classmethod
    def of(cls, trees: Sequence[Tree], questions: Questions) -> "Flow":
        shapes = list(map(outline, trees))
        roots = starts_of(np.array([len(shape.nodes) for shape in shapes]))
        places, asked, yes, no = _as_questions(trees, roots, questions)
        mask_of, places, masks = np.empty_like(places), places[roots], np.full(len(trees), _ALL_ROWS)
        depths, n_masks = [], 2
        while len(places):
            is_leaf = places < 0
            mask_of[~places[is_leaf]], asking = masks[is_leaf], places[~is_leaf]
            depths.append((masks[~is_leaf], asked[asking]))
            places = np.append(yes[asking], no[asking])
            masks, n_masks = n_masks + np.arange(len(places)), n_masks + len(places)
        leaves = np.full((max(tree.n_leaves for tree in trees), len(trees)), _NO_ROWS)
        for tree, (shape, root) in enumerate(zip(shapes, roots)):
            leaves[: len(shape.leaves), tree] = mask_of[root:].take(shape.leaves)
        return cls(depths[:-1], leaves, n_masks)

    def reached(self, passing: Array, n_rows: int) -> Array:
        """Trees by rows: the rule id of the row's leaf, less one."""
        masks = np.empty((self.n_masks, passing.shape[1]), _WORD)
        masks[_NO_ROWS], masks[_ALL_ROWS], end = 0, ~np.uint64(0), 2
        for reaching, asked in self.depths:
            start, middle, end = end, end + len(asked), end + 2 * len(asked)
            done, yes, no = masks[:start], masks[start:middle], masks[middle:end]
            # No index is out of range, but only with clipping does `take` write straight into `out`.
            passing.take(asked, axis=0, out=yes, mode="clip")
            done.take(reaching, axis=0, out=no, mode="clip")
            yes &= no
            no ^= yes
        return _numbers(masks.take(self.leaves, axis=0), n_rows)


def _as_questions(trees: Sequence[Tree], roots: Array, questions: Questions) -> tuple[Array, ...]:
    """Each node's place, and for each place the number of its question and where yes and no lead.

    Nodes are counted through all trees. Each branch of a split is a place, and the split is at its first.
    A leaf is at `~node`.
    """
    tests = [test for tree in trees for test in split_tests(tree)]
    children = [each for tree in trees for each in outline(tree).children]
    counts = np.array([*map(len, children)])
    sizes = counts[counts > 0]
    in_turn = (
        own if isinstance(test, Threshold) else [own[branch] for branch in _in_turn(test)]
        for test, own in zip(tests, filter(None, children))
    )
    ends = np.fromiter(concat(in_turn), np.intp) + roots.repeat(np.diff([*roots, len(counts)]) - 1)
    places = np.where(counts > 0, starts_of(counts), ~np.arange(len(counts)))
    asked = ranges(np.array([questions.first[test] for test in tests], np.intp), sizes)
    yes, no, last = places[ends], np.arange(len(ends)) + 1, sizes.cumsum() - 1
    no[last - 1] = yes[last]
    return places, asked, yes, no


def _numbers(leaves: Array, n_rows: int) -> Array:
    """From the masks of leaves by trees, the number of each row's leaf, highest bit first.

    The leaves that have that bit are then folded onto those that lack it, which halves the work for the next.
    """
    numbers = np.zeros((leaves.shape[1], n_rows), np.min_scalar_type(len(leaves) - 1))
    while len(leaves) > 1:
        half = 1 << (len(leaves) - 1).bit_length() - 1
        leaves, upper = leaves[:half], leaves[half:]
        has_bit = np.bitwise_or.reduce(upper).view(np.uint8)
        numbers += numbers
        numbers += np.unpackbits(has_bit, axis=1, count=n_rows, bitorder="little")
        leaves[: len(upper)] |= upper
    return numbers
