"""Finds a row's leaf in many small trees at once, as QuickScorer does (Lucchese et al. 2015).

A tree is a word with a bit for each leaf. Each test, reached or not, rules out the leaves below the branches
that the row would not take, so the AND of what all tests allow is the one leaf that it reaches. What all
tests on one feature allow depends only on the value's bin: it is a row of a table.
"""

import datetime as dt
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from attrs import frozen

from treerules.arrays import Array
from treerules.model.nodes import Groups, Split, Test, Threshold, missing_branch
from treerules.model.schema import Feature, codes_of
from treerules.model.tree import Tree, leaves_below, outline

_BLOCK_BYTES = 2**17  # keeps the words of a block of rows in the processor's cache


@frozen(eq=False)
class Bins:
    """A feature's values, in the sets that no tree tells apart. The last bin is for missing values.

    Categories have a bin for each level, and one for unseen ones. Other values have one up to each cut.
    """

    feature: Feature
    cuts: Array

    @property
    def count(self) -> int:
        return len(self.feature.levels) + len(self.cuts) + 2

    def of(self, values: Array) -> Array:
        """The bin of each of the router's prepared values."""
        found = values if self.feature.has_levels else self.cuts.searchsorted(values.astype(self.cuts.dtype))
        return np.where(np.isnan(values), self.count - 1, found).astype(np.intp, copy=False)

    def last_to_pass(self, test: Threshold) -> int:
        return (
            len(self.cuts)
            if test.is_unbounded
            else int(self.cuts.searchsorted(self.cuts.dtype.type(test.at)))
        )

    def coarsened(self, tests: Sequence[Any]) -> Array:
        """For each bin, a number that it shares with those that these tests surely treat alike."""
        if not self.feature.has_levels:
            ends = np.unique([*map(self.last_to_pass, tests), self.count - 2])
            return np.asarray(ends.searchsorted(np.arange(self.count)))
        listed = np.zeros(self.count, bool)
        listed[[-1, *(codes_of(self.feature)[level] for test in tests for level in test.categories)]] = True
        return np.asarray(listed.cumsum() * listed)

    def branches(self, test: Test, coarse: Array) -> Array:
        """The branch of each coarsened bin."""
        branches = np.full(coarse[-1] + 1, test.default if isinstance(test, Groups) else 1)
        if isinstance(test, Groups):
            for branch, group in enumerate(test.groups):
                branches[coarse[[codes_of(self.feature)[each] for each in group if each is not None]]] = (
                    branch
                )
        else:
            branches[: coarse[self.last_to_pass(test)] + 1] = 0
        branches[-1] = missing_branch(test)
        return branches


def bins_of(features: Iterable[Feature], trees: Iterable[Tree]) -> dict[str, Bins]:
    """For those of the features that the trees test."""
    cuts: dict[str, list[float | dt.date]] = defaultdict(list)
    for test in (node.test for tree in trees for node in outline(tree).nodes if isinstance(node, Split)):
        cuts[test.feature] += [test.at] if isinstance(test, Threshold) and not test.is_unbounded else []
    return {
        each.name: Bins(
            each, np.unique(np.array(cuts[each.name], "f8" if each.kind == "numeric" else "M8[us]"))
        )
        for each in features
        if each.name in cuts
    }


@frozen(eq=False)
class Masks:
    """The tables for some trees. A tree with more leaves than a word has bits takes several words."""

    word: np.dtype[Any]
    words: tuple[slice, ...]  # of each tree
    all_leaves: Array
    tables: dict[str, tuple[Array, Array]]  # for each feature, the row of each bin, and those rows of words

    def bits(self, binned: dict[str, Array], count: int) -> Array:
        """Words by rows: the position of the word's one bit or, if it has none, the word's width."""
        found = np.empty((len(self.all_leaves), count), np.uint8)
        size = max(_BLOCK_BYTES // self.all_leaves.nbytes, 1)
        lookups = [(table, rows.take(binned[name])) for name, (rows, table) in self.tables.items()]
        for start in range(0, count, size):
            allowed = np.tile(self.all_leaves, (min(size, count - start), 1))
            for table, rows in lookups:
                allowed &= table.take(rows[start : start + size], axis=0)
            allowed -= 1
            found[:, start : start + size] = np.bitwise_count(allowed).T
        return found


def masks_of(trees: Sequence[Tree], bins: dict[str, Bins]) -> Masks:
    largest = max(tree.n_leaves for tree in trees)
    word = np.dtype(f"<u{next((size for size in (1, 2, 4) if largest <= 8 * size), 8)}")
    ends = np.cumsum([-(-tree.n_leaves // (8 * word.itemsize)) for tree in trees]).tolist()
    words = tuple(map(slice, [0, *ends], ends))

    def as_words(numbers: Iterable[int], span: slice) -> Array:
        size = span.stop - span.start
        packed = b"".join(number.to_bytes(size * word.itemsize, "little") for number in numbers)
        return np.frombuffer(packed, word).reshape(-1, size)

    splits: dict[str, list[tuple[Test, slice, Array]]] = defaultdict(list)
    for tree, span in zip(trees, words):
        for test, ruled_out in _ruled_out(tree):
            splits[test.feature].append((test, span, ~as_words(ruled_out, span)))
    tables = {}
    for name, found in splits.items():
        coarse = bins[name].coarsened([test for test, _, _ in found])
        by_word = ~np.zeros((ends[-1], coarse[-1] + 1), word)  # so that a tree's words lie together
        for test, span, allowed in found:
            by_word[span] &= allowed.T.take(bins[name].branches(test, coarse), axis=1)
        tables[name] = coarse, by_word.T.copy()
    all_leaves = np.hstack([as_words([2**tree.n_leaves - 1], span)[0] for tree, span in zip(trees, words)])
    return Masks(word, words, all_leaves, tables)


def _ruled_out(tree: Tree) -> Iterator[tuple[Test, list[int]]]:
    """Each test, with the bits of the leaves that each of its branches rules out."""
    shape, below, seen = outline(tree), [], 0
    for size, children in zip(leaves_below(tree), shape.children):
        below.append((2**size - 1) << seen)
        seen += not children
    for node, own, children in zip(shape.nodes, below, shape.children):
        if isinstance(node, Split):
            yield node.test, [own ^ below[child] for child in children]
