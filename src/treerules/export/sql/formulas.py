"""An ensemble's program as SQL: the sums of its trees, and the steps that follow from them."""

import itertools
import math
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from attrs import evolve, frozen

from treerules.export.sql.arms import all_of, case_of
from treerules.export.sql.dialect import Dialect
from treerules.export.sql.predicates import Writer
from treerules.export.sql.sums import added
from treerules.model.ensemble import Ensemble, Model, Term
from treerules.model.formula import Call, ClassLabel, Formula, Sum
from treerules.model.program import Program, lower
from treerules.model.tree import outline
from treerules.regions.boxes import node_boxes

MOST_RULES = 32
"""A scorecard of up to this many rules is one plain sum on every engine."""
_LEVELS_AROUND = 3
"""What stands around a tree takes no more nesting than this many levels of CASE."""
_SAFE_EXPONENT = 700.0
"""exp(700) and exp(-700) are far enough inside float64's range. Some engines fail on leaving it."""


@frozen
class Adder:
    """Adds up the trees, in the program's precision."""

    program: Program
    dialect: Dialect
    has_rules: bool  # as a scorecard has

    @classmethod
    def of(cls, model: Model, dialect: Dialect) -> "Adder":
        return cls(lower(model), dialect, isinstance(model, Ensemble) and model.is_scorecard)

    @property
    def most_terms(self) -> float:
        return self.dialect.sums.most_terms[self.program.precision == "float32"] or math.inf

    def sums_behind(self, outputs: Iterable[tuple[str, int | None]]) -> list[int]:
        """Those that some outputs, each with its column, depend on."""
        program = self.program
        parts = (part for name, column in outputs for part in program.behind(program.outputs[name], column))
        return sorted({part.position for part in parts if isinstance(part, Sum)})

    def addends(self, writer: Writer, positions: Sequence[int]) -> dict[int, list[str]]:
        """For each of these sums, the CASE of each tree that adds to it."""
        writer = evolve(writer, dialect=evolve(writer.dialect, nesting=self.dialect.nesting - _LEVELS_AROUND))
        found: dict[int, list[str]] = {position: [] for position in positions}
        for term in self.program.terms:
            if found.keys().isdisjoint(term.scores):
                continue
            if self.has_rules and term.values.shape[1] == 1 == np.count_nonzero(term.values):
                found[term.scores[0]].append(self._rule(term, writer))
                continue
            case = case_of(term.tree, writer)
            for position, values in zip(term.scores, term.values.T.tolist()):
                if position in found:
                    spelled = {value: constant(value, self.dialect) for value in set(values)}
                    found[position].append(case.filled([spelled[value] for value in values]))
        if offset := self.program.offset:
            found[0].insert(0 if offset.is_first else len(found[0]), writer.value(offset.feature))
        return found

    def _rule(self, term: Term, writer: Writer) -> str:
        """A tree in which one leaf has points. Whole points are exact as they stand, in a sum of doubles."""
        [leaf] = np.flatnonzero(term.values)
        box, points = node_boxes(term.tree)[outline(term.tree).leaves[leaf]], term.values.item(leaf)
        is_whole = points.is_integer() and abs(points) < 2**24
        spelled = int(points) if is_whole else constant(points, self.dialect)
        return f"CASE WHEN {all_of(map(writer.predicate, box.values())).sql} THEN {spelled} ELSE 0 END"

    def start(self, position: int) -> str:
        return constant(self.program.start[position], self.dialect)

    def total(self, start: str, cases: Sequence[str]) -> str:
        if not cases:
            return start
        way = self.dialect.sums
        if self.program.precision == "float32":
            return f"({way.float32(start, cases)})"
        is_short = self.has_rules and len(self.program.terms) <= MOST_RULES
        return f"({(added if is_short else way.float64)(start, cases)})"


def constant(value: float, dialect: Dialect) -> str:
    return dialect.sums.constant.format(dialect.literal(value))


@frozen
class Speller:
    """Spells formulas, as SQL that needs no parentheses. Each step is written out wherever it is named."""

    program: Program
    dialect: Dialect
    known: Mapping[Formula, str]  # the SQL of the sums, or of whatever else need not be spelt
    column: int | None = None  # the class that is wanted, of an output with a number for each

    def output(self, name: str, if_known: str | None = None) -> str:
        """It is NULL where `if_known` is, as where an offset is missing."""
        formula, classes = self.program.outputs[name], self.program.classes
        items = self.program.items(formula)
        sql: str = self.spelled(items[self.column or 0] if items else formula)
        has_float_labels = name == "prediction" and classes and isinstance(classes[0], float)
        sql = self.dialect.double_result.format(sql) if has_float_labels else sql
        return f"CASE WHEN {if_known} IS NOT NULL THEN {sql} END" if if_known else sql

    def spelled(self, formula: Formula) -> Any:
        """A list gives the SQL of each of its items."""
        if formula in self.known:
            return self.known[formula]
        match formula:
            case str():
                return self.spelled(self.program.steps[formula])
            case ClassLabel(position):
                return self.dialect.result(self.program.classes[position])
            case Call(operation, operands):
                return _OPERATIONS[operation](self, formula, *map(self.spelled, operands))
        assert isinstance(formula, float)
        return constant(formula, self.dialect)

    def share(self, exponents: Iterable[str]) -> str:
        """1 / (1 + sum of exp). That is a sigmoid, and a softmax too once its numerator is divided out."""
        way, (one, low, high) = self.dialect.sums, map(self.spelled, (1.0, -_SAFE_EXPONENT, _SAFE_EXPONENT))
        powers = (f"EXP({way.least([way.greatest([each, low]), high])})" for each in exponents)
        return f"({one} / ({' + '.join([one, *powers])}))"


def _softmax(sql: Speller, call: Call, scores: list[str]) -> str:
    own = sql.column or 0
    return sql.share(f"{score} - {scores[own]}" for at, score in enumerate(scores) if at != own)


def _exp(sql: Speller, call: Call, z: str) -> str:
    if not sql.program.offset and _reach(sql.program, call.operands[0]) < _SAFE_EXPONENT:
        return f"EXP({z})"
    top = math.inf if sql.dialect.holds(math.inf) else sys.float_info.max
    power = f"EXP({sql.dialect.sums.greatest([z, sql.spelled(-_SAFE_EXPONENT)])})"
    overflows = f"{z} > {sql.spelled(math.log(sys.float_info.max))}"
    return f"CASE WHEN {overflows} THEN {sql.spelled(top)} ELSE {power} END"


def _reach(program: Program, score: Formula) -> float:
    """No row takes a score further from 0, if it only rises or only falls with one sum."""
    farthest = max(map(abs, program.start)) + sum(float(np.abs(term.values).max()) for term in program.terms)
    needed = set(program.behind(score))
    ends = np.tile([[-farthest], [farthest]], len(program.start))
    return float(
        np.abs(program.value_of(score, [each for each in program.steps if each in needed], ends)).max()
    )


def _logit(sql: Speller, call: Call, share: str, least: str) -> str:
    greatest = sql.dialect.sums.greatest
    return (
        f"{sql.dialect.ln}({greatest([share, least])} / {greatest([f'{sql.spelled(1.0)} - {share}', least])})"
    )


def _interpolate(sql: Speller, call: Call, x: str, knots: tuple[float, ...]) -> str:
    points, number = list(zip(knots[::2], knots[1::2])), sql.spelled
    arms = [f"WHEN {x} < {number(knots[0])} THEN {number(knots[1])}"]
    for (x0, y0), (x1, y1) in itertools.pairwise(points):
        rise = f"{number((y1 - y0) / (x1 - x0))} * ({x} - {number(x0)}) + " * (y0 != y1)
        arms.append(f"WHEN {x} < {number(x1)} THEN {rise}{number(y0)}")
    return "(CASE\n  " + "\n  ".join([*arms, f"ELSE {number(knots[-1])}"]) + "\nEND)"


def _first_largest(sql: Speller, call: Call, scores: list[str]) -> str:
    *labels, last = map(sql.dialect.result, sql.program.classes)
    if len(scores) < 3:
        return f"CASE WHEN {scores[0]} >= {scores[1]} THEN {labels[0]} ELSE {last} END" if labels else last
    arms = "".join(f"\n  WHEN {score} THEN {label}" for score, label in zip(scores, labels))
    return f"CASE {sql.dialect.sums.greatest(scores)}{arms}\n  ELSE {last}\nEND"


def _pattern(text: str) -> Callable[..., str]:
    return lambda sql, call, *operands: text.format(*operands)


_OPERATIONS: dict[str, Callable[..., Any]] = {
    "add": _pattern("({0} + {1})"),
    "subtract": _pattern("({0} - {1})"),
    "multiply": _pattern("({0} * {1})"),
    "divide": _pattern("({0} / {1})"),
    "exp": _exp,
    "sigmoid": lambda sql, call, z: sql.share([f"- {z}"]),
    "signed_square": _pattern("({0} * ABS({0}))"),
    "square": _pattern("({0} * {0})"),
    "logit": _logit,
    "knots": lambda sql, call, *numbers: call.operands,
    "interpolate": _interpolate,
    "list": lambda sql, call, *items: list(items),
    "softmax": _softmax,
    "if_above": _pattern("CASE WHEN {0} > {1} THEN {2} ELSE {3} END"),
    "if_at_least": _pattern("CASE WHEN {0} >= {1} THEN {2} ELSE {3} END"),
    "first_largest": _first_largest,
}
"""Those on inputs are in `inputs.py`."""
