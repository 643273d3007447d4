"""How an effect changes with the lag: its mean in bins of lags, and exponential fades fitted to it."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from historybias.common.arrays import Floats, Ints
from historybias.common.stats import ALPHA, t_95
from historybias.common.tidy import Columns, stack
from historybias.history.averages import Average

LAST_LAGS = (1, 2, 3, 5, 9, 20, 40, 60)  # Of each bin. Effects are weaker further back, so bins are wider.
TIME_CONSTANTS = np.geomspace(0.2, 200, 121)  # In trials.

_LAGS_PER_FADE = 3
_LEAST_RATIO = 2  # Two fades of nearly one speed could cancel at any size.


def time_course_tables(effects: Mapping[str, Average]) -> dict[str, pd.DataFrame]:
    """The tables `lag_bins` and `fades`, from each source's amplitudes at lags 1, 2, 3 and so on."""
    bins, fades = [], []
    for source, by_lag in effects.items():
        lags = len(by_lag.value)
        last = np.array([*(lag for lag in LAST_LAGS if lag < lags), lags])
        first = np.append(1, last[:-1] + 1)
        means = mean_over_lags(by_lag, first, last)
        tests = means.test("amplitude", family=len(effects) * len(last))
        bins.append(
            {"source": source, "first_lag": first, "last_lag": last, **tests}
            | {"p_uncorrected": means.test("amplitude")["p_value"]}
        )
        # A fade is fitted for each direction that some bin shows, the nearer one first.
        signs = list(dict.fromkeys(np.sign(means.value[tests["p_value"] < ALPHA])))
        if signs and np.count_nonzero(by_lag.standard_error > 0) > _LAGS_PER_FADE * len(signs):
            fades += [{"source": source, **fade} for fade in _fades(by_lag, np.array(signs))]
    return {"lag_bins": stack(bins), "fades": stack(fades)}


def mean_over_lags(by_lag: Average, first: Ints, last: Ints) -> Average:
    """The plain mean of the lags from each `first` to its `last`, of those that could be measured."""
    lags = np.arange(1, len(by_lag.value) + 1)
    inside = (lags >= first[:, None]) & (lags <= last[:, None]) & (by_lag.standard_error > 0)
    return by_lag.combined(inside / np.maximum(inside.sum(axis=1, keepdims=True), 1))


def fade(lags: ArrayLike, time_constant: ArrayLike) -> Floats:
    """The share of a pull that is left at each lag."""
    return np.asarray(np.exp(np.subtract(1, lags) / time_constant))


def _fades(by_lag: Average, signs: Floats) -> Iterator[Columns]:
    """The least-squares sum of one fade for each of `signs`, with profile intervals.

    Amplitudes have a closed form for given time constants, so every choice of those is tried.
    """
    lags = np.flatnonzero(by_lag.standard_error > 0) + 1.0
    values, deviations = by_lag.value[lags.astype(int) - 1], by_lag.deviations[:, lags.astype(int) - 1]
    choices = np.stack(np.meshgrid(*[TIME_CONSTANTS] * len(signs)), axis=-1).reshape(-1, len(signs))
    choices = choices[np.all(choices[:, 1:] >= _LEAST_RATIO * choices[:, :-1], axis=1)]
    shapes = fade(lags, choices[..., None])
    inverses = np.linalg.inv(shapes @ shapes.mT)
    amplitudes = np.matvec(inverses, shapes @ values)
    squares = np.sum((values - np.vecmat(amplitudes, shapes)) ** 2, axis=1)
    squares[np.any(amplitudes * signs <= 0, axis=1)] = np.inf
    best = int(squares.argmin())
    if np.isinf(squares[best]):
        return
    # Lags share their participants, so each parameter takes its noise from how those would move it.
    slopes = np.vstack([shapes[best], shapes[best] * (lags - 1)])
    influence = np.linalg.pinv(slopes)
    noise = np.sum((deviations @ influence) ** 2, axis=0) / np.sum(influence**2, axis=0)
    allowed = t_95(by_lag.df[0]) ** 2 * noise[:, None] - (squares - squares[best])
    for k, sign in enumerate(signs):
        plausible = allowed[k] >= 0
        margins = np.sqrt(allowed[k, plausible] * inverses[plausible, k, k])
        times = choices[allowed[len(signs) + k] >= 0, k]
        half_step = np.sqrt(TIME_CONSTANTS[1] / TIME_CONSTANTS[0])
        yield {
            "direction": "attraction" if sign > 0 else "repulsion",
            "amplitude": amplitudes[best, k],
            "ci_low": np.min(amplitudes[plausible, k] - margins),
            "ci_high": np.max(amplitudes[plausible, k] + margins),
            "time_constant": choices[best, k],
            "time_constant_ci_low": times.min() / half_step if times.min() > TIME_CONSTANTS[0] else 0.0,
            "time_constant_ci_high": times.max() * half_step if times.max() < TIME_CONSTANTS[-1] else np.inf,
        }
