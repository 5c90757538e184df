"""Takes an ensemble's SQL apart to check the raw scores, where its output would hide an edit of the trees."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from treerules.export.sql.dialect import Dialect
from treerules.export.sql.formulas import Speller
from treerules.model.ensemble import Ensemble
from treerules.model.program import lower
from treerules.verification.runner import Question
from treerules.verification.sql.queries import masked

_TOKEN = re.compile(r"(?i)¤+|§+|\d+\.?\d*(?:e[-+]?\d+)?|\w+|\S")
_SCORE = "treerules_score_"
_SUM = re.compile(r"\W(?:treerules_)?s\d+\W")  # in any quotes


class _Token(NamedTuple):
    key: object  # equal for spellings that mean the same
    start: int
    stop: int


def _tokens(sql: str, dialect: Dialect) -> list[_Token]:
    def key(found: re.Match[str]) -> object:
        if found[0][0] in "¤§":
            return sql[found.start() : found.end()]
        return float(found[0]) if found[0][0] in "0123456789" else found[0].lower()

    return [_Token(key(found), *found.span()) for found in _TOKEN.finditer(masked(sql, dialect))]


def hides_edits(question: Question) -> bool:
    """A label does, and so do the level stretches of an isotonic calibration."""
    model = question.model
    if not isinstance(model, Ensemble) or not model.classes or question.output == "raw_score":
        return False
    is_isotonic = any(step.operation == "interpolate" for steps in model.after_link for step in steps)
    return question.output == "prediction" or (is_isotonic and not model.has_folds)


def with_raw_scores(sql: str, question: Question, dialect: Dialect) -> dict[int, str] | None:
    """For each raw score, the SQL with that score in place of the output.

    None if the SQL does not make the output as the model does, such as by the same cutoff.
    """
    model = question.model
    assert isinstance(model, Ensemble)
    column = None if question.output != "probability" else model.classes.index(question.label)
    program = lower(model)
    deciding = program.outputs["probability" if model.has_folds else "raw_score"]  # folds have no one score
    raw = program.items(deciding) or [deciding]
    marks = {formula: f"{_SCORE}{score}" for score, formula in enumerate(raw)}
    decision = Speller(program, dialect, marks, column).output(question.output)
    scores = [score for score in range(len(raw)) if re.search(rf"{_SCORE}{score}\b", decision)]
    if _SCORE not in decision:  # there is only one class
        return {}
    pattern, tokens = [each.key for each in _tokens(decision, dialect)], _tokens(sql, dialect)
    found = list(_matches(pattern, tokens))
    if len(found) != 1:
        return None
    [(whole, operands)] = found

    def text(part: Sequence[_Token]) -> str:
        return sql[part[0].start : part[-1].stop]

    before, after = sql[: whole[0].start], sql[whole[-1].stop :]
    return {score: before + text(operands[f"{_SCORE}{score}"]) + after for score in scores}


def _matches(
    pattern: Sequence[object], tokens: Sequence[_Token]
) -> Iterator[tuple[Sequence[_Token], dict[str, Sequence[_Token]]]]:
    """The runs of tokens that follow the pattern, with the same operand wherever it names the same score."""
    for first in (at for at, token in enumerate(tokens) if token.key == pattern[0]):
        at, operands = first, dict[str, Sequence[_Token]]()
        for wanted in pattern:
            if isinstance(wanted, str) and wanted.startswith(_SCORE):
                operand = tokens[at : _end_of_operand(tokens, at)]
                known = operands.setdefault(wanted, operand)
                is_same = bool(operand) and [each.key for each in known] == [each.key for each in operand]
                at += len(operand)
            else:
                is_same, at = at < len(tokens) and tokens[at].key == wanted, at + 1
            if not is_same:
                break
        else:
            yield tokens[first:at], operands


def _end_of_operand(tokens: Sequence[_Token], start: int) -> int:
    """A raw score is a sum in brackets, or a column of the last stage. Anything else takes no token."""
    keys = [token.key for token in tokens[start : start + 3]]
    if keys[:1] == ["("]:
        depth = 0
        for at in range(start, len(tokens)):
            depth += (tokens[at].key == "(") - (tokens[at].key == ")")
            if not depth:
                return at + 1
    return start + 3 if keys[1:2] == ["."] and _SUM.fullmatch(str(keys[-1])) else start
