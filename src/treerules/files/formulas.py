"""Text that a spreadsheet would run as a formula, and the apostrophe that keeps it text."""

from collections.abc import Sequence

from treerules.files.types.shapes import GROUPING
from treerules.files.workspace import Workspace

_FORMULA = r"^([\s\p{Z}]*[-=+@＝＋－＠]|[\t\r])"
_SIGNED_NUMBER = rf"\s*[-+](\p{{Sc}}?[\d.,{GROUPING}]*(e[-+]?\d+)?[%\p{{Sc}}]?|inf|infinity|nan)\s*"


def _is_formula(text: str) -> str:
    first = f"ascii({text})"  # a digit or an ASCII letter settles most cells without a pattern
    return f"""CASE WHEN {first} BETWEEN 48 AND 57 THEN false WHEN {first} BETWEEN 65 AND 122 THEN false
        WHEN regexp_matches({text}, '{_FORMULA}')
        THEN NOT regexp_full_match({text}, '{_SIGNED_NUMBER}', 'i') END"""


def escaped(text: str) -> str:
    return f"CASE WHEN {_is_formula(text)} THEN '''' || {text} ELSE {text} END"


def escaped_texts(workspace: Workspace, texts: Sequence[str]) -> list[str]:
    [(safe,)] = workspace.run(f"SELECT list_transform(?::VARCHAR[], lambda x: {escaped('x')})", list(texts))
    return list(safe)


def count_formulas(workspace: Workspace, columns: Sequence[str], rows: str) -> Sequence[int]:
    """For each column, given as SQL on `rows`."""
    counts = ", ".join(f"coalesce(count_if({_is_formula(column)}), 0)" for column in columns)
    return workspace.run(f"SELECT {counts} FROM {rows}")[0] if columns else ()
