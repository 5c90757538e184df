"""One loader for each format. It brings the cells into DuckDB, interprets none, and loses no row."""
