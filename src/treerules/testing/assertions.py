"""Checks that raise AssertionError with the rules and rows at fault."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any, Literal, get_args

import numpy as np

from treerules.analysis.comparison import On, diff
from treerules.analysis.monotonicity import Direction, violations
from treerules.analysis.rules import rules
from treerules.data.tables import prediction_table
from treerules.errors import TreeRulesError, check_amount, check_choice
from treerules.model.nodes import Split
from treerules.model.pooling import pooled
from treerules.model.scalars import Label
from treerules.model.stats import ClassStats, Stats
from treerules.model.storage import from_json, to_json
from treerules.model.tree import Tree, check_tree, outline, tested_features
from treerules.regions.boundaries import boundary_rows
from treerules.regions.boxes import box_of, is_reachable
from treerules.regions.rows import Row, read_rows
from treerules.regions.wording import counted, describe_all
from treerules.scoring.predict import leaf_probabilities, leaf_values, rule_id
from treerules.verify.check import verify

__tracebackhide__ = True  # pytest then reports the caller's line

Output = Literal["prediction", "probability", "rule_id"]

_MOST_SHOWN = 5
_SLACK = 1e-6
"""The relative error allowed in sums of statistics."""


def _failure(heading: str, faults: Sequence[object]) -> AssertionError:
    more = [f"and {len(faults) - _MOST_SHOWN} more"] if len(faults) > _MOST_SHOWN else []
    return AssertionError("\n  ".join([heading, *map(str, faults[:_MOST_SHOWN]), *more]))


def assert_well_formed(tree: Tree) -> None:
    """Some row can reach each leaf, each split's statistics are its children's, and JSON keeps the tree."""
    faults = [
        f"No row can reach rule {rule.id}. Drop it with simplify()."
        for rule in rules(tree)
        if not is_reachable(box_of(rule))
    ]
    rules_passed = 0
    for node in outline(tree).nodes:
        if not isinstance(node, Split):
            rules_passed += 1
            continue
        total = pooled([child.stats for child in node.children])
        if node.stats and total and not _are_close(node.stats, total):
            faults.append(
                f"The split on {node.test.feature!r} above rule {rules_passed + 1} has {node.stats}, but its "
                f"children add up to {total}. Refresh them with recount()."
            )
    if from_json(to_json(tree)) != tree:
        faults.append("The tree changes when it is saved and loaded.")
    if faults:
        raise _failure(f"{tree!r} is not well formed:", faults)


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
    tree: Tree,
    feature: str,
    direction: Direction,
    *,
    label: Label | None = None,
    order: Sequence[Label] | None = None,
) -> None:
    """The answer never goes against `direction`. The options are those of `monotone_violations`."""
    if found := list(violations(tree, feature, direction, label, order)):
        subject = "The prediction" if label is None else f"The probability of {label!r}"
        pairs = f"{counted(len(found), 'pair')} of rules"
        raise _failure(f"{subject} is not {direction} in {feature!r}, because of {pairs}:", found)


def assert_exports_agree(tree: Tree, connection: Any = None, **options: Any) -> None:
    """Exported code gives the tree's answers when it runs. The options are those of `verify`.

    Unless `sql` or `output` picks one, it checks the prediction, the rule id and each class's probability.
    """
    check_tree(tree)
    outputs: list[dict[str, Any]] = [{}]
    if all(options.get(name) is None for name in ("sql", "output", "label")):
        outputs += [
            {"output": "rule_id"},
            *({"output": "probability", "label": each} for each in tree.classes),
        ]
    for output in outputs:
        asked = options | output
        if not (report := verify(tree, connection, **asked)):
            of_class = "" if asked.get("label") is None else f" of {asked['label']!r}"
            subject = f"{asked.get('output', 'prediction')}{of_class}"
            raise AssertionError(f"The exported {subject} differs from the tree's.\n{report}")


def assert_matches(
    tree: Tree,
    function: Callable[[Row], Any],
    *,
    data: Any = None,
    output: Output = "prediction",
    tolerance: float = 0,
) -> None:
    """A function of one row, given as a dict, returns the tree's prediction, probabilities or rule id.

    It is tried on the rows of `data` or, without that, on rows at every edge of every rule. Probabilities
    are a sequence in the order of `tree.classes`, or a dict by class. They and regression values may be off
    by `tolerance`.
    """
    check_tree(tree)
    check_choice("output", output, get_args(Output))
    check_amount("tolerance", tolerance)
    if not callable(function):
        raise TreeRulesError(f"Expected a function of one row, not {function!r}.")
    is_amount = output == "probability" or (output == "prediction" and tree.task == "regression")
    answers, rows = _answers(tree, output), _rows_to_try(tree, data)
    faults: dict[int, list[str]] = {}
    cause = None
    for row, number in zip(rows, rule_id(tree, rows).tolist()):
        wanted = answers[number - 1]
        try:
            found = function(dict(row))
        except Exception as error:
            outcome, cause = f"raises {error!r}", cause or error
        else:
            if _is_near(found, wanted, tree, tolerance) if is_amount else _is_label(found, wanted):
                continue
            outcome = f"gives {found!r}"
        rule = f"rule {number}: {describe_all(rules(tree)[number - 1].conditions)}"
        fault = f"{row}\n    the function {outcome}; the tree gives {wanted!r} by {rule}"
        faults.setdefault(number, []).append(fault)
    if faults:
        count = f"{sum(map(len, faults.values()))} of {counted(len(rows), 'row')}"
        heading = f"The function differs from the tree on {count}. The first in each rule:"
        raise _failure(heading, [found[0] for found in faults.values()]) from cause


def _answers(tree: Tree, output: Output) -> Sequence[Any]:
    if output == "rule_id":
        return range(1, tree.n_leaves + 1)
    return list((leaf_values if output == "prediction" else leaf_probabilities)(tree).tolist())


def _rows_to_try(tree: Tree, data: Any) -> list[Row]:
    if data is None:
        return list(boundary_rows(tree, code=""))
    table = prediction_table(data, tree.features)
    if table.n_rows == 0:
        raise TreeRulesError("The table is empty. Give it at least one row, or leave data out.")
    tested = set(tested_features(tree))
    return read_rows(table, [each for each in tree.features if each in tested or each.name in table.names])


def _is_label(found: Any, wanted: Label) -> bool:
    same = found == wanted
    return isinstance(same, bool | np.bool_) and bool(same)


def _is_near(found: Any, wanted: Any, tree: Tree, tolerance: float) -> bool:
    if not isinstance(wanted, list):
        found, wanted = [found], [wanted]
    elif isinstance(found, Mapping) and found.keys() <= set(tree.classes):
        found = [found.get(label, 0) for label in tree.classes]
    given = list(found) if isinstance(found, Iterable) and not isinstance(found, Mapping) else []
    return len(given) == len(wanted) and all(
        isinstance(one, Real | Decimal) and abs(float(one) - other) <= tolerance
        for one, other in zip(given, wanted)
    )
