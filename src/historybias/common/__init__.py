"""What every layer shares: array types, checks on options, textbook statistics, wording and workers."""
