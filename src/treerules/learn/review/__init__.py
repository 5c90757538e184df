"""Why a learner selects a split, in the figures that a student works out by hand."""
