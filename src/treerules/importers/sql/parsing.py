"""Parses SQL with sqlglot, finds the expression to read, and says where its parts stand in the text."""

import bisect
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import sqlglot
from attrs import frozen
from sqlglot import Token, TokenType, exp
from sqlglot.errors import ParseError, TokenError

from treerules.errors import Option, Part, TreeRulesError, listing, suggestion
from treerules.export.sql.dialect import Dialect
from treerules.importers.sql.logic import Place

Node = Any
"""An expression of sqlglot, whose classes are typed differently from one release to the next."""

MOST_CHARACTERS = 5_000_000
_MOST_SHOWN = 80
_SQLGLOT_NAMES = {"sqlserver": "tsql", "ansi": "trino"}  # Trino is closest to the standard


def grammar_of(dialect: Dialect) -> sqlglot.Dialect:
    return sqlglot.Dialect.get_or_raise(_SQLGLOT_NAMES.get(dialect.name, dialect.name))


def unwrapped(node: Node) -> Node:
    while isinstance(node, exp.Paren):
        node = node.this
    return node


@frozen(eq=False)
class Script:
    """A text, and the expression in it."""

    text: str
    dialect: Dialect
    grammar: sqlglot.Dialect
    line_starts: Sequence[int]
    keywords: dict[int, list[int]]  # by the id of a CASE: the offsets of CASE, each WHEN, any ELSE, and END
    statement: Node
    column: str | None

    def place_at(self, offset: int) -> Place:
        return _place(self.line_starts, offset)

    def place(self, node: Node) -> Place:
        """sqlglot places only names and literals, so any other node stands where the first of those does."""
        while node is not None:
            if id(node) in self.keywords:
                return self.place_at(self.keywords[id(node)][0])
            if starts := [each.meta["start"] for each in node.walk() if "start" in each.meta]:
                return self.place_at(min(starts))
            node = node.parent
        return Place(1, 1)

    def arms(self, case: Node) -> list[tuple[Place, str]]:
        """The place and the text of each WHEN, and of any ELSE."""
        if id(case) not in self.keywords:
            raise self.refusal(case, "cannot be read. Write it with CASE and WHEN.")
        offsets = self.keywords[id(case)][1:]
        return [(self.place_at(at), _short(self.text[at:end])) for at, end in pairwise(offsets)]

    def shown(self, node: Node) -> str:
        return _short(node.sql(self.grammar, comments=False, unsupported_level=sqlglot.ErrorLevel.IGNORE))

    def refusal(self, node: Node, *problem: Part) -> TreeRulesError:
        return self.place(node).refusal(f"{self.shown(node)} ", *problem)

    def chosen(self) -> tuple[Node, str | None]:
        """The expression to read, and the name that the SQL gives it."""
        node = self.statement
        if isinstance(node, exp.Create) and node.kind == "VIEW" and node.expression:
            node = node.expression.unnest()
        if isinstance(node, exp.Select):
            node = self._selected(node)
        elif self.column is not None and self.column != node.alias:
            raise TreeRulesError("The SQL is no SELECT. Leave ", Option("column", bare=True), " out.")
        return node.unalias(), node.alias or None

    def _selected(self, select: Node) -> Node:
        for key, clause in select.args.items():
            is_table = isinstance(clause, exp.From) and isinstance(clause.this, exp.Table)
            if clause and key not in ("expressions", "order") and not is_table:
                raise self.refusal(
                    clause[0] if isinstance(clause, list) else clause if hasattr(clause, "walk") else select,
                    "could change the rows or columns that the CASE sees. Give the CASE alone, or a SELECT "
                    "from one table with no other clause.",
                )
        computed = [item for item in select.expressions if item.find(exp.Case)] or [
            item for item in select.expressions if not isinstance(item.unalias(), exp.Column | exp.Star)
        ]
        by_name = {item.alias: item for item in computed if item.alias}
        if self.column is not None and self.column not in by_name:
            raise TreeRulesError(
                f"The SELECT computes no column {self.column!r}. {suggestion(self.column, by_name)}"
            )
        item = computed[0] if len(computed) == 1 else by_name.get(self.column or "prediction")
        if item is None and not computed:
            raise self.refusal(select, "computes nothing. Give a CASE expression.")
        if item is None:
            raise TreeRulesError(
                f"The SELECT computes {len(computed)} columns. Give one CASE alone, or pick one with ",
                Option("column"),
                f": {listing(by_name) or 'name it with AS'}.",
            )
        self._check_no_alias_is_read(item, select)
        return item

    def _check_no_alias_is_read(self, item: Node, select: Node) -> None:
        """Engines differ on whether such a name means the table's column or the SELECT's own."""
        aliases = {
            other.alias.casefold()
            for other in select.expressions
            if other is not item
            and not (isinstance(other.unalias(), exp.Column) and other.unalias().name == other.alias)
        }
        for column in item.find_all(exp.Column):
            if not column.table and column.name.casefold() in aliases - {""}:
                raise self.refusal(column, "is also a name that the SELECT gives. Give the CASE alone.")


def parse(text: str, dialect: Dialect, column: str | None) -> Script:
    if not isinstance(text, str):
        raise TreeRulesError(f"The SQL must be text, not a {type(text).__name__}. Read a file first.")
    if len(text) > MOST_CHARACTERS:
        raise TreeRulesError(f"The SQL has {len(text):,} characters, and the limit is {MOST_CHARACTERS:,}.")
    text, grammar = text.removeprefix("\ufeff"), grammar_of(dialect)
    line_starts = [0, *(found.end() for found in re.finditer(r"\r\n?|\n", text))]
    tokenizer, tokens = grammar.tokenizer(), []
    try:
        tokens = tokenizer.tokenize(text)
        parsed: list[Node] = grammar.parser().parse(tokens, text)
    except TokenError:
        end = tokenizer.tokens[-1].end + 1 if tokenizer.tokens else 0
        place = _place(line_starts, len(text) - len(text[end:].lstrip()))
        raise place.refusal("a quote or a comment is not closed, or a literal is misspelt.") from None
    except ParseError as error:
        raise _syntax_error(error, tokens, line_starts, dialect) from None
    statements = [each for each in parsed if each is not None and not isinstance(each, exp.Semicolon)]
    if len(statements) != 1:
        raise TreeRulesError(f"The SQL has {len(statements)} statements. Give one CASE, or a SELECT of it.")
    [statement] = statements
    return Script(text, dialect, grammar, line_starts, _keywords(statement, tokens), statement, column)


def _syntax_error(
    error: ParseError, tokens: Sequence[Token], line_starts: Sequence[int], dialect: Dialect
) -> TreeRulesError:
    found = error.errors[0] if error.errors else {}
    where = found.get("line"), found.get("col")  # the end of a token
    place = _place(line_starts, next((each.start for each in tokens if (each.line, each.col) == where), 0))
    if "recursion" in str(error.args[0]).partition("\n")[0]:
        return place.refusal("the nesting is too deep. Write ELSE CASE WHEN as one more WHEN.")
    reason = re.sub(r" for <class.*| but got <.*", "", found.get("description") or "")
    return place.refusal(f"{found.get('highlight') or 'this'!r} is not valid {dialect.name}: {reason}.")


def _place(line_starts: Sequence[int], offset: int) -> Place:
    line = bisect.bisect_right(line_starts, offset)
    return Place(line, offset - line_starts[line - 1] + 1)


def _short(sql: str) -> str:
    words = " ".join(sql[: 10 * _MOST_SHOWN].split())
    return words if len(words) <= _MOST_SHOWN else words[: _MOST_SHOWN - 3] + "..."


def _keywords(statement: Node, tokens: Sequence[Token]) -> dict[int, list[int]]:
    """Pairs the CASEs of the syntax tree with those among the tokens, as both come in the text's order."""
    cases: list[list[int]] = []
    unclosed: list[list[int]] = []
    for before, token in zip([None, *tokens], tokens):
        if before and before.token_type == TokenType.DOT:  # a column, as in t.end
            continue
        if token.token_type == TokenType.CASE:
            cases.append([token.start])
            unclosed.append(cases[-1])
        elif unclosed and token.token_type in (TokenType.WHEN, TokenType.ELSE, TokenType.END):
            (unclosed.pop() if token.token_type == TokenType.END else unclosed[-1]).append(token.start)
    return {
        id(node): offsets
        for node, offsets in zip(statement.find_all(exp.Case, bfs=False), cases)
        if len(offsets) == 2 + len(node.args["ifs"]) + bool(node.args.get("default"))
    }
