"""The tuning shapes of a history bias, each scaled to a peak of 1."""

import numpy as np
from numpy.typing import ArrayLike

from historybias.common.arrays import Floats

WIDEST_DOVM = 0.001


def dovm_peak(width: ArrayLike) -> Floats:
    """The phase, in radians, at which the derivative of a von Mises of concentration `width` peaks."""
    w = np.asarray(width, dtype=np.float64)
    return np.asarray(np.arccos(2 * w / (np.sqrt(1 + 4 * w**2) + 1)))


def dovm_width(peak: ArrayLike) -> Floats:
    """The inverse of `dovm_peak`. No such curve peaks beyond a quarter turn, so that gives the widest."""
    return np.asarray(np.maximum(np.cos(peak) / np.sin(peak) ** 2, WIDEST_DOVM))


def unscaled_dovm(phase: ArrayLike, width: ArrayLike) -> Floats:
    """sin(x) exp(w (cos(x) - 1)), through one tangent, which is several times faster."""
    tangent = np.tan(np.multiply(phase, 0.5))
    sine = 2 * tangent / (1 + tangent * tangent)
    return np.asarray(sine * np.exp(-tangent * sine * width))


def unscaled_dog(distance: ArrayLike, peak: ArrayLike) -> Floats:
    return np.asarray(distance * np.exp(-0.5 * np.divide(distance, peak) ** 2))


def dovm(phase: ArrayLike, width: ArrayLike) -> Floats:
    """The derivative of a von Mises. A larger `width` is a narrower curve."""
    return unscaled_dovm(phase, width) / unscaled_dovm(dovm_peak(width), width)


def dog(distance: ArrayLike, peak: ArrayLike) -> Floats:
    """The derivative of a Gaussian that peaks at the distance `peak`."""
    return unscaled_dog(distance, peak) / unscaled_dog(peak, peak)
