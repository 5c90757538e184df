"""An expression, or a statement that `to_select` wrote, as a query that can run on other rows."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import pairwise

from attrs import frozen

from treerules.errors import Option, TreeRulesError
from treerules.export.sql.dialect import Dialect
from treerules.export.sql.select import STAGE, results_of
from treerules.model.outputs import RAW_SCORE, outputs_of
from treerules.verification.runner import Question

_NAME = r"(?:\w+|§+|IDENTIFIER\(¤+\))"
_OPENING = re.compile(r"(?is)\s*(?:CREATE\s[\w\s]*?VIEW\s.*?\bAS\b\s*)?(?=(?:SELECT|WITH)\s)")
_SOURCE = re.compile(
    rf"(?i)\s*(?:{_NAME}\.)*({_NAME})(?:\s+(?:AS\s+)?(?!LIMIT\b|OFFSET\b|ORDER\b)({_NAME}))?"
    r"(?=\s*(?:\)|;|$|(?:LIMIT|OFFSET|ORDER)\b))"
)


@frozen
class Query:
    """`over(source, extra)` reads `source` as `alias`, and gives the `extra` columns before its own."""

    over: Callable[[str, Mapping[str, str]], str]
    alias: str
    questions: Mapping[int, Question]  # what its own columns answer, by position


def query_of(
    sql: str, question: Question, dialect: Dialect, alias: str | None, read: Collection[str]
) -> Query:
    """`read` names the columns that the rows will have."""
    bare = masked(sql, dialect)
    if opening := _OPENING.match(bare):
        # Under their own names, H2 would read the stages of the deployed view.
        sql = re.sub(STAGE, lambda found: "treerules_trial" if bare[found.start()] == "t" else STAGE, sql)
        stop = len(bare.rstrip().rstrip(";"))
        return _Statement(sql[opening.end() : stop], bare[opening.end() : stop], dialect).query(
            question, read
        )
    if re.match(r"(?i)\s*CREATE\s", bare):
        raise _foreign("is no SELECT and no view")
    alias, text = "t" if alias is None else alias, sql.strip().rstrip(";")

    def over(source: str, extra: Mapping[str, str]) -> str:
        # The new line ends a comment that closes the expression.
        return f"SELECT {_listed(extra)}{text}\n AS treerules_answer FROM {source} AS {dialect.quote(alias)}"

    return Query(over, alias, {0: question})


def _listed(extra: Mapping[str, str]) -> str:
    return "".join(f"{value} AS {name}, " for name, value in extra.items())


def _foreign(fault: str) -> TreeRulesError:
    return TreeRulesError(
        Option("sql", bare=True),
        f" {fault}. Give a statement as to_select() writes it, or only the expression, from CASE to its END.",
    )


def masked(sql: str, dialect: Dialect) -> str:
    """Of the same length, with blanks for comments, ¤ for text and § for quoted names."""

    def between(opening: str, closing: str, has_escapes: bool) -> str:
        opening, closing = re.escape(opening), re.escape(closing)
        inside = rf"[^{closing}\\]|\\." if has_escapes else f"[^{closing}]"
        return f"{opening}(?:{inside}|{closing}{closing})*+{closing}"

    name, text = dialect.quote("\\"), dialect.text("\\")
    texts = r"(?<!\w)[Ee]" + between("'", "'", True) + "|" + between("'", "'", text == r"'\\'")
    names = between(name[0], name[-1], len(name) > 3) + "|" + between('"', '"', False)
    parts = re.compile(rf"(--[^\n]*|/\*.*?\*/)|({texts})|({names})", re.DOTALL)
    return parts.sub(lambda match: " ¤§"[(match.lastindex or 1) - 1] * len(match[0]), sql)


@frozen
class _Select:
    items: Sequence[tuple[int, int]]  # where each starts and stops
    source: int  # just after FROM


@frozen
class _Statement:
    """A SELECT, after any stages. Each reads the one before it, and the first reads the table."""

    sql: str
    masked: str
    dialect: Dialect

    def query(self, question: Question, read: Collection[str]) -> Query:
        first, *others = selects = list(self._selects()) or [_Select([], 0)]
        if not first.items or not (source := _SOURCE.match(self.masked, first.source)):
            raise _foreign("does not read one whole table")
        alias = self._unquoted(source.span(2 if source[2] else 1))
        # Rows have only the features' columns, and a column that is just passed through plays no part.
        present = {self.dialect.name_key(name) for name in read}
        items = [
            f" 0 AS {self.sql[slice(*kept.span(2 if kept[2] else 1))]}"
            if (kept := self._passed(span))
            and self.dialect.name_key(self._unquoted(kept.span(1))) not in present
            else self.sql[slice(*span)]
            for span in first.items
        ]
        starts = [source.end(), *(each.items[0][0] for each in others), len(self.sql)]
        later = [self.sql[start:stop] for start, stop in pairwise(starts)]

        def over(rows: str, extra: Mapping[str, str]) -> str:
            own = f"{_listed(extra)}{','.join(items)}\nFROM {rows} AS {self.dialect.quote(alias)}"
            return f"{self.sql[: first.items[0][0]]} {own}" + "".join(f" {name}," for name in extra).join(
                later
            )

        return Query(over, alias, self._questions(selects[-1], question, is_staged=bool(others)))

    def _selects(self) -> Iterator[_Select]:
        level, depth, cuts = int(self.masked[:4].upper() == "WITH"), 0, None
        for token in re.finditer(r"(?i)[][(),;]|\b(?:SELECT|FROM|UNION|INTO|UPDATE|DELETE)\b", self.masked):
            word = token[0].upper()
            depth += (word in "([") - (word in ")]")
            if word == "SELECT" and depth <= level and cuts is None:
                level, cuts = depth, [token.end() - 1]
            elif word in (";", "INTO", "UPDATE", "DELETE") or (word == "UNION" and depth <= level):
                raise _foreign("is more than one plain SELECT")
            elif cuts is not None and depth == level and word in (",", "FROM"):
                cuts.append(token.start())
                if word == "FROM":
                    yield _Select([(start + 1, stop) for start, stop in pairwise(cuts)], token.end())
                    cuts = None

    def _passed(self, item: tuple[int, int]) -> re.Match[str] | None:
        """The column and the new name of an item that computes nothing."""
        bare = rf"(?i)\s*(?:(?!\d){_NAME}\.)?(?!\d|(?:TRUE|FALSE|NULL)\b)({_NAME})(?:\s+AS\s+({_NAME}))?\s*"
        return re.compile(bare).fullmatch(self.masked, *item)

    def _unquoted(self, span: tuple[int, int]) -> str:
        text = self.sql[slice(*span)]
        if self.masked[span[0]] != "§":
            return text
        if self.dialect.quote("\\")[1:-1] == "\\":
            return text[1:-1].replace(text[-1] * 2, text[-1])
        return text[1:-1].encode("latin-1", "backslashreplace").decode("unicode_escape").replace("\\`", "`")

    def _questions(self, last: _Select, asked: Question, *, is_staged: bool) -> dict[int, Question]:
        """A column is known by its mark or else by its name. The only one may also go by `asked`."""
        model, quote = asked.model, self.dialect.quote
        results = [
            each for output in {*outputs_of(model), RAW_SCORE} for each in results_of(model, output.name)
        ]
        found: dict[int, Question | None] = {}
        for at, (start, stop) in enumerate(last.items):
            kept = self._passed((start, stop))
            if kept and not (is_staged and re.fullmatch(r"s\d+", self._unquoted(kept.span(1)))):
                continue
            end = start + len(self.masked[start:stop].rstrip())
            code, comment = self.sql[max(start, end - 1000) : end], self.sql[end:stop]
            known = [each for each in results if each.mark in comment] or [
                each
                for each in results
                if code.endswith((f" {quote(each.usual_name)}", f" {each.usual_name}"))
            ]
            found[at] = Question(model, known[0].output.name, known[0].label) if known else None
        if not found or (len(found) > 1 and None in found.values()):
            raise _foreign("has columns that cannot be told to be the model's outputs")
        return {at: question or asked for at, question in found.items()}
