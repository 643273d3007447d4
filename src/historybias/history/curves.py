"""Curves that assume no shape: sliding means of the errors, with 95% bands.

`errors` always has one value a row of `trials.table`, NaN where the trial is not analysed.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from historybias.common.arrays import Floats, Ints
from historybias.common.stats import ratio
from historybias.history.averages import Average, independent_units
from historybias.trials.space import Space
from historybias.trials.table import Trials

POINTS = 91
WINDOWS_ACROSS = 15  # Unless the user sets the window: 12 degrees of 180.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Windows:
    """A window of one `width` around each of the evenly spaced `points`. A window holds both of its ends."""

    points: Floats
    width: float
    space: Space

    @classmethod
    def over(cls, low: float, high: float, width: float | None, space: Space) -> "Windows":
        return cls(np.linspace(low, high, POINTS), width or (high - low) / WINDOWS_ACROSS, space)

    @classmethod
    def over_distances(cls, distance: Floats, width: float | None, space: Space) -> "Windows":
        """The whole of a circle. On a line, a few wild responses must not stretch the curve."""
        if space.period:
            reach = space.period / 2
        else:
            sizes = np.abs(distance[np.abs(distance) > 0])
            reach = float(min(sizes.max(), 1.5 * np.quantile(sizes, 0.95))) if len(sizes) else 1.0
        return cls.over(-reach, reach, width, space)

    def sums(self, places: Floats, terms: list[Floats], groups: Ints, n_groups: int) -> list[Floats]:
        """The sum of each of `terms` for each group and window. Trials in group -1 are left out."""
        step = self.points[1] - self.points[0]
        middle, half = (places - self.points[0]) / step, self.width / 2 / step + _ROUNDING
        # A trial joins a running sum at the first window that holds it, and leaves after the last.
        margin = math.ceil(half) if self.space.circular else 0
        size = POINTS + 2 * margin + 1
        offsets = np.where(np.isnan(places) | (groups < 0), n_groups, groups) * size
        joins, leaves = (
            offsets + np.fmin(np.fmax(window + margin, 0), size - 1).astype(np.int64)
            for window in (np.ceil(middle - half), np.floor(middle + half) + 1)
        )
        length = (n_groups + 1) * size
        changes = [np.bincount(joins, term, length) - np.bincount(leaves, term, length) for term in terms]
        sums = np.reshape(changes, (len(terms), -1, size))[:, :-1, :-1].cumsum(axis=2)
        if self.space.circular:
            turn, overlap = POINTS - 1, 2 * margin + 1
            sums[..., :overlap] = sums[..., turn:] = sums[..., :overlap] + sums[..., turn:]
        return list(sums[..., margin : margin + POINTS])

    def means(self, places: Floats, values: Floats, weights: Floats) -> Floats:
        """The weighted arithmetic mean of `values` in each window."""
        terms = [np.nan_to_num(values) * weights, weights]
        total, weight = self.sums(places, terms, np.zeros(len(places), dtype=np.int64), 1)
        return ratio(total[0], np.where(weight[0] > _ROUNDING, weight[0], 0))


@dataclass(frozen=True)
class Errors:
    """Errors to average along some axis. `weights` are 0 where a trial is not analysed."""

    trials: Trials
    values: Floats
    weights: Floats

    @classmethod
    def unweighted(cls, trials: Trials, values: Floats) -> "Errors":
        return cls(trials, values, 1.0 - np.isnan(values))

    @cached_property
    def _terms(self) -> list[Floats]:
        """Each error as a vector (y, x), such that their sum points to their mean, and then its weight."""
        space, errors = self.trials.space, np.where(self.weights > 0, self.values, 0)
        y, x = (np.sin(space.phase(errors)), np.cos(space.phase(errors))) if space.circular else (errors, 1)
        return [y * self.weights, x * self.weights, self.weights]

    @cached_property
    def _units(self) -> Ints:
        return independent_units(self.trials.codes("participant"), self.weights)

    def along(self, windows: Windows, places: Floats) -> Average:
        """The mean in each window, which on a circle is the circular mean."""
        return self._average(*windows.sums(places, self._terms, self._units, self._units.max() + 1))

    def by_level(self, windows: Windows, places: Floats, levels: Ints, count: int) -> tuple[Average, Average]:
        """A row of means for each level, and the same folded: the error toward the source, on either side."""
        groups = np.where(levels < 0, -1, self._units * count + levels)
        sums = windows.sums(places, self._terms, groups, (self._units.max() + 1) * count)
        y, x, weight = (part.reshape(-1, count, POINTS) for part in sums)
        ahead, behind = np.s_[..., POINTS // 2 :], np.s_[..., POINTS // 2 :: -1]
        folded = y[ahead] - y[behind], x[ahead] + x[behind], weight[ahead] + weight[behind]
        return self._average(y, x, weight), self._average(*folded)

    def _average(self, y: Floats, x: Floats, weight: Floats) -> Average:
        space = self.trials.space
        weight = np.where(weight > _ROUNDING, weight, 0)  # A running sum does not return to exactly zero.
        if not space.circular:
            return Average.of(y, weight)
        total_y, total_x = y.sum(axis=0), x.sum(axis=0)
        mean = np.where(weight.any(axis=0), np.arctan2(total_y, total_x), np.nan)
        across = ratio(y * np.cos(mean) - x * np.sin(mean), np.hypot(total_y, total_x))
        return Average.around(mean * space.per_radian, across * space.per_radian, weight)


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
    return space.difference(np.append(values, np.nan)[neighbours], stimulus)


def directions(distance: Floats, space: Space) -> Floats:
    """The sign of each distance. It is 0 for one that is missing, zero, or half a period."""
    size = np.abs(distance)
    furthest = space.period / 2 * (1 - _ROUNDING) if space.period else math.inf
    return np.where((size > _ROUNDING * (space.period or 0.0)) & (size < furthest), np.sign(distance), 0)


def folded_error(distance: Floats, errors: Floats, space: Space) -> float:
    """The mean error in the direction of the inducer."""
    toward = directions(distance, space)
    directed = (toward != 0) & ~np.isnan(errors)
    return float(np.mean(toward * errors, where=directed)) if directed.any() else math.nan
