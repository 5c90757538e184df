"""Each edit gives a new tree, which keeps its origin, and the constraints that still hold."""

from treerules.analysis.edits.grafting import replace
from treerules.analysis.edits.recounting import recount
from treerules.analysis.edits.rounding import round_thresholds
from treerules.analysis.edits.simplification import simplify

__all__ = ["recount", "replace", "round_thresholds", "simplify"]
