"""Text that a spreadsheet would run as a formula, and the apostrophe that keeps it text."""

from collections.abc import Sequence

from treerules.files.types.shapes import GROUPING
from treerules.files.workspace import Workspace

_FORMULA = r"^([\s\p{Z}]*[-=+@＝＋－＠]|[\t\r])"
_SIGNED_NUMBER = rf"\s*[-+](\p{{Sc}}?[\d.,{GROUPING}]*(e[-+]?\d+)?[%\p{{Sc}}]?|inf|infinity|nan)\s*"


def _is_formula(text: str) -> str:
    # Cells that start with a digit or an ASCII letter need no pattern, and DuckDB skips whole blocks of them.
    may_be = f"({text} < '0' OR {text} BETWEEN ';' AND 'A' OR {text} > '~')"
    is_number = f"regexp_full_match({text}, '{_SIGNED_NUMBER}', 'i')"
    return (
        f"{may_be} AND CASE WHEN {may_be} THEN regexp_matches({text}, '{_FORMULA}') AND NOT {is_number} END"
    )


def escaped(text: str) -> str:
    return f"CASE WHEN {_is_formula(text)} THEN '''' || {text} ELSE {text} END"


def escaped_texts(workspace: Workspace, texts: Sequence[str]) -> list[str]:
    [(safe,)] = workspace.run(f"SELECT list_transform(?::VARCHAR[], lambda x: {escaped('x')})", list(texts))
    return list(safe)


def count_formulas(workspace: Workspace, column: str, table: str) -> int:
    return int(workspace.run(f"SELECT count(*) FROM {table} WHERE {_is_formula(column)}")[0][0])
