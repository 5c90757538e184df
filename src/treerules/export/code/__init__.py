"""A model as source code."""
