"""Windows of other trials: earlier ones for history, and later ones for the baseline."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from historybias.common.arrays import Ints
from historybias.history.robust.preparation.groups import Groups
from historybias.trials.table import Trials

# Older history is held constant in these bins of lags.
HISTORY = ((1, 1), (2, 2), (3, 3), (4, 5), (6, 9), (10, 20))
RECENT = (2, 4)
# How many trials later the baseline's two rings lie at lag 1. Each further lag moves them out by one.
NEAR, FAR = (5, 20), (21, 80)
# Blocks shorter than these have no room for the near ring, and for the far one.
SHORTEST_BLOCK, SHORTEST_DRIFT_BLOCK = 8, 50
LONG_RUN = 40


class Window(NamedTuple):
    """For each analysed trial, the rows from `start` up to `stop`."""

    start: Ints
    stop: Ints

    def after(self, rows: Ints, first: int, last: int) -> "Window":
        """Its part that lies `first` to `last` places after each of `rows`. Earlier is negative."""
        return Window(
            *(np.minimum(np.maximum(rows + step, self.start), self.stop) for step in (first, last + 1))
        )

    def sum(self, running: NDArray[Any]) -> NDArray[Any]:
        """The sum over the window, from `running_totals`."""
        total = running.take(self.stop, axis=0)
        total -= running.take(self.start, axis=0)
        return total


def whole(codes: Ints, rows: Ints) -> Window:
    """The stretch of equal codes that each of `rows` lies in."""
    groups = Groups.of(codes)
    return Window(groups.each_row(groups.firsts)[rows], groups.each_row(groups.bounds[1:])[rows])


def running_totals(values: NDArray[Any]) -> NDArray[Any]:
    totals = np.empty((len(values) + 1, *values.shape[1:]), dtype=np.result_type(values, 0))
    totals[0] = 0
    np.cumsum(values, axis=0, out=totals[1:])
    return totals


def block_codes(trials: Trials) -> Ints:
    """A code for each participant's block, or for each participant where no blocks were named."""
    edges = np.diff(trials.codes("participant"), prepend=-1) != 0
    if "block" in trials.table:
        edges |= np.diff(trials.codes("block"), prepend=-2) != 0
    return np.cumsum(edges)


def stretches(people: Ints, blocks: Ints, runs: Ints, shortest: int) -> Ints:
    """A code for the stretch of trials from which each trial's baseline is drawn.

    A baseline is not history, so it may cross a gap. It stops between participants, between two long runs,
    and between two blocks of at least `shortest` trials.
    """
    edges = np.diff(people, prepend=-1) != 0
    for codes, length in ((runs, max(shortest, LONG_RUN)), (blocks, shortest)):
        parts = Groups.of(codes)
        long = parts.sizes >= length
        edges[parts.firsts[1:][long[1:] & long[:-1]]] = True
    return np.cumsum(edges)


def extrapolation(lag: int, inner: tuple[int, int], outer: tuple[int, int]) -> float:
    """Equation 12: how many steps like that from `outer` to `inner` reach `lag`, along log distance."""
    near, far = (float(np.log(np.arange(first, last + 1) + lag - 1).mean()) for first, last in (inner, outer))
    return float((near - np.log(lag)) / (far - near))
