"""The likelihood of one noise level's trials, with its gradient and curvature.

A *table* has a column for each trial or stimulus. Its first row is a density or a probability, and the rest
are that row's derivatives: by the three noise variances, the three rates, and the estimator's parameters.
"""

import math
from typing import NamedTuple

import numpy as np

from historybias.choice.normal import PEAK, bell, below
from historybias.common.arrays import Floats, Ints
from historybias.common.compiled import kernel

SIGMA, MEMORY, MOTOR, LAPSE, GUESS, OUTLIER, OWN = range(1, 8)

_BOTH = LAPSE  # a row that the integral borrows for what the two variances' derivatives share
_TERM, _APART, _MISS, _SLOPE = range(4)
_BLOCK = 8  # trials that a vectorised loop takes at once; a remainder would go one by one


class Cell(NamedTuple):
    """One noise level's trials.

    Attributes
    ----------
    stimuli, estimates
        Each trial and its mirror image, by ascending estimate.
    distinct
        The distinct values of `stimuli` if the likelihood is conditional on congruence, and otherwise none.
    columns
        Three rows, for a trial turned toward its choice: its place in `estimates`, its place in `distinct`,
        and its mirror image's place there.
    """

    stimuli: Floats
    estimates: Floats
    distinct: Floats
    columns: Ints
    choices: Floats
    given: bool
    span: float


class Nodes(NamedTuple):
    """Recalled samples with their weights in the integral.

    `means` has a row for each: the estimator's value, then its derivatives by the recalled sample's variance
    and by the estimator's own parameters.
    """

    recalled: Floats
    weights: Floats
    means: Floats


@kernel
def evaluate(
    cell: Cell, counts: Floats, nodes: Nodes, starts: Ints, noises: Floats, reach: float, sums: Floats
) -> None:
    """Fill `sums` for each row of `noises`, whose nodes begin at `starts`.

    `counts` weighs the trials, with one row for all rows of `noises` or one for each.
    """
    stimuli, estimates, distinct, columns, choices, given, span = cell
    rows, chance = sums.shape[1], 1.0 if given else 0.5
    for item in range(len(noises)):
        part, noise = slice(starts[item], starts[item + 1]), noises[item]
        mine = Nodes(nodes.recalled[part], nodes.weights[part], nodes.means[part])
        table = _integrate(stimuli, estimates, 0.0, mine, noise, given, reach)
        density = np.zeros((rows, len(choices)))
        _add_report(density, table, table, columns[0], choices, 1.0, noise, given, chance / span)
        share = np.zeros((rows, len(choices) if len(distinct) else 0))
        if len(distinct):
            same = _integrate(distinct, distinct, 1.0, mine, noise, given, reach)
            across = _integrate(distinct, distinct, -1.0, mine, noise, given, reach)
            # An own choice could also have been the other one.
            for turn in range(1 if given else 2):
                _add_report(
                    share, same, across, columns[1 + turn], choices, 1.0 - 2 * turn, noise, given, chance / 2
                )
        _sum_scores(density, share, counts[item % len(counts)], sums[item])


@kernel
def _integrate(
    stimuli: Floats, estimates: Floats, side: float, nodes: Nodes, noise: Floats, given: bool, reach: float
) -> Floats:
    """The table of a clockwise inner choice together with each of the ascending `estimates`.

    With a `side` of +1 or -1, it is that of any estimate on that side instead. A node adds only to the
    trials within `reach` of it, in several short loops because each of those vectorises.
    """
    sigma, memory, motor = noise[0], noise[1], noise[2]
    variance = sigma**2 + memory**2
    sd, count = math.sqrt(variance), len(stimuli)
    # The chance of the choice is the normal probability below stimulus * by_stimulus + sample * by_sample.
    by_stimulus, by_sample, farthest = memory / (sigma * sd), sigma / (memory * sd), 0.0
    for stimulus in stimuli:
        farthest = max(farthest, abs(stimulus))
    table, work = np.zeros((OWN + nodes.means.shape[1] - 2, count)), np.empty((4, count))
    low = high = 0
    for node in range(len(nodes.recalled)):
        sample, mean = nodes.recalled[node], nodes.means[node, 0]
        height, sharpness, pull, spread = nodes.weights[node] * PEAK / sd, 0.0, 0.0, -1.0
        if side == 0:
            low = _block(estimates, low, mean - reach * motor)
            high = _block(estimates, high, mean + reach * motor)
            height, sharpness = height * PEAK / motor, 1 / motor
        else:
            z, high = side * mean / motor, count
            if z < -reach:
                continue
            density = PEAK * bell(z * z)
            share = below(z, density)
            height, pull, spread = height * share, side * density / share, -z * density / share
        # Unsigned indices need no check for wrapping round, which would stop the loops from vectorising.
        trials = range(np.uint64(low), np.uint64(min(high + _BLOCK, count)))
        for i in trials:
            apart, miss = (sample - stimuli[i]) ** 2 / variance, (estimates[i] - mean) * sharpness
            work[_TERM, i], work[_APART, i], work[_MISS, i] = height * bell(apart + miss * miss), apart, miss
        kept = sample * by_sample
        if not given and kept - farthest * by_stimulus < reach:
            for i in trials:
                z = stimuli[i] * by_stimulus + kept
                density = PEAK * bell(z * z)
                work[_SLOPE, i] = work[_TERM, i] * density
                work[_TERM, i] *= below(z, density)
            for i in trials:
                seen = stimuli[i] * by_stimulus
                table[SIGMA, i] += work[_SLOPE, i] * ((kept - seen) / sigma**2 - (seen + kept) / variance) / 2
                table[MEMORY, i] += (
                    work[_SLOPE, i] * ((seen - kept) / memory**2 - (seen + kept) / variance) / 2
                )
        by_variance = nodes.means[node, 1]
        for i in trials:
            term, miss = work[_TERM, i], work[_MISS, i]
            work[_SLOPE, i] = by_mean = term * (miss + pull) / motor
            table[0, i] += term
            table[MOTOR, i] += term * (miss * miss + spread) / (2 * motor**2)
            table[_BOTH, i] += term * (work[_APART, i] - 1) / (2 * variance) + by_mean * by_variance
        for own in range(nodes.means.shape[1] - 2):
            by_own = nodes.means[node, 2 + own]
            for i in trials:
                table[OWN + own, i] += work[_SLOPE, i] * by_own
    for i in range(count):
        table[SIGMA, i] += table[_BOTH, i]
        table[MEMORY, i] += table[_BOTH, i]
        table[_BOTH, i] = 0.0
    return table


@kernel
def _block(ascending: Floats, start: int, value: float) -> int:
    """The start of the block in which `value` belongs, found by walking from another's `start`."""
    while start + _BLOCK < len(ascending) and ascending[start + _BLOCK] < value:
        start += _BLOCK
    while start > 0 and ascending[start] >= value:
        start -= _BLOCK
    return start


@kernel
def _add_report(
    total: Floats,
    as_chosen: Floats,
    as_opposite: Floats,
    columns: Ints,
    choices: Floats,
    turn: float,
    noise: Floats,
    given: bool,
    chance: float,
) -> None:
    """Add to `total` each trial's reported choice: the inner one, a lapse from its opposite, or an outlier.

    The columns of both tables mirror about their middle. A `turn` of -1 takes the choice that was not made.
    `chance` is the outcome's density on an outlier.
    """
    last, outlier = as_chosen.shape[1] - 1, noise[OUTLIER - 1]
    for trial in range(len(columns)):
        column = columns[trial]
        away = LAPSE if turn * choices[trial] > 0 else GUESS
        toward = away if given else LAPSE + GUESS - away
        stay, slip = 1 - noise[away - 1], noise[toward - 1]
        for row in range(len(total)):
            mixed = stay * as_chosen[row, column] + slip * as_opposite[row, last - column]
            total[row, trial] += (1 - outlier) * mixed
        chosen, opposite = as_chosen[0, column], as_opposite[0, last - column]
        total[0, trial] += outlier * chance
        total[away, trial] -= (1 - outlier) * chosen
        total[toward, trial] += (1 - outlier) * opposite
        total[OUTLIER, trial] += chance - stay * chosen - slip * opposite


@kernel
def _sum_scores(density: Floats, share: Floats, counts: Floats, sums: Floats) -> None:
    """Sum over trials of log(density / share), of its gradient, and of that gradient's outer product.

    They go to the corner, the first row, and the rest of `sums`. `share` may have no columns.
    """
    rows, trials = density.shape
    for table, sign in ((density, 1.0), (share, -1.0)):
        for trial in range(table.shape[1]):
            sums[0, 0] += sign * counts[trial] * math.log(table[0, trial])
        for row in range(1, rows):
            for trial in range(table.shape[1]):
                table[row, trial] /= table[0, trial]
    for row in range(1, rows):
        for trial in range(share.shape[1]):
            density[row, trial] -= share[row, trial]
        total = 0.0
        for trial in range(trials):
            total += counts[trial] * density[row, trial]
        sums[0, row] = total
        for other in range(1, row + 1):
            total = 0.0
            for trial in range(trials):
                total += counts[trial] * density[row, trial] * density[other, trial]
            sums[row, other] = sums[other, row] = total
