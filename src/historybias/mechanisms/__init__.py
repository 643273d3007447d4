"""Fitting history observers: how the past pulled, and not only how much."""
