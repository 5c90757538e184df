"""Holds SQL to the limits that an engine has on its size, and says how large a model would fit."""

import re

from treerules.errors import TreeRulesError, warn
from treerules.export.sql.dialect import Dialect
from treerules.model.ensemble import Ensemble, Model

_NAME_OR_CONSTANT = re.compile(r"\[[^\]]*\]|'[^']*'|\d[\d.]*(?:e[-+]?\d+)?")


def check_size(sql: str, dialect: Dialect, model: Model) -> None:
    """Of an expression or of a query."""
    limit = dialect.text_limit
    if limit is None or (size := len(sql.encode())) <= limit.bytes:
        return
    problem = f"The SQL has {size:,} bytes, and {dialect.name} is safe up to {limit.bytes:,}."
    cure = shrinking(model, limit.bytes / size)
    if limit.cure is None:
        raise TreeRulesError(f"{problem} {cure}.")
    warn(f"{problem} {cure}, or {limit.cure}.")


def check_select_list(sql: str, dialect: Dialect, model: Model, *, is_whole: bool) -> None:
    """`is_whole` says that it has all the trees, and not only those of one stage."""
    most = dialect.most_names_and_constants
    if most is not None and (count := len(_NAME_OR_CONSTANT.findall(sql))) > most:
        other = ", or use to_select() with named columns" * (is_whole and len(model.members) > 1)
        raise TreeRulesError(
            f"One select list would have {count:,} names and constants, and {dialect.name} allows {most:,}. "
            f"{shrinking(model, most / count, each_tree=not is_whole)}{other}."
        )


def shrinking(model: Model, share: float, *, each_tree: bool = False) -> str:
    """The advice for a model of which only this share fits. `each_tree` says that fewer trees are no cure."""
    share *= 0.9
    if not isinstance(model, Ensemble):
        leaves = int(share * model.n_leaves) or 1
        return f"Cut the tree to about {leaves:,} leaves with prune() or max_leaf_nodes"
    if each_tree:
        leaves = int(share * max(tree.n_leaves for tree in model.trees)) or 1
        return f"Train trees of up to about {leaves:,} leaves, shrink it with distill()"
    return f"Train about {int(share * len(model.trees)) or 1:,} such trees, shrink it with distill()"
