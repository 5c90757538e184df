"""Compares what the engines answered with the model's own answers."""

from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from treerules.analysis.rules import rules
from treerules.scoring.predict import rule_id
from treerules.verify.report import MOST_KEPT, Mismatch, Report
from treerules.verify.runner import Question, Run


def compared(question: Question, runs: Iterable[Run]) -> Report:
    tree = question.model
    engines: dict[str, None] = {}
    checked = failed = 0
    mismatches: list[Mismatch] = []
    for run in runs:
        engines[run.engine] = None
        checked += len(run.rows)
        answers = (run.question or question).leaf_answers
        for at, number in enumerate(rule_id(tree, list(run.rows)).tolist()):
            expected, actual = answers[number - 1], run.answers[at]
            if not _agrees(expected, actual) and (failed := failed + 1) <= MOST_KEPT:
                position = run.positions[at] if run.source == "data" and run.positions else None
                rule = rules(tree)[number - 1]
                mismatches.append(
                    Mismatch(run.engine, run.source, run.rows[at], expected, actual, rule, position)
                )
    return Report(tuple(engines), checked, failed, tuple(mismatches))


def _agrees(expected: Any, actual: Any) -> bool:
    """An engine may give a boolean as 0 or 1, and a number as a decimal."""
    is_decimal = isinstance(actual, Decimal) and isinstance(expected, float)
    return bool(expected == (float(actual) if is_decimal else actual))
