"""What `verify` asks of the runner of a target, and what comes back."""

import math
import re
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from attrs import field, frozen

from treerules.analysis.explanation.paths import paths_of
from treerules.analysis.explanation.ranking import DEFAULT_TOP, Ranking, ReasonGroups, ranking_of
from treerules.errors import TreeRulesError
from treerules.model.ensemble import Model
from treerules.model.fingerprint import fingerprint
from treerules.model.inputs import needed_columns
from treerules.model.outputs import EXPLANATIONS, OUTPUTS
from treerules.model.scalars import Label
from treerules.model.schema import Feature
from treerules.model.tree import Tree
from treerules.probes import Nearest, boundary_rows
from treerules.scoring.predict import Grouped, by_leaf
from treerules.scoring.rows import Row

BATCH = 10_000
_FINGERPRINT = re.compile(r"(?m)^\s*(?:#|//|--) *Fingerprint: *(\w+)\s*$")
_MOST_FRESH_PROBES = 20_000  # for an ensemble, each of whose rows tries all its trees
_MOST_LEGS_PROBED = 4_000_000  # a row's contributions cost a step for each leg of each path
_FEWEST_PROBES = 100


@frozen
class Question:
    """One output of a model. Without a label, an output with a column for each class is asked whole.

    Contributions and reasons are lists, of which `part` may pick one item: a position among the features with
    the base last, or a reason's place counted from 0.
    """

    model: Model
    output: str
    label: Label | None = None
    top: int = DEFAULT_TOP
    groups: ReasonGroups | None = field(default=None, hash=False)
    part: int | None = None

    @property
    def is_explanation(self) -> bool:
        return self.output in EXPLANATIONS

    @property
    def ranking(self) -> Ranking:
        return ranking_of(self.model, self.label, self.top, self.groups)

    @property
    def features(self) -> tuple[Feature, ...]:
        return needed_columns(self.model)

    def answers(self, groups: Grouped) -> list[Any]:
        """The model's own."""
        found = groups.answers(OUTPUTS[self.output]).take(groups.of_row, axis=0)
        return list(
            (found if self.label is None else found[:, self.model.classes.index(self.label)]).tolist()
        )

    def agrees(self, expected: Any, actual: Any, tolerance: float = 0) -> bool:
        """An engine may give a boolean as 0 or 1, and a number as a decimal."""
        if isinstance(expected, list):
            is_as_long = isinstance(actual, Sequence) and len(actual) == len(expected)
            pairs = zip(expected, actual) if is_as_long else ()
            return is_as_long and all(
                self.agrees(a, b, tolerance) for a, b in pairs if type(b) is not float or a != b
            )
        if not (isinstance(expected, float) and isinstance(actual, Real | Decimal)):
            same = expected == actual
            return isinstance(same, bool | np.bool_) and bool(same)
        if expected == float(actual):
            return True
        room = max(tolerance, OUTPUTS[self.output].tolerance(self.model) * max(1, abs(expected)))
        return math.isfinite(expected) and abs(expected - float(actual)) <= room

    def probes(self, nearest: Mapping[Feature, Nearest] | None, code: str | None = None) -> Iterator[Row]:
        """Boundary rows for a fresh export, or for `code` that someone else may have changed."""
        if self.is_explanation:
            n_legs = sum(len(path.legs) for path in paths_of(self.model, self.ranking.labels[0]).paths)
            most = min(max(_MOST_LEGS_PROBED // (n_legs + 1), _FEWEST_PROBES), _MOST_FRESH_PROBES)
            return boundary_rows(self.model, None, nearest, code=code, limit=most)
        if not isinstance(self.model, Tree):
            limit = _MOST_FRESH_PROBES if code is None else None
            return boundary_rows(self.model, None, nearest, code=code, limit=limit)
        answers = self.answers(by_leaf(self.model, np.arange(self.model.n_leaves)))
        hashable = [tuple(each) if isinstance(each, list) else each for each in answers]
        return boundary_rows(self.model, hashable, nearest, code=code)


@frozen
class Run:
    """An engine's answers for a batch of rows: to the question that was asked, unless it names another."""

    engine: str
    source: str  # "probe" or "data"
    rows: Sequence[Row]
    answers: Sequence[Any]
    positions: Sequence[int] | None = None
    question: Question | None = None
    also: Sequence[tuple[Question, Sequence[Any]]] = ()  # further outputs for the same rows


@frozen
class Problem:
    """A reason not to say ok, although no row may show it."""

    text: str


def of_given_code(
    model: Model, code: str, runs: Iterator[Run | Problem]
) -> Generator[Run | Problem, None, None]:
    """The runs, after a problem if the code's header names another model. Such code may not even run."""
    others = set(_FINGERPRINT.findall(code)) - {fingerprint(model)}
    for other in sorted(others):
        yield Problem(
            f"The code was exported from the model {other}, and this one is {fingerprint(model)}. Export it "
            "again."
        )
    try:
        yield from runs
    except TreeRulesError as error:
        if not others:
            raise
        yield Problem(str(error))


@frozen(repr=False)
class Raised:
    """In place of an answer."""

    error: object

    def __repr__(self) -> str:
        return f"<error: {self.error if isinstance(self.error, str) else repr(self.error)}>"


def called(function: Callable[[Row], Any], row: Row) -> Any:
    try:
        return function(dict(row))
    except Exception as error:
        return Raised(error)
