"""What split selection reads and returns, and the searches that learners share."""
