"""Conditions as SQL predicates."""

import math
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from attrs import evolve, field, frozen

from treerules.errors import Option, Part, TreeRulesError, suggestion
from treerules.export.sql.arms import Predicate, all_of, any_of, case_of
from treerules.export.sql.dialect import Dialect
from treerules.export.sql.inputs import input_sql
from treerules.model.formula import Atom, ColumnValue, LookUp
from treerules.model.impurity import leaf_values
from treerules.model.inputs import as_column, columns_of, input_of
from treerules.model.scalars import Span
from treerules.model.schema import Feature
from treerules.model.tree import Tree
from treerules.regions.conditions import Condition, Levels, Ranges


def feature_columns(features: Iterable[Feature], columns: Mapping[str, str] | None) -> dict[str, str]:
    """The name of each feature's column."""
    names = {each.name: each.name for each in columns_of(features)}
    if columns is not None and not isinstance(columns, Mapping):
        raise TreeRulesError(f"columns must map feature names to column names, not be {columns!r}.")
    for name in columns or ():
        if name not in names:
            raise TreeRulesError(
                Option("columns", bare=True),
                f" names {name!r}, which is not a feature. {suggestion(name, names)}",
            )
    return names | dict(columns or {})


def check_apart(names: Iterable[str], dialect: Dialect, *cure: Part) -> None:
    seen: dict[object, str] = {}
    for name in names:
        if (twin := seen.setdefault(dialect.name_key(name), name)) != name:
            raise TreeRulesError(f"{dialect.name} takes {twin!r} and {name!r} for one column. ", *cure)


@frozen
class Writer:
    """Writes the predicates of one expression, in the order in which they are read."""

    dialect: Dialect
    features: Mapping[str, Feature]
    paths: Mapping[str, tuple[str, ...]]
    _named: set[str] = field(factory=set)
    _inputs: dict[str, str] = field(factory=dict)

    @classmethod
    def of(
        cls,
        dialect: Dialect,
        features: Iterable[Feature],
        names: Mapping[str, str] | None = None,
        alias: str | None = None,
    ) -> "Writer":
        """For these features, whose columns have their own names or else `names`."""
        by_name = {feature.name: feature for feature in features}
        table = () if alias is None else (alias,)
        columns = (each.name for each in columns_of(by_name.values()))
        paths = {name: (*table, name if names is None else names[name]) for name in columns}
        for path in paths.values():
            dialect.identifier(*path)
        cure = ("Give the table distinct names, and map the features to them with ", Option("columns"), ".")
        check_apart((path[-1] for path in paths.values()), dialect, *cure)
        if any(map(_is_computed, by_name.values())):  # reading those takes a CASE
            dialect = evolve(dialect, nesting=dialect.nesting - 1)
        return cls(dialect, by_name, paths)

    def prepared(self, names: Mapping[str, str], alias: str | None = None) -> "Writer":
        """For columns with these names, which hold each feature's `value`."""
        features = (
            evolve(as_column(each), zero_as_missing=False, missing_between=())
            for each in self.features.values()
        )
        return Writer.of(self.dialect.prepared(), features, names, alias)

    def bound(self) -> tuple["Writer", Callable[[str], str]]:
        """The writer for a whole expression, and what encloses that to read each column once."""
        dialect = self.dialect
        if dialect.binding is None or not self.features:
            return self, lambda body: self.guarded(body, self.features)
        names = {name: self.paths.get(name, (name,))[-1] for name in self.features}
        if len(set(names.values())) < len(names):
            names = {name: f"x{number}" for number, name in enumerate(names, 1)}
        types = (getattr(dialect.types, feature.value_type) for feature in self.features.values())
        fields = ", ".join(f"{dialect.quote(name)} {kind}" for name, kind in zip(names.values(), types))
        values, pattern = "".join(f"\n  {self.value(name)}," for name in names)[:-1] + "\n", dialect.binding
        return self.prepared(names, "r"), lambda body: pattern.format(values=values, fields=fields, body=body)

    def guarded(self, sql: str, names: Iterable[str]) -> str:
        """`sql`, but the query fails if one of these features has a number that the engine cannot read."""
        pattern, quote = self.dialect.is_misspelt_number, self.dialect.quote
        read = columns_of(self.features[name] for name in names)
        columns = [quote(*self.paths[each.name]) for each in read if each.value_type == "number"]
        if pattern is None or not columns:
            return sql
        arms = "".join(
            f"\n  WHEN {pattern.format(each)} THEN error('Not a number: ' || {each})" for each in columns
        )
        return f"CASE{arms}\n  ELSE {sql}\nEND"

    def value(self, name: str) -> str:
        """What the feature's tests compare, with NULL for every form of missing."""
        if self.dialect.nan is None or self.features[name].value_type != "number":
            return self._operand(name)
        if self.features[name].lookup is not None:  # which is never missing
            return self._operand(name)
        is_present = self.dialect.nan.is_not_nan.format(self._operand(name))
        return self.guarded(f"CASE WHEN {is_present} THEN {self._operand(name)} END", [name])

    def predicate(self, condition: Condition, *, never_null: bool = False) -> Predicate:
        name = condition.feature
        column = self._column(name)
        nan = self.dialect.nan if self.features[name].value_type == "number" else None
        if nan and nan.negates and not never_null and (low := _only_bound(condition)) is not None:
            return Predicate(f"-{self._operand(name)} < {self.dialect.literal(0.0 - low)}")
        if condition.has_all:
            present, passes_nan = [Predicate(f"{column} IS NOT NULL")], True
        elif condition.has_none:
            present, passes_nan = [], False
        elif isinstance(condition, Levels):
            present, passes_nan = [self._membership(condition)], condition.others
        else:
            present = [self._span(name, span) for span in condition.spans]
            passes_nan = nan is not None and nan.is_largest and condition.spans[-1][1] is None

        if condition.missing:
            present.append(Predicate(f"{column} IS NULL"))
            if nan and not passes_nan:
                present.append(Predicate(nan.is_nan.format(self._operand(name))))
            return any_of(present)
        parts = [any_of(present)]
        if nan and passes_nan:
            parts.append(Predicate(nan.is_not_nan.format(self._operand(name))))
        if never_null and present and not condition.has_all:
            parts.append(Predicate(f"{column} IS NOT NULL"))
        return all_of(parts)

    def _column(self, name: str) -> str:
        """Whatever is NULL just where the feature is missing, NaN apart."""
        feature = self.features[name]
        is_bare = feature.value_type not in self.dialect.reads_null_from and not _is_computed(feature)
        return self.dialect.quote(*self.paths[name]) if is_bare else self._operand(name)

    def _computed(self, name: str) -> str:
        def read(part: Atom) -> str:
            if isinstance(part, LookUp):
                return self._looked_up(part.tree)
            assert isinstance(part, ColumnValue)
            return self.dialect.as_number.format(self.dialect.quote(*self.paths[part.name]))

        if name not in self._inputs:
            self._inputs[name] = input_sql(name, input_of(self.features[name]), self.dialect, read)
        return self._inputs[name]

    def _looked_up(self, tree: Tree) -> str:
        features = {each.name: each for each in tree.features}
        writer = Writer(evolve(self.dialect, names_operands=False), features, self.paths)
        return case_of(tree, writer).filled([str(int(each)) for each in leaf_values(tree)])

    def _operand(self, name: str) -> str:
        if _is_computed(self.features[name]):
            return self._computed(name)
        kind, dialect = self.features[name].value_type, self.dialect
        pattern = {
            "number": dialect.as_number,
            "text": dialect.as_exact_text,
            "boolean": dialect.as_boolean,
            "date": dialect.as_date,
            "timestamp": dialect.as_timestamp,
        }[kind]
        operand = pattern.format(dialect.quote(*self.paths[name]))
        if not dialect.names_operands or pattern.count("{0}") == 1:
            return operand
        short = dialect.quote(f"{'.'.join(self.paths[name])} as {kind}")
        is_known = name in self._named
        self._named.add(name)
        return short if is_known else f"({operand} AS {short})"

    def _membership(self, condition: Levels) -> Predicate:
        values = ", ".join(map(self._category, condition.values))
        signs = ("= {}", "<> {}") if len(condition.values) == 1 else ("IN ({})", "NOT IN ({})")
        return Predicate(f"{self._operand(condition.feature)} {signs[condition.others].format(values)}")

    def _category(self, value: Any) -> str:
        dialect = self.dialect
        if isinstance(value, str) and dialect.holds(value):
            return (dialect.category or dialect.text)(value + dialect.text_ending)
        return dialect.literal(value)

    def _span(self, name: str, span: Span) -> Predicate:
        comparisons = []
        for cut, sign, sign_at_lowest in ((span[0], ">", ">="), (span[1], "<=", "<")):
            if cut == -math.inf:  # which not every engine can write
                cut, sign = -sys.float_info.max, sign_at_lowest
            if cut is not None:
                comparisons.append(Predicate(f"{self._operand(name)} {sign} {self.dialect.literal(cut)}"))
        return all_of(comparisons)


def _only_bound(condition: Condition) -> float | None:
    """The `low` of a condition that is just `value > low`."""
    match condition:
        case Ranges(spans=((float(low), None),), missing=False):
            return low
    return None


def _is_computed(feature: Feature) -> bool:
    return not isinstance(input_of(feature), ColumnValue)
