from treerules.analysis.edits import simplify

__all__ = ["simplify"]
