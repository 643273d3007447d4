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


def dovm(phase: ArrayLike, width: ArrayLike) -> Floats:
    """The derivative of a von Mises. A larger `width` is a narrower curve."""
    peak = dovm_peak(width)
    return np.asarray(np.sin(phase) / np.sin(peak) * np.exp(width * (np.cos(phase) - np.cos(peak))))


def dog(distance: ArrayLike, peak: ArrayLike) -> Floats:
    """The derivative of a Gaussian that peaks at the distance `peak`."""
    ratio = np.divide(distance, peak)
    return np.asarray(ratio * np.exp((1 - ratio**2) / 2))
