"""The runner of generated code."""

import os
import re
from collections.abc import Generator, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from toolz import partition_all

from treerules.data.tables import Table
from treerules.errors import Option, TreeRulesError
from treerules.export.code.language import Language
from treerules.export.code.languages import language_named, language_of
from treerules.export.code.reasons import options_in
from treerules.export.code.source import to_code
from treerules.model.ensemble import Ensemble, Model
from treerules.model.files import as_path
from treerules.model.inputs import without_computed
from treerules.model.outputs import ALL_OUTPUTS, EXPLANATIONS, PREDICTION, outputs_of
from treerules.model.schema import Feature
from treerules.model.tree import Tree
from treerules.probes import plain_values
from treerules.scoring.rows import Row, plain_rows
from treerules.verification.code.programs import Executable, built, edited_declarations, unfed_fields
from treerules.verification.runner import BATCH, Problem, Question, Run, of_given_code

_COMMENT = re.compile(r"(?m)(^|\s)(#|//) .*")
_CUTOFF = re.compile(
    r"(?i)(?:score\w*|share\w*|rest\w*|sums)(?:\(row\))?(?:\[\d+\])?\)?\s*(>=?)\s*(-?\d+\.?\d*(?:e[-+]?\d+)?)\s*(?:[?{:;,)]|else)"
)


def run_code(
    question: Question,
    table: Table | None,
    language: str | None,
    file: str | os.PathLike[str] | None,
    *,
    whole: bool,
    stated: Mapping[str, Any] | None = None,
) -> Generator[Run | Problem, None, None]:
    """Runs a fresh export, or the file. If `whole`, it asks for every output that the code has.

    A file's reasons are checked with the options in its header, but for those that the user `stated`.
    """
    given = None if file is None else _text_of(file)
    spoken = (
        language_of(Path(file)) if language is None and file is not None else language_named(str(language))
    )
    model = question.model

    def runs() -> Iterator[Run | Problem]:
        if not question.is_explanation:
            every = [Question(model, each.name) for each in outputs_of(model)]
            yield from _checked(every if whole else [_offered(question)], table, spoken, given)
        if given is None:
            asked = [question] if question.is_explanation else []
        else:
            asked = _explanations(question, given, stated or {}, whole=whole)
        if asked:  # on fewer probes, as each costs far more
            yield from _checked(asked, table, spoken, given)

    yield from of_given_code(model, given or "", runs())


def _explanations(question: Question, code: str, stated: Mapping[str, Any], *, whole: bool) -> list[Question]:
    """Those to ask of the given code."""
    options = options_in(code, question.model)
    if options is None and (question.is_explanation or (whole and stated)):
        raise TreeRulesError(
            "The code has no reasons to check. Export it with ", Option("reasons", True), "."
        )
    names = [name for name in EXPLANATIONS if whole or name == question.output]
    return (
        []
        if options is None
        else [Question(question.model, name, **options | dict(stated)) for name in names]
    )


def _exported(question: Question, language: Language) -> str:
    if not question.is_explanation:
        return to_code(question.model, language.name)
    return to_code(
        question.model,
        language.name,
        reasons=True,
        label=question.label,
        top=question.top,
        groups=question.groups,
    )


def _checked(
    questions: Sequence[Question], table: Table | None, language: Language, given: str | None
) -> Iterator[Run | Problem]:
    model, outputs = questions[0].model, [ALL_OUTPUTS[each.output] for each in questions]
    code = _exported(questions[0], language) if given is None else given
    features = _features(questions[0], language, given, table)
    if given is not None and PREDICTION in outputs and not _has_cutoff(given, model):
        yield Problem("The code does not compare the raw score with the model's cutoff. Export it again.")
    for field in unfed_fields(model, language, code, features):
        yield Problem(f"The code reads the field {field}, which is no column that the model tests.")
    if given is not None and (questions[0].is_explanation or options_in(given, model) is None):
        for text in edited_declarations(language, given, lambda: _exported(questions[0], language)):
            yield Problem(
                f"The code declares {text[:80]}, which the model's export does not. Export it again."
            )
    # A tree's last output is its rule id, which tells all leaves apart.
    probes = questions[-1].probes({each: plain_values(each) for each in features}, given)
    with built(model, language, code, features, outputs) as program:
        if (classes := program.classes()) != list(model.classes):
            yield Problem(f"The code lists the classes {classes}, and the model {list(model.classes)}.")
        yield from _runs(language.name, "probe", probes, program, questions)
        if table is not None:
            yield from _runs(language.name, "data", plain_rows(table, features), program, questions)


def _has_cutoff(code: str, model: Model) -> bool:
    """No probe may score between two cutoffs that are close, so the code's own is read."""
    if not isinstance(model, Ensemble) or model.cutoff is None:
        return True
    found = {(sign == ">=", float(number)) for sign, number in _CUTOFF.findall(_COMMENT.sub("", code))}
    return (model.cutoff.inclusive, model.cutoff.at) in found


def _text_of(file: str | os.PathLike[str]) -> str:
    if not isinstance(file, str | os.PathLike) or "\n" in str(file):
        raise TreeRulesError(Option("file", bare=True), " must be the path of a file. Save the code first.")
    try:
        return as_path(file).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise TreeRulesError(f"{str(file)!r} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise TreeRulesError(f"Cannot read {str(file)!r}: {error.strerror}. Check the path.") from None


def _offered(question: Question) -> Question:
    """A tree's raw score is its value or its probabilities, so its code has no function of that name."""
    if isinstance(question.model, Tree) and question.output == "raw_score":
        return Question(
            question.model, "probability" if question.model.classes else "prediction", question.label
        )
    return question


def _features(question: Question, language: Language, code: str | None, table: Table | None) -> list[Feature]:
    """Those that the model tests, and those that only the given code may."""
    tested, literal = set(question.features), language.spellings["text"].literal

    def is_named(name: str) -> bool:
        return code is not None and (literal(name) in code or repr(name) in code)

    return [
        each
        for each in without_computed(question.model.features)
        if each in tested or (is_named(each.name) and (table is None or each.name in table.names))
    ]


def _runs(
    engine: str, source: str, rows: Iterator[Row], program: Executable, questions: Sequence[Question]
) -> Iterator[Run]:
    for batch in partition_all(BATCH, enumerate(rows)):
        positions, part = zip(*batch)
        (question, answers), *also = (
            (each, [_picked(each, answer) for answer in column])
            for each, column in zip(questions, program.answers(part))
        )
        yield Run(engine, source, part, answers, positions, question, also)


def _picked(question: Question, answer: Any) -> Any:
    classes = question.model.classes
    if (
        question.label is None
        or question.is_explanation
        or not isinstance(answer, Sequence)
        or len(answer) != len(classes)
    ):
        return answer
    return answer[classes.index(question.label)]
