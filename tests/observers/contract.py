"""The one test that every observer must pass: its likelihood is that of its own simulation."""

from dataclasses import replace

import numpy as np


def assert_likelihood_matches_simulation(observer, design, seed=0):
    """`design` needs some 20,000 trials. Parameters that are zero are not varied."""
    columns = observer.simulate(design, np.random.default_rng(seed))
    trials = replace(design, table=design.table.assign(**columns))

    # Under the true model, each parameter's score has a mean of zero.
    for name, value in observer.parameters.items():
        if value:
            lower = replace(observer, **{name: value * (1 - 1e-3)})
            scores = observer.log_likelihood(trials) - lower.log_likelihood(trials)
            scores = scores[~np.isnan(scores)]
            assert abs(scores.sum()) <= 4 * np.sqrt(scores @ scores), name

    # Over a stretch of errors, one over the density averages to the stretch's length.
    if "choice" in columns and "choice" not in design.table:
        trials = replace(trials, table=trials.table.drop(columns="choice"))
    density = np.exp(observer.log_likelihood(trials))
    errors = trials.space.difference(trials.values("response"), trials.values("stimulus"))
    errors, density = errors[~np.isnan(density)], density[~np.isnan(density)]
    edges = np.quantile(errors, [0.2, 0.35, 0.5, 0.65, 0.8])
    for low, high in zip(edges[:-1], edges[1:], strict=True):  # noqa: RUF007
        terms = ((low <= errors) & (errors < high)) / density / (high - low)
        assert abs(terms.mean() - 1) < min(4 * terms.std() / np.sqrt(len(terms)), 0.2), (low, high)
