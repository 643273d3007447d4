"""Steps 3 and 4: from errors and waves to each participant's sums."""
