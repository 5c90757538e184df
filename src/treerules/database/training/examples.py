"""A table's rows with their target and weights: the source of every query."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from attrs import evolve, field, frozen

from treerules.database.connections import Database
from treerules.database.tables import Relation, database_for, from_item, table_column
from treerules.database.training.engines import HASH_RANGE, Engine, engine_for
from treerules.database.training.operands import Operand
from treerules.errors import TreeRulesError

SLOTS = 25
"""Rows are dealt into this many slots by their hash."""
_BUCKETS = 1024


@frozen
class Share:
    """Some of the slots. Equal rows have one hash, so if they are common they are shared out by count."""

    slots: range
    has_copies: bool


@frozen(eq=False)
class Examples:
    """The rows of positive weight."""

    table: Relation
    target: Operand | None
    weights: Operand | None
    exposure: Operand | None = None
    counts_events: bool = False
    features: tuple[Operand, ...] = ()
    share: Share | None = None
    drops_unanswered: bool = False
    columns: Mapping[str, str] = field(factory=dict)  # for a tree whose features have other names
    stored_digest: str | None = None  # in a copy, the column that holds the original row's `digest`

    @classmethod
    def of(cls, table: Relation, target: Any, weights: Any, exposure: Any, *, is_poisson: bool) -> "Examples":
        answers, amounts = _operand(table, target, "target"), _operand(table, weights, "weights")
        spans = _operand(table, exposure, "exposure")
        if answers and answers.column.content == "dates":
            raise TreeRulesError(f"The target {answers.name!r} holds dates. Convert it to numbers or text.")
        if amounts and amounts.column.content in ("text", "dates"):
            raise TreeRulesError(f"The weights {amounts.name!r} hold {amounts.column.content}. Use numbers.")
        if spans and spans.column.content in ("text", "dates"):
            raise TreeRulesError(f"The exposure {spans.name!r} holds {spans.column.content}. Use numbers.")
        return cls(table, answers, amounts, spans, is_poisson or spans is not None)

    @property
    def roles(self) -> list[Operand]:
        """The columns that are no features."""
        return [each for each in (self.target, self.weights, self.exposure) if each]

    @property
    def weight(self) -> str:
        """A row's weight times its exposure, or "" if it has neither."""
        return " * ".join(each.sql for each in (self.weights, self.exposure) if each)

    @property
    def outcome(self) -> str:
        """The target, per unit of any exposure."""
        assert self.target is not None
        return f"{self.target.sql} / NULLIF({self.exposure.sql}, 0)" if self.exposure else self.target.sql

    @property
    def database(self) -> Database:
        return database_for(self.table)

    @property
    def engine(self) -> Engine:
        return engine_for(self.table.dialect, has_scratch=bool(self.table.scratch))

    def source(self, columns: Mapping[str, str], *, one_in: int = 1) -> str:
        """A FROM item with these named expressions, for `count` and `total`. `one_in` takes a sample."""
        columns = {**columns, **({"w": self.weight} if self.weight else {})}
        if self.share is None:
            if one_in == 1:
                return self._select(columns)
            return self.only(self._select({**columns, "h": self._hash}), f"h % {one_in} = 0")
        columns["slot"] = f"{self._hash} % {SLOTS}"
        first, stop = self.share.slots.start, self.share.slots.stop
        if not self.share.has_copies:
            return self.only(self._select(columns), f"slot BETWEEN {first} AND {stop - 1}")
        columns |= {f"identity{at}": value for at, value in enumerate(self._identity)}
        names = ", ".join(columns)
        distinct = f"(SELECT {names}, COUNT(*) AS n FROM {self._select(columns)} GROUP BY {names}) AS d"
        shared = (
            f"(SELECT d.*, {_copies_below(stop)} - {_copies_below(first)} AS copies FROM {distinct}) AS s"
        )
        return self.only(shared, "copies > 0")

    @property
    def condition(self) -> str:
        """What the rows of the table must meet, if anything."""
        conditions = [f"{each.sql} > 0" for each in (self.weights, self.exposure) if each]
        conditions += [f"{self.target.sql} IS NOT NULL"] if self.target and self.drops_unanswered else []
        return " AND ".join(conditions)

    def only(self, source: str, condition: str) -> str:
        return f"(SELECT * FROM {source} {self.engine.where.format(condition)}) AS r"

    @property
    def factors(self) -> list[str]:
        """The columns of a `source` whose product is the row's weight."""
        has_copies = self.share is not None and self.share.has_copies
        return ["w"] * bool(self.weight) + ["copies"] * has_copies

    @property
    def count(self) -> str:
        return "SUM(copies)" if "copies" in self.factors else "COUNT(*)"

    def total(self, amount: str | None = None) -> str:
        """The weighted sum of an expression, or else of 1."""
        product = " * ".join(filter(None, [*self.factors, amount]))
        return f"SUM({product})" if product else self.count

    def has_copies(self) -> bool:
        """Whether equal rows are common. They share a bucket, which makes the buckets' sizes vary more."""
        source = self._select({"bucket": f"{self._hash} % {_BUCKETS}"})
        sizes = [size for [size] in self.database.rows(f"SELECT COUNT(*) FROM {source} GROUP BY bucket")]
        n_rows = sum(sizes)
        return bool(sum(size * size for size in sizes) - n_rows * n_rows / _BUCKETS > 1.25 * n_rows)

    def within(self, slots: range, has_copies: bool) -> "Examples":
        return evolve(self, share=Share(slots, has_copies))

    def _select(self, columns: Mapping[str, str]) -> str:
        listed = ", ".join(f"{expression} AS {name}" for name, expression in columns.items())
        where = self.condition and f" WHERE {self.condition}"
        return f"(SELECT {listed} FROM {from_item(self.table)}{where}) AS r"

    @property
    def _identity(self) -> Sequence[str]:
        """The values that tell rows apart, whatever the order of the columns."""
        if self.stored_digest:
            return [self.stored_digest]
        return [each.sql for each in (*self.roles, *sorted(self.features, key=lambda each: each.name))]

    @property
    def digest(self) -> str:
        return self.stored_digest or self.engine.hash(self._identity)

    @property
    def _hash(self) -> str:
        return f"ABS({self.digest} % {HASH_RANGE})"


def _copies_below(limit: int) -> str:
    """How many of `n` equal rows fall in the slots below `limit`: their share, rounded as `slot` decides."""
    scaled = f"(n * {limit} + {SLOTS - 1} - slot)"
    return f"({scaled} - {scaled} % {SLOTS}) / {SLOTS}"


def _operand(table: Relation, given: Any, role: str) -> Operand | None:
    if given is None:
        return None
    if not isinstance(given, str):
        raise TreeRulesError(
            f"For a SqlTable, {role} must be the name of a column, not a {type(given).__name__}. Compute the "
            "column with query=."
        )
    return Operand(table_column(table, given, f"{role} column"), database_for(table).dialect)


def numbered(expressions: Iterable[str]) -> str:
    """A select list. A cursor that gives rows as dicts needs its names to differ."""
    return ", ".join(f"{expression} AS c{at}" for at, expression in enumerate(expressions))


def table_changed() -> TreeRulesError:
    return TreeRulesError(
        "The table changed while it was being read: two queries disagree about its rows. Use a snapshot (a "
        "REPEATABLE READ transaction, a copy or a cached DataFrame), and no random or time-dependent query."
    )
