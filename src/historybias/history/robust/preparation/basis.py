"""The candidate bias curves, and a few basis curves whose mixtures make all of them (equation 3)."""

import math
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

import numpy as np

from historybias.common.arrays import Floats, Waves
from historybias.common.stats import ratio
from historybias.history.robust.preparation.axis import LINEAR_ARC, Axis, parts
from historybias.observers.shapes import dog, dovm, dovm_peak

HARMONICS = (14, 20, 28, 40, 52)  # More of them follow a narrower curve, and take longer.
USUAL_WIDTH = 4.0
MOST_PENALTY = 4.0
HINT = 4.0  # In chi-square.
BEND_PENALTY = 3.84  # On a line the pull is straight, as is usual, unless it bends significantly.

WIDEST_PEAK = 0.35 * math.tau
LINEAR_PEAKS = (2 * LINEAR_ARC, LINEAR_ARC / 12)
_GAUSSIAN = ("dog", "line")
_POINTS = 240
_STRAIGHT = 100 * LINEAR_ARC  # A curve that peaks this far away is a straight line.
_CANDIDATES_PER_OCTAVE = 20
_TOLERANCE = 0.02  # The basis comes this near to every candidate.
_FAR_CURVES = 3
_LOWEST_SEEN_HEIGHT = 0.4
_ROUNDING = 1e-9


def narrowest_peak(harmonics: int) -> float:
    """In radians. The sine series of a curve that peaks at p has died away by harmonic 3.1 / p."""
    return 3.1 / harmonics


def hinted_peak(phases: Floats, influence: Floats) -> float:
    """The narrowest peak that a first, plain look at the errors against these distances leaves open.

    Harmonics cost time, so curves narrower than the first count can follow are sought only on this hint.
    """
    known = ~np.isnan(phases)
    bins = np.rint(np.abs(phases[known]) * (_POINTS - 1) / math.pi).astype(np.int64)
    toward, noise = (
        np.bincount(bins, part, _POINTS)
        for part in (np.sign(phases[known]) * influence[known], influence[known] ** 2)
    )
    peaks, curves = _family(True, HARMONICS[-1])
    fits = ratio((curves @ toward) ** 2, np.square(curves) @ noise, 0.0) - _penalties(True, peaks)
    return float(peaks[fits > fits.max() - HINT].min()) if fits.max() > HINT else math.inf


@dataclass(frozen=True)
class Candidates:
    """The curves that may describe an effect, from wide to narrow, each of height 1.

    Attributes
    ----------
    coordinates
        Each one's mixture of the basis curves.
    widths
        A concentration for the derivative of a von Mises, and otherwise the distance of the peak.
    peaks, slopes
        Where its height is taken, and its slope at zero, in the user's units.
    penalties
        How much better an unusual one must fit to be chosen, in chi-square.
    """

    coordinates: Floats
    widths: Floats
    peaks: Floats
    slopes: Floats
    penalties: Floats


@dataclass(frozen=True, eq=False)
class Basis:
    """Basis curves as sine series, a column each. The first `n_coarse` serve for older history."""

    circular: bool
    series: Floats
    n_coarse: int

    @property
    def harmonics(self) -> int:
        return len(self.series)

    def at(self, phases: Floats) -> Floats:
        """The basis curves' values at these distances, a row for each."""
        return _sines(phases, self.harmonics) @ self.series

    @cached_property
    def coarse(self) -> "Basis":
        return self.first(self.n_coarse)

    def first(self, count: int) -> "Basis":
        return self.mixed(np.eye(self.series.shape[1])[:, :count])

    def mixed(self, mixtures: Floats) -> "Basis":
        """A curve for each column of `mixtures`."""
        return Basis(self.circular, self.series @ mixtures, mixtures.shape[1])

    def curves(self, relative: Waves) -> Floats:
        """Equation 3, for each row of waves of a distance: a column for each basis curve."""
        values = parts(relative)
        series = self._on_sines.astype(values.dtype)
        # A few curves are quicker one at a time. Either way a column is contiguous, to be joined quickly.
        return np.asarray(np.matvec(values, series) if len(series) <= 3 else series @ values.T).T

    @cached_property
    def _on_sines(self) -> Floats:
        """The series, with zeros for the real parts that lie between a row's imaginary ones."""
        return parts(np.ascontiguousarray(1j * self.series.T))

    def candidates(self, axis: Axis, distances: Floats, shape: str, width: float | None) -> Candidates:
        """The curves of a `shape` that these distances can measure, or the one of a fixed `width`.

        A curve that peaks beyond them has its height taken at the furthest, so nothing is extrapolated.
        One that has all but died away before the nearest, as with few distinct stimuli, is left out.
        """
        sizes = np.sort(np.abs(distances)) / axis.per_radian
        sizes = sizes[sizes > _ROUNDING]
        nearest, furthest = sizes[[len(sizes) // 100, -1 - len(sizes) // 100]] if len(sizes) else (1.0, 1.0)
        peaks = _shapes(self.circular, self.harmonics, axis.per_radian, shape, width)[0]
        # Only distances among the peaks change anything, so most studies have the same candidates.
        ends = max(nearest, peaks[-1]), min(furthest, peaks[0])
        return _candidates(self, axis.per_radian, shape, width, *ends)


@lru_cache
def _shapes(
    circular: bool, harmonics: int, per_radian: float, shape: str, width: float | None
) -> tuple[Floats, Floats]:
    """The peak and the width of every curve of a `shape`, or of the one whose `width` is fixed."""
    gaussian = shape in _GAUSSIAN
    if width is None and shape in ("dovm", "dog"):
        peaks = _peaks(circular, harmonics)
        return peaks, peaks if gaussian else _concentrations(peaks)
    fixed = np.array(
        [{"sine": 0.0, "line": _STRAIGHT}.get(shape, (width or 0) / (per_radian if gaussian else 1))]
    )
    return fixed if gaussian else dovm_peak(fixed), fixed


@lru_cache
def _candidates(
    basis: Basis, per_radian: float, shape: str, width: float | None, nearest: float, furthest: float
) -> Candidates:
    peaks, widths = _shapes(basis.circular, basis.harmonics, per_radian, shape, width)
    gaussian = shape in _GAUSSIAN
    curve = dog if gaussian else dovm
    seen = curve(np.maximum(peaks, nearest), widths)
    keep = seen >= min(_LOWEST_SEEN_HEIGHT, seen.max())
    peaks, widths = peaks[keep], widths[keep]
    heights = curve(np.minimum(peaks, furthest), widths)
    penalties = _penalties(basis.circular, peaks)
    return Candidates(
        _coordinates(basis, gaussian, tuple(widths)) / heights[:, None],
        widths * (per_radian if gaussian else 1),
        np.minimum(peaks, furthest) * per_radian,
        curve(_ROUNDING, widths) / _ROUNDING / per_radian / heights,
        penalties - penalties.min(),
    )


@cache
def basis_of(circular: bool, harmonics: int) -> Basis:
    """The usual curve, then the candidates' principal components, then some curves for far distances."""
    phases, family = _phases(circular), _family(circular, harmonics)[1]
    usual = dovm(phases, USUAL_WIDTH) if circular else phases
    curves = usual[None] / np.linalg.norm(usual)
    while np.linalg.norm(missed := family - family @ curves.T @ curves, axis=1).max() > _TOLERANCE:
        curves = np.vstack([curves, np.linalg.svd(missed, full_matrices=False).Vh[0]])
    n_coarse = max(len(curves) - 3, 3)
    if circular:
        # These let the free curve show a lobe opposite the stimulus.
        far = dovm(phases, -np.geomspace(1, 12, 12)[:, None])
        far -= far @ curves.T @ curves
        curves = np.vstack([curves, np.linalg.svd(far, full_matrices=False).Vh[:_FAR_CURVES]])
    # Sines nearly repeat each other on a part of a circle: a slight ridge keeps their weights small.
    sines = _sines(phases, harmonics)
    series = np.linalg.solve(sines.T @ sines + 1e-6 * np.eye(harmonics), sines.T @ curves.T)
    return Basis(circular, series * math.sqrt(len(phases) / 2), n_coarse)


@cache
def _family(circular: bool, harmonics: int) -> tuple[Floats, Floats]:
    """Every candidate's peak, and its values as a row of length 1."""
    phases, peaks = _phases(circular), _peaks(circular, harmonics)
    curves = dovm(phases, _concentrations(peaks)[:, None]) if circular else dog(phases, peaks[:, None])
    return peaks, curves / np.linalg.norm(curves, axis=1, keepdims=True)


def _peaks(circular: bool, harmonics: int) -> Floats:
    wide, narrow = (WIDEST_PEAK, narrowest_peak(harmonics)) if circular else LINEAR_PEAKS
    peaks = np.geomspace(wide, narrow, round(_CANDIDATES_PER_OCTAVE * math.log2(wide / narrow)))
    return peaks if circular else np.append(_STRAIGHT, peaks)


def _penalties(circular: bool, peaks: Floats) -> Floats:
    """Equation 9. A slight preference for usual widths buys power there, and costs little elsewhere."""
    if circular:
        return np.asarray(MOST_PENALTY * -np.expm1(-(np.log(peaks / dovm_peak(USUAL_WIDTH)) ** 2)))
    return np.where(peaks < _STRAIGHT, BEND_PENALTY, 0.0)


def _concentrations(peaks: Floats) -> Floats:
    """Of derivatives of von Mises with these peaks. Beyond a quarter turn they are negative."""
    return np.asarray(np.cos(peaks) / np.sin(peaks) ** 2)


def _phases(circular: bool) -> Floats:
    return np.linspace(0, math.pi if circular else LINEAR_ARC, _POINTS)


def _sines(phases: Floats, harmonics: int) -> Floats:
    return np.asarray(np.sin(np.outer(phases, np.arange(1, harmonics + 1))))


@cache
def _coordinates(basis: Basis, gaussian: bool, widths: tuple[float, ...]) -> Floats:
    phases = _phases(basis.circular)
    curves = (dog if gaussian else dovm)(phases[:, None], np.array(widths))
    return np.asarray(np.linalg.lstsq(basis.at(phases), curves)[0].T)
