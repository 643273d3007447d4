"""Equations 18 and 19: what a source's instrument needs besides, if the stimuli are in an uneven order.

The earlier trial's stimulus is then nearer to this one than the baseline's stimuli are, or further away.
Whatever makes errors alike at like stimuli would then pass for a pull.
"""

import numpy as np

from historybias.common.arrays import Bools, Floats, Ints
from historybias.common.stats import ratio
from historybias.history.robust.preparation.axis import waves
from historybias.history.robust.preparation.groups import Groups
from historybias.history.robust.preparation.sequence import SAME
from historybias.history.robust.preparation.sources import Series
from historybias.history.robust.preparation.study import RIVALS
from historybias.history.robust.preparation.windows import NEAR, Window, running_totals
from historybias.history.robust.regression.batch import Baseline, Batch

FEWEST_TWINS, MOST_TWINS = 4, 12
DRIFT_HARMONICS = 4  # A bias that drifts may vary this finely with the stimulus.
_RIDGE = 1e-3
_SEARCHED = 24  # Trials on each side, in the order of their stimuli.


class Nearness:
    """The adjustments for one lag. Only the trials that are `usable` can be adjusted."""

    def __init__(self, batch: Batch, lag: int, paired: Window) -> None:
        self.batch, self.paired, sources = batch, paired, batch.sources
        self.ring = sources.timeline.ring(NEAR, lag)
        study, known = batch.study, sources.own["response"].known
        phases = study.axis.phase(study.values["stimulus"][batch.part])
        # With harmonic 0, and enough more for the products in `_transport`.
        self._stimuli = np.ones((len(phases), study.basis.harmonics + DRIFT_HARMONICS + 1), complex)
        self._stimuli[:, 1:] = waves(phases, study.basis.harmonics + DRIFT_HARMONICS)
        self._totals = running_totals(self._stimuli)
        twins, weights = _twins(phases, sources.timeline.people, known, lag + NEAR[1])
        # A stimulus that is repeated at once and never again has an error of its own that nothing can reveal.
        stimuli = self._stimuli[:, 1]
        earlier, twin = stimuli.take(batch.rows - lag, mode="clip"), stimuli[twins[batch.rows, 0]]
        repeated, has_twin = (np.abs(stimuli[batch.rows] - other) < SAME for other in (earlier, twin))
        self.usable = (~repeated | (has_twin & (weights[batch.rows, 0] > 0)))[:, None]
        self._lasting: dict[str, Series] = {}
        self._errors: dict[str, Floats] = {}
        self._passing: dict[str, Floats] = {}
        for source, rival in RIVALS.items():
            errors = np.diff(sources.own[source].totals, axis=0) * sources.waves[rival].conj()
            # The part of each error that trials with the same stimulus share, however far apart in time.
            shares = zip(twins.T, weights.T.astype(study.precision), strict=True)
            lasting = sum(share[:, None] * errors.take(other, axis=0) for other, share in shares)
            self._lasting[source] = Series(lasting * sources.waves[rival], known, sources.stimulus.frame)
            self._errors[source], self._passing[source] = errors.imag.copy(), (errors - lasting).imag.copy()
        self._cosines: dict[Window, Floats] = {}

    def adjusted(self, source: str, instruments: Floats) -> Floats:
        """A source's instruments, without the errors that last, and with their baseline carried."""
        batch, lasting, basis = self.batch, self._lasting[source], self.batch.study.basis
        in_ring = Baseline(batch, lasting, self.ring, basis).matched(batch.pairs(lasting, self.paired))
        added = in_ring - batch.curves(lasting, self.paired, basis)
        added -= self._carried(self._passing[source], self.ring)
        return np.asarray((instruments + added) * self.usable)

    def step(self, source: str, inner: Window, outer: Window) -> Floats:
        """What a step of drift gains when both of its windows are carried."""
        return self._carried(self._errors[source], inner) - self._carried(self._errors[source], outer)

    def _carried(self, errors: Floats, window: Window) -> Floats:
        """Equation 19: what a window's curves gain if its stimuli are made as near as the earlier trial's.

        An error that drifts pulls harder from a nearby stimulus, and is more like this trial's own there.
        """
        batch, series = self.batch, self.batch.study.basis.series
        gained = np.zeros((len(errors), series.shape[1]), errors.dtype)
        for j, weights in enumerate(self._transport(window)):
            # cos(jd) is the real part of the other stimulus's wave times the conjugate of this one's.
            wave = self._stimuli[:, [j]].astype(batch.sources.stimulus.frame.dtype)
            mixed = errors @ (weights[:, None] * series).astype(errors.dtype)
            gained += (window.sum(running_totals(mixed * wave)) * wave.conj()).real
        return batch.weighted(
            batch.analysed(gained), ratio(self._sizes(self.paired), self._sizes(window), 0.0)
        )

    def _transport(self, window: Window) -> Floats:
        """t[j, k]: how much cos(jd) the window's harmonic k needs, to see drift as the lag does."""
        j, k = np.arange(DRIFT_HARMONICS + 1)[:, None], np.arange(self.batch.study.basis.harmonics + 1)
        # The mean of cos(jd) cos(kd), over the distances d to each window's stimuli.
        wanted, own = ((m[k + j] + m[abs(k - j)]) / 2 for m in map(self._mean_cosines, (self.paired, window)))
        return np.asarray(np.linalg.solve(own[:, : len(j)] + _RIDGE * np.eye(len(j)), (wanted - own)[:, 1:]))

    def _mean_cosines(self, window: Window) -> Floats:
        if window not in self._cosines:
            relative = window.sum(self._totals) * self._stimuli.conj()
            totals = np.bincount(self.batch.rows, minlength=len(relative)) @ relative.real
            self._cosines[window] = ratio(totals, totals[0], 0.0)
        return self._cosines[window]

    def _sizes(self, window: Window) -> Ints:
        return self.batch.units.sum(self.batch.analysed(window.stop - window.start))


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
