"""Which task starts next, and how many may run at once."""
