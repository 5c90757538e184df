"""Scorecards: a few short rules whose points add up.

1. Cut each feature into bins, at round thresholds (`bins.py`).
2. Fill the card with rules of one condition (`search.py`). After each, fit all points anew (`points.py`).
3. Allow longer rules. Take each rule out in turn, and put back the best one that a beam search makes of it.
4. While a wholly new rule is clearly better than the weakest one, swap them and repeat step 3.
5. Round the points, and write each rule as a tree that gives its points or 0 (`learner.py`).

A small table of classes first gets more rows, which a forest labels (`made_rows.py`).
"""

from treerules.learn.scorecard.learner import Scorecard

__all__ = ["Scorecard"]
