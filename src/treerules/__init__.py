"""Decision trees, forests and boosted models whose exports give the model's own answer on every row."""

import importlib
from typing import TYPE_CHECKING

from treerules.errors import TreeRulesError, TreeRulesWarning
from treerules.verify.check import verify  # at once, or the package of that name would take its place
from treerules.verify.report import Mismatch, Report

if TYPE_CHECKING:
    from treerules.analysis.comparison import Diff, Disagreement, diff
    from treerules.analysis.edits import recount, replace, round_thresholds, simplify
    from treerules.analysis.explanation import Change, Contributions, Explanation, explain
    from treerules.analysis.monotonicity import CannotTell, Violation, monotone_violations
    from treerules.analysis.rule_table import rule_table
    from treerules.analysis.rules import Rule, Rules, rules
    from treerules.database.tables import SqlTable
    from treerules.export.code.source import to_code, to_python
    from treerules.export.graph.dot import to_dot
    from treerules.export.graph.drawing import Picture, draw
    from treerules.export.page.document import to_html
    from treerules.export.sql.case import to_sql, to_where
    from treerules.export.sql.select import to_select
    from treerules.export.text import to_text
    from treerules.files.reading import read
    from treerules.importers.catboost import from_catboost
    from treerules.importers.lightgbm import from_lightgbm
    from treerules.importers.sklearn.importing import from_sklearn
    from treerules.importers.xgboost import from_xgboost
    from treerules.learn.c45 import C45
    from treerules.learn.cart import Cart
    from treerules.learn.distill import distill
    from treerules.learn.distilled import Distilled
    from treerules.learn.fit import fit
    from treerules.learn.forest import Forest
    from treerules.learn.id3 import Id3
    from treerules.learn.pruning.cost_complexity import prune, pruning_path
    from treerules.learn.review.measures import entropy, gain_ratio, gini, information_gain
    from treerules.learn.review.split_table import best_split, split_table
    from treerules.learn.validation import cross_validate, learning_curve
    from treerules.model.constraints import Constraints
    from treerules.model.ensemble import Ensemble
    from treerules.model.fingerprint import fingerprint
    from treerules.model.nodes import Groups, Leaf, Split, Threshold
    from treerules.model.origin import Origin
    from treerules.model.schema import Cutoff, Feature, Target
    from treerules.model.stats import ClassStats, RateStats, ValueStats
    from treerules.model.storage import from_json, load, save, to_json
    from treerules.model.tree import Tree, with_notes
    from treerules.scoring.cutoffs import cutoffs, with_cutoff
    from treerules.scoring.metrics import confusion, score
    from treerules.scoring.predict import importances, predict, predict_proba, raw_score, rule_id

__all__ = [
    "C45",
    "CannotTell",
    "Cart",
    "Change",
    "ClassStats",
    "Constraints",
    "Contributions",
    "Cutoff",
    "Diff",
    "Disagreement",
    "Distilled",
    "Ensemble",
    "Explanation",
    "Feature",
    "Forest",
    "Groups",
    "Id3",
    "Leaf",
    "Mismatch",
    "Origin",
    "Picture",
    "RateStats",
    "Report",
    "Rule",
    "Rules",
    "Split",
    "SqlTable",
    "Target",
    "Threshold",
    "Tree",
    "TreeRulesError",
    "TreeRulesWarning",
    "ValueStats",
    "Violation",
    "best_split",
    "confusion",
    "cross_validate",
    "cutoffs",
    "diff",
    "distill",
    "draw",
    "entropy",
    "explain",
    "fingerprint",
    "fit",
    "from_catboost",
    "from_json",
    "from_lightgbm",
    "from_sklearn",
    "from_xgboost",
    "gain_ratio",
    "gini",
    "importances",
    "information_gain",
    "learning_curve",
    "load",
    "monotone_violations",
    "predict",
    "predict_proba",
    "prune",
    "pruning_path",
    "raw_score",
    "read",
    "recount",
    "replace",
    "round_thresholds",
    "rule_id",
    "rule_table",
    "rules",
    "save",
    "score",
    "simplify",
    "split_table",
    "to_code",
    "to_dot",
    "to_html",
    "to_json",
    "to_python",
    "to_select",
    "to_sql",
    "to_text",
    "to_where",
    "verify",
    "with_cutoff",
    "with_notes",
]

_NAMES_BY_MODULE = {
    "analysis.comparison": "Diff Disagreement diff",
    "analysis.edits": "recount replace round_thresholds simplify",
    "analysis.explanation": "Change Contributions Explanation explain",
    "analysis.monotonicity": "CannotTell Violation monotone_violations",
    "analysis.rule_table": "rule_table",
    "analysis.rules": "Rule Rules rules",
    "database.tables": "SqlTable",
    "export.code.source": "to_code to_python",
    "export.graph.dot": "to_dot",
    "export.graph.drawing": "Picture draw",
    "export.page.document": "to_html",
    "export.sql.case": "to_sql to_where",
    "export.sql.select": "to_select",
    "export.text": "to_text",
    "files.reading": "read",
    "importers.catboost": "from_catboost",
    "importers.lightgbm": "from_lightgbm",
    "importers.sklearn.importing": "from_sklearn",
    "importers.xgboost": "from_xgboost",
    "learn.c45": "C45",
    "learn.cart": "Cart",
    "learn.distill": "distill",
    "learn.distilled": "Distilled",
    "learn.fit": "fit",
    "learn.forest": "Forest",
    "learn.id3": "Id3",
    "learn.pruning.cost_complexity": "prune pruning_path",
    "learn.review.measures": "entropy gain_ratio gini information_gain",
    "learn.review.split_table": "best_split split_table",
    "learn.validation": "cross_validate learning_curve",
    "model.constraints": "Constraints",
    "model.ensemble": "Ensemble",
    "model.fingerprint": "fingerprint",
    "model.nodes": "Groups Leaf Split Threshold",
    "model.origin": "Origin",
    "model.schema": "Cutoff Feature Target",
    "model.stats": "ClassStats RateStats ValueStats",
    "model.storage": "from_json load save to_json",
    "model.tree": "Tree with_notes",
    "scoring.cutoffs": "cutoffs with_cutoff",
    "scoring.metrics": "confusion score",
    "scoring.predict": "importances predict predict_proba raw_score rule_id",
}
_MODULES = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names.split()}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """A name loads on first use, which keeps the import quick."""
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return globals().setdefault(
            name, getattr(importlib.import_module(f"treerules.{_MODULES[name]}"), name)
        )


def __dir__() -> list[str]:
    return [*{*globals(), *__all__}]
