"""Statistics in words, footnotes, and tables for notebooks."""
