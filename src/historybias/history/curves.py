"""Curves that assume no shape: sliding means of the errors, with 95% bands.

Errors and places have one value a row of `trials.table`, NaN where the trial is not analysed.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Self

import numpy as np

from historybias.common.arrays import Floats, Ints
from historybias.history.averages import Average, independent_units, positive, sums_by
from historybias.trials.space import Space
from historybias.trials.table import Trials

POINTS = 91
WINDOWS_ACROSS = 15  # Unless the user sets the window: 12 degrees of 180.
_ROUNDING = 1e-9


class Windows:
    """A window of one `width` around each of the evenly spaced `points`. A window holds both of its ends.

    The ends of all the windows cut the axis into bins. Each trial's place lies in one, and a window's sum is
    that of the bins that it holds.
    """

    def __init__(self, places: Floats, low: float, high: float, width: float | None, space: Space) -> None:
        step = (high - low) / (POINTS - 1)
        self.points: Floats = np.concatenate([low + step * np.arange(POINTS - 1), [high]])
        # From here on, lengths are in steps from one point to the next.
        half = round((width or (high - low) / WINDOWS_ACROSS) / 2 / step, 11) + _ROUNDING
        margin = math.ceil(half) if space.circular else 0  # Windows that reach round the circle.
        # A place's bin is the number of ends before it. A missing place has none, like one before them all.
        ends = (places - low) / step + np.array([[margin + half + 1], [margin - half + 1]])
        ends = np.minimum(np.fmax(ends, 0, out=ends), POINTS + 2 * margin, out=ends).astype(np.int64)
        bins, holds = ends[0] + ends[1], _bins_held(half, margin)
        # Where one window ends just as another starts, the bin between is mostly empty, and is skipped.
        filled = np.zeros(len(holds), dtype=bool)
        filled[bins] = True
        self._bins, self._holds = (filled.cumsum() - 1).take(bins), holds[filled]

    @classmethod
    def over_distances(cls, distance: Floats, width: float | None, space: Space) -> Self:
        """The whole of a circle. On a line, a few wild responses must not stretch the curve."""
        if space.period:
            reach = space.period / 2
        else:
            sizes = np.abs(distance[np.abs(distance) > 0])
            reach = float(min(sizes.max(), 1.5 * np.quantile(sizes, 0.95))) if len(sizes) else 1.0
        return cls(distance, -reach, reach, width, space)

    def sums(self, terms: Sequence[Floats], groups: Ints | int = 0, n_groups: int = 1) -> Floats:
        """The sum for each of `terms`, group of trials and window."""
        n_bins = len(self._holds)
        bins = groups * n_bins + self._bins
        binned = np.array([sums_by(bins, term, n_groups * n_bins) for term in terms])
        return (binned.reshape(-1, n_bins) @ self._holds).reshape(len(terms), n_groups, POINTS)

    def means(self, values: Floats, weights: Floats) -> Floats:
        """The weighted arithmetic mean of `values`, which must all be known, in each window."""
        total, weight = self.sums([values * weights, weights])[:, 0]
        return np.asarray(total / np.where(weight > _ROUNDING, weight, np.nan))


@lru_cache(maxsize=8)
def _bins_held(half: float, margin: int) -> Floats:
    """A row for each bin, with a 1 for each window that holds it."""
    centres = np.arange(-margin, POINTS + margin)
    ends = np.sort(np.concatenate([centres - half, centres + half]))
    apart = (ends[1:] + ends[:-1])[:, None] / 2 - np.arange(POINTS)
    if margin:
        apart = Space(POINTS - 1).wrap(apart)
    return np.pad(1.0 * (np.abs(apart) < half), [(1, 1), (0, 0)])


class Averager:
    """Sliding means of errors, which on a circle are circular means. `weights` are 0 for a missing error.

    `vectors` turns errors into terms, `sums` adds those up for each independent unit and window, and `mean`
    turns the sums of any number of curves into means.
    """

    def __init__(self, trials: Trials, weights: Floats) -> None:
        self.space, self.weights = trials.space, weights
        self.units = independent_units(trials.codes("participant"), weights)
        self.n_units = int(self.units.max()) + 1

    def vectors(self, errors: Floats) -> list[Floats]:
        """Each error as a vector (y, x), such that their sum points to their mean, and then its weight."""
        errors, weights = np.where(self.weights > 0, errors, 0), self.weights
        if not self.space.circular:
            return [errors * weights, weights, weights]
        return [*sines_and_cosines(self.space.phase(errors), weights), weights]

    def sums(self, vectors: Sequence[Floats], windows: Windows) -> Floats:
        return windows.sums(vectors, self.units, self.n_units)

    def sums_by_level(self, vectors: Sequence[Floats], windows: Windows, levels: Ints, count: int) -> Floats:
        """Each unit has a row of sums for each level. Level -1 is left out."""
        if levels.min() < 0:
            vectors, levels = [term * (levels >= 0) for term in vectors], np.maximum(levels, 0)
        sums = windows.sums(vectors, self.units * count + levels, self.n_units * count)
        return sums.reshape(len(sums), -1, count, POINTS)

    def mean(self, sums: Floats) -> Average:
        y, x, weight = sums
        weight = weight * (weight > _ROUNDING)  # A window that holds only guesses is empty.
        if not self.space.circular:
            return Average.of(y, weight)
        total_y, total_x, total = y.sum(axis=0), x.sum(axis=0), positive(weight.sum(axis=0))
        mean = np.where(total > 0, np.arctan2(total_y, total_x), np.nan)
        # A unit turns the mean by the part of its vector that lies across the total.
        scale = self.space.per_radian / positive(total_y**2 + total_x**2)
        across = y * (total_x * scale) - x * (total_y * scale)
        return Average.around(mean * self.space.per_radian, across, weight / total)

    def along(self, errors: Floats, windows: Windows) -> Average:
        """The three steps for one curve."""
        return self.mean(self.sums(self.vectors(errors), windows))


def sines_and_cosines(phases: Floats, weights: Floats | float = 1.0) -> tuple[Floats, Floats]:
    """Both, times `weights`, through one tangent, which is several times faster."""
    tangent = np.tan(phases / 2)
    cosine_plus_one = 2 * weights / (1 + tangent * tangent)
    return tangent * cosine_plus_one, cosine_plus_one - weights


def folded(sums: Floats) -> Floats:
    """From sums over distances, those of the error toward the source at each distance on either side."""
    ahead, behind = sums[..., POINTS // 2 :], sums[..., POINTS // 2 :: -1]
    return np.concatenate([ahead[:1] - behind[:1], ahead[1:] + behind[1:]])


def shuffled_neighbours(trials: Trials, rng: np.random.Generator) -> Ints:
    """The row before each row once every participant's trials are shuffled, or -1 for the first."""
    starts = trials.starts()
    order = np.arange(len(trials))
    for start, stop in pairwise(starts.tolist()):
        rng.shuffle(order[start:stop])
    neighbours = np.empty_like(order)
    neighbours[order[1:]] = order[:-1]
    neighbours[order[starts[:-1]]] = -1
    return neighbours


def distances(values: Floats, neighbours: Ints, stimulus: Floats, space: Space) -> Floats:
    """Each neighbour's value minus this trial's stimulus, or NaN where there is no neighbour."""
    return space.difference(np.concatenate([values, [np.nan]]).take(neighbours), stimulus)


def directions(distance: Floats, space: Space) -> Floats:
    """The sign of each distance. It is 0 for one that is missing, zero, or half a period."""
    size = np.abs(distance)
    furthest = space.period / 2 * (1 - _ROUNDING) if space.period else math.inf
    return np.where((size > _ROUNDING * (space.period or 0.0)) & (size < furthest), np.sign(distance), 0)


def folded_error(distance: Floats, errors: Floats, space: Space) -> float:
    """The mean error in the direction of the inducer."""
    toward = directions(distance, space)
    directed = (toward * errors)[(toward != 0) & ~np.isnan(errors)]
    return float(directed.sum() / len(directed)) if len(directed) else math.nan
