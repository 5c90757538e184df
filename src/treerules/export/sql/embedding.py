"""Escapes SQL for a layer that would take parts of its names and literals for placeholders."""

import re
from collections.abc import Callable

from treerules.errors import check_choice

_ESCAPES: dict[str, Callable[[str], str]] = {
    "pyformat": lambda sql: sql.replace("%", "%%"),
    "sqlalchemy": lambda sql: sql.replace(":", r"\:"),
    # Jinja also turns a bare carriage return into a line feed.
    "jinja": lambda sql: re.sub(r"\{|\r", lambda match: f"{{{{ {match[0]!r} }}}}", sql),
}


def escaped(sql: str, layer: str | None) -> str:
    if layer is None:
        return sql
    check_choice("escape", layer, _ESCAPES)
    return _ESCAPES[layer](sql)
