"""Compiled arithmetic on waves: exp(i k x) for each harmonic k, as an array (k, cosine | sine, trial)."""

import math

import numpy as np

from historybias.common.arrays import Floats, Ints
from historybias.common.compiled import kernel

HARMONICS = 14


def waves(phase: Floats, harmonics: int = HARMONICS) -> Floats:
    """The waves of each phase, or zeros where it is NaN."""
    out = np.empty((max(harmonics, 1), 2, len(phase)))
    _fill_waves(phase, out)
    return out


@kernel
def _fill_waves(phase: Floats, out: Floats) -> None:
    cos, sin = out[0, 0], out[0, 1]
    for trial in range(len(phase)):
        known = not math.isnan(phase[trial])
        cos[trial] = math.cos(phase[trial]) if known else 0.0
        sin[trial] = math.sin(phase[trial]) if known else 0.0
    for k in range(1, len(out)):
        for trial in range(len(phase)):
            out[k, 0, trial] = out[k - 1, 0, trial] * cos[trial] - out[k - 1, 1, trial] * sin[trial]
        for trial in range(len(phase)):
            out[k, 1, trial] = out[k - 1, 1, trial] * cos[trial] + out[k - 1, 0, trial] * sin[trial]


@kernel
def rotated(values: Floats, by: Floats, direction: float) -> Floats:
    """`values` times `by` if `direction` is 1, or times its conjugate if -1."""
    out = np.empty(values.shape)
    for k in range(len(values)):
        real, imaginary, by_real, by_imaginary = values[k, 0], values[k, 1], by[k, 0], by[k, 1]
        for trial in range(len(real)):
            x, y, cos, sin = real[trial], imaginary[trial], by_real[trial], direction * by_imaginary[trial]
            out[k, 0, trial], out[k, 1, trial] = x * cos - y * sin, y * cos + x * sin
    return out


@kernel
def curves(values: Floats, neighbours: Ints, stimulus: Floats, basis: Floats) -> Floats:
    """Each basis curve, a row each, at the distance from a trial's stimulus to its neighbour's value.

    `basis` holds the curves' sine series. The result is zero where the neighbour is -1.
    """
    size = len(neighbours)
    sines = np.empty((HARMONICS, size))
    # Neighbours at one lag can be read as a slice, several at a time. Only a shuffle has to look each up.
    lag, steady = 0, True
    for trial in range(size):
        lag = trial - neighbours[trial] if neighbours[trial] >= 0 else lag
    for trial in range(size):
        steady &= (neighbours[trial] < 0) | (trial - neighbours[trial] == lag)
    first, end = (max(lag, 0), size + min(lag, 0)) if steady else (0, size)
    wanted = neighbours[first:end]
    for k in range(HARMONICS):
        cos, sin, out = stimulus[k, 0, first:end], stimulus[k, 1, first:end], sines[k, first:end]
        sines[k, :first] = sines[k, end:] = 0.0
        if steady:
            real, imaginary = values[k, 0, first - lag :], values[k, 1, first - lag :]
            for trial in range(len(out)):
                sine = imaginary[trial] * cos[trial] - real[trial] * sin[trial]
                out[trial] = sine if wanted[trial] >= 0 else 0.0
        else:
            for trial in range(len(out)):
                other = np.uint64(max(wanted[trial], 0))
                sine = values[k, 1, other] * cos[trial] - values[k, 0, other] * sin[trial]
                out[trial] = sine if wanted[trial] >= 0 else 0.0
    return sum_series(basis, sines)


@kernel
def sum_series(basis: Floats, sines: Floats) -> Floats:
    """`basis @ sines`, which BLAS does at half the speed for matrices this thin."""
    out = np.empty((len(basis), sines.shape[1]))
    for curve in range(len(basis)):
        for trial in range(sines.shape[1]):
            total = 0.0
            for k in range(HARMONICS):
                total += basis[curve, k] * sines[k, trial]
            out[curve, trial] = total
    return out
