"""Some participants' trials, as the curves and baselines that the regression is made of."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from historybias.common.arrays import Bools, Floats, Ints
from historybias.common.stats import ratio
from historybias.history.robust.preparation.basis import Basis
from historybias.history.robust.preparation.groups import Groups, Smoother
from historybias.history.robust.preparation.influence import Errors
from historybias.history.robust.preparation.sources import Series, Sources
from historybias.history.robust.preparation.study import Study
from historybias.history.robust.preparation.windows import Window

# Participants share their covariates' coefficients within batches of about this many trials.
BATCH_TRIALS = 50_000


@dataclass(frozen=True, eq=False)
class Batch:
    """The study's rows `part`, and their `sources`. Of those, `rows` are analysed, unit by unit.

    `smoother`, `cells` and `influence` are of the analysed rows, as is every column of the regression.
    """

    study: Study
    part: slice
    sources: Sources
    rows: Ints
    smoother: Smoother
    cells: Ints
    influence: Floats

    @property
    def units(self) -> Groups:
        return self.smoother.groups

    def analysed(self, values: NDArray[Any]) -> NDArray[Any]:
        """The analysed rows of `values`, which has one for every trial."""
        return values if self._whole_part else values.T.take(self.rows, axis=-1).T

    def curves(self, series: Series, window: Window, basis: Basis) -> Floats:
        """Equation 3: each basis curve, summed over each trial's window."""
        return self.analysed(series.curves(window, basis))

    def curves_within(self, series: Series, window: Window, basis: Basis) -> Floats:
        """The same for the part of the window that is in the trial's own unit."""
        values = Window(self.rows, self.rows + 1).sum(series.totals)
        inside = Series(values, series.known[self.rows], series.frame[self.rows])
        return inside.curves(self._in_unit(window), basis)

    def pairs(self, series: Series, window: Window) -> Ints:
        """Each unit's pairs of trials: a row for those within it, and one for any that leave it."""
        # Most series are known on the same trials, and so have the same pairs.
        if (key := (series.known.tobytes(), window)) not in self._pairs:
            self._pairs[key] = self._count_pairs(series.known, window)
        return self._pairs[key]

    def _count_pairs(self, known: Bools, window: Window) -> Ints:
        everything = self.units.sum(self.analysed(window.sum(np.append(0, known.cumsum()))))
        analysed = self.analysed(known)
        if self._one_unit_each and np.count_nonzero(analysed) == np.count_nonzero(known):
            return np.array([everything, 0 * everything])
        inside = self.units.sum(self._in_unit(window).sum(np.append(0, analysed.cumsum())))
        return np.array([inside, everything - inside])

    @cached_property
    def _pairs(self) -> dict[tuple[bytes, Window], Ints]:
        return {}

    def weighted(self, values: Floats, weights: Floats) -> Floats:
        """Each row of `values` times its unit's weight."""
        return np.asarray(values * self.units.each_row(weights.astype(values.dtype))[:, None])

    @cached_property
    def people(self) -> Ints:
        """Each unit's participant."""
        return self.sources.timeline.people[self.rows[self.units.firsts]]

    @cached_property
    def _one_unit_each(self) -> bool:
        return len(set(self.people.tolist())) == len(self.people)

    @cached_property
    def _whole_part(self) -> bool:
        return np.array_equal(self.rows, np.arange(self.part.stop - self.part.start))

    def _in_unit(self, window: Window) -> Window:
        """The part of `window` that is in each trial's own unit, as places in `rows`."""
        offset = self.units.each_row(np.arange(len(self.people))) * (len(window.start) + 1)
        ends = window.start[self.rows], window.stop[self.rows]
        return Window(*(np.searchsorted(self.rows + offset, end + offset) for end in ends))


def batches(study: Study, errors: Errors) -> Iterator[Batch]:
    starts = study.trials.starts()
    shares = np.linspace(0, starts[-1], -(-starts[-1] // BATCH_TRIALS) + 1)
    for start, stop in pairwise(np.unique(starts[np.searchsorted(starts, shares)]).tolist()):
        if (inside := (errors.rows >= start) & (errors.rows < stop)).any():
            part, rows = slice(start, stop), errors.rows[inside]
            smoother = errors.smoother.select(inside[errors.smoother.groups.firsts])
            influence = errors.influence[rows].astype(study.precision)
            yield Batch(
                study, part, study.sources(part), rows - start, smoother, errors.cells[rows], influence
            )


class Baseline:
    """What the trials in a window seem to do, to be set against trials that may really pull."""

    def __init__(self, batch: Batch, series: Series, window: Window, basis: Basis) -> None:
        self.batch, self.series, self.window, self.basis = batch, series, window, basis
        self.pairs = batch.pairs(series, window)
        self._curves = batch.curves(series, window, basis)
        # Fitting a unit's bias makes its own errors slightly unlike each other. So pairs within the unit and
        # pairs that leave it are matched apart, where there are both, and that artefact cancels.
        self._apart = self.pairs.all(axis=0)
        self._curves_within = batch.curves_within(series, window, basis) if self._apart.any() else None
        self._per_pair = ratio(1, self.pairs.sum(axis=0), 0.0)

    def matched(self, wanted: Ints, count: int | None = None) -> Floats:
        """Equation 5: its first `count` curves, weighted to count as many pairs of trials as are `wanted`."""
        weighted, together = self.batch.weighted, (wanted[0] + wanted[1]) * self._per_pair
        if self._curves_within is None:
            return weighted(self._curves[:, :count], together)
        within, beyond = np.where(self._apart, ratio(wanted, self.pairs), together)
        return weighted(self._curves[:, :count], beyond) + weighted(
            self._curves_within[:, :count], within - beyond
        )
