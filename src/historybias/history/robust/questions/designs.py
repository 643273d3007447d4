"""Conditions and moderators as cells of trials, and the weights that compare those cells."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from historybias.common.arrays import Bools, Floats, Ints
from historybias.common.errors import InputError
from historybias.common.stats import ratio
from historybias.history.robust.preparation.influence import FEWEST_TRIALS
from historybias.trials.table import Trials

MOST_CELLS = 64
_MOST_TERMS = 3  # Of a contrast that was not planned.

MOST_EXACT_VALUES = 5
_MOST_BINS = 4
_TRIALS_PER_BIN = 40
_PARTICIPANTS_PER_BIN = 3


@dataclass(frozen=True)
class Factor:
    """`codes` holds each trial's index into `levels`, or -1.

    `trial` is "previous" or "current" where `by` tells those apart.
    """

    name: str
    levels: list[str]
    codes: Ints
    trial: str = ""


@dataclass(frozen=True)
class Row:
    """A named weighted sum of cells."""

    factor: str
    name: str
    weights: Floats


@dataclass(frozen=True)
class Design:
    """Crossed factors.

    Attributes
    ----------
    conditions
        The factors that are conditions.
    bins, values
        A moderator's bins, which cross those as the last factor, and its mean in each cell.
    """

    conditions: list[Factor]
    bins: Factor | None = None
    values: Floats | None = None

    @property
    def factors(self) -> list[Factor]:
        return [*self.conditions, self.bins] if self.bins else self.conditions

    @property
    def moderator(self) -> str | None:
        return self.bins.name if self.bins else None

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(factor.levels) for factor in self.factors)

    @property
    def is_transition(self) -> bool:
        """Whether it crosses the earlier trial's conditions with this trial's."""
        return {factor.trial for factor in self.conditions} >= {"previous", "current"}

    def may_track_error(self, assigned: Sequence[str]) -> bool:
        """Whether it has a moderator that the present trial's own error could have moved."""
        return bool(self.bins and self.bins.trial != "previous" and self.bins.name not in assigned)

    def cells(self) -> Ints:
        return _cross([factor.codes for factor in self.factors], self.shape)

    def levels(self, measured: Bools) -> Iterator[tuple[Factor, Floats]]:
        """Each factor, and then their crossing, with a row of weights on the cells for each level."""
        for axis, factor in enumerate(self.factors):
            if self._answers([axis]):
                rows = [self._averaged({axis: level}, measured) for level in np.eye(len(factor.levels))]
                yield factor, np.array(rows)
        if len(self.factors) > 1:
            names = [" / ".join(cell) for cell in product(*(factor.levels for factor in self.factors))]
            crossed = Factor(" x ".join(factor.name for factor in self.factors), names, self.cells())
            yield crossed, np.diag(measured.astype(np.float64))

    def contrasts(self, trials: Ints) -> Iterator[Row]:
        """Each pair of levels of each condition, then how that changes with one or two other factors."""
        pairs = [list(_differences(factor.levels)) for factor in self.conditions]
        trend = [self.bins.name] if self.bins else []
        for size in range(1, _MOST_TERMS - len(trend) + 1):
            for axes in filter(self._answers, combinations(range(len(pairs)), size)):
                factor = " x ".join([*(self.conditions[axis].name for axis in axes), *trend])
                for chosen in product(*(pairs[axis] for axis in axes)):
                    names = [f"({name})" if size + len(trend) > 1 else name for name, _ in chosen]
                    weights = self.weights(dict(zip(axes, (v for _, v in chosen), strict=True)), trials)
                    if weights.any():
                        yield Row(factor, " x ".join([*names, *trend]), weights)

    def weights(self, vectors: Mapping[int, Floats], trials: Ints) -> Floats:
        """Weights on the cells, from weights on the levels of some conditions and each cell's usable trials.

        With a moderator, they apply to its least-squares slope within each cell of the conditions.
        """
        if self.values is None:
            return self._averaged(vectors, trials > 0)
        counts, values = trials.reshape(-1, self.shape[-1]), self.values.reshape(-1, self.shape[-1])
        centred = values - ratio(np.vecdot(counts, values), counts.sum(axis=1), 0)[:, None]
        spread = np.vecdot(counts, centred**2) * (np.count_nonzero(counts, axis=1) > 1)
        slopes = ratio(counts * centred, spread[:, None], 0)
        return np.ravel(Design(self.conditions)._averaged(vectors, spread > 0)[:, None] * slopes)

    def _averaged(self, vectors: Mapping[int, Floats], measured: Bools) -> Floats:
        """The plain mean over the other factors' levels, of those at which every needed cell is there."""
        along = [vectors.get(axis, np.ones(size)) for axis, size in enumerate(self.shape)]
        pattern = reduce(np.multiply.outer, along, np.ones(()))
        complete = np.all(measured.reshape(self.shape) | (pattern == 0), axis=tuple(vectors), keepdims=True)
        return np.ravel(pattern * complete / max(complete.sum(), 1))

    def _answers(self, axes: Sequence[int]) -> bool:
        """What does not concern the earlier trial is left to the design of this trial's conditions alone."""
        return not self.is_transition or any(self.factors[axis].trial == "previous" for axis in axes)


def designs(trials: Trials, by: str, lag: int) -> list[Design]:
    """The designs of the conditions and of each moderator, and at lag 1 of those two crossed."""
    neighbours = trials.neighbours(lag)
    of_conditions = _of_conditions(trials, by, neighbours)
    found = list(of_conditions)
    for name, column in trials.moderators.items():
        values = trials.values(column)
        for conditions in [[], *(design.conditions for design in of_conditions if lag == 1)]:
            design = _moderated(trials, conditions, name, values, neighbours if by == "previous" else None)
            if math.prod(design.shape) <= MOST_CELLS:
                found.append(design)
    if by != "current" and not any(f.trial == "previous" for design in found for f in design.factors):
        raise InputError(
            f"by={by!r} needs a condition that changes within participants. Name one with condition."
        )
    return found


def _of_conditions(trials: Trials, by: str, neighbours: Ints) -> list[Design]:
    factors = [Factor(name, trials.labels(c), trials.codes(c)) for name, c in trials.factors.items()]
    changing = [
        factor
        for factor in factors
        if by != "current" and _varies_within(trials, np.where(factor.codes < 0, np.nan, factor.codes))
    ]
    fixed = [factor for factor in factors if not any(factor is other for other in changing)]
    earlier = [_earlier(factor, neighbours) for factor in changing]
    current = [
        Factor(f"current {f.name}", f.levels, f.codes, "current") for f in changing if by == "transition"
    ]
    crossed = [*fixed, *earlier, *current]
    if (cells := math.prod(len(factor.levels) for factor in crossed)) > MOST_CELLS:
        raise InputError(
            f"The conditions ({', '.join(factor.name for factor in crossed)}) make {cells:,} cells; "
            f"the limit is {MOST_CELLS}. Name a continuous column as a moderator instead."
        )
    return [Design(part) for part in ([*fixed, *current] if current else [], crossed) if part]


def _moderated(
    trials: Trials, conditions: list[Factor], name: str, values: Floats, earlier: Ints | None
) -> Design:
    """This trial's moderator, or the `earlier` one's, in bins that each have their own noise and bias."""
    if len(np.unique(values[~np.isnan(values)])) < 2:
        raise InputError(f"The moderator {name!r} never changes, so nothing can grow with it.")
    trial = ""
    if earlier is not None and _varies_within(trials, values):
        name, values, trial = f"previous {name}", np.append(values, np.nan)[earlier], "previous"
    strata = Design(conditions).cells() if conditions else np.zeros(len(values), dtype=np.int64)
    known = trials.usable() & ~np.isnan(values) & (strata >= 0)
    codes, compared = np.full(len(values), -1), np.zeros(0)
    if known.any():
        codes[known], compared = _binned(values[known], trials.codes("participant")[known], strata[known])
    count, bins = max(codes.max() + 1, 1), codes[known]
    size = count * math.prod(len(factor.levels) for factor in conditions)
    means = [
        ratio(np.bincount(cells, compared, length), np.bincount(cells, minlength=length), 0)
        for cells, length in ((bins, count), (strata[known] * count + bins, size))
    ]
    return Design(conditions, Factor(name, _labels(means[0]), codes, trial), means[1])


def _labels(values: Floats) -> list[str]:
    """The values to four digits, or to as many more as tell them apart."""
    written = ([f"{value:.{digits}g}" for value in values] for digits in range(4, 16))
    return next((labels for labels in written if len(set(labels)) == len(labels)), list(map(str, values)))


def _cross(codes: list[Ints], shape: tuple[int, ...]) -> Ints:
    return np.where(np.min(codes, axis=0) >= 0, np.ravel_multi_index(codes, shape, mode="clip"), -1)


def _earlier(factor: Factor, neighbours: Ints) -> Factor:
    return Factor(
        f"previous {factor.name}", factor.levels, np.append(factor.codes, -1)[neighbours], "previous"
    )


def _differences(levels: list[str]) -> Iterator[tuple[str, Floats]]:
    unit = np.eye(len(levels))
    for first, second in combinations(range(len(levels)), 2):
        yield f"{levels[second]} - {levels[first]}", unit[second] - unit[first]


def _varies_within(trials: Trials, values: Floats) -> bool:
    known = ~np.isnan(values)
    return _changes(values[known], trials.codes("participant")[known])


def _changes(values: Floats, people: Ints) -> bool:
    return bool(np.any((np.diff(values) != 0) & (np.diff(people) == 0)))


def _binned(values: Floats, people: Ints, strata: Ints) -> tuple[Ints, Floats]:
    """Each trial's bin, and its value as it is compared. `strata` are the cells of any conditions."""
    sizes = np.bincount(people)
    if not _changes(values, people):
        return _equal_bins(values, 1 / sizes[people], len(np.unique(people)) // _PARTICIPANTS_PER_BIN), values
    distinct, exact = np.unique(values, return_inverse=True)
    if len(distinct) <= MOST_EXACT_VALUES and _met_alike(values, exact, people):
        return exact, values
    # Each participant is compared with themselves, so that those with higher values do not make a trend.
    units = np.unique(people * (strata.max() + 1) + strata, return_inverse=True)[1]
    count = np.clip(int(np.median(np.bincount(units))) // _TRIALS_PER_BIN, 2, _MOST_BINS)
    return _own_bins(values, units, count), values - _own_means(values, units) + values.mean()


def _own_means(values: Floats, groups: Ints) -> Floats:
    return ratio(np.bincount(groups, values), np.bincount(groups))[groups]


def _met_alike(values: Floats, bins: Ints, people: Ints) -> bool:
    """Whether everyone has enough trials at every value, or else has the values in the same proportions."""
    sizes, count = np.bincount(people), bins.max() + 1
    met = np.bincount(people * count + bins, minlength=len(sizes) * count).reshape(-1, count)[sizes > 0]
    chance = values.var() / np.median(sizes[sizes > 0])
    return bool(met.min() >= 2 * FEWEST_TRIALS or _own_means(values, people).var() <= 2 * chance)


def _own_bins(values: Floats, units: Ints, count: int) -> Ints:
    """Bins that each hold an equal share of every unit's trials."""

    def ranks(*keys: NDArray[Any]) -> Ints:
        order, rank = np.lexsort((*keys, units)), np.empty_like(units)
        rank[order] = np.arange(len(units)) - np.searchsorted(units[order], units[order])
        return rank

    # Ties are dealt out evenly over time, by the golden ratio.
    return np.asarray(ranks(ranks() * 0.6180339887 % 1, values) * count // np.bincount(units)[units])


def _equal_bins(values: Floats, weights: Floats, affordable: int) -> Ints:
    """Bins of about equal weight that keep equal values together."""
    _, index = np.unique(values, return_inverse=True)
    totals = np.bincount(index, weights)
    middle = (np.cumsum(totals) - totals / 2) / totals.sum()
    bins = np.floor(middle * np.clip(affordable, 2, _MOST_BINS) + 1e-9)
    return np.asarray(np.unique(bins, return_inverse=True)[1][index], dtype=np.int64)
