"""Simulated observers whose reports depend on the trial before."""
