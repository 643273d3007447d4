"""Bias curves of every candidate width, as sine series, so that one pass over the trials serves them all."""

import math
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from historybias.common.arrays import Floats
from historybias.history.robust.series import HARMONICS, waves
from historybias.observers.shapes import dog, dovm, dovm_peak
from historybias.trials.space import Space
from historybias.trials.table import Trials

CURVES = 6  # Mixtures of this many basis curves come within 2% of every candidate.

_WIDTHS = np.geomspace(1.3, 21.0, 65) - 1
# A slight preference for usual widths buys power there, and costs none from 1 to 12.
_HANDICAPS = np.log((1 + _WIDTHS) / 5) ** 2
# On a linear feature the pull is a straight line, as is usual, unless it bends significantly.
_SIGNIFICANT = 3.84
# A linear feature's range is laid on a part of a circle, with room for a sine series to close smoothly.
_LINEAR_ARC = math.tau / 2.5
# The first peaks so far away that it is a straight line.
_LINEAR_PEAKS = np.append(100, np.geomspace(2, 1 / 12, 64)) * _LINEAR_ARC
_LOWEST_SEEN_HEIGHT = 0.4
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Candidates:
    """The curves that may describe an effect, from wide to narrow, each of height 1.

    `coordinates` are on the basis curves. `widths` are concentrations for the derivative of a von Mises,
    and peak distances for the derivative of a Gaussian. `handicaps`, in chi-square, are how much better an
    unusual width must fit to be chosen. The widest is reported if it fits within `widest_within` of the best.
    A standard error over `largest_error` leaves every possible amplitude open, so nothing has been measured.
    """

    coordinates: Floats
    widths: Floats
    peaks: Floats
    slopes: Floats
    handicaps: Floats
    widest_within: float
    largest_error: float


@dataclass(frozen=True)
class Tuning:
    """How a study's values map onto a circle. `low` and `high` bound a linear feature."""

    space: Space
    low: float = 0.0
    high: float = 0.0

    @classmethod
    def of(cls, trials: Trials) -> "Tuning":
        space = trials.space
        if space.circular:
            return cls(space)
        stimuli = space.position(trials.values("stimulus"))
        low, high = np.quantile(space.position(trials.values("response")[trials.usable()]), [0.005, 0.995])
        # Responses may stretch the range, but not so far that the stimuli shrink to a point in it.
        room = np.ptp(stimuli)
        return cls(
            space,
            float(np.clip(low, stimuli.min() - room, stimuli.min())),
            float(np.clip(high, stimuli.max(), stimuli.max() + room)),
        )

    @property
    def shape(self) -> str:
        return "dovm" if self.space.circular else "dog"

    @property
    def span(self) -> float:
        """The range over which guesses fall."""
        return self.space.period or self.high - self.low

    @property
    def per_radian(self) -> float:
        return self.space.per_radian if self.space.circular else self.span / _LINEAR_ARC

    @cached_property
    def basis(self) -> Floats:
        """The sine series of the basis curves, a row each."""
        return np.ascontiguousarray(_basis(self.space.circular)[0].T)

    def phase(self, values: Floats) -> Floats:
        if self.space.circular:
            return self.space.phase(values)
        return (np.clip(self.space.position(values), self.low, self.high) - self.low) / self.per_radian

    def smooth_terms(self, phase: Floats, order: int, known_waves: Floats | None = None) -> Floats:
        """Rows that fit a smooth function of a value: harmonics on a circle, polynomials on a line."""
        if self.space.circular:
            terms = (waves(phase, order) if known_waves is None else known_waves)[:order]
        else:
            low, high = np.nanmin(phase), np.nanmax(phase)
            scaled = np.clip((2 * phase - low - high) / max(high - low, _ROUNDING), -1, 1)
            terms = waves(np.arccos(scaled), order)[:order, 0]  # Chebyshev's polynomials.
        rows = np.empty((1 + terms.size // len(phase), len(phase)))
        rows[0], rows[1:] = 1, terms.reshape(-1, len(phase))
        return rows

    def candidates(self, distances: Floats, shape: str | None = None) -> Candidates:
        """The curves that these distances can measure.

        A curve that peaks beyond them has its height taken at the furthest, so nothing is extrapolated.
        One that has all but died away before the nearest, as with few distinct stimuli, is left out.
        """
        sizes = np.abs(distances) / self.per_radian
        sizes = sizes[sizes > _ROUNDING]
        nearest, furthest = np.quantile(sizes, [0.01, 0.99]) if len(sizes) else (_ROUNDING, math.pi)
        circular, gaussian = self.space.circular, (shape or self.shape) == "dog"
        peaks = dovm_peak(_WIDTHS) if circular else _LINEAR_PEAKS
        curve, widths = (dog, peaks) if gaussian else (dovm, _WIDTHS)
        heights = curve(np.minimum(peaks, furthest), widths)
        seen = curve(np.maximum(peaks, nearest), widths)
        keep = seen >= min(_LOWEST_SEEN_HEIGHT, seen.max())
        slopes = curve(_ROUNDING, widths) / _ROUNDING / self.per_radian
        return Candidates(
            (_coordinates(circular, gaussian) / heights[:, None])[keep],
            (widths * self.per_radian if gaussian else widths)[keep],
            np.minimum(peaks, furthest)[keep] * self.per_radian,
            (slopes / heights)[keep],
            (_HANDICAPS - _HANDICAPS[keep].min())[keep] * circular,
            0.0 if circular else _SIGNIFICANT,
            self.span / 8,
        )


def _sampled(circular: bool, gaussian: bool) -> tuple[Floats, Floats]:
    """Phases over the range of distances, and each candidate's values there."""
    phases = np.linspace(0, math.pi if circular else _LINEAR_ARC, 100)
    if not gaussian:
        return phases, dovm(phases, _WIDTHS[:, None])
    return phases, dog(phases, (dovm_peak(_WIDTHS) if circular else _LINEAR_PEAKS)[:, None])


@cache
def _basis(circular: bool) -> tuple[Floats, Floats]:
    """The candidates' principal components: their sine series, and their values at the sampled phases."""
    phases, curves = _sampled(circular, gaussian=not circular)
    components = np.linalg.svd(curves / np.linalg.norm(curves, axis=1, keepdims=True), full_matrices=False).Vh
    sines = np.sin(np.outer(phases, np.arange(1, HARMONICS + 1)))
    # Sines nearly repeat each other on a part of a circle: a slight ridge keeps their weights small.
    series = np.linalg.solve(sines.T @ sines + 1e-6 * np.eye(HARMONICS), sines.T @ components[:CURVES].T)
    series *= math.sqrt(len(phases))
    return series, sines @ series


@cache
def _coordinates(circular: bool, gaussian: bool) -> Floats:
    return np.asarray(np.linalg.lstsq(_basis(circular)[1], _sampled(circular, gaussian)[1].T)[0].T)
