"""What tells one language from another, apart from its templates: how it spells values, tests and steps.

In any pattern, `{name}` is the name that `to_code` was given.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, Literal

from attrs import frozen

from treerules.model.schema import ValueType
from treerules.regions.conditions import Condition, Levels

Relation = Literal["at_most", "above", "one_of", "none_of", "true", "false"]


@frozen(kw_only=True)
class Spelling:
    """How a language holds and tests one type of value. `{x}` is the variable, and `{v}` the literals."""

    type: str = ""
    literal: Callable[[Any], str]
    missing: str
    present: str
    at_most: str = "{x} <= {v}"
    above: str = "{x} > {v}"
    equal: str = "{x} == {v}"
    unequal: str = "{x} != {v}"
    one_of: str | None = None  # without it, the values are tested one by one
    none_of: str | None = None
    true: str = "{x}"
    false: str = "!{x}"
    guarded: Collection[Relation] = ()  # those that must not see a missing value; the others fail on one


@frozen
class Size:
    """How many literals a model has, as ladders."""

    in_function: int
    in_file: int
    in_answers: int  # of a tree's table of answers
    is_tree: bool


@frozen(kw_only=True)
class Language:
    name: str
    endings: tuple[str, ...]

    # Names
    case: Callable[[list[str]], str]  # joins words to a variable's name
    field_case: Callable[[list[str]], str] | None = None  # and to a field's, where the row is a struct
    reserved: Collection[str]
    taken: Collection[str] = ()  # by the templates, so that no variable may hide them
    has_unicode_names: bool = True
    default_name: str = "model"
    name_pattern: str | None = None  # None if a file's name is all the name that it has
    has_packages: bool = False  # apart from that name
    tree: str = "tree{0}"  # the function of one tree in an ensemble
    in_tree: str = "{0}"  # a variable, as that function knows it

    # Values and tests
    spellings: Mapping[ValueType, Spelling]
    labels: Callable[[Sequence[Any]], tuple[str, Callable[[Any], str]]]  # the classes' type, and its literals
    read: Callable[[str, str, str], str]  # a column, from its type or "value", its quoted name and its field
    any_type: str = ""  # of a column that may hold any value, if the language has one
    either: str = " || "
    both: str = " && "
    line_comment: str = "//"
    comment: Callable[[str], str] = str  # makes a line of printable text safe in a line comment

    # Steps
    operations: Mapping[str, str]  # for each of `formula.OPERATIONS`. `{n}` is the number of classes
    label: str = "CLASSES[{0}]"
    widened: str = "{0}"  # a float32 as a float64
    shares: str  # a leaf's probabilities, `{all}`

    # Tables
    takes_ladders: Callable[[Size], bool]
    encodings: Mapping[str, str]  # for each kind of `tables.Slot`, from the value `{x}` to a number
    in_table: Callable[[float], str] | None = None  # a number, where tables are text

    # The file of helpers
    definition: str  # finds the name that a helper defines

    def test(self, condition: Condition, value_type: ValueType, variable: str, name: str) -> str:
        spelling = self.spellings[value_type]
        missing, present = spelling.missing.format(x=variable), spelling.present.format(x=variable)
        if condition.has_none or condition.has_all:
            return present if condition.has_all else missing
        relation, values = _relation(condition, value_type)
        literals, pattern, joint = list(map(spelling.literal, values)), getattr(spelling, relation), ""
        if relation in ("one_of", "none_of") and (pattern is None or len(literals) == 1):
            pattern, joint = (
                (spelling.equal, self.either) if relation == "one_of" else (spelling.unequal, self.both)
            )
        else:
            literals = [", ".join(literals)]
        test = joint.join(pattern.format(x=variable, v=literal, name=name) for literal in literals)
        if relation in spelling.guarded:
            return missing + self.either + test if condition.missing else present + self.both + test
        if condition.missing == (relation == "none_of"):  # as the bare test has it
            return test
        if not condition.missing:
            return present + self.both + test
        return missing + self.either + test if relation == "one_of" else test + self.either + missing


def _relation(condition: Condition, value_type: ValueType) -> tuple[Relation, Sequence[Any]]:
    if not isinstance(condition, Levels):
        [(low, high)] = condition.spans
        return ("at_most", [high]) if low is None else ("above", [low])
    if value_type == "boolean":
        return "true" if condition.values[0] else "false", []
    return "none_of" if condition.others else "one_of", condition.values


ARITHMETIC = {
    "plus": "({0} + {1})",
    "minus": "({0} - {1})",
    "times": "({0} * {1})",
    "ratio": "({0} / ({1} + 0.0))",
    "add": "{0} + {1}",
    "subtract": "{0} - {1}",
    "multiply": "{0} * {1}",
    "divide": "{0} / {1}",
    "square": "{0} * {0}",
}
"""As nearly every language spells it."""
TERNARY = {"if_above": "{0} > {1} ? {2} : {3}", "if_at_least": "{0} >= {1} ? {2} : {3}"}
