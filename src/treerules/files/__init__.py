"""Files as people save them: DuckDB parses them, and this package checks and types the cells."""
