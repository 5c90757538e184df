"""The exact regions where two trees disagree."""

from treerules.analysis.comparison.result import Diff, Disagreement, On
from treerules.analysis.comparison.search import diff

__all__ = ["Diff", "Disagreement", "On", "diff"]
