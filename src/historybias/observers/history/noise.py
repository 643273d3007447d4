"""The noise that every mechanism shares: Student's t, wrapped if the feature is a circle."""

import math
from typing import Any

import numpy as np
from scipy.special import betaln

from historybias.common.arrays import Floats
from historybias.trials.space import Space

_NORMAL = 1e-6  # a tail weight at which t is the normal distribution


def noise_density(errors: Floats, sd: Any, tail_weight: Any, space: Space) -> Floats:
    """The density of errors whose scale is `sd`. `tail_weight` is one over the degrees of freedom."""
    weight = np.maximum(tail_weight, _NORMAL)
    sharpness, power = weight / sd**2, -(1 + 1 / weight) / 2
    size = np.abs(space.wrap(errors))
    density = np.exp(np.maximum(power * np.log1p(size * size * sharpness), -600))
    if space.period:  # the long way round
        density += np.exp(np.maximum(power * np.log1p((space.period - size) ** 2 * sharpness), -600))
    return np.asarray(density * (np.exp(np.log(weight) / 2 - betaln(0.5 / weight, 0.5)) / sd))


def draw_noise(shape: tuple[int, ...], tail_weight: Any, rng: np.random.Generator) -> Floats:
    """Such errors, with a scale of 1."""
    # Bailey's method. It rejects no draw, so one seed gives nearly the same errors whatever the tails.
    weight, (length, angle) = np.maximum(tail_weight, _NORMAL), rng.random((2, *shape))
    return np.asarray(np.sqrt(np.expm1(-2 * weight * np.log1p(-length)) / weight) * np.cos(math.tau * angle))


def normal_nodes(count: int) -> tuple[Floats, Floats]:
    """The points and weights with which a sum stands for an average over a standard normal."""
    points, weights = np.polynomial.hermite_e.hermegauss(count)
    return points, weights / math.sqrt(math.tau)
