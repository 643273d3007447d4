"""Steps 1 and 2: from trials to clean errors, and to waves of each source."""
