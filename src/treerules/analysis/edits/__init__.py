"""Each edit gives a new tree, which keeps its origin, and the constraints that still hold."""

from treerules.analysis.edits.grafting import replace
from treerules.analysis.edits.recounting import recount

__all__ = ["recount", "replace"]
