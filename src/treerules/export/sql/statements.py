"""Writes out a chain of stages: as a query, as a view, or as several views of which each reads the last."""

import re
from collections.abc import Sequence

from attrs import frozen

from treerules.errors import Option, TreeRulesError
from treerules.export.rendering import render
from treerules.export.sql.dialect import Dialect
from treerules.export.sql.literals import escaped
from treerules.export.sql.sizes import check_select_list, check_size, shrinking
from treerules.export.sql.stages import ALIAS, Stage
from treerules.model.ensemble import Model

Name = str | Sequence[str]
"""One identifier, or the parts of a qualified name."""

_MOST_VIEWS = 12
"""BigQuery nests 16 views, and the user's own need some of those."""
_SEAM = 2000
"""Bytes that are left in a view, for the lines that read the view before it and feed the next."""
_ENDING = re.compile(r"(;\s*(--[^\n'\"]*\s*)*)+\Z")  # a semicolon, and comments after it
_JINJA_TAG = re.compile(r"\{[{%#]")


def name_parts(name: Name, dialect: Dialect) -> tuple[str, ...]:
    if not isinstance(name, str | tuple | list) or not name:
        raise TreeRulesError(
            f"A table's name must be text, or a tuple such as (schema, table), not {name!r}."
        )
    parts = (name,) if isinstance(name, str) else tuple(name)
    for part in parts:
        if not isinstance(part, str):
            raise TreeRulesError(f"A name must be text, not {part!r}.")
        if not re.fullmatch(dialect.name_pattern, part):
            cure = f"Give its parts as a tuple: {tuple(part.split('.'))}" if "." in part else "Rename it"
            raise TreeRulesError(f"{dialect.name} cannot have a table named {part!r}. {cure}.")
    return parts


@frozen
class Source:
    """What follows FROM, as its layer is to get it, and the `escape` of all else."""

    sql: str
    escape: str | None

    @classmethod
    def of(cls, table: Name | None, query: str | None, dialect: Dialect, escape: str | None) -> "Source":
        option = Option("query", bare=True)
        if (table is None) == (query is None):
            raise TreeRulesError("Give either the name of a table or a ", option, ", and not both.")
        if isinstance(table, str) and re.match(r"\{\{\s*(ref|source)\(", table):
            raise TreeRulesError(f"{table} would be quoted as a table's name. Give it as the ", option, ".")
        if table is not None:
            return cls(escaped(dialect.quote(*name_parts(table, dialect)), escape), escape)
        if not isinstance(query, str) or not (text := _ENDING.sub("", query).strip()):
            raise TreeRulesError(option, f" must be the text of a SELECT, not {query!r}.")
        if re.fullmatch(r"[\w.]+", text):
            raise TreeRulesError(
                option, f" must be the text of a SELECT. Give {text!r} as the table instead."
            )
        if escape is None and _JINJA_TAG.search(re.sub("'[^']*'", "", text)):
            escape = "jinja"  # or the template would run a label such as {{x}}
        return cls(text if re.fullmatch(r"\{\{[^{}]*\}\}", text) else f"(\n{text}\n)", escape)


@frozen
class Statement:
    model: Model
    dialect: Dialect
    comments: Sequence[str]
    source: Source
    stages: Sequence[Stage]
    items: Sequence[str]  # of the final SELECT

    def query(self) -> str:
        *tables, last = self._selects()
        sql = self._written(self.comments, None, tables, last)
        check_size(sql, self.dialect, self.model)
        return sql

    def views(self, name: tuple[str, ...]) -> str:
        """One view if it fits. Else `<name>_1`, `<name>_2` and so on come first."""
        *tables, last = self._selects()
        whole, limit = self._written(self.comments, name, tables, last), self.dialect.view_bytes
        if limit is None:
            check_size(whole, self.dialect, self.model)
        if limit is None or len(whole.encode()) <= limit:
            return whole
        opening: list[str] = []  # reads the view before
        statements, comments, start = [], self.comments, 0
        for number, stop in enumerate(self._cuts([*tables, last], limit), 1):
            part, stage = (*name[:-1], f"{name[-1]}_{number}"), self.stages[stop - 1].name
            own = [*opening, *tables[start:stop]]
            statements.append(self._written(comments, part, own, f"SELECT * FROM {stage}"))
            comments, opening = (), [f"{stage} AS (SELECT * FROM {self._escaped(self.dialect.quote(*part))})"]
            start = stop
        return ";\n\n".join([*statements, self._written(comments, name, [*opening, *tables[start:]], last)])

    def _cuts(self, selects: Sequence[str], limit: int) -> list[int]:
        """The stages with which a new view begins."""
        sizes, room = [len(each.encode()) + 2 for each in selects], limit - _SEAM
        sizes[0] += len(self._written(self.comments, None, [], "").encode())
        cuts, size = list[int](), 0
        for at, own in enumerate(sizes):
            if size + own > room:
                cuts, size = [*cuts, at], 0
            size += own
        problem = f"A view in {self.dialect.name} holds {limit:,} bytes, and this model needs"
        if max(sizes) > room:
            cure = shrinking(self.model, room / max(sizes), each_tree=not any(s.tables for s in self.stages))
            raise TreeRulesError(f"{problem} {max(sizes):,} in one piece. {cure}.")
        if len(cuts) >= _MOST_VIEWS:
            cure = shrinking(self.model, _MOST_VIEWS / (len(cuts) + 1))
            raise TreeRulesError(f"{problem} a chain of more than {_MOST_VIEWS} views. {cure}.")
        return cuts

    def _selects(self) -> list[str]:
        """The definition of each stage, and then the final SELECT."""
        sources = [self.source.sql, *(stage.name for stage in self.stages)]
        way = self.dialect.sums
        fence = f" {way.fence}".rstrip()
        tables = [
            f"{self._escaped(stage.tables)}{stage.name} AS (\n"
            f"{self._select(stage.items, source, way.opening)}{self._escaped(stage.joined)}{fence}\n)"
            for stage, source in zip(self.stages, sources)
        ]
        return [*tables, self._select(self.items, sources[-1])]

    def _select(self, items: Sequence[str], source: str, opening: str = "SELECT") -> str:
        listed = ",\n  ".join(items)
        check_select_list(listed, self.dialect, self.model, is_whole=not self.stages)
        return f"{opening}\n  {self._escaped(listed)}\nFROM {source} AS {self.dialect.quote(ALIAS)}"

    def _written(
        self, comments: Sequence[str], view: Sequence[str] | None, tables: Sequence[str], select: str
    ) -> str:
        return render(
            "select.jinja",
            comments=list(map(self._escaped, comments)),
            view=view and self._escaped(self.dialect.quote(*view)),
            tables=tables,
            select=select,
        ).removesuffix("\n")

    def _escaped(self, sql: str) -> str:
        return escaped(sql, self.source.escape)
