"""A tree as a Python module that needs only the standard library."""

import builtins
import datetime as dt
import keyword
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

from treerules.export.ladder import Rung, ladder
from treerules.export.rendering import render
from treerules.model.schema import Feature
from treerules.model.tree import Tree, tested_features
from treerules.regions.conditions import Condition, Levels
from treerules.scoring.predict import leaf_probabilities, leaf_values

_LONGEST_CHAIN = 100  # CPython recurses on `elif`; as every arm returns, a fresh `if` does the same job
_RESERVED = {"row", "date", "datetime", "inf", "isnan", "Answer", *keyword.kwlist, *vars(builtins)}
_READER_OF_LEVEL = {str: "text", bool: "boolean", int: "code", float: "code"}


def to_python(tree: Tree) -> str:
    """The source of a module with `predict(row)`, `rule_id(row)` and, for classes, `predict_proba(row)`."""
    features = tested_features(tree)
    variables = _variables(features)
    readers = {feature.name: _reader(feature) for feature in features}
    columns = [range(1, tree.n_leaves + 1), leaf_values(tree).tolist()]
    if tree.classes:
        columns.append(map(tuple, leaf_probabilities(tree).tolist()))
    answers = [", ".join(map(repr, answer)) for answer in zip(*columns)]
    rungs = [
        (
            "    " * (rung.depth + 1),
            _opening(rung, variables, readers),
            None if rung.leaf is None else answers[rung.leaf],
        )
        for rung in ladder(tree)
    ]
    tests = " ".join(opening for _, opening, _ in rungs)
    return render(
        "python.jinja",
        target=repr(tree.target.name),
        classes=repr(tree.classes) if tree.classes else None,
        label_type=type(tree.classes[0]).__name__ if tree.classes else "float",
        inputs=[(variables[name], reader, repr(name)) for name, reader in readers.items()],
        readers=set(readers.values()),
        from_math=[name for name, use in (("inf", " -inf"), ("isnan", "isnan(")) if use in tests],
        rungs=rungs,
    )


def _variables(features: Sequence[Feature]) -> dict[str, str]:
    """A distinct identifier for each feature, as close to its name as Python allows."""
    variables: dict[str, str] = {}
    taken = set(_RESERVED)
    for feature in features:
        stem = re.sub(r"\W+", "_", unicodedata.normalize("NFKC", feature.name)).strip("_")
        stem = next(each for each in (stem, f"x_{stem}", "x") if _is_identifier(each))
        variable, number = stem, 0
        while variable in taken:
            number += 1
            variable = f"{stem}_{number}"
        taken.add(variable)
        variables[feature.name] = variable
    return variables


def _is_identifier(text: str) -> bool:
    return text.isidentifier() and unicodedata.is_normalized("NFKC", text)


def _reader(feature: Feature) -> str:
    if not feature.has_levels:
        return "number" if feature.kind == "numeric" else feature.kind
    return _READER_OF_LEVEL[type(feature.levels[0])] if feature.levels else "value"


def _opening(rung: Rung, variables: dict[str, str], readers: dict[str, str]) -> str:
    if rung.condition is None:
        return "else:" if rung.arm else ""
    name = rung.condition.feature
    test = _test(rung.condition, variables[name], is_number=readers[name] == "number")
    return f"{'elif' if rung.arm % _LONGEST_CHAIN else 'if'} {test}:"


def _test(condition: Condition, variable: str, *, is_number: bool) -> str:
    """A missing number is NaN, which fails every comparison. Any other missing value is None."""
    is_missing = f"isnan({variable})" if is_number else f"{variable} is None"
    is_present = f"not isnan({variable})" if is_number else f"{variable} is not None"
    if condition.has_none or condition.has_all:
        return is_present if condition.has_all else is_missing
    if isinstance(condition, Levels):
        values = [*map(repr, condition.values), *["None"] * (condition.missing != condition.others)]
        if len(values) > 1:
            return f"{variable} {'not in' if condition.others else 'in'} {{{', '.join(values)}}}"
        sign = "is" if type(condition.values[0]) is bool else "!=" if condition.others else "=="
        return f"{variable} {sign} {values[0]}"
    [(low, high)] = condition.spans
    comparison = f"{variable} <= {_literal(high)}" if low is None else f"{variable} > {_literal(low)}"
    if condition.missing:
        return f"{comparison} or {is_missing}" if is_number else f"{is_missing} or {comparison}"
    return comparison if is_number else f"{is_present} and {comparison}"


def _literal(cut: Any) -> str:
    if isinstance(cut, dt.date):
        return repr(cut).removeprefix("datetime.")
    return repr(cut)
