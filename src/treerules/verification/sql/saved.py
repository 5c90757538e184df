"""SQL as it is committed: a dbt model, a chain of views, or a file for an engine that is not at hand."""

import os
import re

from attrs import frozen

from treerules.errors import TreeRulesError
from treerules.export.sql.comments import stated_dialect, stated_weights, weights_mark
from treerules.export.sql.dialect import Dialect
from treerules.export.sql.dialects import dialect_named
from treerules.model.ensemble import Model
from treerules.model.files import as_path
from treerules.verification.report import Report
from treerules.verification.runner import Problem, of_given_code
from treerules.verification.sql.queries import masked

EMBEDDED = ("sqlite", "duckdb")
"""The engines that need no connection."""
TAG = "treerules_jinja"
"""Stands for a Jinja tag, such as the `ref` that names the table."""

_ESCAPED = {"{{ '{' }}": "{", r"{{ '\r' }}": "\r"}
_JINJA = re.compile(r"(?s)(\{#.*?#\}|\{\{-?\s*config\s*\(.*?\)\s*-?\}\})|\{\{.*?\}\}|\{%.*?%\}")
_VIEW = r"CREATE\s+(?:OR\s+REPLACE\s+)?VIEW\s+([^;]+?)\s+AS\s+WITH\s"
_SEAM = re.compile(rf"\sSELECT \* FROM (\w+);\s+{_VIEW}\1 AS \(SELECT \* FROM ([^)]+)\)")


def is_sql_file(file: str | os.PathLike[str] | None) -> bool:
    return str(file).lower().endswith(".sql")


def sql_in(file: str | os.PathLike[str]) -> str:
    try:
        return as_path(file).read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise TreeRulesError(f"{str(file)!r} is not UTF-8 text. Save it as UTF-8.") from error
    except OSError as error:
        raise TreeRulesError(f"Cannot read {str(file)!r}: {error.strerror}. Check the path.") from error


def plain_sql(sql: str, dialect: Dialect) -> str:
    """The one statement that a template or a chain of views amounts to."""
    is_template = any(each in sql for each in _ESCAPED) or re.search(r"\{[{%#]", masked(sql, dialect))
    return _as_one_view(_without_jinja(sql) if is_template else sql, dialect)


def _without_jinja(template: str) -> str:
    """Nothing is run. What `escape` wrote is undone, and comments and `config` are dropped."""
    return _JINJA.sub(lambda tag: " " if tag[1] else _ESCAPED.get(tag[0], TAG), template)


def _as_one_view(sql: str, dialect: Dialect) -> str:
    """Takes out the lines by which each view hands its last stage to the next."""
    bare, pieces, start = masked(sql, dialect), [], 0
    first = re.search(_VIEW, bare)
    before = first and sql[slice(*first.span(1))]
    for seam in _SEAM.finditer(bare):
        view, read = (sql[slice(*seam.span(group))] for group in (2, 3))
        if read != before:
            raise TreeRulesError(f"The view {view} reads {read}, and not {before}. Export the model again.")
        pieces.append(sql[start : seam.start()])
        before, start = view, seam.end()
    return "".join([*pieces, sql[start:]])


@frozen(repr=False)
class HeaderReport(Report):
    """Of SQL that could not be run, so that only its header was compared with the model."""

    @property
    def ok(self) -> bool:
        return not self.problems

    def _summary(self) -> str:
        verdict = "ok: the header names this model" if self.ok else "FAILED: the SQL is stale"
        return f"{verdict}. No row was checked, as that needs a connection"


def header_report(model: Model, sql: object, dialect: str | None) -> Report | None:
    """Whether SQL for an engine that is not at hand is stale. None if it can run, or has no header."""
    if not isinstance(sql, str) or not re.search(r"(?m)^\s*-- *Fingerprint: *\w+\s*$", sql):
        return None
    name = dialect or stated_dialect(sql)
    if name is None or dialect_named(name).name in EMBEDDED:
        return None
    problems = [each.text for each in of_given_code(model, sql, iter(())) if isinstance(each, Problem)]
    if not problems and stated_weights(sql) not in (None, weights_mark(model)):
        problems = ["Its contributions and reasons come from other training weights. Export it again."]
    return HeaderReport((), 0, 0, (), tuple(problems))
