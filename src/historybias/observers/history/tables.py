"""Quick ways to simulate the observer of Sheehan and Serences (2023). Angles are radians of a period of 2 pi.

Its noise and the shift to its posterior's peak each depend on one number and on the sensory concentration.
Both are read from tables with a row of cells for each level of that concentration.
"""

import math
from functools import lru_cache

import numpy as np
from scipy.special import ndtr

from historybias.common.arrays import Floats, Ints
from historybias.observers.history.inversion import kinds
from historybias.observers.history.posterior import Setting, peak_shift

_CELLS = 128
_NOISE_CELLS = 256
_LEVELS_PER_LOG = 64
_LEVELS_KEPT = 8192
_MOST_SCORE = 6.0
_SHIFT_TOLERANCE = 3e-4
_DISTANCE_TOLERANCE = 1e-4  # A shift also passes if it is right for a distance this close,
_STEEPEST = 12  # with slopes counted up to this.
_HAIR = 1e-7


def von_mises_noise(sensory: Floats, rng: np.random.Generator) -> Floats:
    """The quantiles that match normal draws, which is four times as quick as `rng.vonmises`."""
    scores = rng.standard_normal(len(sensory))
    levels, row, rise = _levels(sensory)
    place: Floats = np.minimum(np.abs(scores) * (_NOISE_CELLS / _MOST_SCORE), _NOISE_CELLS - _HAIR)
    return np.copysign(_read(_noise_table(levels), place + row * _NOISE_CELLS, rise), scores)


class PeakTable:
    """`peak_shift` for many trials. Where the table would not be accurate, it is solved afresh.

    At some distance from the prior's centre the other peak becomes the higher, and the shift jumps. A row has
    as many cells before its jump as after it, so that none straddles the jump. They are narrowest beside it.
    """

    def __init__(self, sensory: Floats, prior: Setting, p_stable: Setting) -> None:
        self.settings = sensory, prior, p_stable
        levels, row, self.rise = _levels(sensory)
        kind, priors = kinds(len(sensory), prior, p_stable)
        self.cells, jumps, jump_rises = _shift_table(levels, tuple(np.broadcast(*priors)))
        row += kind * len(levels)
        self.jump = jumps.take(row) + self.rise * jump_rises.take(row)
        self.place_of_jump = (2.0 * row + 1) * _CELLS
        self.before, self.after = (
            (-(_CELLS**2) + _HAIR) / self.jump,
            (_CELLS**2 - _HAIR) / (math.pi - self.jump),
        )

    def shift(self, distance: Floats, rows: slice) -> Floats:
        """The shift on these trials."""
        wrapped = distance - math.tau * np.rint(distance / math.tau)
        beyond = np.abs(wrapped) - self.jump[rows]
        cells = np.sqrt(np.maximum(beyond * self.before[rows], beyond * self.after[rows]))
        place = self.place_of_jump[rows] + np.copysign(cells, beyond)
        shift = np.copysign(_read(self.cells, place, self.rise[rows]), wrapped)
        if np.count_nonzero(rough := np.isnan(shift)):
            settings = (one[rows][rough] for one in np.broadcast_arrays(*self.settings))
            shift[rough] = peak_shift(distance[rough], *settings)
        return shift


def _levels(sensory: Floats) -> tuple[range, Ints, Floats]:
    """The levels that span the trials, each trial's row among them, and how far it is to the next."""
    level = np.log(sensory) * _LEVELS_PER_LOG
    below = np.floor(level)
    levels = range(int(below.min()), int(below.max()) + 1)
    return levels, (below - levels.start).astype(np.int64), level - below


def _concentration(level: float) -> float:
    return math.exp(level / _LEVELS_PER_LOG)


def _cells(low: Floats, high: Floats) -> Floats:
    """The bilinear terms of the cells between two levels, from the values at their edges."""
    rise = high - low
    return np.stack([low[..., :-1], np.diff(low), rise[..., :-1], np.diff(rise)], axis=-1).reshape(-1, 4)


def _read(cells: Floats, place: Floats, rise: Floats) -> Floats:
    """Interpolate `place` cells into the table, and `rise` of the way up to the next level."""
    whole = np.floor(place)
    terms, part = cells.take(whole.astype(np.int64), axis=0), place - whole
    return np.asarray(terms[:, 0] + part * terms[:, 1] + rise * (terms[:, 2] + part * terms[:, 3]))


@lru_cache(maxsize=4)
def _noise_table(levels: range) -> Floats:
    return np.concatenate([_noise_cells(level) for level in levels])


@lru_cache(maxsize=4)
def _shift_table(levels: range, priors: tuple[tuple[float, float], ...]) -> tuple[Floats, Floats, Floats]:
    """The cells of all rows, each row's jump, and how far that moves by the next level."""
    rows = [(level, *prior) for prior in priors for level in levels]
    low, high = (np.array([_jump(level + up, *prior) for level, *prior in rows]) for up in (0, 1))
    return np.concatenate([_shift_cells(*row) for row in rows]), low, high - low


@lru_cache(maxsize=_LEVELS_KEPT)
def _noise_cells(level: int) -> Floats:
    return _cells(_quantiles(_concentration(level)), _quantiles(_concentration(level + 1)))


def _quantiles(concentration: float) -> Floats:
    """The von Mises quantiles at evenly spaced normal scores from 0 up."""
    angles = np.linspace(min(math.pi, 2 * _MOST_SCORE / math.sqrt(concentration)), 0, 8 * _NOISE_CELLS)
    density = np.exp(concentration * (np.cos(angles) - 1))
    tail = np.concatenate([[0], np.cumsum(density[1:] + density[:-1])])
    shares = 2 * ndtr(-np.linspace(0, _MOST_SCORE, _NOISE_CELLS + 1))
    return np.asarray(np.interp(shares * tail[-1], tail, angles))


@lru_cache(maxsize=_LEVELS_KEPT)
def _jump(level: int, prior: float, p_stable: float) -> float:
    """The distance at which the shift falls most steeply, found on ever finer grids."""
    low, high = 0.01, math.pi - 0.01
    while high - low > _HAIR:
        distances = np.linspace(low, high, 81)
        steepest = np.diff(peak_shift(distances, _concentration(level), prior, p_stable)).argmin()
        low, high = distances[steepest : steepest + 2]
    return float(low)


@lru_cache(maxsize=_LEVELS_KEPT)
def _shift_cells(level: int, prior: float, p_stable: float) -> Floats:
    """One level's cells, with NaN in those that miss the exact shift halfway up to the next level."""
    jumps = _jump(level, prior, p_stable), _jump(level + 1, prior, p_stable)

    def exact(rise: float, points: int, margin: float) -> tuple[Floats, Floats]:
        """Distances before the jump and after it, none within `margin` of it, and their shifts."""
        jump, shares = jumps[0] + rise * (jumps[1] - jumps[0]), np.linspace(0, 1, points) ** 2
        before = jump - margin - shares[::-1] * (jump - margin)
        after = jump + margin + shares * (math.pi - _HAIR - jump - margin)
        distances = np.array([before, after])
        return distances, peak_shift(distances, _concentration(level + rise), prior, p_stable)

    (edges, low), (_, high) = (exact(rise, _CELLS + 1, 2 * _HAIR) for rise in (0, 1))
    cells, (_, halfway) = _cells(low, high), exact(0.5, 2 * _CELLS + 1, _DISTANCE_TOLERANCE)
    slope = np.minimum(np.abs(np.diff(low) / np.diff(edges)), _STEEPEST).ravel()
    for part, shifts in ((0, halfway[:, :-1:2]), (0.5, halfway[:, 1::2]), (1, halfway[:, 2::2])):
        miss = np.abs(cells @ [1, part, 0.5, part / 2] - shifts.ravel())
        cells[miss > _SHIFT_TOLERANCE + 2 * _DISTANCE_TOLERANCE * slope] = np.nan
    return cells
