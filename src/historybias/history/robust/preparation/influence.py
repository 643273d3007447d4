"""Step 1: errors without the stimulus-specific bias, and in which guesses have lost their say."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from historybias.common.arrays import Bools, Floats, Ints, Precision, Waves
from historybias.common.stats import ratio
from historybias.history.robust.preparation.axis import Axis, waves
from historybias.history.robust.preparation.groups import Groups, Smoother
from historybias.observers.shapes import dovm_peak, unscaled_dovm
from historybias.trials.table import Trials

FEWEST_TRIALS = 15
MOST_ORDER = 6
TRIALS_PER_ORDER = 50
NOISE_DF = 7  # Student-t noise with these is 96% efficient for normal errors, and for those with 3.
GUESSING_P = 0.01
LARGE_PULL = 0.7  # Its SD over that of the noise.

_PEAK_DENSITY = math.gamma((NOISE_DF + 1) / 2) / math.gamma(NOISE_DF / 2) / math.sqrt(NOISE_DF * math.pi)
_ROUGH_WIDTHS = np.array([[-1.0], [0.5], [3.0], [12.0], [50.0]])
_ROUGH_HEIGHTS = unscaled_dovm(dovm_peak(_ROUGH_WIDTHS), _ROUGH_WIDTHS)
_ROUGH_RIDGE = 30.0  # So that a few trials are not overfitted.
_ITERATIONS = 10
_STEP = 1.5  # Any step below 2 lowers the loss.
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Errors:
    """Errors ready for regression. A *unit* is one participant's trials in one cell, fitted on its own.

    Attributes
    ----------
    rows, smoother
        The analysed rows of the study, unit by unit, and the fit of each unit's stimulus-specific bias.
    cells, n_cells
        Each trial's cell, or -1 if it is not analysed.
    influence, bias, weight
        For each trial: its influence value, its stimulus-specific bias, and the chance that it is no guess.
    error_sd, guess_rate
        For each participant: the SD of errors that are not guesses, and the share that are.
    large_pull
        Whether the previous trial's pull was large enough to be taken out while the noise was fitted.
    """

    rows: Ints
    smoother: Smoother
    cells: Ints
    n_cells: int
    influence: Floats
    bias: Floats
    weight: Floats
    error_sd: Floats
    guess_rate: Floats
    large_pull: bool


class _Fit(NamedTuple):
    influence: Floats
    bias: Floats
    weight: Floats
    error_sd: Floats


class _RoughPull(NamedTuple):
    """A rough fit of the previous trial's pull, for each cell.

    Influence values follow only a pull smaller than the noise. A larger one is taken out and put back.
    """

    curves: Floats
    cells: Groups
    inverses: Floats

    @classmethod
    def of(cls, trials: Trials, axis: Axis, rows: Ints, cells: Groups, smoother: Smoother) -> "_RoughPull":
        stimuli, earlier = axis.phase(trials.values("stimulus")), trials.neighbours(1)[rows]
        sources = np.array([stimuli, axis.phase(axis.tame(trials.values("response")))])
        distances = (sources.take(earlier, axis=1) - stimuli[rows]).astype(smoother.terms.dtype)
        distances[np.isnan(distances) | (earlier < 0)] = 0
        curves = unscaled_dovm(distances[:, None], _ROUGH_WIDTHS.astype(distances.dtype))
        curves /= _ROUGH_HEIGHTS.astype(distances.dtype)
        curves = smoother.remove(curves.reshape(-1, len(rows)).T)
        products = cells.products(curves, curves) + _ROUGH_RIDGE * np.eye(curves.shape[1])
        return cls(curves, cells, np.asarray(np.linalg.inv(products)))

    def fitted(self, values: Floats) -> Floats:
        coefficients = self.inverses @ self.cells.products(self.curves, values[:, None])
        return self.cells.times(self.curves, coefficients)[:, 0]


def bias_order(n_trials: Any, most: int = MOST_ORDER) -> Any:
    """How many harmonics, or what degree of polynomial, this many trials can afford."""
    return np.minimum(most, np.maximum(n_trials // TRIALS_PER_ORDER, 2))


def fit_errors(
    trials: Trials,
    cells: Ints | None = None,
    n_cells: int = 1,
    most_order: int = MOST_ORDER,
    precision: Precision = np.float64,
) -> Errors:
    """Fit each unit's errors. Trials whose cell is -1 are left out."""
    axis, people = Axis.of(trials), trials.codes("participant")
    n_people = int(people[-1]) + 1
    cells = np.where(trials.usable(), 0 if cells is None else cells, -1)
    errors = trials.space.difference(trials.values("response"), trials.values("stimulus"))

    unit = cells * n_people + people
    rows = np.flatnonzero(cells >= 0)
    rows = rows[np.bincount(unit[rows])[unit[rows]] >= FEWEST_TRIALS]
    rows = rows[np.argsort(unit[rows], kind="stable")]
    influence, bias, weight = np.zeros((3, len(trials)))
    variance, fitted = np.zeros(len(trials)), np.bincount(people[rows], minlength=n_people)
    units = Groups.of(unit[rows])
    errors = errors[rows]
    guessing, constant = unfit(errors, units, axis)
    weight[rows] = units.each_row(constant)
    kept = units.each_row(~guessing & ~constant)
    rows, errors = rows[kept], errors[kept].astype(precision)

    units = Groups.of(unit[rows])
    orders = bias_order(units.sizes, most_order)
    phases = axis.phase(trials.values("stimulus")[rows]).astype(precision)
    smoother = Smoother.of(units, axis.smooth_terms(phases, orders.max(initial=0)), axis.n_terms(orders))
    large_pull = False
    if len(rows):
        fit = _fit(errors, smoother, None, axis, step := _response_step(trials, rows))
        rough = _RoughPull.of(trials, axis, rows, Groups.of(cells[rows]), smoother)
        pull = rough.fitted(fit.influence)
        if large_pull := bool(pull.std() > LARGE_PULL * (fit.influence - pull).std()):
            fit = _fit(errors, smoother, rough, axis, step)
        influence[rows], bias[rows], weight[rows] = fit.influence, fit.bias, fit.weight
        variance[rows] = units.each_row(fit.error_sd**2)
    analysed = np.full(len(trials), -1)
    analysed[rows] = cells[rows]
    believed = np.bincount(people, weight)
    error_sd = np.sqrt(ratio(np.bincount(people, weight * variance), believed))
    return Errors(
        rows,
        smoother,
        analysed,
        n_cells,
        influence,
        bias,
        weight,
        error_sd,
        1 - ratio(believed, fitted),
        large_pull,
    )


def _fit(
    errors: Floats, smoother: Smoother, rough: _RoughPull | None, axis: Axis, response_step: float
) -> _Fit:
    """Equation 1, by expectation-maximisation, and then Equation 2."""
    units, space = smoother.groups, axis.space

    def each_row(values: Floats) -> Floats:
        return units.each_row(values.astype(errors.dtype))

    bias = each_row(_centres(errors, units, axis))
    distance = np.abs(space.wrap(errors - bias))
    # With a coarse response scale most errors can be equal. The rest are not all guesses for that.
    nearest_other = np.minimum.reduceat(
        np.where(distance > _ROUNDING * axis.span, distance, np.inf), units.firsts
    )
    least_scale = np.maximum(nearest_other, response_step)
    scale, guess_rate = np.maximum(1.4 * units.median(distance), least_scale), np.full(len(units.sizes), 0.05)
    free_share = 1 - smoother.ranks / units.sizes
    pull = np.zeros_like(errors)
    for _ in range(_ITERATIONS):
        residual = space.wrap(errors - bias - pull)
        squares = residual**2
        spread = each_row(NOISE_DF * scale**2)
        damping = spread / (spread + squares)
        # The t density is damping ** ((NOISE_DF + 1) / 2), times its peak.
        density = np.square(damping**2)
        no_guess = density / (
            density + each_row(guess_rate / (1 - guess_rate) * scale / (_PEAK_DENSITY * axis.span))
        )
        # On a circle the influence must fall to zero opposite the stimulus, or it would jump there.
        taper = 1 - np.square(squares * (2 / (space.period or math.inf)) ** 2)
        weight = no_guess * damping
        psi = weight * taper * residual
        believed = units.sum(no_guess)
        scale = np.sqrt((1 + 1 / NOISE_DF) * units.sum(weight * squares) / believed / free_share)
        scale, guess_rate = np.maximum(scale, least_scale), (1 - believed / units.sizes).clip(1e-3, 0.95)
        step = smoother.fitted(psi)
        bias += _STEP * step
        fitted_pull, pull = pull, rough.fitted(pull + _STEP * psi) if rough else pull
    falling = (1 - damping) * (2 + (NOISE_DF + 1) * (1 - no_guess))
    slope = units.mean(weight * (taper * (1 - falling) - 4 * (1 - taper)))  # The mean of psi's derivative.
    influence = fitted_pull + (psi - step) / each_row(np.maximum(slope, units.mean(weight) / 4))
    return _Fit(influence, bias, no_guess, np.sqrt(units.sum(no_guess * squares) / believed / free_share))


def _resultants(errors: Floats, units: Groups, axis: Axis) -> Waves:
    return units.sum(waves(axis.space.phase(errors), 1)[:, 0])


def _centres(errors: Floats, units: Groups, axis: Axis) -> Floats:
    """Each unit's middle error."""
    if not axis.space.circular:
        return units.median(errors)
    mean = np.angle(_resultants(errors, units, axis)) * axis.per_radian
    return np.asarray(mean + units.median(axis.space.wrap(errors - units.each_row(mean))))


def unfit(errors: Floats, units: Groups, axis: Axis) -> tuple[Bools, Bools]:
    """Which units' errors pass as uniform round the circle, by Rayleigh's test, and which never vary."""
    constant = units.sum(np.abs(errors - units.each_row(errors[units.firsts]))) < _ROUNDING * axis.span
    if not axis.space.circular:
        return np.zeros_like(constant), constant
    return np.abs(_resultants(errors, units, axis)) ** 2 / units.sizes < -math.log(GUESSING_P), constant


def _response_step(trials: Trials, rows: Ints) -> float:
    """The usual gap between distinct responses, which is wide if they were chosen from a few."""
    gaps = np.diff(np.sort(trials.space.position(trials.values("response")[rows])))
    gaps = gaps[gaps > _ROUNDING * gaps.sum()]
    return float(np.median(gaps)) if 0 < len(gaps) < len(rows) / 3 else 0.0
