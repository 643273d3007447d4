"""How widely errors scatter when the previous stimulus was near, at a middle distance, or far.

What is left of each error, once its biases are removed, is taken to be Gaussian noise or a uniform guess.
The noise has a variance for each participant and range, times a factor for each stimulus and condition.
Without that factor, stimuli that are hard to report would inflate whichever range they mostly fall in.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from historybias.common.arrays import Floats, Ints
from historybias.common.stats import known_mean, ratio
from historybias.common.tidy import stack
from historybias.history.averages import level_sums, mean_over_participants, pairs_of, participants_means
from historybias.trials.table import Trials

RANGES = ("near", "middle", "far")
FEWEST_IN_RANGE = 5

_CELLS = len(RANGES) + 1  # A participant's last cell holds their trials with no previous stimulus.
_MOST_BINS = 16
_TRIALS_PER_BIN = 200
_FIRST_GUESS_RATE = 0.05
_PRIOR_TRIALS = 2.0  # A cell's variance starts from this many trials' worth of its participant's.
_MOST_ROUNDS = 60
_ROUNDS_PER_PULL = 4
_SETTLED = 2e-4  # The mean change in the weights at which the fit stops.
_SD_PER_MEDIAN = 1.4826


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
        Its index into `RANGES`, or -1. `edges` are the four distances that bound those.
    """

    weights: Floats
    squares: Floats
    ranges: Ints
    edges: Floats


def fit_noise(trials: Trials, residuals: Floats, distance: Floats, conditions: Ints) -> Noise:
    """Fit the mixture by expectation maximisation. `residuals` are NaN where a trial is not analysed."""
    space, rows = trials.space, np.flatnonzero(~np.isnan(residuals))
    edges, ranges = _ranges(trials, np.where(np.isnan(residuals), np.nan, distance))
    people, errors, distance = (
        trials.codes("participant")[rows],
        residuals[rows],
        np.nan_to_num(distance[rows]),
    )
    stimuli, responses = (space.position(trials.values(name)[rows]) for name in ("stimulus", "response"))
    cells, size = people * _CELLS + ranges[rows] % _CELLS, len(trials.labels("participant")) * _CELLS
    levels = conditions[rows] + 1
    strata = levels * _MOST_BINS + _equal_bins(stimuli, len(rows) // len(np.unique(levels)))

    def by_cell(values: Floats) -> Floats:
        return np.asarray(np.bincount(cells, values, size), dtype=np.float64).reshape(-1, _CELLS)

    robust_sd = _SD_PER_MEDIAN * pd.Series(np.abs(errors)).groupby(people).transform("median").to_numpy()
    guess_span = space.period or np.maximum(np.ptp(stimuli), 12 * robust_sd)
    # Where people choose among a few responses, one step away is an ordinary error, however rare.
    steps = np.diff(np.unique(responses))
    least = np.median(steps) ** 2 / 4 if len(steps) else 1.0

    def not_guessed(squares: Floats, variance: Floats, guess_rate: Floats | float) -> Floats:
        variance = np.maximum(variance, least)
        density = (1 - guess_rate) * np.exp(-squares / (2 * variance)) / np.sqrt(2 * np.pi * variance)
        return np.asarray(density / (density + guess_rate / guess_span))

    weights = not_guessed(errors**2, robust_sd**2, _FIRST_GUESS_RATE)
    sides, bins = np.sign(distance), _equal_bins(np.abs(distance), len(rows))
    counts, factor = by_cell(np.ones(len(rows))), np.ones(len(rows))
    for step in range(_MOST_ROUNDS):
        if step % _ROUNDS_PER_PULL == 0:
            # A pull that the fitted curves missed is bias, not scatter: the group's, then each participant's.
            left, _ = _without_pull(errors, sides, weights, bins)
            left, leverage = _without_pull(left, sides, weights, cells)
            squares = left**2 / (1 - leverage)
        weighted, sizes = weights * squares, by_cell(weights)
        totals = by_cell(weighted / factor)
        own = ratio(totals.sum(axis=1), sizes.sum(axis=1), 0)[:, None]
        variance = ((totals + _PRIOR_TRIALS * own) / (sizes + _PRIOR_TRIALS) + 1e-30).take(cells)
        factor = _mean_by(strata, weighted / variance, weights)
        factor /= _mean_by(people, weights * factor, weights)
        guess_rate = _guess_rates(counts - sizes, counts).take(cells)
        earlier, weights = weights, not_guessed(squares, variance * factor, guess_rate)
        if np.abs(weights - earlier).mean() < _SETTLED:
            break
    all_weights, all_squares = np.zeros((2, len(trials)))
    all_weights[rows], all_squares[rows] = weights, squares / factor
    return Noise(all_weights, all_squares, ranges, edges)


def scatter_tables(trials: Trials, noise: Noise) -> dict[str, pd.DataFrame]:
    """The tables `scatter`, `scatter_tests` and `participant_scatter` of a `HistoryResult`."""
    people, count = trials.codes("participant"), len(RANGES)
    n = level_sums(noise.weights, people, noise.ranges, count)
    variance = ratio(level_sums(noise.weights * noise.squares, people, noise.ranges, count), n)
    measured = (n >= FEWEST_IN_RANGE) & (variance > 0)
    # The root of an unbiased variance falls short of the SD, by more where trials are few.
    sd = np.where(measured, np.sqrt(variance) * (1 + ratio(0.25, n - 1)), np.nan)

    cell = people, noise.ranges
    weights = noise.weights * (noise.ranges >= 0) * measured[cell]
    excess = np.nan_to_num(ratio(noise.squares, variance[cell]) - 1)
    # A wider noise takes in more of the doubtful trials, so the SD moves further than one trial moves it.
    taken_in = level_sums(weights * (1 - weights) * excess**2 / 2, people, noise.ranges, count)
    response = 1 / (1 - np.minimum(ratio(taken_in, n, 0), 0.5))
    # Each trial's own reading of its cell's SD. Their mean is that SD, and their spread gives its error.
    readings = np.nan_to_num(sd[cell] * (1 + response[cell] * excess / 2))
    percents = np.nan_to_num(100 * readings / known_mean(sd, 1)[people])
    levels = (weights, people, noise.ranges, count)
    # Only participants who have both ranges can show how those differ.
    differences = {
        name: _difference(percents, weights * (measured[:, b] & measured[:, a])[people], *levels[1:], b, a)
        for name, b, a in pairs_of(RANGES)
    }
    names = np.array(trials.labels("participant"), dtype=object)[:, None]
    group = {"range": RANGES, **mean_over_participants(readings, *levels).interval("sd")}
    group |= {"distance_low": noise.edges[:-1], "distance_high": noise.edges[1:]}
    return {
        "scatter": stack([group | {"n_participants": measured.sum(axis=0)}]),
        "scatter_tests": stack({"contrast": name, **test} for name, test in differences.items()),
        "participant_scatter": stack(
            [{"participant": names, "range": RANGES, **participants_means("sd", readings, *levels)}]
        ),
    }


def _difference(
    percents: Floats, weights: Floats, people: Ints, ranges: Ints, count: int, second: int, first: int
) -> dict[str, Floats]:
    means = mean_over_participants(percents, weights, people, ranges, count)
    difference = means.combined(np.eye(count)[[second]] - np.eye(count)[[first]])
    alone = {
        "p_uncorrected": difference.test("percent")["p_value"],
        "standard_error": difference.standard_error,
    }
    return difference.test("percent", family=3) | alone


def _ranges(trials: Trials, distance: Floats) -> tuple[Floats, Ints]:
    """Thirds of the way to the opposite stimulus on a circle, and thirds of the trials on a line."""
    sizes = np.abs(distance)
    known = ~np.isnan(sizes)
    if trials.space.period:
        edges = np.linspace(0, trials.space.period / 2, len(RANGES) + 1)
    else:
        edges = np.quantile(sizes[known] if known.any() else 0.0, np.linspace(0, 1, len(RANGES) + 1))
    # Discrete stimuli fall on the edges, where rounding must not split equal distances.
    return edges, np.where(known, np.searchsorted(edges[1:-1] * (1 + 1e-9), sizes), -1)


def _equal_bins(values: Floats, trials: int) -> Ints:
    """Bins of `values` with equal counts, as many as that number of `trials` can afford."""
    count = np.clip(trials // _TRIALS_PER_BIN, 1, _MOST_BINS)
    return np.searchsorted(np.sort(values)[np.arange(1, count) * len(values) // count], values)


def _without_pull(errors: Floats, sides: Floats, weights: Floats, groups: Ints) -> tuple[Floats, Floats]:
    """The errors less each group's mean pull to the side of the previous stimulus, and their leverage."""
    sizes = np.bincount(groups, weights * sides**2)
    shares = np.where(sizes > 2, ratio(1, sizes), 0)[groups]
    return errors - sides * shares * np.bincount(groups, weights * sides * errors)[groups], sides**2 * shares


def _mean_by(codes: Ints, weighted: Floats, weights: Floats) -> Floats:
    """The weighted mean for each trial's code, drawn toward 1 by a trial's worth."""
    return np.asarray(((np.bincount(codes, weighted) + 1) / (np.bincount(codes, weights) + 1)).take(codes))


def _guess_rates(guesses: Floats, counts: Floats) -> Floats:
    """Each participant's rate, times a factor for each range that all participants share."""
    own = ratio(guesses.sum(axis=1), counts.sum(axis=1), 0)[:, None]
    return np.asarray((own * ratio(guesses.sum(axis=0), (own * counts).sum(axis=0), 1)).clip(1e-6, 0.95))
