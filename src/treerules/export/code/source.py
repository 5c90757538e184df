"""A model as one source file that needs only its language's standard library."""

import functools
import math
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from treerules.errors import Option, TreeRulesError
from treerules.export.code.language import Language, Size
from treerules.export.code.languages import language_named
from treerules.export.code.languages.go import is_json_tag
from treerules.export.code.program import Arm, Clause, Input, arms_of, inputs_of
from treerules.export.code.provenance import header, leaf_notes
from treerules.export.code.tables import tables_of
from treerules.export.code.text import identifiers
from treerules.export.rendering import render
from treerules.model.ensemble import Ensemble, Model, terms
from treerules.model.nodes import Groups, Split
from treerules.model.outputs import leaf_probabilities, leaf_values
from treerules.model.schema import ZERO
from treerules.model.tree import Tree, check_model, outline
from treerules.model.unchecked import collector_paused

_LINKS = {
    "identity": "z",
    "sigmoid": "1 / (1 + {exp}(-z))",
    "softmax": "{exp}(z)",  # the templates shift the scores first, and divide by the total afterwards
    "exp": "{exp}(z)",
    "signed_square": "z * {abs}(z)",
}
_LONGEST_LABEL_IN_NOTE = 40


@collector_paused()
def to_code(model: Model, language: str, *, name: str | None = None) -> str:
    """The source of a predictor in "python", "javascript", "java", "c" or "go".

    `name` is Java's class, Go's package, or the prefix of C's names. A module is named by its file.
    """
    check_model(model)
    spoken = language_named(language)
    inputs, variables = inputs_of(model), variables_of(model, spoken)
    values = _tree(model, inputs, spoken) if isinstance(model, Tree) else _ensemble(model, inputs, spoken)
    label_type, label = spoken.labels(model.classes or [0.0])
    source = render(
        f"code/{spoken.name}.jinja",
        header=map(spoken.comment, header(model)),
        name=_checked(name, spoken),
        model=model,
        inputs=list(inputs.values()),
        n_slots=sum(2 if each.feature.kind == "timestamp" else 1 for each in inputs.values()),
        readers={each.reader for each in inputs.values()},
        variables=variables,
        classes=list(map(label, model.classes)),
        label_type=label_type,
        language=spoken,
        text=spoken.spellings["text"].literal,
        number=spoken.spellings["number"].literal,
        each=map,
        ZERO=ZERO,
        is_json_tag=is_json_tag,
        **values,
    )
    return spoken.finish(source)


def to_python(tree: Model) -> str:
    """The source of a module with `predict(row)`, `predict_proba(row)`, and `rule_id` or `raw_score`."""
    return to_code(tree, "python")


def variables_of(model: Model, language: Language) -> dict[str, str]:
    names = (feature.name for feature in model.features)
    return identifiers(names, language.case, language.reserved, unicode=language.has_unicode_names)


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


class _Step(NamedTuple):
    """An arm in a language's words. Without a result, the arms one deeper follow."""

    depth: int
    test: str | None
    result: str | None
    note: str


class _Answer(NamedTuple):
    rule_id: int
    prediction: str
    position: int  # among the classes
    probabilities: list[str]
    note: str


def _tree(tree: Tree, inputs: dict[str, Input], language: Language) -> dict[str, Any]:
    number, (_, label) = language.spellings["number"].literal, language.labels(tree.classes or [0.0])
    values, notes = leaf_values(tree).tolist(), leaf_notes(tree)
    shares = leaf_probabilities(tree).tolist() if tree.classes else [[]] * len(values)
    share = functools.cache(number)  # with many classes, nearly all are 0
    positions = {each: position for position, each in enumerate(tree.classes)}
    answers = [
        _Answer(leaf + 1, label(value), positions.get(value, 0), list(map(share, shares[leaf])), notes[leaf])
        for leaf, value in enumerate(values)
    ]
    common = {"answers": answers, "ensemble": None}
    if not language.takes_ladders(_size([tree], inputs, is_tree=True)):
        return common | _tables([tree], inputs, language)
    variables = variables_of(tree, language)
    references = {name: language.reference(variables[name], each.reader) for name, each in inputs.items()}
    shown = [label(each[:_LONGEST_LABEL_IN_NOTE] if isinstance(each, str) else each) for each in values]
    notes = [", ".join(filter(None, pair)) for pair in zip(shown, notes)]
    ladder = (list(arms_of(tree, inputs, encoded=False)), [str(each.rule_id) for each in answers], notes)
    return common | _ladders([ladder], references, language)


def _ensemble(model: Ensemble, inputs: dict[str, Input], language: Language) -> dict[str, Any]:
    number, parts = language.spellings["number"].literal, terms(model)
    width = len(parts[0].scores)
    common: dict[str, Any] = {
        "ensemble": model,
        "scores": [term.scores[0] for term in parts],
        "width": width,
        "has_bias": any(model.bias),
        "cutoff": None,
        "link": _LINKS[model.link].format(exp=language.exp, abs=language.abs),
    }
    if cutoff := model.cutoff:
        test = f"{'>=' if cutoff.inclusive else '>'} {number(cutoff.at)}"
        common["cutoff"] = {"test": test, "chosen": model.classes.index(cutoff.label)}
    has_timestamps = any(each.feature.kind == "timestamp" for each in inputs.values())
    if width > 1 or has_timestamps or not language.takes_ladders(_size(model.trees, inputs, is_tree=False)):
        leaves = [", ".join(map(number, leaf)) for term in parts for leaf in term.values.tolist()]
        tables = _tables(model.trees, inputs, language)
        trees = [f"{root}, {term.scores[0]}" for root, term in zip(tables["tables"].roots, parts)]
        return common | tables | {"trees": trees, "leaves": leaves}
    ladders = [
        (
            list(arms_of(term.tree, inputs, encoded=True)),
            list(map(number, term.values[:, 0].tolist())),
            leaf_notes(term.tree),
        )
        for term in parts
    ]
    return common | _ladders(ladders, {name: f"x[{each.slot}]" for name, each in inputs.items()}, language)


def _ladders(
    ladders: Sequence[tuple[list[Arm], list[str], list[str]]], references: dict[str, str], language: Language
) -> dict[str, Any]:
    """Spells the arms of each tree, given with the result and the note of each of its leaves."""

    def step(arm: Arm, results: list[str], notes: list[str]) -> _Step:
        clause = arm.clause
        test = None if clause is None else language.test(clause, references[clause.source.feature.name])
        return _Step(
            arm.depth, test, *((None, "") if arm.leaf is None else (results[arm.leaf], notes[arm.leaf]))
        )

    clauses = [arm.clause for arms, _, _ in ladders for arm in arms if arm.clause]
    steps = [[step(arm, results, notes) for arm in arms] for arms, results, notes in ladders]
    return {"tables": None, "ladders": steps, **_needs(clauses)}


def _tables(trees: Sequence[Tree], inputs: dict[str, Input], language: Language) -> dict[str, Any]:
    tables, number = tables_of(trees, inputs), language.spellings["number"].literal
    nodes = [
        f"{slot}, {members}, {number(threshold)}, {yes}, {no}, {missing}"
        for slot, members, threshold, yes, no, missing in tables.nodes
    ]
    return {"tables": tables, "nodes": nodes, "ladders": [], **_needs([]), "used": inputs}


def _needs(clauses: Sequence[Clause]) -> dict[str, Any]:
    """What the tests call for. Linters object to a variable, a helper or an import that nothing uses."""
    numbers = [each for each in clauses if each.type == "number"]
    n_texts = max((len(each.values) for each in clauses if each.type == "text"), default=0)
    return {
        "used": {each.source.feature.name for each in clauses},
        "compares_text": n_texts > 0,
        "lists_text": n_texts > 1,
        "asks_nan": any(
            not each.values or each.or_missing != (each.relation == "none_of") for each in numbers
        ),
        "infinite": any(math.isinf(value) for each in numbers for value in each.values),
    }


def _size(trees: Sequence[Tree], inputs: dict[str, Input], *, is_tree: bool) -> Size:
    def literals(nodes: Iterable[Any]) -> int:
        tests = (node.test for node in nodes if isinstance(node, Split))
        return sum(
            len(each.categories) + each.n_branches if isinstance(each, Groups) else 1 for each in tests
        )

    counts = [literals(outline(tree).nodes) for tree in trees]
    in_answers = trees[0].n_leaves * (3 + len(trees[0].classes)) if is_tree else 0
    return Size(max(max(counts) + len(inputs), len(trees)), sum(counts) + len(trees), in_answers, is_tree)
