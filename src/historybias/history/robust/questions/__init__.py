"""From effects to the result's tables: conditions, planned tests, lags and controls."""
