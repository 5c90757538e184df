"""A tree as a Graphviz picture."""
