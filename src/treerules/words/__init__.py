"""Values, conditions and statistics as people read them."""
