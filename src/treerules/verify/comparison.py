"""Compares what the engines answered with the model's own answers."""

from collections.abc import Iterable, Iterator

from treerules.analysis.rules import rules
from treerules.data.tables import prediction_table
from treerules.model.tree import Tree
from treerules.scoring.predict import grouped
from treerules.verify.report import MOST_KEPT, Mismatch, Report
from treerules.verify.runner import Problem, Question, Run


def compared(question: Question, runs: Iterable[Run | Problem]) -> Report:
    engines: dict[str, None] = {}
    checked = failed = 0
    kept: list[Mismatch] = []
    problems: list[str] = []
    for run in runs:
        if isinstance(run, Problem):
            problems.append(run.text)
            continue
        engines[run.engine] = None
        checked += len(run.rows)
        found = list(mismatches(run.question or question, run))
        failed += len(found)
        kept += found[: MOST_KEPT - len(kept)]
    return Report(tuple(engines), checked, failed, tuple(kept), tuple(dict.fromkeys(problems)))


def mismatches(question: Question, run: Run, tolerance: float = 0) -> Iterator[Mismatch]:
    """For each row, the first output that differs."""
    model = question.model
    groups = grouped(model, prediction_table(list(run.rows), model.features))
    outputs = [(each, each.answers(groups), given) for each, given in [(question, run.answers), *run.also]]
    for at, row in enumerate(run.rows):
        for asked, expected, actual in outputs:
            if not asked.agrees(expected[at], actual[at], tolerance):
                position = run.positions[at] if run.source == "data" and run.positions else None
                rule = rules(model)[groups.of_row[at]] if isinstance(model, Tree) else None
                yield Mismatch(
                    run.engine, run.source, row, expected[at], actual[at], rule, position, asked.output
                )
                break
