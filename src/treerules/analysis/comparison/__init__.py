"""Where two models disagree: `diff` is exact for two trees, and `on_rows` compares any two on a table."""

from treerules.analysis.comparison.result import Diff, Disagreement, On
from treerules.analysis.comparison.search import diff

__all__ = ["Diff", "Disagreement", "On", "diff"]
