"""Start values, and the search for the least minimum."""
