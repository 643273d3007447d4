"""The likelihood of one cell's trials with its scores, compiled. `prediction` has the same in plain NumPy.

A *table* has a column for each trial. Its first row is a density or a probability, and the rest are that
row's derivatives: by the three noise variances, the estimator's parameters, the biases, and the four rates.
"""

import math
from typing import NamedTuple

import numpy as np

from historybias.common.arrays import Floats, Ints
from historybias.common.compiled import kernel
from historybias.observers.choice.normal import PEAK, bell, below
from historybias.observers.choice.routes import Z_COUNT, Z_LOWEST, Z_STEP, Routes

SIGMA, MEMORY, MOTOR, OWN = 1, 2, 3, 4
LAPSE, GUESS, IGNORED, OUTLIER = -4, -3, -2, -1

# An integral's last two rows are for what the two variances share, and for the sample's mean.
_BOTH, _MEAN = -2, -1
_TERM, _APART, _MISS, _SLOPE = range(4)
_BLOCK = 8  # trials that a vectorised loop takes at once; a remainder would go one by one


class Events(NamedTuple):
    """What to find the likelihood of, on each of some trials.

    Where a route's `direction` is 0, that is the density of the `estimates`, which must ascend. Where it is
    +1 or -1, it is the probability of lying beyond them that way. `chance` is the likelihood of an outlier.
    """

    stimuli: Floats
    covariates: Floats
    estimates: Floats
    routes: Routes
    direction: Floats
    chance: float


class Nodes(NamedTuple):
    """Recalled samples, toward the estimator's side, with their weights in the integral.

    `means` has a row for each: the estimator's value, then its derivatives by the recalled sample's variance
    and by the estimator's own parameters.
    """

    recalled: Floats
    weights: Floats
    means: Floats


@kernel
def evaluate(
    made: Events,
    kept: Events,
    place: Ints,
    counts: Floats,
    nodes: Nodes,
    ranges: Ints,
    values: Floats,
    redraws: Floats,
    reach: float,
    sums: Floats,
) -> None:
    """Fill `sums` for each row of `values`, whose nodes for each side are in `ranges`.

    The likelihood of the reports `made` is divided by that of being `kept`, at each trial's `place` there,
    if it has one. `counts` weighs the trials, with one row for all rows of `values` or one for each.
    """
    for item in range(len(values)):
        mine, count = (nodes, ranges[item], values[item], redraws[item], reach), counts[item % len(counts)]
        table = _log_likelihoods(made, *mine)
        if len(place):
            share = _log_likelihoods(kept, *mine)
            for row in range(len(table)):
                for trial in range(len(place)):
                    table[row, trial] -= share[row, place[trial]]
        for row in range(len(table)):
            total = 0.0
            for trial in range(len(count)):
                total += count[trial] * table[row, trial]
            sums[item, 0, row] = total
            for other in range(1, row + 1):
                total = 0.0
                for trial in range(len(count)):
                    total += count[trial] * table[row, trial] * table[other, trial]
                sums[item, row, other] = sums[item, other, row] = total


@kernel
def _log_likelihoods(
    events: Events, nodes: Nodes, ranges: Ints, values: Floats, redraws: Floats, reach: float
) -> Floats:
    """The table of the log of the weighted sum over routes, mixed with outliers."""
    routes, covariates, count = events.routes, events.covariates, len(events.stimuli)
    lapse, guess, ignored, outlier = values[LAPSE], values[GUESS], values[IGNORED], values[OUTLIER]
    total, first_bias = np.zeros((len(values) + 1, count)), OWN + nodes.means.shape[1] - 2
    centres, weights = events.stimuli.copy(), np.empty(count)
    for bias in range(len(covariates)):
        for i in range(count):
            centres[i] += values[first_bias + bias - 1] * covariates[bias, i]
    for route in range(len(routes.side)):
        side, odds = routes.side[route], routes.odds[route]
        part = slice(ranges[int(side < 0), 0], ranges[int(side < 0), 1])
        mine = Nodes(nodes.recalled[part], nodes.weights[part], nodes.means[part])
        table = _integrate(events, route, centres, mine, values, redraws, reach)
        for i in range(count):
            reported = odds[0, i] + odds[1, i] * lapse + odds[2, i] * guess
            heeded = odds[3, i] + odds[4, i] * ignored
            weights[i] = reported * heeded
            total[LAPSE, i] += table[0, i] * heeded * odds[1, i]
            total[GUESS, i] += table[0, i] * heeded * odds[2, i]
            total[IGNORED, i] += table[0, i] * reported * odds[4, i]
        for row in range(first_bias):
            for i in range(count):
                total[row, i] += weights[i] * table[row, i]
        for bias in range(len(covariates)):
            for i in range(count):
                total[first_bias + bias, i] += weights[i] * table[_MEAN, i] * covariates[bias, i]
    for i in range(count):
        likelihood = (1 - outlier) * total[0, i] + outlier * events.chance
        total[OUTLIER, i] = (events.chance - total[0, i]) / likelihood
        total[0, i], weights[i] = math.log(likelihood), (1 - outlier) / likelihood
    for row in range(1, len(total) - 1):
        for i in range(count):
            total[row, i] *= weights[i]
    return total


@kernel
def _integrate(
    events: Events,
    route: int,
    centres: Floats,
    nodes: Nodes,
    values: Floats,
    redraws: Floats,
    reach: float,
) -> Floats:
    """One route's table, for samples whose means are `centres`.

    A node adds only to the trials within `reach` of it, in several short loops because each vectorises.
    """
    side, judged, resampled = (
        events.routes.side[route],
        events.routes.judged[route],
        events.routes.resampled[route],
    )
    direction, estimates, count = events.direction[route], events.estimates, len(centres)
    sigma, memory, motor = values[0], values[1], values[2]
    variance = sigma**2 + memory**2
    sd, farthest = math.sqrt(variance), 0.0
    # The chance of the judgement is the normal probability below centre * by_centre + sample * by_sample.
    by_centre, by_sample = judged * memory / (sigma * sd), judged * sigma / (memory * sd)
    for centre in centres:
        farthest = max(farthest, abs(centre * by_centre))
    table, work = np.zeros((OWN + nodes.means.shape[1], count)), np.empty((4, count))
    low = high = 0
    for node in range(len(nodes.recalled)):
        if resampled and nodes.recalled[node] < 0:
            continue
        sample, mean = side * nodes.recalled[node], side * nodes.means[node, 0]
        height, sharpness, pull, spread = nodes.weights[node] * PEAK / sd, 0.0, 0.0, -1.0
        if direction == 0:
            low = _block(estimates, low, mean - reach * motor)
            high = _block(estimates, high, mean + reach * motor)
            height, sharpness = height * PEAK / motor, 1 / motor
        else:
            z, high = direction * (mean - estimates[0]) / motor, count
            if z < -reach:
                continue
            density = PEAK * bell(z * z)
            share = below(z, density)
            height, pull, spread = height * share, direction * density / share, -z * density / share
        recall = sample * by_sample
        if recall + farthest < -reach:
            continue
        # Unsigned indices need no check for wrapping round, which would stop the loops from vectorising.
        trials = range(np.uint64(low), np.uint64(min(high + _BLOCK, count)))
        for i in trials:
            apart, miss = (sample - centres[i]) / sd, (estimates[i] - mean) * sharpness
            work[_TERM, i] = height * bell(apart * apart + miss * miss)
            work[_APART, i], work[_MISS, i] = apart, miss
        if resampled or (judged != 0 and recall - farthest < reach):
            for i in trials:
                z = centres[i] * by_centre + recall
                density = PEAK * bell(z * z)
                work[_SLOPE, i] = work[_TERM, i] * density
                work[_TERM, i] *= below(z, density)
            if resampled:
                logs, by_share = redraws[0, int(side != judged)], redraws[1, int(side != judged)]
                for i in trials:
                    at = (side * judged * (centres[i] * by_centre + recall) - Z_LOWEST) / Z_STEP
                    at = min(max(at, 0.0), Z_COUNT - 1.001)
                    left, along = int(at), at - int(at)
                    rise = logs[left + 1] - logs[left]
                    factor = math.exp(logs[left] + along * rise)
                    work[_TERM, i] = term = work[_TERM, i] * factor
                    work[_SLOPE, i] = work[_SLOPE, i] * factor + term * side * judged * rise / Z_STEP
                    term *= ((1 - along) * by_share[left] + along * by_share[left + 1]) / variance**2
                    table[SIGMA, i] += term * memory**2
                    table[MEMORY, i] -= term * sigma**2
            for i in trials:
                seen, slope = centres[i] * by_centre, work[_SLOPE, i]
                table[SIGMA, i] += slope * ((recall - seen) / sigma**2 - (seen + recall) / variance) / 2
                table[MEMORY, i] += slope * ((seen - recall) / memory**2 - (seen + recall) / variance) / 2
                table[_MEAN, i] += slope * by_centre
        by_variance = nodes.means[node, 1]
        for i in trials:
            term, miss = work[_TERM, i], work[_MISS, i]
            work[_SLOPE, i] = by_mean = side * term * (miss + pull) / motor
            table[0, i] += term
            table[MOTOR, i] += term * (miss * miss + spread) / (2 * motor**2)
            table[_BOTH, i] += term * (work[_APART, i] ** 2 - 1) / (2 * variance) + by_mean * by_variance
        if len(events.covariates):
            for i in trials:
                table[_MEAN, i] += work[_TERM, i] * work[_APART, i] / sd
        for own in range(nodes.means.shape[1] - 2):
            by_own = nodes.means[node, 2 + own]
            if by_own != 0:
                for i in trials:
                    table[OWN + own, i] += work[_SLOPE, i] * by_own
    for i in range(count):
        table[SIGMA, i] += table[_BOTH, i]
        table[MEMORY, i] += table[_BOTH, i]
    return table


@kernel
def _block(ascending: Floats, start: int, value: float) -> int:
    """The start of the block in which `value` belongs, found by walking from another's `start`."""
    while start + _BLOCK < len(ascending) and ascending[start + _BLOCK] < value:
        start += _BLOCK
    while start > 0 and ascending[start] >= value:
        start -= _BLOCK
    return start
