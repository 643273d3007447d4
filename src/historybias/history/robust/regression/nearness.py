"""Equation 18: what a source's instrument needs besides, where the order of the stimuli is not random.

The earlier trial's stimulus is then nearer to this one than the baseline's stimuli are, or further away.
Whatever makes errors alike at like stimuli would then pass for a pull.
"""

from functools import cached_property

import numpy as np

from historybias.common.arrays import Bools, Floats, Ints, Waves
from historybias.common.stats import ratio
from historybias.history.robust.preparation.axis import waves
from historybias.history.robust.preparation.groups import Groups
from historybias.history.robust.preparation.sequence import SAME
from historybias.history.robust.preparation.sources import Series
from historybias.history.robust.preparation.study import RIVALS
from historybias.history.robust.preparation.windows import NEAR, Window, running_totals
from historybias.history.robust.regression.batch import Baseline, Batch

FEWEST_TWINS, MOST_TWINS = 4, 12
_SEARCHED = 24  # Trials on each side, in the order of their stimuli.


class Nearness:
    """The adjustments for one lag. Only the trials that are `usable` can be adjusted."""

    def __init__(self, batch: Batch, lag: int, paired: Window) -> None:
        self.batch, self.paired, sources = batch, paired, batch.sources
        self.ring = sources.timeline.ring(NEAR, lag)
        known, phases = (
            sources.own["response"].known,
            batch.study.axis.phase(batch.study.values["stimulus"][batch.part]),
        )
        twins, weights = _twins(phases, sources.timeline.people, known, lag + NEAR[1])
        # A stimulus that is repeated at once and never again has an error of its own that nothing can reveal.
        stimuli = waves(phases, 1)[:, 0]
        earlier, twin = stimuli.take(batch.rows - lag, mode="clip"), stimuli[twins[batch.rows, 0]]
        repeated, has_twin = (np.abs(stimuli[batch.rows] - other) < SAME for other in (earlier, twin))
        self.usable = (~repeated | (has_twin & (weights[batch.rows, 0] > 0)))[:, None]
        self._lasting: dict[str, Series] = {}
        self._passing: dict[str, Waves] = {}
        for source, rival in RIVALS.items():
            errors = np.diff(sources.own[source].totals, axis=0) * sources.waves[rival].conj()
            # The part of each error that trials with the same stimulus share, however far apart in time.
            shares = zip(twins.T, weights.T.astype(batch.study.precision), strict=True)
            lasting = sum(share[:, None] * errors.take(other, axis=0) for other, share in shares)
            self._lasting[source] = Series(lasting * sources.waves[rival], known, sources.stimulus.frame)
            self._passing[source] = running_totals(errors - lasting)

    def adjusted(self, source: str, instruments: Floats) -> Floats:
        """A source's instruments, without the errors that last, and with their baseline carried."""
        batch, lasting, basis = self.batch, self._lasting[source], self.batch.study.basis
        in_ring = Baseline(batch, lasting, self.ring, basis).matched(batch.pairs(lasting, self.paired))
        added = in_ring - batch.curves(lasting, self.paired, basis) - self.carried(source, self.ring)
        return np.asarray((instruments + added) * self.usable)

    def carried(self, source: str, window: Window) -> Floats | float:
        """What a window's baseline gains when its errors are moved to the earlier trial's nearness.

        An error that drifts pulls harder from nearby, and autocorrelated stimuli are nearer at shorter lags.
        """
        batch = self.batch
        if not batch.study.sequence.autocorrelated:
            return 0.0
        carried = window.sum(self._passing[source]) * (
            self._mean_waves(self.paired) - self._mean_waves(window)
        )
        weights = ratio(self._sizes(self.paired), self._sizes(window), 0.0)
        return batch.weighted(batch.analysed(batch.study.basis.curves(carried)), weights)

    def _sizes(self, window: Window) -> Ints:
        return self.batch.units.sum(self.batch.analysed(window.stop - window.start))

    def _mean_waves(self, window: Window) -> Floats:
        """The mean cosines of the distance to the window's stimuli."""
        relative = window.sum(self._stimuli) * self.batch.sources.stimulus.frame
        return np.asarray(relative[self.batch.rows].real.sum(axis=0) / max(int(self._sizes(window).sum()), 1))

    @cached_property
    def _stimuli(self) -> Waves:
        return running_totals(self.batch.sources.waves["stimulus"])


def _twins(phases: Floats, people: Ints, known: Bools, least_gap: int) -> tuple[Ints, Floats]:
    """For each trial, its participant's distant trials with the nearest stimuli, and their weights."""
    phases = phases % (2 * np.pi)
    order, person = np.lexsort((phases, people)), Groups.of(people)
    first, size = person.each_row(person.firsts)[:, None], person.each_row(person.sizes)[:, None]
    steps = np.delete(np.arange(-_SEARCHED, _SEARCHED + 1), _SEARCHED)
    others = order[first + (np.argsort(order)[:, None] - first + steps) % size]
    apart = np.abs((phases[others] - phases[:, None] + np.pi) % (2 * np.pi) - np.pi).round(9)
    gaps = np.abs(others - np.arange(len(phases))[:, None])
    apart[(gaps <= least_gap) | ~known[others] | ~known[:, None]] = np.inf
    nearest = np.argsort(apart, axis=1, kind="stable")[:, :MOST_TWINS]
    apart, others = (np.take_along_axis(values, nearest, axis=1) for values in (apart, others))
    chosen = (apart <= apart[:, [FEWEST_TWINS - 1]]) & np.isfinite(apart)
    used = int(chosen.sum(axis=1).max(initial=1))
    return others[:, :used], ratio(chosen, chosen.sum(axis=1, keepdims=True), 0.0)[:, :used]
