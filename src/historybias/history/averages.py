"""Weighted means of trials, with intervals that take participants as the independent units."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np
from scipy.special import stdtr, stdtrit

from historybias.common.arrays import Floats, Ints
from historybias.common.stats import ALPHA, FEWEST_PARTICIPANTS, ratio
from historybias.common.tidy import Columns

_BATCHES = 61  # A prime, so that no cycle of conditions keeps step with it.
_MOST_LEVELS_COMPARED = 5


@dataclass(frozen=True)
class Average:
    """Some means. Each unit has a row of `deviations`, whose squares add up to the means' variances."""

    value: Floats
    deviations: Floats
    df: Floats

    @classmethod
    def of(cls, totals: Floats, sizes: Floats) -> Self:
        """From each unit's weighted sum and sum of weights. With equal sizes this gives the t interval."""
        value = ratio(totals.sum(axis=0), sizes.sum(axis=0))
        return cls.around(value, ratio(totals - value * sizes, sizes.sum(axis=0)), sizes)

    @classmethod
    def around(cls, value: Floats, deviations: Floats, sizes: Floats) -> Self:
        """Allow for each unit having drawn the mean toward itself, by its share of the weight."""
        shares = ratio(sizes, sizes.sum(axis=0))
        df = np.maximum(1 / np.sum(shares**2, axis=0) - 1, 1)
        return cls(value, ratio(deviations, np.sqrt(np.maximum(1 - shares, 0))), df)

    def combined(self, weights: Floats) -> "Average":
        """A weighted sum of the means for each row of `weights`, such as the difference between two.

        Deviations pair up where a unit is in several of the means, and otherwise their variances add.
        """
        used = (weights != 0).reshape(*weights.shape, *[1] * (self.df.ndim - 1))
        deviations = weighted_sums(weights, self.deviations.swapaxes(0, 1)).swapaxes(0, 1)
        return Average(
            weighted_sums(weights, self.value), deviations, np.where(used, self.df, np.inf).min(axis=1)
        )

    @property
    def standard_error(self) -> Floats:
        return np.asarray(np.sqrt(np.sum(self.deviations**2, axis=0)))

    def interval(self, name: str, family: int = 1) -> Columns:
        """The means under `name`, with 95% intervals that have Sidak's correction for a `family`."""
        # The quantile is slow, and a tenth of a degree of freedom is as fine as matters.
        df, index = np.unique(np.round(self.df, 1), return_inverse=True)
        margin = -stdtrit(df, (1 - (1 - ALPHA) ** (1 / family)) / 2)[index] * self.standard_error
        return {name: self.value, "ci_low": self.value - margin, "ci_high": self.value + margin}

    def test(self, name: str, family: int = 1) -> Columns:
        """The `interval`, with its two-sided p-value."""
        p_value = 2 * stdtr(self.df, -np.abs(ratio(self.value, self.standard_error)))
        return self.interval(name, family) | {"p_value": 1 - (1 - p_value) ** family}


def weighted_sums(weights: Floats, values: Floats) -> Floats:
    """`weights @ values` along the first axis of `values`. A sum is NaN if it has no term, or a NaN one."""
    flat, used = values.reshape(len(values), -1), weights != 0
    missing = np.isnan(flat)
    sums = weights @ np.where(missing, 0, flat)
    sums[used @ missing | ~used.any(axis=1, keepdims=True)] = np.nan
    return sums.reshape(len(weights), *values.shape[1:])


def independent_units(people: Ints, weights: Floats) -> Ints:
    """Each trial's unit: its participant or, with few of those, the batch that it is dealt to."""
    if np.count_nonzero(np.bincount(people, weights)) >= FEWEST_PARTICIPANTS:
        return people
    return np.arange(len(people)) % _BATCHES


def level_sums(values: Floats, rows: Ints, levels: Ints, n_levels: int) -> Floats:
    """The sum of `values` for each code in `rows` and each level. Level -1 is left out."""
    shape = (rows.max() + 1, n_levels + 1)
    return np.bincount(rows * shape[1] + levels + 1, values, shape[0] * shape[1]).reshape(shape)[:, 1:]


def mean_over_participants(
    values: Floats, weights: Floats, people: Ints, levels: Ints, n_levels: int
) -> Average:
    """At each level, the plain mean of the participants' weighted means."""
    shares = ratio(weights, level_sums(weights, people, levels, n_levels)[people, levels], 0) * (levels >= 0)
    units = independent_units(people, weights)
    return Average.of(*(level_sums(terms, units, levels, n_levels) for terms in (shares * values, shares)))


def participants_means(
    name: str, values: Floats, weights: Floats, people: Ints, levels: Ints, n_levels: int
) -> Columns:
    """Each participant's weighted mean at each level, with an interval over their own trials."""
    total, weight, squared_weight = (
        level_sums(terms, people, levels, n_levels) for terms in (weights * values, weights, weights**2)
    )
    mean, n = ratio(total, weight), ratio(weight**2, squared_weight)
    squares = level_sums((weights * (values - mean[people, levels])) ** 2, people, levels, n_levels)
    error = ratio(np.sqrt(squares * ratio(n, np.round(n - 1, 9))), weight)
    counts = level_sums(np.sign(weights), people, levels, n_levels).astype(np.int64)
    return Average(mean, error[None], np.maximum(n - 1, 1)).interval(name) | {"n_trials": counts}


def pairs_of(levels: Sequence[str]) -> Iterator[tuple[str, int, int]]:
    """Each difference "b - a" between a few levels, with the places of b and a."""
    if len(levels) <= _MOST_LEVELS_COMPARED:
        for first, second in combinations(range(len(levels)), 2):
            yield f"{levels[second]} - {levels[first]}", second, first
