"""What the order of a study's trials means for the analysis."""

import math

import numpy as np

from historybias.common.arrays import Bools, Floats, Ints
from historybias.common.compiled import kernel
from historybias.trials.table import Trials

_SHORTEST_BLOCK = 14  # In a shorter one, some trials have too few others far enough away for a baseline.
_LONG_RUN = 40
_BEYOND_CHANCE = 3.0
_FEWEST_IN_GROUP = 30
_LINGERING = 0.1


def stretches(trials: Trials) -> Ints:
    """The first row and the end of the stretch from which each trial's baseline is drawn.

    A baseline is not history, so it may cross a gap. It needs room, so it stops only between participants,
    between two long runs, and between two blocks that are not very short.
    """
    people, run = trials.codes("participant"), trials.table["run"].to_numpy()
    new_person = np.diff(people, prepend=-1) != 0
    edges = new_person | _between_long(np.diff(run, prepend=-1) != 0, _LONG_RUN)
    if "block" in trials.table:
        edges |= _between_long(
            new_person | (np.diff(trials.codes("block"), prepend=-2) != 0), _SHORTEST_BLOCK
        )
    bounds = np.append(np.flatnonzero(edges), len(trials))
    return np.repeat([bounds[:-1], bounds[1:]], np.diff(bounds), axis=1)


def _between_long(starts: Bools, shortest: int) -> Bools:
    rows = np.flatnonzero(starts)
    long = np.diff(rows, append=len(starts)) >= shortest
    edges = np.zeros(len(starts), dtype=bool)
    edges[rows[1:][long[1:] & long[:-1]]] = True
    return edges


def patterned_conditions(trials: Trials) -> Ints | None:
    """Each trial's condition as a code, if conditions alternate or come in runs. A rare one has code 0.

    Such conditions make neighbours' errors alike or unlike through their biases, with no pull at all.
    """
    if "condition" not in trials.table:
        return None
    people, conditions = trials.codes("participant"), trials.codes("condition") + 1
    width = conditions.max() + 1
    counts = np.bincount(people * width + conditions, minlength=(people[-1] + 1) * width).reshape(-1, width)
    sizes = counts.sum(axis=1)
    by_chance = ((counts * (counts - 1)).sum(axis=1) / np.maximum(sizes * (sizes - 1), 1))[people]
    for lag in (1, 2):
        neighbours = trials.neighbours(lag)
        excess = ((conditions[neighbours] == conditions) - by_chance)[neighbours >= 0].sum()
        if excess**2 > _BEYOND_CHANCE**2 * (by_chance * (1 - by_chance))[neighbours >= 0].sum():
            return np.where(counts[people, conditions] >= _FEWEST_IN_GROUP, conditions, 0)
    return None


@kernel
def lingers(stimulus: Floats, lag: int) -> bool:
    """Whether one participant's stimuli, as waves, stay near the one `lag` trials before."""
    size, covariance, variance = stimulus.shape[2], 0.0, 0.0
    for part in range(2):
        values, mean = stimulus[0, part], 0.0
        for trial in range(size):
            mean += values[trial] / size
        for trial in range(size):
            variance += (values[trial] - mean) ** 2
        for trial in range(size - lag):
            covariance += (values[trial] - mean) * (values[trial + lag] - mean)
    return covariance > variance * max(_LINGERING, _BEYOND_CHANCE / math.sqrt(2 * size))
