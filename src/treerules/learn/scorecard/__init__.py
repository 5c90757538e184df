"""Scorecards: a few short rules whose points add up.

1. Cut each feature into bins, at round thresholds (`bins.py`).
2. Find the rule that most lowers the loss, by a beam search over its conditions (`search.py`).
3. Fit the points of all rules anew (`points.py`), and go back to 2 until the card is full.
4. Take each rule out in turn, and put back the best rule for its place, which may be the same.
5. Round the points, and write each rule as a tree that gives its points or 0 (`learner.py`).
"""

from treerules.learn.scorecard.learner import Scorecard

__all__ = ["Scorecard"]
