"""Windows of other trials: earlier ones for history, and later ones for the baseline."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from historybias.common.arrays import Ints, Waves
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

WINDOWS_KEPT = 16  # Enough windows for one lag, most of which the next lag needs too.
_BLOCK = 32


@dataclass(frozen=True, eq=False)
class Window:
    """For each trial, the rows from `start` up to `stop`."""

    start: Ints
    stop: Ints

    def sum(self, running: NDArray[Any]) -> NDArray[Any]:
        """The sum over the window, from `running_totals`."""
        total = running.take(self.stop, axis=0)
        total -= running.take(self.start, axis=0)
        return total


@dataclass(frozen=True, eq=False)
class Sliding(Window):
    """A window that lies `first` to `last` rows after each row, except at the rows `cut_short`."""

    first: int
    last: int
    cut_short: Ints
    there: Window

    @classmethod
    def within(cls, limits: Window, first: int, last: int) -> Window:
        """Those rows, as far as they are within `limits`. Where many are not, sliding gains nothing."""
        rows = np.arange(len(limits.start))
        start, stop = (
            np.minimum(np.maximum(rows + step, limits.start), limits.stop) for step in (first, last + 1)
        )
        cut = np.flatnonzero(stop - start <= last - first)
        if len(cut) > len(rows) / 3:
            return Window(start, stop)
        return cls(start, stop, first, last, cut, Window(start[cut], stop[cut]))

    def sum(self, running: NDArray[Any]) -> NDArray[Any]:
        # The same sums. Subtracting two slices is twice as quick as gathering rows.
        total = np.empty_like(running[1:])
        low, high = max(-self.first, 0), len(total) - max(self.last, 0)
        start, stop = (running[low + step : high + step] for step in (self.first, self.last + 1))
        np.subtract(stop, start, out=total[low:high])
        total[self.cut_short] = self.there.sum(running)
        return total


def running_totals(values: Waves) -> Waves:
    """A row of zeros, and then the cumulative sums of the rows."""
    # `np.cumsum` adds one number at a time. We add up blocks of rows, all blocks at once, and then join them.
    by_place, back = _blocks(len(values) + 1)
    totals = values.take(by_place - 1, axis=0, mode="clip")
    totals[0, 0] = 0
    for previous, place in pairwise(totals):
        place += previous
    totals[:, 1:] += totals[-1, :-1].cumsum(axis=0)
    return totals.reshape(-1, values.shape[1]).take(back, axis=0)


@lru_cache(2)
def _blocks(size: int) -> tuple[Ints, Ints]:
    """Row numbers with a column for each block, and where each row then lies."""
    rows = np.arange(-(-size // _BLOCK) * _BLOCK)
    return rows.reshape(-1, _BLOCK).T.copy(), rows.reshape(_BLOCK, -1).T.ravel()[:size]


class Timeline:
    """Some participants' trials, by their codes of `people`, `blocks` and `runs`, and the windows on them."""

    def __init__(self, people: Ints, blocks: Ints, runs: Ints) -> None:
        self.people = people
        # A shortest block of 0 stands for the runs themselves, within which history stays.
        self.stretches = limits = lru_cache(WINDOWS_KEPT)(
            lambda shortest: Groups.of(stretches(people, blocks, runs, shortest) if shortest else runs)
        )
        self._window = lru_cache(WINDOWS_KEPT)(
            lambda shortest, first, last: Sliding.within(_own_group(limits(shortest)), first, last)
        )

    def earlier(self, nearest: int, furthest: int) -> Window:
        """These lags, within the run. A negative lag is a later trial."""
        return self._window(0, -furthest, -nearest)

    def ring(self, distances: tuple[int, int], lag: int, shortest_block: int = SHORTEST_BLOCK) -> Window:
        """Later trials, for the baseline of a lag."""
        further = max(lag - 1, 0)
        return self._window(shortest_block + 2 * further, distances[0] + further, distances[1] + further)


def _own_group(groups: Groups) -> Window:
    return Window(groups.each_row(groups.firsts), groups.each_row(groups.bounds[1:]))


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
