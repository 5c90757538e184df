"""Checks that raise AssertionError with the rules and rows at fault."""

import contextlib
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from types import CodeType, FunctionType
from typing import Any

from toolz import unique

from treerules.analysis.comparison import On, diff
from treerules.analysis.monotonicity import CannotTell, Direction, violations
from treerules.analysis.rules import rules
from treerules.errors import TreeRulesError, check_amount, check_choice
from treerules.model.ensemble import Model
from treerules.model.inputs import needed_columns, without_computed
from treerules.model.nodes import Split
from treerules.model.outputs import OUTPUTS, outputs_of
from treerules.model.pooling import pooled
from treerules.model.scalars import Label
from treerules.model.stats import ClassStats, Stats
from treerules.model.storage import from_json, to_json
from treerules.model.tree import Tree, check_model, outline
from treerules.regions.boxes import box_of, is_reachable
from treerules.scoring.rows import Row, plain_rows, prediction_table
from treerules.verification.check import mismatches, verify
from treerules.verification.report import Mismatch
from treerules.verification.runner import Question, Raised, Run, called
from treerules.words.branches import describe_all
from treerules.words.numbers import counted

__tracebackhide__ = True  # pytest then reports the caller's line

_MOST_SHOWN = 5
_SLACK = 1e-6
"""The relative error allowed in sums of statistics."""


def _failure(heading: str, faults: Sequence[object]) -> AssertionError:
    more = [f"and {len(faults) - _MOST_SHOWN} more"] if len(faults) > _MOST_SHOWN else []
    return AssertionError("\n  ".join([heading, *map(str, faults[:_MOST_SHOWN]), *more]))


def assert_well_formed(tree: Model) -> None:
    """Some row can reach each leaf, each split's statistics are its children's, and JSON keeps the model.

    An ensemble's trees may have leaves that no row can reach, as symmetric trees do.
    """
    check_model(tree)
    if isinstance(tree, Tree):
        dead = (rule for rule in rules(tree) if not is_reachable(box_of(rule)))
        faults = [f"No row can reach rule {rule.id}. Drop it with simplify()." for rule in dead]
        faults += _wrong_sums(tree)
    else:
        faults = [
            f"trees[{at}]: {fault}" for at, each in enumerate(tree.trees) for fault in _wrong_sums(each)
        ]
    if from_json(to_json(tree)) != tree:
        faults.append(f"The {_noun(tree)} changes when it is saved and loaded.")
    if faults:
        raise _failure(f"{tree!r} is not well formed:", faults)


def _wrong_sums(tree: Tree) -> Iterator[str]:
    rules_passed = 0
    for node in outline(tree).nodes:
        if not isinstance(node, Split):
            rules_passed += 1
            continue
        total = pooled([child.stats for child in node.children])
        if node.stats and total and not _are_close(node.stats, total):
            yield (
                f"The split on {node.test.feature!r} above rule {rules_passed + 1} has {node.stats}, but its "
                f"children add up to {total}. Refresh them with recount()."
            )


def _are_close(one: Any, other: Stats) -> bool:
    def near(ours: float, theirs: float, scale: float) -> bool:
        return abs(ours - theirs) <= _SLACK * scale

    if isinstance(other, ClassStats):
        return all(near(*pair, one.weight) for pair in zip(one.weights, other.weights))
    if not (one.weight and other.weight):
        return bool(one.weight == other.weight)
    scale = abs(one.mean) + math.sqrt(one.variance)
    return (
        near(one.weight, other.weight, one.weight)
        and near(one.mean, other.mean, scale)
        and near(math.sqrt(one.variance), math.sqrt(other.variance), scale)
    )


def assert_equivalent(a: Tree, b: Tree, *, on: On = "prediction", tolerance: float = 0) -> None:
    """The trees agree on every possible row. The options are those of `diff`."""
    if found := diff(a, b, on=on, tolerance=tolerance):
        raise AssertionError(str(found))


def assert_monotone(
    tree: Model,
    feature: str,
    direction: Direction,
    *,
    label: Label | None = None,
    order: Sequence[Label] | None = None,
) -> None:
    """The answer never goes against `direction`. The options are those of `monotone_violations`.

    For an ensemble it also fails, and says so, where there is neither a proof nor a pair of rows against it.
    """
    try:
        found = list(violations(tree, feature, direction, label, order))
    except CannotTell as doubt:
        raise AssertionError(str(doubt)) from None
    if found:
        subject = "The prediction" if label is None else f"The probability of {label!r}"
        cause = f", because of {counted(len(found), 'pair')} of rules" if isinstance(tree, Tree) else ""
        raise _failure(f"{subject} is not {direction} in {feature!r}{cause}:", found)


def assert_exports_agree(tree: Model, connection: Any = None, **options: Any) -> None:
    """Exported code gives the model's answers when it runs. The options are those of `verify`.

    Unless `sql` or `output` picks one, it checks the prediction, each class's probability, and a tree's rule
    id or an ensemble's raw scores.
    """
    check_model(tree)
    questions: list[dict[str, Any]] = [{}]
    if all(options.get(name) is None for name in ("sql", "output", "label", "language", "file")):
        questions = [
            {"output": output.name, "label": label}
            for output in outputs_of(tree)
            for label in output.classes(tree) or [None]
        ]
    for question in questions:
        asked = options | question
        if not (report := verify(tree, connection, **asked)):
            of_class = "" if asked.get("label") is None else f" of {asked['label']!r}"
            output = report.mismatches[0].output if report.mismatches else "prediction"
            raise AssertionError(
                f"The exported {output}{of_class} differs from the {_noun(tree)}'s.\n{report}"
            )


def assert_matches(
    tree: Model,
    function: Callable[[Row], Any],
    *,
    data: Any = None,
    output: str = "prediction",
    tolerance: float = 0,
) -> None:
    """A function of one row, given as a dict, returns the model's prediction or another `output`.

    It is tried on the rows of `data` or, without that, on the probes of `verify`. An answer for each class
    is a sequence in the order of `tree.classes`, or a dict by class. Amounts may be off by `tolerance`.
    """
    check_model(tree)
    check_choice("output", output, OUTPUTS)
    check_amount("tolerance", tolerance)
    OUTPUTS[output].check(tree)
    if not callable(function):
        raise TreeRulesError(f"Expected a function of one row, not {function!r}.")
    question, classes = Question(tree, output), OUTPUTS[output].classes(tree)
    rows = list(question.probes(None, _constants(function))) if data is None else _rows_of(tree, data)
    answers = [_by_class(called(function, row), classes) for row in rows]
    room = tolerance if OUTPUTS[output].is_amount(tree) else 0
    if faults := list(mismatches(question, Run("function", "data", rows, answers), room)):
        count = f"{len(faults)} of {counted(len(rows), 'row')}"
        first = " The first in each rule:" if isinstance(tree, Tree) else ""
        shown = unique(faults, key=lambda fault: fault.rule.id if fault.rule else id(fault))
        cause: Any = next((each.error for each in answers if isinstance(each, Raised)), None)
        heading = f"The function differs from the {_noun(tree)} on {count}.{first}"
        raise _failure(heading, [_described(fault, tree) for fault in shown]) from cause


def _noun(model: Model) -> str:
    return "tree" if isinstance(model, Tree) else "model"


def _described(fault: Mismatch, model: Model) -> str:
    actual, rule = fault.actual, fault.rule
    outcome = f"raises {actual.error!r}" if isinstance(actual, Raised) else f"gives {actual!r}"
    reason = f" by rule {rule.id}: {describe_all(rule.conditions)}" if rule else ""
    return f"{fault.row}\n    the function {outcome}; the {_noun(model)} gives {fault.expected!r}{reason}"


def _constants(function: object) -> str:
    """The literals of a function, and of the functions beside it that it calls, as text."""
    found, seen, module = [], set(), getattr(function, "__globals__", {})
    stack = [function]
    while stack:
        if id(part := stack.pop()) in seen:
            continue
        seen.add(id(part))
        if isinstance(part, FunctionType) and part.__globals__ is module:
            stack += [part.__code__, *(part.__defaults__ or ())]
            with contextlib.suppress(ValueError):  # a variable that is not set yet
                stack += [cell.cell_contents for cell in part.__closure__ or ()]
        elif isinstance(part, CodeType):
            stack += [*part.co_consts, *map(module.get, part.co_names)]
        elif isinstance(part, tuple | frozenset):
            stack += part
        elif isinstance(part, str | int | float):
            found.append(f"{part!r}\n{part}")
    return "\n".join(found)


def _rows_of(model: Model, data: Any) -> list[Row]:
    table = prediction_table(data, model.features)
    if table.n_rows == 0:
        raise TreeRulesError("The table is empty. Give it at least one row, or leave data out.")
    tested = set(needed_columns(model))
    return list(
        plain_rows(
            table,
            [each for each in without_computed(model.features) if each in tested or each.name in table.names],
        )
    )


def _by_class(answer: Any, classes: Sequence[Label]) -> Any:
    """As a list, if it is a dict by class or an array."""
    if not classes or isinstance(answer, str) or not isinstance(answer, Iterable):
        return answer
    if isinstance(answer, Mapping):
        return [answer.get(label, 0) for label in classes] if answer.keys() <= set(classes) else answer
    return list(answer)
