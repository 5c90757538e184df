"""An ensemble's sums: its trees' leaves, added in order and in its precision."""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np
from attrs import frozen
from toolz import groupby, partition_all

from treerules.arrays import Array
from treerules.errors import RowNumber, TreeRulesError
from treerules.model.ensemble import Ensemble, Term, terms
from treerules.model.program import lower
from treerules.model.tree import Tree, once_per_model
from treerules.scoring.masks import Flow, Questions
from treerules.scoring.router import Routes, Rows, descend_all, routes_of
from treerules.scoring.walk import CodedRow, walk
from treerules.scoring.workers import workers

_MOST_MASKED_LEAVES = 1500  # a larger tree is quicker to descend
_LEAVES_PER_STAGE, _TREES_PER_STAGE = 4096, 128  # so that a stage's masks stay in the processor's cache
_LARGE_PER_STAGE = 32
_BLOCK_ROWS, _FEWEST_BLOCK_ROWS = 2**13, 2**9
_BLOCK_BITS = 2**27  # of all questions' masks


@frozen(eq=False)
class _Stage:
    """Consecutive trees that add to the same scores: small ones as a flow, or large ones as routes."""

    scores: slice
    trees: Flow | Routes
    values: Sequence[Array]  # of each tree's leaves

    def add(self, sums: Array, rows: Rows, passing: Array) -> None:
        if isinstance(self.trees, Routes):
            reached: Iterable[Array] = descend_all(self.trees, rows)
        else:
            reached = self.trees.reached(passing, rows.count)
        total = sums[:, self.scores].copy()  # contiguous
        for values, leaves in zip(self.values, reached):
            total += values.take(leaves, axis=0, mode="clip")
        sums[:, self.scores] = total


def _is_small(term: Term) -> bool:
    return len(term.values) <= _MOST_MASKED_LEAVES


def _parts(run: Sequence[Term]) -> Iterable[Sequence[Term]]:
    count = _LEAVES_PER_STAGE // max(len(term.values) for term in run)
    return list(partition_all(min(count, _TREES_PER_STAGE) if _is_small(run[0]) else _LARGE_PER_STAGE, run))


@once_per_model
def _stages(model: Ensemble) -> tuple[Questions, list[_Stage]]:
    questions = Questions.of(model.features, (term.tree for term in terms(model) if _is_small(term)))

    def stage(part: Sequence[Term]) -> _Stage:
        scores, trees = slice(part[0].scores[0], part[0].scores[-1] + 1), [term.tree for term in part]
        laid_out = Flow.of(trees, questions) if _is_small(part[0]) else routes_of(trees)
        return _Stage(scores, laid_out, [term.values.astype(model.precision) for term in part])

    return questions, [
        stage(part)
        for same_scores in groupby(lambda term: term.scores, terms(model)).values()
        for _, run in itertools.groupby(same_scores, _is_small)
        for part in _parts(list(run))
    ]


def leaf_sums(model: Ensemble, rows: Rows, threads: int | None = 1) -> Array:
    """Rows by sums. Each block of rows is summed alone, so `threads` changes no bit."""
    questions, stages = _stages(model)
    sums = np.tile(np.array(model.start, model.precision), (rows.count, 1))
    offsets = _offsets(model, rows)
    if model.offset and model.offset.is_first:
        with np.errstate(over="ignore"):
            sums[:] = offsets
    size = min(max(_BLOCK_BITS // (questions.count + 1), _FEWEST_BLOCK_ROWS), _BLOCK_ROWS)

    def add_up(start: int) -> None:
        block = rows.take(slice(start, start + size))
        passing = questions.passing(block)
        for stage in stages:
            stage.add(sums[start : start + size], block, passing)

    with workers(threads, (rows.count - size) * len(model.trees)) as run:
        list(run(add_up, range(0, rows.count, size)))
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
