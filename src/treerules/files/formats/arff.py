"""Weka's ARFF."""

import itertools
import re
from collections.abc import Collection
from pathlib import Path

from attrs import evolve

from treerules.errors import TreeRulesError
from treerules.files.formats.delimited import as_lines, load_text
from treerules.files.formats.layout import Layout
from treerules.files.formats.lines import Separator
from treerules.files.formats.text import Text, open_text, with_line_feeds
from treerules.files.options import ReadOptions
from treerules.files.raw import RawTable
from treerules.files.workspace import Workspace

_ATTRIBUTE = re.compile(r"""(?im)^[ \t]*@attribute\s+('.*?'|".*?"|[^\s{]+)[ \t]*(.*)""")
_OF_CELLS = ("numeric", "real", "integer", "date")


def load_arff(path: Path, options: ReadOptions, expected: Collection[str], workspace: Workspace) -> RawTable:
    try:
        import arff
    except ImportError as error:
        raise TreeRulesError(
            f"Reading {workspace.name} needs liac-arff: pip install 'treerules[arff]'."
        ) from error
    with open_text(path, options, workspace.name) as text:
        content = with_line_feeds("".join(itertools.chain(text.head, text.rest)))
    is_text = [not match[2].lower().startswith(_OF_CELLS) for match in _ATTRIBUTE.finditer(content)]
    try:
        found = arff.load(_ATTRIBUTE.sub(_as_spelled, content).split("\n"))
    except (arff.ArffException, ValueError) as error:
        raise TreeRulesError(f"{workspace.name} is not valid ARFF: {error} Correct the file.") from error
    layout = Layout(Separator(","), tuple(name for name, _ in found["attributes"]))
    rows = Text(list(as_lines(found["data"])), iter(()), text.encoding)
    return evolve(
        load_text(rows, layout, workspace),
        place=lambda row: f"data row {row + 1}",
        stated_text=frozenset(itertools.compress(itertools.count(), is_text)),
        lone_point="decimal",
    )


def _as_spelled(attribute: re.Match[str]) -> str:
    """Asks for numbers and dates as text: the library would round long ids, and has no dates."""
    name, kind = attribute.groups()
    return f"@attribute {name} {'string' if kind.lower().startswith(_OF_CELLS) else kind}"
