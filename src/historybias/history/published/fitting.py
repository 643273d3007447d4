"""The independent and joint fits of each participant, or of each surrogate participant."""

from dataclasses import dataclass

import numpy as np

from historybias.common.arrays import Bools, Floats, Ints
from historybias.history.curves import distances
from historybias.history.published.family import Family, unit_curve
from historybias.history.published.preparation import FEWEST_TRIALS, Prepared
from historybias.history.published.search import LAST_WIDTH, best_curves
from historybias.history.published.sums import RANK, sum_products
from historybias.observers.shapes import dovm_width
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
_GROUPS_AT_ONCE = 32
_NO_SPREAD = 1e-12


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

    def pooled_curve(self, against: str, distance: Floats) -> Floats:
        """The independent fit to all trials, at each `distance`."""
        at = (-1, CURVES.index(("independent", against)))
        return np.asarray(
            self.amplitude[at] * unit_curve(self.shape, self.space.phase(distance), self.peak[at])
        )


def pairs(trials: Trials, prepared: Prepared, neighbours: Ints) -> Floats:
    """Rows for each trial's distance to its neighbour's stimulus, to its response, and the error."""
    stimulus = trials.values("stimulus")
    rows = [
        distances(values, neighbours, stimulus, trials.space) for values in (stimulus, prepared.responses)
    ]
    return np.array([*rows, prepared.errors])


def fit_groups(data: Floats, starts: Ints, family: Family, space: Space) -> Fits:
    """Fit each group of the columns of `pairs`, and all of them pooled, at the optimum within the bounds."""
    largest = _LARGEST_AMPLITUDE * 2 * np.pi * space.per_radian
    scaled = data / np.array([[space.per_radian], [space.per_radian], [largest]])
    found = []
    pooled_grams = pooled_counts = np.zeros(1)
    for first in range(0, len(starts) - 1, _GROUPS_AT_ONCE):
        grams, counts = sum_products(scaled, starts[first : first + _GROUPS_AT_ONCE + 1], family.basis)
        found.append(_fit_curves(grams, counts, family))
        pooled_grams = pooled_grams + grams.sum(axis=1, keepdims=True)
        pooled_counts = pooled_counts + counts.sum(axis=1, keepdims=True)
    found.append(_fit_curves(pooled_grams, pooled_counts, family))
    height, width, count = np.concatenate(found).transpose(2, 0, 1)
    enough = (count >= FEWEST_TRIALS) & ~np.isnan(height)
    return Fits(
        amplitude=np.where(enough, height * largest, np.nan),
        peak=np.where(enough, family.peaks[width.astype(np.int64)], np.nan),
        at_bound=enough & ((np.abs(height) == 1) | (width == 0) | (width == LAST_WIDTH)),
        n_trials=count.astype(np.int64),
        shape=family.shape,
        space=space,
    )


def fit_surrogates(data: Floats, count: int, family: Family, space: Space, rng: np.random.Generator) -> Fits:
    """Fit `count` surrogate participants, each drawn with replacement from everyone's trials."""
    complete = data[:, ~np.isnan(data).any(axis=0)]
    size = SURROGATE_TRIALS if complete.size else 0
    drawn = complete.take(rng.integers(complete.shape[1], size=count * size), axis=1)
    return fit_groups(drawn, np.arange(count + 1) * size, family, space)


def _fit_curves(grams: Floats, counts: Floats, family: Family) -> Floats:
    """For each group and each of `CURVES`: the height, the width's index, and the number of trials."""
    out = np.empty((grams.shape[1], len(CURVES), 3))
    out[:, 0, :2] = best_curves(grams[1], counts[1], family.mixtures, stimulus=True, response=False)[:, 0]
    out[:, 1, :2] = best_curves(grams[0], counts[0], family.mixtures, stimulus=False, response=True)[:, 1]
    out[:, 2:, :2] = best_curves(grams[0], counts[0], family.mixtures, stimulus=True, response=True)
    out[:, :, 2] = counts[[1, 0, 0, 0]].T
    # Distances that are all zero or half a period say nothing of a curve.
    spread = grams.diagonal(axis1=2, axis2=3)[..., : 2 * RANK].reshape(2, -1, 2, RANK).sum(axis=3)
    out[spread[[1, 0, 0, 0], :, [0, 1, 0, 1]].T < _NO_SPREAD, 0] = np.nan
    return out
