"""Maximum likelihood for any model: parameters, optimiser, intervals, comparison and adequacy."""
