"""An ensemble's raw scores, and the outputs that follow from them, as SQL expressions."""

import math
import sys
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from attrs import evolve, frozen

from treerules.export.sql.arms import case_of
from treerules.export.sql.dialect import Dialect
from treerules.export.sql.predicates import Writer
from treerules.model.ensemble import Ensemble, terms
from treerules.model.outputs import PROBABILITY, RAW_SCORE, Output

_LEVELS_AROUND = 3
"""What stands around a tree takes no more nesting than this many levels of CASE."""
_SAFE_EXPONENT = 700.0
"""exp(700) and exp(-700) are far enough inside float64's range. Some engines fail on leaving it."""


def addends(model: Ensemble, writer: Writer, exact: Dialect, scores: Sequence[int]) -> dict[int, list[str]]:
    """For each of these scores, the CASE of each tree that adds to it."""
    writer = evolve(writer, dialect=evolve(writer.dialect, nesting=exact.nesting - _LEVELS_AROUND))
    found: dict[int, list[str]] = {score: [] for score in scores}
    for term in terms(model):
        if found.keys().isdisjoint(term.scores):
            continue
        case = case_of(term.tree, writer)
        for score, values in zip(term.scores, term.values.T.tolist()):
            if score in found:
                spelled = {value: constant(value, exact) for value in set(values)}
                found[score].append(case.filled([spelled[value] for value in values]))
    return found


def constant(value: float, dialect: Dialect) -> str:
    return dialect.sums.constant.format(dialect.literal(value))


@frozen
class Arithmetic:
    """The steps of `Ensemble`'s formula. Each takes and gives SQL that needs no parentheses."""

    model: Ensemble
    dialect: Dialect

    @property
    def most_terms(self) -> float:
        return self.dialect.sums.most_terms[self.model.precision == "float32"] or math.inf

    def start(self, score: int) -> str:
        return self._constant(self.model.start[score])

    def total(self, start: str, cases: Sequence[str]) -> str:
        if not cases:
            return start
        way = self.dialect.sums
        return f"({(way.float32 if self.model.precision == 'float32' else way.float64)(start, cases)})"

    def raw_score(self, total: str, score: int) -> str:
        model = self.model
        steps = (("/", model.divisor, 1), ("*", model.scale, 1), ("+", model.bias[score], 0))
        tail = "".join(f" {sign} {self._constant(by)}" for sign, by, neutral in steps if by != neutral)
        return f"({total}{tail})" if tail else total

    def scores_behind(self, output: Output, column: int | None) -> Sequence[int]:
        """Those that an output depends on."""
        model = self.model
        if column is not None and model.n_scores > 1 and (output is RAW_SCORE or model.link != "softmax"):
            return [column]
        return [model.cutoff_score] if model.cutoff and column is None else range(model.n_scores)

    def output(self, output: Output, column: int | None, raw: dict[int, str]) -> str:
        model = self.model
        if output is RAW_SCORE:
            return raw[column or 0]
        if not output.is_amount(model):
            return self._label(raw)
        by = self._constant(model.temperature)
        scaled = {at: sql if model.temperature == 1 else f"({sql} / {by})" for at, sql in raw.items()}
        if output is PROBABILITY and model.n_scores < len(model.classes):
            return self._share([scaled[0] if column == 0 else f"- {scaled[0]}"])
        return _LINKS[model.link](self, scaled, column or 0)

    def _label(self, raw: dict[int, str]) -> str:
        model, result = self.model, self.dialect.result
        if cutoff := model.cutoff:
            [other] = (each for each in model.classes if each != cutoff.label)
            test = (
                f"{raw[model.cutoff_score]} {'>=' if cutoff.inclusive else '>'} {self._constant(cutoff.at)}"
            )
            sql = f"CASE WHEN {test} THEN {result(cutoff.label)} ELSE {result(other)} END"
        elif len(raw) == 1:
            sql = result(model.classes[0])
        elif len(raw) == 2:
            first, second = map(result, model.classes)
            sql = f"CASE WHEN {raw[0]} >= {raw[1]} THEN {first} ELSE {second} END"
        else:
            arms = "".join(
                f"\n  WHEN {raw[at]} THEN {result(each)}" for at, each in enumerate(model.classes[:-1])
            )
            largest = self.dialect.sums.greatest(list(raw.values()))
            sql = f"CASE {largest}{arms}\n  ELSE {result(model.classes[-1])}\nEND"
        return self.dialect.double_result.format(sql) if isinstance(model.classes[0], float) else sql

    def _share(self, exponents: Sequence[str]) -> str:
        """1 / (1 + sum of exp). That is a sigmoid, and a softmax too once its numerator is divided out."""
        way, one = self.dialect.sums, self._constant(1.0)
        low, high = self._constant(-_SAFE_EXPONENT), self._constant(_SAFE_EXPONENT)
        powers = (f"EXP({way.least([way.greatest([each, low]), high])})" for each in exponents)
        return f"({one} / ({' + '.join([one, *powers])}))"

    def _exp(self, z: str) -> str:
        if _reach(self.model) < _SAFE_EXPONENT:
            return f"EXP({z})"
        top = math.inf if self.dialect.holds(math.inf) else sys.float_info.max
        overflows = f"{z} > {self._constant(math.log(sys.float_info.max))}"
        power = f"EXP({self.dialect.sums.greatest([z, self._constant(-_SAFE_EXPONENT)])})"
        return f"CASE WHEN {overflows} THEN {self._constant(top)} ELSE {power} END"

    def _constant(self, value: float) -> str:
        return constant(value, self.dialect)


def _rivals(z: dict[int, str], own: int) -> Iterator[str]:
    return (f"{sql} - {z[own]}" for score, sql in z.items() if score != own)


_LINKS: dict[str, Callable[[Arithmetic, dict[int, str], int], str]] = {
    "identity": lambda steps, z, own: z[own],
    "sigmoid": lambda steps, z, own: steps._share([f"- {z[own]}"]),
    "softmax": lambda steps, z, own: steps._share(list(_rivals(z, own))),
    "exp": lambda steps, z, own: steps._exp(z[own]),
    "signed_square": lambda steps, z, own: f"({z[own]} * ABS({z[own]}))",
}


def _reach(model: Ensemble) -> float:
    """No row takes the link's argument further from 0, in an ensemble of one score."""
    total = abs(model.start[0]) + sum(float(np.abs(term.values).max()) for term in terms(model))
    return (total / model.divisor * abs(model.scale) + abs(model.bias[0])) / model.temperature
