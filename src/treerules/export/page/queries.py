"""The SQL that a page offers."""

from collections.abc import Sequence
from typing import Any

from treerules.analysis.rules import rules
from treerules.errors import Option, TreeRulesError
from treerules.export.page.trees import MOST_LEAVES
from treerules.export.sql.case import to_where
from treerules.export.sql.dialects import DIALECTS, dialect_named
from treerules.export.sql.select import to_select
from treerules.model.ensemble import Model
from treerules.model.scalars import Label, as_tuple
from treerules.model.tree import Tree

_USUAL = "postgres"
_MOST_LEAVES_IN_ALL_DIALECTS = 100


def chosen_dialects(model: Model, dialect: str | Sequence[str] | None) -> dict[str, bool]:
    """Each with whether it was asked for. Unasked, there are only as many as keep the page light."""
    if dialect is not None:
        asked = [dialect] if isinstance(dialect, str) else as_tuple(dialect, "dialect")
        if not asked:
            raise TreeRulesError(Option("dialect", bare=True), " is empty. Name one, or leave it out.")
        return {dialect_named(name).name: True for name in asked}
    if model.n_leaves <= _MOST_LEAVES_IN_ALL_DIALECTS:
        return dict.fromkeys([_USUAL, *sorted(DIALECTS)], False)
    return {_USUAL: False} if model.n_leaves <= MOST_LEAVES else {}


def queries(model: Model, dialects: dict[str, bool], label: Label | None) -> list[dict[str, Any]]:
    """For each dialect a SELECT and each rule's predicate, or else why it cannot hold this model."""
    listed = rules(model) if isinstance(model, Tree) else ()
    outputs = ["prediction", *["probability"] * (label is not None), *["rule_id"] * bool(listed)]
    found: list[dict[str, Any]] = []
    for dialect, is_asked_for in dialects.items():
        try:
            select = to_select(model, dialect, "your_table", outputs=outputs, label=label)
            predicates = [to_where(rule, dialect) for rule in listed]
            found.append({"dialect": dialect, "select": select, "predicates": predicates})
        except TreeRulesError as refusal:
            if is_asked_for:
                raise
            found.append({"dialect": dialect, "refusal": str(refusal)})
    return found
