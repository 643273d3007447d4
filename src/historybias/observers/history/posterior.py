"""How far a Bayesian observer's estimate lies from its sample. Angles are radians of a period of 2 pi.

The likelihood is a von Mises of concentration `sensory` round the sample. The prior is centred `distance`
away: a von Mises of concentration `prior` with the weight `p_stable`, and otherwise uniform.
"""

import math
from functools import lru_cache

import numpy as np
from scipy.special import expit, i0e, i1e, logit

from historybias.common.arrays import Floats

Setting = Floats | float

_SEARCH_POINTS = 24
_NEWTON_STEPS = 3
_CELLS = 512
_LEVELS_PER_LOG = 16
_TABLE_TOLERANCE = 3e-4


def mean_shift(distance: Floats, sensory: Setting, prior: Setting, p_stable: Setting) -> Floats:
    """From the sample to the posterior's circular mean.

    The posterior is a mixture of two von Mises, so its mean direction is that of two vectors' sum.
    """
    combined = sensory + prior * np.exp(1j * distance)
    length = np.abs(combined) + 1e-12
    stable = p_stable * i1e(length) / i0e(prior) * np.exp(np.maximum(length - sensory - prior, -600))
    return np.asarray(np.angle(stable * combined / length + np.subtract(1, p_stable) * i1e(sensory)))


def peak_shift(distance: Floats, sensory: Setting, prior: Setting, p_stable: Setting) -> Floats:
    """From the sample to the posterior's highest peak.

    A peak lies between the sample and where a wholly stable prior would put it. Both halves of that stretch
    are searched, as there may be two peaks, and Newton's method refines the best point of each.
    """
    log_odds = np.clip(logit(p_stable), -1e6, 1e6) - np.log(i0e(prior))

    def stable_log_odds(shift: Floats) -> Floats:
        return np.asarray(log_odds + prior * (np.cos(distance - shift) - 1))

    def height(shift: Floats) -> Floats:
        return np.asarray(sensory * np.cos(shift) + np.logaddexp(0, stable_log_odds(shift)))

    furthest = np.angle(sensory + prior * np.exp(1j * distance)) + 0 * log_odds
    points = np.multiply.outer(np.linspace(0, 1, _SEARCH_POINTS).reshape(2, -1), furthest)
    shift = np.take_along_axis(points, height(points).argmax(axis=1, keepdims=True), axis=1)[:, 0]
    reach = np.abs(furthest) / _SEARCH_POINTS
    for _ in range(_NEWTON_STEPS):
        stable, toward = expit(stable_log_odds(shift)), prior * np.sin(distance - shift)
        slope = stable * toward - sensory * np.sin(shift)
        bend = sensory * np.cos(shift) + stable * (
            prior * np.cos(distance - shift) - (1 - stable) * toward**2
        )
        shift += np.clip(slope / np.maximum(bend, 1e-9), -reach, reach)
    near, far = height(shift)
    return np.asarray(np.where(near >= far, *shift))


class PeakTable:
    """`peak_shift` for many trials, from a table. Where that is not smooth it is solved afresh."""

    def __init__(self, sensory: Floats, prior: Floats, p_stable: Floats) -> None:
        self.trials = sensory, prior, p_stable
        level = np.nan_to_num(np.log(sensory)) * _LEVELS_PER_LOG
        levels = range(math.floor(level.min()), math.floor(level.max()) + 1)
        changes = np.flatnonzero(np.diff(prior + 1j * p_stable, prepend=np.nan))
        priors, kind = np.unique(prior[changes] + 1j * p_stable[changes], return_inverse=True)
        self.corners = np.concatenate([_corners(row, one.real, one.imag) for one in priors for row in levels])
        row = np.repeat(kind, np.diff(changes, append=len(level))) * len(levels) + np.floor(level) - levels[0]
        self.first_cell, self.rise = row.astype(np.int64) * _CELLS, level - np.floor(level)

    def shift(self, distance: Floats, rows: slice) -> Floats:
        """The shift on these trials."""
        turns = distance / math.tau
        turns -= np.rint(turns)
        place = np.abs(turns) * (2 * _CELLS - 1e-9)
        cell = place.astype(np.int64)
        base, along, up, twist = self.corners[self.first_cell[rows] + cell].T
        place -= cell
        shift: Floats = np.copysign(base + place * along + self.rise[rows] * (up + place * twist), turns)
        if len(rough := np.flatnonzero(np.isnan(shift))):
            shift[rough] = peak_shift(distance[rough], *(values[rows][rough] for values in self.trials))
        return shift


@lru_cache(maxsize=1024)
def _corners(level: int, prior: float, p_stable: float) -> Floats:
    """The bilinear terms of one level's cells, or NaN where they miss the cell's middle."""
    edges = np.linspace(0, math.pi - 1e-12, _CELLS + 1)
    low, middle, high = (
        peak_shift(distances, math.exp((level + rise) / _LEVELS_PER_LOG), prior, p_stable)
        for distances, rise in ((edges, 0), (edges[:-1] + edges[1] / 2, 0.5), (edges, 1))
    )
    terms = np.stack([low[:-1], np.diff(low), (high - low)[:-1], np.diff(high - low)], axis=1)
    terms[np.abs(terms @ [1, 0.5, 0.5, 0.25] - middle) > _TABLE_TOLERANCE] = np.nan
    return terms
