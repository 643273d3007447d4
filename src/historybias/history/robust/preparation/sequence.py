"""What the method decides from the order of the trials, before it looks at any response."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from historybias.common.arrays import Floats, Ints, Waves
from historybias.common.memory import Memory
from historybias.history.robust.preparation.axis import Axis, waves
from historybias.history.robust.preparation.groups import Groups
from historybias.history.robust.preparation.windows import NEAR
from historybias.trials.table import Trials

BEYOND_CHANCE = 3.0  # Standard errors.
INDEPENDENT_ENOUGH = (-0.25, 0.1)  # Shuffling a few stimuli without replacement gives a little below zero.
FEWEST_IN_CONDITION = 30
LEAST_SHARED = 0.25

_LATTICE_HARMONICS = range(5, 25)
SAME = 1e-6
_LATTICE_POWER = 0.04
_MOST_LATTICE_TERMS = 3
_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, eq=False)
class Sequence:
    """What the order of a study's trials is like.

    Attributes
    ----------
    autocorrelated
        Whether each stimulus hints at the next.
    repeats
        Whether a stimulus is repeated at once more or less often than it is a few trials later.
    lattice
        The harmonics at which the stimuli gather, if they take few values round a circle.
    positions
        Each trial's place in an order that participants share, or nothing if they do not.
    groups
        Each trial's condition, if conditions alternate or come in runs; otherwise zeros.
    """

    autocorrelated: bool
    repeats: bool
    lattice: tuple[int, ...]
    positions: Ints
    groups: Ints

    @classmethod
    def of(cls, trials: Trials, axis: Axis, memory: Memory) -> Self:
        phase, people = axis.phase(trials.values("stimulus")), trials.starts()
        return cls(*memory.call(_of_stimuli, phase, people, trials.space.circular), _patterned(trials))

    @property
    def uneven(self) -> bool:
        """Whether the previous stimulus lies nearer to this one than other stimuli do, or further."""
        return self.autocorrelated or self.repeats


def _of_stimuli(phase: Floats, starts: Ints, circular: bool) -> tuple[bool, bool, tuple[int, ...], Ints]:
    people, first = Groups(starts), waves(phase, 1)[:, 0]
    lattice = _lattice(phase, people) if circular else ()
    return _autocorrelated(first, people), _repeats(first), lattice, _shared_positions(phase, people)


def _autocorrelated(stimuli: Waves, people: Groups) -> bool:
    centred = stimuli - people.each_row(people.mean(stimuli))
    products = (centred[1:] * centred[:-1].conj()).real
    products[people.firsts[1:] - 1] = 0
    # Centring alone makes each participant's neighbours correlate by -1 / trials.
    correlation = products.sum() / np.vdot(centred, centred).real + len(people.sizes) / len(stimuli)
    low, high = INDEPENDENT_ENOUGH
    return bool(not low < correlation < high and abs(correlation) > BEYOND_CHANCE / math.sqrt(len(stimuli)))


def _repeats(stimuli: Waves) -> bool:
    def count(lag: int) -> int:
        return int(np.count_nonzero(np.abs(stimuli[lag:] - stimuli[:-lag]) < SAME))

    at_once, later = count(1), np.mean([count(lag) for lag in range(NEAR[0], NEAR[1] + 1, 5)])
    return bool(abs(at_once - later) > BEYOND_CHANCE * math.sqrt(at_once + later / 4 + 1))


def _lattice(phase: Floats, people: Groups) -> tuple[int, ...]:
    power = first = waves(phase.astype(np.float32), 1)[:, 0]
    totals = [people.sum(power := power * first) for _ in range(2, _LATTICE_HARMONICS.stop)]
    beyond_chance = (np.abs(totals) ** 2 / people.sizes - BEYOND_CHANCE).sum(axis=1) / len(phase)
    return tuple(k for k in _LATTICE_HARMONICS if beyond_chance[k - 2] > _LATTICE_POWER)[:_MOST_LATTICE_TERMS]


def _patterned(trials: Trials) -> Ints:
    """Conditions that alternate or come in runs make neighbours' errors alike or unlike, with no pull."""
    nothing = np.zeros(len(trials), dtype=np.int64)
    if "condition" not in trials.table:
        return nothing
    people, conditions = trials.codes("participant"), trials.codes("condition") + 1
    width = conditions.max() + 1
    counts = np.bincount(people * width + conditions, minlength=(people[-1] + 1) * width).reshape(-1, width)
    sizes = counts.sum(axis=1)
    by_chance = ((counts * (counts - 1)).sum(axis=1) / np.maximum(sizes * (sizes - 1), 1))[people]
    for lag in (1, 2):
        neighbours = trials.neighbours(lag)
        excess = ((conditions[neighbours] == conditions) - by_chance)[neighbours >= 0].sum()
        if excess**2 > BEYOND_CHANCE**2 * (by_chance * (1 - by_chance))[neighbours >= 0].sum():
            return np.where(counts[people, conditions] >= FEWEST_IN_CONDITION, conditions, 0)
    return nothing


def _shared_positions(phase: Floats, people: Groups) -> Ints:
    """Trials are at one position if their last few stimuli are the same: too many to agree by chance."""
    nothing, size = np.empty(0, dtype=np.int64), len(phase)
    if (
        1 + np.count_nonzero(np.diff(np.sort(phase))) > (1 - LEAST_SHARED / 2) * size
        or len(people.sizes) == 1
    ):
        return nothing
    _, codes, counts = np.unique(phase, return_inverse=True, return_counts=True)
    # Two sequences agree by chance as often as their stimuli do, or in a staircase as their steps do.
    steps = np.unique((np.diff(phase).round(6) % math.tau).round(4), return_counts=True)[1]
    agreement = min(max(float(own @ own) for own in (counts / size, steps / size)), 0.9)
    length = max(2, min(math.ceil(math.log(100 * size) / -math.log(agreement)), 30))
    fingerprints = np.zeros(size, dtype=np.uint64)
    for lag in range(length):
        fingerprints = (fingerprints + np.roll(codes, lag).astype(np.uint64)) * _ODD_MULTIPLIER
        fingerprints ^= fingerprints >> np.uint64(29)
    _, positions, counts = np.unique(fingerprints, return_inverse=True, return_counts=True)
    return positions.astype(np.int64) if np.mean(counts[positions] > 1) > LEAST_SHARED else nothing
