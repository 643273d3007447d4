"""The textbook statistics that several analyses share."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtrit

from historybias.common.arrays import Floats

ALPHA = 0.05
FEWEST_PARTICIPANTS = 6  # With fewer, trials are the unit, and a conclusion is about these people only.
Z_95 = float(ndtri(1 - ALPHA / 2))


class Mean(NamedTuple):
    """Means of `n` values each, with their standard errors and 95% t intervals."""

    value: Floats
    ci_low: Floats
    ci_high: Floats
    error: Floats
    n: Any


def ratio(top: ArrayLike, bottom: ArrayLike, otherwise: float = np.nan) -> Floats:
    """The quotient, or `otherwise` where `bottom` is not above zero."""
    above = np.greater(bottom, 0)
    if np.count_nonzero(above) == above.size:
        return np.asarray(np.divide(top, bottom, dtype=np.float64))
    out = np.full(np.broadcast(top, bottom).shape, otherwise, dtype=np.float64)
    return np.asarray(np.divide(top, bottom, out=out, where=above))


def or_zero(values: Floats) -> Floats:
    """Zero in place of NaN. Several times quicker than `np.nan_to_num`."""
    return np.where(np.isnan(values), 0.0, values)


def known_mean(values: Floats, axis: int) -> Floats:
    """The mean without NaNs. Unlike `np.nanmean`, it gives no warning where there is nothing else."""
    return ratio(np.nansum(values, axis=axis), np.count_nonzero(~np.isnan(values), axis=axis))


def t_95(freedom: ArrayLike) -> Floats:
    """The half-width of a 95% t interval, in standard errors."""
    return np.asarray(stdtrit(np.asarray(freedom, dtype=np.float64), 1 - ALPHA / 2))


def mean_interval(values: Floats) -> Mean:
    """The mean over the first axis without NaNs. A single value has no error or interval."""
    n, mean = np.count_nonzero(~np.isnan(values), axis=0), known_mean(values, 0)
    error = np.sqrt(ratio(np.nansum((values - mean) ** 2, axis=0), (n - 1.0) * n))
    margin = t_95(np.maximum(n - 1, 1)) * error
    return Mean(mean, mean - margin, mean + margin, error, n)


def true_sd(values: ArrayLike, ci_low: ArrayLike, ci_high: ArrayLike) -> float:
    """The SD of estimates beyond what their own 95% intervals explain (DerSimonian and Laird)."""
    widths = np.subtract(ci_high, ci_low)
    if np.count_nonzero(known := widths > 0) < 2:
        return 0.0
    weights, estimates = (2 * Z_95 / np.asarray(widths[known])) ** 2, np.asarray(values)[known]
    excess = weights @ (estimates - np.average(estimates, weights=weights)) ** 2 - (len(weights) - 1)
    return float(np.sqrt(max(excess, 0) / (weights.sum() - weights @ weights / weights.sum())))


def holm(p_values: Floats) -> Floats:
    """P-values corrected for being several, by Holm's method. NaNs stay, and do not count."""
    order, corrected = np.argsort(p_values), np.empty(len(p_values))
    remaining = np.count_nonzero(~np.isnan(p_values)) - np.arange(len(p_values))
    corrected[order] = np.minimum(np.maximum.accumulate(p_values[order] * remaining), 1)
    return corrected
