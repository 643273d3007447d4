"""Each participant's stimulus-specific bias and noise, and errors from which guesses have lost their pull."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from historybias.common.arrays import Floats, Ints
from historybias.common.compiled import kernel
from historybias.history.robust.regression import orthonormal
from historybias.history.robust.tuning import Tuning
from historybias.trials.table import Trials

MOST_TERMS = 6
FEWEST_TRIALS = 15

_TRIALS_PER_TERM = 50
_DEGREES = 7  # Student-t noise with these is 96% efficient for normal errors, and for those with 3.
_PEAK_DENSITY = math.gamma((_DEGREES + 1) / 2) / math.gamma(_DEGREES / 2) / math.sqrt(_DEGREES * math.pi)
_ROUNDING = 1e-9
_ITERATIONS = 14
_STEP = 1.5  # Any step below 2 lowers the loss.
_CHANCE_CONCENTRATION = math.log(100)  # A pure guesser's Rayleigh statistic exceeds this 1% of the time.


@dataclass(frozen=True, eq=False)
class Errors:
    """Errors ready for regression, fitted apart for each participant and cell of a design.

    Attributes
    ----------
    cells
        Each trial's cell, or -1 if it is not analysed.
    influence
        Each trial's stand-in for its error: a history bias moves it as much, and a guess hardly at all.
    bias
        Each trial's fitted stimulus-specific bias.
    error_sd, guess_rate
        For each participant and cell, in that order: the SD of trials that are not guesses, and the share
        that are. NaN where there are too few trials.
    most_terms
        The highest order of the stimulus-specific bias.
    pooled
        Whether the cells are to be added up, and not compared.
    """

    cells: Ints
    n_cells: int
    influence: Floats
    bias: Floats
    error_sd: Floats
    guess_rate: Floats
    most_terms: int
    pooled: bool = False


def bias_order(n_trials: int, most: int) -> int:
    """How many harmonics, or what degree of polynomial, this many trials can afford."""
    return min(most, max(n_trials // _TRIALS_PER_TERM, 2 if n_trials >= 2 * FEWEST_TRIALS else 1))


def fit_errors(
    trials: Trials, cells: Ints | None = None, n_cells: int = 1, most_terms: int = MOST_TERMS
) -> Errors:
    """Fit each participant's errors under Student-t noise mixed with uniform guesses."""
    space, tuning = trials.space, Tuning.of(trials)
    cells = np.where(trials.usable(), 0 if cells is None else cells, -1)
    phase = tuning.phase(trials.values("stimulus"))
    responses = space.position(trials.values("response")) / tuning.per_radian
    # In radians of the tuning's circle, so that no constant below depends on the user's units.
    errors = space.difference(trials.values("response"), trials.values("stimulus")) / tuning.per_radian
    influence, bias = np.zeros((2, len(trials)))
    error_sd, guess_rate = np.full((2, len(trials.labels("participant")) * n_cells), np.nan)
    for unit, rows in _units(trials, cells, n_cells):
        if len(rows) >= FEWEST_TRIALS:
            terms = orthonormal(
                tuning.smooth_terms(phase[rows], bias_order(len(rows), most_terms)), cells[rows] >= 0
            )
            influence[rows], bias[rows], error_sd[unit], guess_rate[unit] = _fit(
                errors[rows], responses[rows], terms, tuning
            )
        if not guess_rate[unit] < 1:
            cells[rows] = -1
    scale = tuning.per_radian
    return Errors(cells, n_cells, influence * scale, bias * scale, error_sd * scale, guess_rate, most_terms)


def _units(trials: Trials, cells: Ints, n_cells: int) -> Iterator[tuple[int, Ints]]:
    """Each participant's cell that has trials, with their rows."""
    rows = np.flatnonzero(cells >= 0)
    units = trials.codes("participant")[rows] * n_cells + cells[rows]
    rows, bounds = rows[np.argsort(units, kind="stable")], [0, *np.bincount(units).cumsum().tolist()]
    return ((unit, rows[start:stop]) for unit, (start, stop) in enumerate(pairwise(bounds)) if start < stop)


def _fit(
    errors: Floats, responses: Floats, terms: Floats, tuning: Tuning
) -> tuple[Floats, Floats, float, float]:
    size, circular = len(errors), tuning.space.circular
    influence = np.zeros(size)
    if circular:
        resultant = _resultant(errors)
        if abs(resultant) ** 2 / size < _CHANCE_CONCENTRATION:
            return influence, influence, math.nan, 1.0
        centre = math.atan2(resultant.imag, resultant.real)
    else:
        centre = float(np.median(errors))
    bias, spread = np.full(size, centre), np.abs(errors - centre)
    # With a coarse response scale most errors can be equal. The rest are not all guesses for that.
    resolution = _nearest_other(errors, errors[spread.argmin()])
    if math.isinf(resolution):
        return influence, bias, 0.0, 0.0
    resolution = max(resolution, _step(responses))
    spread.sort()
    noise = np.array([max(1.4 * spread[size // 2], resolution), 0.05, resolution, 1 - len(terms) / size])
    _iterate(errors, terms, circular, tuning.per_radian / tuning.span, noise, bias, influence)
    return influence, bias, noise[0], noise[1]


def _step(responses: Floats) -> float:
    """The usual gap between distinct responses, which is wide if they were chosen from a few."""
    ordered = np.sort(responses)
    gaps = ordered[1:] - ordered[:-1]
    gaps = gaps[gaps > _ROUNDING]
    return float(np.sort(gaps)[len(gaps) // 2]) if 0 < len(gaps) < len(responses) / 3 else 0.0


@kernel
def _resultant(angles: Floats) -> complex:
    cos = sin = 0.0
    for angle in angles:
        cos, sin = cos + math.cos(angle), sin + math.sin(angle)
    return complex(cos, sin)


@kernel
def _nearest_other(values: Floats, reference: float) -> float:
    """How far from `reference` the nearest different value lies."""
    nearest = math.inf
    for value in values:
        if _ROUNDING < abs(value - reference) < nearest:
            nearest = abs(value - reference)
    return nearest


@kernel
def _iterate(
    errors: Floats,
    terms: Floats,
    circular: bool,
    uniform: float,
    noise: Floats,
    bias: Floats,
    influence: Floats,
) -> None:
    """Expectation-maximisation from `bias` and `noise`: scale, guess rate, least scale, free share of trials.

    Leaves the fitted bias, the influence values, and in `noise` the errors' SD and the guess rate.
    """
    scale, guess_rate, size = noise[0], noise[1], len(errors)
    turns = 1 / math.tau if circular else 0.0
    slope = believed = squares = 0.0
    for iteration in range(_ITERATIONS):
        peak, floor = (1 - guess_rate) * _PEAK_DENSITY / scale, guess_rate * uniform
        precision = 1 / (_DEGREES * scale**2)
        slope = believed = squares = weighted_squares = 0.0
        for trial in range(size):
            residual = errors[trial] - bias[trial]
            residual -= math.tau * np.rint(residual * turns)
            weight = 1 / (1 + residual**2 * precision)
            density = peak * weight ** ((_DEGREES + 1) // 2)
            belief = density / (density + floor)
            # The influence must fall to zero opposite the stimulus, or it would jump there.
            taper = 1 - (2 * turns * residual) ** 4
            influence[trial] = belief * weight * taper * residual
            falling = (1 - weight) * (2 + (_DEGREES + 1) * (1 - belief))
            slope += belief * weight * (taper * (1 - falling) - 4 * (1 - taper))
            believed += belief
            squares += belief * residual**2
            weighted_squares += belief * weight * residual**2
        if iteration == _ITERATIONS - 1:
            break
        scale = max(math.sqrt((1 + 1 / _DEGREES) * weighted_squares / believed / noise[3]), noise[2])
        guess_rate = min(max(1 - believed / size, 1e-3), 0.95)
        for term in range(len(terms)):
            step = 0.0
            for trial in range(size):
                step += terms[term, trial] * influence[trial]
            for trial in range(size):
                bias[trial] += _STEP * step * terms[term, trial]
    for trial in range(size):
        influence[trial] *= size / slope if slope > 0 else 0.0
    noise[0], noise[1] = math.sqrt(squares / believed / noise[3]), 1 - believed / size if slope > 0 else 1.0
