"""From sqlglot's syntax tree to `Logic`. This is where SQL's three values become two.

A SQL predicate is read as a `Truth`: the rows where it is true, and those where it is false. On all other
rows it is NULL. NOT swaps the two, AND and OR combine them, and WHEN takes only the true ones. So
`NOT (age > 30)` holds where there is an age and it is at most 30.

The functions recurse over the syntax, which is safe: sqlglot has recursed far deeper to parse it.
"""

import datetime as dt
import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from attrs import define, evolve, field
from sqlglot import exp

from treerules.importers.sql.columns import moment_in
from treerules.importers.sql.constants import constant
from treerules.importers.sql.logic import (
    OPERATORS,
    Arm,
    Comparison,
    Constant,
    Logic,
    Null,
    Operand,
    Outcome,
    Place,
    Predicate,
    When,
    all_of,
    any_of,
    negation,
)
from treerules.importers.sql.parsing import Node, Script, unwrapped
from treerules.importers.sql.spellings import Pattern, Spellings, computed_features, spellings_of
from treerules.model.schema import Feature

_SIGNS = {exp.EQ: "=", exp.NEQ: "=", exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">="}
_MIRRORED = {"=": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
_PREDICATES = (exp.And, exp.Or, exp.Not, exp.Is, exp.In, exp.Between, exp.IsNan, *_SIGNS)
_WHAT_IS_READ = (
    "A tree can only compare a column with constants, by =, <>, <, <=, >, >=, IN, BETWEEN and IS NULL. "
    "Compute anything else as a column of its own."
)


class Truth(NamedTuple):
    true: Predicate
    false: Predicate

    def __invert__(self) -> "Truth":
        return Truth(self.false, self.true)


def _and(parts: Iterable[Truth]) -> Truth:
    parts = list(parts)
    return Truth(all_of(part.true for part in parts), any_of(part.false for part in parts))


def _or(parts: Iterable[Truth]) -> Truth:
    return ~_and(~part for part in parts)


Value = list[tuple[Predicate, Operand | Constant]]
"""What an expression is on each of some sets of rows, which do not overlap. On all others it is NULL.

`COALESCE(age, 0)` is the column where that has a value, and 0 where it has none.
"""


def read_logic(script: Script, known: Sequence[Feature]) -> Logic:
    """Columns that match a `known` feature take its name."""
    node, name = script.chosen()
    names, computed = [feature.name for feature in known], computed_features(known, script.dialect)
    reader = _Reader(script, spellings_of(script.dialect.name), names, computed)
    start = reader.outcome(node, (script.place(node), "the whole expression"), None)
    if not reader.arms:
        raise script.refusal(node, "is NULL on every row. Give it an answer.")
    return Logic(
        start, tuple(sorted(reader.arms, key=lambda arm: arm.place)), tuple(reader.comparisons), name
    )


@define
class _Reader:
    script: Script
    spellings: Spellings
    known: Sequence[str]
    computed: Sequence[tuple[Pattern, str]]
    arms: list[Arm] = field(factory=list)
    comparisons: list[Comparison] = field(factory=list)
    _names: dict[object, str] = field(factory=dict)  # of the features, by what the engine takes a name for
    _tables: dict[str, str] = field(factory=dict)  # that qualify each feature

    # Answers

    def outcome(self, node: Node, arm: tuple[Place, str], if_null: Outcome | None) -> Outcome:
        """What a result gives. `arm` is where it stands, and `if_null` is the rest of a COALESCE."""
        node = unwrapped(node)
        if _is_null(node):
            return if_null or Null(arm[0], "the answer is NULL")
        if (answer := constant(node, self.script)) is not None:
            if isinstance(answer, dt.datetime) or answer in (math.inf, -math.inf):
                raise self.script.refusal(node, "cannot be an answer. Give text, a boolean or a number.")
            self.arms.append(Arm(*arm, answer))
            return self.arms[-1]
        if isinstance(node, exp.Case):
            return self._case(node, if_null)
        if isinstance(node, exp.Coalesce):
            for part in reversed(node.expressions):
                if_null = self.outcome(part, (self.script.place(part), "in COALESCE"), if_null)
            return self.outcome(node.this, arm, if_null)
        if inner := self.spellings.subroutine.filling(node):
            return self.outcome(inner, arm, if_null)
        if inner := self.spellings.double_result.filling(node):
            return self._as_doubles(inner, arm, if_null)
        raise self.script.refusal(node, "is neither a constant nor a CASE, so a leaf cannot answer with it.")

    def _as_doubles(self, node: Node, arm: tuple[Place, str], if_null: Outcome | None) -> Outcome:
        before, outcome = len(self.arms), self.outcome(node, arm, if_null)
        for each in (each for each in self.arms[before:] if type(each.answer) not in (int, float)):
            raise each.place.refusal(f"{each.answer!r} is cast to a number. Write the number.")
        return outcome

    def _case(self, case: Node, if_null: Outcome | None) -> Outcome:
        arms = self.script.arms(case)
        whens = [
            (self._passes(case, when), self.outcome(when.args["true"], arm, if_null))
            for when, arm in zip(case.args["ifs"], arms)
            if not self._is_guard(when)
        ]
        if default := case.args.get("default"):
            outcome = self.outcome(default, arms[-1], if_null)
        else:
            outcome = if_null or Null(self.script.place(case), "the CASE has no ELSE, and so gives NULL")
        for predicate, then in reversed(whens):
            outcome = When(predicate, then, outcome)
        return outcome

    def _is_guard(self, when: Node) -> bool:
        """Whether it only stops the query at text such as 1,250 in a column of numbers."""
        is_error = isinstance(result := when.args["true"], exp.Anonymous) and result.name.lower() == "error"
        return is_error and self.spellings.is_misspelt_number.filling(when.this) is not None

    def _passes(self, case: Node, when: Node) -> Predicate:
        if case.this is None:
            return self._truth(when.this).true
        return self._compared(self._value(case.this), "=", self._value(when.this), when.this).true

    # Predicates

    def _truth(self, node: Node) -> Truth:
        node = unwrapped(node)
        if (truth := self._nan_test(node)) is not None:
            return truth
        if isinstance(node, exp.And | exp.Or):
            return (_and if isinstance(node, exp.And) else _or)(map(self._truth, node.flatten()))
        if isinstance(node, exp.Not):
            return ~self._truth(node.this)
        if not isinstance(node, _PREDICATES):
            return ~self._against(self._value(node), "=", [False], node)
        for part in node.iter_expressions():
            if isinstance(part, _PREDICATES) and part.arg_key != "expressions":
                raise self.script.refusal(node, "is read differently by different engines. Add brackets.")
        truth = self._test(node)
        return ~truth if isinstance(node, exp.NEQ) or node.args.get("negate") else truth

    def _nan_test(self, node: Node) -> Truth | None:
        """A model takes NaN for missing, so no value is NaN."""
        for pattern in (self.spellings.is_nan, self.spellings.is_not_nan):
            if (inner := pattern.filling(node)) is None or (operand := self._operand(inner)) is None:
                continue
            if operand.cast == "number" or not isinstance(node, exp.EQ | exp.NEQ):  # else 'NaN' is text
                never = Truth(False, self._comparison(evolve(operand, cast="number")))
                return never if pattern is self.spellings.is_nan else ~never
        return None

    def _test(self, node: Node) -> Truth:
        parts = {key for key, part in node.args.items() if part} - {"this", "negate"}
        if type(node) in _SIGNS:
            sides = self._value(node.this), self._value(node.expression)
            return self._compared(sides[0], _SIGNS[type(node)], sides[1], node)
        if isinstance(node, exp.Between) and parts == {"low", "high"}:
            value, ends = self._value(node.this), ((">=", node.args["low"]), ("<=", node.args["high"]))
            return _and(self._compared(value, sign, self._value(end), node) for sign, end in ends)
        if isinstance(node, exp.In) and parts <= {"expressions"}:
            return self._listed(node)
        if isinstance(node, exp.Is) and isinstance(node.expression, exp.Null):
            has_value = self._has_value(self._value(node.this))
            return Truth(negation(has_value), has_value)
        if isinstance(node, exp.Is) and isinstance(node.expression, exp.Boolean):
            truth = self._truth(node.this)
            holds = truth.true if node.expression.this else truth.false
            return Truth(holds, negation(holds))
        raise self.script.refusal(node, f"cannot be read. {_WHAT_IS_READ}")

    def _listed(self, node: Node) -> Truth:
        value, found = self._value(node.this), [constant(each, self.script) for each in node.expressions]
        constants = [each for each in found if each is not None]
        others = (self._value(each) for each, known in zip(node.expressions, found) if known is None)
        listed = [self._against(value, "=", constants, node)] if constants else []
        return _or([*listed, *(self._compared(value, "=", other, node) for other in others)])

    def _compared(self, left: Value, sign: str, right: Value, node: Node) -> Truth:
        if any(isinstance(each, Operand) for _, each in right):
            left, sign, right = right, _MIRRORED[sign], left
        cases = []
        for rows, each in right:
            if isinstance(each, Operand):
                raise self.script.refusal(node, f"compares two columns. {_WHAT_IS_READ}")
            cases.append((rows, self._against(left, sign, [each], node)))
        return _by_cases(cases)

    def _against(self, value: Value, sign: str, constants: Sequence[Constant], node: Node) -> Truth:
        """Whether the value passes with any of the constants."""

        def truth(each: Operand | Constant) -> Truth:
            if not isinstance(each, Operand):
                passes = any(self._holds(each, sign, other, node) for other in constants)
                return Truth(passes, not passes)
            own = tuple(self._undone(each, other, node) for other in constants)
            true = self._comparison(each, _MIRRORED[sign] if each.is_negated else sign, own)
            return Truth(true, all_of([Comparison(each), negation(true)]))

        return _by_cases([(rows, truth(each)) for rows, each in value])

    def _holds(self, left: Any, sign: str, right: Any, node: Node) -> bool:
        moments = [moment_in(each) if isinstance(each, str) else each for each in (left, right)]
        if all(isinstance(each, dt.datetime) for each in moments):
            return OPERATORS[sign](*moments)
        are_numbers = all(isinstance(each, int | float) for each in (left, right))
        if are_numbers or (sign == "=" and isinstance(left, str) and isinstance(right, str)):
            return OPERATORS[sign](left, right)
        raise self.script.refusal(node, f"needs {left!r} {sign} {right!r}, on which engines differ.")

    def _undone(self, operand: Operand, other: Any, node: Node) -> Any:
        """The constant for the bare column: `-x < -3` compares x with 3."""
        if operand.is_negated and isinstance(other, int | float):
            return -other
        if operand.ending and not (isinstance(other, str) and other.endswith(operand.ending)):
            raise self.script.refusal(node, f"cannot be read. {_WHAT_IS_READ}")
        return other.removesuffix(operand.ending) if operand.ending else other

    def _has_value(self, value: Value) -> Predicate:
        return any_of(
            all_of([rows, not isinstance(each, Operand) or self._comparison(each)]) for rows, each in value
        )

    def _comparison(
        self, operand: Operand, sign: str | None = None, constants: tuple[Constant, ...] = ()
    ) -> Comparison:
        self.comparisons.append(Comparison(operand, sign, constants))
        return self.comparisons[-1]

    # What predicates compare

    def _value(self, node: Node) -> Value:
        node = unwrapped(node)
        if _is_null(node):
            return []
        if (found := constant(node, self.script)) is not None:
            return [(True, found)]
        if (operand := self._operand(node)) is not None:
            return [(True, operand)]
        if isinstance(node, _PREDICATES):
            truth = self._truth(node)
            return [(truth.true, True), (truth.false, False)]
        if isinstance(node, exp.Coalesce):
            values = list(map(self._value, [node.this, *node.expressions]))
            return _first([(self._has_value(value), value) for value in values[:-1]], values[-1])
        if isinstance(node, exp.Case):
            whens = [(self._passes(node, when), self._value(when.args["true"])) for when in node.args["ifs"]]
            return _first(whens, self._value(node.args.get("default") or exp.Null()))
        raise self.script.refusal(node, f"cannot be read. {_WHAT_IS_READ}")

    def _operand(self, node: Node) -> Operand | None:
        node = unwrapped(node)
        if isinstance(node, exp.Column) and isinstance(node.this, exp.Identifier):
            return Operand(self._name(node, node), self.script.place(node))
        for pattern, feature in self.computed:
            if pattern.filling(node):
                return Operand(feature, self.script.place(node), "number", is_computed=True)
        if isinstance(node, exp.Anonymous) and node.name.upper() == "IDENTIFIER":  # Spark's, for odd names
            name = constant(node.expressions[0], self.script) if len(node.expressions) == 1 else None
            if isinstance(name, str):
                column = exp.to_column(name, dialect=self.script.grammar)
                return Operand(self._name(column, node), self.script.place(node))
        if isinstance(node, exp.Neg) and (inner := self._operand(node.this)):
            is_number = inner.cast in (None, "number")
            return evolve(inner, cast="number", is_negated=not inner.is_negated) if is_number else None
        for cast in self.spellings.casts:
            inner = self._operand(filling) if (filling := cast.pattern.filling(node)) else None
            if inner and inner == Operand(inner.name, inner.place):
                return evolve(inner, cast=cast.to, zero_as_missing=cast.zero_as_missing, ending=cast.ending)
        return None

    def _name(self, column: Node, node: Node) -> str:
        """The feature's name: that of a known one, or else the column as it is first written."""
        written, key_of = column.this, self.script.dialect.name_key
        meant = written if written.quoted else self.script.grammar.normalize_identifier(written.copy())
        if (key := key_of(meant.name)) not in self._names:
            names = [name for name in self.known if name == written.name]
            names += [name for name in self.known if key_of(name) == key]
            if not written.quoted:
                names += [name for name in self.known if name.casefold() == written.name.casefold()]
            self._names[key] = [*names, written.name][0]
        name, table = self._names[key], column.table.casefold()
        if table and self._tables.setdefault(name, table) != table:
            raise self.script.refusal(node, "has the name of another table's column. Rename one of them.")
        return name


def _is_null(node: Node) -> bool:
    return isinstance(node.this if isinstance(node, exp.Cast) else node, exp.Null)


def _by_cases(cases: Sequence[tuple[Predicate, Truth]]) -> Truth:
    """Each truth on its own rows, and NULL on the rest."""
    return Truth(
        any_of(all_of([rows, truth.true]) for rows, truth in cases),
        any_of(all_of([rows, truth.false]) for rows, truth in cases),
    )


def _first(choices: Sequence[tuple[Predicate, Value]], otherwise: Value) -> Value:
    """The value of the first choice whose predicate holds."""
    value: Value = []
    passed_over: list[Predicate] = []
    for predicate, own in [*choices, (True, otherwise)]:
        value += [(all_of([*passed_over, predicate, rows]), each) for rows, each in own]
        passed_over.append(negation(predicate))
    return value
