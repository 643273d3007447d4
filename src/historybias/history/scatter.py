"""How widely errors scatter when the previous stimulus was near, at a middle distance, or far.

What is left of each error, once its biases are removed, is taken to be Gaussian noise or a uniform guess.
The noise has a variance for each participant and range, times a factor for each stimulus and condition.
Without that factor, stimuli that are hard to report would inflate whichever range they mostly fall in.
"""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from historybias.common.arrays import Bools, Floats, Ints
from historybias.common.stats import ratio
from historybias.common.tidy import Columns
from historybias.history.averages import Average, Cells, Means, pairs_of, sums_by, too_few
from historybias.trials.space import Space
from historybias.trials.table import Trials

RANGES = ("near", "middle", "far")
FEWEST_IN_RANGE = 5

_MOST_BINS = 16
_TRIALS_PER_BIN = 200
_FIRST_GUESS_RATE = 0.05
_PRIOR_TRIALS = 2.0  # A cell's variance starts from this many trials' worth of its participant's.
_MOST_ROUNDS = 60
_ROUNDS_PER_PULL = 4
_SETTLED = 2e-4  # The mean change in the weights at which the fit stops.
_SD_PER_MEDIAN = 1.4826
_ROUNDING = 1e-9
_TINY = 1e-30  # In a divisor, so that nothing over nothing is 0.


@dataclass(frozen=True)
class Noise:
    """The fitted noise, with a value for each trial.

    Attributes
    ----------
    weights
        The probability that the trial was not a guess, or 0 if it is not analysed.
    squares
        Its squared residual, as it would be for the average stimulus and condition.
    ranges
        Its index into `RANGES`, or 3 if it has no previous stimulus.
    edges
        The four distances that bound the ranges.
    """

    weights: Floats
    squares: Floats
    ranges: Ints
    edges: Floats


def fit_noise(trials: Trials, residuals: Floats, distance: Floats, conditions: Ints) -> Noise:
    """Fit the mixture by expectation maximisation. `residuals` are NaN where a trial is not analysed."""
    space, analysed = trials.space, ~np.isnan(residuals)
    edges, ranges = _ranges(space, np.where(analysed, distance, np.nan))
    cells = Cells(analysed, trials.codes("participant"), ranges, len(RANGES) + 1)
    rows, each = cells.rows, cells.each_trial
    errors, distance = residuals[rows], np.where(ranges < len(RANGES), distance, 0)[rows]
    stimuli, responses = (space.position(trials.values(name)[rows]) for name in ("stimulus", "response"))
    levels = conditions[rows] + 1
    n_levels, n_strata = int(np.count_nonzero(np.bincount(levels))), int(levels.max() + 1) * _MOST_BINS
    strata = levels * _MOST_BINS + _equal_bins(stimuli, len(rows) // n_levels)
    sides, bins = np.sign(distance), _equal_bins(np.abs(distance), len(rows))

    robust_sd = _SD_PER_MEDIAN * _medians(np.abs(errors), cells.counts.sum(axis=1))[:, None]
    guess_span = space.period or np.maximum(np.ptp(stimuli), 12 * robust_sd)
    # Where people choose among a few responses, one step away is an ordinary error, however rare.
    least = _usual_step(responses) ** 2 / 4

    def not_guessed(squares: Floats, variance: Floats, guess_rate: Floats) -> Floats:
        variance = np.maximum(variance, least)
        density = np.exp(-0.5 * squares / variance)
        against = each(guess_rate / (1 - guess_rate) * math.sqrt(math.tau) / guess_span) * np.sqrt(variance)
        return np.asarray(density / (density + against))

    weights = not_guessed(errors**2, each(robust_sd**2), np.full(robust_sd.shape, _FIRST_GUESS_RATE))
    factor = np.ones(len(rows))
    for step in range(_MOST_ROUNDS):
        if step % _ROUNDS_PER_PULL == 0:
            squares = _squares_without_pull(errors, sides, weights, bins, cells)
        weighted, sizes = weights * squares, cells.sum(weights)
        totals, size = cells.sum(weighted / factor), sizes.sum(axis=1, keepdims=True)
        own = totals.sum(axis=1, keepdims=True) / (size + _TINY)
        variance = each((totals + _PRIOR_TRIALS * own) / (sizes + _PRIOR_TRIALS) + _TINY)
        # Each stratum's factor, and then each participant's mean of those, is drawn toward 1 by one trial.
        by_stratum = (sums_by(strata, weighted / variance, n_strata) + 1) / (
            sums_by(strata, weights, n_strata) + 1
        )
        factor = by_stratum.take(strata)
        factor *= each((size + 1) / (cells.sum(weights * factor).sum(axis=1, keepdims=True) + 1))
        earlier, weights = weights, not_guessed(squares, variance * factor, _guess_rates(sizes, cells.counts))
        if np.abs(weights - earlier).sum() < _SETTLED * len(rows):
            break
    all_weights, all_squares = np.zeros((2, len(trials)))
    all_weights[rows], all_squares[rows] = weights, squares / factor
    return Noise(all_weights, all_squares, ranges, edges)


def scatter_tables(people: Ints, names: NDArray[Any], noise: Noise) -> dict[str, Columns]:
    """The columns of `scatter`, `scatter_tests` and `participant_scatter` of a `HistoryResult`."""
    cells = Cells(noise.ranges < len(RANGES), people, noise.ranges, len(RANGES))
    weights, squares, each = noise.weights[cells.rows], noise.squares[cells.rows], cells.each_trial
    n = cells.sum(weights)
    variance = ratio(cells.sum(weights * squares), n)
    measured = (n >= FEWEST_IN_RANGE) & (variance > 0)
    # The root of an unbiased variance falls short of the SD, by more where trials are few.
    sd = np.where(measured, np.sqrt(variance) * (1 + ratio(0.25, n - 1)), 0)

    weights = weights * each(measured)
    excess = squares / each(np.where(measured, variance, np.inf)) - 1
    # A wider noise takes in more of the doubtful trials, so the SD moves further than one trial moves it.
    taken_in = cells.sum(weights * (1 - weights) * excess**2) / 2
    response = 1 / (1 - np.minimum(ratio(taken_in, n, 0), 0.5))
    # Each trial's own reading of its cell's SD. Their mean is that SD, and their spread gives its error.
    means = Means(cells, each(sd) + each(sd * response / 2) * excess, weights)
    group = means.group(too_few(measured.sum(axis=1) > 0))

    to_percent = ratio(100 * measured.sum(axis=1), sd.sum(axis=1), 0)
    contrasts, differences = _differences(means, measured, to_percent)
    ends = {"distance_low": noise.edges[:-1], "distance_high": noise.edges[1:]}
    alone = {"p_uncorrected": differences.p_value, "standard_error": differences.standard_error}
    return {
        "scatter": {"range": RANGES, **group.interval("sd"), **ends, "n_participants": measured.sum(axis=0)},
        "scatter_tests": {"contrast": contrasts, **differences.test("percent", len(contrasts)), **alone},
        "participant_scatter": {"participant": names, "range": RANGES, **means.individuals("sd")},
    }


def _differences(means: Means, measured: Bools, to_percent: Floats) -> tuple[list[str], Average]:
    """The name and the difference of each two ranges. Only participants who have both can show it."""
    names, found = [], []
    for name, b, a in pairs_of(RANGES):
        both = measured[:, b] & measured[:, a]
        group = means.group(too_few(both), (to_percent * both)[:, None])
        deviations = group.deviations[:, b] - group.deviations[:, a]
        names.append(name)
        found.append(
            [group.value[b] - group.value[a], np.sqrt(deviations @ deviations), group.df[[a, b]].min()]
        )
    value, error, df = np.array(found).T
    return names, Average(value, error[None], df)


def _ranges(space: Space, distance: Floats) -> tuple[Floats, Ints]:
    """Thirds of the way to the opposite stimulus on a circle, and thirds of the trials on a line."""
    sizes, thirds = np.abs(distance), np.arange(len(RANGES) + 1) / len(RANGES)
    if space.period:
        edges = thirds * space.period / 2
    else:
        known = sizes[~np.isnan(sizes)]
        edges = np.quantile(known if len(known) else 0.0, thirds)
    # Discrete stimuli fall on the edges, where rounding must not split equal distances.
    return edges, np.where(np.isnan(sizes), len(RANGES), _bins(sizes, edges[1:-1] * (1 + _ROUNDING)))


def _equal_bins(values: Floats, trials: int) -> Ints:
    """Bins of `values` with equal counts, as many as that number of `trials` can afford."""
    count = min(max(trials // _TRIALS_PER_BIN, 1), _MOST_BINS)
    return _bins(values, np.sort(values)[np.arange(1, count) * len(values) // count])


def _bins(values: Floats, edges: Floats) -> Ints:
    """How many of a few `edges` lie below each value. This is several times faster than a search."""
    return np.asarray((values > edges[:, None]).sum(axis=0, dtype=np.uint8), dtype=np.int64)


def _medians(values: Floats, counts: Ints) -> Floats:
    """The median of each stretch of `values`, or 0 for an empty one."""
    ordered, ends = np.append(values, 0), counts.cumsum()
    for start, stop in pairwise([0, *ends.tolist()]):
        ordered[start:stop].sort()
    firsts = ends - counts
    return np.where(counts > 0, (ordered[firsts + counts // 2] + ordered[firsts + (counts - 1) // 2]) / 2, 0)


def _usual_step(responses: Floats) -> float:
    """The median gap between responses that differ by more than rounding, or 2 if none do."""
    gaps = np.diff(np.sort(responses))
    gaps = gaps[gaps > _ROUNDING * gaps.sum()]
    return float(_medians(gaps, np.array([len(gaps)]))[0]) or 2.0


def _squares_without_pull(errors: Floats, sides: Floats, weights: Floats, bins: Ints, cells: Cells) -> Floats:
    """The squared errors, less any mean pull to the side of the previous stimulus.

    A pull that the fitted curves missed is bias, not scatter. The group's is removed in each of the `bins` of
    distance, then each participant's in each range, and the squares allow for what the second uses up.
    """
    toward, counted = weights * sides, weights * sides**2
    pulls = sums_by(bins, toward * errors, _MOST_BINS) * _shares(sums_by(bins, counted, _MOST_BINS))
    errors = errors - sides * pulls.take(bins)
    shares = _shares(cells.sum(counted))
    errors -= sides * cells.each_trial(cells.sum(toward * errors) * shares)
    return np.asarray(errors**2 / (1 - sides**2 * cells.each_trial(shares)))


def _shares(sizes: Floats) -> Floats:
    """One trial's share in a mean. A mean of two trials or fewer is not taken."""
    return np.asarray((sizes > 2) / np.maximum(sizes, 2))


def _guess_rates(sizes: Floats, counts: Ints) -> Floats:
    """Each participant's rate, times a factor for each range that all participants share."""
    guesses = counts - sizes
    own = guesses.sum(axis=1) / (counts.sum(axis=1) + _TINY)
    rates = own[:, None] * (guesses.sum(axis=0) / (own @ counts + _TINY))
    return np.asarray(np.minimum(np.maximum(rates, 1e-6), 0.95))
