"""A sum of monotone trees is monotone, even in floating point, and every link keeps the order.

But a tree that falls may be outweighed by others that rise, and to decide that in general is NP-hard. So
where some tree falls, rows are tried: every kind of row if there are few, or else random ones at the falls.
"""

import itertools
import math
import random
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from toolz import interleave, partition_all

from treerules.analysis.monotonicity.question import Question, Violation
from treerules.analysis.monotonicity.trees import falls
from treerules.errors import TreeRulesError
from treerules.model.ensemble import Ensemble, terms
from treerules.model.schema import Feature
from treerules.model.tree import tested_features
from treerules.regions.boxes import Box
from treerules.regions.examples import anything, example_row, values_in
from treerules.regions.intervals import intervals
from treerules.regions.order import levels_in_order, values_around_zero
from treerules.regions.rows import Row
from treerules.scoring.predict import answers

_MOST_ROWS, _MOST_WALKS = 200_000, 10_000
_BATCH = 5_000


class CannotTell(TreeRulesError):
    """The ensemble is not monotone tree by tree, and no row was found on which the whole is not."""


def ensemble_violations(model: Ensemble, question: Question) -> Iterator[Violation]:
    """At most one."""
    suspects = _falling_boxes(model, question)
    first = next(suspects, None)
    if first is None:
        return
    feature = question.feature
    steps = levels_in_order(feature) or [each for each in _kinds(model, feature) if each is not None]
    kinds = {each.name: _kinds(model, each) for each in tested_features(model) if each != feature}
    count = min(_MOST_WALKS, 1 + _MOST_ROWS // len(steps))
    is_exhaustive = math.prod(map(len, kinds.values())) <= count
    contexts = (
        (dict(zip(kinds, values)) for values in itertools.product(*kinds.values()))
        if is_exhaustive
        else itertools.islice(_rows_in(itertools.chain([first], suspects), kinds), count)
    )
    for batch in partition_all(1 + _BATCH // len(steps), contexts):
        if witness := _steepest_fall(model, question, steps, batch):
            yield witness
            return
    if not is_exhaustive:
        raise CannotTell(
            f"Cannot tell whether the ensemble is monotone in {feature.name!r}. Some of its trees are not, "
            f"but the others made up for them on all {count * len(steps):,} rows that were tried. To get a "
            "proof, train it with a monotone constraint."
        )


def _falling_boxes(model: Ensemble, question: Question) -> Iterator[Box]:
    """Where one tree goes against the direction, taken from each tree in turn."""
    signs = _signs(model, question)
    found = interleave(
        falls(term.tree, question.feature, sign * question.sign * np.sign(model.scale) * values)
        for term in terms(model)
        for score, values in zip(term.scores, term.values.T)
        for sign in signs[score]
    )
    return (box for _, _, box in found)


def _signs(model: Ensemble, question: Question) -> list[tuple[int, ...]]:
    """Enough for the answer to rise: each raw score rises (1), falls (-1), stays (both) or is free (none)."""
    if not model.classes:
        return [(1,)]
    order = [model.classes.index(label) for label in question.ranked]
    top = order[-1] if question.column is None else question.column
    if model.n_scores == 1:
        return [(1 if top == 1 else -1,)]
    scores = range(model.n_scores)
    if question.column is not None:
        return [(1,) if score == top else (-1,) * (model.link == "softmax") for score in scores]
    if model.cutoff:
        return [(1 if score == top else -1,) * (score == model.cutoff_score) for score in scores]
    return [(1,) if score == top else (-1,) if score == order[0] else (1, -1) for score in scores]


def _kinds(model: Ensemble, feature: Feature) -> list[Any]:
    """A value for each set of values that no test tells apart: numbers and dates ascending, and None last."""
    if feature.has_levels:
        return list(values_in(anything(feature), feature))
    pieces = intervals(model, feature)
    if feature.zero_as_missing:
        return [
            *sorted([0.0, *(value for each in pieces for value in values_around_zero(each, feature))]),
            None,
        ]
    return [*(value for each in pieces for value in itertools.islice(values_in(each, feature), 1)), None]


def _rows_in(boxes: Iterator[Box], kinds: Mapping[str, list[Any]]) -> Iterator[Row]:
    chance = random.Random(0)
    for box in itertools.cycle(boxes):
        choices = (
            (name, list(filter(box[name].holds, values)) if name in box else values)
            for name, values in kinds.items()
        )
        yield {name: chance.choice(values or [None]) for name, values in choices}


def _steepest_fall(
    model: Ensemble, question: Question, steps: list[Any], contexts: tuple[Row, ...]
) -> Violation | None:
    """Walks the feature through its `steps` in each of the rows."""
    name = question.feature.name
    table = {other: [row[other] for row in contexts for _ in steps] for other in contexts[0]}
    table[name] = steps * len(contexts)
    found, scores = question.answers_and_scores(lambda output: answers(model, table, output))
    scores = scores.reshape(len(contexts), -1)
    with np.errstate(invalid="ignore"):  # infinite predictions
        noise = question.output.tolerance(model) * np.maximum(1, np.abs(scores[:, 1:]))
        drops = np.nan_to_num(scores[:, :-1] - scores[:, 1:] - noise)
    if not (drops > 0).any():
        return None
    context, step = divmod(int(drops.argmax()), len(steps) - 1)
    row, at = example_row({}, model.features) | contexts[context], context * len(steps) + step
    rows = {**row, name: steps[step]}, {**row, name: steps[step + 1]}
    return Violation(name, rows, (found[at], found[at + 1]), None, tuple(contexts[context]))
