"""Plots of models and their scores. Each function draws on `ax`, or on a new figure, and returns the Axes."""

try:
    import matplotlib  # noqa: F401
except ImportError as error:
    raise ImportError("treerules.plot needs Matplotlib. Run: pip install matplotlib") from error

from treerules.plot.answers import decision_regions, regression_curve
from treerules.plot.charts import gains, importances, learning_curve, pruning_path

__all__ = ["decision_regions", "gains", "importances", "learning_curve", "pruning_path", "regression_curve"]
