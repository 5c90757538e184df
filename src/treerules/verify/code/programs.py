"""Turns source code into a function from rows to answers.

Python runs in this process. Any other language is built in a temporary folder with a driver, from
`templates/code/drivers/`, that reads rows and writes answers as `wire.py` says.
"""

import contextlib
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from treerules.errors import TreeRulesError
from treerules.export.code.language import Language
from treerules.export.code.source import variables_of
from treerules.export.code.text import camel_case
from treerules.export.rendering import render
from treerules.model.ensemble import Model
from treerules.model.outputs import Output
from treerules.model.schema import Feature
from treerules.regions.rows import Row
from treerules.verify.code.toolchains import TOOLCHAINS, Toolchain
from treerules.verify.code.wire import read_answers, written_rows
from treerules.verify.runner import called

Program = Callable[[Sequence[Row]], Sequence[Sequence[Any]]]
"""Gives a column of answers for each output."""

_MOST_LINES_SHOWN = 12


@contextlib.contextmanager
def built(
    model: Model, language: Language, code: str, features: Sequence[Feature], outputs: Sequence[Output]
) -> Iterator[Program]:
    if language.name == "python":
        yield _python(code, outputs)
        return
    tools = TOOLCHAINS[language.name]
    for program in tools.programs:
        if shutil.which(program) is None:
            raise TreeRulesError(f"Checking {language.name} needs {program} on the PATH. {tools.install}")
    declared = re.search(tools.declaration, code)
    if declared is None:
        raise TreeRulesError(
            f"The file is not {language.name} that to_code wrote. Check the file and its language."
        )
    variables, name = variables_of(model, language), declared["name"]
    driver = render(
        f"code/drivers/{language.name}.jinja",
        name=name,
        model=model,
        outputs=outputs,
        names=[language.spellings["text"].literal(each.name) for each in features],
        fields=[(each, _field(variables[each.name], code, tools)) for each in features],
        label_type=type(model.classes[0]).__name__ if model.classes else "float",
        camel_case=camel_case,
    )
    with tempfile.TemporaryDirectory(prefix="treerules-") as folder:
        for path, text in tools.files(name, code, driver).items():
            Path(folder, path).parent.mkdir(exist_ok=True)
            Path(folder, path).write_text(text, encoding="utf-8")
        if tools.build:
            _output_of([part.format(name=name) for part in tools.build], folder)
        command = [part.format(folder=folder) for part in tools.run]

        def run(rows: Sequence[Row]) -> Sequence[Sequence[Any]]:
            printed = _output_of(command, folder, written_rows(rows, features, tools.encode))
            return read_answers(printed, len(rows), [bool(each.classes(model)) for each in outputs])

        yield run


def _field(variable: str, code: str, tools: Toolchain) -> str | None:
    """A stale file's struct may lack it. The file then answers without it, and so shows where it differs."""
    return variable if re.search(tools.field.format(variable), code) else None


def _output_of(command: Sequence[str], folder: str, given: str = "") -> str:
    done = subprocess.run(
        command, cwd=folder, input=given, capture_output=True, encoding="utf-8", errors="replace"
    )
    if done.returncode:
        said = "".join(f"\n{line[:200]}" for line in done.stderr.strip().splitlines()[:_MOST_LINES_SHOWN])
        raise TreeRulesError(
            f"{Path(command[0]).name} failed on the code, with status {done.returncode}:{said}"
        )
    return done.stdout


def _python(code: str, outputs: Sequence[Output]) -> Program:
    module: dict[str, Any] = {"__name__": "exported"}
    try:
        exec(compile(code, "model.py", "exec"), module)
        functions = [module[each.function] for each in outputs]
    except Exception as error:
        raise TreeRulesError(
            f"The file is not Python that to_code wrote: {error!r}. Export it again."
        ) from error
    return lambda rows: [[called(function, row) for row in rows] for function in functions]
