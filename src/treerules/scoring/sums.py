"""An ensemble's sums: its trees' leaves, added in order and in its precision."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
from attrs import frozen
from toolz import groupby, partition_all

from treerules.arrays import Array
from treerules.errors import RowNumber, TreeRulesError
from treerules.model.ensemble import Ensemble, Term, terms
from treerules.model.program import lower
from treerules.model.tree import Tree, once_per_model
from treerules.scoring.masks import Bins, Masks, bins_of, masks_of
from treerules.scoring.router import Rows, descend
from treerules.scoring.walk import CodedRow, walk

_MOST_MASKED_LEAVES = 256  # a larger tree is quicker to descend
_TREES_PER_STAGE = 128  # the tables grow with the square of this
_BLOCK_ROWS = 2**14


@frozen(eq=False)
class _Stage:
    """Consecutive trees that add to the same scores: small ones with their masks, or large ones without."""

    scores: slice
    trees: Sequence[Term]
    masks: Masks | None
    values: Sequence[Array]  # for each word the value of each bit, or else for each tree that of each leaf

    def addends(self, rows: Rows, binned: dict[str, Array]) -> Iterator[Array]:
        if self.masks is None:
            positions = (descend(term.tree, rows) for term in self.trees)
        else:
            positions = (bits for bits in self.masks.bits(binned, rows.count))
        return (values.take(found, axis=0) for values, found in zip(self.values, positions))


def _is_small(term: Term) -> bool:
    return len(term.values) <= _MOST_MASKED_LEAVES


def _stage(model: Ensemble, part: Sequence[Term], bins: dict[str, Bins]) -> _Stage:
    scores = slice(part[0].scores[0], part[0].scores[-1] + 1)
    if not _is_small(part[0]):
        return _Stage(scores, part, None, [term.values.astype(model.precision) for term in part])
    masks = masks_of([term.tree for term in part], bins)
    width = 8 * masks.word.itemsize
    # A word without the row's leaf adds -0.0, which leaves any sum as it is.
    values = np.full((len(masks.all_leaves), width + 1, len(part[0].scores)), -0.0, model.precision)
    for term, words in zip(part, masks.words):
        word, bit = np.divmod(np.arange(len(term.values)), width)
        values[words.start + word, bit] = term.values
    return _Stage(scores, part, masks, list(values))


@once_per_model
def _stages(model: Ensemble) -> tuple[dict[str, Bins], list[_Stage]]:
    bins = bins_of(model.features, (term.tree for term in terms(model) if _is_small(term)))
    return bins, [
        _stage(model, part, bins)
        for same_scores in groupby(lambda term: term.scores, terms(model)).values()
        for _, run in itertools.groupby(same_scores, _is_small)
        for part in partition_all(_TREES_PER_STAGE, run)
    ]


def leaf_sums(model: Ensemble, rows: Rows) -> Array:
    """Rows by sums."""
    bins, stages = _stages(model)
    sums = np.tile(np.array(model.start, model.precision), (rows.count, 1))
    offsets = _offsets(model, rows)
    if model.offset and model.offset.is_first:
        with np.errstate(over="ignore"):
            sums[:] = offsets
    for start in range(0, rows.count, _BLOCK_ROWS):
        block = rows.take(slice(start, start + _BLOCK_ROWS))
        binned = {name: each.of(block.columns[name]) for name, each in bins.items()}
        for stage in stages:
            into = sums[start : start + _BLOCK_ROWS, stage.scores]
            total = into.copy()  # contiguous
            for addend in stage.addends(block, binned):
                total += addend
            into[:] = total
    return (
        np.asarray(sums + offsets) if model.offset and not model.offset.is_first else sums.astype(np.float64)
    )


def _offsets(model: Ensemble, rows: Rows) -> Array | None:
    if model.offset is None:
        return None
    values = rows.columns[model.offset.feature].astype(np.float64)
    if (missing := np.isnan(values)).any():
        raise TreeRulesError(
            f"The offset {model.offset.feature!r} is missing in ",
            RowNumber(int(missing.argmax())),
            ", so that row has no score. Fill it in, with 0 for the bare score.",
        )
    return values[:, None]


def raw_scores(model: Ensemble, rows: Rows) -> Array:
    """Rows by scores."""
    return lower(model).evaluate("raw_score", leaf_sums(model, rows)).reshape(rows.count, -1)


@once_per_model
def _all_leaves(model: Ensemble) -> list[tuple[list[int], list[Tree], Array, Array]]:
    """For the trees that add to the same scores: the start, then all leaves, and where each begins."""
    found = []
    for scores, part in groupby(lambda term: term.scores, terms(model)).items():
        values = np.vstack([np.take(model.start, scores), *(term.values for term in part)])
        begins = np.cumsum([0, 1, *(len(term.values) for term in part[:-1])])
        found.append((list(scores), [term.tree for term in part], values.astype(model.precision), begins))
    return found


def walked_sums(model: Ensemble, rows: Sequence[CodedRow]) -> Array:
    """`leaf_sums` for a few rows, of a model without an offset."""
    sums = np.array([model.start] * len(rows))
    for scores, trees, values, begins in _all_leaves(model):
        reached = np.array([[0, *(walk(tree, row) for tree in trees)] for row in rows])
        sums[:, scores] = values[begins + reached].cumsum(1)[:, -1]  # `sum` would add in pairs
    return sums
