"""How far a Bayesian observer's estimate lies from its sample. Angles are radians of a period of 2 pi.

The likelihood is a von Mises of concentration `sensory` round the sample. The prior is centred `distance`
away: a von Mises of concentration `prior` with the weight `p_stable`, and otherwise uniform.
"""

import numpy as np
from scipy.special import expit, i0e, i1e, logit

from historybias.common.arrays import Floats

Setting = Floats | float

_SEARCH_POINTS = 24
_NEWTON_STEPS = 3


def mean_shift(distance: Floats, sensory: Setting, prior: Setting, p_stable: Setting) -> Floats:
    """From the sample to the posterior's circular mean.

    The posterior is a mixture of two von Mises, so its mean direction is that of two vectors' sum.
    """
    combined = sensory + prior * np.exp(1j * distance)
    length = np.abs(combined) + 1e-12
    stable = p_stable * i1e(length) / i0e(prior) * np.exp(np.maximum(length - sensory - prior, -600))
    return np.asarray(np.angle(stable * combined / length + np.subtract(1, p_stable) * i1e(sensory)))


def peak_shift(distance: Floats, sensory: Setting, prior: Setting, p_stable: Setting) -> Floats:
    """From the sample to the posterior's highest peak.

    A peak lies between the sample and where a wholly stable prior would put it. Both halves of that stretch
    are searched, as there may be two peaks, and Newton's method refines the best point of each.
    """
    log_odds = np.clip(logit(p_stable), -1e6, 1e6) - np.log(i0e(prior))

    def stable_log_odds(shift: Floats) -> Floats:
        return np.asarray(log_odds + prior * (np.cos(distance - shift) - 1))

    def height(shift: Floats) -> Floats:
        return np.asarray(sensory * np.cos(shift) + np.logaddexp(0, stable_log_odds(shift)))

    furthest = np.angle(sensory + prior * np.exp(1j * distance)) + 0 * log_odds
    points = np.multiply.outer(np.linspace(0, 1, _SEARCH_POINTS).reshape(2, -1), furthest)
    shift = np.take_along_axis(points, height(points).argmax(axis=1, keepdims=True), axis=1)[:, 0]
    reach = np.abs(furthest) / _SEARCH_POINTS
    for _ in range(_NEWTON_STEPS):
        stable, toward = expit(stable_log_odds(shift)), prior * np.sin(distance - shift)
        slope = stable * toward - sensory * np.sin(shift)
        bend = sensory * np.cos(shift) + stable * (
            prior * np.cos(distance - shift) - (1 - stable) * toward**2
        )
        shift += np.clip(slope / np.maximum(bend, 1e-9), -reach, reach)
    near, far = height(shift)
    return np.asarray(np.where(near >= far, *shift))
