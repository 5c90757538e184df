"""The runner of generated Python."""

from collections.abc import Iterator
from typing import Any

from toolz import partition_all

from treerules.data.tables import Table
from treerules.export.code.python import to_python
from treerules.regions.boundaries import plain_values
from treerules.verify.runner import BATCH, Question, Run, plain_rows


def run_python(question: Question, table: Table | None) -> Iterator[Run]:
    module: dict[str, Any] = {"__name__": "exported"}
    exec(to_python(question.model), module)
    ask = module[{"prediction": "predict", "probability": "predict_proba"}.get(question.output, "rule_id")]
    probes = question.probes({each: plain_values(each) for each in question.features})
    for source, rows in (
        ("probe", probes),
        ("data", [] if table is None else plain_rows(table, question.features)),
    ):
        for batch in partition_all(BATCH, enumerate(rows)):
            positions, part = zip(*batch)
            answers = list(map(ask, part))
            if question.label is not None:
                answers = [shares[question.model.classes.index(question.label)] for shares in answers]
            yield Run("python", source, part, answers, positions)
