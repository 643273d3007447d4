"""Observers who judge which side of a boundary a stimulus lies on, and then estimate it."""
