"""An expression, or a statement that `to_select` wrote, as a query that can run on other rows."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import accumulate, pairwise

from attrs import evolve, frozen

from treerules.errors import Option, TreeRulesError
from treerules.export.sql.comments import stated_groups
from treerules.export.sql.dialect import Dialect
from treerules.export.sql.results import Result, marked_explanation, results_of
from treerules.export.sql.stages import STAGE
from treerules.model.outputs import RAW_SCORE, outputs_of
from treerules.model.scalars import Label
from treerules.verification.runner import Question

_NAME = r"(?:\w+|§+|IDENTIFIER\(¤+\))"
_OPENING = re.compile(r"(?is)\s*(?:CREATE\s[\w\s]*?VIEW\s.*?\bAS\b\s*)?(?=(?:SELECT|WITH)\s)")
_SOURCE = re.compile(
    rf"(?i)\s*(?:{_NAME}\.)*({_NAME})(?:\s+(?:AS\s+)?(?!LIMIT\b|OFFSET\b|ORDER\b)({_NAME}))?"
    r"(?=\s*(?:\)|;|$|(?:LIMIT|OFFSET|ORDER)\b))"
)
_NAMED = re.compile(rf"(?is).*\sAS\s+({_NAME})\s*")
_STAR = re.compile(rf"(?is)\s*(?:{_NAME}\.)?\*(?:\s*(?:EXCEPT|EXCLUDE)\s*\([^()]*\))?\s*")
_HINT = re.compile(r"\s*/\*\+.*?\*/")  # for the planner, which must stay next to its SELECT
_TABLE_OF_PATHS = re.compile(rf"{STAGE}\w*[a-z]\s+AS\s*\(\s*$")  # a stage's name ends in its number
_ROWS_TO_EXPLAIN = re.compile(rf"\(SELECT DISTINCT [^()]+ FROM {STAGE}\w*\d(?=\))")


@frozen
class Query:
    """`over(source, extra)` reads `source` as `alias`, and gives the `extra` columns before its own."""

    over: Callable[[str, Mapping[str, str]], str]
    alias: str
    questions: Mapping[int, Question]  # what its own columns answer, by position
    beside_all: Sequence[str] = ()  # the names of its own columns, if it also keeps all of the table's


def query_of(
    sql: str, question: Question, dialect: Dialect, alias: str | None, read: Collection[str]
) -> Query:
    """`read` names the columns that the rows will have."""
    bare = masked(sql, dialect)
    if opening := _OPENING.match(bare):
        # Under their own names, H2 would read the stages of the deployed view.
        sql = re.sub(STAGE, lambda found: "treerules_trial" if bare[found.start()] == "t" else STAGE, sql)
        question = evolve(question, groups=question.groups or stated_groups(sql) or None)
        stop = len(bare.rstrip().rstrip(";"))
        return _Statement(sql[opening.end() : stop], bare[opening.end() : stop], dialect).query(
            question, read
        )
    if re.match(r"(?i)\s*CREATE\s", bare):
        raise _foreign("is no SELECT and no view")
    if question.is_explanation:
        raise _foreign(f"is one expression, and has no {question.output}")
    alias, text = "t" if alias is None else alias, sql.strip().rstrip(";")

    def over(source: str, extra: Mapping[str, str]) -> str:
        # The new line ends a comment that closes the expression.
        return f"SELECT {_listed(extra)}{text}\n AS treerules_answer FROM {source} AS {dialect.quote(alias)}"

    return Query(over, alias, {0: question})


def with_contributions(sql: str, reason: Question, dialect: Dialect) -> str | None:
    """The statement with the contributions behind its reasons as its columns, if it has any."""
    bare, classes = masked(sql, dialect), reason.model.classes
    opening = _OPENING.match(bare)
    start, stop = opening.end() if opening else 0, len(bare.rstrip().rstrip(";"))
    column = None if reason.label is None else classes.index(reason.label)
    statement = _Statement(sql[start:stop], bare[start:stop], dialect)
    return statement.of_contributions(Result("contributions", reason.label, column))


def explaining_no_row(sql: str) -> str:
    """The statement without the work behind a large model's contributions, to check its other outputs."""
    return _ROWS_TO_EXPLAIN.sub(r"\g<0> WHERE 1 = 0", sql)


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
        if not first.items or not (source := self._source(first.source)):
            raise _foreign("does not read one whole table or subquery")
        if re.search(r"(?i)\b(LIMIT|OFFSET|FETCH)\b", self.masked[selects[-1].source :].rpartition(")")[2]):
            raise _foreign("has a LIMIT, which would leave rows without an answer")
        alias = self._unquoted(source.span(2 if source[2] else 1))
        # Rows have only the features' columns, and a column that is just passed through plays no part.
        present = {self.dialect.name_key(name) for name in read}

        def item(span: tuple[int, int], select: _Select) -> str:
            if select is selects[-1] and _STAR.fullmatch(self.masked, *span):
                return " 0 AS treerules_all "
            kept = self._passed(span) if select is first else None
            if kept and self.dialect.name_key(self._unquoted(kept.span(1))) not in present:
                return f" 0 AS {self.sql[slice(*kept.span(2 if kept[2] else 1))]}"
            return self.sql[slice(*span)]

        lists = [",".join(item(span, each) for span in each.items) for each in selects]
        starts = [source.end(), *(each.items[-1][1] for each in others)]
        stops = [*(each.items[0][0] for each in others), len(self.sql)]
        between = [self.sql[start:stop] for start, stop in zip(starts, stops)]
        passes_all = [each is not selects[-1] and self._has_star(each) for each in selects]

        def over(rows: str, extra: Mapping[str, str]) -> str:
            own = f"{_listed(extra)}{lists[0]}\nFROM {rows} AS {self.dialect.quote(alias)}{between[0]}"
            carried = "".join(f" {name}," for name in extra)
            later = zip(passes_all[1:], lists[1:], between[1:])
            rest = "".join(("" if has_all else carried) + items + after for has_all, items, after in later)
            return f"{self.sql[: first.items[0][0]]} {own}{rest}"

        last = selects[-1]
        ends = (_NAMED.fullmatch(self.masked, *span) for span in last.items if self._has_star(last))
        beside_all = [self._unquoted(end.span(1)) for end in ends if end]
        return Query(over, alias, self._questions(last, question, is_staged=bool(others)), beside_all)

    def of_contributions(self, like: Result) -> str | None:
        selects = list(self._selects())
        for select, reader in pairwise(selects):
            ends = (_NAMED.fullmatch(self.masked, *span) for span in select.items)
            names = (
                re.fullmatch(r"(?:treerules_)?p(\d+)", self._unquoted(end.span(1))) for end in ends if end
            )
            items = [
                f"{self.dialect.quote(name[0])} {evolve(like, place=int(name[1]) - 1).mark}"
                for name in names
                if name
            ]
            if items and (stage := _SOURCE.match(self.masked, reader.source)):
                return f"{self.sql[: selects[-1].items[0][0]]} {', '.join(items)} FROM {stage[1]}"
        return None

    def _source(self, start: int) -> re.Match[str] | None:
        """A subquery is matched as if it were a name."""
        rest = self.masked[start:].lstrip()
        if not rest.startswith("("):
            return _SOURCE.match(self.masked, start)
        depths = accumulate((each == "(") - (each == ")") for each in rest)
        size = next((at for at, depth in enumerate(depths, 1) if not depth), 0)
        found = _SOURCE.match(self.masked.removesuffix(rest) + "§" * size + rest[size:], start)
        return found if found and found[2] else None

    def _has_star(self, select: _Select) -> bool:
        return any(_STAR.fullmatch(self.masked, *span) for span in select.items)

    def _selects(self) -> Iterator[_Select]:
        level, depth, cuts = int(self.masked[:4].upper() == "WITH"), 0, None
        for token in re.finditer(r"(?i)[][(),;]|\b(?:SELECT|FROM|UNION|INTO|UPDATE|DELETE)\b", self.masked):
            word = token[0].upper()
            depth += (word in "([") - (word in ")]")
            if word == "SELECT" and depth <= level and cuts is None:
                if not _TABLE_OF_PATHS.search(self.masked, max(token.start() - 200, 0), token.start()):
                    hint = _HINT.match(self.sql, token.end())
                    level, cuts = depth, [(hint or token).end() - 1]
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

    def _check_named_for(self, label: Label, classes: Sequence[Label], item: tuple[int, int]) -> None:
        name = self._unquoted(end.span(1)) if (end := _NAMED.fullmatch(self.masked, *item)) else ""
        named = [each for each in classes if name.endswith(self.dialect.fit_for_column(f"_{each}"))]
        if named and label not in named:
            raise _foreign(f"has the probability of {label!r} under the name {name!r}")

    def _questions(self, last: _Select, asked: Question, *, is_staged: bool) -> dict[int, Question]:
        """A column is known by its mark or else by its name. The only one may also go by `asked`."""
        model, quote = asked.model, self.dialect.quote
        results = [
            each for output in {*outputs_of(model), RAW_SCORE} for each in results_of(model, output.name)
        ]
        found: dict[int, Result | None] = {}
        for at, (start, stop) in enumerate(last.items):
            end = start + len(self.masked[start:stop].rstrip())
            code, comment = self.sql[max(start, end - 1000) : end], self.sql[end:stop]
            if explanation := marked_explanation(model, comment):
                found[at] = explanation
                continue
            kept = self._passed((start, stop))
            is_sum = kept and is_staged and re.fullmatch(r"(treerules_)?s\d+", self._unquoted(kept.span(1)))
            if (kept and not is_sum) or _STAR.fullmatch(self.masked, start, stop):
                continue
            known = [each for each in results if each.mark in comment] or [
                each
                for each in results
                if code.endswith((f" {quote(str(each.usual_name))}", f" {each.usual_name}"))
            ]
            found[at] = known[0] if known else None
            if known and known[0].label is not None:
                self._check_named_for(known[0].label, model.classes, (start, stop))
        if not found or (len(found) > 1 and None in found.values()):
            raise _foreign("has columns that cannot be told to be the model's outputs")
        top = max(
            (each.place or 0) + 1 if each and each.output == "reasons" else 1 for each in found.values()
        )
        questions = {
            at: Question(model, each.output, each.label, top, asked.groups, each.place) if each else asked
            for at, each in found.items()
        }
        # The prediction is asked by default, and any statement may answer that with its own columns.
        if asked.output != "prediction" and not any(
            each.output == asked.output
            and asked.label in (None, each.label)
            and (each.part is not None or not asked.is_explanation)
            for each in questions.values()
        ):
            raise _foreign(f"has no {asked.output}{'' if asked.label is None else f' for {asked.label!r}'}")
        return questions
