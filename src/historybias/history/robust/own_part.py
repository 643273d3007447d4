"""What is a source's own: the part of a response that its stimulus cannot predict, or the reverse."""

from collections.abc import Callable

import numpy as np

from historybias.common.arrays import Bools, Floats, Ints
from historybias.common.compiled import kernel
from historybias.history.robust import series
from historybias.history.robust.regression import orthonormal, remove
from historybias.history.robust.series import HARMONICS, sum_series

_MOST_TERMS, _TRIALS_PER_TERM = 4, 20
_MOST_CLUSTERED_TERMS, _TRIALS_PER_CLUSTERED_TERM = 14, 14
_CLUSTERED_POWER = 0.04


class OwnPart:
    """The waves of a `source`, less their regression on its `rival`, over the `known` trials.

    `rival_terms(order)` gives smooth functions of the rival.
    """

    def __init__(
        self, source: Floats, rival: Floats, rival_terms: Callable[[int], Floats], known: Bools
    ) -> None:
        size = int(np.count_nonzero(known))
        clustered = _peak_power(source, known) > _CLUSTERED_POWER * size**2 + 10 * size
        # The source stays near its rival, so the ratio of their waves changes slowly along the rival.
        order = 0 if clustered else min(size // _TRIALS_PER_TERM, _MOST_TERMS)
        terms, frame, residuals = (
            orthonormal(rival_terms(order), known),
            rival,
            series.rotated(source, rival, -1.0),
        )
        remove(terms, residuals.reshape(-1, len(known)))
        self.waves = series.rotated(residuals, rival, 1.0)
        if clustered:
            # Few distinct values can be read off the rival in steps, which only many terms can follow.
            order = min(size // _TRIALS_PER_CLUSTERED_TERM, _MOST_CLUSTERED_TERMS)
            terms, frame, residuals = (
                orthonormal(rival_terms(order), known),
                series.waves(np.zeros(len(known))),
                self.waves,
            )
            remove(terms, residuals.reshape(-1, len(known)))
        self._regression, self._size = (terms, frame, residuals), size

    def leave_out(self, neighbours: Ints, stimulus: Floats, basis: Floats) -> Floats:
        """What to add to the curves toward each neighbour's own part, so that the trial had no say in it.

        The regression saw every trial, so a neighbour's residual holds a trace of the trial that it is to
        explain. Baselines hold the same trace on average, but a real history bias makes neighbours' differ,
        which would pass for the other source. This is the neighbour's trace less the average one.
        """
        terms, frame, residuals = self._regression
        unexplained = frame.copy()
        remove(terms, unexplained.reshape(-1, len(neighbours)))
        sines = np.empty((HARMONICS, len(neighbours)))
        _fill_traces(
            terms,
            frame,
            unexplained,
            1 / self._size,
            residuals,
            stimulus,
            neighbours,
            np.zeros((4, len(neighbours))),
            sines,
        )
        return sum_series(basis, sines)


@kernel
def _fill_traces(
    terms: Floats,
    frame: Floats,
    unexplained: Floats,
    share: float,
    residuals: Floats,
    stimulus: Floats,
    neighbours: Ints,
    scratch: Floats,
    sines: Floats,
) -> None:
    shared_leverage, leverage, x, y = scratch[0], scratch[1], scratch[2], scratch[3]
    for term in range(len(terms)):
        for trial in range(len(neighbours)):
            shared_leverage[trial] += terms[term, trial] * terms[term, np.uint64(max(neighbours[trial], 0))]
            leverage[trial] += terms[term, trial] ** 2
    inflation = leverage
    for trial in range(len(neighbours)):
        inflation[trial] = 1 / max(1 - leverage[trial], 0.1)
    for k in range(HARMONICS):
        for part in range(2):
            values, rest, out = frame[k, part], unexplained[k, part], scratch[2 + part]
            for trial in range(len(neighbours)):
                out[trial] = shared_leverage[trial] * values[np.uint64(max(neighbours[trial], 0))]
            for trial in range(len(neighbours)):
                out[trial] -= share * (values[trial] - rest[trial])
        real, imaginary = residuals[k, 0], residuals[k, 1]
        cos, sin, out = stimulus[k, 0], stimulus[k, 1], sines[k]
        for trial in range(len(neighbours)):
            trace_real = x[trial] * real[trial] - y[trial] * imaginary[trial]
            trace_imaginary = y[trial] * real[trial] + x[trial] * imaginary[trial]
            out[trial] = (trace_imaginary * cos[trial] - trace_real * sin[trial]) * inflation[trial]


@kernel
def _peak_power(waves: Floats, known: Bools) -> float:
    """The most power in any higher harmonic. It is large where values gather at a few points."""
    peak = 0.0
    for k in range(3, HARMONICS):
        cos = sin = 0.0
        for trial in range(len(known)):
            cos += waves[k, 0, trial] * known[trial]
            sin += waves[k, 1, trial] * known[trial]
        peak = max(peak, cos**2 + sin**2)
    return peak
