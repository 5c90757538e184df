"""Immutable decision trees whose exports give the model's own answer on every row."""

from treerules.analysis.comparison import Diff, Disagreement, diff
from treerules.analysis.edits import recount, replace, round_thresholds, simplify
from treerules.analysis.explanation import Change, Contributions, Explanation, explain
from treerules.analysis.monotonicity import CannotTell, Violation, monotone_violations
from treerules.analysis.rule_table import rule_table
from treerules.analysis.rules import Rule, Rules, rules
from treerules.database.tables import SqlTable
from treerules.errors import TreeRulesError, TreeRulesWarning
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
from treerules.model.ensemble import Cutoff, Ensemble
from treerules.model.fingerprint import fingerprint
from treerules.model.nodes import Groups, Leaf, Split, Threshold
from treerules.model.origin import Origin
from treerules.model.schema import Feature, Target
from treerules.model.stats import ClassStats, RateStats, ValueStats
from treerules.model.storage import from_json, load, save, to_json
from treerules.model.tree import Tree, with_notes
from treerules.scoring.cutoffs import cutoffs, with_cutoff
from treerules.scoring.metrics import confusion, score
from treerules.scoring.predict import importances, predict, predict_proba, raw_score, rule_id
from treerules.verify.check import verify
from treerules.verify.report import Mismatch, Report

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
