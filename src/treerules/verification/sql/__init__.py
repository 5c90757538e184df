"""The runner of SQL."""
