"""A model's program as one source file that needs only its language's standard library.

A language's record spells each expression, and its templates lay the statements out: `tree.jinja` or
`ensemble.jinja` the model, `tables.jinja` the trees if they are too large for ladders of ifs, and
`file.jinja` the whole. `reasons.jinja` adds contributions and reasons.
"""

import functools
import re
from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from attrs import frozen
from toolz import unique

from treerules.analysis.explanation.ranking import DEFAULT_TOP, Ranking, ReasonGroups, ranking_of
from treerules.errors import Option, TreeRulesError
from treerules.export.code.helpers import helpers_of, needed_by
from treerules.export.code.language import Language, Size
from treerules.export.code.languages import language_named
from treerules.export.code.languages.go import is_json_tag
from treerules.export.code.reasons import legs_of, options_line, reason_values
from treerules.export.code.tables import slots_of, tables_of
from treerules.export.code.text import identifiers
from treerules.export.header import header, leaf_notes
from treerules.export.rendering import render
from treerules.model.ensemble import Model
from treerules.model.formula import Atom, Call, ClassLabel, ColumnValue, Formula, Sum, call, fold
from treerules.model.inputs import input_of, lookup_tree
from treerules.model.nodes import Groups
from treerules.model.outputs import POINTS, PREDICTION, PROBABILITY, RULE_ID, Output, outputs_of
from treerules.model.program import Program, lower
from treerules.model.scalars import Label
from treerules.model.schema import Feature
from treerules.model.tree import Tree, check_model, split_tests, tested_features
from treerules.regions.ladder import ladder

_LONGEST_LABEL_IN_NOTE = 40
_MOST_PARAMETERS = 100  # Java and C allow 127 numbers
_MOST_BLOCK_ROWS, _MOST_BLOCK_NUMBERS = 512, 8192  # of the rows that C scores together, on its stack


def to_code(
    model: Model,
    language: str,
    *,
    name: str | None = None,
    package: str | None = None,
    reasons: bool = False,
    label: Label | None = None,
    top: int | None = None,
    groups: ReasonGroups | None = None,
) -> str:
    """Takes a tree or an ensemble, and returns the source of a predictor that needs no library.

    `language` is "python", "javascript", "java", "c" or "go". `name` is Java's class, Go's package, or the
    prefix of C's names. A Python or JavaScript module is named by its file. `package` is Java's.

    With `reasons`, the code also has the functions `contributions` and `reasons`. `label`, `top` and `groups`
    are then those of `treerules.reasons`.
    """
    check_model(model)
    spoken = language_named(language)
    if not isinstance(reasons, bool):
        raise TreeRulesError(
            Option("reasons", bare=True), " must be True or False. Give their number as ", Option("top"), "."
        )
    for option, value in {"label": label, "top": top, "groups": groups}.items():
        if value is not None and not reasons:
            raise TreeRulesError(
                Option(option, bare=True), " is for ", Option("reasons", True), ". Add that, or leave it out."
            )
    ranking = ranking_of(model, label, DEFAULT_TOP if top is None else top, groups) if reasons else None
    return Module(
        model, spoken, _checked(name, spoken), ranking=ranking, package=_checked_package(package, spoken)
    ).text()


def to_python(tree: Model) -> str:
    """Takes a tree or an ensemble, and returns `to_code(tree, "python")`: the source of a module."""
    return to_code(tree, "python")


def fields_of(model: Model, language: Language) -> dict[str, str]:
    """Each column's name in the row's struct."""
    names, case = (feature.name for feature in model.features), language.field_case or language.case
    return identifiers(names, case, language.reserved, unicode=language.has_unicode_names)


def _checked(name: str | None, language: Language) -> str:
    if name is None or language.name_pattern is None:
        return language.default_name
    if not (isinstance(name, str) and re.fullmatch(language.name_pattern, name)) or name in language.reserved:
        raise TreeRulesError(
            Option("name", name),
            f" cannot name {language.name} code. Give a plain word that the language does not use itself, "
            f"such as {language.default_name!r}.",
        )
    return name


def _checked_package(package: str | None, language: Language) -> str | None:
    if package is None:
        return None
    if not language.has_packages:
        raise TreeRulesError(
            Option("package", bare=True),
            f" is for Java. Leave it out; {language.name} code takes at most a ",
            Option("name", bare=True),
            ".",
        )
    words = package.split(".") if isinstance(package, str) else [""]
    is_keyword = any(word in language.reserved for word in words)
    if is_keyword or words[0] == "java" or not all(re.fullmatch(r"(?a)[A-Za-z]\w*", word) for word in words):
        raise TreeRulesError(
            Option("package", package),
            " cannot name a package. Join plain words that Java does not use itself, as in "
            "'com.example.risk'.",
        )
    return package


class Variable(NamedTuple):
    name: str | None  # None if nothing uses it, and it is read only to check the row
    type: str
    value: str


class Statement(NamedTuple):
    """An arm of a ladder. Without a result, the arms one deeper follow."""

    depth: int
    test: str | None
    result: str | None
    note: str


class TreeFunction(NamedTuple):
    name: str
    parameters: list[Variable]
    statements: list[Statement]
    score: int  # the first sum that it adds to


class OutputFunction(NamedTuple):
    name: str
    about: str
    type: str  # "label", "number", "list" or "id"
    steps: Sequence[Variable] = ()  # whose type is "number" or "list"
    result: str = ""
    note: str | None = None


class LeafAnswer(NamedTuple):
    rule_id: int
    prediction: str
    position: int  # among the classes
    probabilities: list[str]
    note: str


@frozen(slots=False)
class Module:
    model: Model
    language: Language
    name: str
    tells_leaves: bool = False  # whether an ensemble in JavaScript also has `ruleIds`, for the review page
    ranking: Ranking | None = None  # adds `contributions` and `reasons`
    package: str | None = None

    def text(self) -> str:
        language, program = self.language, self.program
        label_type, label = language.labels(program.classes or [0.0])
        has_tables = self._needs_tables()
        values = {
            "name": self.name,
            "language": language,
            "text": language.spellings["text"].literal,
            "target": language.spellings["text"].literal(self.model.target.name),
            "classes": list(map(label, program.classes)),
            "label_type": label_type,
            "columns": [(each, self._fields[each.name]) for each in program.columns],
            "package": self.package,
            "has_tables": has_tables,
            "has_reasons": self.ranking is not None,
            "is_ensemble": bool(program.terms),
            **(self._ensemble() if program.terms else self._tree()),
            **(self._tables() if has_tables else self._ladders()),
        }
        folder = f"code/{language.name}"
        body = render(f"{folder}/{'ensemble' if program.terms else 'tree'}.jinja", **values)
        tables = render(f"{folder}/tables.jinja", **values) if has_tables else ""
        tables += render(f"{folder}/reasons.jinja", **values) if self.ranking else ""
        helpers, used = needed_by(body + tables, self._helpers, language)
        lines = map(
            language.comment, header(self.model) + ([options_line(self.ranking)] if self.ranking else [])
        )
        parts = {"header": lines, "body": body, "tables": tables, "helpers": helpers, "used": used}
        return render(f"{folder}/file.jinja", **values | parts, is_json_tag=is_json_tag)

    @property
    def program(self) -> Program:
        return lower(self.model)

    def spelled(self, formula: Formula) -> str:
        language, program = self.language, self.program

        def atom(part: Atom) -> str:
            match part:
                case ColumnValue(name):
                    return self._read(self._columns[name])
                case Sum(position):
                    total = f"sums[{position}]"
                    return language.widened.format(total) if program.precision == "float32" else total
                case ClassLabel(position):
                    return language.label.format(position, name=self.name)
                case float():
                    return self._number(part)
            return str(part)

        return fold(
            formula, atom, lambda operation, parts: self._filled(language.operations[operation], parts)
        )

    def _filled(self, pattern: str, parts: Sequence[str]) -> str:
        listed, comma = ", ".join(parts), "," * (len(parts) == 1)  # which Python's tuple of one needs
        return pattern.format(*parts, all=listed, comma=comma, n=len(self.program.classes), name=self.name)

    def _number(self, value: float) -> str:
        return self.language.spellings["number"].literal(value)

    def _read(self, column: Feature) -> str:
        quoted = self.language.spellings["text"].literal(column.name)
        return self.language.read(_reader(column), quoted, self._fields[column.name])

    @functools.cached_property
    def _columns(self) -> dict[str, Feature]:
        return {each.name: each for each in self.program.columns}

    @functools.cached_property
    def _fields(self) -> dict[str, str]:
        return fields_of(self.model, self.language)

    @functools.cached_property
    def _helpers(self) -> dict[str, str]:
        return helpers_of(self.language, self.name)

    @functools.cached_property
    def _tree_names(self) -> list[str]:
        return [self.language.tree.format(at + 1, name=self.name) for at in range(len(self.program.terms))]

    def _signature(self, output: Output) -> OutputFunction:
        name, about = self.language.case(output.function.split("_")), output.about
        if output.classes(self.model):
            return OutputFunction(name, f"{about} of each of CLASSES", "list")
        kind = "number" if output.is_amount(self.model) else "id" if output is RULE_ID else "label"
        return OutputFunction(name, about, kind)

    # A single tree: its leaves hold the answers.

    def _tree(self) -> dict[str, Any]:
        [tree], (_, label) = self.program.trees, self.language.labels(self.program.classes or [0.0])
        values, notes = PREDICTION.of_leaves(tree).tolist(), leaf_notes(tree)
        shares = PROBABILITY.of_leaves(tree).tolist() if tree.classes else [[]] * len(values)
        number = functools.cache(self._number)  # with many classes, nearly all shares are 0
        positions = {each: position for position, each in enumerate(tree.classes)}
        return {
            "functions": list(map(self._signature, outputs_of(tree))),
            "points": list(map(number, POINTS.of_leaves(tree).tolist())) if tree.points else None,
            "answers": [
                LeafAnswer(leaf + 1, label(value), positions.get(value, 0), list(map(number, own)), note)
                for leaf, (value, own, note) in enumerate(zip(values, shares, notes))
            ],
        }

    # An ensemble: each output has a function that works its steps out from the sums.

    def _ensemble(self) -> dict[str, Any]:
        program = self.program

        def step(name: str) -> Variable:
            return Variable(
                name, "list" if _is_list(program.steps[name]) else "number", self.spelled(program.steps[name])
            )

        offsets = [
            self.spelled(call("required", formula))
            for feature, formula in program.inputs.items()
            if program.offset and feature.name == program.offset.feature
        ]

        def function(output: Output) -> OutputFunction:
            return self._signature(output)._replace(
                steps=list(map(step, program.steps_for[output.name])),
                result=self.spelled(program.outputs[output.name]),
                note=program.notes.get(output.name),
            )

        return {
            "functions": list(map(function, outputs_of(self.model))),
            "start": offsets
            if program.offset and program.offset.is_first
            else list(map(self._number, program.start)),
            "last_term": offsets[0] if program.offset and not program.offset.is_first else None,
            "precision": program.precision,
            "width": len(program.terms[0].scores),
            "tells_leaves": self.tells_leaves,
        }

    # The trees, as ladders or as tables.

    def _needs_tables(self) -> bool:
        program = self.program
        width = len(program.terms[0].scores) if program.terms else 1
        parameters = [len(tested_features(term.tree)) for term in program.terms]
        if self.tells_leaves or self.ranking or max(parameters, default=0) > _MOST_PARAMETERS:
            return True
        if (width > 1 and program.precision == "float32") or any(each.lookup for each in program.inputs):
            return True
        counts = [_n_literals(tree) + (width - 1) * tree.n_leaves for tree in program.trees]
        n_calls = len(program.terms) + sum(parameters) // 10
        in_answers = 0 if program.terms else program.trees[0].n_leaves * (3 + len(program.classes))
        in_function = max(*counts, n_calls) + len(program.inputs)
        return not self.language.takes_ladders(
            Size(in_function, sum(counts) + len(counts), in_answers, is_tree=not program.terms)
        )

    def _ladders(self) -> dict[str, Any]:
        language, program = self.language, self.program
        taken = {*language.reserved, *language.taken, *self._helpers, *self._tree_names}
        features = {each.name: each for each in program.inputs}
        names = identifiers(features, language.case, taken, unicode=language.has_unicode_names)
        variables = {
            each.name: Variable(names[each.name], self._type(each), self.spelled(formula))
            for each, formula in program.inputs.items()
        }

        known = {name: language.in_tree.format(own) if program.terms else own for name, own in names.items()}

        def function(name: str, tree: Tree, score: int, results: list[str], notes: list[str]) -> TreeFunction:
            tested = {arm.condition.feature for arm in ladder(tree) if arm.condition}
            statements = [
                Statement(
                    depth,
                    None
                    if when is None
                    else language.test(
                        when, features[when.feature].value_type, known[when.feature], self.name
                    ),
                    *((None, "") if leaf is None else (results[leaf], notes[leaf])),
                )
                for depth, when, leaf in ladder(tree)
            ]
            parameters = [variables[each.name] for each in tested_features(tree) if each.name in tested]
            return TreeFunction(name, parameters, statements, score)

        trees = [
            function(
                name, term.tree, term.scores[0], self._leaves(term.values.tolist()), leaf_notes(term.tree)
            )
            for name, term in zip(self._tree_names, program.terms)
        ] or [function("", program.trees[0], 0, *self._rule_ids())]
        used = {each for tree in trees for each in tree.parameters}
        reads = [
            each if each in used else each._replace(name=None)
            for name, each in variables.items()
            if each in used or not features[name].is_computed
        ]
        return {"trees": trees, "reads": reads}

    def _type(self, feature: Feature) -> str:
        is_any = _reader(feature) == "value" and self.language.any_type
        return self.language.any_type if is_any else self.language.spellings[feature.value_type].type

    def _leaves(self, values: list[list[float]]) -> list[str]:
        spelled = (list(map(self._number, leaf)) for leaf in values)
        return [leaf[0] if len(leaf) == 1 else self._filled(self.language.shares, leaf) for leaf in spelled]

    def _rule_ids(self) -> tuple[list[str], list[str]]:
        """What a single tree returns from each leaf, and a note on its answer and its rows."""
        [tree], (_, label) = self.program.trees, self.language.labels(self.program.classes or [0.0])
        values = PREDICTION.of_leaves(tree).tolist()
        shown = (label(each[:_LONGEST_LABEL_IN_NOTE] if isinstance(each, str) else each) for each in values)
        notes = [", ".join(filter(None, pair)) for pair in zip(shown, leaf_notes(tree))]
        return [str(leaf + 1) for leaf in range(len(values))], notes

    def _tables(self) -> dict[str, Any]:
        language, program = self.language, self.program
        looked_up = {each.name for one in program.inputs if one.lookup for each in lookup_tree(one).features}
        in_order = sorted(program.inputs, key=lambda each: bool(each.derived))  # after what they read
        features = unique([*(each for each in program.columns if each.name in looked_up), *in_order])
        slots, number = slots_of(features), language.in_table or self._number
        legs = legs_of(self.model, self.ranking) if self.ranking else []
        tables = tables_of(program.trees, slots, (leg.conditions for leg in legs))
        roots = {leg: tables.conjunctions[leg.conditions] for leg in legs}
        encoded = [
            language.encodings[each.kind].format(
                x=tables.lookups[each.position]
                if each.kind == "lookup"
                else self.spelled(input_of(each.feature)),
                slot=each.position,
                n=len(each.levels),
                name=self.name,
            )
            for each in slots
        ]
        literal = {"text": language.spellings["text"].literal, "level": number}
        return {
            "encoded": encoded,
            "coded": [
                (each, list(map(literal[each.kind], each.levels))) for each in slots if each.kind in literal
            ],
            "block": min(_MOST_BLOCK_ROWS, _MOST_BLOCK_NUMBERS // (len(slots) + len(program.start) + 1) + 1),
            "trees": [],
            "root": tables.roots[0],
            "members": [f"{root}, {term.scores[0]}" for root, term in zip(tables.roots, program.terms)],
            "nodes": [
                f"{slot}, {members}, {number(threshold)}, {yes}, {no}, {missing}"
                for slot, members, threshold, yes, no, missing in tables.nodes
            ],
            "sets": [", ".join(map(str, words)) for words in tables.sets],
            "leaves": [
                ", ".join(map(number, leaf)) for term in program.terms for leaf in term.values.tolist()
            ],
            "first_leaves": accumulate((tree.n_leaves for tree in program.trees[:-1]), initial=0),
            **(reason_values(self.model, self.ranking, language, slots, roots) if self.ranking else {}),
        }


def _reader(column: Feature) -> str:
    """A category without levels is only asked if it is there, so it may hold any "value"."""
    return "value" if column.has_levels and not column.levels else column.value_type


def _n_literals(tree: Tree) -> int:
    return sum(
        len(each.categories) + each.n_branches if isinstance(each, Groups) else 1
        for each in split_tests(tree)
    )


def _is_list(formula: Formula) -> bool:
    return isinstance(formula, Call) and formula.operation in ("list", "knots")
