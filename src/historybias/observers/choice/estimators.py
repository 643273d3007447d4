"""What each observer reports after a clockwise choice, before motor noise.

An estimator takes equal-length arrays: the recalled sample, its noise SD, and each of its own parameters.
Counter-clockwise choices are the mirror image.
"""

import math

import numpy as np

from historybias.common.arrays import Floats
from historybias.common.compiled import kernel
from historybias.observers.choice.normal import bell

_NODES, _WEIGHTS = (np.ascontiguousarray(part) for part in np.polynomial.legendre.leggauss(16))
_REACH = 5.6  # SDs within which the posterior is summed


def self_consistent(recalled: Floats, sd: Floats, width: Floats, taper: Floats, *_: Floats) -> Floats:
    """The posterior mean under the prior restricted to the chosen side."""
    return _posterior_means(recalled, sd, width, taper, np.zeros_like(width))


def unconditioned(recalled: Floats, sd: Floats, width: Floats, taper: Floats, *other: Floats) -> Floats:
    """The posterior mean under the whole prior, which may have an `other` width on the other side."""
    return _posterior_means(recalled, sd, width, taper, other[0] if other else width)


def readout(recalled: Floats, sd: Floats, gamma_shape: Floats, gamma_scale: Floats) -> Floats:
    """The peak of the likelihood weighted by a gamma density in the distance from the boundary."""
    shifted = np.abs(recalled) - sd**2 / gamma_scale
    return np.asarray(np.sign(recalled) * (shifted + np.sqrt(shifted**2 + 4 * (gamma_shape - 1) * sd**2)) / 2)


def pushed(
    recalled: Floats,
    sd: Floats,
    push: Floats,
    gain: Floats,
    bend: Floats,
    skew: Floats,
    offset: Floats,
    reach: Floats,
) -> Floats:
    """A smooth function of the sample, whichever side was chosen, and a `push` toward that side."""
    far = 3 * np.tanh(recalled / (3 * reach))  # the sample in units of `reach`, tamed far beyond the stimuli
    return np.asarray(offset + gain * recalled + reach * far * far * (skew + bend * far) + push)


def prior_density(stimuli: Floats, width: float, taper: float, width_ccw: float) -> Floats:
    """The prior: flat, then falling as a squared cosine that is half down at each side's width."""
    fallen = (np.abs(stimuli) / np.where(stimuli < 0, width_ccw, width) - 1 + taper) / max(2 * taper, 1e-12)
    return np.asarray(np.cos(np.pi / 2 * np.clip(fallen, 0, 1)) ** 2 / (width + width_ccw))


@kernel
def _posterior_means(recalled: Floats, sd: Floats, width: Floats, taper: Floats, other: Floats) -> Floats:
    """Gauss-Legendre sums over the parts of each piece of the prior that the likelihood reaches."""
    means = np.empty(len(recalled))
    for i in range(len(recalled)):
        sample, precision = recalled[i], 1 / sd[i] ** 2
        start, rise = -other[i] * (1 + taper[i]), -other[i] * (1 - taper[i])
        fall, end = width[i] * (1 - taper[i]), width[i] * (1 + taper[i])
        # Heights are relative to the likelihood at the prior's nearest point, so that they cannot underflow.
        gap = max(start - sample, sample - end, 0.0) ** 2
        reach = math.sqrt(gap + (_REACH * sd[i]) ** 2)
        up, down = math.pi / 2 / max(rise - start, 1e-12 * end), math.pi / 2 / max(end - fall, 1e-12 * end)
        mass = moment = 0.0
        for low, high in ((start, rise), (rise, fall), (fall, end)):
            low, high = max(low, sample - reach), min(high, sample + reach)
            if high <= low:
                continue
            middle, half = (high + low) / 2, (high - low) / 2
            for node in range(len(_NODES)):
                stimulus = middle + half * _NODES[node]
                root_prior = _sine(min((stimulus - start) * up, (end - stimulus) * down, math.pi / 2))
                likelihood = bell(((stimulus - sample) ** 2 - gap) * precision)
                weight = half * _WEIGHTS[node] * root_prior * root_prior * likelihood
                mass += weight
                moment += weight * stimulus
        means[i] = moment / mass
    return means


@kernel
def _sine(x: float) -> float:
    """sin(x) up to a right angle, to 1e-7, as arithmetic that vectorises."""
    s = x * x
    return x * (1 - s / 6 + s * s * (1 / 120 - s / 5040 + s * s * (1 / 362880 - s / 39916800)))
