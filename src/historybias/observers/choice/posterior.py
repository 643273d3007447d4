"""The posterior's mean under the tapered prior, compiled."""

import math

import numpy as np

from historybias.common.arrays import Floats
from historybias.common.compiled import kernel
from historybias.observers.choice.normal import bell

_NODES, _WEIGHTS = (np.ascontiguousarray(part) for part in np.polynomial.legendre.leggauss(16))
_REACH = 5.6  # SDs within which the posterior is summed


@kernel
def posterior_means(recalled: Floats, sd: Floats, width: Floats, taper: Floats, other: Floats) -> Floats:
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
