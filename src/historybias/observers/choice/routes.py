"""The designs. Each is a list of the routes by which an observer can come to a trial's estimate.

A trial's likelihood is the sum, over routes, of the route's weight times an integral over recalled samples.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, softmax

from historybias.common.arrays import Floats
from historybias.observers.choice.observations import Observations

SIDES = np.array([1.0, -1.0])
Z_LOWEST, Z_STEP, Z_COUNT = -6.0, 0.05, 600

_FARTHEST = 36.0  # SDs, beyond which a normal probability underflows


class Routes(NamedTuple):
    """Arrays with a row for each route.

    Attributes
    ----------
    side
        The side that the estimator takes to be true.
    judged
        The side on which the first sample fell, or 0 if that does not matter.
    resampled
        Whether the recalled sample is drawn until it lies on `side`.
    odds
        For each trial, the weight is (a + b lapse + c guess) (d + e ignored). These are a to e.
    """

    side: Floats
    judged: Floats
    resampled: Floats
    odds: Floats

    def weights(self, lapse: float, guess: float, ignored: float) -> Floats:
        a, b, c, d, e = self.odds.swapaxes(0, 1)
        return np.asarray((a + b * lapse + c * guess) * (d + e * ignored))


def routes(trials: Observations, resamples: bool) -> Routes:
    """The routes to these trials' choices. A choice that was not recorded may have been either."""
    choice, one = trials.choice, np.ones(len(trials))
    found = []
    for side in SIDES:
        # A lapse parts the reported choice from the inner one. `guess` is the rate from counter-clockwise.
        origin = choice if trials.given else side
        reported = [choice != -side, -choice * side * (origin > 0), -choice * side * (origin < 0)]
        if trials.feedback.any():
            told, corrected = trials.feedback == side, trials.feedback == -side
            found.append((side, side, resamples, [*reported, told, 0 * one]))
            found.append((-side, side, resamples, [*reported, corrected, -one * corrected]))
            found.append((side, side, False, [*reported, 0 * one, corrected]))  # the correction is ignored
        else:
            found.append((side, 0.0 if trials.given else side, False, [*reported, one, 0 * one]))
    return Routes(*(np.array(column, dtype=np.float64) for column in zip(*found, strict=True)))


def log_redraws(share: Floats) -> Floats:
    """How much resampling raises the density of a recalled sample, as a logarithm.

    That is the mean of 1 / P(a recalled sample agrees with the feedback | first sample), over first samples
    that agree with it and over those that do not: the middle axis. The last runs over a grid of z, the first
    sample's mean over its SD, given the recalled one. `share` is sigma's share of the variance.
    """
    first, chances = _first_samples()
    return np.asarray(np.log(np.matvec(chances, 1 / ndtr(np.sqrt(share)[..., None, None] * first))))


@cache
def _first_samples() -> tuple[Floats, Floats]:
    """First samples on each side, in SDs and crowded at the boundary, and their probabilities at each z."""
    roots = np.arange(0.5, 120) / 120
    first, z = SIDES[:, None] * _FARTHEST * roots**2, Z_LOWEST + Z_STEP * np.arange(Z_COUNT)
    return first, softmax(np.log(roots) - (first[:, None] - z[:, None]) ** 2 / 2, axis=2)
