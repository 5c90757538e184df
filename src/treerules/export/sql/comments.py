"""The comment above a statement, and the facts that `verify` reads back from it."""

import re
import zlib
from collections.abc import Mapping, Sequence

import numpy as np

from treerules.analysis.explanation.ranking import Reason
from treerules.export.header import code_point, header, is_printable
from treerules.export.sql.dialect import Dialect
from treerules.model.ensemble import Model
from treerules.model.program import lower
from treerules.model.tree import outline

# Drivers look for quotes and braces even in comments, and Spark replaces ${...} there.
_MARKS = re.compile(r"""('[^'"`{\\]*')|['"`{]""")
_CODE_POINT = re.compile(r"\\x[0-9a-f]{2}|\\u[0-9a-f]{4}|\\U[0-9a-f]{8}")


def comments_on(
    model: Model,
    dialect: Dialect,
    columns: Mapping[str, str] | None,
    reasons: Sequence[Reason],
    *,
    explains: bool,
) -> list[str]:
    warning, fingerprint, *facts = header(model, columns)
    groups = [
        f"Reason: {_guarded(each.text)} = {' + '.join(map(_guarded, each.features))}."
        for each in reasons
        if each.features != (each.text,)
    ]
    weights = [f"Training weights: {weights_mark(model)}"] if explains else []
    lines = (
        warning,
        fingerprint,
        *weights,
        f"Dialect: {dialect.name}",
        *facts,
        *groups,
        *lower(model).notes.values(),
    )
    return [_MARKS.sub(lambda found: found[1] or code_point(found[0]), line) for line in lines]


def weights_mark(model: Model) -> str:
    """Contributions depend on the training weight of each node, which the fingerprint leaves out."""
    weights = [
        node.stats.weight if node.stats else -1 for tree in model.members for node in outline(tree).nodes
    ]
    return f"{zlib.crc32(np.array(weights, '<f8').tobytes()):08x}"


def stated_weights(sql: str) -> str | None:
    return _stated("Training weights", sql)


def stated_dialect(sql: str) -> str | None:
    return _stated("Dialect", sql)


def _stated(fact: str, sql: str) -> str | None:
    found = re.search(rf"(?m)^\s*-- *{fact}: *(\w+)\s*$", sql)
    return found[1] if found else None


def stated_groups(sql: str) -> dict[str, list[str]]:
    """The `groups` of the reasons."""
    lines = re.findall(r"(?m)^-- Reason: (.*) = (.*)\.\r?$", sql)
    return {_restored(text): list(map(_restored, names.split(" + "))) for text, names in lines}


def _guarded(text: str) -> str:
    return "".join(each if is_printable(each) and each not in "\\=+" else code_point(each) for each in text)


def _restored(text: str) -> str:
    return _CODE_POINT.sub(lambda found: chr(int(found[0][2:], 16)), text)
