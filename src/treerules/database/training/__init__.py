"""Learning and judging inside a database, from which only statistics come back."""
