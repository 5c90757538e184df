"""Type inference: what the cells of a column look like, and the SQL that converts them."""
