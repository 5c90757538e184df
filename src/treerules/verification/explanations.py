"""Judges an export's contributions and reasons. Each target adds in its own order, so last digits differ."""

import math
from collections.abc import Iterator, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

from treerules.analysis.explanation.paths import TOLERANCE, paths_of
from treerules.analysis.explanation.ranking import grain_of, pushes, ranked
from treerules.arrays import Array
from treerules.model.outputs import CONTRIBUTIONS
from treerules.verification.runner import Question


def judged(
    question: Question, parts: Array, answers: Sequence[Any], tolerance: float
) -> Iterator[tuple[Any, bool]]:
    """For each row, the model's answer and whether the given one agrees. `parts` are the contributions."""
    model, ranking, part = question.model, question.ranking, question.part
    reach = max(paths_of(model, label).reach for label in ranking.labels)
    texts, grain = [each.text for each in ranking.candidates], grain_of(model, ranking)

    def is_near(expected: float, actual: Any) -> bool:
        if not isinstance(actual, Real | Decimal):
            return False
        room = max(tolerance, TOLERANCE * max(reach, abs(expected)))
        return expected == float(actual) or (
            math.isfinite(expected) and abs(expected - float(actual)) <= room
        )

    def may_stand_for(expected: str | None, actual: Any, push_of: dict[str | None, float]) -> bool:
        """Another reason may take a place if it pushes nearly as much, but not if it does not push at all."""
        is_possible = actual is None or (isinstance(actual, str) and push_of.get(actual, 0) > grain / 4)
        return is_possible and is_near(push_of[expected], push_of[actual])

    if question.output == CONTRIBUTIONS.name:
        for own, given in zip(parts.tolist(), answers):
            if part is not None:
                yield own[part], is_near(own[part], given)
            else:
                yield own, _is_list(given) and len(given) == len(own) and all(map(is_near, own, given))
        return
    amounts = pushes(model, ranking, parts)
    for own, row, given in zip(ranked(model, ranking, amounts).tolist(), amounts.tolist(), answers):
        push_of: dict[str | None, float] = dict(zip([None, *texts], [0.0, *row]))
        if part is not None:
            yield own[part], may_stand_for(own[part], given, push_of)
        elif not _is_list(given) or len(given) > len(own):
            yield own, False
        else:
            named, padded = [each for each in given if each is not None], [*given, *[None] * len(own)]
            fits = all(may_stand_for(*pair, push_of) for pair in zip(own, padded))
            yield own, fits and len(set(named)) == len(named)


def _is_list(answer: Any) -> bool:
    return isinstance(answer, list | tuple)
