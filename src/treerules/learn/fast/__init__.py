"""Searches rows in memory. Each shortcut here finds the split that the learner's own file would."""
