"""Conditions and moderators as cells of trials, and the weights that compare those cells."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations, product

import numpy as np

from historybias.common.arrays import Bools, Floats, Ints
from historybias.common.errors import InputError
from historybias.trials.table import Trials

MOST_CELLS = 64

MOST_EXACT_VALUES = 5
_MOST_BINS = 4
_TRIALS_PER_BIN = 40
_PARTICIPANTS_PER_BIN = 3


@dataclass(frozen=True)
class Factor:
    """`codes` holds each trial's index into `levels`, or -1."""

    name: str
    levels: list[str]
    codes: Ints


@dataclass(frozen=True)
class Row:
    """A named weighted sum of cells."""

    factor: str
    name: str
    weights: Floats


@dataclass(frozen=True)
class Design:
    """Crossed factors. `looks_back` says that one of them is the earlier trial's.

    A moderator's design has one factor, and `values` holds the moderator's mean in each cell.
    """

    factors: list[Factor]
    looks_back: bool
    values: Floats | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(factor.levels) for factor in self.factors)

    def may_track_error(self, assigned: Sequence[str]) -> bool:
        """Whether it is a moderator that the present trial's own error could have moved."""
        return self.values is not None and not self.looks_back and self.factors[0].name not in assigned

    def cells(self) -> Ints:
        return _cross([factor.codes for factor in self.factors], self.shape)

    def levels(self, measured: Bools) -> Iterator[Row]:
        """Each level of each factor, averaged over the others; then, with several factors, each cell."""
        single = [
            [(level, np.eye(len(f.levels))[i]) for i, level in enumerate(f.levels)] for f in self.factors
        ]
        everything = tuple(range(len(self.factors)))
        groups = [(axis,) for axis in everything] + ([everything] if len(everything) > 1 else [])
        return self._rows(groups, single, measured, " / ")

    def contrasts(self, measured: Bools) -> Iterator[Row]:
        """Each pair of levels of each factor, then how such a difference changes with a second factor."""
        pairs = [list(_differences(factor.levels)) for factor in self.factors]
        groups = [axes for size in (1, 2) for axes in combinations(range(len(self.factors)), size)]
        return (row for row in self._rows(groups, pairs, measured, " x ") if row.weights.any())

    def trend(self, trials: Ints) -> Floats:
        """Weights for the least-squares slope on a moderator, given each cell's usable trials."""
        assert self.values is not None
        if not np.any(trials) or np.ptp(self.values[trials > 0]) == 0:
            return np.zeros(len(trials))
        centred = self.values - np.average(self.values, weights=trials)
        return np.asarray(trials * centred / (trials @ centred**2))

    def _rows(
        self,
        groups: list[tuple[int, ...]],
        options: list[list[tuple[str, Floats]]],
        measured: Bools,
        joint: str,
    ) -> Iterator[Row]:
        for axes in groups:
            for chosen in product(*(options[axis] for axis in axes)):
                vectors = dict(zip(axes, (vector for _, vector in chosen), strict=True))
                along = [vectors.get(axis, np.ones(size)) for axis, size in enumerate(self.shape)]
                pattern = reduce(np.multiply.outer, along)
                # Average only over the other factors' levels at which every cell in the pattern is there.
                complete = np.all(measured.reshape(self.shape) | (pattern == 0), axis=axes, keepdims=True)
                weights = pattern * complete / max(complete.sum(), 1)
                names = [f"({name})" if joint == " x " and len(axes) > 1 else name for name, _ in chosen]
                yield Row(
                    " x ".join(self.factors[axis].name for axis in axes), joint.join(names), weights.ravel()
                )


def designs(trials: Trials, by: str, neighbours: Ints) -> list[Design]:
    """The design of the conditions, if there are any, and one for each moderator."""
    factors = [Factor(name, trials.labels(c), trials.codes(c)) for name, c in trials.factors.items()]
    found = [_of_conditions(trials, factors, by, neighbours)] if factors else []
    for name, column in trials.moderators.items():
        factor, values = _binned(trials, name, trials.values(column))
        if by == "previous" and _varies_within(trials, factor.codes):
            found.append(Design([_earlier(factor, neighbours)], True, values))
        else:
            found.append(Design([factor], False, values))
    if by != "current" and not any(design.looks_back for design in found):
        raise InputError(
            f"by={by!r} needs a condition that changes within participants. Name one with condition."
        )
    return found


def _of_conditions(trials: Trials, factors: list[Factor], by: str, neighbours: Ints) -> Design:
    changing = [factor for factor in factors if by != "current" and _varies_within(trials, factor.codes)]
    fixed = [factor for factor in factors if not any(factor is other for other in changing)]
    earlier = [_earlier(factor, neighbours) for factor in changing]
    current = [Factor(f"current {f.name}", f.levels, f.codes) for f in changing if by == "transition"]
    crossed = [*fixed, *earlier, *current]
    if (cells := math.prod(len(factor.levels) for factor in crossed)) > MOST_CELLS:
        raise InputError(
            f"The conditions ({', '.join(factor.name for factor in crossed)}) make {cells:,} cells; "
            f"the limit is {MOST_CELLS}. Name a continuous column as a moderator instead."
        )
    return Design(crossed, bool(changing))


def _cross(codes: list[Ints], shape: tuple[int, ...]) -> Ints:
    return np.where(np.min(codes, axis=0) >= 0, np.ravel_multi_index(codes, shape, mode="clip"), -1)


def _earlier(factor: Factor, neighbours: Ints) -> Factor:
    return Factor(f"previous {factor.name}", factor.levels, np.append(factor.codes, -1)[neighbours])


def _differences(levels: list[str]) -> Iterator[tuple[str, Floats]]:
    unit = np.eye(len(levels))
    for first, second in combinations(range(len(levels)), 2):
        yield f"{levels[second]} - {levels[first]}", unit[second] - unit[first]


def _varies_within(trials: Trials, codes: Ints) -> bool:
    known = codes >= 0
    return bool(np.any((np.diff(codes[known]) != 0) & (np.diff(trials.codes("participant")[known]) == 0)))


def _binned(trials: Trials, name: str, values: Floats) -> tuple[Factor, Floats]:
    """A moderator as a factor, so that noise and bias are fitted apart along it, and each bin's value."""
    known = ~np.isnan(values)
    values, people = values[known], trials.codes("participant")[known]
    distinct, bins = np.unique(values, return_inverse=True)
    if len(distinct) < 2:
        raise InputError(f"The moderator {name!r} never changes, so nothing can grow with it.")
    codes = np.full(len(known), -1)
    codes[known] = bins
    sizes = np.bincount(people)
    own_means = (np.bincount(people, values) / np.maximum(sizes, 1))[people]
    alike = own_means.var() <= 2 * values.var() / np.median(sizes)
    compared = values
    if not _varies_within(trials, codes):
        bins = _equal_bins(values, 1 / sizes[people], int(np.count_nonzero(sizes)) // _PARTICIPANTS_PER_BIN)
    elif len(distinct) > MOST_EXACT_VALUES or not alike:
        # Each participant is compared with themselves, so that those with higher values do not make a trend.
        compared = values - own_means + values.mean()
        bins = _own_bins(values, people, np.clip(int(np.median(sizes)) // _TRIALS_PER_BIN, 2, _MOST_BINS))
    codes[known] = bins
    means = np.bincount(bins, compared) / np.maximum(np.bincount(bins), 1)
    return Factor(name, [f"{mean:.4g}" for mean in means], codes), means


def _own_bins(values: Floats, people: Ints, count: int) -> Ints:
    """Bins that each hold an equal share of every participant's trials."""
    first = np.searchsorted(people, people)
    # Ties are dealt out evenly over time, by the golden ratio.
    order = np.lexsort(((np.arange(len(people)) - first) * 0.6180339887 % 1, values, people))
    bins = np.empty(len(people), dtype=np.int64)
    bins[order] = (np.arange(len(people)) - first) * count // np.bincount(people)[people]
    return bins


def _equal_bins(values: Floats, weights: Floats, affordable: int) -> Ints:
    """Bins of about equal weight that keep equal values together."""
    _, index = np.unique(values, return_inverse=True)
    totals = np.bincount(index, weights)
    middle = (np.cumsum(totals) - totals / 2) / totals.sum()
    bins = np.floor(middle * np.clip(affordable, 2, _MOST_BINS) + 1e-9)
    return np.asarray(np.unique(bins, return_inverse=True)[1][index], dtype=np.int64)
