"""What every result shares: its display, the saved format, and safe writing."""
