"""The runner of generated code."""

import contextlib
import os
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from typing import Any

from toolz import partition_all

from treerules.data.tables import Table
from treerules.errors import Option, TreeRulesError
from treerules.export.code.language import Language
from treerules.export.code.languages import language_named, language_of
from treerules.export.code.source import to_code
from treerules.model.ensemble import Model
from treerules.model.fingerprint import fingerprint
from treerules.model.outputs import OUTPUTS, outputs_of
from treerules.model.schema import Feature
from treerules.model.tree import Tree
from treerules.regions.boundaries import plain_values
from treerules.regions.rows import Row
from treerules.verify.code.programs import Program, built
from treerules.verify.runner import BATCH, Question, Run, plain_rows


def run_code(
    question: Question,
    table: Table | None,
    language: str | None,
    file: str | os.PathLike[str] | None,
    *,
    whole: bool,
) -> Generator[Run, None, None]:
    """Runs a fresh export, or the file. If `whole`, it asks for every output that the code has."""
    model, given = question.model, None if file is None else _text_of(file)
    spoken = (
        language_of(Path(file)) if language is None and file is not None else language_named(str(language))
    )
    code = to_code(model, spoken.name) if given is None else given
    questions = [Question(model, each.name) for each in outputs_of(model)] if whole else [_offered(question)]
    features = _features(question, spoken, given, table)
    # A tree's last output is its rule id, which tells all leaves apart.
    probes = questions[-1].probes({each: plain_values(each) for each in features}, given)
    outputs = [OUTPUTS[each.output] for each in questions]
    with _explaining(model, given), built(model, spoken, code, features, outputs) as program:
        yield from _runs(spoken.name, "probe", probes, program, questions)
        if table is not None:
            yield from _runs(spoken.name, "data", plain_rows(table, features), program, questions)


def _text_of(file: str | os.PathLike[str]) -> str:
    if not isinstance(file, str | os.PathLike) or "\n" in str(file):
        raise TreeRulesError(Option("file", bare=True), " must be the path of a file. Save the code first.")
    try:
        return Path(file).expanduser().read_text(encoding="utf-8-sig")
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
        for each in question.model.features
        if each in tested or (is_named(each.name) and (table is None or each.name in table.names))
    ]


@contextlib.contextmanager
def _explaining(model: Model, code: str | None) -> Iterator[None]:
    try:
        yield
    except TreeRulesError as error:
        if code is None or fingerprint(model) in code:
            raise
        hint = f"The file lacks this model's fingerprint, {fingerprint(model)}, so it may come from another."
        raise TreeRulesError(f"{error}\n{hint}") from error


def _runs(
    engine: str, source: str, rows: Iterator[Row], program: Program, questions: Sequence[Question]
) -> Iterator[Run]:
    for batch in partition_all(BATCH, enumerate(rows)):
        positions, part = zip(*batch)
        (question, answers), *also = (
            (each, [_picked(each, answer) for answer in column])
            for each, column in zip(questions, program(part))
        )
        yield Run(engine, source, part, answers, positions, question, also)


def _picked(question: Question, answer: Any) -> Any:
    classes = question.model.classes
    if question.label is None or not isinstance(answer, Sequence) or len(answer) != len(classes):
        return answer
    return answer[classes.index(question.label)]
