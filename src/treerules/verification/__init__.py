"""Checks exported code against the model, where that code will run."""
