"""The SQL that the page offers, in each dialect."""

import base64
import functools
import json
import warnings
import zlib
from collections.abc import Sequence
from typing import Any

from treerules.analysis.rules import rules
from treerules.errors import Option, TreeRulesError, TreeRulesWarning
from treerules.export.page.trees import MOST_LEAVES
from treerules.export.sql.case import to_where
from treerules.export.sql.dialects import DIALECTS, dialect_named
from treerules.export.sql.select import to_select
from treerules.model.ensemble import Model
from treerules.model.outputs import POINTS, outputs_of
from treerules.model.scalars import Label, as_tuple
from treerules.model.tree import Tree

Query = dict[str, Any]

_USUAL = "postgres"
_LONGEST_IN_ALL_DIALECTS = 3_000_000  # characters
_LONGEST_UNPACKED = 30_000


def queries(model: Model, dialect: str | Sequence[str] | None, label: Label | None) -> list[Query]:
    """For each dialect a SELECT and each rule's predicate, or else why it cannot hold this model."""
    if dialect is not None:
        first, *others = (_query(model, name, label) for name in _asked_for(dialect))
        return [first, *map(_packed, others)]
    if model.n_leaves > MOST_LEAVES:
        return []
    first = _unasked_query(model, _USUAL, label)
    names = sorted(DIALECTS.keys() - {_USUAL}) if len(json.dumps(first)) <= _LONGEST_IN_ALL_DIALECTS else []
    return [first, *(_packed(_unasked_query(model, name, label)) for name in names)]


def _asked_for(dialect: str | Sequence[str]) -> list[str]:
    asked = [dialect] if isinstance(dialect, str) else as_tuple(dialect, "dialect")
    if not asked:
        raise TreeRulesError(Option("dialect", bare=True), " is empty. Name one, or leave it out.")
    return list(dict.fromkeys(dialect_named(name).name for name in asked))


def _query(model: Model, dialect: str, label: Label | None) -> Query:
    listed = rules(model) if isinstance(model, Tree) else ()
    outputs = [
        "prediction",
        *["probability"] * (label is not None),
        *["points"] * (POINTS in outputs_of(model)),
        *["rule_id"] * bool(listed),
    ]
    keeping = functools.partial(to_select, model, dialect, "your_table", outputs=outputs, label=label)
    try:
        select = keeping(keep="*")
    except TreeRulesError:  # some engines cannot carry every column through an ensemble's stages
        select = keeping(keep="your_key")
    return {"dialect": dialect, "select": select, "predicates": [to_where(rule, dialect) for rule in listed]}


def _unasked_query(model: Model, dialect: str, label: Label | None) -> Query:
    """A refusal or a warning is for the reader who chooses this dialect, and not for the caller."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", TreeRulesWarning)
        try:
            query = _query(model, dialect, label)
        except TreeRulesError as refusal:
            return {"dialect": dialect, "refusal": str(refusal)}
    return query | {"caution": str(caught[0].message)} if caught else query


def _packed(query: Query) -> Query:
    """A long one is compressed, and `sql.js` unpacks it when the reader chooses its dialect."""
    text = json.dumps(query)
    if len(text) <= _LONGEST_UNPACKED:
        return query
    return {"dialect": query["dialect"], "packed": base64.b64encode(zlib.compress(text.encode())).decode()}
