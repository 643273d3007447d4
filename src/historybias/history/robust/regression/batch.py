"""Some participants' trials, as the curves and baselines that the regression is made of."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np

from historybias.common.arrays import Bools, Floats, Ints, Waves
from historybias.common.stats import ratio
from historybias.history.robust.preparation import windows
from historybias.history.robust.preparation.influence import Errors
from historybias.history.robust.preparation.study import Study
from historybias.history.robust.preparation.windows import SHORTEST_BLOCK, Window, running_totals

# Participants share their covariates' coefficients within batches of about this many trials.
BATCH_TRIALS = 50_000

_ROWS_IN_CACHE = 1024


def batches(study: Study, errors: Errors) -> Iterator["Batch"]:
    starts = study.trials.starts()
    shares = np.linspace(0, starts[-1], -(-starts[-1] // BATCH_TRIALS) + 1)
    first_rows = errors.rows[errors.smoother.groups.firsts]
    for start, stop in pairwise(np.unique(starts[np.searchsorted(starts, shares)]).tolist()):
        if len(units := np.flatnonzero((first_rows >= start) & (first_rows < stop))):
            yield Batch(study, errors, slice(start, stop), units)


class Batch:
    """The study's rows `part`. Of those, `rows` are analysed, unit by unit."""

    def __init__(self, study: Study, errors: Errors, part: slice, units: Ints) -> None:
        self.study, self.part, self.sources = study, part, study.sources(part)
        self.rows = errors.rows[(errors.rows >= part.start) & (errors.rows < part.stop)] - part.start
        self.smoother = errors.smoother.select(units)
        self.units = self.smoother.groups
        self.people = study.people[part]
        self.cells, self.influence = errors.cells[part][self.rows], errors.influence[part][self.rows]
        # Multiplying another trial's waves by these gives the waves of its distance from this stimulus.
        self.frame = self.sources.waves["stimulus"].take(self.rows, axis=0)
        np.conjugate(self.frame, out=self.frame)
        self._run = windows.whole(study.runs[part], self.rows)

    def earlier(self, nearest: int, furthest: int) -> Window:
        """These lags, within the run. A negative lag is a later trial."""
        return self._run.after(self.rows, -furthest, -nearest)

    def ring(self, distances: tuple[int, int], lag: int, shortest_block: int = SHORTEST_BLOCK) -> Window:
        """Later trials, for the baseline of a lag."""
        further = max(lag - 1, 0)
        stretch = windows.whole(self.sources.stretches(shortest_block + 2 * further), self.rows)
        return stretch.after(self.rows, distances[0] + further, distances[1] + further)

    def whole(self, name: str) -> "Series":
        return Series(self, *self.sources.whole[name])

    def own(self, source: str) -> "Series":
        return Series(self, *self.sources.own[source])

    @cached_property
    def one_unit_each(self) -> bool:
        return len(self.units.sizes) == len(np.unique(self.people[self.rows[self.units.firsts]]))

    def in_unit(self, window: Window) -> Window:
        """The part of `window` that is in each trial's own unit, as places in `rows`."""
        offset = self.units.each_row(np.arange(len(self.units.sizes))) * (len(self.people) + 1)
        return Window(*(np.searchsorted(self.rows + offset, ends + offset) for ends in window))


@dataclass(frozen=True, eq=False)
class Series:
    """Waves for every trial of a batch, as running `totals`. They are zero where not `known`."""

    batch: Batch
    totals: Waves
    counts: Ints
    known: Bools

    def curves(self, window: Window, count: int | None = None, within: bool = False) -> Floats:
        """Equation 3: each basis curve, summed over each trial's window, or its part `within` the unit."""
        batch, basis = self.batch, self.batch.study.basis
        totals, (start, stop) = (
            (self._unit_totals, batch.in_unit(window)) if within else (self.totals, window)
        )
        curves = np.empty((len(start), count or basis.series.shape[1]), order="F")
        for first in range(0, len(start), _ROWS_IN_CACHE):
            rows = slice(first, first + _ROWS_IN_CACHE)
            relative = Window(start[rows], stop[rows]).sum(totals)
            relative *= batch.frame[rows]
            curves[rows] = basis.curves(relative, count)
        return curves

    def pairs(self, window: Window) -> Ints:
        """Each unit's pairs of trials: a row for those within the unit, and one for those that leave it."""
        units = self.batch.units
        everything = units.sum(window.sum(self.counts))
        if self._all_analysed:
            return np.array([everything, 0 * everything])
        inside = units.sum(self.batch.in_unit(window).sum(running_totals(self.known[self.batch.rows])))
        return np.array([inside, everything - inside])

    @cached_property
    def _unit_totals(self) -> Waves:
        return running_totals(Window(self.batch.rows, self.batch.rows + 1).sum(self.totals))

    @cached_property
    def _all_analysed(self) -> bool:
        batch = self.batch
        analysed = np.count_nonzero(self.known[batch.rows]) == np.count_nonzero(self.known)
        return bool(analysed and batch.one_unit_each)


@dataclass(eq=False)
class Baseline:
    """What the trials in a window seem to do, to be set against trials that may really pull."""

    series: Series
    window: Window
    pairs: Ints = field(init=False)

    def __post_init__(self) -> None:
        self.pairs = self.series.pairs(self.window)

    def matched(self, wanted: Ints, count: int | None = None) -> Floats:
        """Equation 5: its curves, weighted to count as many pairs of trials as are `wanted`.

        Fitting a unit's bias makes its own errors slightly unlike each other. So pairs within the unit and
        pairs that leave it are matched apart, and that artefact cancels.
        """
        units, both = self.series.batch.units, self.pairs.all(axis=0)
        within, beyond = np.where(
            both, ratio(wanted, self.pairs), ratio(wanted.sum(0), self.pairs.sum(0), 0.0)
        )
        curves = self._curves[:, :count] * units.each_row(beyond)[:, None]
        if both.any():
            curves += self._curves_within[:, :count] * units.each_row(within - beyond)[:, None]
        return np.asarray(curves)

    @cached_property
    def _curves(self) -> Floats:
        return self.series.curves(self.window)

    @cached_property
    def _curves_within(self) -> Floats:
        return self.series.curves(self.window, within=True)
