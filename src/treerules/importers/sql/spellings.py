"""Recognises what `to_sql` puts around columns and answers, from the very patterns that it writes with."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from typing import get_args

from attrs import frozen
from sqlglot import exp
from sqlglot.errors import SqlglotError

from treerules.errors import TreeRulesError
from treerules.export.sql.dialect import Dialect
from treerules.export.sql.dialects import dialect_named
from treerules.export.sql.predicates import Writer
from treerules.importers.sql.parsing import Node, grammar_of, unwrapped
from treerules.model.schema import Feature, ValueType
from treerules.regions.conditions import Ranges

_HOLE = "treerules_hole"


@frozen(eq=False)
class Pattern:
    """An expression with a hole, which may come more than once. It matches nothing without a `template`."""

    template: Node

    @classmethod
    def of(cls, sql: str | None, dialect: Dialect) -> "Pattern":
        if sql in (None, "{0}"):
            return cls(None)
        return cls(unwrapped(grammar_of(dialect).parse(str(sql).replace("{0}", _HOLE))[0]))

    def filling(self, node: Node) -> Node | None:
        """What stands in the hole if the node matches: the node itself if there is no hole."""
        filling, pairs = None, [(self.template, node)]
        while pairs:
            ours, theirs = map(unwrapped, pairs.pop())
            if isinstance(ours, exp.Column) and ours.name == _HOLE:
                if theirs is None or (filling is not None and theirs != filling):
                    return None
                filling = theirs if filling is None else filling
            elif type(ours) is not type(theirs):
                return None
            elif isinstance(ours, list):
                if len(ours) != len(theirs):
                    return None
                pairs += reversed(list(zip(ours, theirs)))
            elif hasattr(ours, "args"):
                keys = ["this"] if isinstance(ours, exp.Column) else reversed(ours.args | theirs.args)
                pairs += [(ours.args.get(key) or None, theirs.args.get(key) or None) for key in keys]
            elif ours != theirs:
                return None
        return node if filling is None else filling


@frozen
class Cast:
    """A way to read a column."""

    pattern: Pattern
    to: ValueType
    zero_as_missing: bool = False
    ending: str = ""


@frozen
class Spellings:
    casts: tuple[Cast, ...]
    is_nan: Pattern
    is_not_nan: Pattern
    is_misspelt_number: Pattern
    infinity: Pattern
    subroutine: Pattern
    double_result: Pattern


@functools.cache
def spellings_of(name: str) -> Spellings:
    dialect = dialect_named(name)
    pattern, nan = functools.partial(Pattern.of, dialect=dialect), dialect.nan
    return Spellings(
        tuple(cast for cast in _casts(dialect) if cast.pattern.template is not None),
        pattern(nan.is_nan if nan else None),
        pattern(nan.is_not_nan if nan else None),
        pattern(dialect.is_misspelt_number),
        pattern(dialect.infinity),
        pattern(dialect.subroutine),
        pattern(dialect.double_result),
    )


def _casts(dialect: Dialect) -> Iterator[Cast]:
    exact = (
        dialect.as_number,
        dialect.as_exact_text,
        dialect.as_boolean,
        dialect.as_date,
        dialect.as_timestamp,
    )
    for to, sql in zip(get_args(ValueType), exact):
        yield Cast(Pattern.of(sql, dialect), to, ending=dialect.text_ending * (to == "text"))
    yield Cast(Pattern.of(dialect.as_double, dialect), "number")
    yield Cast(Pattern.of(dialect.as_text, dialect), "text")
    if dialect.name != "sqlite":  # where this cast gives the year
        yield Cast(Pattern.of("CAST({0} AS DATE)", dialect), "date")
    yield Cast(Pattern.of("DATE({0})", dialect), "date")
    for pattern in _written(Feature(_HOLE, zero_as_missing=True), dialect):
        yield Cast(pattern, "number", zero_as_missing=True)


def computed_features(known: Sequence[Feature], dialect: Dialect) -> list[tuple[Pattern, str]]:
    """The SQL of each feature that is more than a column, such as a derived one, with the feature's name."""
    return [
        (pattern, feature.name)
        for feature in known
        if feature.is_computed or feature.missing_between
        for pattern in _written(feature, dialect)
    ]


def _written(feature: Feature, dialect: Dialect) -> Iterator[Pattern]:
    """A feature's value as `to_sql` writes it, in the exact form and in the readable one."""
    for spelling in (dialect, dialect.readable()):
        with contextlib.suppress(TreeRulesError, SqlglotError):  # then there is no such SQL to read
            test = Writer.of(spelling, [feature]).predicate(Ranges(feature.name, ((None, 0.0),), False))
            yield Pattern(Pattern.of(test.sql, dialect).template.this)  # the left side of `value <= 0`
