"""The Bayesian observer's noise and posterior. Angles are radians of a period of 2 pi.

Both are odd functions of one number and of the sensory concentration, so both are read from tables.

A peak of the posterior lies in the direction of `sensory * measurement + weight * prior * centre`, as unit
vectors, where `weight` is the share of the prior's density there that is not uniform. Updating the weight
from 0 climbs to the peak nearest the measurement, and from 1 to the peak nearest the centre. That is solved
afresh wherever the table is not smooth, as where the two peaks trade places.
"""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.special import i0e, logit, ndtr

from historybias.common.arrays import Bools, Floats, Ints
from historybias.common.compiled import kernel

_CELLS = 256
_LEVELS_PER_LOG = 32
_MOST_SCORE = 6.0
_TABLE_TOLERANCE = 3e-4
_WEIGHT_TOLERANCE = 1e-8
_LONGEST_LEAP = 0.05
_MOST_STEPS = 200


class Senses:
    """The sensory concentration of each trial, as a place among the levels of the tables."""

    def __init__(self, concentration: Floats) -> None:
        self.concentration = concentration
        self.levels = np.nan_to_num(np.log(concentration), copy=False) * _LEVELS_PER_LOG
        self.needed = range(math.floor(self.levels.min()), math.floor(self.levels.max()) + 1)
        self.levels -= self.needed.start

    def noise(self, rng: np.random.Generator) -> Floats:
        """Von Mises noise, as the quantiles that match normal draws: several times faster than NumPy's."""
        scores = rng.standard_normal(len(self.levels))
        quantiles = np.array([_quantiles(level) for level in (*self.needed, self.needed.stop)])
        _read_quantiles(scores, self.levels, _corners(quantiles[:-1], quantiles[1:]))
        return scores

    def decode(
        self,
        measurements: Floats,
        stimuli: Floats,
        gain: Floats,
        attends: Bools,
        turns: Ints,
        priors: Sequence[tuple[float, float, bool]],
    ) -> None:
        """Move each measurement that `attends` to the posterior's peak, in place, times `gain`.

        A trial's prior is `priors[turn]`: its concentration, its stable share, and whether it is centred on
        the previous response rather than the previous stimulus.
        """
        prior, stable, to_response = (np.array(values) for values in zip(*priors, strict=True))
        log_odds = logit(stable).clip(-1e6, 1e6) - np.log(i0e(prior)) - prior
        pairs = zip(prior, log_odds, strict=True)
        table = np.array([_shifts(level, *pair) for pair in pairs for level in self.needed])
        levels = self.levels + turns * len(self.needed) if len(priors) > 1 else self.levels
        trials = (measurements, stimuli, self.concentration, gain, attends, turns, levels)
        _decode(*trials, prior, log_odds, to_response, table)


def _corners(low: Floats, high: Floats) -> Floats:
    return np.stack([low[..., :-1], low[..., 1:], high[..., :-1], high[..., 1:]], axis=-1)


@lru_cache(maxsize=4096)
def _quantiles(level: int) -> Floats:
    """The von Mises quantiles at evenly spaced normal scores from 0 up."""
    concentration = math.exp(level / _LEVELS_PER_LOG)
    angles = np.linspace(min(math.pi, 2 * _MOST_SCORE / math.sqrt(concentration)), 0, 8 * _CELLS)
    density = np.exp(concentration * (np.cos(angles) - 1))
    tail = np.concatenate([[0], np.cumsum(density[1:] + density[:-1])])
    shares = 2 * ndtr(-np.linspace(0, _MOST_SCORE, _CELLS + 1))
    return np.asarray(np.interp(shares * tail[-1], tail, angles))


@lru_cache(maxsize=4096)
def _shifts(level: int, prior: float, log_odds: float) -> Floats:
    """The shift to the peak at the corners of one level's cells, or NaN where they miss a cell's middle."""
    edges = np.linspace(0, math.pi, _CELLS + 1)
    low, middle, high = (
        _peak_shifts(distances.copy(), math.exp((level + rise) / _LEVELS_PER_LOG), prior, log_odds)
        for distances, rise in ((edges, 0), (edges[:-1] + edges[1] / 2, 0.5), (edges, 1))
    )
    corners = _corners(low, high)
    corners[np.abs(corners.mean(axis=1) - middle) > _TABLE_TOLERANCE] = np.nan
    return corners


@kernel
def _look_up(table: Floats, level: float, share: float) -> float:
    """Interpolate an odd function at `share` (-1 to 1) of the table's reach."""
    place = min(abs(share), 1.0) * _CELLS
    row, cell = int(level), min(int(place), _CELLS - 1)
    along = place - cell
    low = (1 - along) * table[row, cell, 0] + along * table[row, cell, 1]
    high = (1 - along) * table[row, cell, 2] + along * table[row, cell, 3]
    return math.copysign(low + (level - row) * (high - low), share)


@kernel
def _read_quantiles(scores: Floats, levels: Floats, table: Floats) -> None:
    for row in range(len(scores)):
        scores[row] = _look_up(table, levels[row], scores[row] / _MOST_SCORE)


@kernel
def _peak_shift(distance: float, sensory: float, prior: float, log_odds: float) -> float:
    """From the measurement to the highest peak, when the prior is centred `distance` away."""
    cosine = math.cos(distance)
    best_height, best_pull = -math.inf, 0.0
    for start in range(2):
        weight, pull, length, odds = float(start), 0.0, 1.0, 0.0
        last_step, move = math.inf, 1.0
        for _ in range(_MOST_STEPS):
            pull = weight * prior
            length = math.sqrt((sensory - pull) ** 2 + 2 * sensory * pull * (1 + cosine)) + 1e-15
            odds = log_odds + prior * (sensory * cosine + pull) / length
            step = 1 / (1 + math.exp(-odds)) - weight
            if abs(step) < _WEIGHT_TOLERANCE:
                break
            # Steps crawl near a flat peak, so lengthen them by the secant, within a limit.
            lengthened = step / min(max((last_step - step) / move, abs(step) / _LONGEST_LEAP), 1.0)
            last_step, move = step, lengthened
            weight = min(max(weight + move, 0.0), 1.0)
        log_prior = max(odds, 0.0) + math.log1p(math.exp(-abs(odds)))
        height = sensory * (sensory + pull * cosine) / length + log_prior
        if height > best_height:
            best_height, best_pull = height, weight * prior
    return math.atan2(best_pull * math.sin(distance), sensory + best_pull * cosine)


@kernel
def _peak_shifts(distances: Floats, sensory: float, prior: float, log_odds: float) -> Floats:
    for index in range(len(distances)):
        distances[index] = _peak_shift(distances[index], sensory, prior, log_odds)
    return distances


@kernel
def _decode(
    responses: Floats,
    stimuli: Floats,
    sensory: Floats,
    gain: Floats,
    attends: Bools,
    turns: Ints,
    levels: Floats,
    prior: Floats,
    log_odds: Floats,
    to_response: Bools,
    table: Floats,
) -> None:
    for row in range(1, len(responses)):
        turn = turns[row]
        distance = (responses[row - 1] if to_response[turn] else stimuli[row - 1]) - responses[row]
        if attends[row] and not math.isnan(distance):
            circles = distance / math.tau
            shift = _look_up(table, levels[row], 2 * (circles - np.rint(circles)))
            if math.isnan(shift):
                shift = _peak_shift(distance, sensory[row], prior[turn], log_odds[turn])
            responses[row] += gain[row] * shift
