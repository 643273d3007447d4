"""The integration observer for orientations, with each trial's sample on a grid, fitted by SciPy."""

import numpy as np
from scipy import optimize, stats

NOISE = np.linspace(-90, 90, 361)
DENSE = np.linspace(0, np.pi, 2000)


def wrap(degrees):
    return (degrees + 90) % 180 - 90


def log_likelihood(errors, distances, amplitude, width, noise_sd, df, guess_rate):
    """Each trial's, from its error and its distance to the previous response."""
    height = np.max(np.sin(DENSE) * np.exp(width * np.cos(DENSE)))
    x = np.radians(2 * (distances[:, None] - NOISE))
    reports = NOISE + amplitude * np.sin(x) * np.exp(width * np.cos(x)) / height
    densities = stats.t.pdf(NOISE, df, scale=noise_sd) / np.gradient(reports, NOISE, axis=1)
    attentive = np.array([np.interp(*trial) for trial in zip(errors, reports, densities, strict=True)])
    return np.log((1 - guess_rate) * attentive + guess_rate / 180)


def fit(table):
    """Amplitude, width, noise SD, degrees of freedom and guess rate, shared by all, with no other bias."""
    previous = table.groupby("participant", observed=True).response.shift()
    errors, distances = (
        wrap(values - table.stimulus)[previous.notna()].to_numpy() for values in (table.response, previous)
    )
    bounds = [(-6, 6), (0.1, 6), (2, 30), (2, 100), (0.001, 0.5)]
    return optimize.minimize(
        lambda values: -log_likelihood(errors, distances, *values).mean(),
        [1, 2, 10, 7, 0.02],
        bounds=bounds,
        tol=1e-6,
    ).x
