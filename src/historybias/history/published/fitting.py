"""The independent and joint fits of each participant, or of each surrogate participant."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from historybias.common.arrays import Bools, Floats, Ints
from historybias.common.stats import known_mean
from historybias.history.curves import distances
from historybias.history.published.preparation import FEWEST_TRIALS, Prepared
from historybias.history.published.search import ERROR, LAST_WIDTH, NODE_PEAKS, NODES, PEAKS, best_curves
from historybias.observers.shapes import dog, dovm, dovm_width
from historybias.trials.space import Space
from historybias.trials.table import Trials

# The four fitted curves, as (fit, against), in the order of the columns of `Fits`.
CURVES = (
    ("independent", "stimulus"),
    ("independent", "response"),
    ("joint", "stimulus"),
    ("joint", "response"),
)
SURROGATE_TRIALS = 360

_LARGEST_AMPLITUDE = 15 / 180  # Of the period.
_GROUPS_AT_ONCE = 64
_TRIALS_AT_ONCE = 2048
_OPPOSITE = np.pi - 1e-9
_NO_SPREAD = 1e-12
_PENALTY = 1e-9  # A trial. Among widths that fit equally well, this picks the smallest amplitude.


@dataclass(frozen=True)
class Fits:
    """A row for each group of trials, then one for all of them pooled, and a column for each of `CURVES`.

    Amplitudes are in the user's units, and peaks are phases. Both are NaN where nothing can be fitted.
    """

    amplitude: Floats
    peak: Floats
    at_bound: Bools
    n_trials: Ints
    shape: str
    space: Space

    @property
    def unfitted(self) -> Bools:
        """The groups with too few trials for any fit."""
        return self.n_trials[:-1, 0] < FEWEST_TRIALS

    @property
    def peak_distance(self) -> Floats:
        return self.peak * self.space.per_radian

    @property
    def width(self) -> Floats:
        """The DoVM's concentration, or the DoG's peak distance."""
        return dovm_width(self.peak) if self.shape == "dovm" else self.peak_distance

    @property
    def slope(self) -> Floats:
        """The slope at zero distance."""
        nudge = np.array(1e-8)
        rise = self.amplitude * unit_curve(self.shape, nudge, self.peak)
        return np.asarray(rise / (nudge * self.space.per_radian))

    def reported_curve(self, column: int, distance: Floats) -> Floats:
        """One of `CURVES` at each `distance`, with the groups' mean amplitude and the pooled width."""
        amplitude = known_mean(self.amplitude[:-1, column], 0)
        return np.asarray(
            amplitude * unit_curve(self.shape, self.space.phase(distance), self.peak[-1, column])
        )


def pairs(trials: Trials, prepared: Prepared, neighbours: Ints) -> Floats:
    """Rows for each trial's distance to its neighbour's stimulus, to its response, and the error."""
    stimulus = trials.values("stimulus")
    rows = [
        distances(values, neighbours, stimulus, trials.space) for values in (stimulus, prepared.responses)
    ]
    return np.array([*rows, prepared.errors])


def fit_groups(data: Floats, starts: Ints, shape: str, space: Space) -> Fits:
    """Fit each group of the columns of `pairs`, and all of them pooled."""
    largest = _LARGEST_AMPLITUDE * 2 * np.pi * space.per_radian
    scaled = data / np.array([[space.per_radian], [space.per_radian], [largest]])
    found, pooled = [], np.zeros((2, ERROR + 2, ERROR + 2))
    for first in range(0, len(starts) - 1, _GROUPS_AT_ONCE):
        ends = starts[first : first + _GROUPS_AT_ONCE + 1].tolist()
        grams = [_grams(scaled[:, start:stop], shape) for start, stop in pairwise(ends)]
        pooled += sum(grams)
        is_last = first + _GROUPS_AT_ONCE >= len(starts) - 1
        found.append(_fit_curves(np.array([*grams, pooled] if is_last else grams)))
    height, width, count = np.concatenate(found, axis=1)
    enough = (count >= FEWEST_TRIALS) & ~np.isnan(height)
    return Fits(
        amplitude=np.where(enough, height * largest, np.nan),
        peak=np.where(enough, PEAKS[width.astype(np.int64)], np.nan),
        at_bound=enough & ((np.abs(height) == 1) | (width == 0) | (width == LAST_WIDTH)),
        n_trials=count.astype(np.int64),
        shape=shape,
        space=space,
    )


def fit_surrogates(data: Floats, count: int, shape: str, space: Space, rng: np.random.Generator) -> Fits:
    """Fit `count` surrogate participants, each drawn with replacement from everyone's trials."""
    complete = data[:, ~np.isnan(data).any(axis=0)]
    size = SURROGATE_TRIALS if complete.size else 0
    drawn = complete.take(rng.integers(complete.shape[1], size=count * size), axis=1)
    return fit_groups(drawn, np.arange(count + 1) * size, shape, space)


def unit_curve(shape: str, phase: Floats, peak: Floats) -> Floats:
    """The curve of height 1 that peaks at the phase `peak`."""
    return dovm(phase, dovm_width(peak)) if shape == "dovm" else dog(phase, peak)


def _grams(data: Floats, shape: str) -> Floats:
    """The gram of the trials with a previous stimulus, then that of those with a previous response too.

    A column of ones follows the error's, so the last entry counts the trials.
    """
    grams = np.zeros((2, ERROR + 2, ERROR + 2))
    data = data[:, ~np.isnan(data[0] + data[2])]
    for start in range(0, data.shape[1], _TRIALS_AT_ONCE):
        part = data[:, start : start + _TRIALS_AT_ONCE]
        # Half a period away, or missing, is in neither direction.
        phases = np.where(np.abs(part[:2]) < _OPPOSITE, part[:2], 0)
        curves = unit_curve(shape, phases[:, None], NODE_PEAKS[:, None]).reshape(2 * NODES, -1)
        terms = np.vstack([curves, part[2], np.ones(part.shape[1])])
        unanswered = terms[:, np.isnan(part[1])]
        grams += terms @ terms.T
        grams[1] -= unanswered @ unanswered.T
    return grams


def _fit_curves(grams: Floats) -> Floats:
    """The heights, the widths and the numbers of trials, for each group and each of `CURVES`."""
    with_stimulus, with_both = grams[:, 0], grams[:, 1]
    found = []
    for gram, sources in (
        (with_stimulus, (True, False)),
        (with_both, (False, True)),
        (with_both, (True, True)),
    ):
        count = gram[:, -1, -1]
        heights, widths = best_curves(gram, _PENALTY * (count + 1), sources)
        # Distances that are all zero or half a period say nothing of a curve.
        spread = gram.diagonal(axis1=1, axis2=2)[:, :ERROR].reshape(-1, 2, NODES).sum(axis=2)
        heights[spread < _NO_SPREAD] = np.nan
        found += [(heights[:, source], widths[:, source], count) for source in np.flatnonzero(sources)]
    return np.array(found).transpose(1, 2, 0)
