"""Turns source code into a function from rows to answers.

The code is built in a temporary folder with a driver, from its language's `driver.jinja`, that reads rows and
writes answers as `wire.py` says. Python too runs in a process of its own, so nothing that it does can end the
check.
"""

import contextlib
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from attrs import frozen

from treerules.errors import TreeRulesError
from treerules.export.code.language import Language
from treerules.export.code.source import fields_of
from treerules.export.code.text import camel_case
from treerules.export.rendering import render
from treerules.model.ensemble import Model
from treerules.model.outputs import EXPLANATIONS, Output
from treerules.model.schema import Feature
from treerules.scoring.rows import Row
from treerules.verification.code.toolchains import TOOLCHAINS
from treerules.verification.code.wire import read_answers, written_rows

_MOST_LINES_SHOWN = 12


@frozen
class Executable:
    run: Callable[[Sequence[Row]], tuple[list[Any], list[list[Any]]]]

    def classes(self) -> list[Any]:
        """Those that the code lists, in the order of its probabilities."""
        return self.run([])[0]

    def answers(self, rows: Sequence[Row]) -> list[list[Any]]:
        """A column for each output."""
        return self.run(rows)[1]


@contextlib.contextmanager
def built(
    model: Model, language: Language, code: str, features: Sequence[Feature], outputs: Sequence[Output]
) -> Iterator[Executable]:
    tools = TOOLCHAINS[language.name]
    for program in tools.programs:
        if shutil.which(program) is None:
            raise TreeRulesError(f"Checking {language.name} needs {program} on the PATH. {tools.install}")
    declared = re.search(tools.declaration, code)
    if declared is None:
        raise TreeRulesError(
            f"The file is not {language.name.capitalize()} that to_code wrote. Check the file and its "
            "language."
        )
    variables, name = fields_of(model, language), declared["name"]
    declared_fields = tools.fields(code)  # a stale file may lack one, and then shows where it differs
    driver = render(
        f"code/{language.name}/driver.jinja",
        name=name,
        model=model,
        outputs=outputs,
        names=[language.spellings["text"].literal(each.name) for each in features],
        fields=[
            (each, variables[each.name] if variables[each.name] in declared_fields else None)
            for each in features
        ],
        label_type=type(model.classes[0]).__name__ if model.classes else "float",
        has_many=f"{name}_predict_many(" in code,
        camel_case=camel_case,
    )
    with tempfile.TemporaryDirectory(prefix="treerules-") as folder:
        for path, text in tools.files(name, code, driver).items():
            Path(folder, path).parent.mkdir(exist_ok=True)
            Path(folder, path).write_text(text, encoding="utf-8")
        if tools.build:
            _output_of([part.format(name=name) for part in tools.build], folder)
        command = [part.replace("{folder}", folder) for part in tools.run]

        are_lists = [bool(each.classes(model)) or each.name in EXPLANATIONS for each in outputs]

        def run(rows: Sequence[Row]) -> tuple[list[Any], list[list[Any]]]:
            printed = _output_of(command, folder, written_rows(rows, features, tools.encode))
            return read_answers(printed, len(rows), are_lists)

        yield Executable(run)


def unfed_fields(model: Model, language: Language, code: str, features: Sequence[Feature]) -> list[str]:
    """The fields of the row's struct that no probe fills. They would stay as they start, and hide a test."""
    variables = fields_of(model, language)
    fed = {variables[each.name] for each in features}
    return [field for field in TOOLCHAINS[language.name].fields(code) if field not in fed]


def edited_declarations(language: Language, code: str, fresh: Callable[[], str]) -> list[str]:
    """Those that no driver runs, and that differ from a `fresh` export's by more than their layout."""

    def found(text: str) -> dict[str, str]:
        parts = re.findall(TOOLCHAINS[language.name].unrun, text)
        return {re.sub(r"""[\s\\,'"]""", "", each): " ".join(each.split()) for each in parts}

    given = found(code)
    return [given[key] for key in sorted(given.keys() - found(fresh()).keys())] if given else []


def _output_of(command: Sequence[str], folder: str, given: str = "") -> str:
    done = subprocess.run(
        command, cwd=folder, input=given, capture_output=True, encoding="utf-8", errors="replace"
    )
    if done.returncode:
        said = "".join(f"\n{line[:200]}" for line in done.stderr.strip().splitlines()[:_MOST_LINES_SHOWN])
        raise TreeRulesError(
            f"{Path(command[0]).name} failed on the code, with status {done.returncode}. If it was edited, "
            f"or written by an earlier release, export it again.{said}"
        )
    return done.stdout
