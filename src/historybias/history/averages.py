"""Weighted means of trials, with intervals that take participants as the independent units."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from historybias.common.arrays import Bools, Floats, Ints
from historybias.common.stats import ALPHA, FEWEST_PARTICIPANTS, ratio, t_95
from historybias.common.tidy import Columns

_BATCHES = 61  # A prime, so that no cycle of conditions keeps step with it.
_MOST_LEVELS_COMPARED = 5
_T_95 = t_95(np.arange(10 * _BATCHES) / 10)  # For each tenth of a degree of freedom.


@dataclass(frozen=True)
class Average:
    """Some means. Each unit has a row of `deviations`, whose squares add up to the means' variances."""

    value: Floats
    deviations: Floats
    df: Floats

    @classmethod
    def of(cls, totals: Floats, sizes: Floats) -> Self:
        """From each unit's weighted sum and sum of weights. With equal sizes this gives the t interval."""
        size = positive(sizes.sum(axis=0))
        value = totals.sum(axis=0) / size
        return cls.around(value, (totals - value * sizes) / size, sizes / size)

    @classmethod
    def around(cls, value: Floats, deviations: Floats, shares: Floats) -> Self:
        """Allow for each unit having drawn the mean toward itself, by its share of the weight."""
        df = np.maximum(1 / np.square(shares).sum(axis=0) - 1, 1)
        return cls(value, deviations / np.sqrt(positive(1 - shares)), df)

    def combined(self, weights: Floats) -> "Average":
        """A weighted sum of the means for each row of `weights`, such as the difference between two.

        Deviations pair up where a unit is in several of the means, and otherwise their variances add.
        """
        if weights.shape == (1, 1) and weights.item() == 1:
            return self
        used = (weights != 0).reshape(*weights.shape, *[1] * (self.df.ndim - 1))
        deviations = weighted_sums(weights, self.deviations.swapaxes(0, 1)).swapaxes(0, 1)
        return Average(
            weighted_sums(weights, self.value), deviations, np.where(used, self.df, np.inf).min(axis=1)
        )

    @cached_property
    def standard_error(self) -> Floats:
        return np.asarray(np.sqrt(np.square(self.deviations).sum(axis=0)))

    @property
    def p_value(self) -> Floats:
        """Two-sided, against zero."""
        return np.asarray(2 * stdtr(self.df, -np.abs(self.value / positive(self.standard_error))))

    def interval(self, name: str, family: int = 1) -> Columns:
        """The means under `name`, with 95% intervals that have Sidak's correction for a `family`."""
        # The quantile is slow, and a tenth of a degree of freedom is as fine as matters.
        tenths = np.rint(10 * np.fmax(self.df, 0))
        if family == 1 and tenths.max() < len(_T_95):
            quantile = _T_95.take(tenths.astype(np.int64))
        else:
            quantile = -stdtrit(tenths / 10, (1 - (1 - ALPHA) ** (1 / family)) / 2)
        margin = quantile * self.standard_error
        return {name: self.value, "ci_low": self.value - margin, "ci_high": self.value + margin}

    def test(self, name: str, family: int = 1) -> Columns:
        """The `interval`, with its p-value."""
        return self.interval(name, family) | {"p_value": 1 - (1 - self.p_value) ** family}


class Cells:
    """Some trials, sorted into a cell for each participant and level.

    `rows` lists them, cell by cell. The methods take values in that order, and their grids have a row for
    each participant and a column for each level.
    """

    def __init__(self, chosen: Bools, people: Ints, levels: Ints, n_levels: int) -> None:
        rows, shape = np.flatnonzero(chosen), (int(people[-1]) + 1, n_levels)
        size = shape[0] * n_levels
        # Small integers sort several times faster.
        cells = (people * n_levels + levels).take(rows).astype(np.min_scalar_type(size))
        order = cells.argsort(kind="stable")
        bounds = cells.take(order).searchsorted(np.arange(size + 1, dtype=cells.dtype))
        self.rows: Ints = rows.take(order)
        self.counts: Ints = np.diff(bounds).reshape(shape)
        self._filled = self.counts > 0
        self._firsts = bounds[:-1][self._filled.ravel()]

    def sum(self, values: Floats) -> Floats:
        sums = np.zeros(self.counts.shape)
        sums[self._filled] = np.add.reduceat(values, self._firsts)
        return sums

    def each_trial(self, grid: NDArray[Any]) -> NDArray[Any]:
        """The value of each trial's cell. A single column holds one for each participant."""
        return grid.repeat(self.counts.ravel() if grid.shape[1] > 1 else self.counts.sum(axis=1))


class Means:
    """Each participant's weighted mean at each level. `values` and `weights` follow the `cells`' rows.

    `inflation` widens the trials' spread about those means, and so every interval that rests on trials.
    """

    def __init__(self, cells: Cells, values: Floats, weights: Floats, inflation: float = 1.0) -> None:
        self.cells, self.weights, self.sizes = cells, weights, cells.sum(weights)
        self.value = ratio(cells.sum(weights * values), self.sizes, 0)
        self.residuals = (values - cells.each_trial(self.value)) * inflation

    def individuals(self, name: str) -> Columns:
        """The means under `name`, each with an interval over the participant's own trials."""
        cells, sizes = self.cells, positive(self.sizes)
        n = sizes**2 / positive(cells.sum(self.weights**2))
        error = np.sqrt(cells.sum((self.weights * self.residuals) ** 2) * n / positive((n - 1).round(9)))
        means = Average(np.where(sizes > 0, self.value, np.nan), (error / sizes)[None], np.maximum(n - 1, 1))
        return means.interval(name) | {"n_trials": cells.sum(np.sign(self.weights)).astype(np.int64)}

    def group(self, few: bool, scales: Floats | float = 1.0) -> Average:
        """At each level, the plain mean over participants. With `few` of them, batches are the units.

        `scales` is a column of factors on each participant's means. One of 0 leaves the participant out.
        """
        present = (self.sizes * scales > 0).astype(np.float64)
        if not few:
            return Average.of(present * scales * self.value, present)
        each, n_levels = self.cells.each_trial, present.shape[1]
        shares = self.weights * each(ratio(present, self.sizes, 0))
        totals = shares * each(present * scales) * (each(self.value) + self.residuals)
        batches = self.cells.rows % _BATCHES * n_levels + each(np.indices(present.shape)[1])
        sums = [
            sums_by(batches, part, _BATCHES * n_levels).reshape(-1, n_levels) for part in (totals, shares)
        ]
        return Average.of(*sums)


def sums_by(codes: Ints, values: Floats, count: int) -> Floats:
    """The sum of `values` for each of `count` codes. It is faster than `np.bincount`."""
    sums = np.zeros(count)
    np.add.at(sums, codes, values)
    return sums


def positive(values: Floats) -> Floats:
    """NaN in place of what is not above zero, so that a quotient is missing where its divisor is."""
    return np.where(values > 0, values, np.nan)


def weighted_sums(weights: Floats, values: Floats) -> Floats:
    """`weights @ values` along the first axis of `values`. A sum is NaN if it has no term, or a NaN one."""
    flat, used = values.reshape(len(values), -1), weights != 0
    missing = np.isnan(flat)
    sums = weights @ np.where(missing, 0, flat)
    sums[used @ missing | ~used.any(axis=1, keepdims=True)] = np.nan
    return sums.reshape(len(weights), *values.shape[1:])


def too_few(present: Bools) -> bool:
    """Whether too few participants are `present` to serve as the units."""
    return bool(np.count_nonzero(present) < FEWEST_PARTICIPANTS)


def with_weight(people: Ints, weights: Floats) -> Bools:
    """Which participants have any weight."""
    return np.add.reduceat(weights, people.searchsorted(np.arange(people[-1] + 1))) > 0


def independent_units(people: Ints, weights: Floats) -> Ints:
    """Each trial's unit: its participant or, with few of those, the batch that it is dealt to."""
    return np.arange(len(people)) % _BATCHES if too_few(with_weight(people, weights)) else people


def pairs_of(levels: Sequence[str]) -> Iterator[tuple[str, int, int]]:
    """Each difference "b - a" between a few levels, with the places of b and a."""
    if len(levels) <= _MOST_LEVELS_COMPARED:
        for first, second in combinations(range(len(levels)), 2):
            yield f"{levels[second]} - {levels[first]}", second, first
