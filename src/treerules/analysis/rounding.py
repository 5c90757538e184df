from treerules.analysis.edits import round_thresholds

__all__ = ["round_thresholds"]
