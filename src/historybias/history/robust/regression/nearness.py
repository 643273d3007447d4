"""Equation 18: what a source's instrument needs besides, where the order of the stimuli is not random.

The earlier trial's stimulus is then nearer to this one than the baseline's stimuli are, or further away.
Whatever makes errors alike at like stimuli would then pass for a pull.
"""

import numpy as np

from historybias.common.arrays import Bools, Floats, Ints, Waves
from historybias.common.stats import ratio
from historybias.history.robust.preparation.groups import Groups
from historybias.history.robust.preparation.sequence import SAME
from historybias.history.robust.preparation.sources import Series
from historybias.history.robust.preparation.study import RIVALS
from historybias.history.robust.preparation.windows import NEAR, Window, running_totals
from historybias.history.robust.regression.batch import Baseline, Batch

FEWEST_TWINS, MOST_TWINS = 4, 12
_SEARCHED = 24  # Trials on each side, in the order of their stimuli.


def adjustments(batch: Batch, lag: int, paired: Window, ring: Window) -> tuple[dict[str, Floats], Bools]:
    """What to add to each source's instruments, and which trials can be used."""
    sources, basis, known = batch.sources, batch.study.basis, batch.sources.own["response"].known
    twins, weights = _twins(
        batch.study.axis.phase(batch.study.values["stimulus"][batch.part]),
        sources.timeline.people,
        known,
        lag + NEAR[1],
    )
    # A stimulus that is repeated at once and never again has an error of its own that nothing can reveal.
    stimuli = sources.waves["stimulus"][:, 0]
    earlier, twin = stimuli.take(batch.rows - lag, mode="clip"), stimuli[twins[batch.rows, 0]]
    repeated, has_twin = (np.abs(stimuli[batch.rows] - other) < SAME for other in (earlier, twin))
    usable = ~repeated | (has_twin & (weights[batch.rows, 0] > 0))
    added = {}
    for source, rival in RIVALS.items():
        own = sources.own[source]
        errors = np.diff(own.totals, axis=0) * sources.waves[rival].conj()
        # The part of each error that trials with the same stimulus share, however far apart in time.
        lasting = sum(
            share[:, None] * errors[other]
            for other, share in zip(twins.T, weights.T.astype(batch.study.precision), strict=True)
        )
        shared = Series(lasting * sources.waves[rival], known, own.frame)
        added[source] = Baseline(batch, shared, ring, basis).matched(batch.pairs(shared, paired))
        added[source] -= batch.curves(shared, paired, basis)
        if batch.study.sequence.autocorrelated:
            added[source] -= _carried(batch, errors - lasting, paired, ring)
    return added, usable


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


def _carried(batch: Batch, errors: Waves, paired: Window, ring: Window) -> Floats:
    """An error that drifts pulls harder from nearby, so the ring's errors are carried to that distance."""
    sources, rows = batch.sources, batch.rows
    totals = running_totals(sources.waves["stimulus"])
    sizes = [batch.units.sum((window.stop - window.start)[rows]) for window in (paired, ring)]
    nearness = [
        (window.sum(totals) * sources.stimulus.frame)[rows].real.sum(axis=0) / max(int(size.sum()), 1)
        for window, size in zip((paired, ring), sizes, strict=True)
    ]
    carried = ring.sum(running_totals(errors)) * (nearness[0] - nearness[1])
    return batch.weighted(batch.analysed(batch.study.basis.curves(carried)), ratio(sizes[0], sizes[1], 0.0))
