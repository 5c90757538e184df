"""Sets of values and of rows: the algebra of conditions, their words, and rows that lie in them."""
