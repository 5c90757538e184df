"""Connections, tables in a database, and what runs there."""
