"""Values as phases and waves, so that one method serves a circle and a line."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from historybias.common.arrays import Floats, Ints, Waves
from historybias.history.curves import sines_and_cosines
from historybias.trials.space import Space
from historybias.trials.table import Trials

# A linear feature's range is laid on this part of a circle, which leaves room for a sine series to close.
LINEAR_ARC = math.tau / 2.5

SLIP_MARGIN = 3.5  # In 90th percentiles of the size of the errors, which makes about 6 SD.

# The cardinal bias comes first: harmonic 2 for orientations, and 4 for directions and locations.
SMOOTH_HARMONICS = (2, 4, 1, 3, 6, 8, 5, 7, 9, 10, 11, 12)


@dataclass(frozen=True)
class Axis:
    """How a study's values map onto a circle.

    `low` and `high` bound a linear feature. A response outside `believable` is a slip.
    """

    space: Space
    low: float = 0.0
    high: float = 0.0
    believable: tuple[float, float] = (-math.inf, math.inf)

    @classmethod
    def of(cls, trials: Trials) -> Self:
        space = trials.space
        if space.circular:
            return cls(space)
        stimuli = space.position(trials.values("stimulus"))
        usable = trials.usable()
        responses = space.position(trials.values("response")[usable])
        errors, first, last, room = responses - stimuli[usable], stimuli.min(), stimuli.max(), np.ptp(stimuli)
        offset = np.median(errors)
        margin = max(SLIP_MARGIN * np.quantile(np.abs(errors - offset), 0.9), room / 4)
        believable = float(first + min(offset, 0) - margin), float(last + max(offset, 0) + margin)
        low, high = np.quantile(
            responses[(responses >= believable[0]) & (responses <= believable[1])], [0.005, 0.995]
        )
        # Responses may stretch the range, but not so far that the stimuli shrink to a point in it.
        return cls(
            space,
            float(np.clip(low, first - room, first)),
            float(np.clip(high, last, last + room)),
            believable,
        )

    def tame(self, responses: Floats) -> Floats:
        """Responses as history. A slip is unknown, or one wild value would outweigh hundreds of trials."""
        if self.space.circular:
            return responses
        low, high, position = *self.believable, self.space.position(responses)
        return np.where((position >= low) & (position <= high), responses, np.nan)

    @property
    def span(self) -> float:
        """The range over which guesses fall."""
        return self.space.period or self.high - self.low

    @property
    def per_radian(self) -> float:
        return self.space.per_radian if self.space.circular else self.span / LINEAR_ARC

    def phase(self, values: Floats) -> Floats:
        if self.space.circular:
            return self.space.phase(values)
        return (np.clip(self.space.position(values), self.low, self.high) - self.low) / self.per_radian

    def smooth_terms(self, phase: Floats, order: int, extra: tuple[int, ...] = ()) -> Floats:
        """Columns that fit a smooth function of a value, the most needed first.

        They are a constant, then `extra` and `order` more harmonics on a circle, or polynomials on a line.
        """
        if not self.space.circular:
            return np.asarray(np.polynomial.chebyshev.chebvander(2 * phase / LINEAR_ARC - 1, order))
        harmonics = np.array([*extra, *SMOOTH_HARMONICS[:order]], dtype=np.int64)
        chosen = waves(phase, harmonics.max(initial=1)).T[harmonics - 1]
        terms = np.ones((1 + 2 * len(harmonics), len(phase)), phase.dtype)
        terms[1::2], terms[2::2] = chosen.real, chosen.imag
        return terms.T

    def n_terms(self, orders: Ints) -> Ints:
        """How many of `smooth_terms` make a function of each of these orders."""
        return 1 + orders * (2 if self.space.circular else 1)


def waves(phase: Floats, harmonics: int) -> Waves:
    """z[n, k] = exp(i k x[n]) for k from 1 to `harmonics`, and 0 where x is unknown."""
    powers = np.empty((harmonics, len(phase)), dtype=np.result_type(phase, 1j))
    powers[0].imag, powers[0].real = sines_and_cosines(phase)
    powers[0, np.isnan(phase)] = 0
    for k in range(1, harmonics):
        np.multiply(powers[k - 1], powers[0], out=powers[k])
    return powers.T


def parts(values: Waves) -> Floats:
    """A view of each row's real and imaginary parts, in turn."""
    return values.view(values.real.dtype)
