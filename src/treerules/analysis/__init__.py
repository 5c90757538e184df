"""Rules, explanations, edits and comparisons."""
