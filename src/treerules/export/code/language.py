"""What tells one language from another, apart from its template."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from attrs import frozen

from treerules.export.code.program import Clause, Relation
from treerules.model.schema import ValueType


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
    spellings: Mapping[ValueType, Spelling]
    labels: Callable[[Sequence[Any]], tuple[str, Callable[[Any], str]]]  # the classes' type, and its literals
    case: Callable[[list[str]], str]  # joins words to a variable's name
    reserved: Collection[str]
    has_unicode_names: bool = True
    reference: Callable[[str, str], str] = lambda variable, reader: variable
    comment: Callable[[str], str] = str  # makes a line of printable text safe in a line comment
    either: str = " || "
    both: str = " && "
    exp: str
    abs: str
    takes_ladders: Callable[[Size], bool]
    default_name: str = "model"
    name_pattern: str | None = None  # None if a file's name is all the name that it has
    finish: Callable[[str], str] = str

    def test(self, clause: Clause, variable: str) -> str:
        spelling, relation = self.spellings[clause.type], clause.relation
        missing, present = spelling.missing.format(x=variable), spelling.present.format(x=variable)
        if relation in ("missing", "present"):
            return missing if relation == "missing" else present
        test = self._relation(clause, variable)
        if relation in spelling.guarded:
            return missing + self.either + test if clause.or_missing else present + self.both + test
        if clause.or_missing == (relation == "none_of"):
            return test
        if not clause.or_missing:
            return present + self.both + test
        return missing + self.either + test if relation == "one_of" else test + self.either + missing

    def _relation(self, clause: Clause, variable: str) -> str:
        spelling = self.spellings[clause.type]
        literals, pattern = list(map(spelling.literal, clause.values)), getattr(spelling, clause.relation)
        if clause.relation in ("one_of", "none_of") and (pattern is None or len(literals) == 1):
            is_listed = clause.relation == "one_of"
            pattern, joint = (spelling.equal, self.either) if is_listed else (spelling.unequal, self.both)
            return joint.join(pattern.format(x=variable, v=literal) for literal in literals)
        return str(pattern.format(x=variable, v=", ".join(literals)))
