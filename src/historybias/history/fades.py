"""Exponential fades, fitted to an effect's amplitudes at lags 1, 2, 3 and so on."""

import numpy as np
from numpy.typing import ArrayLike

from historybias.common.arrays import Floats
from historybias.common.stats import t_95
from historybias.common.tidy import Row
from historybias.history.averages import Average

TIME_CONSTANTS = np.geomspace(0.2, 200, 121)  # In trials.

_LAGS_PER_FADE = 3
_LEAST_RATIO = 2  # Two fades of nearly one speed could cancel at any size.


def fade(lags: ArrayLike, time_constant: ArrayLike) -> Floats:
    """The share of a pull that is left at each lag."""
    return np.asarray(np.exp(np.subtract(1, lags) / time_constant))


def fit_fades(by_lag: Average, signs: Floats) -> list[Row]:
    """The least-squares sum of one fade for each of `signs`, the fastest first, with profile intervals.

    Amplitudes have a closed form for given time constants, so every choice of those is tried. There is
    no fade if the lags are too few, or if none of these signs fits.
    """
    lags = np.flatnonzero(by_lag.standard_error > 0) + 1.0
    if len(lags) <= _LAGS_PER_FADE * len(signs):
        return []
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
        return []
    # Lags share their participants, so each parameter takes its noise from how those would move it.
    slopes = np.vstack([shapes[best], shapes[best] * (lags - 1)])
    influence = np.linalg.pinv(slopes)
    noise = np.sum((deviations @ influence) ** 2, axis=0) / np.sum(influence**2, axis=0)
    allowed = t_95(np.nanmedian(by_lag.df)) ** 2 * noise[:, None] - (squares - squares[best])
    fades, half_step = [], np.sqrt(TIME_CONSTANTS[1] / TIME_CONSTANTS[0])
    for k, sign in enumerate(signs):
        plausible = allowed[k] >= 0
        margins = np.sqrt(allowed[k, plausible] * inverses[plausible, k, k])
        times = choices[allowed[len(signs) + k] >= 0, k]
        fade_row = {
            "direction": "attraction" if sign > 0 else "repulsion",
            "amplitude": amplitudes[best, k],
            "ci_low": np.min(amplitudes[plausible, k] - margins),
            "ci_high": np.max(amplitudes[plausible, k] + margins),
            "time_constant": choices[best, k],
            "time_constant_ci_low": times.min() / half_step if times.min() > TIME_CONSTANTS[0] else 0.0,
            "time_constant_ci_high": times.max() * half_step if times.max() < TIME_CONSTANTS[-1] else np.inf,
        }
        fades.append(fade_row)
    return fades
